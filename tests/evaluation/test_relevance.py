"""`xsearch bench relevance`."""

import ir_measures
import pytest
from conftest import (
    SHARED_DATA,
    get_ids,
    read_example_rows,
    requires_shared_data,
    run_cli_json,
    run_failing_cli,
    write_csv,
)

from xsearch import build_index
from xsearch.encoders.teacher import DEFAULT_TEACHER

MEASURES = {"ndcg_at_10": ir_measures.nDCG @ 10, "mrr_at_10": ir_measures.RR @ 10, "recall_at_10": ir_measures.R @ 10}
QRELS_HEADER = ["query_id", "id", "grade"]


def test_scores_match_ir_measures_and_exceed_the_baseline(example_index_path, example_index):
    queries = {"Audio": ["headphones", "koptelefoon"], "Phones": ["smartphone", "mobieltje"]}
    qrels = {
        category: {row["id"]: 1 + i % 3 for i, row in enumerate(read_example_rows()) if category in row["category"]}
        for category in queries
    }
    write_csv("queries.csv", [["query_id", "en", "nl"], *([category, *texts] for category, texts in queries.items())])
    write_csv("qrels.csv", [QRELS_HEADER, *([key, *item] for key, grades in qrels.items() for item in grades.items())])
    arguments = ("relevance", "queries.csv", "qrels.csv", "--against", DEFAULT_TEACHER)
    english, dutch, *baselines = run_cli_json("bench", "--index", example_index_path, *arguments)["relevance"]

    run = {
        category: {product_id: -float(rank) for rank, product_id in enumerate(get_ids(example_index.search(text)))}
        for category, (_, text) in queries.items()
    }
    reference_scores = ir_measures.calc_aggregate(MEASURES.values(), qrels, run)
    expected = {key: 100 * reference_scores[measure] for key, measure in MEASURES.items()}
    assert {key: dutch[key] for key in MEASURES} == pytest.approx(expected, abs=0.01)
    assert dutch["share_of_english"] == pytest.approx(dutch["ndcg_at_10"] / english["ndcg_at_10"], abs=0.001)
    assert [row["system"] for row in baselines[1::2]] == ["all-MiniLM-L6-v2", "all-MiniLM-L6-v2 + BM25"]
    assert baselines[1]["xsearch_lead_interval"][0] > 0


def test_means_include_unjudged_and_empty_queries(example_index_path, example_index):
    top_id = get_ids(example_index.search("fiets", lang="nl"))[0]
    write_csv("queries.csv", [["query_id", "nl"], ["q1", "fiets"], ["q2", ""], ["q3", "jurk"], ["q4", "stoel"]])
    write_csv("qrels.csv", [QRELS_HEADER, ["q1", top_id, "0,5"], ["q2", top_id, 1]])
    arguments = ("relevance", "queries.csv", "qrels.csv", "--told", "--index", example_index_path)
    (row,) = run_cli_json("bench", *arguments)["relevance"]
    assert [row[key] for key in ("queries", *MEASURES)] == [4, 25, 25, 25]


@pytest.mark.parametrize(
    ("grade", "message"), [(1, "Do the ids match"), ("high", '"high" is not a number'), ("inf", "is not a number")]
)
def test_invalid_qrels_are_rejected(example_index_path, grade, message):
    write_csv("queries.csv", [["query_id", "en"], ["q1", "headphones"]])
    write_csv("qrels.csv", [QRELS_HEADER, ["q1", "unknown-id", grade]])
    options = ("--queries", "queries.csv", "--qrels", "qrels.csv", "--index", example_index_path)
    assert message in run_failing_cli("bench", "relevance", *options)


@requires_shared_data
@pytest.mark.parametrize(
    ("name", "min_ndcg"),
    [
        ("crowdflower", {"en": 83, "nl": 81, "az": 80, "nl_sloppy": 79, "az_sloppy": 79}),
        ("homedepot", {"en": 56, "nl": 51, "az": 49}),
    ],
)
def test_ndcg_on_judged_data_reaches_the_minimum(name, min_ndcg):
    directory = SHARED_DATA / "judged" / name
    build_index(directory / "catalog.parquet", text_columns=["title"])
    rows = run_cli_json("bench", "relevance", directory / "queries.parquet", directory / "qrels.parquet")["relevance"]
    assert {row["language"] for row in rows if row["ndcg_at_10"] >= min_ndcg[row["language"]]} == set(min_ndcg)
