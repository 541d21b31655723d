"""Rank a query's matches, and fill the rest of its page with related products."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xsearch.search.collectors import TopHitsCollector
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.ranker import TIERS, Ranker
from xsearch.search.scorer import ScoredRows
from xsearch.util.arrays import Floats, Ints, is_in_sorted
from xsearch.util.timing import NULL_TIMER, StageTimer
from xsearch.vectors.searcher import Strategy


class RankingTask(NamedTuple):
    query: CompiledQuery
    match_rows: Ints  # ascending and within the scope
    scope_hits: TopHitsCollector | None = None  # the first tier of the whole scope, if matching has computed it


class RankedHits(NamedTuple):
    rows: Ints
    scores: Floats  # descending
    match_count: int  # the number of leading `rows` that are matches
    strategy: Strategy  # of the last vector search


NO_HITS = RankedHits(np.empty(0, np.intp), np.empty(0), 0, Strategy.NONE)


def rank_matches_first(
    ranker: Ranker,
    tasks: Sequence[RankingTask],
    scope: SearchScope,
    parameters: SearchParameters,
    hit_count: int,
    only_matches: bool = False,
    timer: StageTimer = NULL_TIMER,
) -> list[RankedHits]:
    """Return the hits of each task. There may be more than `hit_count`."""
    scope_hits: dict[int, TopHitsCollector] = {}

    def rank_scope(indexes: list[int]) -> None:
        if indexes := [index for index in indexes if index not in scope_hits and not only_matches]:
            known_hits = enumerate(tasks[index].scope_hits for index in indexes)
            known_tiers = {position: (top.first_tier, top.strategy) for position, top in known_hits if top}
            queries = [tasks[index].query for index in indexes]
            collectors = ranker.rank_queries(queries, scope, parameters, hit_count, timer, first_tiers=known_tiers)
            scope_hits.update(zip(indexes, collectors, strict=True))

    # A page that needs related products ranks the scope first, because that usually scores its matches too.
    rank_scope([index for index, task in enumerate(tasks) if len(task.match_rows) < hit_count])
    first_tiers = {}
    for index, task in enumerate(tasks):
        if (top := task.scope_hits or scope_hits.get(index)) and (scored := _reuse_scores(task, top)):
            first_tiers[index] = (scored, top.strategy)
    queries, match_rows = [task.query for task in tasks], [task.match_rows for task in tasks]
    collectors = ranker.rank_queries(queries, scope, parameters, hit_count, timer, match_rows, first_tiers)
    results = [RankedHits(top.rows, top.scores, len(top.rows), top.strategy) for top in collectors]
    if only_matches:
        return results

    # Enough matching rows may still collapse into too few products.
    short_indexes = [index for index, hits in enumerate(results) if len(hits.rows) < hit_count]
    rank_scope(short_indexes)
    for index in short_indexes:
        results[index] = _append_related(results[index], scope_hits[index])
    return results


def _reuse_scores(task: RankingTask, scope_hits: TopHitsCollector) -> ScoredRows | None:
    """Return the matches among the scored rows of the scope, if they can serve as the first tier of the matches."""
    scored = scope_hits.first_tier
    is_match = is_in_sorted(scored.rows, task.match_rows)
    if np.count_nonzero(is_match) == len(task.match_rows):
        return scored.select_rows(is_match)
    # A subset would make the hits depend on the page size, unless the scope is ranked for every page.
    if task.scope_hits and scope_hits.count_hits(scored.rows[is_match]) >= TIERS[0].hit_count:
        return scored.select_rows(is_match)
    return None


def _append_related(matches: RankedHits, scope_hits: TopHitsCollector) -> RankedHits:
    """`matches` holds every match, so the other hits of the scope are the related products."""
    is_related = ~scope_hits.build_overlap_mask(scope_hits.rows, matches.rows)
    rows = np.concatenate([matches.rows, scope_hits.rows[is_related]])
    # A related product may score higher than a match. Its score is capped to keep the order.
    scores = np.minimum.accumulate(np.concatenate([matches.scores, scope_hits.scores[is_related]]))
    return RankedHits(rows, scores, matches.match_count, scope_hits.strategy)
