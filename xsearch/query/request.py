"""The options of a search, their limits, and the validation of the query text."""

from collections.abc import Sequence
from dataclasses import dataclass

from xsearch.analysis.language import AUTO_LANGUAGE
from xsearch.util.errors import XSearchError

MAX_QUERY_LENGTH = 500  # characters
MAX_HITS = 10_000  # k plus offset, for a search that is ranked by relevance
MAX_CONDITIONS = 32
MAX_FACETS = 16
DEFAULT_FACET_LIMIT = 30  # values per facet
DEFAULT_SUGGESTION_COUNT = 5
MAX_SUGGESTIONS = 20


@dataclass(frozen=True, slots=True)
class SearchRequest:
    k: int = 10
    lang: str = AUTO_LANGUAGE
    where: Sequence[str] = ()
    offset: int = 0
    sort: str | None = None  # a column name, with the prefix `-` for descending order
    facets: Sequence[str] = ()
    group: bool = True  # collapse the variants of a product into one hit
    half_typed: bool = False  # the last word may be a prefix
    query_price: bool = True  # convert a price phrase in the query to a filter
    prefer: str | None = None  # the language that detection favors for an ambiguous query
    explain: bool = False
    only_matches: bool = False  # return no related products after the matches; implied by `sort`
    facet_limit: int = DEFAULT_FACET_LIMIT

    def __post_init__(self) -> None:
        for field_name, max_count in (("where", MAX_CONDITIONS), ("facets", MAX_FACETS)):
            # These fields accept None, one string or an iterable of strings, and are stored as tuples.
            argument = getattr(self, field_name) or ()
            values = (argument,) if isinstance(argument, str) else tuple(argument)
            if len(values) > max_count:
                raise XSearchError(f"A search takes at most {max_count} values of {field_name}.")
            object.__setattr__(self, field_name, values)
        if self.k < 1 or self.offset < 0:
            raise XSearchError(f"k must be at least 1 and offset at least 0, not {self.k} and {self.offset}.")
        if self.facet_limit < 1:
            raise XSearchError(f"facet_limit must be at least 1, not {self.facet_limit}.")

    @property
    def sort_field(self) -> str | None:
        """The name in `sort`. A lone `-` is kept, so that it is reported as an unknown column."""
        return (self.sort.removeprefix("-") or self.sort) if self.sort else None

    @property
    def is_descending(self) -> bool:
        return bool(self.sort and self.sort.startswith("-"))

    @property
    def needs_match_count(self) -> bool:
        return bool(self.facets or self.sort or self.only_matches)

    def get_hit_limit(self, product_count: int) -> int:
        """Return `k + offset`, capped at `product_count`. Raise `XSearchError` if the result exceeds `MAX_HITS`."""
        hit_limit = min(self.k + self.offset, product_count)
        if hit_limit > MAX_HITS:
            raise XSearchError(f"k plus offset is {self.k + self.offset:,}, and the limit is {MAX_HITS:,}.")
        return hit_limit


def validate_query(text: str, allow_blank: bool = False) -> str:
    """Return `text` as valid Unicode. Raise `XSearchError` if it is too long, or blank without `allow_blank`."""
    if len(text) > MAX_QUERY_LENGTH:
        raise XSearchError(f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_LENGTH}.")
    if not (allow_blank or text.strip()):
        raise XSearchError("The query is empty. Type what to search for.")
    # Invalid UTF-8 input is decoded to lone surrogates, which the JSON encoder and the tokenizer reject.
    return text.encode(errors="replace").decode()
