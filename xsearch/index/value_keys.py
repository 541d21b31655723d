"""The keys of a field's values. A filter selects by key and a facet counts by key, so the two always agree."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np

from xsearch.index.category_paths import list_path_names, normalize_path
from xsearch.util.arrays import Ints, Mask, compute_offsets, concatenate_ranges

# `sorted` holds the GIL until it returns, so more keys are sorted in runs and merged, while other threads keep running.
KEYS_PER_SORTED_RUN = 20_000


def normalize_text(text: str) -> str:
    """Return the key under which texts are equal regardless of letter case and spacing."""
    return " ".join(text.casefold().split())


@dataclass(frozen=True, eq=False)
class ValueKeys:
    """An entry is a pair of a value and one of its distinct keys. Only a category has more than one key.

    The entries of the value `i` are those from `offsets[i]` to `offsets[i + 1]`.
    """

    key_id_by_key: dict[Any, int]  # in the order of the ids
    spellings: Sequence[Any]  # the distinct ways in which the keys are written
    offsets: Ints
    key_ids: Ints  # by entry
    spelling_ids: Ints  # by entry
    is_listed: Mask  # by entry: whether the value makes a facet list the key

    @classmethod
    def from_key_ids(cls, values: Sequence[Any], key_id_by_key: dict[Any, int], key_ids: Ints) -> "ValueKeys":
        """Return the keys of a field in which `values[i]` has the single key `key_ids[i]`."""
        offsets = np.arange(len(values) + 1)
        return cls(key_id_by_key, values, offsets, key_ids, offsets[:-1], key_ids != key_id_by_key.get("", -1))

    @classmethod
    def from_texts(
        cls, values: Sequence[Any], normalize: Callable[[str], str], previous: "ValueKeys | None" = None
    ) -> "ValueKeys":
        """`previous` has the keys of the leading `values`, which are not normalized again."""
        key_id_by_key = dict(previous.key_id_by_key) if previous else {}
        old_key_ids = previous.key_ids if previous else np.empty(0, np.intp)
        new_keys = map(normalize, map(str, values[len(old_key_ids) :]))
        new_key_ids = np.fromiter((key_id_by_key.setdefault(key, len(key_id_by_key)) for key in new_keys), np.intp)
        return cls.from_key_ids(values, key_id_by_key, np.append(old_key_ids, new_key_ids))

    @classmethod
    def from_categories(cls, values: Sequence[Any]) -> "ValueKeys":
        categories = [" ".join(str(value).split()) for value in values]
        key_id_by_key: dict[str, int] = {}
        id_by_spelling: dict[str, int] = {}
        entries: list[tuple[int, int, bool]] = []  # key id, spelling id, and whether it is listed
        entry_counts = []
        for category in categories:
            entry_by_key_id = {}
            for name, is_listed in list_path_names(category):
                key_id = key_id_by_key.setdefault(normalize_path(name), len(key_id_by_key))
                if key_id not in entry_by_key_id:
                    entry_by_key_id[key_id] = (key_id, id_by_spelling.setdefault(name, len(id_by_spelling)), is_listed)
            entries += entry_by_key_id.values()
            entry_counts.append(len(entry_by_key_id))
        key_ids, spelling_ids, listed_flags = np.array(entries, np.intp).reshape(-1, 3).T.copy()
        offsets = compute_offsets(entry_counts)
        return cls(key_id_by_key, list(id_by_spelling), offsets, key_ids, spelling_ids, listed_flags.astype(bool))

    @property
    def key_count(self) -> int:
        return len(self.key_id_by_key)

    @property
    def has_shared_keys(self) -> bool:
        """Whether two values have a key in common."""
        return len(self.key_ids) > self.key_count

    @cached_property
    def _entry_counts(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def ranks(self) -> Ints:
        """The position of each key in the sorted keys, by key id."""
        return rank_keys(list(self.key_id_by_key))

    def get_entries(self, value_ids: Ints) -> tuple[Ints, Ints]:
        """Return the entries of `value_ids`, concatenated, and the number of entries per value."""
        entry_counts = self._entry_counts.take(value_ids)
        return concatenate_ranges(self.offsets.take(value_ids), entry_counts), entry_counts

    def build_value_mask(self, keys: Iterable[Any]) -> Mask:
        """Return the mask of the values that have any of `keys`."""
        is_selected_key = np.zeros(self.key_count, bool)
        is_selected_key[[self.key_id_by_key[key] for key in keys if key in self.key_id_by_key]] = True
        selected_entries = is_selected_key.take(self.key_ids).nonzero()[0]
        mask = np.zeros(len(self.offsets) - 1, bool)
        mask[self.offsets.searchsorted(selected_entries, "right") - 1] = True
        return mask

    def select_spellings(self, row_counts: Ints) -> Ints:
        """Return the id of each key's most frequent spelling, given the number of rows that have each value."""
        frequencies = np.bincount(self.spelling_ids, row_counts.repeat(self._entry_counts) * self.is_listed)
        # The last assignment to a key is that of its most frequent spelling, and among those, of the earliest.
        entries = (-frequencies.take(self.spelling_ids)).argsort(kind="stable")[::-1]
        spelling_ids = np.empty(self.key_count, np.intp)
        spelling_ids[self.key_ids.take(entries)] = self.spelling_ids.take(entries)
        return spelling_ids


def rank_keys(keys: Sequence[Any]) -> Ints:
    """Return the position of each of `keys` among the sorted distinct keys."""
    sorted_runs = [sorted(run) for run in batched(dict.fromkeys(keys), KEYS_PER_SORTED_RUN)]
    rank_by_key = {key: rank for rank, key in enumerate(heapq.merge(*sorted_runs))}
    return np.fromiter(map(rank_by_key.__getitem__, keys), np.intp)
