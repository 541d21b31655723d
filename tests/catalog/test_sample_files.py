"""The small exports in tests/fixtures/catalogs, read without options."""

import datetime

import pytest
from catalog_samples import CASES_DIRECTORY, read_catalog, read_codes, read_field_values
from conftest import build_and_open_index, get_ids

from xsearch.catalog import interpreter, products

IN_STOCK, SOLD_OUT = "in stock", "sold out"
OFFER = ("title", "price", "availability")
# By file name: the fields that are compared, and their values for every product.
EXPECTED_VALUES = {
    "01-shopify-products-json.json": (
        (*OFFER, "color", "options"),
        {
            "11": ("Wool Beanie", 18, SOLD_OUT, "Grey", "Grey"),
            "12": ("Wool Beanie", 18, IN_STOCK, "Red", "Red"),
            "21": ("Canvas Tote", 25, IN_STOCK, None, None),
        },
    ),
    "02-wix.csv": (
        (*OFFER, "size"),
        {"product_a1:S": ("Linen Dress", 60, IN_STOCK, "S"), "product_a1:M": ("Linen Dress", 63.75, SOLD_OUT, "M")},
    ),
    "03-woo-post-columns.csv": (
        (*OFFER, "category", "link"),
        {"10": ("Fish Oil Capsules", 15, IN_STOCK, "Supplements", "https://shop.example/fish-oil")},
    ),
    "04-woo-localised.csv": (
        (*OFFER, "category"),
        {"31": ("Hooded Raincoat", 59.95, IN_STOCK, "Coats"), "32": ("Electric Kettle", 19.95, SOLD_OUT, "Kitchen")},
    ),
    "05-squarespace.csv": (
        (*OFFER, "size", "link"),
        {
            "ZH-S": ("Zip Hoodie", 40, SOLD_OUT, "S", None),
            "ZH-M": ("Zip Hoodie", 40, IN_STOCK, "M", None),
            "ZH-XL": ("Zip Hoodie", 46, IN_STOCK, "XL", None),
            "EM-1": ("Enamel Mug", 12, IN_STOCK, None, None),
        },
    ),
    "06-prestashop.csv": ((*OFFER, "brand"), {"1": ("Bathroom Mirror", 82.5, IN_STOCK, "Clara")}),
    "07-shopify-graphql.json": (
        (*OFFER, "options"),
        {
            "gid://shopify/ProductVariant/11": ("Mint Toothpaste", 4.5, SOLD_OUT, None),
            "gid://shopify/ProductVariant/21": ("Dental Floss", 2, IN_STOCK, "25 m"),
            "gid://shopify/ProductVariant/22": ("Dental Floss", 3.5, IN_STOCK, "50 m"),
        },
    ),
    "08-variant-stock-and-sale.json": (
        OFFER,
        {
            "b1-a": ("Leather Handbag", 150, SOLD_OUT),
            "s1-41": ("Suede Sneakers", 90, SOLD_OUT),
            "s1-42": ("Suede Sneakers", 90, IN_STOCK),
        },
    ),
    "09-one-empty-sku.csv": (
        ("title",),
        {"HS-1": ("Honey Shampoo",), "hair-mask": ("Hair Mask",), "LB-2": ("Lip Balm",)},
    ),
    "10-facebook-comment-row.csv": (OFFER, {"c1": ("Straw Hat", 22, IN_STOCK), "c2": ("Beach Towel", 18, SOLD_OUT)}),
    "11-etsy.csv": (
        ("title", "image", "size"),
        {
            "7741001": ("Fox Sweatshirt", "https://img.example/f.jpg", ["S", "M"]),
            "8852001": ("Owl Mug", "https://img.example/o.jpg", None),
            "9963001": ("Moon Poster", "https://img.example/m.jpg", None),
        },
    ),
    "nl.csv": (
        (*OFFER, "brand"),
        {"A1": ("Raincoat", 89.5, IN_STOCK, "Nordvik"), "A2": ("Desk Lamp", 24.5, SOLD_OUT, "Lumo")},
    ),
    "nl2.csv": ((*OFFER, "currency"), {"A1": ("Raincoat", 89.5, IN_STOCK, "EUR")}),
    "avail.csv": (("availability",), dict.fromkeys("12345", (SOLD_OUT,)) | {"6": (IN_STOCK,)}),
    "stock-thousands.csv": (("stock",), {"1": (1500,), "2": (5,), "3": (20,)}),
    "sorttext.csv": (
        ("rating", "added"),
        {"1": (10, "2026-01-31"), "2": (9, "2026-12-01"), "3": (None, "2026-06-15"), "4": (100, "2026-02-02")},
    ),
    "thousand.csv": (
        ("price", "currency"),
        {"1": (1299, None), "2": (5, None), "3": (0, None), "5": (1299, "EUR")} | dict.fromkeys("46789", (None, None)),
    ),
    "magento-bundle.csv": (("price", "category"), {"A": (34, ["Gear > Bags", "Sale"]), "B": (400, ["Gear > Kits"])}),
    "woo-escapes.csv": (("category", "volume", "material"), {"1": (["Home > Lamps, lights", "Sale"], "1,5 L", "Oak")}),
}


