import pytest
from query_samples import STATISTICS, create_sample_pipelines

from xsearch.analysis.language import ENGLISH, load_language
from xsearch.analysis.tokenizer import NUMBER, WORD, tokenize
from xsearch.query.code_finder import find_code_terms
from xsearch.query.segmenter import MODEL_NUMBER


def segment_text(text, language_code="nl", half_typed=False, glossary=None):
    segmenter = create_sample_pipelines({language_code: glossary or {}})[language_code].segmenter
    return segmenter.segment_tokens(tokenize(text, load_language(language_code)), half_typed)


@pytest.mark.parametrize(
    ("language_code", "text", "expected_segments"),
    [
        ("nl", "", []),
        ("nl", "rode, jas", [(WORD, "rode"), (WORD, "jas")]),
        ("nl", "regen jas", [(WORD, "regenjas")]),
        ("nl", "rode regen-jas", [(WORD, "rode"), (WORD, "regenjas")]),
        ("nl", "sui ker", [(WORD, "suiker")]),
        ("nl", "fles 1,5 liter", [(WORD, "fles"), (NUMBER, "1.5")]),
        ("nl", "kx200 lamp", [(MODEL_NUMBER, "kx200"), (WORD, "lamp")]),
        ("nl", "KX 200", [(MODEL_NUMBER, "kx200")]),
        ("nl", "kx 300", [(WORD, "kx"), (NUMBER, "300")]),
        ("en", "20x30cm", [(NUMBER, "20"), (WORD, "x"), (NUMBER, "30")]),
        ("az", "4anta", [(WORD, "canta")]),
    ],
)
def test_tokens_are_grouped_into_segments(language_code, text, expected_segments):
    assert [(segment.kind, segment.text) for segment in segment_text(text, language_code)] == expected_segments


@pytest.mark.parametrize(("text", "key"), [("rode hond in bed", "rodehondinbed"), ("b 52", "b52")])
def test_glossary_key_is_one_segment(text, key):
    assert len(segment_text(text)) > 1
    (segment,) = segment_text(text, glossary={key: {"lamp": 1.0}})
    assert (segment.kind, segment.text) == (WORD, key)


def test_only_the_last_segment_is_half_typed():
    segments = segment_text("rode ja", half_typed=True)
    assert [(segment.is_last, segment.half_typed) for segment in segments] == [(False, False), (True, True)]


@pytest.mark.parametrize(
    ("text", "expected_terms"),
    [
        ("AB-1234", ("#ab1234",)),
        ("lamp ab 1234", ("#ab1234",)),
        ("AB-9999", ()),
        ("17", ("#17",)),
        ("lamp 17", ()),
        ("???", ()),
    ],
)
def test_product_code_is_found_if_it_is_long_or_the_whole_query(text, expected_terms):
    assert find_code_terms(tokenize(text, ENGLISH), STATISTICS) == expected_terms
