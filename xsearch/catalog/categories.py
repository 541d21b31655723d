"""Read a record's categories as paths, whose levels are joined with `LEVEL_SEPARATOR`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any

from xsearch.catalog.cells.words import NO_CATEGORY_WORDS, NULL_WORDS
from xsearch.catalog.platform import Role
from xsearch.catalog.records import Cells
from xsearch.catalog.schema import CatalogSchema
from xsearch.catalog.standard_fields import LEVEL_SEPARATOR
from xsearch.catalog.substitutions import ITEM_SEPARATOR, apply_substitutions, has_split_step
from xsearch.catalog.text import unescape_entities
from xsearch.readers.table import format_cell

# Parsed cells to cache. A catalog has far fewer categories than products.
PATH_CACHE_SIZE = 4096

# In `Screens >55 inch`, the sign is part of the name.
_LEVEL_SEPARATOR_PATTERN = re.compile(r"(?!(?<= )>\d)(?:[-=]?>+|[»›→])")
# These separate paths in a column for which the platform has no rule.
_PATH_SEPARATOR_PATTERN = re.compile(r"[|;]")
# The keys of a category that is an object, in order of preference.
_NAME_KEYS = ("path", "fullName", "name", "title")


class CategoryReader:
    def __init__(self, schema: CatalogSchema) -> None:
        self._schema = schema
        self._columns = schema.roles[Role.CATEGORY]
        self.parse_text = lru_cache(PATH_CACHE_SIZE)(self._parse_text)

    def read_field(self, cells: Cells) -> str | list[str] | None:
        """Return the field `category`, from the first column of the undecoded `cells` that has a path."""
        for column in self._columns:
            cell = cells.get(column)
            if isinstance(cell, list):  # Each item is one path, in no platform's syntax.
                paths = _normalize_paths(map(_format_list_item, cell))
            else:
                paths = self.parse_text(column, cell if type(cell) is str else format_cell(cell))
            if paths:
                return list(paths) if self._schema.has_category_lists or len(paths) > 1 else paths[0]
        return None

    def _parse_text(self, column: str, text: str) -> tuple[str, ...]:
        """Return the paths in `text`, which is a cell of `column`."""
        platform_steps = self._schema.substitutions.get(column, ())
        text = apply_substitutions(unescape_entities(text), platform_steps)
        if not has_split_step(platform_steps):
            text = apply_substitutions(text, self._schema.detected_substitutions.get(column, ()))
            text = _PATH_SEPARATOR_PATTERN.sub(ITEM_SEPARATOR, text)
        return _normalize_paths(text.split(ITEM_SEPARATOR))


def split_levels(path: str) -> list[str]:
    """Return the non-empty levels of `path`, which may use any of the common level separators."""
    return list(filter(None, map(str.strip, _LEVEL_SEPARATOR_PATTERN.split(" ".join(path.split())))))


def _format_list_item(item: Any) -> str:
    """Return the path of a text, an object, or a list of levels."""
    if isinstance(item, list):
        return LEVEL_SEPARATOR.join(map(_format_list_item, item))
    if isinstance(item, dict):
        item = next(filter(None, map(item.get, _NAME_KEYS)), item)
    return unescape_entities(format_cell(item))


def _normalize_paths(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct paths of `texts`, without placeholders and without those that another path extends."""
    paths: dict[str, None] = {}
    for text in texts:
        path = LEVEL_SEPARATOR.join(split_levels(text))
        if path.casefold() not in NULL_WORDS and path.casefold() not in NO_CATEGORY_WORDS:
            paths[path] = None
    # In sorted order, a path that has extensions directly precedes one of them.
    prefixes = sorted(path + LEVEL_SEPARATOR for path in paths)
    ancestors = {prefix for prefix, following in pairwise(prefixes) if following.startswith(prefix)}
    return tuple(path for path in paths if path + LEVEL_SEPARATOR not in ancestors)
