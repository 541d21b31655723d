"""Fuzzy matching, compared with an exhaustive search."""

from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from xsearch.lexicon.fuzzy import FuzzyMatcher

# Latin `a` and Cyrillic `с` share a signature bit, and so do `j` and the newline.
WORDS = st.text("abejkrсж", min_size=1, max_size=7)
WORD_LISTS = st.sets(WORDS, max_size=60).map(sorted)


def create_matcher(words):
    return FuzzyMatcher("".join(f"\n{word}" for word in words))


@given(WORD_LISTS, WORDS, st.integers(1, 2))
def test_edit_distance_search_equals_exhaustive_search(words, query, max_edits):
    distances = {word: OSA.distance(query, word) for word in words if word[0] == query[0]}
    expected = {word: distance for word, distance in distances.items() if distance <= max_edits}
    assert create_matcher(words).find_words_by_edit_distance(query, max_edits, limit=99) == expected


@given(WORD_LISTS, WORDS)
def test_similarity_search_equals_exhaustive_search(words, query):
    matcher = create_matcher(words)
    expected = {word for word in words if word[0] == query[0] and fuzz.ratio(query, word) >= 75}
    assert set(map(matcher.get_word, matcher.find_words_by_similarity(query, 75, limit=99))) == expected
