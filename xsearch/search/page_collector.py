"""Collect the requested page of each query: its matches, total and facets, and the rows of its hits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xsearch.index.snapshot import Snapshot
from xsearch.query.corrections import restore_typed_spelling
from xsearch.query.processed_query import ProcessedQuery
from xsearch.query.request import SearchRequest
from xsearch.search.collectors import TopHitsCollector
from xsearch.search.compiled_query import CompiledQuery, QueryCompiler
from xsearch.search.facets import Facet
from xsearch.search.filters import Filters
from xsearch.search.match_collector import MatchCollector
from xsearch.search.match_ranker import NO_HITS, RankedHits, RankingTask, rank_matches_first
from xsearch.search.matching.context import MatchContext
from xsearch.search.matching.match_set import MatchSet
from xsearch.search.matching.matcher import Matcher
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.ranker import Ranker
from xsearch.search.results import describe_relaxed_words
from xsearch.search.scorer import Scorer
from xsearch.search.variants import VariantGroups
from xsearch.util.timing import StageTimer
from xsearch.vectors.searcher import Strategy


@dataclass(slots=True)
class Page:
    """One query's results before their documents are read."""

    query: CompiledQuery | None  # None when browsing, where the hits are not scored
    matches: MatchCollector
    price_conditions: list[str]
    notes: list[str]
    relaxed: Sequence[str] = ()
    scope_hits: TopHitsCollector | None = None  # the first tier of all allowed rows, if matching has computed it
    hits: RankedHits = NO_HITS
    match_count: int | None = None
    facets: dict[str, Facet] | None = None


@dataclass(frozen=True)
class PageCollector:
    snapshot: Snapshot
    filters: Filters
    groups: VariantGroups
    compiler: QueryCompiler
    matcher: Matcher
    scorer: Scorer
    ranker: Ranker
    parameters: SearchParameters

    def create_scope(self, query: CompiledQuery, conditions: Sequence[str] = (), group: bool = True) -> SearchScope:
        """Return the scope of one query: the rows that satisfy `conditions` and that its negations do not exclude."""
        exclusion_mask = self.compiler.build_exclusion_mask(query) if query.has_negation else None
        return SearchScope(self.filters.build_mask(conditions, exclusion_mask), group)

    def create_match_context(self, query: CompiledQuery) -> MatchContext:
        # A query with a filter of its own is searched alone, which is faster on the CPU than on a GPU.
        parameters = self.parameters._replace(use_gpu=False) if query.has_negation else self.parameters
        return MatchContext(query, self.snapshot, self.create_scope(query), self.ranker, parameters)

    def find_matches(self, query: CompiledQuery) -> MatchSet:
        return self.matcher.find_matches([self.create_match_context(query)])[0]

    def collect_pages(
        self,
        queries: Sequence[ProcessedQuery],
        compiled_queries: Sequence[CompiledQuery | None],
        request: SearchRequest,
        timer: StageTimer,
    ) -> list[Page]:
        """A query whose entry in `compiled_queries` is None browses."""
        contexts = [self.create_match_context(query) for query in compiled_queries if query]
        # Matching may rank the whole catalog. A page without filters takes its hits from that ranking.
        is_unfiltered = request.group and not request.where
        match_sets = iter(self.matcher.find_matches(contexts, timer))
        pages = []
        for query, compiled_query in zip(queries, compiled_queries, strict=True):
            match_set = next(match_sets) if compiled_query else None
            page = self._create_page(query, compiled_query, match_set, request)
            if match_set and is_unfiltered and not page.price_conditions:
                page.scope_hits = match_set.scope_hits
            pages.append(page)
        timer.end_stage("match")

        batch = []
        for page in pages:
            if request.sort or page.query is None:
                page.hits = self._sort_matches(page)
            elif page.price_conditions or page.query.has_negation:
                scope = self.create_scope(page.query, [*request.where, *page.price_conditions], request.group)
                self._rank_pages([page], scope, self.parameters._replace(use_gpu=False), request, timer)
            elif page.query.concepts:
                batch.append(page)
        if batch:
            shared_scope = SearchScope(self.filters.build_mask(request.where), request.group)
            self._rank_pages(batch, shared_scope, self.parameters, request, timer)
        return pages

    def _create_page(
        self,
        query: ProcessedQuery,
        compiled_query: CompiledQuery | None,
        match_set: MatchSet | None,
        request: SearchRequest,
    ) -> Page:
        """Return a page with the total and the facets, but no hits."""
        price_conditions, notes = self.filters.convert_price_range(query.price_range)
        if request.where or price_conditions or request.sort:
            notes += self.filters.get_currency_notes([*request.where, *price_conditions], request.sort_field)
        if price_conditions and not query.translation.concepts:
            compiled_query = match_set = None  # A query that is only a price browses that range.
        match_rows, relaxed = (match_set.rows, match_set.relaxed) if match_set else (None, ())
        if relaxed:
            relaxed = tuple(restore_typed_spelling(words, query.text, query.language) for words in relaxed)
            notes.append(describe_relaxed_words(relaxed))

        matches = MatchCollector(self.snapshot, self.filters, self.groups, request, match_rows, price_conditions)
        page = Page(compiled_query, matches, price_conditions, notes, relaxed)
        if request.needs_match_count or compiled_query is None:
            page.match_count = matches.count_hits()
        if request.facets:
            page.facets = matches.count_facets()
        return page

    def _rank_pages(
        self,
        pages: Sequence[Page],
        scope: SearchScope,
        parameters: SearchParameters,
        request: SearchRequest,
        timer: StageTimer,
    ) -> None:
        """Set the hits of `pages`, which share `scope`."""
        start, end = request.offset, request.get_hit_limit(self.snapshot.product_count)
        tasks = [RankingTask(page.query, page.matches.rows, page.scope_hits) for page in pages if page.query]
        results = rank_matches_first(self.ranker, tasks, scope, parameters, end, request.only_matches, timer)
        for page, (rows, scores, match_count, strategy) in zip(pages, results, strict=True):
            page.hits = RankedHits(rows[start:end], scores[start:end], max(0, min(match_count, end) - start), strategy)

    def _sort_matches(self, page: Page) -> RankedHits:
        """Return the hits of a sorted search or a browse. Only the rows of the page are scored."""
        rows = page.matches.collect_sorted_page()
        scores = np.zeros(len(rows))
        if page.query and len(rows):
            order = rows.argsort()
            (scored,) = self.scorer.score_rows([page.query], [rows.take(order)])
            scores[order] = scored.scores
        return RankedHits(rows, scores, len(rows), Strategy.NONE)
