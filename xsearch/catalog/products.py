"""Derive a product from its record: the fields that a hit returns, and the text that is searched."""

import re
from collections.abc import Set
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import quote

from xsearch.catalog import standard_fields as names
from xsearch.catalog.categories import CategoryReader
from xsearch.catalog.cells.words import NO_BRAND_WORDS, NULL_WORDS
from xsearch.catalog.inheritance import Inheritance
from xsearch.catalog.interpreter import set_or_remove
from xsearch.catalog.offers import OfferDeriver
from xsearch.catalog.options import OTHER_OPTIONS_FIELD, Options, format_options, read_options, remove_long_attributes
from xsearch.catalog.platform import Role
from xsearch.catalog.records import (
    HIDDEN,
    Cells,
    ProductRecord,
    RecordSource,
    get_parent_key,
)
from xsearch.catalog.schema import LINK_PLACEHOLDER_PATTERN, CatalogSchema
from xsearch.catalog.substitutions import decode_cells
from xsearch.catalog.text import MAX_INDEXED_CODES_LENGTH, MAX_INDEXED_LENGTH
from xsearch.catalog.text_fields import (
    ProductTexts,
    format_option_for_search,
    list_cell_texts,
    read_first_text,
    read_text_field,
    read_values,
)
from xsearch.readers.table import format_cell

# A cell may list several images, with metadata.
_FIRST_URL_PATTERN = re.compile(r"((?:https?:|(?<![\w:/]))//.*?)(?:, | ! | ?\||[,; ] ?https?:|[\r\n]|$)", re.DOTALL)
_EMPTY_TEXTS = {field: "" for field in ProductTexts._fields if field != names.CODES}
_DISPLAYED_TEXT_FIELDS = (names.TITLE, names.DESCRIPTION, names.BRAND, names.CATEGORY)
# What databases store for "no parent", which must not put unrelated products in one group.
_NO_GROUP_VALUES = NULL_WORDS | {"0", "-1", "false"}


class SkipReason(StrEnum):
    """Why a record is not a searchable product. A build's summary counts records under these texts."""

    PARENT = "parent rows, found through their variants"
    HIDDEN = "draft or hidden products (--include-hidden keeps them)"
    NO_TEXT = "rows with no text to search"


class Product(NamedTuple):
    id: str
    fields: dict[str, Any]  # without empty values
    texts: ProductTexts
    group_key: str | None  # equal for the variants of one product; None for a product without variants


