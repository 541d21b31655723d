"""Totals, facets, sorting and paging, against a brute-force reference that starts from the unfiltered match set."""

import datetime
import random
from collections import Counter, defaultdict
from functools import cache

import pytest
from conftest import build_and_open_index, get_ids
from hypothesis import given, settings
from hypothesis import strategies as st

from xsearch import Index, XSearchError, delete, upsert

CATEGORIES = [
    "Home",
    "Home > Kitchen",
    "home>kitchen>Cups",
    "Kids > Home",
    "Kitchen",
    "Kids > Cups|Home > Kitchen",
    "Sale|Kids",
]
FIELDS = ["brand", "category", "price", "labels", "size", "added", "fragile"]
# The field of each condition, and the test that one of its values must pass.
PREDICATES = {
    "price<20": ("price", lambda price: price < 20),
    "price in (1..5, 3..9, 12.5, 30..)": ("price", lambda price: 1 <= price <= 9 or price == 12.5 or price >= 30),
    "brand=ACME": ("brand", lambda brand: brand.lower() == "acme"),
    'brand in (acme, "Zeta, Inc")': ("brand", lambda brand: brand.lower() in ("acme", "zeta, inc")),
    "labels=new": ("labels", lambda label: label.lower() == "new"),
    "category=Kitchen": ("category", lambda category: "kitchen" in category.lower()),
    "size=S,M": ("size", lambda size: size in ("S", "M")),
    "added>=2026-01-03": ("added", lambda date: date >= "2026-01-03"),
    "fragile=yes": ("fragile", bool),
}
ALL_HITS = 1000


def create_rows(generator, product_numbers):
    rows = []
    for number in product_numbers:
        product = {
            "item_group_id": f"g{number}",
            "title": f"{generator.choice(['Red', 'Blue'])} {generator.choice(['Mug', 'Mug', 'Kettle'])} {number}",
            "brand": generator.choice(["Acme", "Acme", "ACME", "Zeta, Inc", "zeta, inc", "Bo", None]),
            "category": generator.choice([*CATEGORIES, None]),
        }
        rows += [
            product
            | {
                "id": f"g{number}-{size}",
                "size": size,
                "price": generator.choice([None, 12.5, *range(1, 40, 3)]),
                "availability": generator.choice(["in_stock", "in_stock", "out_of_stock"]),
                "labels": generator.choices(["new", "New", "eco", "a, b"], k=generator.randrange(4)),
                "added": generator.choice([None, *(datetime.date(2026, 1, day) for day in range(1, 6))]),
                "fragile": generator.choice([True, False, None]),
            }
            for size in generator.sample(["S", "M", "L"], generator.randint(1, 3))
        ]
    return rows


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    """An index, and two of its state after updates: one with its fields loaded before them, and one opened after."""
    generator, path = random.Random(0), tmp_path_factory.mktemp("variants")
    rows = create_rows(generator, range(40))
    generator.shuffle(rows)
    index = build_and_open_index(rows, path)
    for field in FIELDS:
        index.search("", facets=FIELDS, sort=field)
    changes = [
        {"price": 77.25},
        {"brand": "BO"},
        {"brand": "Nu"},
        {"labels": ["ECO", "x"]},
        {"category": "Cups > Tall"},
    ]
    upsert([{"id": row["id"]} | generator.choice(changes) for row in rows[:25]], path)
    upsert(create_rows(generator, range(40, 45)), path)
    delete([row["id"] for row in rows[20:32]], path)
    return [index, index.refresh(), Index.open(path)]


@cache
def list_matches(index, query):
    """Return the unfiltered match set as hits, in catalog order."""
    hits = index.search(query, k=ALL_HITS, only_matches=True, group=False).hits
    assert hits
    return sorted(hits, key=lambda hit: index._searcher.snapshot.find_rows([hit.id]).item())


def list_values(hit, field):
    cell = hit.fields[field]
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def get_key(value):
    return " > ".join(map(str.strip, value.lower().split(">"))) if isinstance(value, str) else value


