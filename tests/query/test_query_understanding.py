"""End-to-end tests of query understanding, through `Index.search`."""

import unicodedata

import pytest
from conftest import EXAMPLE_CATALOG, ROOT, build_and_open_index, get_ids, get_titles

from xsearch.readers.reader import read_table


@pytest.mark.parametrize(
    ("spellings", "expected_word"),
    [
        (["regenjas", "regen jas", "regen-jas", "REGENJAS"], "Raincoat"),
        (["stofzuiger", "stof zuiger", "stof-zuiger"], "Vacuum"),
        (["tandenborstel", "tanden borstel"], "Toothbrush"),
        (["koptelefoon", "koptelefon", "kopteelfoon"], "Headphones"),
        (["köynək", "koynek", "koynak", "köynәk", "köynǝk", unicodedata.normalize("NFD", "köynək"), "көйнәк"], "Shirt"),
        (["uşaq", "usaq", "ushaq", "ушаг"], "Kids"),
        (["çəkmə", "cekme", "chekme"], "Boots"),
        (["QULAQLIQ", "qulaqlıq", "qulaqliq"], "Headphones"),
        (["İŞIQ", "işıq", "isiq"], "Light"),
        (["şampun", "wampun", "shampun"], "Shampoo"),
        (["çanta", "4anta", "chanta"], "Bag"),
        (["IPHONE", "iphone", "iPhone"], "iPhone"),
    ],
)
def test_spelling_variants_return_the_same_results(example_index, spellings, expected_word):
    reference, *variant_results = (example_index.search(spelling, k=3) for spelling in spellings)
    assert expected_word in get_titles(reference)[0]
    for results in variant_results:
        assert (results.english, get_ids(results)) == (reference.english, get_ids(reference)), results.query


@pytest.mark.parametrize(
    ("query", "expected_words"),
    [
        ("hondenregenjas", "Dog Raincoat"),
        ("it üçün yağmurluq", "Dog Raincoat"),
        ("laptoptas", "Laptop Bag"),
        ("samsunq", "Samsung"),
        ("ayfon üçün adapter", "iPhone"),
        ("naushnik", "Headphones"),
        ("xolodilnik", "Fridge"),
        ("ik zoek een oplader voor mijn iphone", "Charger for iPhone"),
        ("gaming muis", "Gaming Mouse 16000"),
        ("headphnes", "Headphones"),
    ],
)
def test_top_hit_matches_the_query(example_index, query, expected_words):
    results = example_index.search(query)
    assert expected_words in get_titles(results)[0]
    assert not results.weak


@pytest.mark.parametrize(
    ("prefix", "expected_word"),
    [("koptel", "Headphones"), ("qulaql", "Headphones"), ("stofz", "Vacuum"), ("toothbr", "Toothbrush")],
)
@pytest.mark.parametrize("half_typed", [False, True])
def test_prefix_is_completed(example_index, prefix, expected_word, half_typed):
    assert expected_word in get_titles(example_index.search(prefix, half_typed=half_typed))[0]


def test_head_noun_match_ranks_first():
    index = build_and_open_index(
        ["Leather Phone Case", "Android Phone with Case", "Charger for Phone", "Slim Android Phone"]
    )
    assert get_titles(index.search("telefoon"))[0] == "Slim Android Phone"
    assert get_titles(index.search("telefoonhoesje"))[0] == "Leather Phone Case"


def test_id_query_ranks_its_product_first(example_index):
    for product_id in read_table(EXAMPLE_CATALOG).get_texts("id")[::7]:
        queries = [
            product_id,
            product_id.replace("-", "").lower(),
            product_id.replace("-", " "),
            f"ik zoek {product_id}",
        ]
        for query in queries:
            results = example_index.search(query, k=1)
            assert (get_ids(results), results.weak) == ([product_id], False), query


@pytest.mark.parametrize(
    "query", ["wh1000xm5 koptelefoon", "WH-1000XM5", "qulaqlıq wh 1000 xm5", "sku77b", "SKU-77-B qulaqlıq"]
)
def test_exact_model_number_outranks_similar_ones(query):
    skus_by_model = {"WH-1000XM4": "SKU-77-A", "WF-1000XM5": "SKU-78-B", "WH-1000XM5": "SKU-77-B", "WH-CH520": "SKU-7"}
    index = build_and_open_index(
        [
            {"id": row_id, "title": f"Sony {model} Wireless Headphones", "sku": sku}
            for row_id, (model, sku) in enumerate(skus_by_model.items())
        ]
    )
    assert get_ids(index.search(query))[0] == "2"


TITLES_WITH_SIZES = [
    "Cola Bottle 1L", "Cola Bottle 1.5L", "Cola Bottle 5L", "USB Stick 64 GB", "USB Stick 16 GB", "Smart TV 40 inch",
    'Smart TV 55"', "Smart TV 65 inch", "Football Size 6", "Football Size 4", "Flour 2 lb", "Flour 5 lb",
]  # fmt: skip


