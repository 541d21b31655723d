"""Base forms, respellings and phonetic keys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.analysis.language import load_language
from xsearch.analysis.morphology import (
    MAX_RESPELLINGS,
    compute_phonetic_key,
    generate_base_forms,
    generate_respellings,
)

DUTCH = load_language("nl")
AZERBAIJANI = load_language("az")
LANGUAGES = st.sampled_from([DUTCH, AZERBAIJANI])
WORDS = st.text("aeiughjklnrsty", max_size=12)


@pytest.mark.parametrize(
    ("language", "word", "base_form", "expected_depth"),
    [
        (DUTCH, "stoelen", "stoel", 1),
        (DUTCH, "matten", "mat", 1),
        (DUTCH, "ramen", "raam", 1),
        (DUTCH, "uren", "uur", 1),
        (DUTCH, "dozen", "doos", 1),
        (DUTCH, "schoen", "schoenen", 1),
        (AZERBAIJANI, "qulaqligi", "qulaqliq", 1),
        (AZERBAIJANI, "kitablarda", "kitab", 2),
        (AZERBAIJANI, "kitablarimizda", "kitab", 3),
    ],
)
def test_base_form_has_the_minimum_rule_count(language, word, base_form, expected_depth):
    assert generate_base_forms(word, language)[base_form] == expected_depth


def test_second_vowel_of_a_digraph_is_not_doubled():
    assert "stoeel" not in generate_base_forms("stoelen", DUTCH)


def test_suffix_is_not_stripped_below_the_minimum_stem_length():
    assert "t" not in generate_base_forms("ten", DUTCH)


@given(WORDS, LANGUAGES)
def test_base_forms_exclude_the_word_and_respect_the_depth_limit(word, language):
    depth_by_form = generate_base_forms(word, language)
    assert word not in depth_by_form
    # Appending a suffix to a depth-1 form gives depth 2 in any language.
    assert all(1 <= depth <= max(2, language.max_suffix_depth) for depth in depth_by_form.values())


def test_language_without_data_file_generates_no_variants():
    language = load_language("xx")
    assert generate_base_forms("stoelen", language) == {}
    assert generate_respellings("stoelen", language) == []


def test_respellings_are_ordered_by_substitution_count():
    assert generate_respellings("kyk", DUTCH) == ["cyk", "kijk", "kyc", "cijk", "cyc", "kijc", "cijc"]


def test_longest_respelling_pattern_takes_precedence():
    assert generate_respellings("gh", AZERBAIJANI) == ["g"]


@given(WORDS, LANGUAGES)
def test_respellings_are_distinct_and_limited(word, language):
    respellings = generate_respellings(word, language)
    assert len(set(respellings)) == len(respellings) <= MAX_RESPELLINGS


@pytest.mark.parametrize(("word", "variant"), [("philips", "fillips"), ("xerox", "kseroks"), ("jacket", "jaket")])
def test_phonetic_spellings_share_a_key(word, variant):
    assert compute_phonetic_key(word) == compute_phonetic_key(variant)


@given(st.lists(WORDS))
def test_phonetic_key_of_a_word_list_equals_the_keys_of_its_words(words):
    assert compute_phonetic_key("\n".join(words)) == "\n".join(map(compute_phonetic_key, words))
