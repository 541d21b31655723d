"""The documented formats of each platform, beyond what the sample files have."""

import json
from pathlib import Path

import pytest
from catalog_samples import read_catalog, read_codes, read_field_values, write_records, write_text_file

from xsearch import XSearchError

IN_STOCK, SOLD_OUT = "in stock", "sold out"


def test_shopify_admin_rest_uses_stock_policy_publication_and_variant_image():
    def create_variant(number, management, policy, image_id=None):
        return {
            "id": number,
            "option1": f"C{number}",
            "option2": "S",
            "price": "9.00",
            "compare_at_price": "20.00",
            "inventory_quantity": 0,
            "inventory_management": management,
            "inventory_policy": policy,
            "image_id": image_id,
        }

    images = [
        {"id": n, "admin_graphql_api_id": f"gid://shopify/Image/{n}", "src": f"https://i/{n}.jpg"} for n in (7, 8)
    ]
    product = {"title": "Tee", "handle": "tee", "options": [{"name": "Color"}, {"name": "Size"}], "images": images}
    variants = [
        create_variant(1, "shopify", "deny"),
        create_variant(2, "shopify", "continue", 8),
        create_variant(3, None, "deny"),
    ]
    products = [
        product | {"id": 10, "published_at": "2020-01-01T00:00:00Z", "variants": variants},
        product | {"id": 20, "published_at": None, "variants": [create_variant(4, None, "deny")]},
    ]
    assert read_field_values(products, "price", "availability", "color", "size", "image") == {
        "1": (9, SOLD_OUT, "C1", "S", "https://i/7.jpg"),
        "2": (9, IN_STOCK, "C2", "S", "https://i/8.jpg"),
        "3": (9, IN_STOCK, "C3", "S", "https://i/7.jpg"),
    }


def test_shopify_public_json_uses_the_available_flag():
    variants = [
        {"id": 1, "option1": "S", "price": "5.00", "available": False, "featured_image": {"src": "https://i/s.jpg"}},
        {"id": 2, "option1": "M", "price": "6.00", "available": True, "featured_image": None},
    ]
    product = {"id": 9, "title": "Tee", "options": [{"name": "Size"}], "images": [{"src": "https://i/p.jpg"}]}
    assert read_field_values([product | {"variants": variants}], "price", "availability", "size", "image") == {
        "1": (5, SOLD_OUT, "S", "https://i/s.jpg"),
        "2": (6, IN_STOCK, "M", "https://i/p.jpg"),
    }


def test_shopify_storefront_names_options_and_has_one_description():
    variant = {
        "id": "v",
        "title": "Red / S",
        "availableForSale": True,
        "quantityAvailable": 0,
        "price": {"amount": "5.0", "currencyCode": "CAD"},
    }
    other_variant = variant | {"id": "w", "quantityAvailable": 3}
    product = {
        "id": "p",
        "title": "Tee",
        "description": "Soft",
        "descriptionHtml": "<p>Soft</p>",
        "options": [{"name": "Color"}, {"name": "Size"}],
        "variants": {"nodes": [variant, other_variant]},
    }
    values = read_field_values([product], "description", "currency", "availability", "color", "size")
    assert values["v"] == ("Soft", "CAD", IN_STOCK, "Red", "S")


def test_shopify_bulk_output_is_read():
    def create_variant(number, parent_number, is_tracked):
        return {
            "id": f"gid://shopify/ProductVariant/{number}",
            "price": "5.00",
            "inventoryQuantity": 0,
            "inventoryItem": {"tracked": is_tracked},
            "selectedOptions": [{"name": "Size", "value": f"S{number}"}],
            "__parentId": f"gid://shopify/Product/{parent_number}",
        }

    lines = [
        {"id": "gid://shopify/Product/1", "title": "Tee", "status": "ACTIVE", "onlineStoreUrl": "https://s/tee"},
        create_variant(11, 1, is_tracked=True),
        create_variant(12, 1, is_tracked=False),
        {"id": "gid://shopify/Product/2", "title": "Secret", "status": "DRAFT"},
        create_variant(21, 2, is_tracked=True),
    ]
    Path("bulk.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert list(read_field_values("bulk.jsonl", "size", "availability", "link").values()) == [
        ("S11", SOLD_OUT, "https://s/tee"),
        ("S12", IN_STOCK, "https://s/tee"),
    ]