def get_product_id(hit, group):
    return hit.id.partition("-")[0] if group else hit.id


def filter_hits(hits, where, ignored_field=None):
    for field, predicate in map(PREDICATES.get, where):
        if field != ignored_field:
            hits = [hit for hit in hits if any(map(predicate, list_values(hit, field)))]
    return hits


def count_keys(hits, field, group):
    products_by_key, listed_keys = defaultdict(set), set()
    for hit in hits:
        keys = levels = list(map(get_key, list_values(hit, field)))
        if field == "category" and keys:
            paths = [path.split(" > ") for path in keys]
            keys = [" > ".join(path[: end + 1]) for path in paths for end in range(len(path))]
            levels = [level for path in paths for level in path]
        listed_keys.update(keys)
        for key in keys + levels:
            products_by_key[key].add(get_product_id(hit, group))
    return sorted(((key, len(products_by_key[key])) for key in listed_keys), key=lambda item: (-item[1], item[0]))


def sort_hits(hits, sort):
    if not sort:
        return sorted(hits, key=lambda hit: hit.fields["availability"] == "sold out")
    field, is_descending = sort.removeprefix("-"), sort.startswith("-")
    select_item = max if is_descending else min
    present = [hit for hit in hits if list_values(hit, field)]
    present.sort(key=lambda hit: select_item(map(get_key, list_values(hit, field))), reverse=is_descending)
    return present + [hit for hit in hits if not list_values(hit, field)]


def quote_value(value):
    return '"' + str(value).replace('"', '""') + '"'


snapshot_indexes = st.integers(0, 2)
queries = st.sampled_from(["", "mok", "rode mok"])
conditions = st.lists(st.sampled_from(list(PREDICATES)), max_size=3)


@settings(max_examples=150)
@given(snapshot_indexes, queries, conditions, st.booleans(), st.sampled_from([2, 100]))
def test_total_facets_and_stats_equal_the_reference(snapshots, snapshot_index, query, where, group, limit):
    index = snapshots[snapshot_index]
    matches = list_matches(index, query)
    results = index.search(query, k=1, where=where, facets=FIELDS, facet_limit=limit, group=group)
    assert results.matches == len({get_product_id(hit, group) for hit in filter_hits(matches, where)})
    assert results.weak == (results.matches == 0)
    for field in FIELDS:
        expected = count_keys(filter_hits(matches, where, field), field, group)[:limit]
        assert [(get_key(entry["value"]), entry["count"]) for entry in results.facets[field]] == expected
    prices = [price for hit in filter_hits(matches, where, "price") for price in list_values(hit, "price")]
    assert results.facet_stats == ({"price": {"min": min(prices), "max": max(prices)}} if prices else {})


@settings(max_examples=50)
@given(snapshot_indexes, queries, conditions, st.booleans(), st.sampled_from(FIELDS))
def test_facet_count_equals_the_total_of_its_filter(snapshots, snapshot_index, query, where, group, field):
    index = snapshots[snapshot_index]
    other_conditions = [condition for condition in where if PREDICATES[condition][0] != field]
    for entry in index.search(query, where=where, facets=[field], group=group).facets[field]:
        selection = [*other_conditions, f"{field} in ({quote_value(entry['value'])})"]
        assert index.search(query, k=1, where=selection, sort="price", group=group).matches == entry["count"]


@settings(max_examples=200)
@given(snapshot_indexes, queries, conditions, st.booleans(), st.data())
def test_sorted_page_equals_the_reference(snapshots, snapshot_index, query, where, group, data):
    index = snapshots[snapshot_index]
    sorts = [sign + field for field in ["title", *FIELDS] for sign in ("", "-")]
    sort = data.draw(st.sampled_from(sorts) if query else st.none() | st.sampled_from(sorts))
    k, offset = data.draw(st.sampled_from([1, 7, ALL_HITS])), data.draw(st.sampled_from([0, 0, 3, 30]))
    id_by_product = {}
    for hit in sort_hits(filter_hits(list_matches(index, query), where), sort):
        id_by_product.setdefault(get_product_id(hit, group), hit.id)
    results = index.search(query, k=k, offset=offset, where=where, sort=sort, group=group)
    assert get_ids(results) == list(id_by_product.values())[offset : offset + k]
    assert results.matches == len(id_by_product)
    assert all(hit.is_match for hit in results)


