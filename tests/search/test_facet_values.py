"""The values that a facet lists, and the conditions that select them."""

import pytest
from conftest import build_and_open_index, get_ids
from hypothesis import given, settings
from hypothesis import strategies as st

from xsearch import XSearchError, delete, upsert
from xsearch.index.dictionary_column import DictionaryColumnBuilder
from xsearch.index.doc_values import DocValues
from xsearch.index.value_keys import rank_keys
from xsearch.query.filter_parser import parse_condition
from xsearch.search.facets import count_facet
from xsearch.search.predicates import evaluate_condition

TEXT = st.lists(st.sampled_from([*"aAß1<>=!\"',()[] \n", "..", ", ", " > ", " & ", " in (", " is null"]), max_size=5).map("".join)  # fmt: skip
NUMBER = st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)
DATE = st.sampled_from(["2026-01-05", "2026-01-05T10:00:00", "2026-01-06 10:00:00"])
NUMERIC_TEXT = st.sampled_from(["1", "01", "1.0", "1,5", "5"])
SCALARS = [TEXT, NUMBER, DATE, NUMERIC_TEXT, st.booleans(), TEXT | NUMBER | st.booleans()]
COLUMNS = st.one_of([st.lists(st.none() | cell, min_size=1, max_size=6) for scalar in SCALARS for cell in (scalar, st.lists(scalar, max_size=3))])  # fmt: skip


def create_doc_values(name, cells):
    builder = DictionaryColumnBuilder()
    for row, cell in enumerate(cells):
        builder.add_cell(row, cell)
    return DocValues(name, builder.finish(len(cells)), len(cells))


@settings(max_examples=500)
@given(st.sampled_from(["brand", "category"]), COLUMNS)
def test_count_of_any_value_equals_the_rows_that_its_conditions_select(name, cells):
    field = create_doc_values(name, cells)
    facet = count_facet(field, None, None, limit=100)
    for value, count in zip(facet.values, facet.counts, strict=True):
        escaped_value = str(value).replace('"', '""')
        for text in (f'{name} in ("{escaped_value}")', f"{name}={value}"):
            assert evaluate_condition(parse_condition(text), field).sum() == count, text


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("brand", ["Acme", "ACME", "acme", "Zeta"], {"Acme": 3, "Zeta": 1}),
        ("brand", ["a  b", "A B", "A B", " "], {"A B": 3}),
        ("tags", [["sale", "Sale", "sale"], ["sale", "new"], []], {"sale": 2, "new": 1}),
        ("id", ["a", "A"], {"A": 1, "a": 1}),
        (
            "category",
            ["Coats", "Kids > Coats", "Coats, Hats"],
            {"Coats": 3, "Coats, Hats": 1, "Kids": 1, "Kids > Coats": 1},
        ),
        ("category", [["A > B"], ["A > C", "a > b"]], {"A": 2, "A > B": 2, "A > C": 1}),
        ("category", ["TV, Audio & Video > Cables"], {"TV, Audio & Video": 1, "TV, Audio & Video > Cables": 1}),
        ("category", ["Sale, Home & Garden", "Home & Garden"], {"Home & Garden": 2, "Sale, Home & Garden": 1}),
    ],
)
def test_facet_lists_the_expected_values(name, cells, expected):
    facet = count_facet(create_doc_values(name, cells), None, None, limit=10)
    assert list(zip(facet.values, facet.counts, strict=True)) == list(expected.items())


def test_keys_are_ranked_across_sorted_runs(monkeypatch):
    monkeypatch.setattr("xsearch.index.value_keys.KEYS_PER_SORTED_RUN", 2)
    assert rank_keys(list("dbeabc")).tolist() == [3, 1, 4, 0, 1, 2]


def test_ids_are_filtered_without_loading_their_doc_values():
    index = build_and_open_index([{"id": name, "title": "Mug"} for name in ["a", "B", "c,d", "e", "7", "gone"]])
    upsert([{"id": "New", "title": "Mug"}], "index")
    delete(["gone"], "index")
    index = index.refresh()
    expected_ids = {
        "id=a,b,x,gone,GONE": ["a", "B"],
        "id=c,d": ["c,d"],
        'id in ("C,D", new, 7)': ["c,d", "7", "New"],
        "id not in (a, B, e, New)": ["c,d", "7"],
        "id in ()": [],
    }
    assert {condition: get_ids(index.search(where=condition)) for condition in expected_ids} == expected_ids
    assert index._searcher.snapshot.get_loaded_doc_values("id") is None


@pytest.mark.parametrize("cells", [[5], ["text"]])
@pytest.mark.parametrize("text", ["size=<50", "size==", "size!=>5"])
def test_invalid_operator_is_refused_unless_it_starts_a_value(cells, text):
    with pytest.raises(XSearchError, match="is not a condition"):
        evaluate_condition(parse_condition(text), create_doc_values("size", cells))
