"""Conditions, prices in queries, variants, facets, sorting and paging."""

import datetime
import re

import pytest
from conftest import build_and_open_index, get_ids, get_titles, run_cli_json, run_failing_cli
from hypothesis import given, settings
from hypothesis import strategies as st

from xsearch import Index, XSearchError, build_index

MUGS = [
    {"id": "a", "title": "Mug", "price": 5.0, "brand": "Acme", "tags": ["new", "red"], "added": datetime.date(2026, 1, 5), "sale": True, "cm": "8", "category": "Home > Cups"},
    {"id": "b", "title": "Mug", "price": 15.5, "brand": "Zeta, Inc", "tags": ["red"], "added": datetime.date(2026, 3, 1), "sale": False, "cm": "10", "category": "Home > Cups > Tall"},
    {"id": "c", "title": "Mug", "price": None, "brand": None, "tags": [], "added": None, "sale": None, "cm": None, "category": "Gifts"},
]  # fmt: skip


@pytest.fixture(scope="module")
def mug_index(tmp_path_factory):
    return build_and_open_index(MUGS, tmp_path_factory.mktemp("mugs"))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("price<15.5", "a"), ("price <= 15,5", "ab"), ("PRICE>5", "b"), ("price=5", "a"), ("price!=5", "bc"),
        ("price=5..15", "a"), ("price=6..", "b"), ("price in (5, 15.5)", "ab"), ("price is missing", "c"),
        ("price is not missing", "ab"), ("brand=acme", "a"), ("brand=Zeta, Inc", "b"), ("brand=Acme,Other", "a"),
        ('brand in (Acme, "Zeta, Inc")', "ab"), ("brand not in (Acme)", "bc"), ("brand=Nobody", ""), ("tags=red", "ab"),
        ("tags!=new", "bc"), ("tags is missing", "c"), ("added>=2026-02-01", "b"), ("added<=2026-01-05", "a"),
        ("sale=true", "a"), ("sale=no", "b"), ("cm>9", "b"), ("category=Home", "ab"), ("category=home > cups > tall", "b"),
        ("id in (a, c)", "ac"),
    ],
)  # fmt: skip
def test_condition_selects_the_expected_products(mug_index, condition, expected):
    assert "".join(sorted(get_ids(mug_index.search("mok", where=[condition])))) == expected


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("prize<5", 'Did you mean "price"'),
        ("price<cheap", 'needs a number such as 49.95, not "cheap"'),
        ("price=--5", "needs a number"),
        ("price<1,000", "needs a number"),
        ("brand<5", "holds text"),
        ("added<5/1/2026", "needs a date"),
        ("price", "not a condition"),
        ("price<", "not a condition"),
    ],
)
def test_invalid_condition_is_refused_with_its_cause(mug_index, condition, cause):
    assert cause in run_failing_cli("query", "mok", "--index", mug_index.get_info().path, "--where", condition)


@settings(max_examples=200)
@given(
    st.sampled_from(["price", "brand", "tags", "added", "sale", "cm", "category"]),
    st.text("<>=!.,()'\" in-+e012ab", max_size=12),
)
def test_any_condition_filters_or_is_refused(mug_index, column, rest):
    try:
        hit_ids = get_ids(mug_index.search("mok", where=[column + rest]))
    except XSearchError as error:
        assert column in str(error)
    else:
        assert set(hit_ids) <= set("abc")


@pytest.fixture(scope="module")
def ivf_index(ivf_index_path):
    return Index.open(ivf_index_path)


@settings(max_examples=60)
@given(
    st.sampled_from([1.03, 1.5, 2, 10, 45, 50, 99]),
    st.integers(1, 70),
    st.sampled_from(["jurk", "qulaqlıq", "lamp", "zzzz"]),
)
def test_filter_applies_before_top_k_selection(ivf_index, ivf_rows, limit, k, query):
    allowed = {row["id"] for row in ivf_rows if row["price"] < limit}
    hit_ids = get_ids(ivf_index.search(query, k=k, where=[f"price<{limit}"]))
    assert len(set(hit_ids)) == min(k, len(allowed))
    assert set(hit_ids) <= allowed


@settings(max_examples=25)
@given(st.integers(1, 40), st.sampled_from(["rode jurk", "qulaqlıq", "zwart"]))
def test_consecutive_pages_equal_one_large_page(ivf_index, size, query):
    pages = [hit for page in range(4) for hit in ivf_index.search(query, k=size, offset=page * size).hits]
    assert pages == ivf_index.search(query, k=4 * size).hits


