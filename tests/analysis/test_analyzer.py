"""Index terms, head nouns, secondary terms and negation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.analysis.analyzer import analyze_text, create_code_term, extract_terms

WORDS = st.sampled_from(
    ["shoes", "running", "Red", "sugar", "free", "no", "added", "for", "compatible", "the", "size", "2", "kg", "café"]
)
PHRASES = st.lists(WORDS, max_size=4).map(" ".join)


@pytest.mark.parametrize(
    ("text", "expected_terms", "expected_extra_terms"),
    [
        ("The Running Shoes", ["run", "shoe"], []),
        ("Water 1,5 Litres", ["water", "1.5"], ["1.5l"]),
        ("WH-1000XM5", ["wh", "1000", "xm", "5"], ["=wh1000xm5"]),
        ("T-Shirts", ["t", "shirt"], ["tshirt"]),
        ("Sugar Free Gum", ["-sugar", "gum"], ["sugar"]),
        ("Gum without sugar", ["gum", "-sugar"], ["sugar"]),
        ("No Added Sugar", ["-add", "-sugar"], ["add", "sugar"]),
        ("Free Range Eggs", ["free", "rang", "egg"], []),
        ("", [], []),
    ],
)
def test_text_is_converted_to_terms(text, expected_terms, expected_extra_terms):
    analyzed = analyze_text(text)
    assert (analyzed.terms, analyzed.extra_terms) == (expected_terms, expected_extra_terms)


@pytest.mark.parametrize(
    ("text", "expected_head_terms", "expected_secondary_terms"),
    [
        ("Phone Case Black", {"case"}, set()),
        ("Case for Phone in Leather", {"case"}, {"phone", "leather"}),
        ("Phone Case for Phone", {"case"}, set()),
        ("Case for Phone, Stand", {"case", "stand"}, {"phone"}),
        ("Lamp in Oak", {"lamp"}, set()),
        ("On-Ear Headphones WH-1000XM5", {"headphon"}, set()),
        ("Drill w/Case", {"drill"}, set()),
        ("Gum Sugar Free", {"gum"}, {"sugar"}),
    ],
)
def test_head_nouns_and_secondary_terms_are_identified(text, expected_head_terms, expected_secondary_terms):
    analyzed = analyze_text(text)
    assert (analyzed.head_terms, analyzed.secondary_terms) == (expected_head_terms, expected_secondary_terms)


def test_words_are_unstemmed_and_exclude_quantities():
    assert analyze_text("Batteries for Toys, 9 Volt").words == ["batteries", "for", "toys"]


def test_code_term_ignores_case_and_punctuation():
    assert create_code_term("VB-PEN-002") == create_code_term("vb pen.002") == "#vbpen002"


@given(PHRASES)
def test_extract_terms_fast_path_equals_full_analysis(phrase):
    assert list(extract_terms(phrase)) == analyze_text(phrase).terms


@given(PHRASES | st.text())
def test_head_and_secondary_terms_are_indexed_terms(text):
    analyzed = analyze_text(text)
    assert analyzed.head_terms <= set(analyzed.terms)
    assert analyzed.secondary_terms <= {*analyzed.terms, *analyzed.extra_terms}
