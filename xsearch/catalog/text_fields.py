"""Read a record's text fields from its cells, and prepare them for the analyzer and the teacher."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from xsearch.catalog.records import Cells
from xsearch.catalog.standard_fields import DESCRIPTION, INGREDIENTS, TAGS
from xsearch.catalog.substitutions import Substitution, decode_items
from xsearch.catalog.text import strip_html, unescape_entities
from xsearch.readers.table import format_cell

# A title with fewer words may not identify the product type. If the product also has no category, the start of its
# description is appended to the text that the teacher encodes.
MIN_INFORMATIVE_TITLE_WORDS = 3
MAX_APPENDED_DESCRIPTION_WORDS = 20

# These fields concatenate their columns. The others use the first non-empty one.
_SEPARATOR_BY_FIELD = {DESCRIPTION: "\n", TAGS: ", ", INGREDIENTS: ", "}
_NUMBER_PATTERN = re.compile(r"[\d.]+")


class ProductTexts(NamedTuple):
    """What is searched of a product. The attribute names are those of the text fields."""

    title: str
    brand: str
    category: str
    description: str
    tags: str
    contains: str
    codes: str

    def format_teacher_text(self) -> str:
        """Return the text that the teacher encodes.

        Options and tags are omitted, so that the variants of a product share one vector. Lexical search covers them.
        """
        title, brand, category, description = self[:4]
        title_with_brand = title if brand.lower() in title.lower() else f"{brand} {title}"
        leaf_category = category.rpartition(">")[2].strip()
        segments = [title_with_brand, leaf_category]
        if description and not category and len(title.split()) < MIN_INFORMATIVE_TITLE_WORDS:
            segments.append(" ".join(description.split()[:MAX_APPENDED_DESCRIPTION_WORDS]))
        return ", ".join(filter(None, segments))


def read_text_field(cells: Cells, field: str, columns: Sequence[str]) -> str:
    """Return the plain text of `field` from `columns`, or "" if they are empty."""
    if field in _SEPARATOR_BY_FIELD:
        texts = list_cell_texts(cells, columns)
        return strip_html(_SEPARATOR_BY_FIELD[field].join(texts)) if texts else ""
    text = read_first_text(cells, columns)
    return unescape_entities(text) if "&" in text else text


def read_values(cell: Any, steps: Sequence[Substitution] = ()) -> str | list[str]:
    """Return the plain text of `cell`, or a list of texts if it has several. `steps` do not apply to a list."""
    if type(cell) is str and not steps:
        return unescape_entities(cell.strip())
    items = map(format_cell, cell) if isinstance(cell, list | tuple) else decode_items(cell, steps)
    values = list(dict.fromkeys(map(unescape_entities, filter(None, items))))
    return values if len(values) > 1 else "".join(values)


def read_first_text(cells: Cells, columns: Sequence[str]) -> str:
    for column in columns:
        cell = cells.get(column)
        if text := cell.strip() if type(cell) is str else format_cell(cell):  # Most cells need no function call.
            return text
    return ""


def list_cell_texts(cells: Cells, columns: Sequence[str]) -> list[str]:
    """Return the non-empty cells of `columns` as text."""
    return [text for column in columns if column in cells and (text := format_cell(cells[column]))]


def format_option_for_search(name: str, value: str) -> str:
    """Return `size 9` for the size `9`, because a number without its option name is ambiguous."""
    return f"size {value}" if "size" in name and _NUMBER_PATTERN.fullmatch(value) else value
