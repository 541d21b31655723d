"""Find the unknown words and the queries with weak results in a query log.

The field names of the dataclasses are keys of `xsearch bench coverage --json`.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xsearch.query.match_types import COMPLETED, CORRECTED, UNKNOWN
from xsearch.query.request import SearchRequest
from xsearch.search.searcher import Searcher
from xsearch.util.errors import XSearchError

# A word that matched only after typo correction or prefix completion also counts as unknown.
UNKNOWN_MATCH_TYPES = (UNKNOWN, CORRECTED, COMPLETED)
# A spreadsheet evaluates a cell that starts with =, +, - or @. It may start a cell after any separator, even in quotes.
_FORMULA_START_PATTERN = re.compile(r"""(^|[;,|\t])(?=[\s"]*[=+\-@])""")


@dataclass(frozen=True)
class UnknownTerm:
    term: str
    count: int
    guess: str  # its current English translation, or "" if it is not translated
    example: str  # the most frequent query that contains it


@dataclass(frozen=True)
class WeakQuery:
    query: str
    count: int
    english: str


@dataclass(frozen=True)
class CoverageResult:
    queries: int
    refused: int  # the number of queries that raised an error; the two fractions exclude them
    share_understood: float  # the fraction of queries with no unknown word
    share_weak: float
    terms: list[UnknownTerm]
    weak_queries: list[WeakQuery]


def measure_coverage(searcher: Searcher, logged_queries: Iterable[str], top_count: int) -> CoverageResult:
    """Search each distinct query once, and list the `top_count` most frequent unknown terms and weak queries."""
    query_counts = Counter(" ".join(text.split()) for text in logged_queries)
    term_counts, weak_query_counts = Counter[str](), Counter[str]()
    guess_and_example_by_term: dict[str, tuple[str, str]] = {}
    translation_by_query = {}
    error_count = unknown_query_count = 0
    request = SearchRequest(k=1, explain=True)
    for text, count in query_counts.most_common():
        try:
            (results,) = searcher.search([text], request)
        except XSearchError:
            error_count += count
            continue
        unknown_words = [word for word in results.words or () if word["how"] in UNKNOWN_MATCH_TYPES]
        if unknown_words:
            unknown_query_count += count
        for word in unknown_words:
            term, translation = word["typed"], word["senses"][0]["english"]
            term_counts[term] += count
            guess_and_example_by_term.setdefault(term, (translation if translation != term else "", text))
        if results.weak:
            weak_query_counts[text.lower()] += count
            translation_by_query[text.lower()] = results.english

    searched_count = max(1, query_counts.total() - error_count)
    return CoverageResult(
        queries=query_counts.total(),
        refused=error_count,
        share_understood=round(1 - unknown_query_count / searched_count, 4),
        share_weak=round(weak_query_counts.total() / searched_count, 4),
        terms=[
            UnknownTerm(term, count, *guess_and_example_by_term[term])
            for term, count in term_counts.most_common(top_count)
        ],
        weak_queries=[
            WeakQuery(text, count, translation_by_query[text])
            for text, count in weak_query_counts.most_common(top_count)
        ],
    )


def write_glossary_template(terms: Iterable[UnknownTerm], path: Path) -> None:
    """Write `terms` as a CSV file for `xsearch glossary import`, with an empty `english` column."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("term", "english", "count", "guess", "example"))
        writer.writerows((term.term, "", term.count, term.guess, _escape_formula(term.example)) for term in terms)


def _escape_formula(cell: str) -> str:
    return _FORMULA_START_PATTERN.sub(r"\1'", cell)