class ProductDeriver:
    def __init__(self, schema: CatalogSchema, records: RecordSource) -> None:
        """`records` provides the parents of variants and the members of grouped products."""
        self._schema = schema
        self._inheritance = Inheritance(schema, records)
        self._categories = CategoryReader(schema)
        self._today = date.today().isoformat()
        self.offers = OfferDeriver(schema, records, self._today)
        roles = schema.roles
        self._has_options = bool(
            roles[Role.OPTIONS] or schema.numbered_options or schema.option_fields or schema.has_packed_options
        )
        self._code_columns = [
            column for column in roles[Role.CODES] if column != schema.id_column or column in schema.substitutions
        ]
        self._has_expiration = bool(roles[Role.EXPIRATION])
        self._image_id_columns = roles[Role.IMAGE_ID]
        # The displayed text comes from the detected columns, even if the user selected others for searching.
        display_columns = {field: roles[Role(field)] for field in _DISPLAYED_TEXT_FIELDS}
        display_columns[names.TITLE] = display_columns[names.TITLE] or schema.search_columns[names.TITLE]
        self._display_columns = {field: columns for field, columns in display_columns.items() if columns}
        self._searched_fields = [
            (field, columns, self._display_columns.get(field) == columns)
            for field, columns in schema.search_columns.items()
        ]
        self._renamed_columns = self._find_renamed_columns()

    def _find_renamed_columns(self) -> dict[str, str]:
        """Return the field name of each column whose own name belongs to a computed field."""
        schema = self._schema
        computed_fields = {"id", *self._display_columns, *schema.option_fields, names.PRICE, names.CURRENCY}
        computed_fields.update(
            field for field in (names.AVAILABILITY, names.IMAGE, names.LINK) if schema.roles[Role(field)]
        )
        if self._has_options:
            computed_fields.update((names.OPTIONS, OTHER_OPTIONS_FIELD))
        if schema.link_template:
            computed_fields.add(names.LINK)
        renamed_columns = {}
        for column in computed_fields.intersection(schema.formats):
            field = column
            while field in schema.formats:
                field = names.SOURCE_FIELD_PREFIX + field
            renamed_columns[column] = field
        return renamed_columns

    def list_fields(self, filled_fields: Set[str]) -> list[str]:
        """Return the fields in the order of a hit: the computed ones among `filled_fields`, then every column."""
        schema = self._schema
        computed_fields = (*names.STANDARD_FIELDS, *schema.option_fields, OTHER_OPTIONS_FIELD, names.STOCK)
        fields = [field for field in computed_fields if field in filled_fields]
        for column in schema.formats:
            field = self._renamed_columns.get(column, column)
            if field == column or field in filled_fields:
                fields.append(field)
        return list(dict.fromkeys(fields))

    def list_option_fields(self, fields: Set[str]) -> list[str]:
        return [
            field
            for field in (*self._schema.option_fields, OTHER_OPTIONS_FIELD)
            if field in fields and self._has_options
        ]

    def derive_product(self, record: ProductRecord) -> Product | SkipReason:
        if record.is_parent:
            return SkipReason.PARENT
        schema = self._schema
        parent = self._inheritance.get_parent(record)
        cells, values = self._inheritance.merge_with_parent(record, parent)
        is_expired = self._has_expiration and values.get(Role.EXPIRATION, self._today) < self._today
        if (HIDDEN in values or is_expired) and not schema.include_hidden:
            return SkipReason.HIDDEN

        options = read_options(record, parent, schema) if self._has_options else {}
        source_cells = cells
        if schema.substitutions:
            record, parent = self._decode_record(record), parent and self._decode_record(parent)
            cells, _ = self._inheritance.merge_with_parent(record, parent)
        display_texts = {
            field: read_text_field(cells, field, columns)
            for field, columns in self._display_columns.items()
            if not cells.keys().isdisjoint(columns)
        }
        texts = self._build_texts(cells, display_texts, options, self._list_codes(record, parent))
        if texts is None:
            return SkipReason.NO_TEXT
        fields = self._compute_standard_fields(
            record.id, cells, values, display_texts, options and remove_long_attributes(options)
        )
        # Only a list or a placeholder makes the brand differ from its text, in which items are joined with commas.
        if (brand := fields.get(names.BRAND)) and ("," in brand or brand.casefold() in NO_BRAND_WORDS):
            set_or_remove(fields, names.BRAND, self._read_brand(source_cells))
        if names.CATEGORY in fields:
            set_or_remove(fields, names.CATEGORY, self._categories.read_field(source_cells))
        self._add_source_fields(fields, record.id, source_cells)
        return Product(record.id, fields, texts, self.get_group_key(record))

    def derive_offer_fields(self, record: ProductRecord) -> dict[str, Any]:
        """Return those fields of the product that belong to its offer, or come from the offer's columns."""
        cells, values = self._inheritance.merge_with_parent(record, self._inheritance.get_parent(record))
        fields = self.offers.compute_fields(cells, values)
        self._add_source_fields(fields, record.id, {column: cells.get(column) for column in self.offers.columns})
        return fields

    def _decode_record(self, record: ProductRecord) -> ProductRecord:
        cells = decode_cells(record.cells, self._schema.substitutions)
        for column in self._schema.multivalued_columns:
            if isinstance(record.cells.get(column), list):
                cells[column] = record.cells[column]
        return ProductRecord(record.id, record.is_parent, record.parent_id, cells, record.values)

    def _read_brand(self, cells: Cells) -> str | list[str] | None:
        """Return the field `brand`, from the first column of the undecoded `cells` that has no placeholder."""
        for column in self._display_columns[names.BRAND]:
            brand = read_values(cells.get(column), self._schema.substitutions.get(column, ()))
            if brand and (isinstance(brand, list) or brand.casefold() not in NO_BRAND_WORDS):
                return brand
        return None

    def _compute_standard_fields(
        self, product_id: str, cells: Cells, values: dict[str, Any], display_texts: dict[str, str], options: Options
    ) -> dict[str, Any]:
        schema = self._schema
        fields = {field: text for field, text in display_texts.items() if text} | self.offers.compute_fields(
            cells, values
        )
        if options:
            fields[names.OPTIONS] = format_options(options)
        variant_image = self._find_variant_image(cells) if self._image_id_columns else ""
        if image := variant_image or read_first_text(cells, schema.roles[Role.IMAGE]):
            match = _FIRST_URL_PATTERN.search(image)
            fields[names.IMAGE] = match[1] if match else image
        if link := self._build_link(product_id, cells):
            fields[names.LINK] = link
        if options:
            fields |= _assign_option_fields(options, schema.option_fields)
        return fields

    def _find_variant_image(self, cells: Cells) -> str:
        """Return the text of the object that has the variant's image id in a list of images, or "" if none has."""
        if image_id := read_first_text(cells, self._image_id_columns):
            for images in map(cells.get, self._schema.roles[Role.IMAGE]):
                for image in images if isinstance(images, list) else ():
                    if isinstance(image, dict) and format_cell(image.get("id")) == image_id:
                        return format_cell(image)
        return ""

    def _build_link(self, product_id: str, cells: Cells) -> str | None:
        """Return the URL from the template, or None if one of its cells is empty. Without a template, read it."""
        template = self._schema.link_template
        if not template:
            return read_first_text(cells, self._schema.roles[Role.LINK])
        # Literal text is at the even indexes, and column names are at the odd indexes.
        segments = LINK_PLACEHOLDER_PATTERN.split(template)
        texts = [product_id if name == "id" else format_cell(cells.get(name)) for name in segments[1::2]]
        segments[1::2] = [quote(text, safe="") for text in texts]
        return "".join(segments) if all(texts) else None

    def _add_source_fields(self, fields: dict[str, Any], product_id: str, cells: Cells) -> None:
        """Add the non-empty cells. One whose column is named as a computed field is added only if they differ."""
        for column, cell in cells.items():
            if cell is None:
                continue
            if column not in self._renamed_columns:
                fields[column] = cell
                continue
            value = product_id if column == "id" else fields.get(column)
            if cell != value and not _is_same_value(cell, value):
                fields[self._renamed_columns[column]] = cell

    def _list_codes(self, record: ProductRecord, parent: ProductRecord | None) -> list[str]:
        """Return the id and the product codes of `record`, then those of `parent`."""
        # An id that is only a row number is not searched, because a user cannot know it.
        codes = [] if self._schema.has_row_number_ids else [record.id]
        for text in list_cell_texts(record.cells, self._code_columns):
            # A leading apostrophe keeps a spreadsheet from reading the code as a number.
            codes += text.removeprefix("'").splitlines()
        return codes + self._list_codes(parent, None) if parent else codes

    def _build_texts(
        self, cells: Cells, display_texts: dict[str, str], options: Options, codes: list[str]
    ) -> ProductTexts | None:
        """Return the texts as they are indexed, or None if there is nothing to search but codes."""
        schema = self._schema
        texts = _EMPTY_TEXTS.copy()
        for field, columns, is_displayed in self._searched_fields:
            texts[field] = display_texts.get(field, "") if is_displayed else read_text_field(cells, field, columns)
        for sentence in schema.boilerplate:
            texts[names.DESCRIPTION] = texts[names.DESCRIPTION].replace(sentence, "")
        texts[names.TITLE] = texts[names.TITLE] or texts[names.DESCRIPTION]
        if options and not schema.is_search_restricted:
            option_texts = map(format_option_for_search, options, map(format_cell, options.values()))
            texts[names.TAGS] = ", ".join(filter(None, [*option_texts, texts[names.TAGS]]))
        if not any(texts.values()):
            return None
        indexed_texts = [text[:MAX_INDEXED_LENGTH] for text in texts.values()]
        indexed_texts.append("\n".join(dict.fromkeys(codes))[:MAX_INDEXED_CODES_LENGTH])
        return ProductTexts._make(indexed_texts)

    def get_group_key(self, record: ProductRecord) -> str | None:
        if self._schema.group_column:
            cells, _ = self._inheritance.merge_with_parent(record, self._inheritance.get_parent(record))
            group = format_cell(cells.get(self._schema.group_column))
            if group.casefold() not in _NO_GROUP_VALUES:
                return group
        return None if record.parent_id is None else get_parent_key(record.parent_id)


def _assign_option_fields(options: Options, option_fields: list[str]) -> Options:
    fields = {name: value for name, value in options.items() if name in option_fields}
    other_values = [
        value for name, value in options.items() if name not in fields and name not in names.STANDARD_FIELDS
    ]
    return fields | {OTHER_OPTIONS_FIELD: format_cell(other_values)} if other_values else fields


def _is_same_value(cell: Any, value: Any) -> bool:
    """Return whether `cell` is a plain spelling of `value`, such as "5.00" for 5, or is the only item of that list."""
    if isinstance(value, list):
        return value == [cell]
    if isinstance(value, float) and isinstance(cell, str):
        return cell.replace(".", "", 1).isdecimal() and float(cell) == value
    return format_cell(cell) == value
