"""Russian queries with the bundled student, and the languages that an index loads."""

import pytest
from conftest import build_and_open_index, get_titles, run_cli, run_failing_cli

from xsearch import Entry, Glossary, Index, Student, XSearchError, upsert
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY
from xsearch.indexing.index_writer import IndexWriter

MAX_STUDENT_BYTES = 20_000_000
PRODUCTS = {
    "Mature Cheese": 5, "Plush Lion": 20, "Wireless Headphones": 80, "Wired Headphones": 30, "Red Jacket": 60,
    "Blue Jacket": 1600, "Door Handle": 9, "Oak Door": 200, "Washing Machine": 500, "Whole Milk 500ml": 1,
    "Whole Milk 1L": 2, "Sugar-Free Cookies": 3, "Sugar Cookies": 3, "Samsung Laptop": 900, "Lenovo Laptop": 800,
    "LED Bulb E27": 4, "LED Bulb E14": 4, "Wool Rug 160x230cm": 90, "Wool Rug 80x150cm": 40, "Green Apple": 1,
    "Hoodie Size XL": 25, "Hoodie Size M": 25,
}  # fmt: skip


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rows = [{"id": title, "title": title, "price": price} for title, price in PRODUCTS.items()]
    return build_and_open_index(rows, tmp_path_factory.mktemp("russian") / "index", currency="AZN")


@pytest.mark.parametrize(
    ("query", "expected_title"),
    [
        ("сыр", "Mature Cheese"),
        ("СЫР", "Mature Cheese"),
        pytest.param("красную куртку", "Red Jacket", id="accusative"),
        pytest.param("ищу пару беспроводных наушников", "Wireless Headphones", id="genitive plural"),
        pytest.param("ручка двери", "Door Handle", id="head before a genitive"),
        pytest.param("куртка синяя", "Blue Jacket", id="head before an adjective"),
        pytest.param("машину стиральную", "Washing Machine", id="inflected and reversed phrase"),
        pytest.param("печенье без сахара", "Sugar-Free Cookies", id="negation"),
        pytest.param("куртка не красная", "Blue Jacket", id="negated adjective"),
        pytest.param("молоко 0,5 л", "Whole Milk 500ml", id="unit"),
        pytest.param("пол литра молока", "Whole Milk 500ml", id="fraction"),
        pytest.param("ноутбук самсунг", "Samsung Laptop", id="brand in Cyrillic"),
        pytest.param("ноутбук lenovo недорого", "Lenovo Laptop", id="brand and intent"),
        pytest.param("лампочка е27", "LED Bulb E27", id="Cyrillic letter in a model number"),
        pytest.param("ковёр 160х230", "Wool Rug 160x230cm", id="Cyrillic multiplication sign"),
        pytest.param("худи размер хл", "Hoodie Size XL", id="Cyrillic letter size"),
        pytest.param("krasnaya kurtka", "Red Jacket", id="romanized"),
        pytest.param("stiralnuyu mashinu", "Washing Machine", id="romanized without the soft sign"),
        pytest.param("cbyzz rehnrf", "Blue Jacket", id="Latin layout"),
        pytest.param("yjen,er samsung", "Samsung Laptop", id="Latin layout with punctuation"),
        pytest.param("ноутбук дутщмщ", "Lenovo Laptop", id="Russian layout"),
    ],
)
def test_query_finds_its_product_first(shop, query, expected_title):
    results = shop.search(query)
    assert (results.language, get_titles(results)[0], results.weak) == ("ru", expected_title, False)


@pytest.mark.parametrize(
    ("query", "expected_filters"),
    [
        ("куртка до 100 манат", ["price<=100"]),
        ("куртка не дороже 1 500 манат", ["price<=1500"]),
        ("куртка дороже 100", ["price>=100"]),
        ("куртка от 50 до 70 манат", ["price>=50", "price<=70"]),
        ("kurtka krasnaya do 100 manat", ["price<=100"]),
        ("куртка для детей до 5 лет", []),
        ("стиральная машина до 7 кг", []),
    ],
)
def test_price_phrase_becomes_a_filter(shop, query, expected_filters):
    assert shop.search(query).filters == expected_filters


@pytest.mark.parametrize("query", ["алма", "јашыл алма"])
def test_azerbaijani_in_cyrillic_is_still_detected(shop, query):
    results = shop.search(query)
    assert (results.language, get_titles(results)[0]) == ("az", "Green Apple")


@pytest.mark.parametrize("query", ["zara", "chevrolet", "koptelefon", "tandpasta"])
def test_names_and_typos_of_other_languages_are_not_converted(shop, query):
    assert shop.search(query).language != "ru"


@pytest.mark.parametrize(
    ("query", "expected_english"),
    [
        pytest.param("наушники сони", "sony headphones", id="absent brand that resembles an inflection"),
        pytest.param("ковер 80х150", "80 150 rug", id="dimensions"),
        pytest.param("2 в 1 ноутбук", "2 1 laptop", id="preposition that is also a unit"),
    ],
)
def test_translation_has_only_what_the_query_says(example_index, query, expected_english):
    assert example_index.search(query).english == expected_english


def test_relaxed_word_is_reported_as_typed(shop):
    assert shop.search("зелёный ноутбук").relaxed == ["зелёный"]


def test_glossary_term_applies_in_another_case(tmp_path):
    build_and_open_index(["Wheelie Bin", "Garden Hose"])
    Glossary("index").add(Entry("зюкалка", "wheelie bin"))
    assert Index.open("index").search("зюкалку").english == "wheelie bin"


@pytest.mark.parametrize(
    ("query", "options", "expected_codes"),
    [
        ("наушники", {}, {"ru"}),
        ("draadloze koptelefoon", {}, {"nl", "az"}),
        ("koptelefoon", {"lang": "nl"}, {"nl"}),
        ("headphones", {"lang": "en"}, set()),
    ],
)
def test_only_the_languages_that_a_query_needs_are_read(shop, monkeypatch, query, options, expected_codes):
    read_codes, verify_file = set(), Student._verify_file
    monkeypatch.setattr(
        Student, "_verify_file", lambda self, name: read_codes.add(self.language) or verify_file(self, name)
    )
    assert not Index.open(shop.get_info().path).search(query, **options).weak
    assert read_codes == expected_codes


def test_index_names_its_languages_until_they_are_changed(tmp_path):
    (tmp_path / "catalog.csv").write_text("id,title\n1,Red Jacket\n2,Mature Cheese\n")
    run_cli("index", "catalog.csv", "--index", "index", "--languages", "RU, az")
    upsert([{"id": "3", "title": "Plush Lion"}], "index")
    IndexWriter("index").compact()
    run_cli("index", "catalog.csv", "--index", "index")
    index = Index.open("index")
    assert index.languages == ["en", "az", "ru"]
    assert index.search("kaas").language != "nl"
    with pytest.raises(XSearchError, match='no student for the language "nl"'):
        index.search("kaas", lang="nl")
    assert 'no student for "xx"' in run_failing_cli("index", "catalog.csv", "--index", "index", "--languages", "xx")
    run_cli("index", "catalog.csv", "--index", "index", "--languages", "en")
    assert Index.open("index").languages == ["en"]
    run_cli("index", "catalog.csv", "--index", "index", "--languages", "all")
    assert Index.open("index").languages == ["en", "az", "nl", "ru"]


def test_bundled_student_is_within_its_size_limit():
    assert sum(path.stat().st_size for path in (BUNDLED_STUDENTS_DIRECTORY / "ru").iterdir()) <= MAX_STUDENT_BYTES
