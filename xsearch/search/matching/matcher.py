"""Find a query's match set: exactly and by its codes, or else partially."""

from collections.abc import Container, Sequence

from xsearch.encoders.space import EmbeddingSpace
from xsearch.index.inverted_index import InvertedIndex
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.matching.concepts import is_plain_word
from xsearch.search.matching.context import MatchContext
from xsearch.search.matching.evidence import EvidenceFinder
from xsearch.search.matching.exact import ExactMatcher
from xsearch.search.matching.kinds import Kind, KindFinder
from xsearch.search.matching.match_set import NO_MATCHES, MatchSet
from xsearch.search.matching.partial import PartialMatcher
from xsearch.search.matching.type_rows import TypeRows
from xsearch.search.variants import VariantGroups
from xsearch.taxonomy.product_types import ProductTypes
from xsearch.util.arrays import Ints, intersect_sorted, merge_unique
from xsearch.util.timing import NULL_TIMER, StageTimer


class Matcher:
    """Its caches stay valid after a price change or a deletion, but not after rows are added."""

    def __init__(
        self,
        inverted_index: InvertedIndex,
        types: ProductTypes,
        groups: VariantGroups,
        space: EmbeddingSpace,
        brands: Container[str],
    ) -> None:
        self._evidence = EvidenceFinder(inverted_index, groups, types.thesaurus, brands)
        type_rows = TypeRows(types, self._evidence)
        self._kinds = KindFinder(types, type_rows, self._evidence, space)
        self.exact = ExactMatcher(self._evidence, types)
        self.partial = PartialMatcher(self._evidence, type_rows, types, groups)

    def find_matches(self, contexts: Sequence[MatchContext], timer: StageTimer = NULL_TIMER) -> list[MatchSet]:
        kinds = [self.find_kind(context.query) for context in contexts]
        match_sets = list(map(self.match_exactly, contexts, kinds))
        timer.end_stage("match")

        # The other queries need a ranking of their scope. Those without a negation have the same, and form one batch.
        indexes = [index for index, match_set in enumerate(match_sets) if match_set is None]
        batches = [[index] for index in indexes if contexts[index].query.has_negation]
        batches.append([index for index in indexes if not contexts[index].query.has_negation])
        for batch in filter(None, batches):
            _, _, scope, ranker, parameters = contexts[batch[0]]
            collectors = ranker.rank_queries([contexts[i].query for i in batch], scope, parameters, 1, timer)
            timer.end_stage("fuse")
            for index, scope_hits in zip(batch, collectors, strict=True):
                rows, relaxed, _ = self.partial.find_matches(contexts[index], kinds[index], scope_hits.first_tier)
                match_sets[index] = MatchSet(
                    self._prefer_stated_absence(rows, contexts[index].query), relaxed, scope_hits
                )
        return list(filter(None, match_sets))

    def match_exactly(self, context: MatchContext, kind: Kind | None) -> MatchSet | None:
        """Return None if the query must be matched partially."""
        query = context.query
        if not query.concepts:
            return NO_MATCHES
        rows = self._prefer_stated_absence(self.exact.find_rows(context, kind), query)
        if query.code_rows is not None:
            rows = merge_unique(rows, context.scope.filter_rows(query.code_rows))
        return MatchSet(rows) if len(rows) else None

    def find_kind(self, query: CompiledQuery) -> Kind | None:
        """Return the kind that the head noun names, or else the nearest word before it, or else one after it.

        A word that may be an attribute or a brand is tried last, so `jacket leather` asks for a jacket.
        """
        concepts, head_index = query.translation.concepts, query.translation.head_index or 0
        indexes = [index for index, concept in enumerate(concepts) if is_plain_word(concept)]
        indexes.sort(key=lambda index: (self._evidence.is_descriptive(concepts[index]), index > head_index, -index))
        return next(filter(None, (self._kinds.find_kind(query, index) for index in indexes)), None)

    def _prefer_stated_absence(self, rows: Ints, query: CompiledQuery) -> Ints:
        """For `without gluten`, return the rows that say `gluten free` if there are any."""
        for concept in query.translation.concepts:
            if concept.is_exclusion:
                stating_rows = intersect_sorted(rows, self._evidence.find_concept(concept).rows)
                rows = stating_rows if len(stating_rows) else rows
        return rows
