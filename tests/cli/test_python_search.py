"""End-to-end searches through the Python API that the commands call."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, build_and_open_index, get_ids, get_titles
from hypothesis import given, settings
from hypothesis import strategies as st

from xsearch import Index


def test_dutch_query_ranks_its_english_translation_first():
    index = build_and_open_index(["Portable speaker", "Wired earbuds", "Wireless Bluetooth headphones"])
    results = index.search("draadloze koptelefoon")
    assert get_titles(results)[0] == "Wireless Bluetooth headphones"
    assert (results.language, results.english, results.weak) == ("nl", "wireless headphones", False)


@pytest.mark.parametrize(
    ("query", "language"), [("draadloze koptelefoon", "nl"), ("simsiz qulaqlıq", "az"), ("wireless headphones", "en")]
)
def test_language_is_detected_and_title_words_are_matched(example_index, query, language):
    results = example_index.search(query)
    assert results.language == language
    assert {"Wireless", "Headphones"} <= set(results.hits[0].matched)


def test_search_opens_no_connection_and_imports_no_unneeded_library(example_index_path, tmp_path):
    script = (
        "import sys\n"
        "sys.addaudithook(lambda event, _: event == 'socket.connect' and sys.exit('network'))\n"
        "from xsearch import Index\n"
        f"index = Index.open({str(example_index_path)!r}, device='cpu')\n"
        "assert index.search('draadloze koptelefoon').hits and index.search('simsiz qulaqlıq').hits\n"
        "assert index.search('koptelefoon onder 50 euro', where=['price>1']).notes\n"
        "assert not {'torch', 'transformers', 'onnxruntime', 'pyarrow'} & set(sys.modules)\n"
        "assert index.search('wireless headphones').hits and 'torch' not in sys.modules\n"
        "assert index.search('rok', facets=['brand']).facets and 'pandas' not in sys.modules\n"
    )
    process = subprocess.run([sys.executable, "-c", script], check=False, env=os.environ | {"HF_HOME": str(tmp_path)})
    assert process.returncode == 0


def test_k_may_exceed_the_product_count():
    assert get_ids(build_and_open_index(["Red kettle"]).search("waterkoker", k=10**9)) == ["t0"]


def test_explain_returns_translations_and_parts_that_sum_to_the_score(example_index):
    results = example_index.search("kattenregenjas", explain=True)
    assert [word["senses"][0]["english"] for word in results.words] == ["cat", "raincoat"]
    for hit in results.hits:
        assert sum(hit.parts.values()) == pytest.approx(hit.score, abs=1e-3)


@settings(max_examples=150)
@given(st.text(max_size=40) | st.text("ab əı1.,/-\"'x€₼", max_size=20), st.booleans())
def test_any_query_returns_unique_hits_sorted_by_score(example_index, query, half_typed):
    results = example_index.search(query, half_typed=half_typed)
    scores = [hit.score for hit in results.hits]
    assert scores == sorted(scores, reverse=True)
    assert len(set(get_ids(results))) == len(scores)
    json.dumps(results.to_dict(), allow_nan=False)


def test_read_only_copy_with_a_non_ascii_path_is_searchable(example_index_path, example_index):
    copy_path = Path(shutil.copytree(example_index_path, "Məhsullar 2"))
    original_paths = sorted(copy_path.rglob("*"))
    for path in [*original_paths, copy_path]:
        path.chmod(0o555)

    expected_ids = get_ids(example_index.search("rok", where=["price<50"]))
    assert get_ids(Index.open(copy_path).search("rok", where=["price<50"])) == expected_ids
    assert sorted(copy_path.rglob("*")) == original_paths


def test_example_script_prints_the_translation():
    process = subprocess.run([sys.executable, ROOT / "examples/search.py"], capture_output=True, text=True, check=True)
    assert "Understood as: wireless headphones" in process.stdout
