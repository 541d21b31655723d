"""Retrieve a query's candidate rows from the vector index and from the inverted index."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.scorer import Scorer
from xsearch.search.variants import VariantGroups
from xsearch.util.arrays import Ints, find_top_indexes, merge_unique
from xsearch.vectors.scalar_quantizer import QuantizedQuery
from xsearch.vectors.searcher import Neighbors, Strategy, VectorSearcher

# Postings to keep per row of the vector search.
POSTINGS_PER_CANDIDATE = 13
# With fewer postings, lexical retrieval cannot make up for an IVF index's misses, so the vector search goes deeper.
MIN_POSTING_COUNT = 25
FEW_POSTINGS_DEPTH = 16
# If the neighbors are variants of fewer products than this multiple of the hits, k grows by the factor below.
MIN_GROUPS_PER_HIT = 2
K_GROWTH_FACTOR = 4
# Up to this many allowed rows per candidate, scoring all of them is as fast as retrieving candidates.
MAX_EXHAUSTIVE_ROWS_PER_CANDIDATE = 6
# Up to this many given rows per candidate, the first phase scores all of them faster than a vector search would run.
MAX_SCANNED_ROWS_PER_CANDIDATE = 100


class Candidates(NamedTuple):
    rows: Ints  # ascending
    lexical_points: Ints  # for the first-phase score


class Retriever:
    def __init__(self, vector_searcher: VectorSearcher, scorer: Scorer, groups: VariantGroups) -> None:
        self._vector_searcher = vector_searcher
        self._scorer = scorer
        self._groups = groups
        self._row_count = len(groups.group_ids)
        # The rows from this one on were added by updates, and are in no FAISS index.
        self._first_added_row = len(vector_searcher.store)

    def get_exhaustive_search_rows(self, scope: SearchScope, candidate_count: int) -> Ints | None:
        """Return all allowed rows if retrieving `candidate_count` candidates would not be faster than scoring them."""
        allowed_count = self._row_count if scope.mask is None else np.count_nonzero(scope.mask)
        if allowed_count > MAX_EXHAUSTIVE_ROWS_PER_CANDIDATE * candidate_count:
            return None
        return np.arange(self._row_count) if scope.mask is None else np.flatnonzero(scope.mask)

    def retrieve_neighbors(
        self, queries: Sequence[CompiledQuery], scope: SearchScope, parameters: SearchParameters, k: int, hit_count: int
    ) -> list[Neighbors]:
        """Return at least `k` rows near each query's vector. Queries with the same `k` are searched in one batch."""
        is_approximate = self._vector_searcher.cpu_index.nlist > 0
        few_postings_k = max(k, FEW_POSTINGS_DEPTH * parameters.candidate_count) if is_approximate else k
        pending_by_k: dict[int, list[int]] = defaultdict(list)
        for index, query in enumerate(queries):
            pending_by_k[few_postings_k if query.posting_count < MIN_POSTING_COUNT else k].append(index)

        needs_collapsing = self._groups.needs_collapsing(scope)
        neighbors_by_index = {}
        while pending_by_k:
            k = min(pending_by_k)
            indexes = pending_by_k.pop(k)
            vectors = np.array([queries[index].vector for index in indexes])
            nprobe = parameters.scale_nprobe(k)
            results = self._vector_searcher.search(vectors, k, scope.mask, nprobe, parameters.use_gpu)
            for index, neighbors in zip(indexes, results, strict=True):
                if needs_collapsing and self._has_too_few_groups(neighbors.rows, hit_count):
                    larger_k = K_GROWTH_FACTOR * len(neighbors.rows)
                    all_rows = self.get_exhaustive_search_rows(scope, larger_k)
                    if all_rows is None:
                        pending_by_k[larger_k].append(index)
                        continue
                    neighbors = Neighbors(all_rows, Strategy.NONE)
                neighbors_by_index[index] = neighbors
        return [neighbors_by_index[index] for index in range(len(queries))]

    def _has_too_few_groups(self, rows: Ints, hit_count: int) -> bool:
        return self._groups.count_groups(rows) < min(MIN_GROUPS_PER_HIT * hit_count, len(rows) // 2)

    def retrieve_candidates(
        self, query: CompiledQuery, quantized_query: QuantizedQuery, scope: SearchScope, neighbor_rows: Ints, k: int
    ) -> Candidates:
        """Return `neighbor_rows`, the rows with the most lexical points, and the nearest added rows.

        `k` is the number of neighbors that were requested.
        """
        posting_rows, points_by_row = self._scorer.sum_lexical_points(query, scope.mask)
        # The limit counts postings, so a row with several of the query's terms counts several times.
        k = max(k, len(neighbor_rows))
        max_posting_count = POSTINGS_PER_CANDIDATE * k
        if len(posting_rows) > max_posting_count:
            # Partitioning (points, -row) packed in one integer is faster than `argpartition`, and breaks ties by row.
            packed = np.left_shift(points_by_row.take(posting_rows), 32, dtype=np.int64)
            packed -= posting_rows
            packed.partition(-max_posting_count)
            posting_rows = -packed[-max_posting_count:] & 0xFFFFFFFF
        row_arrays = [neighbor_rows, posting_rows]
        if self._row_count > self._first_added_row:
            row_arrays.append(self._search_added_rows(quantized_query, scope, k))
        rows = merge_unique(*row_arrays)
        return Candidates(rows, points_by_row.take(rows))

    def retrieve_from_rows(
        self,
        query: CompiledQuery,
        quantized_query: QuantizedQuery,
        rows: Ints,
        scope: SearchScope,
        parameters: SearchParameters,
        depth: int,
        hit_count: int,
    ) -> tuple[Candidates, Strategy]:
        """Return the candidates among the ascending `rows`. Unless there are very many, all are candidates."""
        k = parameters.candidate_count * depth
        if len(rows) <= MAX_SCANNED_ROWS_PER_CANDIDATE * k:
            _, points_by_row = self._scorer.sum_lexical_points(query, None)
            return Candidates(rows, points_by_row.take(rows)), Strategy.NONE
        mask = np.zeros(self._row_count, bool)
        mask[rows] = True
        scope = scope._replace(mask=mask)
        # A GPU would have to copy the mask for this one query.
        (neighbors,) = self.retrieve_neighbors([query], scope, parameters._replace(use_gpu=False), k, hit_count)
        return self.retrieve_candidates(query, quantized_query, scope, neighbors.rows, k), neighbors.strategy

    def _search_added_rows(self, quantized_query: QuantizedQuery, scope: SearchScope, k: int) -> Ints:
        """Return the `k` allowed added rows that are nearest to the query, by scanning their int4 codes."""
        estimates = self._scorer.estimate_added_cosines(quantized_query)
        if scope.mask is None:
            return self._first_added_row + find_top_indexes(estimates, k)
        allowed_indexes = scope.mask[self._first_added_row :].nonzero()[0]
        return self._first_added_row + allowed_indexes.take(find_top_indexes(estimates.take(allowed_indexes), k))
