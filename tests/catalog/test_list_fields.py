"""Categories, brands, options and tags are imported and updated as the values that a facet shows."""

import json
from pathlib import Path

import pytest
from catalog_samples import read_catalog, read_field_values, write_records, write_text_file
from conftest import SHARED_DATA, requires_shared_data
from update_samples import MemoryCatalog

from xsearch.catalog.importing.separator_detection import describe_category_separators
from xsearch.catalog.schema import CatalogSchema

WOOCOMMERCE_ROW = {"ID": "1", "Type": "simple", "Name": "Soap", "In stock?": "1", "Regular price": "5"}
WEBTOFFEE_ROW = {"ID": "1", "post_title": "Soap", "regular_price": "5"}
WIX_ROW = {"handleId": "1", "fieldType": "Product", "name": "Soap"}
MAGENTO_ROW = {"sku": "1", "attribute_set_code": "Default", "name": "Soap"}
SQUARESPACE_ROW = {"SKU": "1", "Title": "Soap", "Hosted Image URLs": "", "Product URL": "soap"}
PRESTASHOP_ROW = {"Product ID": "1", "Name": "Soap", "Reference": "S", "Price tax excluded": "5"}
BIGCOMMERCE_ROW = {"Item Type": "Product", "Product ID": "1", "Product Name": "Soap", "Product Code/SKU": "S"}
SHOPIFY_ROW = {"Handle": "1", "Title": "Soap", "Variant Price": "5"}
PLAIN_ROW = {"id": "1", "title": "Soap"}
SEVERAL_PATHS = ["Home > Bath, Body & Hair", "Audio/Video"]
for_each_list_syntax = pytest.mark.parametrize(
    "row",
    [
        WOOCOMMERCE_ROW | {"Categories": r"Home, Home > Bath\, Body &amp; Hair, Audio/Video, Uncategorized"},
        WEBTOFFEE_ROW | {"tax:product_cat": "Home->Bath, Body &amp; Hair|Audio/Video"},
        WIX_ROW | {"collection": "Home > Bath, Body &amp; Hair;Audio/Video"},
        MAGENTO_ROW | {"categories": r"Default Category/Home/Bath, Body & Hair,Default Category/Audio\/Video"},
        BIGCOMMERCE_ROW | {"Category": r"Home/Bath, Body & Hair;Audio\/Video"},
        PLAIN_ROW | {"category": "Home » Bath, Body &amp; Hair | Audio/Video"},
        PLAIN_ROW | {"Categorie": "Home>Bath, Body & Hair; Audio/Video"},
    ],
    ids=["woocommerce", "webtoffee", "wix", "magento", "bigcommerce", "plain-bar", "plain-semicolon"],
)


def create_plain_rows(column, cells):
    return [{"id": str(number), "title": "Soap", column: cell} for number, cell in enumerate(cells, 1)]


def read_values(source, field):
    return [value for (value,) in read_field_values(source, field).values()]


@for_each_list_syntax
def test_several_categories_are_a_list_of_paths(row):
    assert read_values(write_records([row]), "category") == [SEVERAL_PATHS]


@pytest.mark.parametrize(
    ("row", "field", "expected"),
    [
        (SQUARESPACE_ROW | {"Categories": "/men/tank-tops, /sale"}, "category", ["men > tank tops", "sale"]),
        (PRESTASHOP_ROW | {"Categories (x,y,z...)": "Bath,Sale"}, "category", ["Bath", "Sale"]),
        (MAGENTO_ROW | {"categories": "Default Category"}, "category", None),
        (SHOPIFY_ROW | {"Type": "Uncategorized", "Product Category": "Bath"}, "category", "Bath"),
        (WOOCOMMERCE_ROW | {"Brands": r"Acme\, Inc., Zeta"}, "brand", ["Acme, Inc.", "Zeta"]),
        (PLAIN_ROW | {"brand": "Acme, Inc."}, "brand", "Acme, Inc."),
        (PLAIN_ROW | {"brand": "N/A"}, "brand", None),
        (PLAIN_ROW | {"brand": "NAN"}, "brand", "NAN"),
        (PLAIN_ROW | {"color": "Black &amp; White"}, "color", "Black & White"),
        (PLAIN_ROW | {"tags": "bath &amp; body, a|b"}, "tags", ["bath & body", "a|b"]),
        (PLAIN_ROW | {"tags": "bath &amp; body; new"}, "tags", ["bath & body", "new"]),
        (WEBTOFFEE_ROW | {"tax:product_tag": "detox|liver care"}, "tax:product_tag", ["detox", "liver care"]),
        (WEBTOFFEE_ROW | {"attribute:Fabric": "Wool | Silk"}, "fabric", ["Wool", "Silk"]),
        (
            WOOCOMMERCE_ROW | {"Attribute 1 name": "Size", "Attribute 1 value(s)": "1,5 L, 2 L"},
            "size",
            ["1,5 L", "2 L"],
        ),
    ],
)
def test_cell_gives_clean_values(row, field, expected):
    assert read_values(write_records([row]), field) == [expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["tv, audio & cameras > All Electronics", "tv, audio & cameras > Cameras"],
        ["Bath, Body & Hair", "Bath"],
        ["Home > Bath, Body & Hair > Soap", "Home > Bath"],
        ["Coats", "Coats, Hats", "Coats, Sale", "Bath, Body & Hair"],
        ["Audio/Video"],
        ["Audio/Video", "I/O module", "Cables"],
        ["TV > Audio/Video", "TV > Audio/Cables"],
        ["Screens >55 inch"],
    ],
)
def test_name_with_a_comma_or_a_slash_stays_whole(cells):
    assert read_values(write_records(create_plain_rows("category", cells)), "category") == cells


