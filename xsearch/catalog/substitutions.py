"""Rewrite cells from a platform's own syntax, such as `Tops;Sale` or `#ffc0cb:Pink`, to plain text.

A record keeps its cells as they were exported, so the substitutions are applied whenever a cell is read.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from xsearch.catalog.records import Cells
from xsearch.readers.table import format_cell

# A step with this replacement splits a cell into items. It is the ASCII unit separator, which no export uses.
ITEM_SEPARATOR = "\x1f"

_compile_pattern = cache(re.compile)


class Substitution(NamedTuple):
    """The arguments of `re.sub`."""

    pattern: str
    replacement: str


# The substitutions of each column, in the order in which they are applied.
type Substitutions = Mapping[str, Sequence[Substitution]]


def has_split_step(steps: Sequence[Substitution]) -> bool:
    return any(step.replacement == ITEM_SEPARATOR for step in steps)


def apply_substitutions(text: str, steps: Sequence[Substitution]) -> str:
    for pattern, replacement in steps:
        text = _compile_pattern(pattern).sub(replacement, text)
    return text


def decode_items(cell: Any, steps: Sequence[Substitution]) -> list[str]:
    """Return the non-empty items of `cell` as plain text. There is at most one, unless one of `steps` splits it."""
    text = format_cell(cell)
    items = apply_substitutions(text, steps).split(ITEM_SEPARATOR) if text else ()
    return list(filter(None, map(str.strip, items)))


def decode_cell(cells: Cells, column: str, substitutions: Substitutions) -> str:
    """Return the cell of `column` as plain text, with commas between its items, or "" if it is empty."""
    if column not in substitutions:
        return format_cell(cells.get(column))
    return ", ".join(decode_items(cells.get(column), substitutions[column]))


def decode_cells(cells: Cells, substitutions: Substitutions) -> Cells:
    """Return a copy of `cells` with `substitutions` applied. A cell of which no text remains is left out."""
    decoded_cells = dict(cells)
    for column in substitutions:
        if cells.get(column) is not None:
            decoded_cells[column] = decode_cell(cells, column, substitutions)
            if not decoded_cells[column]:
                del decoded_cells[column]
    return decoded_cells
