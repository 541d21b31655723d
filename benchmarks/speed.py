"""Compare xsearch's speed with that of the baseline and the tuned peer, on a Parquet CATALOG.

The indexes and the query file are left in WORK_DIRECTORY, for serving.py and millions.py.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from peers import PEER_VARIANTS, Baseline, TunedPeer
from timing import measure_seconds

from xsearch import Index
from xsearch.evaluation.latency import LatencyResult, warm_up_searcher
from xsearch.evaluation.processes import run_command, run_xsearch
from xsearch.evaluation.queries import load_queries, read_query_lines, select_foreign_queries
from xsearch.evaluation.recall import RecallEvaluator
from xsearch.search.searcher import Searcher

PEERS_SCRIPT = Path(__file__).with_name("peers.py")
# The baseline is slow, so it encodes and searches only a sample.
MAX_BASELINE_TEXTS = 8000
BASELINE_QUERY_FRACTION = 0.15
PEER_TARGET_RECALL = 0.98
# The peer is tuned on every fourth query, and filters are timed on every third.
PEER_TUNING_QUERY_STRIDE = 4
FILTER_QUERY_STRIDE = 3
# The incremental build changes the title of one row in this many.
CHANGED_ROW_STRIDE = 100
QUERIES_PER_ROUND = 50
# The pause before each round, so that the previous system's threads stop spinning.
ROUND_DELAY_SECONDS = 0.05
# Searched before each round, because the previous system's data fills the processor's caches.
WARM_UP_QUERIES = ("tuinslang", "qırmızı don", "groene stoel")
COLD_START_COUNT = 7
BASELINE_COLD_START_COUNT = 2
FILE_QUERY_COUNT = 10_000
FILE_REPETITIONS = 7


class TimedSystem(NamedTuple):
    search: Callable[[str], object]
    query_fraction: float = 1.0  # the fraction of each round's queries that it is timed on


def measure_latencies(systems, queries):
    """Return each system's latency. Systems alternate in rounds, so that a machine slowdown affects all of them."""
    durations = {name: [] for name in systems}
    for start in range(0, len(queries), QUERIES_PER_ROUND):
        for name, (search, query_fraction) in systems.items():
            time.sleep(ROUND_DELAY_SECONDS)
            for text in WARM_UP_QUERIES:
                search(text)
            end = start + round(QUERIES_PER_ROUND * query_fraction)
            durations[name] += [measure_seconds(search, text) for text in queries[start:end]]
    return {name: LatencyResult.from_durations(values) for name, values in durations.items()}


def write_catalog_sample(catalog_path, product_count, sample_path):
    table = pyarrow.parquet.read_table(catalog_path)
    rows = np.sort(np.random.default_rng(0).choice(len(table), product_count, replace=False))
    pyarrow.parquet.write_table(table.take(rows), sample_path)
    return sample_path


def measure_indexing(catalog_path, table, work_directory, text_columns):
    """Time the first build and three incremental builds, and return the first build's products per second."""
    options = ("--index", work_directory / "index", "--device", "cpu")
    first_build = run_xsearch("index", catalog_path, *options, *(f"--text={column}" for column in text_columns))
    products_per_second = len(table) / first_build.seconds
    print(f"index: {products_per_second:,.0f} per second, {first_build}")

    titles = table["title"].to_pylist()
    titles[::CHANGED_ROW_STRIDE] = [f"{title} New" for title in titles[::CHANGED_ROW_STRIDE]]
    changed_table = table.set_column(table.column_names.index("title"), "title", pa.array(titles))
    changed_path = work_directory / "changed.parquet"
    pyarrow.parquet.write_table(changed_table, changed_path)
    for name, path in (("unchanged", catalog_path), ("1% changed", changed_path), ("changed back", catalog_path)):
        rebuild = run_xsearch("index", path, *options)
        print(f"index, {name}: {first_build.seconds / rebuild.seconds:.1f}x, {rebuild}")
    return products_per_second


