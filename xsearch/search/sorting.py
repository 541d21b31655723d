"""Select the first rows of a match set in the order of a field, without sorting the whole set."""

import numpy as np

from xsearch.index.doc_values import DocValues
from xsearch.search.variants import VariantGroups
from xsearch.util.arrays import Ints
from xsearch.util.packed_pairs import pack_pairs, unpack_low

# If the first rows are variants of too few products, this many times as many rows are sorted.
ROW_COUNT_GROWTH_FACTOR = 16


def compute_sort_ranks(field: DocValues, rows: Ints, is_descending: bool) -> Ints:
    """Return an integer per row that sorts as `field` does, with missing values last.

    A list sorts by its lowest item in ascending order, and by its highest item in descending order.
    """
    ranks_by_value = field.descending_ranks if is_descending else field.ascending_ranks
    value_ids, values_per_row = field.get_value_ids(rows)
    ranks = ranks_by_value.take(value_ids)
    if not field.is_multivalued:
        return ranks
    row_ranks = np.full(len(rows), ranks_by_value[-1])
    np.minimum.at(row_ranks, np.arange(len(rows)).repeat(values_per_row), ranks)
    return row_ranks


def select_first_rows(rows: Ints, ranks: Ints, hit_count: int, groups: VariantGroups | None) -> Ints:
    """Return the first `hit_count` of `rows` by ascending rank and then by row. With `groups`, one per group."""
    pairs = pack_pairs(ranks, rows)
    row_count = hit_count
    while True:
        if groups:
            row_count *= ROW_COUNT_GROWTH_FACTOR
        if row_count < len(pairs):
            pairs.partition(row_count)
        first_rows = unpack_low(np.sort(pairs[:row_count]))
        if groups:
            first_rows = first_rows.take(groups.collapse_variants(first_rows, np.arange(len(first_rows))))
        if len(first_rows) >= hit_count or row_count >= len(pairs):
            return first_rows[:hit_count]
