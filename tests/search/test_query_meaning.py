"""Negation, intent phrases, sizes, symbols and product codes, from the query to its matches."""

import pytest
from conftest import get_ids

from xsearch import Index, build_index
from xsearch.query import processor

PRODUCTS = {
    "coat-10": {"title": "Raincoat", "price": 10},
    "coat-50": {"title": "Raincoat", "price": 50},
    "dress-black": {"title": "Summer Dress", "color": "Black", "size": "36"},
    "dress-red": {"title": "Summer Dress", "color": "Red", "size": "40"},
    "dress-navy": {"title": "Summer Dress", "color": "Navy", "size": "42"},
    "pan-lid": {"title": "Frying Pan with Lid"},
    "pan": {"title": "Frying Pan"},
    "milk-cookie": {"title": "Tea Cookies", "allergens": "Milk"},
    "hazelnut-cookie": {"title": "Oat Cookies", "allergens": "Hazelnuts"},
    "nut-cookie": {"title": "Lemon Cookies", "allergens": "Contains nuts. Free from gluten"},
    "gluten-cookie": {"title": "Ginger Cookies", "allergens": "Gluten"},
    "butter-cookie": {"title": "Butter Cookies"},
    "hoodie-xs": {"title": "Zip Hoodie", "size": "XS"},
    "hoodie-s": {"title": "Zip Hoodie", "size": "S"},
    "hoodie-xl": {"title": "Zip Hoodie", "size": "XLarge"},
    "hoodie-xxl": {"title": "Zip Hoodie", "size": "2XL"},
    "gloves-l": {"title": "Winter Gloves, Large"},
    "gloves-xl": {"title": "Winter Gloves, X-Large"},
    "milk-500": {"title": "Whole Milk 500 ml"},
    "milk-1500": {"title": "Whole Milk 1.5 L"},
    "case": {"title": "Galaxy S24 Case"},
    "case-plus": {"title": "Galaxy S24+ Case"},
    "book-sharp": {"title": "C# Programming Book"},
    "book-plus": {"title": "C++ Programming Book"},
    "tv": {"title": "Samsung 55 inch TV", "ean": "0812345678901"},
    "BP-77310-F": {"title": "Brake Pads"},
    "BP-77420-F": {"title": "Brake Pads"},
    "lamp": {"title": "Zentro KX-0200 Lamp"},
    "planner": {"title": "Budget Planner"},
    "shoes": {"title": "Nike Air Max 90", "price": 120},
}


@pytest.fixture(scope="module")
def index_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("meaning") / "index"
    defaults = {"price": 30, "color": "", "size": "", "allergens": "", "ean": ""}
    build_index([{"id": key} | defaults | fields for key, fields in PRODUCTS.items()], path)
    return path


@pytest.fixture(scope="module")
def index(index_path):
    return Index.open(index_path)


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("regenjas niet boven 20 euro", "coat-10"),
        ("raincoat not more than $20", "coat-10"),
        ("raincoat not under $20", "coat-50"),
        ("yağmurluq 20 manatdan baha olmayan", "coat-10"),
        ("regenjas onder 20", "coat-10"),
        ("20-dən ucuz yağmurluq", "coat-10"),
        ("air max 90", "shoes"),
        ("dress not black", "dress-red dress-navy"),
        ("dress but not blue", "dress-red dress-black"),
        ("jurk niet zwart of rood", "dress-navy"),
        ("jurk niet maat 36", "dress-red dress-navy"),
        ("paltar qara deyil", "dress-red dress-navy"),
        ("qapaqsız tava", "pan"),
        ("tava qapaq olmadan", "pan"),
        ("koekjes zonder noten", "milk-cookie gluten-cookie butter-cookie"),
        ("koekjes zonder noten en melk", "gluten-cookie"),
        ("noten- en melkvrije koekjes", "gluten-cookie"),
        ("cookies without nuts, milk or gluten", "butter-cookie"),
        ("cookies without gluten", "milk-cookie hazelnut-cookie nut-cookie butter-cookie"),
        ("jurk zonder mouwen en rood", "dress-red"),
        ("cookies without peanut butter", "milk-cookie hazelnut-cookie nut-cookie gluten-cookie butter-cookie"),
        ("goedkope tv", "tv"),
        ("tv in de aanbieding", "tv"),
        ("ucuz televizor satılır", "tv"),
        ("televizor qiyməti", "tv"),
        ("hoodie maat S", "hoodie-s"),
        ("hoodie maat XL", "hoodie-xl"),
        ("hoodie size XXL", "hoodie-xxl"),
        ("hoodie maat 2XL", "hoodie-xxl"),
        ("handschoenen maat L", "gloves-l"),
        ("gloves size extra large", "gloves-xl"),
        ("L ölçü əlcək", "gloves-l"),
        ("40 ölçü don", "dress-red"),
        ("halve liter melk", "milk-500"),
        ("anderhalve liter melk", "milk-1500"),
        ("yarım litr süd", "milk-500"),
        ("hoesje galaxy s24+", "case-plus"),
        ("galaxy s24 plus case", "case-plus"),
        ("c# book", "book-sharp"),
        ("c++", "book-plus"),
        ("BP-77420", "BP-77420-F"),
        ("77420", "BP-77420-F"),
        ("812345678901", "tv"),
        ("00812345678901", "tv"),
        ("kx-200 lamp", "lamp"),
    ],
)
def test_query_matches_only_the_expected_products(index, query, expected_ids):
    results = index.search(query, k=50, only_matches=True)
    assert (set(get_ids(results)), results.relaxed) == (set(expected_ids.split()), [])


@pytest.mark.parametrize(
    ("query", "expected_english"),
    [("goedkope tv", "tv"), ("budget planner", "budget planner"), ("cheap", "cheap"), ("nike free", "nike free")],
)
def test_english_has_no_condition_that_was_not_applied(index, query, expected_english):
    assert index.search(query).english == expected_english


@pytest.mark.parametrize(
    ("query", "expected_word"),
    [("jurk maat 38", "maat 38"), ("hoodie maat M", "maat m"), ("melk 2,5 liter", "2,5 liter")],
)
def test_relaxed_size_keeps_its_spacing(index, query, expected_word):
    assert index.search(query).relaxed == [expected_word]


@pytest.mark.parametrize(
    "query", ["tv boven 50 inch", "toys under 5", "gifts for women over 50", "jurk maat boven 40", "boek over 1945"]
)
def test_size_age_or_year_is_not_a_price(index, query):
    assert index.search(query).filters == []


def test_negated_price_range_is_reported_as_not_applied(index):
    results = index.search("raincoat not between $5 and $20")
    assert (results.english, results.filters) == ("raincoat", [])
    assert "not applied" in results.notes[0]


def test_symbol_is_ignored_in_an_index_without_symbol_terms(index_path, monkeypatch):
    monkeypatch.setattr(processor, "read_analyzer_version", lambda generation: 1)
    results = Index.open(index_path).search("galaxy s24+ case", only_matches=True)
    assert set(get_ids(results)) == {"case", "case-plus"}
