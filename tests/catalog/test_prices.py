"""Price parsing, decimal separators and sale dates."""

import datetime

import pytest
from catalog_samples import read_catalog, read_field_values
from hypothesis import given
from hypothesis import strategies as st

from xsearch import XSearchError


@pytest.mark.parametrize(
    ("price_texts", "expected"),
    [
        (["19.99 USD", "€ 5,-", "$1,299.00"], [(19.99, "USD"), (5, "EUR"), (1299, "USD")]),
        (["1.299,95", "3.840", "12,5"], [(1299.95, None), (3840, None), (12.5, None)]),
        (["3.840", "0.950"], [(3.84, None), (0.95, None)]),
        (["1 299,00 ₼", "4.50 - 9.00", "call us"], [(1299, "AZN"), (4.5, None), (None, None)]),
    ],
)
def test_price_strings_are_parsed_to_amount_and_currency(price_texts, expected):
    rows = [{"title": "Mug", "price": price} for price in price_texts]
    assert list(read_field_values(rows, "price", "currency").values()) == expected


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_prices_are_parsed_with_any_thousands_and_decimal_separator(amounts_in_cents, separators):
    amounts = [cents / 100 for cents in amounts_in_cents]
    separator_map = str.maketrans(",.", separators)
    rows = [{"title": "Mug", "price": f"{amount:,.2f}".translate(separator_map)} for amount in amounts]
    assert list(read_field_values(rows, "price").values()) == [(amount,) for amount in amounts]


def test_ambiguous_price_requires_decimal_option():
    rows = [{"title": "Mug", "price": "3.840"}, {"title": "Cup", "price": "12"}]
    with pytest.raises(XSearchError, match=r"row 1.*3\.840 or 3840.*--decimal"):
        read_catalog(rows)
    assert read_field_values(rows, "price", decimal=".")["1"] == (3.84,)
    assert read_field_values(rows, "price", decimal=",")["1"] == (3840,)


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%Y-%m-%dT%H:%M%z", "%d-%m-%Y", "%m/%d/%Y", "%d %B %Y"])
def test_sale_price_applies_only_until_its_end_date(date_format):
    year = datetime.date.today().year
    end_dates = {"expired": datetime.datetime(year - 1, 3, 25), "active": datetime.datetime(year + 1, 3, 4)}
    rows = [
        {"id": product_id, "title": "Mug", "price": 9, "sale price": 5, "sale end": end_date.strftime(date_format)}
        for product_id, end_date in end_dates.items()
    ]
    assert read_field_values(rows, "price") == {"expired": (9,), "active": (5,)}


def test_float_among_string_prices_keeps_its_value():
    rows = [{"id": "a", "title": "Mug", "price": 5.125}, {"id": "b", "title": "Cup", "price": "5,50"}]
    assert read_field_values(rows, "price") == {"a": (5.125,), "b": (5.5,)}