@pytest.mark.parametrize(
    ("cells", "expected", "expected_summary"),
    [
        (["Coats", "Coats, Hats"], [["Coats"], ["Coats", "Hats"]], ['several separated by ","']),
        (["Men > Tops, Men > Sale"], [["Men > Tops", "Men > Sale"]], ['several separated by ","']),
        (["Home/Mugs", "Home / Cups", "Sale"], ["Home > Mugs", "Home > Cups", "Sale"], ['levels separated by "/"']),
        (["A»B", "A -> B", "A >> B", "A &gt; B", "> A ›  B >"], ["A > B"] * 5, []),
        (["Uncategorized", "n/a", "Geen categorie", "Bath"], [None, None, None, "Bath"], []),
    ],
)
def test_separators_of_a_plain_table_follow_from_its_cells(cells, expected, expected_summary):
    export = write_records(create_plain_rows("category", cells))
    assert read_values(export, "category") == expected
    assert describe_category_separators(read_catalog(export).schema) == expected_summary


@pytest.mark.parametrize(
    "cell",
    [
        SEVERAL_PATHS,
        [{"id": 7, "name": path} for path in SEVERAL_PATHS],
        [["Home", "Bath, Body & Hair"], ["Audio/Video"]],
    ],
)
def test_json_list_has_one_path_per_item(cell):
    Path("export.json").write_text(json.dumps(create_plain_rows("categories", [cell])))
    catalog = MemoryCatalog(Path("export.json"))
    assert catalog.get_fields("1", "category") == (SEVERAL_PATHS,)
    assert catalog.upsert({"id": "1", "category": "Tea, Coffee"})["1"]["category"] == ["Tea, Coffee"]


def test_level_separator_does_not_change_the_searched_text():
    product = read_catalog(create_plain_rows("category", ["Home » Bath"])).products["1"]
    assert (product.fields["category"], product.fields["source_category"]) == ("Home > Bath", "Home » Bath")
    assert product.texts.category == "Home » Bath"


@for_each_list_syntax
def test_categories_round_trip_through_updates(row):
    export = write_records([row])
    catalog = MemoryCatalog(export)
    original_fields = catalog.products["1"].fields
    assert catalog.upsert_source(export) == {}
    assert catalog.upsert({"id": "1"} | original_fields) == {}
    assert catalog.upsert({"id": "1"} | original_fields | {"category": ", ".join(SEVERAL_PATHS)}) == {}

    paths = ["T-Shirts; Tops", *SEVERAL_PATHS]
    assert catalog.upsert({"id": "1"} | original_fields | {"category": paths})["1"]["category"] == paths
    assert catalog.products["1"].texts.category == ", ".join(paths)
    assert catalog.upsert({"id": "1"} | catalog.products["1"].fields) == {}
    assert catalog.upsert({"id": "1", "category": "Sale"})["1"]["category"] == ["Sale"]
    assert catalog.upsert({"id": "1", "category": []})["1"]["category"] is None
    catalog.upsert_source(export)
    assert catalog.products["1"].fields == original_fields


def test_update_with_several_categories_changes_no_other_product():
    catalog = MemoryCatalog(create_plain_rows("category", ["Bath", "Bath"]))
    assert catalog.upsert({"id": 1, "category": ["Bath", "Sale"]}) == {"1": {"category": ["Bath", "Sale"]}}
    assert catalog.upsert({"id": 1, "category": ["Sale"]}) == {"1": {"category": "Sale"}}


