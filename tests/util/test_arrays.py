"""The array helpers, compared with plain Python implementations."""

from itertools import accumulate

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from marisa_trie import Trie

from xsearch.util.arrays import (
    HashLookup,
    compute_offsets,
    concatenate_ranges,
    deserialize_trie,
    find_top_indexes,
    merge_unique,
    normalize_rows,
    serialize_trie,
)

INTEGER_LISTS = st.lists(st.integers(0, 20), max_size=20)
# Small values produce duplicates. Large values would collide if they were converted to float64.
HASH_LISTS = st.lists(st.integers(0, 9) | st.integers(2**64 - 10, 2**64 - 1), max_size=20)


def test_normalize_rows_gives_unit_norm_and_preserves_zero_vectors_and_dtype():
    normalized = normalize_rows(np.array([[3, -4], [0, 0]], np.float32))
    np.testing.assert_allclose(normalized, [[0.6, -0.8], [0, 0]], rtol=1e-6)
    assert normalized.dtype == np.float32
    assert normalize_rows(np.array([0.0, 2.0])).tolist() == [0, 1]


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 5))))
def test_concatenate_ranges_equals_python_ranges(ranges):
    starts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    expected = [value for start, length in ranges for value in range(start, start + length)]
    assert concatenate_ranges(starts, lengths).tolist() == expected


@given(INTEGER_LISTS)
def test_offsets_are_integer_prefix_sums(lengths):
    offsets = compute_offsets(lengths)
    assert offsets.tolist() == list(accumulate(lengths, initial=0))
    assert offsets.dtype == np.int64


@given(INTEGER_LISTS, st.integers(1, 25))
def test_top_indexes_are_distinct_and_select_the_largest_values(values, count):
    indexes = find_top_indexes(np.array(values, np.int64), count).tolist()
    assert len(set(indexes)) == len(indexes)
    assert sorted(values[index] for index in indexes) == sorted(values)[-count:]


@given(st.lists(INTEGER_LISTS, min_size=1, max_size=4))
def test_merge_unique_equals_sorted_union_and_does_not_modify_its_inputs(lists):
    arrays = [np.array(values, np.int64) for values in lists]
    assert merge_unique(*arrays).tolist() == sorted(set().union(*lists))
    assert [array.tolist() for array in arrays] == lists


def test_trie_serialization_preserves_key_ids():
    trie = Trie(["jas", "jassen", "qulaqlıq"])
    assert deserialize_trie(serialize_trie(trie)).items() == trie.items()


@given(HASH_LISTS, HASH_LISTS)
def test_hash_lookup_returns_a_matching_index_or_minus_one(stored_hashes, query_hashes):
    indexes = HashLookup(np.array(stored_hashes, np.uint64)).find_indexes(np.array(query_hashes, np.uint64))
    for query_hash, index in zip(query_hashes, indexes, strict=True):
        if query_hash in stored_hashes:
            assert index >= 0
            assert stored_hashes[index] == query_hash
        else:
            assert index == -1
