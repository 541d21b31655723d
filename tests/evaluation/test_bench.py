"""`xsearch bench` and its report, with and without the `bench` extra."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from conftest import run_cli, run_cli_json, run_failing_cli, run_process

from xsearch import build_index
from xsearch.evaluation import latency, queries

EXTRA_MODULES = ("matplotlib", "ir_measures", "pytrec_eval", "scipy")
# The full benchmark searches each query many times, so its test uses every twentieth row of the bundled query files.
QUERY_ROW_STEP = 20


@pytest.fixture
def environment_without_extra(tmp_path):
    """Return environment variables under which no Python process can import `EXTRA_MODULES`."""
    site_directory = tmp_path / "site"
    site_directory.mkdir()
    (site_directory / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({EXTRA_MODULES}))")
    search_path = filter(None, [str(site_directory), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}


@pytest.fixture
def sample_bundled_queries(monkeypatch, tmp_path):
    """Replace the measured queries and the warm-up queries with samples of them."""
    for module, attribute in [(queries, "BUNDLED_QUERIES_PATH"), (latency, "TUNING_QUERIES_PATH")]:
        path = getattr(module, attribute)
        header, *rows = path.read_text("utf-8").splitlines(keepends=True)
        sample_path = tmp_path / path.name
        sample_path.write_text("".join([header, *rows[::QUERY_ROW_STEP]]), "utf-8")
        monkeypatch.setattr(module, attribute, sample_path)


@pytest.mark.usefixtures("sample_bundled_queries")
def test_full_benchmark_and_report_on_one_product():
    build_index([{"title": "<script>Mug"}])
    measurements = run_cli_json("bench", "--report", "report.html")
    assert measurements["recall"]["recall_at_10"] == 1
    assert {"gloss", "encode", "match", "fuse", "hits"} <= measurements["latency"]["nl"]["stages_p50_ms"].keys()
    page = Path("report.html").read_text("utf-8")
    assert page.count("<svg") == 2
    assert measurements["machine"]["faiss"] in page
    assert not re.search(r"<script|<link|<img|src=", page)
    assert "P99 (ms)" in run_cli("bench", "--quick").stdout


@pytest.mark.parametrize(
    ("arguments", "expected_sections"),
    [
        (["--queries", "queries.txt"], ["index", "recall", "latency", "sweep", "costs", "machine"]),
        (["recall", "--queries", "queries.txt"], ["recall"]),
        (["latency", "--queries", "queries.txt"], ["latency"]),
        (["coverage", "queries.txt"], ["coverage", "terms", "weak_queries"]),
    ],
)
def test_core_benchmarks_run_without_the_extra(environment_without_extra, arguments, expected_sections):
    build_index([{"title": "Mug"}])
    Path("queries.txt").write_text("mok")
    process = run_process("bench", *arguments, "--json", env=environment_without_extra)
    assert process.returncode == 0, process.stderr
    assert list(json.loads(process.stdout)) == expected_sections


def test_environment_without_extra_blocks_imports(environment_without_extra):
    assert "needs scipy" in run_process("bench", "sts", env=environment_without_extra).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--report", "report.html"],
        ["relevance", "queries.csv", "qrels.csv"],
        ["sts", "--student", "missing", "--data", "pairs.csv"],
    ],
)
def test_missing_extra_is_reported_before_any_input_is_read(monkeypatch, arguments):
    for name in EXTRA_MODULES:
        monkeypatch.setitem(sys.modules, name, None)
    assert "pip install '.[bench]'" in run_failing_cli("bench", *arguments)
    assert not Path("report.html").exists()
