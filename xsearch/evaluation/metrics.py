"""Ranking metrics, correlations and confidence intervals.

ir-measures and SciPy are in the optional `bench` extra, so each function imports them itself.
`distill` imports this module together with torch, so it must not import FAISS or the search.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from xsearch.util.arrays import Floats

# The number of top hits that each ranking metric considers.
RANK_CUTOFF = 10
# trec_eval's time and memory per query are proportional to the highest gain: about 7 ms at this limit.
MAX_INTEGER_GAIN = 1_000_000
CONFIDENCE_LEVEL = 0.95
BOOTSTRAP_RESAMPLE_COUNT = 2000
BOOTSTRAP_SEED = 0
# These two limit the size of temporary arrays.
RESAMPLES_PER_BATCH = 100
QUERIES_PER_BATCH = 1024

type Ranking = Sequence[str]  # product ids, the top hit first
type Grades = Mapping[str, float]  # one query's relevance judgments, by product id


class RankingScores(NamedTuple):
    """Each array has one score from 0 to 1 per query."""

    ndcg: Floats
    reciprocal_rank: Floats
    recall: Floats


def score_rankings(rankings: Sequence[Ranking], grades_by_query: Sequence[Grades]) -> RankingScores:
    """Return nDCG, reciprocal rank and recall at `RANK_CUTOFF` for each query.

    The gain is the grade. A product that is unjudged or has a negative grade has gain 0, and is not relevant.
    A query with no relevant product or no hit scores 0.
    """
    import ir_measures

    qrels, run = {}, {}
    for query_index, (ranking, grades) in enumerate(zip(rankings, grades_by_query, strict=True)):
        gains = _convert_to_integer_gains(grades)
        if gains and ranking:
            qrels[str(query_index)] = gains
            run[str(query_index)] = {product_id: -float(rank) for rank, product_id in enumerate(ranking[:RANK_CUTOFF])}

    # trec_eval's reciprocal rank has no cutoff parameter, which is why `run` is truncated.
    measures = (ir_measures.nDCG @ RANK_CUTOFF, ir_measures.RR, ir_measures.R @ RANK_CUTOFF)
    scores_by_measure = {measure: np.zeros(len(rankings)) for measure in measures}
    for metric in ir_measures.iter_calc(measures, qrels, run):
        scores_by_measure[metric.measure][int(metric.query_id)] = metric.value
    return RankingScores(*scores_by_measure.values())


def _convert_to_integer_gains(grades: Grades) -> dict[str, int]:
    """Scale the positive `grades` to integers, which trec_eval requires. A common factor does not change nDCG.

    The ratios are exact unless a gain would exceed `MAX_INTEGER_GAIN`. In that case the gains are rounded, to at
    least 1 so that every product stays relevant.
    """
    fractions = {grade: Fraction(str(grade)) for grade in set(grades.values()) if grade > 0}
    if not fractions:
        return {}
    common_denominator = math.lcm(*(fraction.denominator for fraction in fractions.values()))
    scale = min(Fraction(common_denominator), MAX_INTEGER_GAIN / max(fractions.values()))
    gain_by_grade = {grade: max(1, round(fraction * scale)) for grade, fraction in fractions.items()}
    return {product_id: gain_by_grade[grade] for product_id, grade in grades.items() if grade > 0}


def compute_confidence_interval(values: Floats) -> tuple[float, float]:
    """Return the percentile bootstrap interval of the mean of `values`.

    If `values` are the per-query differences between two systems, this is the paired bootstrap.
    """
    from scipy import stats

    if len(values) == 1:  # SciPy requires at least two values.
        return float(values[0]), float(values[0])
    low, high = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=BOOTSTRAP_RESAMPLE_COUNT,
        batch=RESAMPLES_PER_BATCH,
        confidence_level=CONFIDENCE_LEVEL,
        method="percentile",
        rng=np.random.default_rng(BOOTSTRAP_SEED),
    ).confidence_interval
    return float(low), float(high)


def compute_pearson_correlation(x: Floats, y: Floats) -> float:
    """Return Pearson's r, or 0 if `x` or `y` is constant."""
    from scipy import stats

    return 0.0 if _is_constant(x) or _is_constant(y) else float(stats.pearsonr(x, y).statistic)


def compute_spearman_correlation(x: Floats, y: Floats) -> float:
    """Return Spearman's rho, or 0 if `x` or `y` is constant. Tied values get the mean of their ranks."""
    from scipy import stats

    return 0.0 if _is_constant(x) or _is_constant(y) else float(stats.spearmanr(x, y).statistic)


def _is_constant(values: Floats) -> bool:
    return bool(values.min() == values.max())


def compute_retrieval_accuracy(queries: Floats, targets: Floats) -> float:
    """Return the fraction of `queries` whose nearest row of `targets` has the same row index."""
    batches = np.array_split(queries, len(queries) // QUERIES_PER_BATCH + 1)
    nearest_rows = np.concatenate([(batch @ targets.T).argmax(axis=1) for batch in batches])
    return float((nearest_rows == np.arange(len(queries))).mean())
