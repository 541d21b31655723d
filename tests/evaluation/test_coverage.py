"""The CSV file of `xsearch bench coverage`."""

import csv
from pathlib import Path

import pytest
from conftest import run_cli


@pytest.mark.parametrize("delimiter", [",", ";", "|"])
def test_no_cell_is_a_formula_with_any_delimiter(example_index_path, delimiter):
    Path("queries.log").write_text('zzqt;=1+1\nxxqv, @sum\nwwqz|"-2\n=vvqx\n', "utf-8")
    run_cli("bench", "coverage", "queries.log", "--out", "words.csv", "--index", example_index_path)
    lines = Path("words.csv").read_text("utf-8-sig").splitlines()
    cells = [cell.strip(' "') for row in csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE) for cell in row]
    assert len(lines) >= 5
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == []
