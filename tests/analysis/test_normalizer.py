"""Case folding, diacritic removal and transliteration."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.analysis.language import ENGLISH, list_language_codes, load_language
from xsearch.analysis.normalizer import fold_text, keep_alphanumeric

LANGUAGES = st.sampled_from(list_language_codes()).map(load_language)
TEXTS = st.text("aAzZ19 -éÉëüÜğĞşŞçÇəƏıİßøйЙчЧ½™’\u00ad")


@pytest.mark.parametrize(
    ("language_code", "text", "expected"),
    [
        ("en", "USB-C Cable", "usb-c cable"),
        ("en", "Crème Brûlée", "creme brulee"),
        ("en", "Straße", "strasse"),
        ("en", "Levi’s® 2×4", "levi's  2x4"),
        ("en", "1½″", '1 1/2"'),
        ("en", "head\u00adphones\u200b", "headphones"),
        ("en", "ＵＳＢ", "usb"),
        ("en", "Чанта", "чанта"),
        ("az", "Чанта", "canta"),
        ("az", "İŞIQ Qulaqlıq ƏLCƏK", "isiq qulaqliq elcek"),
    ],
)
def test_text_is_folded_with_the_languages_transliteration(language_code, text, expected):
    assert fold_text(text, load_language(language_code)) == expected


@given(TEXTS, LANGUAGES)
def test_folding_is_idempotent(text, language):
    folded_text = fold_text(text, language)
    assert fold_text(folded_text, language) == folded_text


@given(TEXTS, LANGUAGES)
def test_composed_and_decomposed_text_fold_equally(text, language):
    assert fold_text(unicodedata.normalize("NFD", text), language) == fold_text(text, language)


@given(st.text(st.characters(codec="ascii")))
def test_ascii_fast_path_equals_the_general_path(text):
    assert fold_text(text + "é", ENGLISH) == fold_text(text, ENGLISH) + "e"


@given(st.text())
def test_keep_alphanumeric_equals_filtering_by_isalnum(text):
    assert keep_alphanumeric(text) == "".join(filter(str.isalnum, text))
