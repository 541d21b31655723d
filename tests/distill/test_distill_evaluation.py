"""Test the comparison of a student's scores with a baseline."""

from distill.evaluation import EvaluationMetrics, has_regression


def test_lower_cosine_on_any_evaluation_set_is_a_regression():
    baseline_scores = {"a": EvaluationMetrics(1, 0.8, 1), "b": EvaluationMetrics(1, 0.5, 1)}
    assert not has_regression(baseline_scores, baseline_scores)
    assert has_regression(baseline_scores, {"a": EvaluationMetrics(1, 0.7, 1), "b": EvaluationMetrics(1, 0.9, 1)})
