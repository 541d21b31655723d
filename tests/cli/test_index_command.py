"""`xsearch index` and `xsearch info`."""

import json
import os
from pathlib import Path

from conftest import EXAMPLE_CATALOG, run_cli, run_cli_json, run_process, write_csv


def test_index_prints_its_summary_and_is_the_default_for_queries():
    result = run_cli("index", EXAMPLE_CATALOG)
    assert "id: id; text: title, brand, category, description" in result.stderr
    assert "420 added" in result.stdout

    output = run_cli("query", "draadloze koptelefoon").stdout
    assert 'Understood as "wireless headphones" (Dutch)' in output
    assert "Wireless Headphones" in output


def test_index_prints_messages_and_progress_on_standard_error():
    catalog_path = write_csv("catalog.csv", [["id", "title"], ["a", "Red kettle"], ["b", "Blue mug"]])
    result = run_cli("index", catalog_path, "--device", "cpu", "--json")

    assert "Read as a plain table; id: id; text: title." in result.stderr
    assert "Teacher: " in result.stderr
    progress_lines = [line for line in result.stderr.splitlines() if line.startswith("Encoding")]
    assert progress_lines
    assert "2/2" in progress_lines[-1]
    assert json.loads(result.stdout)["added"] == 2


def test_first_build_without_network_fails_without_a_traceback(tmp_path):
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    process = run_process("index", EXAMPLE_CATALOG, env=environment)
    assert process.returncode == 1
    assert "first use needs the network" in process.stderr
    assert "Traceback" not in process.stderr
    assert not Path("indexes/default").exists()


def test_index_path_defaults_to_the_environment_variable(example_index_path, monkeypatch):
    monkeypatch.setenv("XSEARCH_INDEX", str(example_index_path))
    assert run_cli_json("info")["products"] == 420
