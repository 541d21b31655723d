"""Real exports, read without options."""

import pytest
from catalog_samples import read_catalog
from conftest import SHARED_DATA, requires_shared_data

from xsearch.catalog.importing.rows import assign_ids
from xsearch.catalog.importing.schema_detection import describe_schema, detect_schema
from xsearch.catalog.settings import CatalogSettings
from xsearch.readers.reader import read_table

pytestmark = requires_shared_data
DIRECTORY = SHARED_DATA / "exports-more"


@pytest.mark.parametrize(
    ("file_name", "platform", "product_count", "group_count", "option_fields"),
    [
        ("etsy-marvilusart.csv", "etsy", 92, 92, ["size", "color", "primary color", "finishes"]),
        ("facebook-template.csv", "product-feed", 1, 1, ["color", "size", "material", "pattern"]),
        ("prestashop-royo.csv", "prestashop", 48, 48, []),
        (
            "shopify-graphql-supermouth-cut.json",
            "shopify-api",
            149,
            30,
            ["flavor", "floss type", "type", "size", "configuration", "age"],
        ),
        ("shopify-json-jmikh.json", "shopify-api", 96, 25, ["size", "color"]),
        ("squarespace-webdesigner.csv", "squarespace", 109, 3, ["size", "color"]),
        ("wix-miss-tokyo.csv", "wix", 900, 146, ["size", "color", "choices"]),
        ("woo-webtoffee-success007.csv", "woocommerce-webtoffee", 49, 49, []),
    ],
)
def test_every_product_has_title_price_availability_and_usable_urls(
    file_name, platform, product_count, group_count, option_fields
):
    catalog = read_catalog(DIRECTORY / file_name)
    assert (catalog.schema.platform, catalog.schema.option_fields) == (platform, option_fields)
    assert (len(catalog.products), catalog.count_groups()) == (product_count, group_count)
    for product in catalog.products.values():
        assert {"title", "price", "availability"} <= product.fields.keys()
        assert "Default Title" not in product.fields.get("options", "")
        for url in filter(None, map(product.fields.get, ["image", "link"])):
            assert (url[:8], url.count("://"), url.count(" "), url.count(";")) == ("https://", 1, 0, 0)


def test_every_etsy_sku_is_searched():
    for product in read_catalog(DIRECTORY / "etsy-marvilusart.csv").products.values():
        assert set(product.fields["SKU"].split(",")) - {""} <= set(product.texts.codes.splitlines())


def test_prestashop_category_ids_are_no_category():
    fields = read_catalog(DIRECTORY / "prestashop-royo.csv").products["87"].fields
    assert (fields.get("category"), fields.get("link"), fields["price"]) == (None, None, 202.27)


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("wix-miss-tokyo.csv", "a Wix export; id: handleId and options; variants grouped by: handleId; text: name,"),
        ("shopify-json-jmikh.json", "id: variant.id; variants grouped by: id; text: title,"),
        ("shopify-json-jmikh.json", "stock: variant.inventory_quantity; drafts: status, published_at"),
        ("squarespace-webdesigner.csv", "id: SKU; variants grouped by: Product ID [Non Editable];"),
    ],
)
def test_summary_names_the_conventions(file_name, expected):
    rows = assign_ids(read_table(DIRECTORY / file_name), None)
    assert expected in describe_schema(rows.table, detect_schema(rows, CatalogSettings()))