def test_wix_version_3_has_variant_prices_and_media_rows():
    export = write_text_file("""
    handle | fieldType | name | visible | categorySlugs | media     | price | strikethroughPrice | inventory    | productOptionName1 | productOptionChoices1
    tee    | PRODUCT   | Tee  | TRUE    | tank-tops;new |           |       |                    |              | Color              | #000:Black;#fff:White
    tee    | VARIANT   |      | TRUE    |               |           | 10    | 30                 | IN_STOCK     | Color              | Black
    tee    | VARIANT   |      | TRUE    |               |           | 12    |                    | OUT_OF_STOCK | Color              | White
    tee    | MEDIA     |      |         |               | a~mv2.png |       |                    |              |                    |
    tee    | MEDIA     |      |         |               | b~mv2.png |       |                    |              |                    |
    mug    | PRODUCT   | Mug  | TRUE    |               |           | 5     |                    | 0            | Color              | #000:Black;#fff:White
    """)
    image = "https://static.wixstatic.com/media/a~mv2.png"
    assert read_field_values(export, "price", "availability", "color", "category", "image") == {
        "tee:Black": (10, IN_STOCK, "Black", ["tank tops", "new"], image),
        "tee:White": (12, SOLD_OUT, "White", ["tank tops", "new"], image),
        "mug": (5, SOLD_OUT, ["Black", "White"], None, None),
    }


def test_squarespace_sale_price_applies_only_when_on_sale():
    export = write_text_file("""
    Product ID [Non Editable] | Title  | SKU | Price | Sale Price | On Sale | Visible | Categories      | Hosted Image URLs
    a                         | Tee    | S   | 20    | 15         | Yes     | Yes     | /tops/tank-tops | https://i/1.jpg https://i/2.jpg
                              |        | M   | 20    | 15         | No      |         |                 |
    b                         | Secret | X   | 20    | 0          | No      | No      |                 |
                              |        | Y   | 20    | 0          | No      |         |                 |
    """)
    assert read_field_values(export, "price", "category", "image") == {
        "S": (15, "tops > tank tops", "https://i/1.jpg"),
        "M": (20, "tops > tank tops", "https://i/1.jpg"),
    }


@pytest.mark.parametrize(
    "header",
    [
        "Product ID | Name | Reference | Category | Price (tax excl.) | Price (tax incl.) | Quantity | Status",
        "ID | Name | Reference | Category | Base price | Final price | Quantity | Status",
        "ID | Nom | Référence | Catégorie | Montant HT | Montant TTC | Quantité | État",
    ],
)
def test_prestashop_list_export_uses_the_price_with_tax(header):
    export = write_text_file(
        f"{header}\n1 | Mug | M1 | Home | 10.000000 | €12.10 | 3 | 1\n2 | Cup | C1 | Home | 5 | €6.05 | 3 | 0"
    )
    assert read_field_values(export, "title", "price", "currency", "category") == {"1": ("Mug", 12.1, "EUR", "Home")}


def test_prestashop_template_applies_discounts_and_searches_features():
    record = {
        "Product ID": "1",
        "Active (0/1)": "1",
        "Name *": "Desk",
        "Price tax excluded": "100",
        "Unit price": "2",
        "Wholesale price": "40",
        "On sale (0/1)": "0",
        "Discount amount": "15",
        "Feature(Name:Value:Position)": "Wood:Oak:0,Width:60,5 cm:1,Legs:4",
    }
    product = read_catalog(write_records([record])).products["1"]
    assert (product.fields["price"], product.texts.tags) == (85, "Oak, 60,5 cm, 4")


@pytest.mark.parametrize(
    "header",
    [
        "TITLE | PRICE | CURRENCY_CODE | IMAGE1 | VARIATION 1 NAME | VARIATION 1 VALUES | SKU",
        "TITEL | PREIS | WÄHRUNGSCODE | BILD1 | VARIATIONSNAME 1 | VARIATIONSWERT 1 | BESTANDSEINHEIT",
    ],
)
def test_etsy_ids_do_not_depend_on_row_order(header):
    rows = [
        f"{title} | 5.00 | EUR | https://i/1.jpg | Size | S,M | {skus}"
        for title, skus in [("Fox Tee", "F1,F2"), ("Owl Mug", ""), ("Red Cap", "C"), ("Blue Cap", "C")]
    ]
    expected = {"F1": ["F1", "F2"], "owl-mug": ["owl-mug"], "red-cap": ["red-cap", "C"], "blue-cap": ["blue-cap", "C"]}
    for ordered_rows in (rows, rows[::-1]):
        export = write_text_file("\n".join([header, *ordered_rows]))
        assert read_codes(export) == expected
    assert read_field_values(export, "size", "currency")["F1"] == (["S", "M"], "EUR")


