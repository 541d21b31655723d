import pytest
from query_samples import create_sample_pipelines

from xsearch.analysis.language import load_language
from xsearch.analysis.tokenizer import tokenize
from xsearch.query.match_types import COMPOUND, CORRECTED, EXACT, GLOSSARY, MODEL_CODE, NEGATED, PHRASE, UNKNOWN


def translate_text(text, language_code="nl", glossary=None):
    pipeline = create_sample_pipelines({language_code: glossary or {}})[language_code]
    segments = pipeline.segmenter.segment_tokens(tokenize(text, load_language(language_code)))
    return pipeline.translator.build_query(pipeline.translator.translate_segments(segments), code_terms=())


@pytest.mark.parametrize(
    ("language_code", "text", "expected_concepts"),
    [
        pytest.param("nl", "ik zoek een rode regenjas", [("red", EXACT), ("raincoat", EXACT)], id="stop words"),
        pytest.param("nl", "de", [("de", EXACT)], id="only stop words"),
        pytest.param("nl", "hondenriem", [("dog", COMPOUND), ("leash", COMPOUND)], id="compound"),
        pytest.param("nl", "siuker", [("sugar", CORRECTED)], id="typo"),
        pytest.param("nl", "qwrtp", [("qwrtp", UNKNOWN)], id="unknown word"),
        pytest.param("nl", "xylofoon", [("xylophone", EXACT)], id="cognate"),
        pytest.param("nl", "rode kruis", [("rode", EXACT), ("kruis", EXACT)], id="proper name"),
        pytest.param("nl", "kx-200", [("kx200", MODEL_CODE)], id="model number"),
        pytest.param("az", "yuxu kisəsi", [("sleeping bag", PHRASE)], id="lexicon phrase"),
        pytest.param("en", "free", [("free", EXACT)], id="negator without a target"),
        pytest.param("nl", "!!!", [], id="no tokens"),
    ],
)
def test_query_is_translated_to_the_expected_concepts(language_code, text, expected_concepts):
    translation = translate_text(text, language_code)
    assert translation.language == language_code
    assert [(concept.english, concept.match_type) for concept in translation.concepts] == expected_concepts


def test_sense_in_the_catalog_outranks_a_likelier_translation():
    (concept,) = translate_text("bank").concepts
    assert (concept.english, concept.senses[0].weight) == ("sofa", 1.0)
    assert concept.confidence == pytest.approx(0.8, abs=0.01)


def test_homograph_is_translated_in_the_query_language():
    (dutch_concept,) = translate_text("boot", "nl").concepts
    (english_concept,) = translate_text("boot", "en").concepts
    assert (dutch_concept.english, dutch_concept.source_words) == ("boat", ("boot",))
    assert (english_concept.english, english_concept.source_words) == ("boot", ())


@pytest.mark.parametrize("text", ["hond", "honden"])
def test_glossary_overrides_the_lexicon(text):
    (concept,) = translate_text(text, glossary={"hond": {"cat": 1.0}}).concepts
    assert (concept.english, concept.match_type) == ("cat", GLOSSARY)


@pytest.mark.parametrize(
    ("language_code", "text"),
    [
        ("nl", "koek zonder suiker"),
        ("nl", "suikervrije koek"),
        ("az", "şəkərsiz"),
        ("az", "şəkər olmayan"),
        ("en", "biscuit with no added sugar"),
    ],
)
def test_negation_becomes_an_exclusion(language_code, text):
    (exclusion,) = [concept for concept in translate_text(text, language_code).concepts if concept.is_exclusion]
    assert (exclusion.match_type, exclusion.negated_terms) == (NEGATED, ["sugar"])


def test_english_free_negates_without_excluding():
    (concept,) = translate_text("sugar free", "en").concepts
    assert (concept.negated_terms, concept.is_exclusion) == (["sugar"], False)


def test_number_is_not_negated():
    assert [concept.negated_terms for concept in translate_text("zonder 5 koek").concepts] == [[], []]


@pytest.mark.parametrize(
    ("text", "expected_head_index"),
    [("rode jas", 1), ("riem voor hond", 0), ("voor hond", 0), ("koek zonder suiker", 0), ("fles 2", 0), ("2", None)],
)
def test_head_is_the_last_word_before_a_preposition(text, expected_head_index):
    assert translate_text(text).head_index == expected_head_index


@pytest.mark.parametrize(
    ("text", "expected_senses"),
    [("1,5 liter", ["1.5 l", "1.5"]), ("1500 ml", ["1.5 l", "1500"]), ("maat 42", ["size 42", "42"]), ("7", ["7"])],
)
def test_quantity_is_converted_to_the_units_of_the_catalog(text, expected_senses):
    (concept,) = translate_text(text).concepts
    assert [sense.english for sense in concept.senses] == expected_senses
    assert not concept.is_word
