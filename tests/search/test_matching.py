"""Which products are in a query's match set."""

import shutil
from statistics import fmean

import pyarrow.parquet
import pytest
from conftest import SHARED_DATA, build_and_open_index, get_ids, requires_shared_data, run_cli_json, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from xsearch import Index, build_index, delete, upsert
from xsearch.indexing.index_writer import IndexWriter
from xsearch.vectors.searcher import VectorSearcher

PRODUCTS = {
    "laptop-1": ("Lenovo IdeaPad Slim 3 Laptop 15.6 inch 16GB", "Laptops", "Lenovo", ""),
    "laptop-2": ("Dell Inspiron Laptop 14 inch 8GB Silver", "Laptops", "Dell", ""),
    "sleeve": ("Laptop Sleeve", "Laptops", "Dell", ""),
    "stand": ("Aluminium Stand for Laptop", "Accessories", "Acme", ""),
    "backpack": ("Laptop Backpack, Grey", "Accessories", "Acme", "Fits a Lenovo."),
    "phone": ("Samsung Galaxy S24 Smartphone 128GB", "Phones", "Samsung", ""),
    "case": ("Samsung Galaxy S24 Case, Navy", "Accessories", "Samsung", ""),
    "sofa-1": ("Grey Velvet Sofa", "Living Room", "Acme", ""),
    "sofa-2": ("Brown Leather Couch", "Living Room", "Zeta", ""),
    "sofa-cover": ("Stretch Sofa Cover, Gray", "Living Room", "Zeta", ""),
    "heater": ("Nordholm DX 8", "Sale", "Nordholm", "Instant water heater for one tap."),
    "kettle": ("Glass Kettle 1.7L", "Kitchen", "Acme", "Cordless, with a limescale filter."),
    "mug": ("Coffee Mug", "Kitchen", "Zeta", ""),
    "bag": ("Canvas Tote Bag", "Sale", "Zeta", ""),
    "sleeping-bag": ("Down Sleeping Bag", "Sale", "Zeta", ""),
    "bread-1": ("Gluten Free Bread", "Bakery", "Zeta", ""),
    "bread-2": ("Farmhouse Bread", "Bakery", "Zeta", ""),
}
ROWS = [
    {"id": key, "title": title, "category": category, "brand": brand, "description": description, "price": 10 + index}
    for index, (key, (title, category, brand, description)) in enumerate(PRODUCTS.items())
]


@pytest.fixture(scope="module")
def index_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("matching")
    build_index(ROWS, directory / "categories")
    build_index([row | {"category": ""} for row in ROWS], directory / "titles")
    return {name: directory / name for name in ("categories", "titles")}


@pytest.fixture(scope="module", params=["categories", "titles"])
def index(index_paths, request):
    return Index.open(index_paths[request.param])


def find_match_ids(index, query, **options):
    return set(get_ids(index.search(query, k=1000, only_matches=True, **options)))


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        pytest.param("laptop", {"laptop-1", "laptop-2"}, id="accessories are not the thing"),
        pytest.param("laptop sleeve", {"sleeve"}, id="an accessory can be asked for"),
        pytest.param("laptop 14 inch", {"laptop-2"}, id="quantity"),
        pytest.param("laptop dell", {"laptop-2"}, id="the type need not come last"),
        pytest.param("settee", {"sofa-1", "sofa-2"}, id="synonyms"),
        pytest.param("leren bank", {"sofa-2"}, id="Dutch"),
        pytest.param("boz divan", {"sofa-1"}, id="Azerbaijani"),
        pytest.param("gray couch", {"sofa-1"}, id="spellings of an attribute"),
        pytest.param("blue case", {"case"}, id="kinds of an attribute"),
        pytest.param("wireless kettle", {"kettle"}, id="an attribute in the description"),
        pytest.param("water heater", {"heater"}, id="a type in the description"),
        pytest.param("bag", {"bag", "backpack"}, id="subtypes, but not every compound"),
        pytest.param("galaxy s24", {"phone"}, id="product line"),
        pytest.param("samsung", {"phone", "case"}, id="brand"),
        pytest.param("lenovo", {"laptop-1"}, id="a brand that a description only mentions"),
        pytest.param("sofa without leather", {"sofa-1"}, id="negation"),
        pytest.param("brood zonder gluten", {"bread-1"}, id="stated absence"),
    ],
)
def test_exact_matches(index, query, expected_ids):
    assert find_match_ids(index, query) == expected_ids
    results = index.search(query)
    assert (results.weak, results.relaxed) == (False, [])


def test_attribute_that_no_product_has_is_relaxed_and_named(index):
    results = index.search("roze leren bank", only_matches=True)
    assert (get_ids(results), results.relaxed, results.weak) == (["sofa-2"], ["roze"], False)


