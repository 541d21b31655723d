"""Detect the separators in a table's categories and tags, and decide whether `category` is a list."""

import re
from collections import Counter
from collections.abc import Set
from dataclasses import replace

import pyarrow.compute as pc

from xsearch.catalog.categories import LEVEL_SEPARATOR, CategoryReader, split_levels
from xsearch.catalog.cells.column_types import ColumnType, split_list
from xsearch.catalog.platform import Role
from xsearch.catalog.schema import CatalogSchema
from xsearch.catalog.substitutions import ITEM_SEPARATOR, Substitution, has_split_step
from xsearch.catalog.text import unescape_entities
from xsearch.readers.spool import is_text_type
from xsearch.readers.table import Table

_COMMA_STEPS = [Substitution(r"(?<!\\),", ITEM_SEPARATOR), Substitution(r"\\,", ",")]
_SLASH_STEPS = [Substitution(r"(?<!\\)/", LEVEL_SEPARATOR), Substitution(r"\\/", "/")]
_TAG_STEPS = [Substitution(r"[|;]", ITEM_SEPARATOR)]
# The end of a name such as `Bath, Body & Hair`.
_ENUMERATION_PATTERN = re.compile(r"(?i), [^,>]{1,60} (?:&|and|en|und|et|y|və|и) ")


def detect_separators(table: Table, schema: CatalogSchema) -> CatalogSchema:
    """Return `schema` with `detected_substitutions` and `has_category_lists` set."""
    columns = list(filter(table.has_values, schema.roles[Role.CATEGORY]))
    texts_by_column = {
        column: set(map(unescape_entities, table.get_strings(column).unique().drop_null().to_pylist()))
        for column in columns
        if schema.formats[column].type is not ColumnType.LIST
    }
    substitutions = {
        column: steps
        for column, texts in texts_by_column.items()
        if not has_split_step(schema.substitutions.get(column, ())) and (steps := _detect_steps(texts))
    }
    for column in schema.roles[Role.TAGS]:
        if column not in columns and column not in schema.substitutions and _has_other_tag_separator(table, column):
            substitutions[column] = _TAG_STEPS
    schema = replace(schema, detected_substitutions=substitutions)
    reader = CategoryReader(schema)
    has_list_column = len(texts_by_column) < len(columns)
    has_category_lists = has_list_column or any(
        len(reader.parse_text(column, text)) > 1 for column, texts in texts_by_column.items() for text in texts
    )
    return replace(schema, has_category_lists=has_category_lists)


def describe_category_separators(schema: CatalogSchema) -> list[str]:
    """Return a phrase for each separator that was detected from the cells."""
    steps = {step for column_steps in schema.detected_substitutions.values() for step in column_steps}
    phrases = {_COMMA_STEPS[0]: 'several separated by ","', _SLASH_STEPS[0]: 'levels separated by "/"'}
    return [phrase for step, phrase in phrases.items() if step in steps]


def _has_other_tag_separator(table: Table, column: str) -> bool:
    """Return whether `column` is text in which no cell has a comma, and some have a semicolon or a vertical bar."""
    if not is_text_type(table.get_type(column)) or any("," in text for text in table.iterate_values(column)):
        return False
    return bool(pc.any(pc.match_substring_regex(table.get_strings(column), _TAG_STEPS[0].pattern)).as_py())


def _detect_steps(texts: Set[str]) -> list[Substitution]:
    steps = []
    if _is_comma_separated(texts):
        steps += _COMMA_STEPS
        texts = {path for text in texts for path in split_list(text)}
    return steps + _SLASH_STEPS if _has_slash_levels(texts) else steps


def _is_comma_separated(texts: Set[str]) -> bool:
    """Return whether most of the `texts` with a comma are evidently lists, and none is evidently one name.

    A text is evidently a list if one of its items is also a whole text, or if its items are paths with the same root.
    """
    comma_texts = [text for text in texts if "," in text]
    list_count = 0
    for text in comma_texts:
        items = split_list(text)
        roots = [levels[0] for item in items if len(levels := re.split("[>/]", item)) > 1]
        has_repeated_root = len(set(roots)) < len(roots)
        has_known_item = len(items) > 1 and any(item in texts for item in items)
        if has_repeated_root or len(items) == 1:  # A single item has only escaped commas.
            list_count += 1
        elif not _ENUMERATION_PATTERN.search(text):
            list_count += has_known_item
        elif not has_known_item:
            return False
    return _is_majority(list_count, len(comma_texts))


def _has_slash_levels(paths: Set[str]) -> bool:
    """Return whether no path has another level separator, and most have a slash after a root that another shares."""
    slash_paths = [path for path in paths if "/" in path]
    root_counts = Counter(path.lstrip("/").partition("/")[0].strip() for path in slash_paths)
    shared_root_count = sum(count for count in root_counts.values() if count > 1)
    return _is_majority(shared_root_count, len(paths)) and all(len(split_levels(path)) <= 1 for path in paths)


def _is_majority(count: int, total_count: int) -> bool:
    return 2 * count > total_count
