"""Find the rows whose text has a query's word, in any accepted translation or synonym."""

from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.letter_sizes import MEDIUM_SIZE, list_containing_sizes, list_size_terms
from xsearch.index.document_analyzer import MAX_DESCRIPTION_IMPACT
from xsearch.index.inverted_index import MAX_IMPACT, InvertedIndex
from xsearch.query.numeric_concepts import MIN_QUANTITY_SENSE_WEIGHT
from xsearch.query.translated_query import Concept
from xsearch.search.matching.match_set import NO_ROWS
from xsearch.search.variants import VariantGroups
from xsearch.taxonomy.thesaurus import Thesaurus, list_attribute_names, load_attribute_thesaurus
from xsearch.util.arrays import Ints, intersect_sorted, is_in_sorted, merge_unique

# The lowest weight of an accepted translation.
MIN_WORD_SENSE_WEIGHT = 0.5
# If this fraction of a term's rows has it outside the description, then that is where the catalog states it. A
# description that has the term only mentions it: `fits Burton bindings`.
MIN_PROMINENT_FRACTION = 0.7
EVIDENCE_CACHE_SIZE = 8192

type _Terms = tuple[str, ...]


class Evidence(NamedTuple):
    """Ascending rows, including deleted ones."""

    rows: Ints
    prominent_rows: Ints  # those that have the word outside the description

    @property
    def is_all_prominent(self) -> bool:
        return len(self.rows) == len(self.prominent_rows)


class EvidenceFinder:
    def __init__(
        self, inverted_index: InvertedIndex, groups: VariantGroups, type_thesaurus: Thesaurus, brands: Container[str]
    ) -> None:
        """`brands` holds the catalog's brands, in lowercase."""
        self._brands = brands
        self._index = inverted_index
        self._groups = groups
        self._type_thesaurus = type_thesaurus
        self.find_concept = lru_cache(EVIDENCE_CACHE_SIZE)(self._find_concept)
        self.find_phrase = lru_cache(EVIDENCE_CACHE_SIZE)(self._find_phrase)
        self.find_terms = lru_cache(EVIDENCE_CACHE_SIZE)(self._find_terms)

    def is_brand(self, concept: Concept) -> bool:
        return concept.english in self._brands

    def is_descriptive(self, concept: Concept) -> bool:
        """Return whether `concept` may be a brand, or an attribute such as a color."""
        return self.is_brand(concept) or concept.english in load_attribute_thesaurus()

    def narrow_rows(self, rows: Ints, concepts: Iterable[Concept]) -> Ints:
        """Return those of the ascending `rows` that have all `concepts`."""
        for concept in concepts:
            rows = intersect_sorted(rows, self.find_concept(concept).rows)
        return rows

    def _find_concept(self, concept: Concept) -> Evidence:
        if concept.letter_size:
            return self._find_letter_size(concept.letter_size)
        if concept.is_word:
            senses = [sense for sense in concept.senses if sense.weight >= MIN_WORD_SENSE_WEIGHT]
            synonyms = [self.find_phrase(sense.english) for sense in senses if not concept.negated_terms]
            evidence = _unite([*(self.find_terms(sense.terms) for sense in senses), *synonyms])
            is_only_brand = self.is_brand(concept) and concept.english not in load_attribute_thesaurus()
            return evidence._replace(rows=evidence.prominent_rows) if is_only_brand else evidence
        # A quantity's number alone counts only if no product has the quantity.
        senses = [sense for sense in concept.senses if sense.weight >= MIN_QUANTITY_SENSE_WEIGHT]
        evidence = _unite(self.find_terms(sense.terms) for sense in senses)
        return evidence if len(evidence.rows) else _unite(self.find_terms(sense.terms) for sense in concept.senses)

    def _find_letter_size(self, size: str) -> Evidence:
        """Return the rows of `size`. A description counts only if no other field of any product states the size."""
        evidence = self._find_size_spellings(size)
        rows = evidence.prominent_rows if len(evidence.prominent_rows) else evidence.rows
        # `X-Large` has the term of `Large`. A product that also comes in a medium size lists several sizes.
        other_rows = unite_rows(
            self._find_size_spellings(other).prominent_rows for other in list_containing_sizes(size)
        )
        lists_sizes = is_in_sorted(rows, self._find_size_spellings(MEDIUM_SIZE).prominent_rows)
        rows = rows.compress(lists_sizes | ~is_in_sorted(rows, other_rows))
        return Evidence(rows, rows)

    def _find_size_spellings(self, size: str) -> Evidence:
        return _unite(map(self.find_terms, list_size_terms(size)))

    def _find_phrase(self, english: str) -> Evidence:
        """Return the rows that have the lowercase phrase `english`, or a synonym of it."""
        phrases = [english, *self._list_synonyms(english.split())]
        return _unite(self.find_terms(terms) for terms in map(extract_terms, phrases) if terms)

    def _list_synonyms(self, words: Sequence[str]) -> list[str]:
        """Return the other names of an attribute and of its kinds (`blue`, `navy`), or else those of a type."""
        types = self._type_thesaurus
        if load_attribute_thesaurus().look_up(words):
            return list_attribute_names(words, types)
        if len(type_ids := types.look_up(words)) == 1:
            return [name for name in types.names[type_ids[0]] if not types.is_ambiguous(name)]
        return []

    def _find_terms(self, terms: _Terms) -> Evidence:
        if len(terms) > 1:
            first, rest = self.find_terms(terms[:1]), self.find_terms(terms[1:])
            rows = intersect_sorted(first.rows, rest.rows)
            if first.is_all_prominent and rest.is_all_prominent:
                return Evidence(rows, rows)
            return Evidence(rows, intersect_sorted(first.prominent_rows, rest.prominent_rows))
        term_id = self._index.get_term_id(terms[0])
        if term_id < 0:
            return Evidence(NO_ROWS, NO_ROWS)
        rows, payloads = self._index.get_postings(term_id)
        is_prominent = payloads & MAX_IMPACT > MAX_DESCRIPTION_IMPACT
        prominent_rows = rows.compress(is_prominent)
        if len(prominent_rows) >= MIN_PROMINENT_FRACTION * len(rows):
            return Evidence(prominent_rows, prominent_rows)
        if self._groups.has_variants:
            # The shared description may list all colors. If one variant states the color, the others lack it.
            group_ids = self._groups.group_ids
            is_stated_by_group = is_in_sorted(group_ids.take(rows), merge_unique(group_ids.take(prominent_rows)))
            rows = rows.compress(is_prominent | ~is_stated_by_group)
        return Evidence(rows, prominent_rows)


def unite_rows(row_arrays: Iterable[Ints]) -> Ints:
    """Return the union of ascending arrays. One that is the only non-empty array is not copied."""
    distinct_arrays = list({id(rows): rows for rows in row_arrays if len(rows)}.values())
    if len(distinct_arrays) > 1:
        return merge_unique(*distinct_arrays)
    return distinct_arrays[0] if distinct_arrays else NO_ROWS


def _unite(alternatives: Iterable[Evidence]) -> Evidence:
    alternatives = list(alternatives)
    rows = unite_rows(evidence.rows for evidence in alternatives)
    if all(evidence.is_all_prominent for evidence in alternatives):
        return Evidence(rows, rows)
    return Evidence(rows, unite_rows(evidence.prominent_rows for evidence in alternatives))
