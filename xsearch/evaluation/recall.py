"""Measure the fraction of an exhaustive search's hits that the real search returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xsearch.evaluation.reference import search_exhaustively
from xsearch.query.request import SearchRequest
from xsearch.search.match_ranker import RankingTask, rank_matches_first
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.ranker import Ranker
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import find_top_indexes
from xsearch.util.errors import XSearchError
from xsearch.util.progress import SILENT_REPORTER, Reporter
from xsearch.vectors.searcher import VectorSearcher

HIT_COUNT = 10
# Bounds the memory of the exact cosines for one batch of queries.
MAX_COSINES_PER_BATCH = 50_000_000
COSINE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class RecallResult:
    """The field names are keys of `xsearch bench --json`."""

    queries: int
    recall_at_10: float
    vector_recall_at_10: float  # the fraction of the ten nearest vectors that the vector search finds


class ReferenceResult(NamedTuple):
    task: RankingTask
    scope: SearchScope
    expected_rows: set[int]
    kth_cosine: float  # of the tenth nearest allowed vector


class RecallEvaluator:
    """Searches `texts` exhaustively once, and then measures recall for any parameters."""

    def __init__(
        self, searcher: Searcher, texts: Sequence[str], where: Sequence[str] = (), reporter: Reporter = SILENT_REPORTER
    ) -> None:
        self._searcher = searcher
        queries = [
            query
            for query in searcher.query_processor.process_queries(texts, SearchRequest(query_price=False))
            if query.translation.concepts and query.translation.language in searcher.languages
        ]
        if not queries:
            raise XSearchError("The index has no student for any of the queries. Train one with `xsearch distill`.")
        self.texts = [query.original_text for query in queries]
        compiled_queries = searcher.compile_queries(queries)

        self.references: list[ReferenceResult] = []
        indexed_count = len(searcher.vector_searcher.store)  # The rows that updates have added are in no vector index.
        batch_size = max(1, MAX_COSINES_PER_BATCH // searcher.product_count)
        with reporter.track_progress("Searching exhaustively", len(queries)) as advance:
            for start in range(0, len(queries), batch_size):
                batch = compiled_queries[start : start + batch_size]
                all_cosines = searcher.store.compute_all_cosines(np.array([q.vector for q in batch]))
                for query, cosines in zip(batch, all_cosines, strict=True):
                    scope = searcher.page_collector.create_scope(query, where)
                    task = RankingTask(query, scope.filter_rows(searcher.page_collector.find_matches(query).rows))
                    expected_rows = search_exhaustively(searcher, query, scope, HIT_COUNT, cosines, task.match_rows)
                    allowed_cosines = cosines[:indexed_count]
                    if scope.mask is not None:
                        allowed_cosines = allowed_cosines[scope.mask[:indexed_count]]
                    kth_cosine = float(allowed_cosines[find_top_indexes(allowed_cosines, HIT_COUNT)].min(initial=1))
                    self.references.append(ReferenceResult(task, scope, set(expected_rows.tolist()), kth_cosine))
                    advance(1)

    def measure_recall(
        self,
        parameters: SearchParameters | None = None,
        vector_searcher: VectorSearcher | None = None,
        max_query_count: int | None = None,
    ) -> RecallResult:
        """By default, use the searcher's own parameters and vector index, and all queries."""
        parameters = parameters or self._searcher.parameters
        vector_searcher = vector_searcher or self._searcher.vector_searcher
        ranker = Ranker(vector_searcher, self._searcher.scorer, self._searcher.groups)
        recalls, vector_recalls = [], []
        for reference in self.references[:max_query_count]:
            if reference.expected_rows:
                (hits,) = rank_matches_first(ranker, [reference.task], reference.scope, parameters, HIT_COUNT)
                correct_rows = reference.expected_rows.intersection(hits.rows[:HIT_COUNT].tolist())
                recalls.append(len(correct_rows) / len(reference.expected_rows))
                vector_recalls.append(_measure_vector_recall(vector_searcher, parameters, reference))
        return RecallResult(len(recalls), _round_mean(recalls), _round_mean(vector_recalls))


def _measure_vector_recall(
    vector_searcher: VectorSearcher, parameters: SearchParameters, reference: ReferenceResult
) -> float:
    """Products often share a vector, so any row counts that is as near as the true tenth."""
    vector, k = reference.task.query.vector, parameters.candidate_count
    ((rows, _),) = vector_searcher.search(vector[None], k, reference.scope.mask, parameters.nprobe, parameters.use_gpu)
    cosines = vector_searcher.store.compute_cosines(vector, rows)
    near_count = int((cosines >= reference.kth_cosine - COSINE_TOLERANCE).sum())
    return min(near_count, HIT_COUNT) / min(HIT_COUNT, len(rows)) if len(rows) else 1


def _round_mean(recalls: list[float]) -> float:
    return round(float(np.mean(recalls or [1])), 4)
