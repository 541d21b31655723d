"""Two-phase ranking: retrieve candidates, estimate their scores, and compute the full score of the best ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from xsearch.search.collectors import TopHitsCollector, collect_top_indexes
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.retriever import Candidates, Retriever
from xsearch.search.scorer import ScoredRows, Scorer
from xsearch.search.variants import VariantGroups
from xsearch.util.arrays import Ints, find_top_indexes, intersect_sorted, merge_unique
from xsearch.util.timing import NULL_TIMER, StageTimer
from xsearch.vectors.scalar_quantizer import QuantizedQuery
from xsearch.vectors.searcher import Strategy, VectorSearcher


class Tier(NamedTuple):
    hit_count: int
    depth: int  # the multiple of `SearchParameters.candidate_count` to retrieve


# Each tier appends hits to those of the tiers before it, so the hit at a given rank is the same for any page size.
TIERS = (Tier(10, 1), Tier(50, 3), Tier(250, 10), Tier(1250, 40), Tier(10_000, 320))
# Rows that get the full score, as a multiple of the vector candidates.
RERANK_FACTOR = 1.25
# Queries whose candidates are in memory together, at depth 1.
QUERIES_PER_CHUNK = 512


class Ranker:
    def __init__(self, vector_searcher: VectorSearcher, scorer: Scorer, groups: VariantGroups) -> None:
        self._retriever = Retriever(vector_searcher, scorer, groups)
        self._scorer = scorer
        self._groups = groups

    def rank_queries(
        self,
        queries: Sequence[CompiledQuery],
        scope: SearchScope,
        parameters: SearchParameters,
        hit_count: int,
        timer: StageTimer = NULL_TIMER,
        rows_by_query: Sequence[Ints] | None = None,
        first_tiers: Mapping[int, tuple[ScoredRows, Strategy]] | None = None,
    ) -> list[TopHitsCollector]:
        """Return each query's top hits. There may be more than `hit_count`, up to the end of its tier.

        With `rows_by_query`, each query ranks only the rows given for it, which must be ascending and within `scope`.
        `first_tiers` holds, by query index, the result of the first tier where the caller has it already.
        """

        def score_tier(indexes: Sequence[int], tier: Tier) -> Iterator[tuple[ScoredRows, Strategy]]:
            tier_queries = [queries[index] for index in indexes]
            if rows_by_query is None:
                return self._score_scope(tier_queries, scope, parameters, tier, timer)
            tier_rows = [rows_by_query[index] for index in indexes]
            return self._score_given_rows(tier_queries, tier_rows, scope, parameters, tier, timer)

        tier = TIERS[0]
        results = dict(first_tiers or {})
        if indexes := [index for index in range(len(queries)) if index not in results]:
            results.update(zip(indexes, score_tier(indexes, tier), strict=True))
        collectors = [
            TopHitsCollector(*results[index], tier.hit_count, self._groups, scope) for index in range(len(queries))
        ]
        for next_tier in TIERS[1:]:
            if hit_count <= tier.hit_count:
                break
            # A query that did not fill the last tier has no more rows.
            indexes = [index for index, collector in enumerate(collectors) if len(collector.rows) == tier.hit_count]
            if not indexes:
                break
            tier = next_tier
            # If the first tier has scored all of a query's given rows, a deeper one would only score them again.
            new_indexes = [i for i in indexes if not rows_by_query or len(rows_by_query[i]) > len(results[i][0].rows)]
            tier_results = dict(zip(new_indexes, score_tier(new_indexes, tier), strict=True))
            for index in indexes:
                scored, _ = tier_results.get(index, results[index])
                collectors[index].append_tier(scored, tier.hit_count)
        return collectors

    def _score_scope(
        self,
        queries: Sequence[CompiledQuery],
        scope: SearchScope,
        parameters: SearchParameters,
        tier: Tier,
        timer: StageTimer,
    ) -> Iterator[tuple[ScoredRows, Strategy]]:
        """Yield each query's fully scored rows, enough for `tier.hit_count` hits, and its vector search strategy."""
        candidate_count = parameters.candidate_count * tier.depth
        all_rows = self._retriever.get_exhaustive_search_rows(scope, candidate_count)
        if all_rows is None:
            neighbors = self._retriever.retrieve_neighbors(queries, scope, parameters, candidate_count, tier.hit_count)
            timer.end_stage("vectors")

        # The vector search takes the whole batch. The later stages hold far more rows per query, so they take chunks.
        for chunk in _list_chunks(len(queries), tier):
            chunk_queries = queries[chunk]
            if all_rows is not None:
                for scored in self._scorer.score_rows(chunk_queries, [all_rows] * len(chunk_queries)):
                    yield scored, Strategy.NONE
                continue
            rerank_rows = []
            quantized_queries = self._scorer.quantize_queries(chunk_queries)
            for query, quantized, (rows, _) in zip(chunk_queries, quantized_queries, neighbors[chunk], strict=True):
                candidates = self._retriever.retrieve_candidates(query, quantized, scope, rows, candidate_count)
                timer.end_stage("keywords")
                rows = self._select_rerank_candidates(quantized, candidates, scope, parameters, tier)
                if query.code_rows is not None:
                    rows = scope.filter_rows(merge_unique(rows, query.code_rows))
                rerank_rows.append(rows)
                timer.end_stage("fuse")
            scored_chunk = self._rerank(chunk_queries, rerank_rows, [scope.filter_rows] * len(rerank_rows), scope, tier)
            for scored, (_, strategy) in zip(scored_chunk, neighbors[chunk], strict=True):
                yield scored, strategy

    def _score_given_rows(
        self,
        queries: Sequence[CompiledQuery],
        rows_by_query: Sequence[Ints],
        scope: SearchScope,
        parameters: SearchParameters,
        tier: Tier,
        timer: StageTimer,
    ) -> Iterator[tuple[ScoredRows, Strategy]]:
        """Like `_score_scope`, for queries that each have a separate list of allowed rows."""
        for chunk in _list_chunks(len(queries), tier):
            chunk_queries, chunk_rows = queries[chunk], rows_by_query[chunk]
            rerank_rows, strategies = [], []
            for query, rows in zip(chunk_queries, chunk_rows, strict=True):
                strategy = Strategy.NONE
                if len(rows) > _count_rerank_rows(parameters, tier):
                    (quantized,) = self._scorer.quantize_queries([query])
                    candidates, strategy = self._retriever.retrieve_from_rows(
                        query, quantized, rows, scope, parameters, tier.depth, tier.hit_count
                    )
                    rows = self._select_rerank_candidates(quantized, candidates, scope, parameters, tier)
                rerank_rows.append(rows)
                strategies.append(strategy)
            timer.end_stage("keywords")
            row_filters = [partial(intersect_sorted, rows) for rows in chunk_rows]
            yield from zip(self._rerank(chunk_queries, rerank_rows, row_filters, scope, tier), strategies, strict=True)

    def _select_rerank_candidates(
        self,
        quantized_query: QuantizedQuery,
        candidates: Candidates,
        scope: SearchScope,
        parameters: SearchParameters,
        tier: Tier,
    ) -> Ints:
        """Return the rows with the best first-phase score, ascending, and at most one per variant group."""
        rerank_count = _count_rerank_rows(parameters, tier)
        estimates = self._scorer.estimate_scores(quantized_query, *candidates)
        if self._groups.needs_collapsing(scope):
            order = (-estimates).argsort(kind="stable")
            top_indexes = self._groups.collapse_variants(candidates.rows, order)[:rerank_count]
        else:
            top_indexes = find_top_indexes(estimates, rerank_count)
        rows = candidates.rows.take(top_indexes)
        rows.sort()
        return rows

    def _rerank(
        self,
        queries: Sequence[CompiledQuery],
        rows_by_query: Sequence[Ints],
        row_filters: Sequence[Callable[[Ints], Ints]],
        scope: SearchScope,
        tier: Tier,
    ) -> list[ScoredRows]:
        """Return the full scores. Each of `row_filters` selects the rows that are allowed for its query."""
        results = self._scorer.score_rows(queries, rows_by_query)
        if not self._groups.needs_collapsing(scope):
            return results

        # Only one variant per product was scored, and it need not be the best. Score all variants of the top products.
        variant_rows = []
        for scored, filter_rows in zip(results, row_filters, strict=True):
            top_rows = scored.rows.take(collect_top_indexes(scored, self._groups, scope)[: tier.hit_count])
            variant_rows.append(filter_rows(self._groups.expand_variants(top_rows)))
        return self._scorer.score_rows(queries, variant_rows)


def _list_chunks(query_count: int, tier: Tier) -> list[slice]:
    chunk_size = max(1, QUERIES_PER_CHUNK // tier.depth)
    return [slice(start, start + chunk_size) for start in range(0, query_count, chunk_size)]


def _count_rerank_rows(parameters: SearchParameters, tier: Tier) -> int:
    return max(tier.hit_count, round(RERANK_FACTOR * parameters.candidate_count * tier.depth))
