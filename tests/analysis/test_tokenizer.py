"""Token boundaries, number normalization and unit merging."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.analysis.language import ENGLISH, load_language
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, SIZE_UNIT, WORD, Token, split_words, tokenize


@pytest.mark.parametrize(
    ("language_code", "text", "expected"),
    [
        ("en", "Men's T-Shirt (Blue)", ["mens", "t", "shirt", "blue"]),
        ("en", "1,5 1.50 1-1/2", ["1.5"] * 3),
        ("en", "1 1/2 1½", ["1.5"] * 2),
        ("en", ".5 3/4", ["0.5", "0.75"]),
        ("en", "24/7", ["24", "7"]),
        ("en", "1,500 1.500", ["1500", "1.5"]),
        ("nl", "1,500 1.500", ["1500", "1500"]),
        ("en", "v1.2.3", ["v", "1.2.3"]),
        ("en", "123456789.50", ["123456789.50"]),
        ("en", "2 litres", ["2", "litres"]),
        ("en", " - ", []),
    ],
)
def test_split_words_returns_folded_words_and_canonical_numbers(language_code, text, expected):
    assert split_words(text, load_language(language_code)) == expected


@pytest.mark.parametrize(
    ("language_code", "text", "expected"),
    [
        ("en", "2 Litres", [("2", "l")]),
        ("en", "500ml", [("500", "ml")]),
        ("en", "27\" 27''", [("27", "in"), ("27", "in")]),
        ("en", "6' cable", [("6", "ft"), ("cable", "")]),
        ("en", '"quoted"', [("quoted", "")]),
        ("en", "3 in 1", [("3", ""), ("in", ""), ("1", "")]),
        ("en", "8m4x", [("8", ""), ("m", ""), ("4", ""), ("x", "")]),
        ("en", "size 42", [("42", SIZE_UNIT)]),
        ("en", "size 42 cm", [("size", ""), ("42", "cm")]),
        ("nl", "maat 42", [("42", SIZE_UNIT)]),
        ("nl", "27 duim 2 kg", [("27", "in"), ("2", "kg")]),
        ("az", "5 kq", [("5", "kg")]),
    ],
)
def test_numbers_are_merged_with_units_and_size_words(language_code, text, expected):
    assert [(token.text, token.unit) for token in tokenize(text, load_language(language_code))] == expected


def test_tokens_record_raw_text_and_attachment():
    assert tokenize("XB-1.50L,red", ENGLISH) == [
        Token(WORD, "xb", "xb", False),
        Token(NUMBER, "1.5", "150l", True, "l", surface_form="1.50l"),
        Token(SEPARATOR, ",", "", True),
        Token(WORD, "red", "red", False),
    ]


@given(st.integers(0, 10**12))
def test_thousands_separators_do_not_change_an_integer(value):
    assert split_words(f"{value:,}", ENGLISH) == [str(value)]
    assert split_words(f"{value:,}".replace(",", "."), load_language("nl")) == [str(value)]


@given(st.text() | st.text("0123/.,-'\" minx½"))
def test_any_text_yields_only_nonempty_words_numbers_and_separators(text):
    for token in tokenize(text, ENGLISH):
        assert token.kind in (WORD, NUMBER, SEPARATOR)
        assert token.text
        assert token.kind == NUMBER or not token.unit
