"""Compare match sets with the products that should match, for each query language."""

from dataclasses import dataclass

import numpy as np

from xsearch.evaluation.judgments import JudgedQueries
from xsearch.query.request import SearchRequest
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import Ints
from xsearch.util.errors import XSearchError


@dataclass(frozen=True)
class MatchResult:
    """The field names are keys of `xsearch bench matches --json`. Each score is a mean over the queries."""

    language: str
    queries: int
    precision: float
    recall: float
    f1: float


def measure_matches(searcher: Searcher, judged_queries: JudgedQueries, min_grade: float) -> list[MatchResult]:
    """Variants count as one product. A query for which no product has `min_grade` is skipped."""
    expected_by_query = []
    for grades in judged_queries.grades_by_query:
        rows = searcher.snapshot.find_rows([product_id for product_id, grade in grades.items() if grade >= min_grade])
        expected_by_query.append(_collect_group_ids(searcher, rows[rows >= 0]))
    if not any(expected_by_query):
        raise XSearchError(f"No product of the index has a grade of {min_grade:g} or more. Lower --min-grade.")

    results = []
    for column, texts in judged_queries.queries_by_column.items():
        scores = [
            _compare_sets(_find_matching_groups(searcher, text), expected)
            for text, expected in zip(texts, expected_by_query, strict=True)
            if expected
        ]
        results.append(MatchResult(column, len(scores), *np.mean(scores, axis=0).round(3).tolist()))
    return results


def _find_matching_groups(searcher: Searcher, text: str) -> set[int]:
    if not text.strip():
        return set()
    (query,) = searcher.compile_queries(searcher.query_processor.process_queries([text], SearchRequest()))
    return _collect_group_ids(searcher, searcher.page_collector.find_matches(query).rows)


def _collect_group_ids(searcher: Searcher, rows: Ints) -> set[int]:
    return set(searcher.groups.group_ids.take(rows).tolist())


def _compare_sets(actual: set[int], expected: set[int]) -> tuple[float, float, float]:
    """Return the precision, the recall and the F1."""
    correct_count = len(actual & expected)
    precision = correct_count / len(actual) if actual else 0.0
    return precision, correct_count / len(expected), 2 * correct_count / (len(actual) + len(expected))
