"""Search an English product catalog in Dutch, Azerbaijani and Russian."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xsearch.api import Index
    from xsearch.encoders.student import Student
    from xsearch.index.glossary import Entry, Glossary
    from xsearch.indexing.builder import build_index, rollback
    from xsearch.indexing.index_writer import IndexWriter, delete, upsert
    from xsearch.search.results import Hit, Results
    from xsearch.util.errors import XSearchError

__all__ = [
    "Entry",
    "Glossary",
    "Hit",
    "Index",
    "IndexWriter",
    "Results",
    "Student",
    "XSearchError",
    "build_index",
    "delete",
    "rollback",
    "upsert",
]
# Each name is imported on first use, so that a search does not import the libraries that only a build needs.
_MODULE_BY_NAME = {
    "Entry": "xsearch.index.glossary",
    "Glossary": "xsearch.index.glossary",
    "Hit": "xsearch.search.results",
    "Index": "xsearch.api",
    "IndexWriter": "xsearch.indexing.index_writer",
    "Results": "xsearch.search.results",
    "Student": "xsearch.encoders.student",
    "XSearchError": "xsearch.util.errors",
    "build_index": "xsearch.indexing.builder",
    "delete": "xsearch.indexing.index_writer",
    "rollback": "xsearch.indexing.builder",
    "upsert": "xsearch.indexing.index_writer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'xsearch' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)
