"""Everything around the GPU's vector search, with CPU indexes on fake GPUs."""

import gc
import itertools
import json
import os
import shutil
import weakref
from pathlib import Path

import faiss
import numpy as np
import pytest
from conftest import get_ids, read_bundled_queries, run_cli, run_failing_cli
from fake_gpus import FakeGpu, create_cpu_index, install_fake_gpus

from xsearch import Index, IndexWriter, XSearchError, delete
from xsearch.cli import batch
from xsearch.search.searcher import Searcher
from xsearch.server.live import LiveIndex
from xsearch.server.settings import ServerSettings
from xsearch.util import devices

QUERIES = read_bundled_queries("nl")[:200]


class WrappedIndex:
    """A flat index that passes each search through `on_search`."""

    def __init__(self, dimension, on_search):
        self._index = faiss.IndexFlatIP(dimension)
        self._on_search = on_search
        self.add = self._index.add

    def search(self, queries, k):
        return self._on_search(*self._index.search(queries, k))


def create_wrapping_factory(on_search):
    return lambda gpu, dimension, nlist: WrappedIndex(dimension, on_search)


def search_file(index_path, device):
    Path("queries.txt").write_text("\n".join(QUERIES), "utf-8")
    output = run_cli(
        "query", "--file", "queries.txt", "--json", "--lang", "nl", "--index", index_path, "--device", device
    ).stdout
    return [[hit["id"] for hit in json.loads(line)["hits"]] for line in output.splitlines()]


@pytest.mark.parametrize("options", [{}, {"k": 60}, {"facets": ["shelf"]}, {"where": ["shelf<70"], "k": 20}])
def test_each_depth_is_searched_in_one_batch(ivf_index_path, monkeypatch, options):
    searched_ks = []

    def record_search(scores, rows):
        searched_ks.append(rows.shape[1])
        return scores, rows

    install_fake_gpus(monkeypatch, [FakeGpu()], create_wrapping_factory(record_search))
    index = Index.open(ivf_index_path, device="cuda")
    searched_ks.clear()
    batch_ids = list(map(get_ids, index.search_many(QUERIES, lang="nl", **options)))
    # Each of at most three tiers has a normal depth, and a larger one for queries with few keyword matches.
    # Partial matches need one such search, and the related products of exact matches another.
    assert 1 <= len(searched_ks) <= 12
    assert batch_ids[::10] == [get_ids(index.search(query, lang="nl", **options)) for query in QUERIES[::10]]


def test_gpu_that_finds_wrong_rows_is_skipped(ivf_index_path, monkeypatch, caplog):
    def create_index(gpu, dimension, nlist):
        return WrappedIndex(dimension, lambda scores, rows: (scores, rows // 2 if gpu.ordinal == 0 else rows))

    install_fake_gpus(monkeypatch, [FakeGpu(0), FakeGpu(1)], create_index)
    assert Index.open(ivf_index_path, device="cuda").get_info().vector_index == "GPU, exact"
    assert caplog.messages[0].startswith("Skipping GPU 0 (Fake): a test search found only")

    install_fake_gpus(monkeypatch, [FakeGpu(0)], create_index)
    with pytest.raises(XSearchError, match="of the rows of an exact CPU search"):
        Index.open(ivf_index_path, device="cuda")


def test_search_continues_on_the_cpu_after_the_gpu_fails(ivf_index_path, monkeypatch, caplog):
    is_broken = False

    def fail_if_broken(scores, rows):
        if is_broken:
            raise RuntimeError("out of memory")
        return scores, rows

    install_fake_gpus(monkeypatch, [FakeGpu()], create_wrapping_factory(fail_if_broken))
    index, cpu_index = Index.open(ivf_index_path, device="cuda"), Index.open(ivf_index_path, device="cpu")
    is_broken = True
    assert [get_ids(index.search(query)) for query in QUERIES[:5]] == [
        get_ids(cpu_index.search(query)) for query in QUERIES[:5]
    ]
    assert caplog.messages == ["Using the CPU, because no GPU can be used: GPU 0 (Fake): out of memory."]


def test_file_workers_send_their_searches_to_one_process(ivf_index_path, monkeypatch):
    def record_process(scores, rows):
        with Path("searches.log").open("a") as log:
            log.write(f"{os.getpid()} {len(rows)}\n")
        return scores, rows

    install_fake_gpus(monkeypatch, [FakeGpu()], create_wrapping_factory(record_process))
    monkeypatch.setattr(batch, "count_usable_cores", lambda: 2)
    found_ids = search_file(ivf_index_path, "cuda")
    process_ids, query_counts = np.loadtxt("searches.log", int).T
    assert len(set(process_ids)) == 1
    assert process_ids[0] != os.getpid()
    assert query_counts.sum() > 0.5 * len(QUERIES)  # A query with a page of exact matches needs no vector search.
    assert found_ids == list(map(get_ids, Index.open(ivf_index_path, device="cuda").search_many(QUERIES, lang="nl")))


def create_crashing_factory(successful_search_count):
    search_counter = itertools.count()

    def crash_later(scores, rows):
        return (scores, rows) if next(search_counter) < successful_search_count else os._exit(1)

    return create_wrapping_factory(crash_later)


def test_file_is_answered_when_faiss_crashes_during_a_search(ivf_index_path, monkeypatch):
    """The two searches that succeed are the verification and the parent's warm-up."""
    install_fake_gpus(monkeypatch, [FakeGpu()], create_crashing_factory(2))
    later_queries = slice(batch.WARM_UP_QUERY_COUNT + 5, None)
    assert search_file(ivf_index_path, "cuda")[later_queries] == search_file(ivf_index_path, "cpu")[later_queries]


def test_crash_while_loading_is_an_error_message(ivf_index_path, monkeypatch):
    install_fake_gpus(monkeypatch, [FakeGpu()], create_crashing_factory(0))
    Path("queries.txt").write_text("jurk", "utf-8")
    options = ("--json", "--index", ivf_index_path, "--device", "cuda")
    assert "crashed while loading" in run_failing_cli("query", "--file", "queries.txt", *options)


def test_reload_frees_the_old_gpu_index_first(ivf_index_path, monkeypatch):
    index_path = shutil.copytree(ivf_index_path, "index")
    total_bytes = 3 * Searcher.from_path(index_path).vector_searcher.store.float16_vectors.nbytes
    gpu_indexes = weakref.WeakSet()

    def create_index(gpu, dimension, nlist):
        gpu_indexes.add(index := create_cpu_index(gpu, dimension, nlist))
        return index

    def find_gpus():
        return [FakeGpu(free_bytes=total_bytes - sum(2 * index.d * index.ntotal for index in gpu_indexes))], []

    install_fake_gpus(monkeypatch, [], create_index)
    monkeypatch.setattr(devices, "find_gpus", find_gpus)
    live = LiveIndex(ServerSettings(index_path, device="cuda"))
    old_index = live.index
    assert Index.open(index_path, device="cuda").get_info().vector_index == "GPU, compressed (IVFPQ)"
    gc.collect()

    delete("p1", index_path)
    IndexWriter(index_path).compact()
    live.reload_if_changed()
    assert len(live.index) == len(old_index) - 1
    assert live.index.get_info().vector_index == "GPU, exact"
    assert len(old_index.search("jurk")) == 10

    install_fake_gpus(monkeypatch, [])
    delete("p2", index_path)
    IndexWriter(index_path).compact()
    live.reload_if_changed()
    assert (len(live.index), live.problem) == (len(old_index) - 2, None)
    assert live.index.get_info().vector_index.startswith("CPU")
