import pytest

from xsearch.query.filter_parser import MAX_CONDITION_LENGTH, parse_condition, split_list
from xsearch.util.errors import XSearchError


@pytest.mark.parametrize(
    ("text", "column", "operator", "values", "is_negated"),
    [
        ("price<50", "price", "<", ("50",), False),
        ("price >= 9.95", "price", ">=", ("9.95",), False),
        ("price=10..50", "price", "=", ("10..50",), False),
        ("brand==Acme", "brand", "=", ("Acme",), False),
        ("brand!=Acme", "brand", "=", ("Acme",), True),
        ("brand <> 'Acme Tools'", "brand", "=", ("Acme Tools",), True),
        ('"shoe size"=42', "shoe size", "=", ("42",), False),
        ("brand in (Acme, Zeta)", "brand", "=", ("Acme", "Zeta"), False),
        ("brand NOT IN [Acme]", "brand", "=", ("Acme",), True),
        ("price is missing", "price", "missing", (), False),
        ("price is not null", "price", "missing", (), True),
    ],
)
def test_condition_is_parsed(text, column, operator, values, is_negated):
    condition = parse_condition(text)
    assert (condition.column, condition.operator) == (column, operator)
    assert (condition.values, condition.is_negated) == (values, is_negated)


def test_condition_text_is_normalized():
    assert parse_condition("  brand \n=  A\udcffB ").text == "brand = A?B"


@pytest.mark.parametrize("text", ["", "price", "price<", "<50", "price<<50", "brand in Acme"])
def test_invalid_condition_is_rejected(text):
    with pytest.raises(XSearchError, match="is not a condition"):
        parse_condition(text)


def test_condition_above_the_length_limit_is_rejected():
    longest_text = "a=".ljust(MAX_CONDITION_LENGTH, "b")
    assert parse_condition(longest_text).column == "a"
    with pytest.raises(XSearchError, match="the limit is 20,000"):
        parse_condition(longest_text + "b")


def test_quoted_list_items_may_contain_commas_and_quotes():
    assert split_list('Acme, "Zeta, Inc.", \'a,b\', "27"" screen"') == ("Acme", "Zeta, Inc.", "a,b", '27" screen')