@pytest.mark.parametrize("query", ["koffie", "helikopter", "laptop charger"])
def test_type_that_the_shop_lacks_has_only_related_products(index, query):
    results = index.search(query, facets=["brand"])
    assert (results.matches, results.weak, results.facets) == (0, True, {"brand": []})
    assert [hit.is_match for hit in results] == [False] * 10


def test_accessory_with_the_attribute_does_not_replace_the_thing(index):
    results = index.search("grey laptop", only_matches=True)
    assert (set(get_ids(results)), results.relaxed) == ({"laptop-1", "laptop-2"}, ["grey"])


def test_filter_never_relaxes_an_attribute(index):
    results = index.search("grey sofa", where=["brand=Zeta"], facets=["brand"])
    assert (results.matches, results.weak, results.relaxed) == (0, True, [])
    assert results.facets == {"brand": [{"value": "Acme", "count": 1}]}


def test_related_score_is_capped_and_explained(index):
    hits = index.search("laptop", explain=True).hits
    assert [hit.is_match for hit in hits] == [True] * 2 + [False] * 8
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert [sum(hit.parts.values()) for hit in hits] == pytest.approx([hit.score for hit in hits], abs=0.002)


def test_updates_change_the_match_set_before_and_after_a_compaction(index_paths):
    shutil.copytree(index_paths["categories"], "index")
    titles = {"new-1": "Pink Corduroy Settee", "new-2": "Cushion for Sofa", "new-3": "Student Trombone"}
    upsert([{"id": key, "title": title} for key, title in titles.items()], "index")
    delete(["sofa-1"], "index")
    for _ in range(2):
        index = Index.open("index")
        assert find_match_ids(index, "sofa") == {"sofa-2", "new-1"}
        assert find_match_ids(index, "musical instrument") == {"new-3"}
        assert index.search("grey sofa").relaxed == ["grey"]
        IndexWriter("index").compact()


def test_categories_give_types_to_products_whose_titles_have_none():
    categories = {"Skis": ["Sin 7", "Kendo"], "Goggles": ["Tracker", "Greta"], "Ski Boots": ["Cruise"]}
    categories |= {"Boots": ["Ranger"], "Jackets": ["Flint"], "Jackets > Accessories": ["Nikwax"]}
    rows = [{"id": title, "title": title, "category": path} for path, titles in categories.items() for title in titles]
    index = build_and_open_index(rows)
    assert find_match_ids(index, "skibril") == {"Tracker", "Greta"}
    assert find_match_ids(index, "skis") == {"Sin 7", "Kendo"}
    assert find_match_ids(index, "jas") == {"Flint"}


def test_shop_need_not_name_its_specialty_on_each_product():
    titles = ["Red Mountain Bike", "Black Road Bike", "Bike Bell", "Brass Bell", "Folding Lock", "Road Tyre 700x28c"]
    index = build_and_open_index([*titles, "Helmet Rain Cover", "Commuter Helmet"])
    assert find_match_ids(index, "bell") == {"t2", "t3"}
    assert find_match_ids(index, "fietsslot") == {"t4"}
    assert find_match_ids(index, "bike tire") == {"t5"}
    assert find_match_ids(index, "helmet") == {"t7"}


def test_category_names_may_span_levels_or_list_several_types():
    rows = [("Pro Plan Adult Salmon", "Dog > Food"), ("Dog Food Chicken & Rice", ""), ("Salmon Pate", "Cat > Food")]
    rows += [("Leather Dog Collar", "Collars & Leads"), ("Retractable Leash", "Collars & Leads")]
    index = build_and_open_index([{"id": title, "title": title, "category": category} for title, category in rows])
    assert find_match_ids(index, "hondenvoer") == {"Pro Plan Adult Salmon", "Dog Food Chicken & Rice"}
    assert find_match_ids(index, "collar") == {"Leather Dog Collar"}


def test_missing_subtype_is_relaxed_to_its_type():
    index = build_and_open_index(["Floral Dress", "Linen Maxi Dress", "Wool Socks"])
    results = index.search("wedding dress", only_matches=True)
    assert (set(get_ids(results)), results.relaxed) == ({"t0", "t1"}, ["wedding"])


def test_subtype_with_a_category_beside_its_parent_is_kept_apart():
    def find_ids(subtype_category):
        rows = [{"id": "plain", "title": "Oak Desk", "category": "Desks"}]
        rows.append({"id": "standing", "title": "Electric Standing Desk", "category": subtype_category})
        index = build_and_open_index(rows)
        return find_match_ids(index, "desk"), find_match_ids(index, "standing desk")

    assert find_ids("Standing Desks") == ({"plain"}, {"standing"})
    assert find_ids("Desks > Standing Desks") == ({"plain", "standing"}, {"standing"})


