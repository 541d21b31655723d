"""Killed builds, full disks, corrupt files, and concurrent readers and writers."""

import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import threading
import time
from pathlib import Path

import orjson
import pytest
from conftest import (
    EXAMPLE_CATALOG,
    FORKSERVER_MODULES,
    get_ids,
    get_titles,
    read_example_rows,
    run_cli,
    run_failing_cli,
    run_process,
    write_csv,
)

from xsearch import Index, XSearchError, build_index


def create_catalog(revision):
    """Return 40 products whose titles and `revision` fields identify the catalog revision."""
    return [
        {"id": row["id"], "title": f"{row['title']} revision {revision}", "revision": revision}
        for row in read_example_rows()[:40]
    ]


def read_revisions(index_path):
    """Verify the index, and return the catalog revisions that occur in its hits."""
    index = Index.open(index_path)
    index.verify_checksums()
    return {hit.fields["revision"] for hit in index.search("koptelefoon", k=100).hits}


def test_sigkill_at_any_time_leaves_the_old_or_the_new_generation():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(FORKSERVER_MODULES)

    def run_build(revision, index_path, timeout=None):
        """Build in a child process that is killed after `timeout` seconds, and return the elapsed time."""
        process = context.Process(
            target=build_index, args=(create_catalog(revision), index_path), kwargs={"device": "cpu"}
        )
        process.start()
        start_time = time.perf_counter()
        process.join(timeout)
        process.kill()
        process.join()
        return time.perf_counter() - start_time

    run_build(0, "index")
    # The duration only sets the range of the kill times.
    build_seconds = run_build(1, "index")
    rng = random.Random(0)
    committed_revisions = {1}
    interrupted_count = 0
    for revision in range(2, 52):
        timeout = rng.uniform(0, 1.2 * build_seconds)
        if revision % 5 == 0:
            # Kill the first build of a new index. The next build must succeed.
            new_index_path = f"new{revision}"
            run_build(revision, new_index_path, timeout)
            build_index(create_catalog(revision), new_index_path)
            assert read_revisions(new_index_path) == {revision}
            shutil.rmtree(new_index_path)
        else:
            run_build(revision, "index", timeout)
            revisions = read_revisions("index")
            assert revisions in (committed_revisions, {revision})
            if revisions == committed_revisions:
                interrupted_count += 1
            committed_revisions = revisions
    assert interrupted_count > 0

    build_index(create_catalog(99), "index")
    assert len(list(Path("index/generations").iterdir())) == 2
    assert sorted(path.name for path in Path("index").iterdir() if path.is_dir()) == ["generations"]


def test_failed_write_keeps_the_old_generation_and_the_new_vectors():
    def limit_file_size():
        # Large enough for the vectors, and too small for the teacher model.
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    build_index(create_catalog(0), "index")
    catalog_path = write_csv("new.csv", [["id", "title", "revision"], *(row.values() for row in create_catalog(1))])
    process = run_process("index", catalog_path, "--index", "index", preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert read_revisions("index") == {0}
    summary = build_index(catalog_path, "index")
    assert (summary.changed, summary.encoded) == (40, 0)


def test_full_disk_keeps_the_old_generation_and_the_new_vectors():
    Path("disk").mkdir()
    mount_command = ["mount", "-t", "tmpfs", "-o", "size=36m", "tmpfs", "disk"]
    if subprocess.run(mount_command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs requires root")
    try:
        build_index(create_catalog(0), "disk/index")
        assert "No space left" in run_failing_cli("index", EXAMPLE_CATALOG, "--index", "disk/index")
        assert read_revisions("disk/index") == {0}
        subprocess.run(["mount", "-o", "remount,size=80m", "disk"], check=True)
        assert build_index(EXAMPLE_CATALOG, "disk/index").encoded == 0
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)


def test_concurrent_readers_see_exactly_one_generation():
    def write_revisions():
        for revision in range(1, 6):
            build_index(create_catalog(revision), "index")

    build_index(create_catalog(0), "index")
    initial_index = Index.open("index")
    writer = threading.Thread(target=write_revisions)
    writer.start()
    revision_counts = set()
    while writer.is_alive():
        revision_counts.add(len(read_revisions("index")))
    assert revision_counts == {1}
    assert read_revisions("index") == {5}
    # This query loads the teacher and a column for the first time, from a generation that has been deleted.
    assert get_titles(initial_index.search("wireless headphones", where=["revision=0"]))[0].endswith("revision 0")


@pytest.mark.parametrize("corruption", ["flip_bit", "truncate", "remove"])
def test_corrupt_file_raises_or_does_not_affect_results(index_copy, example_index, corruption):
    def run_queries(index):
        return [get_ids(index.search(query, where=["price<90"])) for query in ("koptelefoon", "red dress")]

    # The log is empty, and has its own tests. Only a rollback reads PREVIOUS.
    paths = [path for path in index_copy.glob("generations/*/*") if path.name not in ("updates.log", "PREVIOUS")]
    for path in [*filter(os.path.getsize, paths), index_copy / "CURRENT"]:
        data = path.read_bytes()
        middle = len(data) // 2
        path.unlink()
        if corruption == "flip_bit":
            path.write_bytes(data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :])
        elif corruption == "truncate":
            path.write_bytes(data[:middle])
        try:
            assert run_queries(Index.open(index_copy)) == run_queries(example_index), path.name
        except XSearchError as error:
            assert "xsearch index" in str(error)
        assert "xsearch index" in run_failing_cli("info", "--verify", "--index", index_copy), path.name
        path.write_bytes(data)
    assert "yes" in run_cli("info", "--verify", "--index", index_copy).stdout


def test_reindexing_repairs_a_corrupt_index(index_copy):
    os.truncate(next(index_copy.glob("generations/*/vectors.f16")), 100)
    assert "damaged, so it is rebuilt from scratch" in run_cli("index", EXAMPLE_CATALOG, "--index", index_copy).stderr
    Index.open(index_copy).verify_checksums()


def test_newer_format_is_neither_read_nor_overwritten(index_copy):
    manifest_path = next(index_copy.glob("generations/*/manifest.json"))
    manifest_path.write_bytes(orjson.dumps(orjson.loads(manifest_path.read_bytes()) | {"format": 99}))
    assert "Upgrade xsearch" in run_failing_cli("query", "rok", "--index", index_copy)
    assert "Upgrade xsearch" in run_failing_cli("index", EXAMPLE_CATALOG, "--index", index_copy)
    assert manifest_path.exists()


def test_directory_that_is_not_an_index_is_not_modified():
    Path("unrelated/generations").mkdir(parents=True)
    Path("unrelated/generations/notes.txt").write_text("user data")
    assert "is not an index" in run_failing_cli("index", EXAMPLE_CATALOG, "--index", "unrelated")
    assert "no index at unrelated" in run_failing_cli("glossary", "add", "a", "b", "--index", "unrelated")
    assert sorted(path.name for path in Path("unrelated").rglob("*")) == ["generations", "notes.txt"]


@pytest.mark.parametrize("pointer_text", ["", "gmissing"])
def test_update_with_a_damaged_pointer_keeps_the_generation(index_copy, pointer_text):
    pointer_path = index_copy / "CURRENT"
    generation_name = pointer_path.read_text()
    pointer_path.write_text(pointer_text)
    run_failing_cli("delete", "AU-HP-001", "--index", index_copy)
    pointer_path.write_text(generation_name)
    assert Index.open(index_copy).product("AU-HP-001").id == "AU-HP-001"
