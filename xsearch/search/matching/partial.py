"""Match a query that has no exact matches, through the product with the best score.

The score includes the embeddings, so that product is found even where the catalog uses other words. It also shows
which attributes matter least: those that it lacks. The matches are all products of its kind that have the others.
"""

import numpy as np

from xsearch.query.translated_query import Concept
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.matching.concepts import list_required_concepts
from xsearch.search.matching.confidence import ConfidenceFeatures, KindRelation, compute_features, is_confident
from xsearch.search.matching.context import MatchContext
from xsearch.search.matching.evidence import EvidenceFinder
from xsearch.search.matching.kinds import Kind
from xsearch.search.matching.match_set import NO_MATCHES, MatchSet
from xsearch.search.matching.type_rows import TypeRows
from xsearch.search.scorer import ScoredRows
from xsearch.search.variants import VariantGroups
from xsearch.taxonomy.mentions import collect_related_ids, find_mentions
from xsearch.taxonomy.product_types import ProductTypes
from xsearch.taxonomy.thesaurus import NO_TYPE
from xsearch.util.arrays import Ints, is_in_sorted

# A product of the named kind replaces one that only a modifier names, unless its score is lower by this much.
MAX_KIND_SCORE_DEFICIT = 0.05


class PartialMatcher:
    def __init__(
        self, evidence: EvidenceFinder, type_rows: TypeRows, types: ProductTypes, groups: VariantGroups
    ) -> None:
        self._evidence = evidence
        self._type_rows = type_rows
        self._types = types
        self._thesaurus = types.thesaurus
        self._groups = groups

    def find_matches(self, context: MatchContext, kind: Kind | None, scored: ScoredRows) -> MatchSet:
        """`scored` holds the best rows of the context's scope."""
        best = self.find_best_row(context, kind, scored)
        if best is None or not is_confident(context.query, best[1]):
            return NO_MATCHES
        best_row, features = best
        named_kind = kind if features.is_named_kind else None
        name_indexes = named_kind.concept_indexes if named_kind else ()
        attributes = list_required_concepts(context.query.translation.concepts, name_indexes)
        retained = [concept for concept in attributes if _contains(self._evidence.find_concept(concept).rows, best_row)]
        relaxed = tuple(concept.surface_form for concept in attributes if concept not in retained)

        if named_kind:
            rows, relaxed = named_kind.rows, _list_typed_words(named_kind, context.query) + relaxed
        else:
            rows = self._find_same_kind(best_row, retained)
            # If the product has none of the words, the catalog has other words for all of them.
            relaxed = relaxed if retained else ()
        return MatchSet(context.scope.filter_rows(self._evidence.narrow_rows(rows, retained)), relaxed)

    def find_best_row(
        self, context: MatchContext, kind: Kind | None, scored: ScoredRows
    ) -> tuple[int, ConfidenceFeatures] | None:
        """Return the row with the best score, and the evidence that it is what the query asks for."""
        if not len(scored.rows):
            return None
        if kind and not _contains(kind.rows, row := _get_best_row(scored)):
            kind_rows = context.scope.filter_rows(kind.rows)
            # The best score for `gray laptop` may be that of a gray laptop bag.
            if self._is_made_for_kind(row, kind, context):
                if not len(kind_rows):
                    return None
                scored = context.score_rows(kind_rows)
            # That for `red ski jacket` may be a red ski's.
            elif len(kind_rows) and self._is_named_by_modifier(row, kind, context.query):
                kind_scored = context.score_rows(kind_rows)
                if kind_scored.scores.max() > scored.scores.max() - MAX_KIND_SCORE_DEFICIT:
                    scored = kind_scored
        row = _get_best_row(scored)
        return row, compute_features(context.query, scored, self._compare_kind(row, kind))

    def _find_same_kind(self, row: int, retained: list[Concept]) -> Ints:
        if (type_id := self._read_type(row)) != NO_TYPE:
            return self._type_rows.find_rows(type_id)
        if retained:
            rows = self._evidence.find_concept(retained[0]).rows
            return rows[~self._types.build_accessory_mask(rows)]
        return self._groups.expand_variants(np.array([row]))

    def _is_made_for_kind(self, row: int, kind: Kind, context: MatchContext) -> bool:
        """Return whether the title of `row` names `kind` only as what the product is for."""
        attributes = list_required_concepts(context.query.translation.concepts, kind.concept_indexes)
        # With a word that is no known attribute, the query may ask for that very product.
        if any(concept.is_word and not self._evidence.is_descriptive(concept) for concept in attributes):
            return False
        type_id, get_ancestor_ids = self._read_type(row), self._thesaurus.get_ancestor_ids
        if type_id != NO_TYPE and any(get_ancestor_ids(type_id) & get_ancestor_ids(other) for other in kind.type_ids):
            return False  # In one department, two adjacent names often mean one thing: `Sunscreen Lotion`.
        related_ids = collect_related_ids(find_mentions(context.read_title(row), self._thesaurus))
        return not related_ids.isdisjoint(kind.type_ids)

    def _is_named_by_modifier(self, row: int, kind: Kind, query: CompiledQuery) -> bool:
        type_id = self._read_type(row)
        if type_id == NO_TYPE:
            return False
        concepts = query.translation.concepts[: kind.concept_indexes.stop]
        words = [word for concept in concepts for word in concept.english.split()]
        named_ids = [entry_id for end in range(1, len(words)) for entry_id in self._thesaurus.find_name(words, end)[1]]
        return not self._thesaurus.get_ancestor_ids(type_id).isdisjoint(named_ids)

    def _compare_kind(self, row: int, kind: Kind | None) -> KindRelation:
        if kind and _contains(kind.rows, row):
            return KindRelation(is_named_kind=True)
        type_id = self._read_type(row)
        if kind is None or type_id == NO_TYPE:
            return KindRelation()
        is_related = any(self._are_close_relatives(type_id, named_id) for named_id in kind.type_ids)
        return KindRelation(is_related_kind=is_related, is_other_kind=not is_related)

    def _are_close_relatives(self, type_id: int, other_id: int) -> bool:
        """Return whether one type is the parent or a sibling of the other, below the top level."""
        parent_ids = self._thesaurus.parent_ids
        shared_ids = {type_id, *parent_ids[type_id]} & {other_id, *parent_ids[other_id]}
        return any(parent_ids[shared_id] for shared_id in shared_ids)

    def _read_type(self, row: int) -> int:
        return self._types.read_main_types(np.array([row])).item()


def _list_typed_words(kind: Kind, query: CompiledQuery) -> tuple[str, ...]:
    """Return `kind.missing_words` as typed. A word that is only a part of a translation stays in English."""
    surface_forms = {concept.english: concept.surface_form for concept in query.translation.concepts}
    return tuple(surface_forms.get(word, word) for word in kind.missing_words)


def _get_best_row(scored: ScoredRows) -> int:
    return scored.rows.item(scored.order.item(0))


def _contains(sorted_rows: Ints, row: int) -> bool:
    return is_in_sorted(np.array([row]), sorted_rows).item()
