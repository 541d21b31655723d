"""Killed writers and servers, and a full disk: every acknowledged update survives, and no batch is partial."""

import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import pytest
import uvicorn
from conftest import FORKSERVER_MODULES, read_file_contents, run_failing_cli, run_process, write_csv
from serving import ADMIN_HEADERS, ADMIN_KEY, create_test_client, find_free_port, wait_until

from xsearch import Index, IndexWriter, build_index, upsert
from xsearch.index.directory import IndexDirectory
from xsearch.indexing.log_writer import LogWriter
from xsearch.util.progress import Reporter

PRODUCT_COUNT = 200
WRITER_KILL_COUNT = 50
# On a busy machine, more writers are started and killed until one reaches a compaction.
MAX_WRITER_KILL_COUNT = 250
SERVER_KILL_COUNT = 5
# Every batch with such a revision also retitles a product, or is followed by a compaction.
RETITLE_INTERVAL = 7
COMPACTION_INTERVAL = 23


def create_batch(revision):
    """Return a batch that sets the price of every product to `revision`."""
    records = [{"id": str(number), "price": revision} for number in range(PRODUCT_COUNT)]
    if revision % RETITLE_INTERVAL == 0:
        # The titles repeat, so that the writer does not spend its time on loading the teacher.
        records[0]["title"] = ("Mug", "Cup")[revision % 2]
    return records


@pytest.fixture(autouse=True)
def build_small_index():
    build_index(
        [record | {"title": ("Mug", "Cup")[number % 2]} for number, record in enumerate(create_batch(1))], "index"
    )


def read_revision(index_path="index"):
    """Return the one price that all products have, both in their rows and in their records."""
    snapshot = IndexDirectory(index_path).open_snapshot()
    snapshot.generation.verify()
    prices = [fields["price"] for batch in snapshot.iterate_document_batches() for _, fields in batch]
    writer = LogWriter(snapshot.generation)
    writer.replay_log()
    prices += [record.values["price"] for record in writer.records.iterate_records({})]
    assert prices == prices[:1] * 2 * PRODUCT_COUNT
    return int(prices[0])


def write_revisions(index_path, first_revision, acknowledged_revision, is_started):
    writer = IndexWriter(index_path, device="cpu")
    is_started.set()
    for revision in count(first_revision):
        writer.upsert(create_batch(revision))
        acknowledged_revision.value = revision
        if revision % COMPACTION_INTERVAL == 0:
            writer.compact()


def serve_updates(index_path, port):
    from xsearch.server.app import create_app
    from xsearch.server.settings import ServerSettings

    os.environ["XSEARCH_ADMIN_KEY"] = ADMIN_KEY
    uvicorn.run(create_app(ServerSettings(index_path, device="cpu")), port=port, log_level="error")


@pytest.fixture
def process_context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(FORKSERVER_MODULES)
    return context


def test_killed_writer_loses_no_acknowledged_batch(process_context):
    rng, revision = random.Random(0), 1
    for kill_count in range(1, MAX_WRITER_KILL_COUNT + 1):
        acknowledged_revision, is_started = process_context.RawValue("i", revision), process_context.Event()
        arguments = (Path("index").resolve(), revision + 1, acknowledged_revision, is_started)
        process = process_context.Process(target=write_revisions, args=arguments)
        process.start()
        assert is_started.wait(60)
        process.join(rng.uniform(0, 0.3))
        assert process.exitcode is None
        process.kill()
        process.join()
        revision = read_revision()
        assert revision - acknowledged_revision.value in (0, 1)
        if kill_count >= WRITER_KILL_COUNT and revision > COMPACTION_INTERVAL:
            break
    assert revision > COMPACTION_INTERVAL
    IndexWriter("index").compact()
    assert len(list(Path("index/generations").iterdir())) == 1


def test_killed_server_loses_no_acknowledged_batch(process_context):
    rng, revision = random.Random(0), 1
    for _ in range(SERVER_KILL_COUNT):
        port = find_free_port()
        process = process_context.Process(target=serve_updates, args=(str(Path("index").resolve()), port))
        process.start()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=ADMIN_HEADERS, trust_env=False) as client:
            wait_until(lambda: client.get("/products/1").json()["fields"]["price"] == revision)  # noqa: B023
            threading.Timer(rng.uniform(0.05, 0.5), process.kill).start()
            with suppress(httpx.TransportError):
                while True:
                    client.patch("/products", json=create_batch(revision + 1)).raise_for_status()
                    revision += 1
        process.join()
        assert read_revision() - revision in (0, 1)
        revision = read_revision()
    assert revision > 1


def test_partly_written_batch_is_removed():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    contents = read_file_contents("index")
    batch_path = write_csv("batch.csv", [["id", "price"], *(record.values() for record in create_batch(2))])
    process = run_process("upsert", batch_path, "--index", "index", preexec_fn=limit_file_size)
    assert (process.returncode, "File too large" in process.stderr, "Traceback" in process.stderr) == (1, True, False)
    assert read_file_contents("index") == contents


def test_full_disk_refuses_updates_until_there_is_space_again(monkeypatch):
    Path("disk").mkdir()
    disk_size = sum(path.stat().st_size for path in Path("index").rglob("*")) + (1 << 20)
    mount_command = ["mount", "-t", "tmpfs", "-o", f"size={disk_size}", "tmpfs", "disk"]
    if subprocess.run(mount_command, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs requires root")
    monkeypatch.setenv("XSEARCH_ADMIN_KEY", ADMIN_KEY)
    try:
        shutil.copytree("index", "disk/index")
        with create_test_client("disk/index") as client:
            for revision in range(2, 1000):
                response = client.patch("/products", json=create_batch(revision), headers=ADMIN_HEADERS)
                if not response.is_success:
                    break
            assert (response.status_code, read_revision("disk/index")) == (507, revision - 1)
            assert "No space left" in run_failing_cli("compact", "--index", "disk/index")
            assert client.get("/products/1").json()["fields"]["price"] == revision - 1 > 1
            subprocess.run(["mount", "-o", "remount,size=80m", "disk"], check=True)
            assert client.patch("/products", json=create_batch(revision), headers=ADMIN_HEADERS).is_success
        assert read_revision("disk/index") == revision
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)


def test_update_waits_for_an_import_and_is_applied_to_its_result():
    class BlockingReporter(Reporter):
        def print_message(self, message):
            if not is_importing.is_set():
                is_importing.set()
                assert is_waiting.wait(60)

    class WaitReporter(Reporter):
        def print_message(self, message):
            assert message.startswith("Waiting for another xsearch")
            is_waiting.set()

    is_importing, is_waiting = threading.Event(), threading.Event()
    catalog = [record | {"title": "Mug", "brand": "Acme"} for record in create_batch(2)]
    importer = threading.Thread(target=build_index, args=(catalog, "index"), kwargs={"reporter": BlockingReporter()})
    importer.start()
    assert is_importing.wait(60)
    upsert(create_batch(3), "index", reporter=WaitReporter())
    importer.join()
    assert (read_revision(), Index.open("index").product("1").fields["brand"]) == (3, "Acme")
