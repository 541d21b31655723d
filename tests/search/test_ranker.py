"""Retrieval and two-phase ranking, compared with exhaustive searches."""

import numpy as np
import pytest
from conftest import build_and_open_index

from xsearch import Index
from xsearch.evaluation.recall import RecallEvaluator
from xsearch.query.request import SearchRequest
from xsearch.search import retriever
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.retriever import MIN_POSTING_COUNT
from xsearch.search.searcher import Searcher


def test_query_with_few_postings_finds_the_nearest_vectors(ivf_index_path):
    searcher = Searcher.from_path(ivf_index_path)
    texts = ["glacier", "volcano", "parliament", "algebra", "dinosaur"]
    for query in searcher.compile_queries(searcher.query_processor.process_queries(texts, SearchRequest(lang="en"))):
        assert query.posting_count < MIN_POSTING_COUNT
        cosines = searcher.vector_searcher.store.compute_all_cosines(query.vector)
        (hits,) = searcher.ranker.rank_queries([query], SearchScope(), searcher.parameters, 10)
        assert cosines[hits.rows] == pytest.approx(np.sort(cosines)[:-11:-1], abs=1e-4)


def test_recall_rises_with_the_search_parameters(ivf_index_path):
    searcher = Searcher.from_path(ivf_index_path)
    evaluator = RecallEvaluator(
        searcher, ["iets voor in de tuin", "cadeau voor een kind", "warme kleding", "ev üçün işıq"]
    )
    nlist = searcher.vector_searcher.cpu_index.nlist
    assert evaluator.measure_recall(SearchParameters(candidate_count=1, nprobe=1)).recall_at_10 < 0.9
    assert evaluator.measure_recall(SearchParameters(candidate_count=500, nprobe=nlist)).recall_at_10 == 1


@pytest.mark.parametrize(
    ("where", "expected_strategy"),
    [([], "ivf"), (["shelf<70"], "ivf, filtered lists"), (["shelf<30"], "brute force"), (["shelf<2"], "none")],
)
def test_explain_names_the_vector_search_strategy(ivf_index_path, where, expected_strategy):
    index = Index.open(ivf_index_path)
    assert index.search("vulkaan", where=where, explain=True).to_dict()["vector_search"] == expected_strategy
    assert "vector_search" not in index.search("jurk", where=where).to_dict()


def test_small_catalog_has_a_flat_index():
    index = build_and_open_index([f"Mug {number}" for number in range(600)])
    assert index.search("vulkaan", explain=True).vector_search == "flat"


def test_page_of_matches_needs_no_vector_search(ivf_index_path):
    results = Index.open(ivf_index_path).search("jurk", explain=True)
    assert (results.vector_search, [hit.is_match for hit in results]) == ("none", [True] * 10)


def test_large_match_set_is_ranked_through_the_vector_index(ivf_index_path, monkeypatch):
    index = Index.open(ivf_index_path)
    expected = index.search("kleding", explain=True)
    monkeypatch.setattr(retriever, "MAX_SCANNED_ROWS_PER_CANDIDATE", 1)
    actual = index.search("kleding", explain=True)
    assert (expected.vector_search, actual.vector_search) == ("none", "brute force")
    assert [hit.score for hit in actual] == pytest.approx([hit.score for hit in expected], abs=0.01)
    assert all(hit.is_match for hit in actual)
