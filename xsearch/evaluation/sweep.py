"""Measure recall against latency over a range of candidate counts, for each type of vector index."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from xsearch.evaluation.latency import compute_median_ms
from xsearch.evaluation.recall import HIT_COUNT, RecallEvaluator
from xsearch.search.match_ranker import rank_matches_first
from xsearch.search.parameters import SearchParameters
from xsearch.search.ranker import Ranker
from xsearch.search.searcher import Searcher
from xsearch.util.progress import Reporter
from xsearch.vectors.cpu_index import FLAT_FACTORY, CpuIndex, create_flat_index
from xsearch.vectors.searcher import VectorSearcher

CANDIDATE_COUNTS = (16, 32, 64, 128, 256)
# Above this product count, no flat index is built for comparison, because its sweep would take minutes.
MAX_FLAT_PRODUCTS = 300_000
# Above this product count, a flat CPU index is slow, and is measured on only `SLOW_INDEX_QUERY_COUNT` queries.
MAX_FAST_FLAT_PRODUCTS = 20_000
SLOW_INDEX_QUERY_COUNT = 40


@dataclass(frozen=True)
class SweepPoint:
    """The field names are keys of `xsearch bench --json`."""

    index: str
    candidates: int
    recall_at_10: float
    vector_recall_at_10: float
    p50_ms: float  # the ranking time only, without query translation and encoding


class _IndexVariant(NamedTuple):
    name: str
    vector_searcher: VectorSearcher
    use_gpu: bool = False


def sweep_candidate_counts(searcher: Searcher, evaluator: RecallEvaluator, reporter: Reporter) -> list[SweepPoint]:
    """Return one point for each vector index and each of `CANDIDATE_COUNTS`."""
    variants = _create_index_variants(searcher)
    points = []
    with reporter.track_progress("Sweeping", len(variants) * len(CANDIDATE_COUNTS)) as advance:
        for variant in variants:
            for candidate_count in CANDIDATE_COUNTS:
                points.append(_measure_point(searcher, evaluator, variant, candidate_count))
                advance(1)
    return points


def _create_index_variants(searcher: Searcher) -> list[_IndexVariant]:
    """Return the stored CPU index, a flat index if the stored one is IVF, and the GPU index if one is loaded."""
    vector_searcher, store = searcher.vector_searcher, searcher.vector_searcher.store
    variants = [_IndexVariant(f"CPU, {searcher.generation.manifest.vector_index.factory}", vector_searcher)]
    if vector_searcher.cpu_index.nlist and searcher.product_count <= MAX_FLAT_PRODUCTS:
        flat_searcher = VectorSearcher(store, CpuIndex(create_flat_index(store)))
        variants.append(_IndexVariant(f"CPU, {FLAT_FACTORY}", flat_searcher))
    if vector_searcher.gpu_index:
        variants.append(_IndexVariant(vector_searcher.gpu_index.description, vector_searcher, use_gpu=True))
    return variants


def _measure_point(
    searcher: Searcher, evaluator: RecallEvaluator, variant: _IndexVariant, candidate_count: int
) -> SweepPoint:
    nlist = variant.vector_searcher.cpu_index.nlist
    parameters = SearchParameters.from_candidate_count(candidate_count, searcher.product_count, nlist)
    parameters = parameters._replace(use_gpu=variant.use_gpu)
    is_slow = not variant.use_gpu and not nlist and searcher.product_count > MAX_FAST_FLAT_PRODUCTS
    max_query_count = SLOW_INDEX_QUERY_COUNT if is_slow else None

    ranker = Ranker(variant.vector_searcher, searcher.scorer, searcher.groups)
    durations = []
    for reference in evaluator.references[:max_query_count]:
        start_time = time.perf_counter()
        rank_matches_first(ranker, [reference.task], reference.scope, parameters, HIT_COUNT)
        durations.append(time.perf_counter() - start_time)
    recall = evaluator.measure_recall(parameters, variant.vector_searcher, max_query_count)
    return SweepPoint(
        variant.name, candidate_count, recall.recall_at_10, recall.vector_recall_at_10, compute_median_ms(durations)
    )
