"""Score the rankings of one or more systems against relevance judgments (qrels), for each query language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE
from xsearch.evaluation.judgments import JudgedQueries, parse_language
from xsearch.evaluation.metrics import Ranking, compute_confidence_interval, score_rankings
from xsearch.query.request import SearchRequest
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import Floats

XSEARCH_SYSTEM_NAME = "xsearch"

# A system takes the name of a query column and its queries, and returns one ranking per query.
type System = Callable[[str, list[str]], Sequence[Ranking]]


@dataclass(frozen=True)
class RelevanceResult:
    """The field names are keys of `xsearch bench relevance --json`. Scores are from 0 to 100."""

    system: str
    language: str
    queries: int
    ndcg_at_10: float
    ndcg_interval: tuple[float, float]
    mrr_at_10: float
    recall_at_10: float
    share_of_english: float | None  # nDCG divided by the same system's nDCG on the English queries
    xsearch_lead_interval: tuple[float, float] | None  # xsearch's nDCG minus this system's, by a paired bootstrap


def create_xsearch_system(searcher: Searcher, use_column_language: bool = False) -> System:
    """Return a system that detects each query's language, or takes it from the column name if so requested."""

    def search_column(column: str, texts: list[str]) -> list[Ranking]:
        language = parse_language(column)
        if not use_column_language or language not in searcher.languages:
            language = AUTO_LANGUAGE
        request = SearchRequest(lang=language)
        return [[hit.id for hit in searcher.search([text], request)[0].hits] if text else [] for text in texts]

    return search_column


def measure_relevance(systems: dict[str, System], judged_queries: JudgedQueries) -> list[RelevanceResult]:
    """Return one row per system and query column. Means include the queries that have no judgment."""
    scores_by_run = {
        (name, column): score_rankings(system(column, texts), judged_queries.grades_by_query)
        for name, system in systems.items()
        for column, texts in judged_queries.queries_by_column.items()
    }
    ndcg_by_run = {run: 100 * scores.ndcg for run, scores in scores_by_run.items()}
    rows = []
    for (name, column), scores in scores_by_run.items():
        ndcg, english_ndcg = ndcg_by_run[name, column], ndcg_by_run.get((name, ENGLISH_CODE))
        ratio_to_english = difference_interval = None
        if english_ndcg is not None and english_ndcg.any():
            ratio_to_english = round(float(ndcg.mean() / english_ndcg.mean()), 4)
        if name != XSEARCH_SYSTEM_NAME:
            difference_interval = _compute_rounded_interval(ndcg_by_run[XSEARCH_SYSTEM_NAME, column] - ndcg)
        rows.append(
            RelevanceResult(
                system=name,
                language=column,
                queries=len(ndcg),
                ndcg_at_10=round(float(ndcg.mean()), 2),
                ndcg_interval=_compute_rounded_interval(ndcg),
                mrr_at_10=round(100 * float(scores.reciprocal_rank.mean()), 2),
                recall_at_10=round(100 * float(scores.recall.mean()), 2),
                share_of_english=ratio_to_english,
                xsearch_lead_interval=difference_interval,
            )
        )
    return rows


def _compute_rounded_interval(values: Floats) -> tuple[float, float]:
    low, high = compute_confidence_interval(values)
    return round(low, 2), round(high, 2)
