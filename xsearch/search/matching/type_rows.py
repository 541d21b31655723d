"""Find the rows that a shopper expects under the name of one type."""

from functools import lru_cache

import numpy as np

from xsearch.search.matching.evidence import EvidenceFinder, unite_rows
from xsearch.search.matching.match_set import NO_ROWS
from xsearch.taxonomy.product_types import ProductTypes
from xsearch.taxonomy.thesaurus import NO_TYPE
from xsearch.util.arrays import Ints, intersect_sorted

# In a pet shop, `bowl` means the pet bowls, which the thesaurus does not count as bowls. Such compounds from another
# department are included if there are at least this many of them per product of the plain type.
MIN_COMPOUND_RATIO = 1
ROW_CACHE_SIZE = 8192


class TypeRows:
    """All results are ascending, and include deleted rows."""

    def __init__(self, types: ProductTypes, evidence: EvidenceFinder) -> None:
        self._types = types
        self._thesaurus = types.thesaurus
        self._evidence = evidence
        self.find_rows = lru_cache(ROW_CACHE_SIZE)(self._find_rows)

    def _find_rows(self, type_id: int, excluded_ids: tuple[int, ...] = (), noun: str = "") -> Ints:
        """Return the rows of `type_id` and its subtypes, except those in the categories of `excluded_ids`.

        `noun` is the query's name for the type, if that is a single word.
        """
        rows = self._types.find_rows(self._thesaurus.list_descendant_ids(type_id))
        if noun:
            compound_rows = self._find_compound_rows(type_id, noun, has_plain_type=bool(len(rows)))
            if len(compound_rows) >= MIN_COMPOUND_RATIO * len(rows):
                rows = unite_rows([rows, compound_rows])
        if excluded_ids:
            category_type_ids = self._types.read_type_ids(rows)[:, 1:]
            is_apart = np.isin(category_type_ids, excluded_ids).any(axis=1) & (category_type_ids != type_id).all(axis=1)
            rows = rows[~is_apart]
        # A product of no known type matches if any field has the name.
        named_rows = self._evidence.find_phrase(self._thesaurus.names[type_id][0]).rows
        if not len(named_rows):
            return rows
        return unite_rows([rows, named_rows[self._types.read_main_types(named_rows) == NO_TYPE]])

    def _find_compound_rows(self, type_id: int, noun: str, has_plain_type: bool) -> Ints:
        """Return the rows of the compounds that end with `noun`, such as `pet bowl` for `bowl`.

        If the shop has the plain type, compounds that share an ancestor with it are left out: `peanut butter`.
        """
        thesaurus, ancestor_ids = self._thesaurus, self._thesaurus.get_ancestor_ids(type_id)
        singular = next((name for name in thesaurus.names[type_id] if noun.startswith(name[:-1])), noun)
        compound_ids = [
            compound_id
            for compound_id in thesaurus.find_compounds(singular)
            if not has_plain_type or ancestor_ids.isdisjoint(thesaurus.get_ancestor_ids(compound_id))
        ]
        if not compound_ids:
            return NO_ROWS
        rows = self._types.find_rows(compound_ids)
        return intersect_sorted(rows, self._evidence.find_phrase(singular).prominent_rows)

    def find_generic_rows(self, type_id: int) -> Ints:
        """Return the rows that have `type_id` and no more specific type."""
        rows = self._types.find_rows([type_id])
        return rows[self._types.read_main_types(rows) == type_id]
