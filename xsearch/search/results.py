"""The results of a search. Their field names are part of the documented interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from xsearch.catalog.standard_fields import TITLE
from xsearch.query.translated_query import TranslatedQuery
from xsearch.search.facets import Facet
from xsearch.search.highlighter import Highlighter


@dataclass(slots=True)
class Hit:
    id: str
    score: float
    fields: dict[str, Any]
    parts: dict[str, float] | None = None  # the parts of the score, with `explain`
    _highlighter: Highlighter | None = field(default=None, repr=False, compare=False)
    is_match: bool = False  # False for a related product, which follows the matches

    @property
    def matched(self) -> list[str]:
        """The words of the title that match the query."""
        return self._highlighter.find_matched_words(self.fields.get(TITLE) or "") if self._highlighter else []

    def to_dict(self) -> dict[str, Any]:
        hit = {
            "id": self.id,
            "score": self.score,
            "is_match": self.is_match,
            "fields": self.fields,
            "matched": self.matched,
        }
        return hit if self.parts is None else hit | {"parts": self.parts}


@dataclass(frozen=True, slots=True)
class Results:
    query: str
    language: str
    english: str
    weak: bool
    took_ms: float
    hits: list[Hit]
    filters: list[str] = field(default_factory=list)  # conditions from the query's text, in the syntax of `where`
    notes: list[str] = field(default_factory=list)
    matches: int | None = None  # the number of matches, with `sort`, `facets` or `only_matches`, or when browsing
    facets: dict[str, list[dict[str, Any]]] | None = None
    words: list[dict[str, Any]] | None = None  # each word's translation, with `explain`
    vector_search: str | None = None  # the strategy of the vector search, with `explain`
    relaxed: list[str] = field(default_factory=list)  # the query's words that the matches ignore
    facet_stats: dict[str, dict[str, float]] | None = None  # the `min` and `max` of each numeric facet
    did_you_mean: str | None = None  # the corrected query that the hits are for, if a word was corrected

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, index: int) -> Hit:
        return self.hits[index]

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `xsearch query --json` prints."""
        content = {
            "query": self.query,
            "language": self.language,
            "english": self.english,
            "weak": self.weak,
            "took_ms": self.took_ms,
            "hits": [hit.to_dict() for hit in self.hits],
            "filters": self.filters,
            "notes": self.notes,
            "relaxed": self.relaxed,
            "did_you_mean": self.did_you_mean,
        }
        optional_content = {
            "matches": self.matches,
            "facets": self.facets,
            "facet_stats": self.facet_stats,
            "words": self.words,
            "vector_search": self.vector_search,
        }
        return content | {name: value for name, value in optional_content.items() if value is not None}


def format_facets(facets: dict[str, Facet]) -> dict[str, list[dict[str, Any]]]:
    """Return the value of `Results.facets`."""
    return {
        name: [{"value": value, "count": count} for value, count in zip(facet.values, facet.counts, strict=True)]
        for name, facet in facets.items()
    }


def format_facet_stats(facets: dict[str, Facet]) -> dict[str, dict[str, float]]:
    """Return the value of `Results.facet_stats`."""
    return {name: {"min": facet.bounds[0], "max": facet.bounds[1]} for name, facet in facets.items() if facet.bounds}


def describe_relaxed_words(words: Sequence[str]) -> str:
    """Return the note on `Results.relaxed`."""
    quoted_words = ", ".join(f'"{word}"' for word in words)
    return f"No product matches every word, so the matches ignore {quoted_words}."


def explain_translation(translation: TranslatedQuery) -> list[dict[str, Any]]:
    """Return the value of `Results.words`."""
    return [
        {
            "typed": concept.surface_form,
            "read_as": " ".join(concept.source_words) or concept.surface_form,
            "how": concept.match_type,
            "head": index == translation.head_index,
            "senses": [{"english": sense.english, "weight": round(sense.weight, 2)} for sense in concept.senses],
        }
        for index, concept in enumerate(translation.concepts)
    ]
