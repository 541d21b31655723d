"""Predict, without running it, whether a request takes only a few milliseconds."""

from xsearch.index.document_store import ID_FIELD
from xsearch.index.snapshot import Snapshot
from xsearch.query.request import SearchRequest
from xsearch.search.filters import Filters

# Each unknown word of a query is corrected by a fuzzy search.
MAX_FAST_QUERY_LENGTH = 60  # characters
# Deeper pages are ranked from ten times as many candidates or more.
MAX_FAST_HIT_COUNT = 50
# The items of a list are parsed in Python.
MAX_FAST_CONDITIONS_LENGTH = 500  # characters of all conditions
# Each value of a facet becomes a Python object.
MAX_FAST_FACET_VALUES = 2000  # of all facets
# A condition, a facet and a sort each make one pass over the rows at most.
MAX_FAST_ROW_VISITS = 2_000_000
# They also make passes over their field's distinct values.
MAX_FAST_DICTIONARY_SIZE = 20_000


def is_fast_request(text: str, request: SearchRequest, snapshot: Snapshot, filters: Filters) -> bool:
    """Raise `XSearchError` if a short condition is invalid, or if a field is unknown."""
    pass_count = 1 + len(request.where) + len(request.facets)
    if (
        len(text) > MAX_FAST_QUERY_LENGTH
        or request.k + request.offset > MAX_FAST_HIT_COUNT
        or sum(map(len, request.where)) > MAX_FAST_CONDITIONS_LENGTH
        or len(request.facets) * request.facet_limit > MAX_FAST_FACET_VALUES
        or (
            (pass_count > 1 or request.sort or not text.strip())
            and pass_count * snapshot.row_count > MAX_FAST_ROW_VISITS
        )
    ):
        return False
    if request.sort_field and not _is_field_ready(snapshot, filters.resolve_field(request.sort_field), "value_ranks"):
        return False
    fields = {*map(filters.get_condition_field, request.where), *map(filters.resolve_field, request.facets)}
    # An id that is not found makes the first lookup read every document.
    return ID_FIELD not in fields and all(_is_field_ready(snapshot, field, "keys") for field in fields)


def _is_field_ready(snapshot: Snapshot, field: str, property_name: str) -> bool:
    """Return whether `field` is loaded and small, and its cached property `property_name` needs no text processing."""
    doc_values = snapshot.get_loaded_doc_values(field)
    if doc_values is None or len(doc_values.values) > MAX_FAST_DICTIONARY_SIZE:
        return False
    return doc_values.is_numeric or property_name in vars(doc_values)
