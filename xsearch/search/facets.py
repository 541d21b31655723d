"""Count the hits that have each value of a field."""

from typing import Any, NamedTuple

import numpy as np

from xsearch.index.doc_values import DocValues
from xsearch.index.value_keys import ValueKeys
from xsearch.util.arrays import Ints, find_top_indexes, merge_unique
from xsearch.util.packed_pairs import pack_pairs, unpack_high, unpack_low


class Facet(NamedTuple):
    values: list[Any]  # by descending count, and then in ascending order
    counts: list[int]
    bounds: tuple[float, float] | None  # the minimum and the maximum of a numeric field


def count_facet(field: DocValues, rows: Ints | None, group_ids: Ints | None, limit: int) -> Facet:
    """Return the `limit` most frequent values among `rows`, where None stands for all rows.

    With `group_ids`, which has an element per row of the index, the rows of one group count once per value.
    """
    keys = field.keys
    pairs = None
    if group_ids is None and not field.is_multivalued:
        hit_counts = field.row_counts if rows is None else field.count_rows(rows)
    else:
        pairs = _list_distinct_pairs(field, np.arange(field.row_count) if rows is None else rows, group_ids)
        hit_counts = np.bincount(unpack_low(pairs))
    value_ids = (hit_counts > 0).nonzero()[0]
    entries, entry_counts = keys.get_entries(value_ids)
    key_ids = keys.key_ids.take(entries)
    key_counts = np.bincount(key_ids, hit_counts.take(value_ids).repeat(entry_counts)).astype(np.intp)
    if pairs is not None and keys.has_shared_keys:
        np.subtract.at(key_counts, _list_repeated_keys(keys, pairs), 1)

    is_listed = np.zeros(len(key_counts), bool)
    is_listed[key_ids[keys.is_listed.take(entries)]] = True
    listed_ids = is_listed.nonzero()[0]
    counts = key_counts.take(listed_ids)
    priorities = counts * keys.key_count - field.key_ranks.take(listed_ids)
    top_indexes = find_top_indexes(priorities, limit)
    top_indexes = top_indexes.take(priorities.take(top_indexes).argsort()[::-1])
    labels = field.get_labels(listed_ids.take(top_indexes))
    return Facet(labels, counts.take(top_indexes).tolist(), _find_bounds(field, value_ids))


def _list_distinct_pairs(field: DocValues, rows: Ints, group_ids: Ints | None) -> Ints:
    """Return the distinct packed pairs of a hit and a value id among `rows`, ascending."""
    value_ids, values_per_row = field.get_value_ids(rows)
    hit_ids = rows if group_ids is None else group_ids.take(rows)
    pairs = pack_pairs(hit_ids.repeat(values_per_row) if field.is_multivalued else hit_ids, value_ids)
    # A product's variants are usually adjacent and have the same value, so this leaves few pairs to sort.
    is_retained = value_ids >= 0
    is_retained[1:] &= pairs[1:] != pairs[:-1]
    return merge_unique(pairs.compress(is_retained))


def _list_repeated_keys(keys: ValueKeys, pairs: Ints) -> Ints:
    """Return a key id for each time that a hit has it again through another value, as with `Sale` and `sale`."""
    hit_ids = unpack_high(pairs)
    indexes: Ints = (hit_ids[1:] == hit_ids[:-1]).nonzero()[0]
    if not len(indexes):
        return indexes
    indexes = merge_unique(indexes, indexes + 1)  # the pairs of the hits that have several values
    entries, entry_counts = keys.get_entries(unpack_low(pairs.take(indexes)))
    key_pairs = pack_pairs(hit_ids.take(indexes).repeat(entry_counts), keys.key_ids.take(entries))
    key_pairs.sort()
    return unpack_low(key_pairs[1:].compress(key_pairs[1:] == key_pairs[:-1]))


def _find_bounds(field: DocValues, value_ids: Ints) -> tuple[float, float] | None:
    if not (field.is_numeric and len(value_ids)):
        return None
    ranks = field.value_ranks.take(value_ids)
    return field.values[value_ids[ranks.argmin()]], field.values[value_ids[ranks.argmax()]]
