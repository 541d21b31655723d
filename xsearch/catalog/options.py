"""Read a record's options, such as its size and color."""

import re
from typing import Any

from xsearch.catalog.cells.words import parse_boolean
from xsearch.catalog.platform import Role
from xsearch.catalog.records import OPTION_VALUES, Cells, ProductRecord
from xsearch.catalog.schema import CatalogSchema
from xsearch.catalog.substitutions import decode_cell
from xsearch.catalog.text_fields import read_values
from xsearch.readers.records import VARIANT_COLUMN_PREFIX
from xsearch.readers.table import format_cell

# The name of an option whose name cell is empty.
DEFAULT_OPTION_NAME = "option"
# The field that holds the options that have no field of their own.
OTHER_OPTIONS_FIELD = "other options"
# Joins the option values in the field `options`, and in the title of a variant.
OPTION_SEPARATOR = " / "

# An attribute with a longer value is a text, such as instructions for use, and not a choice.
MAX_ATTRIBUTE_LENGTH = 80  # characters

# A product that is offered in several sizes, and has no variant for each, has a list of them.
type OptionValue = str | list[str]
type Options = dict[str, OptionValue]


class LongAttribute(str):
    """The value of a product's attribute that is searched, but is too long to be displayed as an option."""


def remove_long_attributes(options: Options) -> Options:
    return {name: value for name, value in options.items() if type(value) is not LongAttribute}


def read_options(record: ProductRecord, parent: ProductRecord | None, schema: CatalogSchema) -> Options:
    """Return the public options by name: the record's own, then those that only its parent has."""
    options = read_cell_options(record.cells, parent.cells if parent else {}, schema, is_variant=parent is not None)
    options |= record.values.get(OPTION_VALUES, {})
    if parent:
        options |= {name: value for name, value in read_options(parent, None, schema).items() if name not in options}
    return {name: value for name, value in options.items() if value}


def read_cell_options(cells: Cells, parent_cells: Cells, schema: CatalogSchema, is_variant: bool) -> Options:
    """Return the public options in `cells`. Their names may be in `parent_cells`."""
    options = {
        column.lower().removeprefix(VARIANT_COLUMN_PREFIX): read_values(cells[column])
        for column in schema.roles[Role.OPTIONS]
        if column in cells
    }
    if schema.numbered_options:
        options |= _read_numbered_options(cells, parent_cells, schema, is_variant)
    if schema.has_packed_options:
        for column in schema.roles[Role.OPTION_PAIRS]:
            options |= _parse_option_pairs(cells.get(column), schema)
        options |= _read_title_options(cells, parent_cells, schema, options)
    return {name: value for name, value in options.items() if value not in schema.placeholder_option_values}


def _read_numbered_options(cells: Cells, parent_cells: Cells, schema: CatalogSchema, is_variant: bool) -> Options:
    options: Options = {}
    for index, (name_column, value_column, visibility_column, label) in enumerate(schema.numbered_options):
        if cells.get(value_column) is None:
            continue
        # A customer selects a variant by its own options, so they are public whatever their visibility.
        has_visibility = visibility_column and not is_variant
        if has_visibility and parse_boolean(decode_cell(cells, visibility_column or "", schema.substitutions)) is False:
            continue
        name = label or format_cell(cells.get(name_column) or parent_cells.get(name_column)).lower()
        name = name or "".join(_list_option_names(cells, parent_cells, schema)[index : index + 1])
        value = read_values(cells[value_column], schema.substitutions.get(value_column, ()))
        # A variant has one value of each option, whatever characters it has.
        options[name or DEFAULT_OPTION_NAME] = format_cell(value) if is_variant else _mark_long_attribute(value)
    return options


def _mark_long_attribute(value: OptionValue) -> OptionValue:
    length = len(value) if isinstance(value, str) else max(map(len, value))
    return LongAttribute(format_cell(value)) if length > MAX_ATTRIBUTE_LENGTH else value


def _list_option_names(cells: Cells, parent_cells: Cells, schema: CatalogSchema) -> list[str]:
    """Return the names in the product's list of options, whose items are names or objects."""
    for column in schema.roles[Role.OPTION_NAMES]:
        items = cells.get(column) or parent_cells.get(column)
        if isinstance(items, list):
            name_key, _ = schema.option_keys
            return [format_cell(item.get(name_key) if isinstance(item, dict) else item).lower() for item in items]
    return []


def _parse_option_pairs(cell: Any, schema: CatalogSchema) -> Options:
    """Return the options in a list of objects, or in a text that `schema.option_pattern` matches once per option."""
    pairs = []
    if isinstance(cell, list):
        name_key, value_key = schema.option_keys
        pairs = [(item.get(name_key), item.get(value_key)) for item in cell if isinstance(item, dict)]
    elif isinstance(cell, str) and schema.option_pattern:
        pairs = [(match["name"], match["value"]) for match in re.finditer(schema.option_pattern, cell)]
    return {format_cell(name).lower() or DEFAULT_OPTION_NAME: read_values(value) for name, value in pairs if value}


def _read_title_options(cells: Cells, parent_cells: Cells, schema: CatalogSchema, known_options: Options) -> Options:
    """Return the options in a variant's title, such as `Grey / S`, unless it only repeats `known_options`."""
    title = next(filter(None, (format_cell(cells.get(column)) for column in schema.roles[Role.VARIANT_TITLE])), "")
    values = title.split(OPTION_SEPARATOR)
    known_values = format_options(known_options).split(OPTION_SEPARATOR)
    if not title or set(values) <= set(known_values):
        return {}
    names = _list_option_names(cells, parent_cells, schema)
    if len(names) == 1:
        values = [title]
    if len(names) == len(values) and all(names):
        return {name: value for name, value in zip(names, values, strict=True) if name not in known_options}
    return {DEFAULT_OPTION_NAME: title}


def format_options(options: Options) -> str:
    """Return the text of the field `options`."""
    return OPTION_SEPARATOR.join(map(format_cell, options.values()))


def build_handle_id(handle: str, cells: Cells, value_columns: list[str], placeholders: list[str]) -> str:
    """Return the id `handle:option1:option2`. `placeholders` are left out."""
    values = [format_cell(cells.get(column)) for column in value_columns]
    return ":".join([handle, *(value for value in values if value and value not in placeholders)])
