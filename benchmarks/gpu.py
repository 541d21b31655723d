"""Measure xsearch on a GPU, against the baseline and against the CPU, and print a Markdown table.

DATA_DIRECTORY holds `catalog-215k.parquet` and `judged/NAME/{catalog,queries,qrels}.parquet`. Without it, the titles
are combined from the example catalog's, and relevance is not measured.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from timing import measure_search_latency, measure_seconds

from xsearch import Index
from xsearch.evaluation.judgments import JudgedQueries
from xsearch.evaluation.latency import warm_up_searcher
from xsearch.evaluation.processes import run_xsearch
from xsearch.evaluation.queries import load_queries, select_foreign_queries
from xsearch.evaluation.relevance import XSEARCH_SYSTEM_NAME, create_xsearch_system, measure_relevance
from xsearch.index.directory import IndexDirectory
from xsearch.query.request import SearchRequest
from xsearch.readers.reader import read_table
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import normalize_rows
from xsearch.util.devices import find_gpus
from xsearch.util.errors import require_extra
from xsearch.vectors.gpu_index import GpuIndex
from xsearch.vectors.store import VectorStore

EXAMPLE_CATALOG = Path(__file__).parent.parent / "examples/catalog.parquet"
BASELINE_SCRIPT = Path(__file__).with_name("gpu_baseline.py")
SYNTHETIC_TITLE_COUNT = 215_000
LARGE_VECTOR_COUNT = 1_000_000
# The large set is generated in this many blocks, to limit the size of the float32 temporary arrays.
VECTOR_BLOCK_COUNT = 20
# The standard deviation of the noise that makes the large set's vectors differ from the catalog's.
VECTOR_NOISE = 0.02
HIT_COUNT = 10
SEARCH_QUERY_COUNT = 20_000
RECALL_QUERY_COUNT = 400
FILE_QUERY_COUNT = 10_000
REPETITIONS = 3


def measure_median_seconds(function, *arguments):
    """Return the median time of `REPETITIONS` calls of `function`."""
    return statistics.median(measure_seconds(function, *arguments) for _ in range(REPETITIONS))


def write_synthetic_catalog(path):
    titles = read_table(EXAMPLE_CATALOG).get_texts("title")
    pairs = np.random.default_rng(0).integers(len(titles), size=(SYNTHETIC_TITLE_COUNT, 2))
    synthetic_titles = [f"{titles[i].split(',')[0]} {titles[j].split()[-1]} {i}{j}" for i, j in pairs]
    pyarrow.parquet.write_table(pa.table({"title": synthetic_titles}), path)
    return path


def time_build(catalog, index_path, device):
    shutil.rmtree(index_path, ignore_errors=True)
    options = ("--index", index_path, "--text", "title", "--device", device)
    return run_xsearch("index", catalog, *options, sample_memory=False).seconds


def measure_indexing(catalog, index_path, gpu):
    cpu_seconds = time_build(catalog, index_path, "cpu")
    start_time = time.perf_counter()
    command = [sys.executable, BASELINE_SCRIPT, catalog, index_path.with_suffix(".faiss")]
    baseline_encoding_seconds = float(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    baseline_seconds = time.perf_counter() - start_time
    auto_seconds = time_build(catalog, index_path, "auto")

    titles = read_table(catalog).get_texts("title")
    encoder = IndexDirectory(index_path).open_generation().load_teacher().open_on_gpu(gpu)
    encoding_seconds = measure_median_seconds(encoder.encode, titles)
    yield (
        "Titles encoded per second, model loaded",
        f"{len(titles) / encoding_seconds:,.0f}",
        f"baseline {len(titles) / baseline_encoding_seconds:,.0f}: {baseline_encoding_seconds / encoding_seconds:.1f}x",
    )
    yield (
        "`xsearch index`, whole command",
        f"{auto_seconds:.1f} s",
        f"baseline {baseline_seconds:.1f} s: {baseline_seconds / auto_seconds:.1f}x",
    )
    yield format_device_comparison("`xsearch index`", auto_seconds, cpu_seconds)


def format_device_comparison(command_name, auto_seconds, cpu_seconds):
    ratio = auto_seconds / cpu_seconds
    return f"{command_name} under auto", f"{auto_seconds:.2f} s", f"cpu {cpu_seconds:.2f} s: {ratio:.2f}x the time"


def create_large_store(store, random):
    """Return `LARGE_VECTOR_COUNT` vectors, each a random row of `store` plus noise."""
    vectors = np.empty((LARGE_VECTOR_COUNT, store.dimension), np.float16)
    for block in np.array_split(vectors, VECTOR_BLOCK_COUNT):
        originals = store.read_vectors(random.integers(len(store), size=len(block)))
        block[:] = normalize_rows(originals + VECTOR_NOISE * random.standard_normal(block.shape, np.float32))
    return VectorStore(vectors, store.dimension)


def measure_vector_search(searcher, gpu):
    random = np.random.default_rng(0)
    store = create_large_store(searcher.vector_searcher.store, random)
    processor, texts = searcher.query_processor, select_foreign_queries(load_queries(searcher))
    distinct_queries = processor.encode(processor.process_queries(texts, SearchRequest()))
    queries = np.resize(random.permutation(distinct_queries), (SEARCH_QUERY_COUNT, store.dimension))

    gpu_index = GpuIndex(store, [gpu])
    seconds = measure_median_seconds(gpu_index.search, queries, HIT_COUNT)
    recall_queries = queries[:RECALL_QUERY_COUNT]
    expected_rows = np.argpartition(store.compute_all_cosines(recall_queries), -HIT_COUNT)[:, -HIT_COUNT:]
    actual_rows = gpu_index.search(recall_queries, HIT_COUNT)
    recall = np.mean(list(map(np.isin, expected_rows, actual_rows)))
    yield (
        "Batched vector searches per second, a million products",
        f"{len(queries) / seconds:,.0f}",
        f"recall@10 {recall:.3f}; {gpu_index.description}",
    )


def measure_single_queries(index_path):
    medians = {}
    for device in ("cuda", "cpu"):
        searcher = Searcher.from_path(index_path, device=device)
        warm_up_searcher(searcher)
        index = Index(searcher)
        medians[device] = measure_search_latency(index, select_foreign_queries(load_queries(index))).p50_ms
        index.close_gpu_index()
    yield "One warm query under cuda, p50", f"{medians['cuda']:.2f} ms", f"cpu {medians['cpu']:.2f} ms"


def measure_commands(searcher, work_directory):
    queries, random = select_foreign_queries(load_queries(searcher)), np.random.default_rng(0)
    pairs = random.integers(len(queries), size=(FILE_QUERY_COUNT, 2))
    query_file = work_directory / "queries.txt"
    query_file.write_text("\n".join(f"{queries[i].split()[0]} {queries[j]}" for i, j in pairs), "utf-8")
    commands = {
        "`xsearch query`": ("query", queries[0]),
        "`xsearch query --file`": ("query", "--file", query_file, "--json"),
        "`xsearch info`": ("info",),
    }
    for name, arguments in commands.items():
        durations_by_device = {"auto": [], "cpu": []}
        for _ in range(REPETITIONS):
            for device, durations in durations_by_device.items():
                options = ("--index", searcher.directory.path, "--device", device)
                durations.append(run_xsearch(*arguments, *options, sample_memory=False).seconds)
        yield format_device_comparison(name, *map(statistics.median, durations_by_device.values()))


def measure_judged_set(directory, work_directory):
    scores = {}
    for device in ("cuda", "cpu"):
        index_path = work_directory / f"{directory.name}-{device}"
        time_build(directory / "catalog.parquet", index_path, device)
        searcher = Searcher.from_path(index_path, device=device)
        judged_queries = JudgedQueries.from_files(directory / "queries.parquet", directory / "qrels.parquet", searcher)
        rows = measure_relevance({XSEARCH_SYSTEM_NAME: create_xsearch_system(searcher)}, judged_queries)
        scores[device] = " / ".join(f"{row.ndcg_at_10:.2f}" for row in rows)
        searcher.vector_searcher.close_gpu_index()
    columns = " / ".join(judged_queries.queries_by_column)
    yield f"nDCG@10, {directory.name}, {columns}", scores["cuda"], f"cpu {scores['cpu']}"


def run_all_benchmarks(data_directory, work_directory, gpu):
    """Yield the table's rows, each as soon as it is measured."""
    index_path = work_directory / "index"
    if data_directory:
        catalog = data_directory / "catalog-215k.parquet"
    else:
        catalog = write_synthetic_catalog(work_directory / "catalog.parquet")
    yield from measure_indexing(catalog, index_path, gpu)
    searcher = Searcher.from_path(index_path)
    yield from measure_commands(searcher, work_directory)
    yield from measure_vector_search(searcher, gpu)
    yield from measure_single_queries(index_path)
    if data_directory:
        for queries_path in sorted(data_directory.glob("judged/*/queries.parquet")):
            yield from measure_judged_set(queries_path.parent, work_directory)


@click.command(help=__doc__)
@click.argument("data_directory", type=click.Path(exists=True, path_type=Path), required=False)
def main(data_directory):
    gpus, problems = find_gpus()
    if not gpus:
        print("There is no GPU to measure.", *problems)
        return
    if data_directory:
        require_extra("bench", "Measuring relevance", "ir_measures", "scipy")
    print(f"| {gpus[0].name} | xsearch | Compared with |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as work_directory:
        for row in run_all_benchmarks(data_directory, Path(work_directory), gpus[0]):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
