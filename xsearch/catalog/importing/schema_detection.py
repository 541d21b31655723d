"""Detect the conventions of a table, and describe them to the user."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np

from xsearch.catalog.cells.column_types import ColumnType
from xsearch.catalog.cells.numbers import tokenize_number, tokenize_price
from xsearch.catalog.column_names import find_header_currency
from xsearch.catalog.importing.column_formats import FormatDetector, find_verbatim_columns
from xsearch.catalog.importing.column_roles import (
    Roles,
    list_uninherited_columns,
    select_role_columns,
    select_search_columns,
)
from xsearch.catalog.importing.references import resolve_references
from xsearch.catalog.importing.rows import SourceRows, find_first_rows, iterate_cells
from xsearch.catalog.importing.separator_detection import describe_category_separators, detect_separators
from xsearch.catalog.options import read_cell_options, remove_long_attributes
from xsearch.catalog.platform import ANY_VALUE, Condition, Layout, Platform, Role, is_variant_column
from xsearch.catalog.pricing import REDUCTION_ROLES
from xsearch.catalog.records import Cells
from xsearch.catalog.relations import list_reference_columns, read_child_references, read_parent_reference
from xsearch.catalog.schema import LINK_PLACEHOLDER_PATTERN, MAX_OPTION_FIELDS, CatalogSchema
from xsearch.catalog.settings import CatalogSettings
from xsearch.catalog.standard_fields import DESCRIPTION, STANDARD_FIELDS
from xsearch.catalog.text import MAX_BOILERPLATE_SAMPLE_SIZE, find_boilerplate
from xsearch.catalog.text_fields import read_text_field
from xsearch.readers.spool import take_rows
from xsearch.readers.table import Table
from xsearch.util.errors import XSearchError

# Part of the name of a column that may hold prices.
_PRICE_NAME_PATTERN = re.compile(r"pri[cjsx]|preis|prezzo|precio|msrp|rrp|qiym|fiyat|цен|стоим", re.IGNORECASE)
_YEAR_PATTERN = re.compile(r"\d{4}")
# Leading cells that are examined to decide whether a column holds prices.
PRICE_SAMPLE_SIZE = 20
_OPTION_ROLES = (Role.OPTIONS, Role.OPTION_PAIRS, Role.OPTION_NAMES, Role.VARIANT_TITLE, Role.CHILDREN)


def detect_schema(rows: SourceRows, settings: CatalogSettings, keep_text: bool = False) -> CatalogSchema:
    """Return the conventions of `rows`. With `keep_text`, columns of text are not converted to other types."""
    table, platform = rows.table, rows.platform
    columns = table.data.column_names
    roles = select_role_columns(table, platform, settings)
    rules = platform.map_rules(columns)
    numbered_options = platform.map_numbered_options(columns)
    is_nested = not table.is_untyped and any(map(is_variant_column, columns))
    layout = Layout.NESTED if is_nested else platform.layout
    search_columns = select_search_columns(table, settings, roles)
    group_column = _select_group_column(rows, settings, roles, layout)

    detector = FormatDetector(table, platform, roles, settings.decimal)
    verbatim_columns = find_verbatim_columns(columns, roles).union(
        [rows.id_column or "", group_column or ""],
        settings.text_columns and [column for names in search_columns.values() for column in names],
        *(option.list_columns() for option in numbered_options),
        *(rule for condition_rules in rules.values() for rule in condition_rules),
    )
    schema = CatalogSchema(
        platform=platform.key,
        layout=layout,
        id_column=rows.id_column,
        parent_id_column=_select_parent_id_column(table, roles, layout),
        group_column=group_column,
        formats={column: detector.detect_format(column, column in verbatim_columns, keep_text) for column in columns},
        roles=roles,
        rules=rules,
        search_columns=search_columns,
        is_search_restricted=bool(settings.text_columns),
        uninherited_columns=list_uninherited_columns(columns, layout, roles, rules, numbered_options),
        numbered_options=numbered_options,
        placeholder_option_values=platform.placeholder_option_values,
        option_keys=platform.option_keys,
        option_pattern=platform.option_pattern,
        option_fields=[],
        decimal_separator=detector.decimal_separator,
        default_currency=settings.currency or _find_header_currency([*roles[Role.PRICE], *roles[Role.SALE_PRICE]]),
        is_stock_tracked=Condition.UNTRACKED in rules or _has_positive_quantity(table, roles[Role.STOCK]),
        substitutions=platform.map_substitutions(columns),
        boilerplate=[],
        link_template=settings.link and _resolve_link_template(table, settings.link),
        include_hidden=settings.include_hidden,
    )
    schema = detect_separators(table, schema)
    return replace(
        schema, option_fields=_find_option_fields(table, schema), boilerplate=_find_boilerplate(rows, schema)
    )


def _select_parent_id_column(table: Table, roles: Roles, layout: Layout) -> str | None:
    if layout is Layout.ROWS:
        return None
    candidates = roles[Role.HANDLE] + roles[Role.ID] if layout is Layout.NESTED else roles[Role.HANDLE]
    return next((column for column in candidates if not is_variant_column(column) and table.has_values(column)), None)


def _select_group_column(rows: SourceRows, settings: CatalogSettings, roles: Roles, layout: Layout) -> str | None:
    """Return the column whose value the variants of a product share, or None if there is no such column."""
    table = rows.table
    if settings.group_column:
        return table.require_column(settings.group_column)
    if layout is not Layout.ROWS:
        return None
    if column := next(filter(table.has_values, roles[Role.GROUP]), None):
        return column
    candidates = [column for column in roles[Role.ID] if column != rows.id_column and roles[Role.TITLE]]
    return next((column for column in candidates if _is_product_id_column(table, column, roles[Role.TITLE][0])), None)


def _is_product_id_column(table: Table, column: str, title_column: str) -> bool:
    """Return whether `column` has repeated values, and all rows with the same value have the same title."""
    first_occurrences = find_first_rows(table.get_strings(column))
    if (first_occurrences == np.arange(len(table))).all():
        return False
    titles = table.get_strings(title_column)
    return take_rows(titles, first_occurrences).equals(titles)


def _find_header_currency(columns: list[str]) -> str | None:
    return next(filter(None, map(find_header_currency, columns)), None)


def _has_positive_quantity(table: Table, columns: list[str]) -> bool:
    """A shop that does not track its stock exports zero for every product."""
    numbers = filter(None, (tokenize_number(text) for column in columns for text in table.iterate_values(column)))
    return any(number.digits.strip("0.,") and not number.digits.startswith("-") for number in numbers)


def _resolve_link_template(table: Table, template: str) -> str:
    """Return `template` with each placeholder spelled as its column is."""
    if not LINK_PLACEHOLDER_PATTERN.search(template):
        raise XSearchError(f'The link template "{template}" names no column. Write one in braces, such as {{id}}.')
    return LINK_PLACEHOLDER_PATTERN.sub(
        lambda match: match[0] if match[1] == "id" else f"{{{table.require_column(match[1])}}}", template
    )


def _find_option_fields(table: Table, schema: CatalogSchema) -> list[str]:
    """Return the most frequent names of public options."""
    columns = [column for option in schema.numbered_options for column in option.list_columns()]
    columns += [column for role in _OPTION_ROLES for column in schema.roles[role]]
    # Whether an option is private or too long depends on whether its row is a variant.
    has_attributes = schema.layout is Layout.ROWS and bool(schema.numbered_options)
    if has_attributes:
        columns += list_reference_columns(schema)
    name_counts: Counter[str] = Counter()
    last_names: Cells = {}
    for cells in iterate_cells(table, columns) if columns else ():
        # The names of numbered options may be only in the product's first row.
        last_names |= {option.name: cells[option.name] for option in schema.numbered_options if cells.get(option.name)}
        filled_cells = {column: cell for column, cell in cells.items() if cell not in (None, "")}
        is_variant = not has_attributes or bool(read_parent_reference(filled_cells, schema))
        name_counts.update(
            remove_long_attributes(read_cell_options(filled_cells, last_names, schema, is_variant)).keys()
        )
        for options in read_child_references(filled_cells, schema).values():
            name_counts.update(options.keys())
    names = (name for name, _ in name_counts.most_common() if name not in (*STANDARD_FIELDS, "id"))
    return list(islice(names, MAX_OPTION_FIELDS))


def _find_boilerplate(rows: SourceRows, schema: CatalogSchema) -> list[str]:
    table, columns = rows.table, schema.search_columns.get(DESCRIPTION, [])
    if not columns:
        return []
    # A sentence counts once per product, not once per variant.
    is_candidate = np.any([np.asarray(table.get_strings(column).is_valid()) for column in columns], axis=0)
    if key_column := schema.group_column or schema.parent_id_column:
        is_candidate &= find_first_rows(table.get_strings(key_column)) == np.arange(len(table))
    if parent_ids := resolve_references(rows, schema).parent_ids:
        is_candidate &= [product_id not in parent_ids for product_id in rows.iterate_ids()]
    candidates = np.flatnonzero(is_candidate)
    sample = table.select(columns).take(candidates[:: len(candidates) // MAX_BOILERPLATE_SAMPLE_SIZE + 1])
    return find_boilerplate([read_text_field(cells, DESCRIPTION, columns) for cells in sample.iterate_rows()])


def find_unused_price_columns(table: Table, schema: CatalogSchema) -> list[str]:
    """If no column is read as the price, return those that seem to hold prices."""
    if any(map(table.has_values, [*schema.roles[Role.PRICE], *schema.roles[Role.SALE_PRICE]])):
        return []
    columns = []
    for column in table.data.column_names:
        prices = list(map(tokenize_price, islice(table.iterate_values(column), PRICE_SAMPLE_SIZE)))
        has_currencies = all(price and price.currency for price in prices)
        if any(prices) and (has_currencies or _PRICE_NAME_PATTERN.search(column)):
            columns.append(column)
    return columns


def describe_schema(table: Table, schema: CatalogSchema) -> str:
    """Return the conventions as one line, without the columns that are empty."""

    def list_filled_columns(*roles: Role) -> list[str]:
        return [column for role in roles for column in schema.roles[role] if table.has_values(column)]

    def list_typed_columns(column_type: ColumnType) -> list[str]:
        return [column for column, column_format in schema.formats.items() if column_format.type is column_type]

    handle_columns = list_filled_columns(Role.HANDLE)[:1]
    generated_id = f"{handle_columns[0]} and options" if handle_columns else "none, so products are numbered from 1"
    search_columns = dict.fromkeys(column for columns in schema.search_columns.values() for column in columns)
    grouping_columns = [schema.group_column or schema.parent_id_column or ""]
    grouping_columns += list_filled_columns(Role.PARENT, Role.CHILDREN)
    if Condition.VARIANT_ROW in schema.rules:
        grouping_columns += handle_columns
    draft_columns = schema.list_rule_columns(Condition.HIDDEN, Condition.HIDDEN_UNLESS_VARIANT)
    # A column that a rule only requires to be filled says nothing by itself, unless it is the rule's only column.
    for rule in schema.rules.get(Condition.HIDDEN_UNLESS_VARIANT, ()):
        draft_columns = [column for column in draft_columns if len(rule) == 1 or rule.get(column) != [ANY_VALUE]]
    price_roles = (Role.PRICE, Role.SURCHARGE, *REDUCTION_ROLES)
    stock_note = [] if schema.is_stock_tracked or not list_filled_columns(Role.STOCK) else ["all zero, so not tracked"]
    # The order of day and month is irrelevant to dates that start with the year.
    date_orders = {
        schema.formats[column].is_day_first
        for column in list_typed_columns(ColumnType.DATE)
        if not _YEAR_PATTERN.match(next(table.iterate_values(column), ""))
    }
    names_by_topic = {
        "id": [schema.id_column or generated_id],
        "variants grouped by": [column for column in grouping_columns if column and table.has_values(column)],
        "text": list(filter(table.has_values, search_columns)),
        "categories": describe_category_separators(schema),
        "options": schema.option_fields,
        "price": list_filled_columns(*price_roles),
        "decimal separator": [f'"{schema.decimal_separator}"'] if schema.decimal_separator else [],
        "stock": list_filled_columns(Role.AVAILABILITY, Role.STOCK),
        "quantities": stock_note,
        "drafts": draft_columns + list_filled_columns(Role.EXPIRATION),
        "dates": ["day first" if order else "month first" for order in (True, False) if order in date_orders],
    }
    entries = [f"{topic}: {', '.join(dict.fromkeys(names))}" for topic, names in names_by_topic.items() if names]
    return "; ".join([Platform.from_key(schema.platform).name, *entries])