def measure_baseline_encoding(baseline, table, text_columns, xsearch_rate):
    """Compare the baseline's encoding alone with `xsearch_rate`, the products per second of a whole build."""
    texts = table["title"].to_pylist()
    if not text_columns or "description" in text_columns:
        descriptions = table["description"].to_pylist()
        texts = [f"{title} {description or ''}" for title, description in zip(texts, descriptions, strict=True)]
    sample = texts[:: len(texts) // MAX_BASELINE_TEXTS + 1]
    rate = len(sample) / measure_seconds(baseline.encode, sample)
    print(f"baseline, encoding {len(sample):,} texts alone: {rate:,.0f} per second, {xsearch_rate / rate:.1f}x")


def measure_single_queries(searcher, baseline, peers):
    queries_by_language = load_queries(searcher)
    foreign_queries = select_foreign_queries(queries_by_language)
    warm_up_searcher(searcher)
    systems = {
        "xsearch": TimedSystem(Index(searcher).search),
        "baseline": TimedSystem(lambda text: baseline.search([text]), BASELINE_QUERY_FRACTION),
    }
    for variant, peer in peers.items():
        systems[f"{variant} peer"] = TimedSystem(lambda text, peer=peer: peer.search([text]))
    for query_type, texts in (("foreign", foreign_queries), ("English", queries_by_language["en"])):
        latencies = measure_latencies(systems, texts)
        for name, latency in latencies.items():
            ratio = latency.p50_ms / latencies["xsearch"].p50_ms
            print(f"{query_type} query, {name}: p50 {latency.p50_ms} ms, p99 {latency.p99_ms} ms, {ratio:.1f}x")
    print(RecallEvaluator(searcher, foreign_queries).measure_recall(), searcher.describe_vector_index())


def time_xsearch_query(work_directory, *arguments):
    options = ("--index", work_directory / "index", "--device", "cpu")
    return run_xsearch("query", *arguments, *options, sample_memory=False).seconds


def time_baseline_script(work_directory, *arguments):
    return run_command(sys.executable, PEERS_SCRIPT, work_directory, *arguments, sample_memory=False).seconds


def measure_cold_start(work_directory, queries):
    """Compare xsearch's median time for a one-query process with the baseline's minimum."""
    seconds = statistics.median(time_xsearch_query(work_directory, text) for text in queries[:COLD_START_COUNT])
    baseline_seconds = min(time_baseline_script(work_directory, text) for text in queries[:BASELINE_COLD_START_COUNT])
    ratio = baseline_seconds / seconds
    print(f"one query, whole process: {seconds:.2f} s, baseline {baseline_seconds:.2f} s, {ratio:.1f}x")


def write_synthetic_queries(queries, path):
    """Write distinct queries, each one of `queries` prefixed with the first word of another in the same language.

    `queries` holds two languages, one in each half.
    """
    random, queries_per_language = np.random.default_rng(0), len(queries) // 2
    synthetic_queries = {}  # an ordered set
    while len(synthetic_queries) < FILE_QUERY_COUNT:
        query_index = len(synthetic_queries) % len(queries)
        language_start = query_index // queries_per_language * queries_per_language
        prefix = queries[language_start + random.integers(queries_per_language)].split()[0]
        synthetic_queries[f"{prefix} {queries[query_index]}"] = None
    path.write_text("\n".join(synthetic_queries), "utf-8")
    return path


def measure_query_file(work_directory, peers, path):
    """Print each system's median throughput on the queries in `path`. The systems alternate."""
    texts = read_query_lines(path)
    timers = {"xsearch, whole process": partial(time_xsearch_query, work_directory, "--file", path, "--json")}
    for variant, peer in peers.items():
        timers[f"{variant} peer, whole process"] = partial(time_baseline_script, work_directory, variant, path)
        timers[f"{variant} peer, already loaded"] = partial(measure_seconds, peer.search, texts)
    medians = np.median([[timer() for timer in timers.values()] for _ in range(FILE_REPETITIONS)], axis=0)
    for name, seconds in zip(timers, medians, strict=True):
        print(f"--file {path.name}, {name}: {len(texts) / seconds:,.0f} per second, {seconds / medians[0]:.2f}x")


def measure_filters(searcher, queries, conditions):
    """Print the selectivity, the relative latency and the recall for each of `conditions`."""
    index = Index(searcher)
    systems = {"none": TimedSystem(index.search)}
    for condition in conditions:
        index.search("test", where=[condition])  # Cache the filter's mask.
        systems[condition] = TimedSystem(partial(index.search, where=[condition]))
    latencies = measure_latencies(systems, queries)
    for condition in conditions:
        recall = RecallEvaluator(searcher, queries, [condition]).measure_recall().recall_at_10
        selectivity = searcher.filters.build_mask([condition]).mean()
        ratio = latencies[condition].p50_ms / latencies["none"].p50_ms
        print(f"where {condition} ({selectivity:.2%} of the products): {ratio:.2f}x the time, recall {recall}")


@click.command(help=__doc__)
@click.argument("catalog_path", metavar="CATALOG", type=Path)
@click.argument("work_directory", type=Path)
@click.option("--text", "text_columns", multiple=True, help="As for `xsearch index`.")
@click.option("--where", "conditions", multiple=True, help="A filter to time.")
@click.option("--queries", "queries_path", type=Path, help="An additional file for --file, with one query per line.")
@click.option("--products", "product_count", type=int, help="Use a random sample of this many products.")
@click.option("--peer/--no-peer", "use_peer", default=True, help="Its index takes minutes to build, and is reused.")
def main(catalog_path, work_directory, text_columns, conditions, queries_path, product_count, use_peer):
    work_directory.mkdir(parents=True, exist_ok=True)
    index_path = work_directory / "index"
    if index_path.exists():
        raise click.UsageError(f"The first build is timed, so remove {index_path}.")
    if product_count:
        catalog_path = write_catalog_sample(catalog_path, product_count, work_directory / "sample.parquet")
    table = pyarrow.parquet.read_table(catalog_path)
    indexing_rate = measure_indexing(catalog_path, table, work_directory, text_columns)

    searcher = Searcher.from_path(index_path, device="cpu")
    titles, queries = table["title"].to_pylist(), select_foreign_queries(load_queries(searcher))
    Baseline.write_files(work_directory, titles, searcher.vector_searcher.store.read_vectors(slice(None)))
    baseline = Baseline(work_directory)
    measure_baseline_encoding(baseline, table, text_columns, indexing_rate)
    peers = {}
    if use_peer:
        tuning_queries = queries[::PEER_TUNING_QUERY_STRIDE]
        ef_search, recall = TunedPeer.write_files(work_directory, titles, tuning_queries, PEER_TARGET_RECALL)
        print(f"tuned peer: efSearch {ef_search}, recall {recall:.4f}")
        peers = {variant: TunedPeer(work_directory, variant) for variant in PEER_VARIANTS}

    measure_single_queries(searcher, baseline, peers)
    measure_cold_start(work_directory, queries)
    measure_query_file(work_directory, peers, write_synthetic_queries(queries, work_directory / "queries.txt"))
    if queries_path:
        measure_query_file(work_directory, peers, queries_path)
    measure_filters(searcher, queries[::FILTER_QUERY_STRIDE], conditions)


if __name__ == "__main__":
    main()
