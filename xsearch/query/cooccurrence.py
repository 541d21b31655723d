"""Count the terms of the products that match a query's first words, which predict its next word."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from xsearch.index.document_analyzer import MAX_DESCRIPTION_IMPACT
from xsearch.index.inverted_index import HEAD_FLAG, MAX_IMPACT, InvertedIndex
from xsearch.query.translated_query import Concept
from xsearch.util.arrays import Ints, concatenate_ranges, intersect_sorted, merge_unique

# Of more products than this, an evenly spaced sample is counted.
MAX_COUNTED_ROWS = 192
MIN_SENSE_WEIGHT = 0.5
# A title's head noun is counted this many times, and a word of a description not at all.
HEAD_WEIGHT = 3
CONTEXT_CACHE_SIZE = 256

_NO_ROWS: Ints = np.empty(0, np.int32)


class TermCounts(NamedTuple):
    row_count: int
    count_by_term_id: Counter[int]
    query_terms: frozenset[str]  # those of the concepts that selected the products

    def get_fraction(self, term_ids: Sequence[int]) -> float:
        """Return the count of the rarest of `term_ids` per counted product."""
        return min(map(self.count_by_term_id.__getitem__, term_ids)) / self.row_count


class Cooccurrences:
    def __init__(self, inverted_index: InvertedIndex) -> None:
        self._index = inverted_index
        self.count_terms = lru_cache(maxsize=CONTEXT_CACHE_SIZE)(self._count_terms)

    def get_term_ids(self, terms: Sequence[str]) -> tuple[int, ...]:
        return tuple(map(self._index.get_term_id, terms))

    def _count_terms(self, concepts: tuple[Concept, ...]) -> TermCounts | None:
        """Count the terms of the products with the rarest of `concepts`, and with as many others as possible."""
        row_arrays = sorted(filter(len, map(self._find_concept_rows, concepts)), key=len)
        if not row_arrays:
            return None
        rows = row_arrays[0]
        for other_rows in row_arrays[1:]:
            shared_rows = intersect_sorted(rows, other_rows)
            rows = shared_rows if len(shared_rows) else rows
        rows = rows[:: len(rows) // MAX_COUNTED_ROWS + 1]

        index = self._index
        starts = index.forward_offsets.take(rows)
        positions = concatenate_ranges(starts, index.forward_offsets.take(rows + 1) - starts)
        payloads = index.forward_payloads.take(positions)
        weights = np.where(payloads & HEAD_FLAG, HEAD_WEIGHT, payloads & MAX_IMPACT > MAX_DESCRIPTION_IMPACT)
        term_ids = index.forward_term_ids.take(positions).repeat(weights)
        query_terms = frozenset(term for concept in concepts for sense in concept.senses for term in sense.terms)
        return TermCounts(len(rows), Counter(term_ids.tolist()), query_terms)

    def _find_concept_rows(self, concept: Concept) -> Ints:
        row_arrays = [
            reduce(intersect_sorted, map(self._find_term_rows, sense.terms))
            for sense in concept.senses
            if sense.weight >= MIN_SENSE_WEIGHT
        ]
        return reduce(merge_unique, row_arrays) if row_arrays else _NO_ROWS

    def _find_term_rows(self, term: str) -> Ints:
        term_id = self._index.get_term_id(term)
        return self._index.get_postings(term_id)[0] if term_id >= 0 else _NO_ROWS
