"""NumPy type aliases and array helpers that several packages share."""

from typing import Any

import numpy as np
from marisa_trie import Trie
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]

# Lower bound on a vector's norm, which prevents division by zero.
MIN_NORM = 1e-12


def normalize_rows(vectors: Floats) -> Floats:
    """Return `vectors` scaled to unit L2 norm along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.maximum(norms[..., None], MIN_NORM)


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return the concatenation of `range(start, start + length)` for each pair in `starts` and `lengths`."""
    output_ends = lengths.cumsum()
    total_length = output_ends[-1] if len(output_ends) else 0
    # Within one range, the difference between a value and its index in the output is constant.
    shifts = starts - output_ends + lengths
    return np.arange(total_length) + shifts.repeat(lengths)


def compute_offsets(lengths: Ints | list[int]) -> Ints:
    """Return the start offset of each list in a concatenation of lists with `lengths`, then the total length."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def find_top_indexes(values: Floats | Ints, count: int) -> Ints:
    """Return the indexes of the `count` largest `values`, in arbitrary order. `count` must be positive."""
    if len(values) <= count:
        return np.arange(len(values))
    return values.argpartition(-count)[-count:]


def merge_unique(*arrays: Ints) -> Ints:
    """Return the distinct values of `arrays`, ascending. On short arrays it is several times as fast as `np.unique`."""
    values = np.concatenate(arrays)
    values.sort()
    is_first_occurrence = np.empty(len(values), bool)
    is_first_occurrence[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_first_occurrence[1:])
    return values[is_first_occurrence]


def intersect_sorted(first: Ints, second: Ints) -> Ints:
    """Return the values that two ascending arrays of distinct values have in common."""
    shorter, longer = (first, second) if len(first) <= len(second) else (second, first)
    return shorter.compress(is_in_sorted(shorter, longer))


def is_in_sorted(values: Ints, sorted_values: Ints) -> Mask:
    """Return which of `values` occur in the ascending `sorted_values`."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    # A binary search with another dtype would convert all of `sorted_values` first.
    indexes = sorted_values.searchsorted(values.astype(sorted_values.dtype, copy=False))
    return sorted_values.take(indexes, mode="clip") == values


def serialize_trie(trie: Trie) -> Ints:
    """Return `trie` as a uint8 array, so that it can be stored in one file with other arrays."""
    return np.frombuffer(trie.tobytes(), np.uint8)


def deserialize_trie(array: Ints) -> Trie:
    return Trie().frombytes(array.tobytes())


class ConcatenatedArray:
    """Two arrays that are read as one, so that rows can be appended to a large memory-mapped array without a copy."""

    def __init__(self, head: Any, tail: Any) -> None:
        self.head = head
        self.tail = tail

    @classmethod
    def from_append(cls, array: Any, rows: Any) -> "ConcatenatedArray":
        """Return `array`, which may be a `ConcatenatedArray`, followed by `rows`."""
        if isinstance(array, cls):
            return cls(array.head, np.concatenate([array.tail, rows], dtype=array.tail.dtype))
        return cls(array, np.asarray(rows, array.dtype))

    def __len__(self) -> int:
        return len(self.head) + len(self.tail)

    def __getitem__(self, rows: slice) -> Any:
        return self.take(np.arange(*rows.indices(len(self))))

    def take(self, rows: Ints, axis: int = 0) -> Any:
        """Return the elements at the non-negative indexes `rows`, which has one dimension."""
        if not len(self.head):
            return self.tail.take(rows, axis)
        values = self.head.take(rows, axis, mode="clip")
        tail_indexes = (rows >= len(self.head)).nonzero()[0]
        if len(tail_indexes):
            values[tail_indexes] = self.tail.take(rows.take(tail_indexes) - len(self.head), axis)
        return values


class HashLookup:
    """Maps hashes to their indexes in an array, by binary search over a sorted copy."""

    def __init__(self, hashes: Ints) -> None:
        self._sort_order = hashes.argsort()
        self._sorted_hashes = hashes[self._sort_order]

    def find_indexes(self, hashes: Ints) -> Ints:
        """Return the index of each of `hashes` in the original array, or -1. A duplicate gets any of its indexes."""
        if not len(self._sort_order):
            return np.full(len(hashes), -1)
        positions = self._sorted_hashes.searchsorted(hashes).clip(max=len(self._sort_order) - 1)
        return np.where(self._sorted_hashes[positions] == hashes, self._sort_order[positions], -1)
