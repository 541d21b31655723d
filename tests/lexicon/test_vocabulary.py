"""Word costs, completion, fuzzy and phonetic lookup, and serialization."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.lexicon.vocabulary import Vocabulary

COUNTS = {"lamp": 50, "lamps": 10, "lampshade": 30, "lamp oil": 0, "lamb": 5, "philips": 5}
RANDOM_COUNTS = st.dictionaries(st.text("abcə", min_size=1, max_size=5), st.integers(0, 1000), max_size=30)


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.from_counts(COUNTS)


def test_cost_is_the_negative_log_frequency(vocabulary):
    assert vocabulary.get_cost("lamps") == pytest.approx(-math.log(0.1), rel=1e-3)
    assert vocabulary.get_cost("lamp oil") == vocabulary.get_cost("unknown") == math.inf


def test_completions_are_longer_single_words_in_frequency_order(vocabulary):
    assert vocabulary.find_completions("lamp", 5) == ["lampshade", "lamps"]
    assert vocabulary.find_completions("lam", 1) == ["lamp"]
    assert vocabulary.find_completions("x", 5) == []


@pytest.mark.parametrize(
    ("query", "max_edits", "expected"),
    [
        ("lmap", 1, [("lamp", 1)]),
        ("lmap", 2, [("lamb", 2), ("lamp", 1), ("lamps", 2)]),
        ("lamp oi", 1, []),
        ("amp oil", 1, []),
    ],
)
def test_fuzzy_matches_are_single_words_within_max_edits(vocabulary, query, max_edits, expected):
    assert vocabulary.find_fuzzy_matches(query, max_edits) == expected


@pytest.mark.parametrize("query", ["amp", "kamp", "klamp", "almp"])
def test_edit_of_the_first_letter_must_be_the_only_edit(vocabulary, query):
    assert vocabulary.find_fuzzy_matches(query, 2) == [("lamp", 1)]


def test_phonetic_match_returns_the_original_spelling(vocabulary):
    assert vocabulary.find_phonetic_matches("fillips", 80) == {"philips": 1.0}
    assert vocabulary.find_phonetic_matches("fridge", 80) == {}


def test_empty_vocabulary_has_no_matches():
    vocabulary = Vocabulary.from_counts({})
    assert vocabulary.find_completions("lamp", 5) == vocabulary.find_fuzzy_matches("lamp", 2) == []
    assert vocabulary.find_phonetic_matches("lamp", 80) == {}


@given(RANDOM_COUNTS)
def test_serialization_preserves_words_and_costs(counts):
    original = Vocabulary.from_counts(counts)
    restored = Vocabulary.from_arrays(original.to_arrays("english"), "english")
    assert restored.list_words() == sorted(word for word, count in counts.items() if count)
    assert list(map(restored.get_cost, counts)) == list(map(original.get_cost, counts))
