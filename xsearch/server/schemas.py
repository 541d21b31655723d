"""The request and response models of the HTTP API, from which the OpenAPI document is generated."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from xsearch.query.request import (
    DEFAULT_FACET_LIMIT,
    DEFAULT_SUGGESTION_COUNT,
    MAX_CONDITIONS,
    MAX_FACETS,
    MAX_HITS,
    MAX_QUERY_LENGTH,
    MAX_SUGGESTIONS,
    SearchRequest,
)
from xsearch.util.errors import XSearchError

# These limits are lower than the library's, because a server's clients are untrusted.
MAX_HITS_PER_PAGE = 100
MAX_FACET_LIMIT = 1000
MAX_QUERIES_PER_BATCH = 100
MAX_HITS_PER_BATCH = 110_000  # queries times (k + offset)
MAX_FACET_VALUES_PER_BATCH = 50_000  # queries times facets times facet_limit
MAX_CONDITION_LENGTH = 2000  # characters
MAX_NAME_LENGTH = 200  # characters of a field name or a language code
# It is English, because an index need not have a student for any other language.
EXAMPLE_QUERY = "wireless headphones"

QueryText = Annotated[str, StringConstraints(max_length=MAX_QUERY_LENGTH)]
Condition = Annotated[str, StringConstraints(max_length=MAX_CONDITION_LENGTH)]
Name = Annotated[str, StringConstraints(max_length=MAX_NAME_LENGTH)]
Conditions = Annotated[
    list[Condition], Field(max_length=MAX_CONDITIONS, description="Filter conditions, such as `price<50`.")
]
QueryLanguage = Annotated[
    Name, Field(description="The query language. `auto` detects it, with `Accept-Language` as a hint.")
]
PreferredLanguage = Annotated[
    Name | None, Field(description="The language of an ambiguous query. Overrides `Accept-Language`.")
]


class PageParameters(BaseModel):
    k: int = Field(10, ge=1, le=MAX_HITS_PER_PAGE, description="The number of hits.")
    offset: int = Field(0, ge=0, description="The number of hits to skip.")
    where: Conditions = []

    @property
    def conditions(self) -> list[str]:
        """The non-empty values of `where`."""
        return list(filter(None, self.where))


class SearchOptions(PageParameters):
    lang: QueryLanguage = "auto"
    sort: Name | None = Field(None, description="A field to sort the matches by; `-price` is descending.")
    facet: list[Name] = Field([], max_length=MAX_FACETS, description="Fields to count the matches by.")
    facets: list[Name] = Field([], max_length=MAX_FACETS, description="Another name for `facet`.")
    facet_limit: int = Field(
        DEFAULT_FACET_LIMIT, ge=1, le=MAX_FACET_LIMIT, description="The number of values per facet."
    )
    only_matches: bool = Field(False, description="Return no related products after the matches. Implied by `sort`.")
    prefer: PreferredLanguage = None
    group: bool = Field(True, description="Return one hit for all the variants of a product.")
    half_typed: bool = Field(False, description="Treat the last word as a possible prefix. The query is not logged.")
    query_price: bool = Field(True, description="Whether a price in the query is a filter.")
    explain: bool = Field(False, description="Add word translations, score parts and the vector search strategy.")

    @property
    def is_new_query(self) -> bool:
        """Whether this requests the first page of a complete query."""
        return not (self.half_typed or self.offset)

    def to_search_request(self, preferred_language: str | None) -> SearchRequest:
        return SearchRequest(
            k=self.k,
            lang=self.lang or "auto",
            where=self.conditions,
            offset=self.offset,
            sort=self.sort or None,
            facets=list(filter(None, [*self.facet, *self.facets])),
            facet_limit=self.facet_limit,
            only_matches=self.only_matches,
            group=self.group,
            half_typed=self.half_typed,
            query_price=self.query_price,
            prefer=self.prefer or preferred_language,
            explain=self.explain,
        )


class SearchQueryParameters(SearchOptions):
    q: QueryText = Field("", description="The query. If it is empty, all products match.", examples=[EXAMPLE_QUERY])


class SuggestParameters(BaseModel):
    q: QueryText = Field("", description="The unfinished query.", examples=[EXAMPLE_QUERY[:4]])
    k: int = Field(DEFAULT_SUGGESTION_COUNT, ge=1, le=MAX_SUGGESTIONS, description="The number of suggestions.")
    lang: QueryLanguage = "auto"
    prefer: PreferredLanguage = None
    where: Conditions = []


class BatchRequest(SearchOptions):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"queries": [EXAMPLE_QUERY], "k": 3}]})
    queries: list[QueryText] = Field(min_length=1, max_length=MAX_QUERIES_PER_BATCH)

    def check_size(self) -> None:
        """Raise `XSearchError` if the queries together ask for too many hits or facet values."""
        facet_value_count = (len(self.facet) + len(self.facets)) * self.facet_limit
        for expression, count_per_query, max_count in (
            ("(k + offset)", min(self.k + self.offset, MAX_HITS), MAX_HITS_PER_BATCH),
            ("facets times facet_limit", facet_value_count, MAX_FACET_VALUES_PER_BATCH),
        ):
            if len(self.queries) * count_per_query > max_count:
                raise XSearchError(
                    f"In a batch, queries times {expression} is at most {max_count:,}. Send fewer queries."
                )


class Product(BaseModel):
    id: str
    fields: dict[str, Any]


class Hit(Product):
    score: float
    is_match: bool = Field(description="False for a related product, which follows the matches.")
    matched: list[str]
    parts: dict[str, float] | None = None


class Results(BaseModel):
    query: str
    language: str
    english: str
    weak: bool
    took_ms: float
    hits: list[Hit]
    filters: list[str]
    notes: list[str]
    relaxed: list[str] = Field(description="The query's words that the matches ignore.")
    did_you_mean: str | None = Field(description="The corrected query that the hits are for, if a word was corrected.")
    matches: int | None = None
    facets: dict[str, list[dict[str, Any]]] | None = None
    facet_stats: dict[str, dict[str, float]] | None = Field(None, description="Each numeric facet's `min` and `max`.")
    words: list[dict[str, Any]] | None = None
    vector_search: str | None = Field(None, description="The vector search strategy, with `explain`.")


class Suggestions(BaseModel):
    query: str
    suggestions: list[str] = Field(description="Whole queries that have matches, the likeliest first.")
    language: str = Field(description="The value of `prefer` with which to search for a suggestion.")
    took_ms: float


class BatchResults(BaseModel):
    results: list[Results]


class UpdateSummary(BaseModel):
    products: int = Field(description="The number of products after the update.")
    added: int
    changed: int
    removed: int
    notes: dict[str, int] = Field(description="New fields, and variants that a change to their parent did not reach.")


class Health(BaseModel):
    status: str = Field(description="`ok`, or `stale` while the index directory's latest state cannot be loaded.")
    problem: str | None
    products: int
    built: str
    updated: str | None = Field(description="The time of the last update since then.")
    languages: list[str]
    fields: list[str]
    option_fields: list[str]
    currencies: list[str]


class Error(BaseModel):
    error: str
