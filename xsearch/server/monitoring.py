"""The server's Prometheus metrics and its optional query log."""

import logging
import os
from collections.abc import Iterable, Iterator
from io import TextIOWrapper
from logging.handlers import WatchedFileHandler
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric

from xsearch.search.results import Results
from xsearch.server.live import LiveIndex
from xsearch.server.settings import METRICS_DIRECTORY_VARIABLE, QUERY_LOG_MODE

LATENCY_BUCKETS_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5)


class _PrivateFileHandler(WatchedFileHandler):
    """Creates the log file with `QUERY_LOG_MODE`, also after a rotation."""

    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).touch(QUERY_LOG_MODE)
        return super()._open()


class SearchMonitor:
    """Records the searches of one worker process, and reports the metrics of all workers."""

    def __init__(self, live_index: LiveIndex, query_log_path: str | None) -> None:
        self._live_index = live_index
        process_registry = CollectorRegistry()
        self._query_counter = Counter(
            "xsearch_queries", "Queries, excluding half-typed ones.", ["language", "weak"], registry=process_registry
        )
        self._latency_histogram = Histogram(
            "xsearch_search_seconds",
            "Search latency, excluding HTTP handling.",
            buckets=LATENCY_BUCKETS_SECONDS,
            registry=process_registry,
        )
        self._rejection_counter = Counter(
            "xsearch_refused_requests", "Requests rejected with a 4xx status.", registry=process_registry
        )
        if METRICS_DIRECTORY_VARIABLE in os.environ:
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)
        else:
            self._registry = process_registry
        self._query_log = _PrivateFileHandler(query_log_path, encoding="utf-8") if query_log_path else None

    def record_search(self, results: Results, is_new_query: bool) -> None:
        """Record the latency of a search. If `is_new_query`, also count and log the query, unless it is blank."""
        self._latency_histogram.observe(results.took_ms / 1000)
        if not (is_new_query and results.query.strip()):
            return
        self._query_counter.labels(results.language, "true" if results.weak else "false").inc()
        if self._query_log:
            line = "".join(character if character.isprintable() else " " for character in results.query)
            self._query_log.handle(logging.makeLogRecord({"msg": line}))

    def record_rejection(self) -> None:
        self._rejection_counter.inc()

    def render_metrics(self) -> bytes:
        """Return all metrics in the Prometheus text format."""
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Yield the recorded metrics and the current gauges. This implements prometheus_client's `Collector`."""
        metrics = list(self._registry.collect())
        yield from metrics
        live_index = self._live_index
        yield GaugeMetricFamily(
            "xsearch_weak_share", "The fraction of queries with no good match.", _compute_weak_fraction(metrics)
        )
        yield GaugeMetricFamily(
            "xsearch_index_age_seconds", "Time since the served index was built.", live_index.age_seconds
        )
        yield GaugeMetricFamily("xsearch_index_products", "Products in the served index.", len(live_index.index))
        yield GaugeMetricFamily(
            "xsearch_index_stale",
            "1 while the index directory's latest state cannot be loaded.",
            live_index.problem is not None,
        )


def _compute_weak_fraction(metrics: Iterable[Metric]) -> float:
    samples = [sample for metric in metrics for sample in metric.samples if sample.name == "xsearch_queries_total"]
    query_count = sum(sample.value for sample in samples)
    weak_query_count = sum(sample.value for sample in samples if sample.labels["weak"] == "true")
    return weak_query_count / max(1, query_count)
