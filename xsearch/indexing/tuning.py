"""Find the smallest search parameters that reach a target recall."""

import math
from dataclasses import replace
from functools import cache, partial
from itertools import batched, chain
from pathlib import Path

import numpy as np

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.index.directory import IndexDirectory
from xsearch.index.generation import Generation
from xsearch.index.manifest import VectorIndexSettings
from xsearch.index.snapshot import Snapshot
from xsearch.query.request import SearchRequest
from xsearch.readers.reader import read_table
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.searcher import Searcher
from xsearch.util.parallelism import WorkerPool
from xsearch.vectors.cpu_index import CpuIndex

# Students' vectors are distributed differently from the catalog's, so an index is tuned on queries, not on products.
QUERIES_PATH = Path(__file__).with_name("tuning-queries.tsv")
HIT_COUNT = 10
BATCH_SIZE = 64
CANDIDATE_COUNTS = (32, 36, 40, 44, 48, 52, 56, 62, 70, 80, 92, 106, 122, 140, 160, 185, 215, 250, 300, 400)
# The margin over the target, in standard errors: two standard deviations of the difference between two query samples.
RECALL_MARGIN = 2 * math.sqrt(2)
# The reference search probes every list, which approximates an exhaustive search at a twentieth of the cost.
# Its candidate count is the square root of the product count, and at least this.
MIN_REFERENCE_CANDIDATE_COUNT = 512
# A catalog up to this size is not tuned. It gets a fixed candidate count, or all rows above the given recall.
MAX_UNTUNED_PRODUCTS = 4000
UNTUNED_CANDIDATE_COUNT = 96
MAX_UNTUNED_RECALL = 0.99


def tune_search_parameters(
    directory: IndexDirectory, generation: Generation, target_recall: float, pool: WorkerPool
) -> VectorIndexSettings:
    """Return the generation's vector index settings with tuned parameters, found by a binary search."""
    settings, product_count = generation.manifest.vector_index, generation.manifest.product_count
    if product_count <= MAX_UNTUNED_PRODUCTS:
        candidate_count = UNTUNED_CANDIDATE_COUNT if target_recall <= MAX_UNTUNED_RECALL else MAX_UNTUNED_PRODUCTS
        return replace(settings, candidate_count=candidate_count, tuned_recall=None)

    def search_all_queries(parameters: SearchParameters) -> list[set[int]]:
        search_partition = partial(_search_partition, directory.path, generation.path, parameters, pool.worker_count)
        return list(chain.from_iterable(pool.map(search_partition, range(pool.worker_count))))

    nlist = CpuIndex.from_generation(generation).nlist
    best_parameters = SearchParameters(max(MIN_REFERENCE_CANDIDATE_COUNT, round(math.sqrt(product_count))), nlist)
    best_recall = settings.tuned_recall
    try:
        expected_hits = search_all_queries(best_parameters)
        low, high = 0, len(CANDIDATE_COUNTS)
        while low < high:
            middle = (low + high) // 2
            parameters = SearchParameters.from_candidate_count(CANDIDATE_COUNTS[middle], product_count, nlist)
            hit_pairs = zip(search_all_queries(parameters), expected_hits, strict=True)
            recalls = np.array([len(hits & expected) / len(expected) for hits, expected in hit_pairs if expected])
            standard_error = recalls.std() / math.sqrt(len(recalls))
            if recalls.mean() - RECALL_MARGIN * standard_error >= target_recall:
                high, best_parameters, best_recall = middle, parameters, round(float(recalls.mean()), 4)
            else:
                low = middle + 1
    finally:
        _open_searcher.cache_clear()
        _compile_partition.cache_clear()
    return replace(
        settings,
        candidate_count=best_parameters.candidate_count,
        nprobe=best_parameters.nprobe,
        tuned_recall=best_recall,
    )


def _search_partition(
    index_path: Path, generation_path: Path, parameters: SearchParameters, partition_count: int, partition: int
) -> list[set[int]]:
    """Return the top rows for every `partition_count`-th tuning query. This may run in a worker process."""
    searcher = _open_searcher(index_path, generation_path)
    queries = _compile_partition(searcher, partition, partition_count)
    collectors = []
    for batch in batched((query for query in queries if not query.has_negation), BATCH_SIZE):
        collectors += searcher.ranker.rank_queries(batch, SearchScope(), parameters, HIT_COUNT)
    for query in queries:
        if query.has_negation:
            collectors += searcher.ranker.rank_queries(
                [query], searcher.page_collector.create_scope(query), parameters, HIT_COUNT
            )
    return [set(collector.rows.tolist()) for collector in collectors]


@cache
def _open_searcher(index_path: Path, generation_path: Path) -> Searcher:
    return Searcher(IndexDirectory(index_path), Snapshot(Generation(generation_path)))


@cache
def _compile_partition(searcher: Searcher, partition: int, partition_count: int) -> list[CompiledQuery]:
    table = read_table(QUERIES_PATH)
    languages = [code for code in searcher.languages[1:] if code in table.data.column_names] or [ENGLISH_CODE]
    queries = []
    for code in languages:
        texts = table.get_texts(code)[partition::partition_count]
        queries += searcher.query_processor.process_queries(texts, SearchRequest(lang=code))
    return searcher.compile_queries(queries)
