"""The roles of type names in titles and category paths."""

import pytest

from xsearch.taxonomy.categories import parse_category
from xsearch.taxonomy.mentions import find_mentions
from xsearch.taxonomy.thesaurus import Thesaurus

THESAURUS = Thesaurus.from_lines(
    [
        "accessory",
        "laptop < toy",
        "sleeve < accessory",
        "honey",
        "jar",
        "oil",
        "tuna",
        "oven",
        "olive",
        "hat",
        "scarf",
        "beanie < hat",
        "toy",
    ]
)


def get_identifiers(type_ids):
    return [THESAURUS.names[type_id][0] for type_id in type_ids]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Laptop Sleeve, Black", "laptop MODIFIER, sleeve HEAD"),
        ("Sleeve for 15 inch Laptop", "sleeve HEAD, laptop SECONDARY"),
        ("Laptop 14 inch Sleeve", "laptop INNER, sleeve HEAD"),
        ("Laptop 14 inch Silver", "laptop HEAD"),
        ("Laptop Core Ultra Edition Zen", "laptop INNER"),
        ("Laptop Riser", "laptop MODIFIER"),
        ("Honey 500g Jar", "honey HEAD, jar HEAD"),
        ("Tuna Chunks in Oil", "tuna INNER, oil SECONDARY"),
        ("Built In Oven", "oven HEAD"),
        ("Oil Free Tuna", "oil SECONDARY, tuna HEAD"),
        ("Acme for Men Wool Hat", "hat HEAD"),
        ("Wool Beanie Hat", "beanie HEAD"),
        ("2 Jar Steel 30 inch W Oven", "jar MODIFIER, oven HEAD"),
        ("Hat Olive", "hat HEAD, olive HEAD"),
        ("Hats & Scarves", "hat HEAD, scarf HEAD"),
        ("", ""),
    ],
)
def test_mentions_have_their_roles(title, expected):
    mentions = find_mentions(title, THESAURUS)
    assert ", ".join(f"{get_identifiers(mention.type_ids)[0]} {mention.role.name}" for mention in mentions) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Toys > Laptops", (["laptop"], True, ["toy"])),
        ("Laptops > Sale", (["laptop"], False, [])),
        ("Hats/Scarves", (["hat", "scarf"], False, [])),
        ("Laptops > Accessories", (["accessory"], False, [])),
        ("Toys > Accessories", ([], False, [])),
        ("Accessories > Hats", (["hat"], True, [])),
        ("New", ([], False, [])),
    ],
)
def test_category_names_its_deepest_types(path, expected):
    type_ids, names_one_type, upper_type_ids = parse_category(path, THESAURUS)
    assert (get_identifiers(type_ids), names_one_type, get_identifiers(upper_type_ids)) == expected
