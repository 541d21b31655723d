import pytest

from xsearch.analysis.language import load_language
from xsearch.query.price_parser import PriceRange, extract_price_range

LANGUAGES = list(map(load_language, ["en", "nl", "az", "ru"]))


@pytest.mark.parametrize(
    ("query", "expected_text", "expected_range"),
    [
        ("kettle under $40", "kettle", PriceRange(None, 40, "USD", "en")),
        ("over 10 euros Red Kettle", "Red Kettle", PriceRange(10, None, "EUR", "en")),
        ("lamp between 20 and 35.50 gbp!", "lamp", PriceRange(20, 35.5, "GBP", "en")),
        ("bank onder de 1.250 euro", "bank", PriceRange(None, 1250, "EUR", "nl")),
        ("lamp tot €19,95 met kap", "lamp met kap", PriceRange(None, 19.95, "EUR", "nl")),
        ("fles vanaf € 5,-", "fles", PriceRange(5, None, "EUR", "nl")),
        ("70 manata qədər qırmızı çanta", "qırmızı çanta", PriceRange(None, 70, "AZN", "az")),
        ("Zentro™X under $40 lamp", "Zentro™X lamp", PriceRange(None, 40, "USD", "en")),
        ("under $40", "", PriceRange(None, 40, "USD", "en")),
    ],
)
def test_price_phrase_is_extracted(query, expected_text, expected_range):
    assert extract_price_range(query, LANGUAGES) == (expected_text, expected_range)


def test_longest_price_phrase_is_selected():
    assert extract_price_range("lamp from $10 to $20", LANGUAGES[:1]) == ("lamp", PriceRange(10, 20, "USD", "en"))


@pytest.mark.parametrize(
    "query", ["red  kettle", "puzzle under 6", "euro plug max 16", "2 euro coin", "lamp under 1.2.3 euro"]
)
def test_query_without_a_valid_price_phrase_is_unchanged(query):
    assert extract_price_range(query, LANGUAGES) == (query, None)


def test_only_the_listed_languages_are_matched():
    assert extract_price_range("bank onder 90 euro", LANGUAGES[::2]) == ("bank onder 90 euro", None)