def test_bigcommerce_variants_belong_to_the_preceding_product():
    options = "Type=Rectangle|Name=Size|Value=XSType=Swatch|Name=Color|Value=Silver[#cccccc]"
    product = {"Item": "Product", "Price": "20.00", "Retail Price": "50.00", "Sale Price": "0.00", "Is Visible": "TRUE"}
    export = write_records(
        [
            product
            | {
                "ID": "1",
                "Name": "Tee",
                "Inventory Tracking": "variant",
                "Categories": "23;18",
                "Product URL": "/tee/",
            },
            {"Item": "Variant", "ID": "1", "SKU": "T1", "Options": options, "Current Stock": "0"},
            {
                "Item": "Variant",
                "ID": "2",
                "SKU": "T2",
                "Options": "Type=Radio|Name=Size|Value=M",
                "Current Stock": "4",
                "Price": "25.00",
            },
            {"Item": "Image", "ID": "1", "Internal Image URL (Export)": "https://i/1.jpg"},
            product
            | {"ID": "2", "Name": "Cap", "Inventory Tracking": "none", "Current Stock": "0", "Sale Price": "15.00"},
            {"Item": "Variant", "ID": "3", "SKU": "C1", "Current Stock": "0", "Sale Price": "0.00"},
            product | {"ID": "3", "Name": "Secret", "Is Visible": "FALSE"},
        ]
    )
    assert read_field_values(export, "title", "price", "availability", "options", "image", "category", "link") == {
        "1:1": ("Tee", 20, SOLD_OUT, "XS / Silver", "https://i/1.jpg", None, None),
        "1:2": ("Tee", 25, IN_STOCK, "M", "https://i/1.jpg", None, None),
        "2:3": ("Cap", 15, IN_STOCK, None, None, None, None),
    }


def test_variant_row_without_a_product_row_is_refused():
    with pytest.raises(XSearchError, match="row 2: a variant must follow the row of its product"):
        read_catalog(write_records([{"Item": "Variant", "ID": "1", "Name": "", "Is Visible": ""}]))


def test_bigcommerce_legacy_rules_set_variant_prices():
    export = write_text_file("""
    Item Type | Product ID | Product Name                      | Product Code/SKU | Price      | Product Visible? | Track Inventory | Current Stock Level | Category
    Product   | 7          | Tee                               | T                | 20.00      | Y                | by option       | 0                   | Men/Tops;Sale
    SKU       | 1          | [RB]Size=S,[CS]Color=Blue:#0000FF | T-S              |            |                  |                 | 0                   |
    SKU       | 2          | [RB]Size=M,[CS]Color=Blue:#0000FF | T-M              |            |                  |                 | 2                   |
    SKU       | 7          | [RB]Size=L,[CS]Color=Blue:#0000FF | T-L              |            |                  |                 | 2                   |
    Rule      | 1          |                                   | T-M              | [FIXED]26  | Y                |                 |                     |
    Rule      | 2          | [RB]Size=L                        |                  | [ADD]10%   | Y                |                 |                     |
    Product   | 8          | Mug                               | M                | 5.00       | Y                | none            | 0                   | Home
    Product   | 9          | Secret                            | X                | 5.00       | N                | none            | 0                   | Home
    """)
    assert read_field_values(export, "title", "price", "availability", "options", "category") == {
        "7:1": ("Tee", 20, SOLD_OUT, "S / Blue", ["Men > Tops", "Sale"]),
        "7:2": ("Tee", 26, IN_STOCK, "M / Blue", ["Men > Tops", "Sale"]),
        "7:7": ("Tee", 22, IN_STOCK, "L / Blue", ["Men > Tops", "Sale"]),
        "8": ("Mug", 5, IN_STOCK, None, ["Home"]),
    }


def test_bigcommerce_api_counts_variant_stock_only_if_it_is_tracked():
    def create_product(number, tracking, quantity):
        variant = {
            "id": number * 10,
            "price": None,
            "inventory_level": 0,
            "option_values": [{"option_display_name": "Size", "label": "S"}],
        }
        return {
            "id": number,
            "name": "Tee",
            "price": 9,
            "is_visible": True,
            "inventory_tracking": tracking,
            "inventory_level": quantity,
            "categories": [3],
            "variants": [variant],
        }

    products = [create_product(1, "variant", 5), create_product(2, "product", 5), create_product(3, "none", 0)]
    assert read_field_values(products, "price", "size", "availability", "category") == {
        "10": (9, "S", SOLD_OUT, None),
        "20": (9, "S", IN_STOCK, None),
        "30": (9, "S", IN_STOCK, None),
    }


def test_feed_hides_expired_products_unless_all_have_expired():
    def read_ids(*dates):
        item = {"title": "Mug", "availability": "in stock", "image_link": "https://i/1.jpg"}
        return list(
            read_catalog([item | {"id": str(n), "expiration_date": day} for n, day in enumerate(dates)]).products
        )

    assert read_ids("2001-02-24T00:30-0800", "2999-01-01", None) == ["1", "2"]
    assert read_ids("2001-02-24T00:30-0800", "2001-03-01") == ["0", "1"]


