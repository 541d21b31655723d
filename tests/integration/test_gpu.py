"""Tests that need a real GPU. `make test-gpu` runs them and then prints the GPU benchmark."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE_CATALOG, ROOT, get_ids, read_bundled_queries, run_process

from xsearch import Index, build_index
from xsearch.evaluation.recall import RecallEvaluator
from xsearch.index.directory import IndexDirectory
from xsearch.query.request import SearchRequest
from xsearch.search.searcher import Searcher
from xsearch.util.devices import find_gpus
from xsearch.vectors import gpu_index as gpu

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not find_gpus()[0], reason="needs an NVIDIA GPU")]
QUERIES = read_bundled_queries("nl")[:200]


@pytest.fixture(scope="module")
def gpu_index(ivf_index_path):
    index = Index.open(ivf_index_path, device="cuda")
    assert index.get_info().vector_index == "GPU, exact"
    return index


def measure_overlap(first_index, second_index, **options):
    overlaps = []
    for query in QUERIES:
        first_ids, second_ids = (set(get_ids(index.search(query, **options))) for index in (first_index, second_index))
        overlaps.append(len(first_ids & second_ids) / len(first_ids))
    return np.mean(overlaps)


def read_vectors(index_path):
    return Searcher.from_path(index_path, device="cpu").vector_searcher.store.read_vectors(slice(None))


@pytest.mark.parametrize("where", [[], ["price<50"], ["shelf=7"]])
def test_gpu_finds_the_same_hits_as_the_cpu(gpu_index, ivf_index_path, where):
    assert measure_overlap(gpu_index, Index.open(ivf_index_path, device="cpu"), where=where) >= 0.98
    recall = RecallEvaluator(Searcher.from_path(ivf_index_path, device="cuda"), QUERIES, where).measure_recall()
    assert recall.recall_at_10 >= 0.98
    assert recall.vector_recall_at_10 >= 0.999


@pytest.mark.parametrize("k", [10, 3000])
def test_filter_applies_at_any_k(gpu_index, k):
    hits = gpu_index.search("jurk", k=k, where=["price<60"]).hits
    assert len({hit.id for hit in hits}) == k
    assert all(hit.fields["price"] < 60 for hit in hits)


def test_batches_and_threads_agree_with_single_searches(gpu_index):
    single_ids = [get_ids(gpu_index.search(query)) for query in QUERIES]
    with ThreadPoolExecutor(8) as pool:
        assert list(map(get_ids, pool.map(gpu_index.search, QUERIES))) == single_ids
    assert (
        np.mean(
            [
                get_ids(results) == expected
                for results, expected in zip(gpu_index.search_many(QUERIES), single_ids, strict=True)
            ]
        )
        >= 0.98
    )


def test_index_is_compressed_when_memory_is_short(ivf_index_path, monkeypatch):
    monkeypatch.setattr(gpu, "MAX_MEMORY_FRACTION", 1e-9)
    searcher = Searcher.from_path(ivf_index_path, device="cuda")
    assert "compressed" in searcher.describe_vector_index()
    assert RecallEvaluator(searcher, QUERIES, ["price<60"]).measure_recall().recall_at_10 >= 0.95
    assert searcher.search(["jurk"], SearchRequest(explain=True))[0].vector_search == "gpu"


def test_closing_an_index_frees_its_memory(ivf_index_path):
    index = Index.open(ivf_index_path, device="cuda")
    free_bytes_while_open = find_gpus()[0][0].free_bytes
    index.close_gpu_index()
    assert find_gpus()[0][0].free_bytes - free_bytes_while_open > gpu.MAX_TEMPORARY_BYTES / 4
    assert index.search("jurk").hits


def test_file_workers_share_one_gpu_process(gpu_index, ivf_index_path):
    Path("queries.txt").write_text("\n".join(QUERIES), "utf-8")
    result = run_process("query", "--file", "queries.txt", "--json", "--index", ivf_index_path, "--device", "cuda")
    assert result.stderr == ""
    found_ids = [[hit["id"] for hit in json.loads(line)["hits"]] for line in result.stdout.splitlines()]
    expected_ids = list(map(get_ids, gpu_index.search_many(QUERIES)))
    assert np.mean([found == expected for found, expected in zip(found_ids, expected_ids, strict=True)]) >= 0.98


def test_index_built_on_either_device_opens_on_the_other(example_index_path):
    build_index(EXAMPLE_CATALOG, "built-on-gpu", device="cuda")
    assert 0.99 < np.vecdot(read_vectors("built-on-gpu"), read_vectors(example_index_path)).mean() < 0.9999
    built_on_gpu, built_on_cpu = Index.open("built-on-gpu", device="cpu"), Index.open(example_index_path, device="cuda")
    assert measure_overlap(built_on_gpu, built_on_cpu) >= 0.9


@pytest.mark.parametrize("recipe", ["static", "transformer", "dutch-minilm"])
def test_student_trains_on_the_gpu(recipe, example_index_path):
    from distill.plan import DistillationOptions
    from distill.run import distill

    pairs = [str(ROOT / "glossaries/electronics-leisure.tsv")]
    overrides = ["epochs=3", "vocabulary=4000", "row_rate=3e-3", "rate=2e-4"] if recipe != "static" else []
    (outcome,) = distill(
        DistillationOptions("nl", pairs, recipe=recipe, overrides=overrides, from_scratch=True, device="cuda")
    )
    assert "1 GPU process" in (outcome.student.directory / "README.md").read_text("utf-8")
    (query,) = outcome.student.encode(["koptelefoon"])
    teacher = IndexDirectory(example_index_path).open_generation().load_teacher()
    headphones, tent = teacher.open_on_cpu().encode(["headphones", "tent"])
    assert query @ headphones > query @ tent
