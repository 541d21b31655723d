"""One field of all products, in the form that filters, facets and sorting read."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from xsearch.catalog.standard_fields import CATEGORY
from xsearch.index.category_paths import normalize_path
from xsearch.index.dictionary_column import DictionaryColumn
from xsearch.index.document_store import ID_FIELD
from xsearch.index.value_keys import ValueKeys, normalize_text, rank_keys
from xsearch.util.arrays import Floats, Ints, Mask, compute_offsets, concatenate_ranges

DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER_PATTERN = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,3})?")
# In `1,000`, the comma may be a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[1-9]\d{0,2},\d{3}")
_EPOCH = datetime(1970, 1, 1)
# The cached properties of `DocValues` that depend on the values, but not on the rows.
_VALUE_CACHES = (
    "_value_types",
    "keys",
    "is_date",
    "numeric_values",
    "value_ranks",
    "ascending_ranks",
    "descending_ranks",
)
# How a text becomes its key, for the fields that do not use `normalize_text`. Ids may differ only in letter case.
_NORMALIZERS: dict[str, Callable[[str], str]] = {CATEGORY: normalize_path, ID_FIELD: str}


class DocValues:
    """A value id is an index into `values`, or -1 for a missing value. After updates, a value may be unused."""

    def __init__(self, name: str, column: DictionaryColumn, row_count: int) -> None:
        self.name = name
        self.values = column.values
        self.is_multivalued = column.row_ids is not None
        self.row_count = row_count
        self.normalize_text = _NORMALIZERS.get(name, normalize_text)
        self._column = column
        self._value_ids = column.codes.astype(np.intp, copy=False)
        self._row_ids = column.row_ids

    def with_changes(self, rows: Sequence[int], values: Sequence[Any], row_count: int) -> "DocValues":
        """Return a copy with `row_count` rows, in which the distinct `rows` have `values`."""
        column, code_by_value = self._column.with_changes(rows, values, row_count, self._code_by_value)
        changed = DocValues(self.name, column, row_count)
        changed._code_by_value = code_by_value
        # What is derived from the values takes time in proportion to their number, so it is extended and not rebuilt.
        if column.values is self.values:
            vars(changed).update((name, vars(self)[name]) for name in _VALUE_CACHES if name in vars(self))
            return changed
        added = DocValues(self.name, DictionaryColumn(column.values[len(self.values) :], column.codes[:0]), 0)
        changed._value_types = self._value_types | added._value_types
        if changed.is_numeric and self.numeric_values is not None:
            changed.numeric_values = np.append(self.numeric_values, added.values)
        # A new category can change how the others are split into paths, so its keys are rebuilt on their next use.
        if "keys" in vars(self) and not self.is_numeric and not changed.is_numeric and self.name != CATEGORY:
            changed.keys = ValueKeys.from_texts(changed.values, self.normalize_text, self.keys)
        return changed

    @cached_property
    def _code_by_value(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _value_types(self) -> frozenset[type]:
        return frozenset(map(type, self.values))

    @property
    def is_numeric(self) -> bool:
        return bool(self.values) and self._value_types <= {int, float}

    @property
    def value_type(self) -> type:
        """The type that all values have, or can be converted to."""
        if len(self._value_types) == 1:
            return next(iter(self._value_types))
        return float if self.is_numeric else str

    @cached_property
    def row_counts(self) -> Ints:
        """The number of rows that have each value."""
        return self._count_value_ids(self._value_ids)

    def count_rows(self, rows: Ints) -> Ints:
        """Return the number of `rows` that have each value."""
        return self._count_value_ids(self.get_value_ids(rows)[0])

    def _count_value_ids(self, value_ids: Ints) -> Ints:
        return np.bincount(value_ids + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def used_values(self) -> list[Any]:
        """The values that at least one row has."""
        return list(compress(self.values, self.row_counts.tolist()))

    def build_row_mask(self, is_value_accepted: Mask) -> Mask:
        """Return the mask of the rows that have at least one accepted value."""
        mask = np.append(is_value_accepted, False).take(self._value_ids)
        if self._row_ids is None:
            return mask
        row_mask = np.zeros(self.row_count, bool)
        row_mask[self._row_ids.compress(mask)] = True
        return row_mask

    def get_value_ids(self, rows: Ints) -> tuple[Ints, Ints | int]:
        """Return the value ids of `rows`, concatenated, and the number of ids per row."""
        if self._row_ids is None:
            return self._value_ids.take(rows), 1
        starts = self._row_offsets.take(rows)
        counts = self._row_offsets.take(rows + 1) - starts
        return self._value_ids.take(concatenate_ranges(starts, counts)), counts

    @cached_property
    def _row_offsets(self) -> Ints:
        assert self._row_ids is not None
        return compute_offsets(np.bincount(self._row_ids, minlength=self.row_count))

    @cached_property
    def keys(self) -> ValueKeys:
        if self.is_numeric:  # A number is its own key.
            return ValueKeys.from_key_ids(self.values, self._code_by_value, np.arange(len(self.values)))
        if self.name == CATEGORY:
            return ValueKeys.from_categories(self.values)
        return ValueKeys.from_texts(self.values, self.normalize_text)

    @property
    def key_ranks(self) -> Ints:
        """The position of each key in the sorted keys, by key id."""
        return self.value_ranks if self.is_numeric else self.keys.ranks

    def get_labels(self, key_ids: Ints) -> list[Any]:
        """Return each key in its most frequent spelling."""
        spelling_ids = key_ids if self.is_numeric else self._spelling_ids_by_key.take(key_ids)
        labels = map(self.keys.spellings.__getitem__, spelling_ids.tolist())
        return list(map(str, labels) if self.value_type is str else labels)

    @cached_property
    def _spelling_ids_by_key(self) -> Ints:
        return self.keys.select_spellings(self.row_counts)

    @cached_property
    def is_date(self) -> bool:
        return bool(self.values) and all(
            isinstance(value, str) and DATE_PATTERN.match(value) and parse_timestamp(value) is not None
            for value in self.values
        )

    @cached_property
    def numeric_values(self) -> Floats | None:
        """Each value as a number or a timestamp, or None if one is neither. A keyword may spell a number."""
        if self.is_numeric:
            return np.array(self.values, float)
        parse_value = parse_timestamp if self.is_date else parse_number
        numbers = []
        for value in self.values:
            number = parse_value(str(value))
            if number is None:
                return None
            numbers.append(number)
        return np.array(numbers, float)

    @cached_property
    def value_ranks(self) -> Ints:
        """An integer per value that sorts as the value does. It is below the number of values."""
        if self.numeric_values is None:
            return rank_keys([self.normalize_text(str(value)) for value in self.values])
        if self.value_type is int:  # A float cannot hold 19 digits.
            return rank_keys(self.values)
        return np.unique(self.numeric_values, return_inverse=True)[1]

    @cached_property
    def ascending_ranks(self) -> Ints:
        """`value_ranks`, followed by a higher rank for the value id -1."""
        return np.append(self.value_ranks, len(self.values))

    @cached_property
    def descending_ranks(self) -> Ints:
        """The same as `ascending_ranks`, with the values in reverse order."""
        return np.append(len(self.values) - 1 - self.value_ranks, len(self.values))


def parse_number(text: str) -> float | None:
    if not _NUMBER_PATTERN.fullmatch(text) or _AMBIGUOUS_NUMBER_PATTERN.fullmatch(text):
        return None
    return float(text.replace(",", "."))


def parse_timestamp(text: str) -> float | None:
    """Return the seconds since 1970 of an ISO 8601 date or time, ignoring its time zone."""
    with suppress(ValueError, OverflowError):
        return (datetime.fromisoformat(text).replace(tzinfo=None) - _EPOCH).total_seconds()
    return None