def test_magento_searches_no_flags_or_private_attributes():
    attributes = (
        'cost=12.50,supplier=Wong,eco=Yes,has_options=0,skin_type="Dry, oily",quantity_and_stock_status=In Stock'
    )
    record = {
        "sku": "A",
        "product_online": "1",
        "name": "Cream",
        "additional_attributes": attributes,
        "base_image": "/a/b.jpg",
        "categories": "Winkel/Food, Drinks,Winkel/Food, Drinks/Tea\\/Coffee",
    }
    product = read_catalog(write_records([record])).products["A"]
    assert (product.texts.tags, product.fields.get("image")) == ("Dry, oily", None)
    assert product.fields["category"] == "Food, Drinks > Tea/Coffee"


@pytest.mark.parametrize(
    "header",
    [
        "Type | SKU | Name | Published | In stock? | Sale price | Regular price | Parent | Attribute 1 name | Attribute 1 value(s) | Attribute 1 visible",
        "Type | Artikelnummer | Naam | Gepubliceerd | Op voorraad? | Actieprijs | Reguliere prijs | Hoofd | Naam eigenschap 1 | Waarde eigenschap 1 | Zichtbare eigenschap 1",
        "Typ | Artikelnummer | Name | Veröffentlicht | Vorrätig? | Angebotspreis | Regulärer Preis | Übergeordnetes Produkt | Attribut 1 Name | Attribut 1 Wert(e) | Attribut 1 Sichtbar",
        "Тип | Артикул | Имя | Опубликован | Наличие | Акционная цена | Базовая цена | Родительский | Название атрибута 1 | Значения атрибутов 1 | Видимость атрибута 1",
        "Type | UGS | Nom | Publié | En stock ? | Tarif promo | Tarif régulier | Parent | Nom de l’attribut 1 | Valeur(s) de l’attribut 1 | Attribut 1 visible",
        "Tipo | SKU | Nombre | Publicado | ¿En inventario? | Precio rebajado | Precio normal | Superior | Nombre del atributo 1 | Valor(es) del atributo 1 | Atributo visible 1",
    ],
)
def test_woocommerce_headers_are_read_in_each_language(header):
    export = write_text_file(f"""ID | {header}
    1 | variable  | 4 | Tee     | 1  | 1 |   |    |   | Size     | S, M | 0
    2 | variation |   | Tee - S | 1  | 0 | 8 | 10 | 4 | Size     | S    | 0
    3 | simple    |   | Secret  | -1 | 1 |   | 10 |   |          |      |
    4 | simple    |   | Mug     | 1  | 1 |   | 5  |   | Supplier | Wong | 0
    """)
    assert read_catalog(export).schema.option_fields == ["size"]
    assert read_field_values(export, "title", "price", "availability", "options") == {
        "2": ("Tee - S", 8, SOLD_OUT, "S"),
        "4": ("Mug", 5, IN_STOCK, None),
    }


def test_webtoffee_variations_attributes_and_hidden_products():
    product = {"post_status": "publish", "post_parent": "0", "regular_price": "10", "stock_status": "instock"}
    attributes = {
        "attribute:pa_size": "S|M",
        "attribute_data:pa_size": "0|0|1",
        "attribute:Supplier": "Wong",
        "attribute_data:Supplier": "1|0|0",
        "attribute:Fabric": "Wool | Silk",
        "attribute_data:Fabric": "2|1|0",
    }
    images = "https://i/1.jpg ! alt : Tee ! title : | https://i/2.jpg"
    export = write_records(
        [
            product
            | attributes
            | {"ID": "1", "post_title": "Tee", "tax:product_cat": "Men > Tops|Sale", "images": images},
            product
            | {
                "ID": "2",
                "post_title": "Tee - S",
                "post_parent": "1",
                "meta:attribute_pa_size": "s",
                "stock_status": "outofstock",
            },
            product | {"ID": "3", "sku": "1", "post_title": "Protected", "post_password": "!!!"},
            product | {"ID": "4", "post_title": "Unlisted", "tax:product_visibility": "exclude-from-search|featured"},
            product | {"ID": "5", "post_title": "Mug", "tax:product_visibility": "exclude-from-catalog"},
        ]
    )
    assert read_field_values(export, "availability", "options", "size", "supplier", "category", "image") == {
        "2": (SOLD_OUT, "s / Wool, Silk", "s", None, ["Men > Tops", "Sale"], "https://i/1.jpg"),
        "5": (IN_STOCK, None, None, None, None, None),
    }