def test_sizes_match_across_spellings_and_units():
    index = build_and_open_index(TITLES_WITH_SIZES)
    for query, expected_title in {
        "cola 1,5 liter": "Cola Bottle 1.5L",
        "kola 1.5 litr": "Cola Bottle 1.5L",
        "cola 1500 ml": "Cola Bottle 1.5L",
        "usb stick 16gb": "USB Stick 16 GB",
        "tv 140 cm": 'Smart TV 55"',
        "televizor 165 sm": "Smart TV 65 inch",
        "voetbal maat 4": "Football Size 4",
        "futbol topu ölçü 6": "Football Size 6",
        "bloem 900 gram": "Flour 2 lb",
    }.items():
        assert get_titles(index.search(query))[0] == expected_title, query


@pytest.mark.parametrize(
    "query",
    [
        "koekjes zonder suiker",
        "suikervrije koekjes",
        "şəkərsiz peçenye",
        "sugar free cookies",
        "koekjes zonder toegevoegde suiker",
    ],
)
def test_negation_ranks_sugar_free_products_first(query):
    index = build_and_open_index(
        ["Sugar Cookies", "Brown Sugar Cookies", "Oat Cookies", "Sugar-Free Cookies", "Cane Sugar"]
    )
    assert get_titles(index.search(query))[:2] == ["Sugar-Free Cookies", "Oat Cookies"]


@pytest.mark.parametrize("query", ["snowboard geen burton", "burton olmayan snoubord", "snowboard without burton"])
def test_negated_brand_is_excluded(query):
    brands = ["Burton", "Nitro", "Burton", "Ride"]
    rows = [{"id": row_id, "title": "Freestyle Snowboard", "brand": brand} for row_id, brand in enumerate(brands)]
    results = build_and_open_index(rows).search(query)
    assert (sorted(get_ids(results)), results.weak) == (["1", "3"], False)


def test_negated_allergen_excludes_products_that_list_it():
    rows = [
        {"id": "a", "title": "Vanilla Cupcake", "allergens": "eggs; milk"},
        {"id": "b", "title": "Lemon Cupcake", "allergens": "milk"},
    ]
    index = build_and_open_index(rows)
    assert get_ids(index.search("egg-free cupcake")) == get_ids(index.search("cupcake zonder ei")) == ["b"]


def test_homograph_uses_the_sense_of_the_query_language():
    index = build_and_open_index(
        [
            "Baseball Cap",
            "Pet Bed",
            "Inflatable Boat",
            "Leather Boot",
            "Midi Skirt",
            "Rok Espresso Press",
            "Summer Dress",
            "Don Julio Tequila",
        ]
    )
    for query, lang, expected_title in [
        ("pet", "nl", "Baseball Cap"), ("pet", "en", "Pet Bed"), ("rode pet", "auto", "Baseball Cap"),
        ("boot", "nl", "Inflatable Boat"), ("boot", "en", "Leather Boot"), ("opblaasbare boot", "auto", "Inflatable Boat"),
        ("rok", "nl", "Midi Skirt"), ("don", "az", "Summer Dress"), ("qırmızı don", "auto", "Summer Dress"),
    ]:  # fmt: skip
        assert get_titles(index.search(query, lang=lang))[0] == expected_title, (query, lang)
    assert index.search("pet", prefer="nl").language == "nl"


def test_brand_in_the_catalog_is_not_spell_corrected():
    index = build_and_open_index(["Shampoo for Dry Hair", "Shampoo with Mint", "Shampoi Scalp Brush"])
    assert get_titles(index.search("shampoi"))[0] == "Shampoi Scalp Brush"


@pytest.mark.parametrize("query", ["xqzvw kjhgf", "helikopter", "vertolyot", "grafsteen", "???"])
def test_query_without_a_relevant_product_is_weak(example_index, query):
    assert example_index.search(query).weak


def test_weak_flag_has_low_false_positive_and_false_negative_rates(example_index):
    table = read_table(ROOT / "benchmarks/weak-queries.tsv")
    # The keys are the values of the `kind` column: in the catalog, not in the catalog, and random text.
    flags_by_kind = {"sold": [], "unsold": [], "nonsense": []}
    for code in ("en", "nl", "az"):
        for kind, text in list(zip(table.get_texts("kind"), table.get_texts(code), strict=True))[1::2]:
            flags_by_kind[kind].append(example_index.search(text).weak)
    weak_rates = {kind: sum(flags) / len(flags) for kind, flags in flags_by_kind.items()}
    assert weak_rates["sold"] < 0.15
    assert weak_rates["unsold"] > 0.7
    assert weak_rates["nonsense"] > 0.9
