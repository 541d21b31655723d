"""Platform profiles: what a shop system's export calls its columns, and what their cells mean.

Each profile is a file in `platforms`, and `platforms/generic.toml` documents the format.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from xsearch.catalog.cells.words import normalize_word
from xsearch.catalog.column_names import SUFFIX_WILDCARD, ColumnFinder, is_variant_column
from xsearch.catalog.substitutions import ITEM_SEPARATOR, Substitution
from xsearch.readers.records import VARIANT_COLUMN_PREFIX

PROFILES_DIRECTORY = Path(__file__).with_name("platforms")
GENERIC_PLATFORM_KEY = "generic"
# In a rule, this value matches any non-empty cell.
ANY_VALUE = "*"
# In a profile's list of column names or rules, this item stands for the generic profile's list.
_GENERIC_ITEMS = "..."


class Role(StrEnum):
    """What a column holds."""

    ID = "id"
    HANDLE = "handle"  # identifies a product whose variants are separate rows
    GROUP = "group"  # the value that the variants of a product share
    PARENT = "parent"  # a reference to the row of a variant's parent
    CHILDREN = "children"  # a parent's variants, as `sku=A,size=S|sku=B,size=M`
    MEMBERS = "members"  # references to the products that a grouped product consists of
    STORE_VIEW = "store_view"  # set in a row that only translates another row
    TITLE = "title"
    BRAND = "brand"
    CATEGORY = "category"
    DESCRIPTION = "description"
    TAGS = "tags"
    INGREDIENTS = "contains"
    OPTIONS = "options"  # an option that the column's name names, such as `size`
    OPTION_PAIRS = "option_pairs"  # the names and the values of several options
    OPTION_NAMES = "option_names"  # a product's list of options, which names its variants' numbered options
    VARIANT_TITLE = "variant_title"  # a nested variant's option values, as `Grey / S`
    ATTRIBUTES = "attributes"  # searched like tags, and stored as written
    SKU = "sku"
    CODES = "codes"
    IMAGE = "image"
    PRODUCT_IMAGE = "product_image"  # an image of the whole product, not of the row's variant
    IMAGE_ID = "image_id"  # selects a variant's image from its product's list of images
    LINK = "link"
    PRICE = "price"
    SURCHARGE = "surcharge"  # what a variant adds to its parent's price
    SALE_PRICE = "sale_price"
    DISCOUNT_AMOUNT = "discount_amount"
    DISCOUNT_PERCENT = "discount_percent"
    SALE_START = "sale_start"
    SALE_END = "sale_end"
    SALE_PERIOD = "sale_period"  # `START/END`
    EXPIRATION = "expiration"  # the last day on which the product is shown
    CURRENCY = "currency"
    AVAILABILITY = "availability"  # a word or a boolean
    STATUS = "status"  # counts as an availability column if it has words such as "sold out"
    STOCK = "stock"  # a quantity, or a word


class Condition(StrEnum):
    """What holds for a row that matches one of the condition's rules."""

    HIDDEN = "hidden"
    HIDDEN_UNLESS_VARIANT = "hidden_unless_variant"
    VARIANT_ROW = "variant_row"  # the row is a variant of the row that has the same handle
    CHILD_ROW = "child_row"  # the row is a variant of the nearest product row above it
    AUXILIARY_ROW = "auxiliary_row"  # the row only adds an image or a price to a row above it
    STOCK_BY_VARIANT = "stock_by_variant"  # the quantities of the product's variants count, and otherwise they do not
    UNTRACKED = "untracked"  # the shop does not track the product's stock, so it is always available
    BACKORDER = "backorder"  # the product is sold even without stock
    NOT_ON_SALE = "not_on_sale"
    SALE_PRICE_IS_PERCENTAGE = "sale_price_is_percentage"  # of the regular price
    DISCOUNT_IS_PERCENTAGE = "discount_is_percentage"


class Layout(StrEnum):
    """How a table represents the variants of a product."""

    ROWS = "rows"  # Each row is one record. It may refer to a parent row.
    FIRST_ROW = "first_row"  # A product's first row also holds the cells that all its variants share.
    NESTED = "nested"  # Each row repeats its product's cells, and has its own in the columns `variant.*`.


