"""A query in a batch gets the same results as it does alone."""

import json
from pathlib import Path

import pytest
from conftest import read_bundled_queries, run_process

from xsearch import Index

# Each takes a code path of its own: a price, a negation, a product id, no words, and very many words.
SPECIAL_QUERIES = [
    "rok onder 30 euro",
    "brood zonder gluten",
    "p4711",
    "!!!",
    "rode jurk met lange mouwen en zakken " * 12,
]


def remove_timing(results):
    return results.to_dict() | {"took_ms": 0}


@pytest.mark.parametrize("options", [{}, {"where": ["shelf<70"]}, {"k": 30, "explain": True}, {"sort": "price"}])
def test_batch_equals_single_searches_on_an_ivf_index(ivf_index_path, options):
    index = Index.open(ivf_index_path, device="cpu")
    texts = [*read_bundled_queries("nl"), *read_bundled_queries("az")][::9]
    texts[7:7] = SPECIAL_QUERIES
    # The language is fixed, because the teacher's vectors round differently in a batch and a static student's do not.
    batch_results = list(map(remove_timing, index.search_many(texts, lang="nl", **options)))
    assert batch_results == [remove_timing(index.search(text, lang="nl", **options)) for text in texts]


def test_long_file_with_duplicates_keeps_its_order(example_index_path, example_index):
    texts = read_bundled_queries("nl")[:300]
    texts = [*texts[:50], "", *texts[:3], *SPECIAL_QUERIES, *texts, ""]
    Path("queries.txt").write_text("\n".join([*texts, ""]), "utf-8")
    output = run_process(
        "query", "--file", "queries.txt", "--json", "--lang", "nl", "--index", example_index_path
    ).stdout
    responses = [json.loads(line) for line in output.splitlines()]
    assert [response["query"] for response in responses] == [text.strip() for text in texts]
    expected_hits = [example_index.search(text.strip(), lang="nl").to_dict()["hits"] for text in texts if text]
    assert [response["hits"] for response in responses if response["query"]] == expected_hits
