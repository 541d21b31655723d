"""Real words, the shop's brands and glossary terms, through a real index with the bundled lexicons."""

import pytest
from conftest import get_ids, write_csv

from distill.real_words import select_real_words
from xsearch import Index, build_index
from xsearch.analysis.analyzer import extract_terms
from xsearch.index.glossary import Entry, Glossary

PRODUCTS = [
    ("on-shoes", "Cloud 5 Running Shoes", "On"),
    ("nike-shoes", "Pegasus Running Shoes", "Nike"),
    ("met-helmet", "Trenta Helmet", "MET"),
    ("visor-helmet", "Helmet with Visor", "Giro"),
    ("we-jeans", "Slim Jeans", "WE"),
    ("levis-jeans", "Straight Jeans", "Levis"),
    ("maren-dress", "Linen Dress", "Maren Lane"),
    ("sara-dress", "Sara Dress", "Acme"),
    ("red-dress", "Red Dress", "Acme"),
    ("rode-microphone", "Studio Microphone", "Rode"),
    ("skis", "Alpine Skis", "Rossignol"),
    ("lamp", "Desk Lamp", "Vlinder"),
    ("men-jacket", "Men Jacket", "Acme"),
    ("women-jacket", "Women Jacket", "Acme"),
    ("headphones", "On Ear Headphones", "Acme"),
    ("rug", "Chevron Rug", "Acme"),
    ("mop", "Floor Mop", "Acme"),
    ("paste", "Curry Paste", "Acme"),
    ("cable", "Aux Cable", "Acme"),
    ("press", "Garlic Press", "Acme"),
    ("mattress", "Foam Mattress", "Acme"),
    ("bin", "Wheelie Bin 240 L", "Acme"),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    directory = tmp_path_factory.mktemp("brands")
    build_index(write_csv(directory / "catalog.csv", [("id", "title", "brand"), *PRODUCTS]), directory / "index")
    Glossary(directory / "index").add(
        Entry("groenrolton", "wheelie bin"),
        Entry("grijze rolbak", "wheelie bin"),
        Entry("plofbak", "wheelie bin", "nl"),
    )
    return Index.open(directory / "index")


@pytest.mark.parametrize("prefer", [None, "nl", "az"])
@pytest.mark.parametrize("word", ["zara", "chevrolet", "delvaux", "prada", "heineken", "zwabbox"])
def test_word_that_the_shop_lacks_is_unchanged_and_has_no_match(index, word, prefer):
    results = index.search(word, prefer=prefer)
    assert (results.english, results.weak) == (word, True)


@pytest.mark.parametrize(
    ("query", "prefer", "expected_english"),
    [
        ("tandpasta", None, "toothpaste"),
        ("kupa", "az", "mug"),
        ("zara jurk", "nl", "zara dress"),
        ("matress", None, "mattress"),
        ("micorfoon", None, "microphone"),
        ("helm met vizier", "nl", "helmet visor"),
        ("we zoeken een helm", "nl", "helmet"),
        ("on ear headphones", None, "ear headphones"),
        ("rode jurk", "nl", "red dress"),
        ("rode microfoon", "nl", "rode microphone"),
        ("Rossignol", "nl", "rossignol"),
        ("Maren Lane", "nl", "maren lane"),
        ("men jacket", "az", "men jacket"),
        ("mən kurtka axtarıram", None, "jacket"),
    ],
)
def test_query_has_the_expected_translation(index, query, prefer, expected_english):
    assert index.search(query, prefer=prefer).english == expected_english


@pytest.mark.parametrize(
    ("query", "expected_id"),
    [
        ("hardloopschoenen van On", "on-shoes"),
        ("On running shoes", "on-shoes"),
        ("On", "on-shoes"),
        ("MET helm", "met-helmet"),
        ("helm van MET", "met-helmet"),
        ("WE spijkerbroek", "we-jeans"),
        ("jurk van Maren Lane", "maren-dress"),
        ("Vlinder", "lamp"),
        ("groenroltn", "bin"),
        ("plofbka", "bin"),
        ("grijze rolbka", "bin"),
    ],
)
def test_brand_or_misspelled_glossary_term_matches_only_its_product(index, query, expected_id):
    results = index.search(query, prefer="nl", only_matches=True)
    assert (get_ids(results)[0], results.matches, results.weak) == (expected_id, 1, False)


def test_word_list_omits_rare_short_words_and_likely_typos():
    frequencies = {"mattress": 1e-5, "matress": 2e-7, "delvaux": 2e-7, "zara": 2e-6, "sara": 1e-4, "kupa": 2e-7}
    assert select_real_words(frequencies) == {"mattress", "delvaux", "zara", "sara"}


@pytest.mark.parametrize("brand", ["skoda", "miele", "barbie"])
def test_absent_brand_that_a_lexicon_lists_gets_no_cognate(example_index, brand):
    results = example_index.search(brand)
    assert (results.english, results.weak) == (brand, True)


@pytest.mark.parametrize(
    ("query", "expected_words"),
    [
        pytest.param("herenhorloge", {"men", "watch"}, id="attribute of a compound"),
        pytest.param("kinderkleding meisje", {"cloth", "girl"}, id="word after a compound"),
        pytest.param("don qara deyil", {"dress", "-black"}, id="two words that resemble an inflected one"),
        pytest.param("niet machine", {"stapler"}, id="split compound that starts with a negator"),
    ],
)
def test_no_part_of_the_query_is_lost(example_index, query, expected_words):
    assert expected_words <= set(extract_terms(example_index.search(query).english))
