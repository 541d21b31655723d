"""The names under which a filter and a facet know a category such as `Audio > Headphones`."""

from xsearch.catalog.standard_fields import LEVEL_SEPARATOR


def normalize_path(path: str) -> str:
    """Return the key under which paths are equal regardless of letter case and spacing."""
    return LEVEL_SEPARATOR.join(filter(None, map(str.strip, " ".join(path.casefold().split()).split(">"))))


def list_path_names(category: str) -> list[tuple[str, bool]]:
    """Return each name by which a filter selects `category`, and whether a facet lists it.

    A facet lists the prefixes of the path. A filter also accepts any single level, and each comma-separated part,
    because format 1 stores several paths in one text.
    """
    names = [(prefix, True) for prefix in _list_prefixes(category)]
    for path in dict.fromkeys(map(normalize_path, [category, *category.split(", ")])):
        names += [(name, False) for name in (*_list_prefixes(path), *path.split(LEVEL_SEPARATOR))]
    return names


def _list_prefixes(path: str) -> list[str]:
    levels = list(filter(None, path.split(LEVEL_SEPARATOR)))
    return [LEVEL_SEPARATOR.join(levels[:end]) for end in range(1, len(levels) + 1)]
