import pytest
from query_samples import build_lexicon, create_sample_pipelines

from xsearch.analysis.language import load_language
from xsearch.query.language_detector import LanguageDetector, QueryInput


def create_detector(**pipeline_options):
    codes = ["en", "nl", "az", *pipeline_options.get("extra_lexicons", ())]
    return LanguageDetector(create_sample_pipelines(**pipeline_options), {code: load_language(code) for code in codes})


def detect_language(text, preferred_language=None, **pipeline_options):
    return create_detector(**pipeline_options).detect_language(QueryInput(text, False, preferred_language)).language


@pytest.mark.parametrize(
    ("text", "expected_language"),
    [
        pytest.param("leather sofa", "en", id="exact English"),
        pytest.param("riem voor hond", "nl", id="exact Dutch"),
        pytest.param("qirmizi canta", "az", id="exact Azerbaijani"),
        pytest.param("leather riem", "nl", id="loanword"),
        pytest.param("flessen", "nl", id="Dutch inflection"),
        pytest.param("cantalar", "az", id="Azerbaijani inflection"),
        pytest.param("hondenriem", "nl", id="compound"),
        pytest.param("siuker", "nl", id="Dutch typo"),
        pytest.param("lether", "en", id="English typo"),
        pytest.param("qwrtpə", "az", id="distinctive letter"),
        pytest.param("12345", "en", id="no words"),
    ],
)
def test_language_is_detected(text, expected_language):
    assert detect_language(text) == expected_language


def test_preferred_language_decides_an_ambiguous_query():
    assert detect_language("lamp") == "en"
    assert detect_language("lamp", preferred_language="nl") == "nl"


@pytest.mark.parametrize("preferred_language", ["az", "xx"])
def test_preferred_language_does_not_override_an_unambiguous_query(preferred_language):
    assert detect_language("riem voor hond", preferred_language) == "nl"


def test_glossary_key_counts_as_a_word_of_its_language():
    assert detect_language("qwrtp") == "en"
    assert detect_language("qwrtp", glossaries={"az": {"qwrtp": {"lamp": 1.0}}}) == "az"


def test_language_without_a_data_file_uses_the_non_ascii_letters_of_its_lexicon():
    assert detect_language("λλλ", extra_lexicons={"el": build_lexicon({"λαμπα": {"lamp": 1.0}})}) == "el"


@pytest.mark.parametrize(("text", "expected"), [("2 leather sofas", True), ("leather riem", False), ("lether", False)])
def test_english_check_requires_an_exact_match_for_every_word(text, expected):
    assert create_detector().has_only_english_words(text) is expected