# A nested variant may have its own column for each of these roles, such as `variant.price`.
VARIANT_ROLES = frozenset(
    {
        Role.OPTIONS,
        Role.SKU,
        Role.CODES,
        Role.IMAGE,
        Role.LINK,
        Role.PRICE,
        Role.SALE_PRICE,
        Role.CURRENCY,
        Role.AVAILABILITY,
        Role.STOCK,
    }
)

# The accepted values by column. A row matches if each column has one of its values.
type Rule = dict[str, list[str]]


class OptionColumns(NamedTuple):
    """The columns of one option, such as `Option1 Name` and `Option1 Value`, or `attribute:Color`."""

    name: str
    value: str
    visibility: str | None = None  # false in this column makes the option private
    label: str | None = None  # the option's name, if it is in the header and not in a column

    def list_columns(self) -> list[str]:
        return [column for column in (self.name, self.value, self.visibility) if column]


class ColumnSubstitutions(NamedTuple):
    """Substitutions that apply, in order, to the columns with one of the names `columns`."""

    columns: list[str]
    steps: list[Substitution]


@dataclass(frozen=True)
class Platform:
    key: str  # the name of the profile's file, which an index stores
    name: str
    columns: dict[Role, list[str]]
    rules: dict[Condition, list[Rule]]
    # A table is this platform's export if it has a column from each of these lists.
    signature: list[list[str]] = field(default_factory=list)
    layout: Layout = Layout.ROWS
    numbered_options: list[OptionColumns] = field(default_factory=list)
    placeholder_option_values: list[str] = field(default_factory=list)  # written for a product without options
    decimal_separator: str | None = None  # applies if the file's numbers do not show it
    is_day_first: bool | None = None  # applies if the file's dates do not show it
    single_column_roles: list[Role] = field(default_factory=list)  # their columns are alternatives for the same text
    synonyms: dict[str, list[str]] = field(default_factory=dict)  # the translations of each column name
    substitutions: list[ColumnSubstitutions] = field(default_factory=list)
    option_keys: list[str] = field(default_factory=lambda: ["name", "value"])  # of an option that is an object
    option_pattern: str | None = None  # matches the groups `name` and `value` of each option in a text
    generated_id_column: str | None = None  # added to an export that has no ids

    @classmethod
    def from_key(cls, key: str) -> "Platform":
        return _load_platforms()[key]

    @classmethod
    def detect(cls, columns: Sequence[str]) -> "Platform":
        """Return the platform whose signature `columns` match, the longest one if several do."""
        matches = [platform for platform in list_platforms() if platform.matches_signature(columns)]
        return max(matches, key=lambda platform: len(platform.signature))

    def matches_signature(self, columns: Sequence[str]) -> bool:
        if self.layout is Layout.FIRST_ROW and any(map(is_variant_column, columns)):
            return False
        return all(map(ColumnFinder(columns, self.synonyms).find_columns, self.signature))

    def map_columns(self, columns: Sequence[str]) -> dict[Role, list[str]]:
        """Return those of `columns` that have each role, in order of preference."""
        finder = ColumnFinder(columns, self.synonyms)
        columns_by_role = {}
        for role in Role:
            names = self.columns.get(role, [])
            spellings = [*names, *(synonym for name in names for synonym in self.synonyms.get(name, ()))]
            variant_names = [VARIANT_COLUMN_PREFIX + name for name in spellings] if role in VARIANT_ROLES else []
            find_columns = finder.find_quantity_columns if role is Role.STOCK else finder.find_columns
            if role in (Role.PRICE, Role.SALE_PRICE):
                find_columns = finder.find_price_columns
            columns_by_role[role] = list(dict.fromkeys([*finder.find_columns(variant_names), *find_columns(names)]))
        title_columns = columns_by_role[Role.VARIANT_TITLE]
        columns_by_role[Role.OPTIONS] = [name for name in columns_by_role[Role.OPTIONS] if name not in title_columns]
        return columns_by_role

    def map_rules(self, columns: Sequence[str]) -> dict[Condition, list[Rule]]:
        """Return the rules that `columns` can match, in terms of those columns.

        A missing column counts as empty, unless the rule accepts nothing else: an export may simply omit that column.
        """
        finder = ColumnFinder(columns, self.synonyms)
        rules_by_condition: dict[Condition, list[Rule]] = {}
        for condition, rules in self.rules.items():
            for rule in rules:
                matches = [(finder.find_columns([name]), values) for name, values in rule.items()]
                mapped_rule = {
                    matched[0]: list(map(_normalize_rule_value, values)) for matched, values in matches if matched
                }
                if mapped_rule and all(matched or ("" in values and any(values)) for matched, values in matches):
                    rules_by_condition.setdefault(condition, []).append(mapped_rule)
        return rules_by_condition

    def map_numbered_options(self, columns: Sequence[str]) -> list[OptionColumns]:
        """Return the columns of each option. Those of one option have the same text in place of their wildcards."""
        finder = ColumnFinder(columns, self.synonyms)
        options: dict[str, OptionColumns] = {}
        for patterns in self.numbered_options:
            names = finder.find_wildcard_columns(patterns.name) if patterns.name else {}
            visibilities = finder.find_wildcard_columns(patterns.visibility) if patterns.visibility else {}
            for key, column in finder.find_wildcard_columns(patterns.value).items():
                # A header may have the name as a slug.
                label = key.lower().replace("-", " ").strip() if patterns.value.endswith(SUFFIX_WILDCARD) else None
                options.setdefault(column, OptionColumns(names.get(key, ""), column, visibilities.get(key), label))
        return list(options.values())

    def find_synonymous_options(self, name: str, option_names: Sequence[str]) -> list[str]:
        """Return those of `option_names` that are translations of the option `name`, as `maat` is of `size`."""
        name_finder, option_finder = ColumnFinder([name], self.synonyms), ColumnFinder(option_names, self.synonyms)
        known_names = Platform.from_key(GENERIC_PLATFORM_KEY).columns[Role.OPTIONS]
        return option_finder.find_columns([item for item in known_names if name_finder.find_columns([item])])

    def map_substitutions(self, columns: Sequence[str]) -> dict[str, list[Substitution]]:
        finder = ColumnFinder(columns, self.synonyms)
        steps_by_column: dict[str, list[Substitution]] = {}
        for names, steps in self.substitutions:
            for column in finder.find_columns(names):
                steps_by_column.setdefault(column, []).extend(steps)
        return steps_by_column


