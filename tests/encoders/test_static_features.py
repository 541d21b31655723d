"""The static student's feature extraction, compared with a brute-force reference."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch import Student
from xsearch.encoders.static import ENGLISH_PREFIX, FOREIGN_PREFIX


@pytest.fixture(scope="module")
def extractor():
    return Student.bundled("nl").table.features


@given(st.text("aeinrst", min_size=1, max_size=40))
def test_word_features_are_all_known_ngrams_and_the_whole_word(extractor, word):
    trie = extractor.trie
    marked_word = f"<{word[:30]}>"
    ngrams = [marked_word[start : start + size] for size in range(3, 7) for start in range(len(marked_word) - size + 1)]
    word_keys = [key for key in (FOREIGN_PREFIX + word, ENGLISH_PREFIX + word) if key in trie]
    expected_rows = [trie[key] for key in ngrams + word_keys[:1] if key in trie]

    rows, _ = extractor.extract_word_features(word, FOREIGN_PREFIX)
    assert sorted(rows) == sorted(expected_rows)