def test_schema_keeps_its_separators_and_loads_without_them():
    schema = read_catalog(create_plain_rows("category", ["Coats", "Coats, Hats"])).schema
    stored = json.loads(json.dumps(schema.to_dict()))
    assert CatalogSchema.from_dict(stored) == schema
    del stored["detected_substitutions"], stored["has_category_lists"]
    old_schema = CatalogSchema.from_dict(stored)
    assert (old_schema.detected_substitutions, old_schema.has_category_lists) == ({}, False)


def test_wix_variant_has_one_value_and_a_product_without_variants_a_list():
    option = {"productOptionName1": "Color", "productOptionDescription1": "Pink, white;#000:Black"}
    variant = {"handleId": "2", "fieldType": "Variant", "productOptionDescription1": "Pink, white"}
    export = write_records([WIX_ROW | option, WIX_ROW | option | {"handleId": "2"}, variant])
    assert read_values(export, "color") == [["Pink, white", "Black"], "Pink, white"]


@pytest.mark.parametrize(
    "row", [PLAIN_ROW | {"size": "S"}, WIX_ROW | {"productOptionName1": "Size", "productOptionDescription1": "S"}]
)
def test_update_sets_a_list_of_option_values(row):
    catalog = MemoryCatalog(write_records([row]))
    assert catalog.upsert({"id": 1, "size": ["M", "L"]}) == {"1": {"size": ["M", "L"], "options": "M, L"}}
    assert catalog.upsert({"id": "1"} | catalog.products["1"].fields) == {}


@pytest.mark.parametrize(
    ("row", "name", "field"),
    [
        (PLAIN_ROW | {"Maat": "S"}, "size", "maat"),
        (PLAIN_ROW | {"Maat": "S"}, "Größe", "maat"),
        (PLAIN_ROW | {"size": "S"}, "Maat", "size"),
        (PLAIN_ROW | {"Colour": "S"}, "color", "colour"),
        (SHOPIFY_ROW | {"Option1 Name": "Maat", "Option1 Value": "S"}, "size", "maat"),
    ],
)
def test_translated_option_name_sets_the_existing_option(row, name, field):
    catalog = MemoryCatalog(write_records([row]))
    (product_id,) = catalog.products
    catalog.upsert({"id": product_id, name: "M"})
    assert (catalog.get_fields(product_id, field, "options"), catalog.schema.option_fields) == (("M", "M"), [field])


def test_long_attribute_is_searched_but_is_an_option_only_of_a_variant():
    text = "Take two capsules once a day after a meal with a glass of water or as directed by your doctor"
    catalog = MemoryCatalog(
        write_text_file(f"""
        ID | Type      | Name | Regular price | Parent | Attribute 1 name | Attribute 1 value(s) | Attribute 2 name | Attribute 2 value(s)
        1  | simple    | Zinc | 5             |        | Use              | {text}               | Form             | Capsule
        2  | variable  | Sign |               |        | Use              | {text}               |                  |
        3  | variation | Sign | 5             | id:2   |                  |                      | Print            | {text}
        """)
    )
    assert catalog.get_fields("1", "options", "use", "other options") == ("Capsule", None, None)
    assert catalog.get_fields("3", "options", "print") == (text, text)
    assert text in catalog.products["1"].texts.tags
    catalog.upsert({"id": 1, "title": "Zinc Forte"})
    assert catalog.schema.option_fields == ["form", "print"]


@requires_shared_data
@pytest.mark.parametrize(
    ("file_name", "field", "expected"),
    [
        ("exports-more/wix-miss-tokyo.csv", "category", ["New Arrivals", "Tops", "Deals"]),
        ("exports-more/woo-webtoffee-success007.csv", "category", ["Legacy", "Weight Loss", "View All"]),
        ("exports-more/etsy-marvilusart.csv", "finishes", ["Glossy", "Matte"]),
        ("exports/woocommerce-sample.csv", "size", ["Large", "Medium", "Small"]),
        ("exports/shopify-bakery-padded.csv", "Flavor (product.metafields.shopify.flavor)", ["vanilla", "orange"]),
    ],
)
def test_real_export_has_lists_that_round_trip(file_name, field, expected):
    catalog = MemoryCatalog(SHARED_DATA / file_name)
    assert expected in [product.fields.get(field) for product in catalog.products.values()]
    assert catalog.upsert(*({"id": item.id} | item.fields for item in catalog.products.values())) == {}
