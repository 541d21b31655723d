"""The conventions that an import found in its file. An index stores them, and every update follows them."""

import re
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from xsearch.catalog.cells.column_types import ColumnFormat, ColumnType
from xsearch.catalog.cells.words import normalize_word
from xsearch.catalog.platform import ANY_VALUE, Condition, Layout, OptionColumns, Role, Rule
from xsearch.catalog.records import Cells
from xsearch.catalog.substitutions import Substitution, Substitutions, decode_cell
from xsearch.readers.table import format_cell

type ColumnsByField = dict[str, list[str]]

LINK_PLACEHOLDER_PATTERN = re.compile(r"\{([^{}]+)\}")
AMOUNT_ROLES = (Role.PRICE, Role.SURCHARGE, Role.SALE_PRICE, Role.DISCOUNT_AMOUNT, Role.DISCOUNT_PERCENT)
SALE_DATE_ROLES = (Role.SALE_START, Role.SALE_END, Role.SALE_PERIOD)
# The most frequent option names get one field each. The others share a single field, to limit the field count.
MAX_OPTION_FIELDS = 30
_SUBSTITUTION_KEYS = ("substitutions", "detected_substitutions")


@dataclass(frozen=True)
class CatalogSchema:
    """The attribute names are the stored keys, and so are part of the index format."""

    platform: str  # the key of the profile, which maps the columns that an update adds
    layout: Layout
    id_column: str | None  # None if the ids were generated from handles or row numbers
    parent_id_column: str | None  # in a layout whose rows also describe their parent
    group_column: str | None
    formats: dict[str, ColumnFormat]  # of every column, in the file's order
    roles: dict[Role, list[str]]  # the columns of each role, in order of preference
    rules: dict[Condition, list[Rule]]
    search_columns: ColumnsByField
    is_search_restricted: bool  # whether the user named the searched columns
    uninherited_columns: list[str]  # a variant never takes these cells from its parent
    numbered_options: list[OptionColumns]
    placeholder_option_values: list[str]
    option_keys: list[str]  # the keys of the name and the value, in an option that is an object
    option_pattern: str | None  # matches the groups `name` and `value` of each option in a text
    option_fields: list[str]
    decimal_separator: str | None  # of prices
    default_currency: str | None
    is_stock_tracked: bool  # whether a quantity of zero means sold out
    substitutions: dict[str, list[Substitution]]  # by column
    boilerplate: list[str]  # sentences of the descriptions that are not searched
    link_template: str | None
    include_hidden: bool
    # By column, the separators that were detected in categories and tags. They do not affect the searched text.
    detected_substitutions: dict[str, list[Substitution]] = field(default_factory=dict)
    has_category_lists: bool = False  # whether `category` is a list even for a product with one path

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "CatalogSchema":
        typed_items: dict[str, Any] = {
            "layout": Layout(stored["layout"]),
            "formats": {
                column: ColumnFormat(ColumnType(column_type), *conventions)
                for column, (column_type, *conventions) in stored["formats"].items()
            },
            "roles": {role: stored["roles"].get(role, []) for role in Role},
            "rules": {Condition(condition): rules for condition, rules in stored["rules"].items()},
            "numbered_options": [OptionColumns(*columns) for columns in stored["numbered_options"]],
        }
        for key in _SUBSTITUTION_KEYS:
            typed_items[key] = {
                column: [Substitution(*step) for step in steps] for column, steps in stored.get(key, {}).items()
            }
        return cls(**(stored | typed_items))

    def to_dict(self) -> dict[str, Any]:
        plain_items = {
            "formats": {column: list(column_format) for column, column_format in self.formats.items()},
            "roles": {role.value: columns for role, columns in self.roles.items() if columns},
            "rules": {condition.value: rules for condition, rules in self.rules.items()},
            "numbered_options": list(map(list, self.numbered_options)),
        }
        for key in _SUBSTITUTION_KEYS:
            plain_items[key] = {column: list(map(list, steps)) for column, steps in getattr(self, key).items()}
        return asdict(self) | plain_items

    @property
    def has_row_number_ids(self) -> bool:
        return not (self.id_column or self.roles[Role.HANDLE])

    @property
    def link_columns(self) -> list[str]:
        return LINK_PLACEHOLDER_PATTERN.findall(self.link_template or "")

    @property
    def has_grouped_products(self) -> bool:
        return bool(self.roles[Role.MEMBERS])

    @cached_property
    def has_packed_options(self) -> bool:
        """Whether a single cell may hold several options."""
        return bool(self.roles[Role.OPTION_PAIRS] or self.roles[Role.VARIANT_TITLE])

    @cached_property
    def pricing_roles(self) -> dict[str, Role]:
        """The role of each column that holds an amount, or a date that limits an offer."""
        roles = (*AMOUNT_ROLES, *SALE_DATE_ROLES, Role.EXPIRATION)
        return {column: role for role in roles for column in self.roles[role]}

    @cached_property
    def multivalued_columns(self) -> frozenset[str]:
        """The columns in which a list is kept as a list of plain values, whatever the column's type."""
        return frozenset(column for role in (Role.CATEGORY, Role.BRAND, Role.OPTIONS) for column in self.roles[role])

    def decode_first_cell(self, cells: Cells, role: Role) -> str:
        """Return the first non-empty cell of `role` as plain text."""
        return next(filter(None, (decode_cell(cells, column, self.substitutions) for column in self.roles[role])), "")

    def list_rule_columns(self, *conditions: Condition) -> list[str]:
        return [column for condition in conditions for rule in self.rules.get(condition, ()) for column in rule]

    def meets_condition(self, condition: Condition, cells: Cells) -> bool:
        """Return whether `cells` match one of the rules of `condition`."""
        return condition in self.rules and any(
            matches_rule(rule, cells, self.substitutions) for rule in self.rules[condition]
        )


def matches_rule(rule: Rule, cells: Cells, substitutions: Substitutions) -> bool:
    for column, values in rule.items():
        cell = decode_cell(cells, column, substitutions) if column in substitutions else cells.get(column)
        if not (normalize_word(cell) in values or (ANY_VALUE in values and format_cell(cell))):
            return False
    return True