@pytest.mark.parametrize(
    ("query", "filters"),
    [
        ("laptop onder 600 euro", ["price<=600"]),
        ("laptop tot €1.200", ["price<=1200"]),
        ("laptop tussen 300 en 700,50 euro", ["price>=300", "price<=700.5"]),
        ("vanaf 500 euro laptop", ["price>=500"]),
        ("600 manata qədər noutbuk", ["price<=600"]),
        ("noutbuk 500 manatdan baha", ["price>=500"]),
        ("noutbuk 300-700 azn arası", ["price>=300", "price<=700"]),
        ("laptop under $600", ["price<=600"]),
        ("laptop tot 15 inch", []),
        ("laptop max 90", []),
    ],
)
def test_price_in_the_query_becomes_a_filter(example_index, query, filters):
    results = example_index.search(query)
    assert results.filters == filters
    if filters:
        assert results.english == "laptop"
        assert get_ids(results) == get_ids(
            example_index.search("noutbuk" if "noutbuk" in query else "laptop", lang=results.language, where=filters)
        )
        assert "names no currency" in results.notes[0]
        assert example_index.search(query, query_price=False).filters == []


def test_comparing_currencies_adds_a_note():
    index = build_and_open_index(
        [{"id": price, "title": "Mug", "price": price} for price in ("5 EUR", "50 EUR", "5 USD")]
    )
    assert get_ids(index.search("mok onder 10 euro")) == ["5 EUR"]
    other = index.search("10 manata qədər fincan")
    assert (len(other), other.filters) == (3, [])
    assert "AZN was not applied" in other.notes[0]
    assert "EUR and USD" in index.search("mok", where=["price<10"]).notes[0]
    assert "EUR and USD" in index.search("mok", sort="price").notes[0]
    assert index.search("mok", where=["price<10", "currency=EUR"]).notes == []


def test_variants_are_one_hit_that_meets_every_condition():
    shirts = [
        {"id": f"s{style}-{size}-{color}", "item_group_id": f"s{style}", "title": f"Cotton Shirt {style}", "size": str(size), "color": color, "price": size}
        for style in range(12)
        for size in range(100)
        for color in ("Red", "Blue")
    ]  # fmt: skip
    index = build_and_open_index([*shirts, {"id": "k", "title": "Kettle"}])
    results = index.search("blauw overhemd maat 42", facets=["color"])
    assert [hit.partition("-")[2] for hit in get_ids(results)] == ["42-Blue"] * 10
    assert len(set(get_ids(results))) == 10
    assert (results.matches, results.facets) == (12, {"color": [{"value": "Blue", "count": 12}]})
    assert [hit.fields["options"] for hit in index.search("overhemd", k=12, where=["price>98", "color=red"])] == [
        "Red / 99"
    ] * 12
    assert len(index.search("overhemd", k=50)) == 13
    assert len(index.search("overhemd", k=50, group=False)) == 50
    assert not any(hit.startswith("s3-") for hit in get_ids(index.similar("s3-1-Red", k=20)))


def test_sold_out_product_ranks_below_an_identical_one():
    rows = [
        {"id": "gone", "title": "Kettle", "availability": "out_of_stock"},
        {"id": "here", "title": "Kettle", "availability": "in_stock"},
    ]
    assert get_ids(build_and_open_index(rows).search("waterkoker")) == ["here", "gone"]


def test_sorting_and_facets_cover_only_the_matches(example_index_path):
    response = run_cli_json(
        "query", "koptelefoon", "--sort", "-price", "--facet", "brand", "--index", example_index_path
    )
    prices = [hit["fields"]["price"] for hit in response["hits"]]
    assert prices == sorted(prices, reverse=True)
    assert all(re.search("Headphones|Headset|Earbuds", hit["fields"]["title"]) for hit in response["hits"])
    assert sum(count["count"] for count in response["facets"]["brand"]) == response["matches"] == len(prices) >= 3


def test_similar_returns_other_products_of_the_same_type(example_index, example_index_path):
    assert "Headphones" in get_titles(example_index.similar("AU-HP-001"))[0]
    assert "AU-HP-001" not in [
        hit["id"] for hit in run_cli_json("similar", "AU-HP-001", "--index", example_index_path)["hits"]
    ]
    assert 'no product with the id "nope"' in run_failing_cli("similar", "nope", "--index", example_index_path)


def test_too_many_hits_are_refused():
    build_index([{"id": number, "title": "Mug"} for number in range(10_001)], "index")
    with pytest.raises(XSearchError, match="limit is 10,000"):
        Index.open("index").search("mok", k=10_001)