@settings(max_examples=40)
@given(snapshot_indexes, st.sampled_from(["mok", "rode mok"]), conditions, st.booleans(), st.integers(0, 30))
def test_matches_precede_related_products(snapshots, snapshot_index, query, where, group, offset):
    index = snapshots[snapshot_index]
    expected = {get_product_id(hit, group) for hit in filter_hits(list_matches(index, query), where)}
    hits = index.search(query, k=ALL_HITS, where=where, group=group).hits
    product_ids = [get_product_id(hit, group) for hit in hits]
    assert set(product_ids[: len(expected)]) == expected
    assert [hit.is_match for hit in hits] == [product_id in expected for product_id in product_ids]
    assert sorted(product_ids) == sorted(
        {get_product_id(hit, group) for hit in filter_hits(list_matches(index, ""), where)}
    )
    assert index.search(query, k=5, offset=offset, where=where, group=group).hits == hits[offset : offset + 5]
    assert index.search(query, k=ALL_HITS, where=where, group=group, only_matches=True).hits == hits[: len(expected)]


def test_label_is_the_most_frequent_spelling_of_the_snapshot(snapshots):
    for index in snapshots:
        row_counts = Counter(hit.fields["brand"] for hit in list_matches(index, "") if hit.fields["brand"])
        for entry in index.search("", facets="brand").facets["brand"]:
            spelling_counts = [count for brand, count in row_counts.items() if brand.lower() == entry["value"].lower()]
            assert row_counts[entry["value"]] == max(spelling_counts)


def test_browsing_lists_every_product_with_a_score_of_zero(snapshots):
    for index in snapshots:
        results = index.search(" ", k=ALL_HITS, group=False, explain=True)
        assert results.matches == len(set(get_ids(results))) == len(index)
        assert {hit.score for hit in results} == {0}
    assert get_ids(next(index.search_many(["", "mok"]))) == get_ids(index.search())


def test_facet_does_not_ignore_a_price_in_the_query(snapshots):
    for query in ("mok onder 10 euro", "onder 10 euro"):
        assert snapshots[0].search(query, where="price<2", facets="price").facet_stats["price"]["max"] == 10


def test_relaxed_words_are_the_last_note(snapshots):
    results = snapshots[0].search("paarse mok onder 10 euro").to_dict()
    assert results["relaxed"] == ["paarse"]
    assert results["notes"][-1] == 'No product matches every word, so the matches ignore "paarse".'


def test_thousands_of_matches_are_all_counted_and_sorted(monkeypatch):
    mugs = [
        {"id": f"m{price}", "title": "Mug", "price": price, "brand": "AB"[price % 2]} for price in range(3000, 0, -1)
    ]
    index = build_and_open_index(mugs)
    results = index.search("mok", k=3, sort="price", facets=["brand", "price"])
    assert (results.matches, get_ids(results)) == (3000, ["m1", "m2", "m3"])
    assert results.facets["brand"] == [{"value": "A", "count": 1500}, {"value": "B", "count": 1500}]
    assert results.facet_stats == {"price": {"min": 1, "max": 3000}}

    monkeypatch.setattr("xsearch.query.request.MAX_HITS", 100)
    assert get_ids(index.search("mok", offset=2999, sort="price")) == ["m3000"]
    assert get_ids(index.search("", offset=2999)) == ["m1"]
    assert get_ids(index.search("", offset=10**30)) == []
    with pytest.raises(XSearchError, match="limit is 100"):
        index.search("mok", offset=2999)