def list_platforms() -> list[Platform]:
    return list(_load_platforms().values())


def _normalize_rule_value(value: str) -> str:
    return value if value == ANY_VALUE else normalize_word(value)


@cache
def _load_platforms() -> dict[str, Platform]:
    profiles = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(PROFILES_DIRECTORY.glob("*.toml"))}
    return {key: _parse_profile(key, profile, profiles[GENERIC_PLATFORM_KEY]) for key, profile in profiles.items()}


def _parse_profile(key: str, profile: dict[str, Any], generic_profile: dict[str, Any]) -> Platform:
    """Return the platform of `profile`. An unknown key, role or condition raises an error."""
    columns, rules = (_inherit_lists(profile.get(name, {}), generic_profile[name]) for name in ("columns", "rules"))
    synonyms = dict(generic_profile["synonyms"])
    for name, spellings in profile.get("synonyms", {}).items() if profile is not generic_profile else ():
        synonyms[name] = [*spellings, *synonyms.get(name, ())]
    typed_items: dict[str, Any] = {
        "columns": {Role(role): names for role, names in columns.items()},
        "rules": {Condition(condition): items for condition, items in rules.items()},
        "layout": Layout(profile.get("layout", Layout.ROWS)),
        "numbered_options": [OptionColumns(**({"name": ""} | item)) for item in profile.get("numbered_options", ())],
        "single_column_roles": list(map(Role, profile.get("single_column_roles", ()))),
        "synonyms": synonyms,
        "substitutions": [
            ColumnSubstitutions(item["columns"], list(map(_parse_step, item["steps"])))
            for item in profile.get("substitutions", ())
        ],
    }
    return Platform(key, **(profile | typed_items))


def _parse_step(step: list[str] | dict[str, str]) -> Substitution:
    return Substitution(step["split"], ITEM_SEPARATOR) if isinstance(step, dict) else Substitution(*step)


def _inherit_lists(lists: dict[str, list[Any]], generic_lists: dict[str, list[Any]]) -> dict[str, list[Any]]:
    inherited_lists = dict(generic_lists)
    for key, items in lists.items():
        inherited_lists[key] = []
        for item in items:
            inherited_lists[key] += generic_lists[key] if item == _GENERIC_ITEMS else [item]
    return inherited_lists
