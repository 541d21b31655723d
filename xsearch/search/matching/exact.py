"""Find the rows that are of a query's kind and have all of its attributes."""

import numpy as np

from xsearch.search.matching.concepts import is_shade, list_required_concepts
from xsearch.search.matching.context import MatchContext
from xsearch.search.matching.evidence import EvidenceFinder, unite_rows
from xsearch.search.matching.kinds import Kind
from xsearch.search.matching.match_set import NO_ROWS
from xsearch.taxonomy.product_types import ProductTypes
from xsearch.taxonomy.thesaurus import NO_TYPE
from xsearch.util.arrays import Ints, intersect_sorted

# Below this, a word's usual translation is not in the catalog, so having the translation that is proves little.
MIN_TRANSLATION_CONFIDENCE = 0.7
# Words such as `galaxy s24` name a product line if this fraction of their rows, accessories aside, has one type.
MIN_PRODUCT_LINE_FRACTION = 0.6


class ExactMatcher:
    def __init__(self, evidence: EvidenceFinder, types: ProductTypes) -> None:
        self._evidence = evidence
        self._types = types

    def find_rows(self, context: MatchContext, kind: Kind | None) -> Ints:
        concepts = context.query.translation.concepts
        attributes = list_required_concepts(concepts, kind.concept_indexes if kind else ())
        if any(concept.confidence < MIN_TRANSLATION_CONFIDENCE for concept in attributes):
            return NO_ROWS
        if kind is None:
            return self._match_without_kind(context)

        rows = NO_ROWS if kind.missing_words else self._evidence.narrow_rows(kind.rows, attributes)
        rows = context.scope.filter_rows(rows)
        noun = concepts[kind.concept_indexes[-1]]
        if len(kind.concept_indexes) > 1 or not self._evidence.is_descriptive(noun):
            return rows
        # The noun may also be a brand (`apple`) or an attribute (`glass`). As a head noun, an attribute yields to the
        # type if the shop sells that. A shade (`coffee`) always does, because it is rarely searched as a color.
        is_head = kind.concept_indexes[0] == context.query.translation.head_index
        if is_head and not self._evidence.is_brand(noun) and (len(rows) or is_shade(noun)):
            return rows
        return unite_rows([rows, self._match_without_kind(context)])

    def _match_words(self, context: MatchContext) -> Ints:
        """Return the rows that have every word of the query, whatever their type."""
        concepts = list_required_concepts(context.query.translation.concepts)
        if not concepts:
            return context.scope.filter_rows(np.arange(len(self._types.type_ids)))
        first_rows = self._evidence.find_concept(concepts[0]).rows
        return context.scope.filter_rows(self._evidence.narrow_rows(first_rows, concepts[1:]))

    def _match_without_kind(self, context: MatchContext) -> Ints:
        """Match a brand, an attribute, a product line, or a noun that the thesaurus lacks."""
        rows = self._match_words(context)
        concepts = list_required_concepts(context.query.translation.concepts)
        if all(map(self._evidence.is_descriptive, concepts)):
            return rows
        if len(concepts) == 1:
            prominent_rows = intersect_sorted(rows, self._evidence.find_concept(concepts[0]).prominent_rows)
            rows = prominent_rows if len(prominent_rows) else rows

        type_ids = self._types.read_main_types(rows)
        # A bike bell is an accessory, but not one for a `bell`.
        compound_ids = self._types.thesaurus.find_compounds(concepts[-1].english.removesuffix("s"))
        is_main = ~self._types.build_accessory_mask(rows) | np.isin(type_ids, compound_ids)
        if not is_main.any():
            return rows
        type_counts = np.bincount(type_ids[is_main] - NO_TYPE)
        return rows[is_main] if type_counts.max() >= MIN_PRODUCT_LINE_FRACTION * type_counts.sum() else rows