def test_title_without_a_type_gets_that_of_similar_products():
    titles = [f"Canon EOS {model} DSLR Camera" for model in ("250D", "850D", "2000D", "90D")]
    index = build_and_open_index([*titles, "Canon EOS 4000D", "Strap for Canon EOS Camera", "Zorblax 9"])
    assert find_match_ids(index, "camera") == {"t0", "t1", "t2", "t3", "t4"}


def test_only_the_variant_with_the_attribute_matches():
    product = {"title": "Zip Hoodie", "description": "It comes in red and green.", "item_group_id": "hoodie"}
    rows = [product | {"id": color, "color": color} for color in ("Red", "Green")]
    index = build_and_open_index(rows)
    assert find_match_ids(index, "red hoodie", group=False) == {"Red"}


QUERIES = ["jurk", "kleding", "zwarte laptop", "paarse koptelefoon", "black", "vulkaan", "schoenen zonder leer"]


@pytest.fixture(scope="module")
def ivf_index(ivf_index_path):
    return Index.open(ivf_index_path)


@settings(max_examples=25)
@given(st.sampled_from(QUERIES), st.integers(0, 100), st.integers(1, 60), st.integers(0, 60))
def test_membership_and_order_depend_on_neither_filters_nor_paging(ivf_index, query, shelf, k, offset):
    where = [f"shelf<{shelf}"] if shelf < 90 else []
    all_matches = ivf_index.search(query, k=10_000, sort="price").hits
    expected_ids = {hit.id for hit in all_matches if not where or hit.fields["shelf"] < shelf}
    deep_results = ivf_index.search(query, k=120, where=where)
    assert [hit.is_match for hit in deep_results] == [hit.id in expected_ids for hit in deep_results]
    assert all(hit.is_match for hit in deep_results.hits[: len(expected_ids)])

    page = ivf_index.search(query, k=k, offset=offset, where=where, facets=["shelf"])
    assert (page.matches, page.weak) == (len(expected_ids), not expected_ids)
    assert page.hits == deep_results.hits[offset : offset + k]
    only_matches = ivf_index.search(query, k=k, offset=offset, where=where, only_matches=True)
    assert get_ids(only_matches) == [hit.id for hit in page if hit.is_match]


def test_request_with_facets_retrieves_once(ivf_index, monkeypatch):
    search, calls = VectorSearcher.search, []
    monkeypatch.setattr(VectorSearcher, "search", lambda *arguments: calls.append(1) or search(*arguments))
    results = ivf_index.search("paarse koptelefoon", facets=["shelf", "price"])
    assert (results.relaxed, len(calls)) == (["paarse"], 1)


def test_bench_reports_precision_recall_and_f1(index_paths):
    write_csv("queries.csv", [["query_id", "en"], ["q1", "laptop"], ["q2", "sofa"], ["q3", "mug"]])
    qrels = [["q1", "laptop-1", 2], ["q2", "sofa-1", 1], ["q2", "sofa-2", 1], ["q2", "mug", 1], ["q3", "mug", 0]]
    write_csv("qrels.csv", [["query_id", "id", "grade"], *qrels])
    (row,) = run_cli_json("bench", "matches", "queries.csv", "qrels.csv", "--index", index_paths["titles"])["matches"]
    assert row == {"language": "en", "queries": 2, "precision": 0.75, "recall": 0.833, "f1": 0.733}


@requires_shared_data
def test_real_export_has_exact_totals():
    index = build_and_open_index(SHARED_DATA / "exports/shopify-snowdevil.csv")
    totals = {
        query: index.search(query, sort="price").matches for query in ("jas", "muts", "skibril", "damesjas", "boots")
    }
    assert totals == {"jas": 24, "muts": 32, "skibril": 11, "damesjas": 7, "boots": 42}
    counts = {
        entry["value"]: entry["count"] for entry in index.search("burton", facets=["category"]).facets["category"]
    }
    assert counts["Gloves"] == index.search("burton", where=["category=Gloves"], only_matches=True).matches == 11


@requires_shared_data
@pytest.mark.parametrize(("dropped_columns", "min_f1"), [([], 0.93), (["category"], 0.83)])
def test_f1_on_product_types_reaches_the_minimum(dropped_columns, min_f1):
    directory = SHARED_DATA / "product-types"
    build_index(pyarrow.parquet.read_table(directory / "catalog.parquet").drop_columns(dropped_columns))
    rows = run_cli_json("bench", "matches", directory / "queries.parquet", directory / "qrels.parquet")["matches"]
    assert fmean(row["f1"] for row in rows if row["language"] != "en") >= min_f1