def set_today(monkeypatch, day):
    class FixedDate(datetime.date):
        @classmethod
        def today(cls):
            return cls.fromisoformat(day)

    monkeypatch.setattr(interpreter, "date", FixedDate)
    monkeypatch.setattr(products, "date", FixedDate)


@pytest.mark.parametrize("file_name", EXPECTED_VALUES)
def test_fields_have_expected_values(file_name):
    field_names, expected = EXPECTED_VALUES[file_name]
    assert read_field_values(CASES_DIRECTORY / file_name, *field_names) == expected


@pytest.mark.parametrize(
    ("file_name", "group_count"),
    [
        ("01-shopify-products-json.json", 2),
        ("02-wix.csv", 1),
        ("05-squarespace.csv", 2),
        ("07-shopify-graphql.json", 2),
        ("null.csv", 4),
    ],
)
def test_variants_are_grouped(file_name, group_count):
    assert read_catalog(CASES_DIRECTORY / file_name).count_groups() == group_count


@pytest.mark.parametrize(
    ("file_name", "product_id", "expected"),
    [
        ("11-etsy.csv", "7741001", ["7741001", "7741002"]),
        ("shopify-new-headers.csv", "mug:Oat", ["mug:Oat", "HC-1", "5784397765", "MPN-778", "mug"]),
        ("shopify-new-headers.csv", "mug:Moss", ["mug:Moss", "HC-2", "0784397766", "mug"]),
    ],
)
def test_codes_are_searched(file_name, product_id, expected):
    assert read_codes(CASES_DIRECTORY / file_name)[product_id] == expected


@pytest.mark.parametrize(
    ("file_name", "product_id", "expected"),
    [
        ("magento-bundle.csv", "A", "Red, Nike, Leather, Nylon"),
        ("woo-escapes.csv", "1", "1, 2, 3, 4, 1,5 L, Oak"),
        ("10-facebook-comment-row.csv", "c2", "summer, beach"),
    ],
)
def test_attributes_are_searched(file_name, product_id, expected):
    assert read_catalog(CASES_DIRECTORY / file_name).products[product_id].texts.tags == expected


def test_invisible_attributes_are_private():
    catalog = read_catalog(CASES_DIRECTORY / "woo-hidden-attr.csv")
    raincoat = catalog.products["1"]
    assert catalog.schema.option_fields == []
    assert raincoat.fields.keys().isdisjoint(["options", "other options", "supplier", "cost price"])
    assert list(filter(None, raincoat.texts)) == ["Raincoat", "1\nR1"]


@pytest.mark.parametrize(
    ("today", "expected_price"), [("2027-01-04", 34), ("2027-01-05", 30), ("2027-03-01", 30), ("2027-06-01", 30)]
)
def test_magento_dates_are_month_first_on_any_day(monkeypatch, today, expected_price):
    set_today(monkeypatch, today)
    assert read_field_values(CASES_DIRECTORY / "magento-dates.csv", "price") == {"A": (expected_price,)}


def test_google_structured_title_is_indexed_and_paused_product_is_hidden(monkeypatch):
    set_today(monkeypatch, "2027-01-05")
    assert read_field_values(CASES_DIRECTORY / "google-structured-title.xml", "title", "description", "price") == {
        "1": ("Hat", None, 20),
        "2": ("Wool coat", "Warm", 20),
        "4": ("Flash", None, 10),
    }


def test_text_columns_sort_as_numbers_and_dates():
    index = build_and_open_index(CASES_DIRECTORY / "sorttext.csv")
    assert get_ids(index.search("raincoat", sort="rating")) == ["2", "1", "4", "3"]
    assert get_ids(index.search("raincoat", sort="added")) == ["1", "4", "3", "2"]
