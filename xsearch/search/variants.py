"""The groups of rows that are variants of one product."""

from functools import cached_property

import numpy as np

from xsearch.search.parameters import SearchScope
from xsearch.util.arrays import Ints, compute_offsets, concatenate_ranges


class VariantGroups:
    def __init__(self, group_ids: Ints) -> None:
        self.group_ids = group_ids
        # Without variants, every row starts a new group, so the ids ascend.
        self._has_variants = bool((group_ids[1:] <= group_ids[:-1]).any())

    def needs_collapsing(self, scope: SearchScope) -> bool:
        return scope.collapse_variants and self._has_variants

    def count_groups(self, rows: Ints) -> int:
        is_present = np.zeros(self._group_id_limit, bool)
        is_present[self.group_ids.take(rows).astype(np.intp)] = True
        return int(np.count_nonzero(is_present))

    @cached_property
    def _group_id_limit(self) -> int:
        return int(self.group_ids.max()) + 1

    def collapse_variants(self, rows: Ints, order: Ints) -> Ints:
        """Return `order`, which holds indexes into `rows`, with only the first row of each group."""
        _, first_indexes = np.unique(self.group_ids.take(rows.take(order)), return_index=True)
        return order.take(np.sort(first_indexes))

    def expand_variants(self, rows: Ints) -> Ints:
        """Return all rows of the groups of `rows`, in ascending order. The groups must be distinct."""
        rows_by_group, offsets = self._group_index
        group_ids = self.group_ids.take(rows)
        starts = offsets[group_ids]
        return np.sort(rows_by_group[concatenate_ranges(starts, offsets[group_ids + 1] - starts)])

    @cached_property
    def _group_index(self) -> tuple[Ints, Ints]:
        """All rows sorted by group, and the offset of each group among them."""
        return self.group_ids.argsort(kind="stable"), compute_offsets(np.bincount(self.group_ids))
