"""`xsearch query`, for one query and for a file."""

import json
import re
from pathlib import Path

import pytest
from conftest import EXAMPLE_CATALOG, build_and_open_index, run_cli, run_cli_json, run_failing_cli, run_process

from xsearch.evaluation.queries import BUNDLED_QUERIES_PATH
from xsearch.readers.reader import read_table


def clear_latency(content):
    return content | {"took_ms": 0}


def test_command_line_and_python_return_the_same_json(example_index_path, example_index):
    table = read_table(BUNDLED_QUERIES_PATH)
    queries = [query for code in ("nl", "az", "en") for query in table.get_texts(code)[:130]]
    Path("queries.txt").write_text("\n".join(queries), "utf-8-sig")
    expected = [clear_latency(example_index.search(query).to_dict()) for query in queries]

    lines = run_process("query", "--file", "queries.txt", "--json", "--index", example_index_path).stdout.splitlines()
    assert [clear_latency(json.loads(line)) for line in lines] == expected
    assert [clear_latency(results.to_dict()) for results in example_index.search_many(queries)] == expected
    assert clear_latency(run_cli_json("query", queries[0], "--index", example_index_path)) == expected[0]


def test_file_output_has_one_record_per_input_line(example_index_path):
    input_text = f"rok\n\n{'x' * 600}\njurk\n"
    output = run_cli("query", "--file", "-", "--json", "--index", example_index_path, input=input_text).stdout
    records = [json.loads(line) for line in output.splitlines()]
    assert [record.get("error", "")[:13] for record in records] == ["", "The query is ", "The query has", ""]
    assert records[3]["english"] == "dress"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["rok", "--facet-limit", "0"], "facet_limit must be at least 1"),
        (["rok", "--index", "other"], "--index takes one value, but was given 2 times"),
        (["rok", "--sort=price", "--sort", "brand"], "--sort takes one value"),
        (["rok", "-k1", "-k", "2"], "-k takes one value"),
        (["x" * 501], "limit is 500"),
        (["rok", "-k", "0"], "at least 1"),
        (["rok", "--lang", "xx"], 'no student for the language "xx"'),
        (["--file", EXAMPLE_CATALOG, "--json"], "not UTF-8"),
        ([], "either a query or --file"),
    ],
)
def test_invalid_arguments_are_reported(example_index_path, arguments, expected_message):
    assert expected_message in run_failing_cli("query", *arguments, "--index", example_index_path)


def test_repeated_option_of_a_nested_command_is_refused():
    assert "--index takes one value" in run_failing_cli("glossary", "list", "--index", "a", "--index", "b")


def test_table_shows_the_total_the_related_hits_and_the_facet_stats(example_index_path, example_index):
    results = example_index.search("koptelefoon", k=30, facets="price")
    output = run_cli("query", "koptelefoon", "-k", 30, "--facet", "price", "--index", example_index_path).stdout
    kinds = re.findall(r"^ *[\d.]+ +(match|related) ", output, re.MULTILINE)
    assert kinds == ["match"] * results.matches + ["related"] * (30 - results.matches)
    assert f"{results.matches} matches." in output
    assert "price ranges from {min} to {max}.".format(**results.facet_stats["price"]) in output
    assert "Browsed the catalog" in run_cli("query", "", "--index", example_index_path).stdout


def test_missing_index_is_reported():
    assert "There is no index at indexes/default" in run_failing_cli("query", "rok")


def test_control_characters_and_markup_are_escaped():
    build_and_open_index([{"id": "[/b]", "title": "[bold red]Kettle[/] \x1b[2J\x07 :smile:", "brand": "\x1b]0;x"}])
    for options in (["--explain"], ["--facet", "brand"]):
        output = run_cli("query", "kettle [/x]\x1b", "--index", "index", *options).stdout
        assert "[bold red]Kettle[/] \\x1b[2J\\x07 :smile:" in output
        assert "\x1b" not in output


def test_explain_prints_the_head_word_and_the_vector_search_strategy(example_index, example_index_path):
    arguments = ["query", "kattenregenjas", "--index", example_index_path]
    strategy = example_index.search("kattenregenjas", explain=True).vector_search
    output = run_cli(*arguments, "--explain").stdout
    assert "regenjas (head)" in output
    assert f"Vector search: {strategy}." in output
    assert "Vector search" not in run_cli(*arguments).stdout
