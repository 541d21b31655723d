"""Measure the latency of sequential searches, in total and by stage."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xsearch.analysis.language import AUTO_LANGUAGE
from xsearch.indexing.tuning import QUERIES_PATH as TUNING_QUERIES_PATH
from xsearch.query.request import SearchRequest
from xsearch.readers.reader import read_table
from xsearch.search.searcher import Searcher
from xsearch.util.errors import XSearchError
from xsearch.util.timing import StageTimer


@dataclass(frozen=True)
class LatencyResult:
    """The field names are keys of `xsearch bench --json`."""

    queries: int
    p50_ms: float
    p95_ms: float
    p99_ms: float
    queries_per_second: float
    stages_p50_ms: dict[str, float]

    @classmethod
    def from_durations(
        cls, durations: Sequence[float], durations_by_stage: dict[str, list[float]] | None = None
    ) -> "LatencyResult":
        """Summarize per-query durations, which are in seconds."""
        p50, p95, p99 = (np.percentile(durations, [50, 95, 99]) * 1000).round(3).tolist()
        stage_medians = {stage: compute_median_ms(values) for stage, values in (durations_by_stage or {}).items()}
        return cls(len(durations), p50, p95, p99, round(len(durations) / sum(durations), 1), stage_medians)


def compute_median_ms(durations: Sequence[float]) -> float:
    """Return the median of `durations`, converted from seconds to milliseconds."""
    return round(float(np.median(durations)) * 1000, 3)


def warm_up_searcher(searcher: Searcher, where: Sequence[str] = ()) -> None:
    """Load the lazily loaded components. This searches the tuning queries, so that no measured query is cached."""
    table = read_table(TUNING_QUERIES_PATH)
    has_multiple_students = len(searcher.query_processor.compatible_languages) > 1
    for code in set(searcher.languages) & set(table.data.column_names):
        request = SearchRequest(lang=AUTO_LANGUAGE if has_multiple_students else code, where=where)
        for text in table.get_texts(code):
            searcher.search([text], request)


def measure_latency(searcher: Searcher, texts: Sequence[str], where: Sequence[str] = ()) -> LatencyResult:
    """Search each of `texts` once, with language detection."""
    searcher.check_request(SearchRequest(where=where))
    processor = searcher.query_processor
    has_incompatible_student = len(processor.compatible_languages) < len(processor.students)
    durations, durations_by_stage = [], defaultdict(list)
    for text in texts:
        start_time, timer = time.perf_counter(), StageTimer()
        try:
            searcher.search([text], SearchRequest(where=where), timer)
        except XSearchError:
            # Skip a query whose detected language has no student in the embedding space of the index.
            if has_incompatible_student:
                continue
            raise
        durations.append(time.perf_counter() - start_time)
        for stage, seconds in timer.seconds_by_stage.items():
            durations_by_stage[stage].append(seconds)
    if not durations:
        raise XSearchError("The index has no student for any of the queries. Train one with `xsearch distill`.")
    for stage_durations in durations_by_stage.values():  # A query that skips a stage spends no time in it.
        stage_durations += [0.0] * (len(durations) - len(stage_durations))
    return LatencyResult.from_durations(durations, durations_by_stage)
