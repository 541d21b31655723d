"""The metrics, against values that are worked out from their definitions."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.evaluation.metrics import (
    compute_confidence_interval,
    compute_pearson_correlation,
    compute_retrieval_accuracy,
    compute_spearman_correlation,
    score_rankings,
)

PRODUCT_IDS = st.sampled_from("abcdefghijklmnoə")
LOG2_3 = math.log2(3)


def score_ranking(ranking, grades):
    """Return the nDCG, the reciprocal rank and the recall of one query."""
    return [float(scores[0]) for scores in score_rankings([list(ranking)], [grades])]


def compute_dcg(gains):
    return sum(max(gain, 0) / math.log2(rank + 1) for rank, gain in enumerate(gains[:10], 1))


@pytest.mark.parametrize(
    ("ranking", "grades", "expected"),
    [
        pytest.param("ba", {"a": 3, "b": 1}, [(1 + 3 / LOG2_3) / (3 + 1 / LOG2_3), 1, 1], id="gain is the grade"),
        pytest.param("xa", {"a": 1, "b": 1}, [(1 / LOG2_3) / (1 + 1 / LOG2_3), 1 / 2, 1 / 2], id="unjudged hit"),
        pytest.param("bca", {"a": 2, "b": -1, "c": 0}, [1 / 2, 1 / 3, 1], id="negative and zero grades"),
        pytest.param("ba", {"a": 1.5, "b": 0.25}, [(0.25 + 1.5 / LOG2_3) / (1.5 + 0.25 / LOG2_3), 1, 1], id="fractional grades"),
        pytest.param("xa", {"a": 3e12}, [1 / LOG2_3, 1 / 2, 1], id="grade above 32 bits"),
        pytest.param("abcdefghijk", {"k": 1}, [0, 0, 0], id="relevant hit at rank 11"),
        pytest.param("a", {"a": 0}, [0, 0, 0], id="no relevant product"),
    ],
)  # fmt: skip
def test_ranking_scores(ranking, grades, expected):
    assert score_ranking(ranking, grades) == pytest.approx(expected, abs=1e-12)


def test_query_without_judgments_or_hits_scores_zero():
    scores = score_rankings([["a"], [], ["a"]], [{}, {"a": 1}, {"a": 1}])
    assert [values.tolist() for values in scores] == [[0, 0, 1]] * 3


def test_tiny_positive_grade_is_relevant():
    assert score_ranking("b", {"a": 1, "b": 1e-12}) == pytest.approx([0, 1, 1 / 2], abs=1e-5)


@given(st.lists(PRODUCT_IDS, unique=True), st.dictionaries(PRODUCT_IDS, st.integers(-3, 12)), st.sampled_from([1, 3, 100]))  # fmt: skip
def test_ranking_scores_match_their_definitions(ranking, numerators, denominator):
    grades = {product_id: numerator / denominator for product_id, numerator in numerators.items()}
    gains = [grades.get(product_id, 0) for product_id in ranking[:10]]
    relevant_count = sum(grade > 0 for grade in grades.values())
    relevant_ranks = [rank for rank, gain in enumerate(gains, 1) if gain > 0]
    expected = [0, 0, 0]
    if relevant_ranks:
        ndcg = compute_dcg(gains) / compute_dcg(sorted(grades.values(), reverse=True))
        expected = [ndcg, 1 / relevant_ranks[0], len(relevant_ranks) / relevant_count]
    # Thirds have no finite decimal form, so their gains are rounded.
    assert score_ranking(ranking, grades) == pytest.approx(expected, abs=1e-5 if denominator == 3 else 1e-12)


def test_pearson_correlation():
    # The deviations from the means are (-1, 0, 1) and (-2, -1, 3).
    assert compute_pearson_correlation(np.array([1.0, 2, 3]), np.array([1.0, 2, 6])) == pytest.approx(5 / math.sqrt(28))


def test_spearman_correlation_averages_tied_ranks():
    # The ranks are (1, 2, 3) and (1.5, 1.5, 3), with deviations (-1, 0, 1) and (-0.5, -0.5, 1).
    correlation = compute_spearman_correlation(np.array([1.0, 2, 30]), np.array([5.0, 5, 6]))
    assert correlation == pytest.approx(1.5 / math.sqrt(2 * 1.5))


@pytest.mark.parametrize("compute_correlation", [compute_pearson_correlation, compute_spearman_correlation])
def test_constant_input_has_zero_correlation(compute_correlation):
    constant, increasing = np.full(3, 0.1), np.arange(3.0)
    assert compute_correlation(constant, increasing) == compute_correlation(increasing, constant) == 0


def test_confidence_interval_is_the_seeded_percentile_bootstrap():
    values, random = np.arange(30.0) ** 2, np.random.default_rng(0)
    means = [random.choice(values, len(values)).mean() for _ in range(2000)]
    assert compute_confidence_interval(values) == pytest.approx(np.quantile(means, [0.025, 0.975]))


@pytest.mark.parametrize(("values", "expected"), [([7.0], (7, 7)), ([7.0, 7, 7], (7, 7)), ([0.0, 10], (0, 10))])
def test_confidence_interval_of_small_samples(values, expected):
    assert compute_confidence_interval(np.array(values)) == expected


def test_retrieval_accuracy():
    targets = np.eye(4)
    assert compute_retrieval_accuracy(targets[[0, 1, 2, 0]], targets) == 3 / 4


def test_metrics_and_plots_do_not_import_faiss_or_optional_libraries():
    code = "import sys, xsearch.evaluation.metrics, xsearch.evaluation.plots; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules & {"faiss", "xsearch.search", "scipy", "ir_measures", "matplotlib"}
