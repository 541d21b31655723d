"""Recall against the exhaustive search, with the tuned parameters and over the sweep's."""

import pytest
from fake_gpus import FakeGpu, install_fake_gpus

from xsearch.evaluation.queries import load_queries, select_foreign_queries
from xsearch.evaluation.recall import RecallEvaluator
from xsearch.evaluation.sweep import CANDIDATE_COUNTS, sweep_candidate_counts
from xsearch.search.parameters import SearchParameters
from xsearch.search.searcher import Searcher
from xsearch.util.progress import SILENT_REPORTER


@pytest.fixture
def searcher(ivf_index_path):
    return Searcher.from_path(ivf_index_path, device="cpu")


@pytest.fixture
def queries(searcher):
    return select_foreign_queries(load_queries(searcher))[::3]


def test_tuned_parameters_reach_the_target_recall_and_minimal_ones_do_not(searcher, queries):
    evaluator = RecallEvaluator(searcher, queries)
    assert evaluator.measure_recall().recall_at_10 >= 0.975
    assert RecallEvaluator(searcher, queries[::3], ["price<50"]).measure_recall().recall_at_10 >= 0.975
    assert evaluator.measure_recall(SearchParameters(candidate_count=4, nprobe=1)).recall_at_10 < 0.9


def test_sweep_measures_the_ivf_flat_and_gpu_indexes(searcher, queries, monkeypatch):
    install_fake_gpus(monkeypatch, [FakeGpu()])
    searcher.vector_searcher.load_gpu_index("cuda")
    points = sweep_candidate_counts(searcher, RecallEvaluator(searcher, queries[::10]), SILENT_REPORTER)

    ivf_name = f"CPU, {searcher.generation.manifest.vector_index.factory}"
    expected = [(name, count) for name in (ivf_name, "CPU, SQfp16", "GPU, exact") for count in CANDIDATE_COUNTS]
    assert [(point.index, point.candidates) for point in points] == expected
    # The IVF index is approximate, which shows that its points were not measured on the loaded GPU index.
    assert points[0].vector_recall_at_10 < 1
    assert all(point.vector_recall_at_10 == 1 for point in points if point.index != ivf_name)
