"""Encoding on a real local Ray cluster of two nodes."""

import io
import logging
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import loky
import numpy as np
import psutil
import pytest
from conftest import get_ids, read_example_rows, write_csv
from serving import wait_until

from xsearch import Index, XSearchError, build_index
from xsearch.encoders import teacher
from xsearch.index.directory import IndexDirectory
from xsearch.indexing import ray_encoding
from xsearch.util.devices import NoUsableGpuError

# Runs `xsearch` with small blocks, so that a small catalog has blocks left when its first cache shard is written.
SMALL_BLOCKS_SCRIPT = """
from xsearch.cli.main import main
from xsearch.indexing import ray_encoding
ray_encoding.CPU_BLOCK_TEXTS = 128
main()
"""

_local_clusters = []


def start_cluster():
    from ray.cluster_utils import Cluster

    local_cluster = Cluster()
    _local_clusters.append(local_cluster)
    # Each node declares a GPU that it does not have.
    for _ in range(2):
        node = local_cluster.add_node(num_cpus=1, num_gpus=1, object_store_memory=300 << 20, include_dashboard=False)
    return SimpleNamespace(address=local_cluster.address, last_node_id=node.node_id)


def stop_cluster():
    _local_clusters.pop().shutdown()


@pytest.fixture(scope="module")
def cluster():
    """Ray runs only in child processes, because its client crashes any process that later tests fork."""
    with pytest.MonkeyPatch.context() as patch, loky.ProcessPoolExecutor(1) as executor:
        # Bind to the loopback interface only, and disable usage telemetry.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # At Ray's default niceness of 15, its workers get almost no CPU time while other tests run.
        patch.setenv("RAY_worker_niceness", "0")
        yield executor.submit(start_cluster).result()
        executor.submit(stop_cluster).result()


def find_encoder_processes():
    return [
        process
        for process in psutil.Process().children(recursive=True)
        if process.is_running() and process.status() != "zombie" and "_Encoder" in " ".join(process.cmdline())
    ]


def read_vectors(index_path):
    return IndexDirectory(index_path).open_generation().read_array("vectors.f16")


def test_build_matches_a_local_build_after_a_worker_is_killed(cluster, tmp_path):
    rows = [[f"{row['id']}-{i}", f"{row['title'][:24]} {i}"] for i in range(9) for row in read_example_rows()]
    catalog_path = write_csv("catalog.csv", [["id", "title"], *rows])
    arguments = ["index", catalog_path, "--index", "distributed", "--ray", cluster.address]
    build_process = subprocess.Popen(
        [sys.executable, "-c", SMALL_BLOCKS_SCRIPT, *arguments], stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: build_process.poll() is not None or any(tmp_path.glob("distributed/pending/*/*.npy")), 240)
    assert build_process.poll() is None, build_process.stderr.read()
    find_encoder_processes()[0].kill()
    assert "on 2 CPUs of the Ray cluster" in build_process.communicate(timeout=240)[1]
    assert build_process.returncode == 0

    build_index(catalog_path, "local", device="cpu")
    assert np.allclose(read_vectors("distributed"), read_vectors("local"), atol=1e-3)
    distributed_index, local_index = (Index.open(path, device="cpu") for path in ("distributed", "local"))
    assert get_ids(distributed_index.search("koptelefoon")) == get_ids(local_index.search("koptelefoon"))


def build_in_new_process(rows, address, device, open_worker_encoder=ray_encoding.open_worker_encoder):
    """Return the number of encoded texts and the warnings."""

    def run_build(directory):
        teacher.MIN_GPU_TEXTS_PER_CORE = 0
        ray_encoding.GPU_BLOCK_TEXTS = 50
        ray_encoding.open_worker_encoder = open_worker_encoder
        log = io.StringIO()
        logging.getLogger("xsearch").addHandler(logging.StreamHandler(log))
        return build_index(rows, directory, ray=address, device=device).encoded, log.getvalue()

    with loky.ProcessPoolExecutor(1) as executor:
        return executor.submit(run_build, Path("index").resolve()).result()


def test_gpu_nodes_that_fail_their_check_are_not_used(cluster):
    rows = [{"title": "Red mug"}, {"title": "Garden hose"}]
    with pytest.raises(XSearchError, match=r"No GPU can be used: Ray node .*no NVIDIA GPU was found"):
        build_in_new_process(rows, cluster.address, "cuda")
    encoded_count, warnings = build_in_new_process(rows, cluster.address, "auto")
    assert encoded_count == 2
    assert "Using the CPU, because no GPU can be used: Ray node" in warnings


def test_gpu_node_without_torch_gets_no_work(cluster, tmp_path):
    working_node_id = cluster.last_node_id
    log_path = tmp_path / "nodes.log"

    def open_fake_gpu_encoder(stored_teacher, device):
        import ray

        node_id = ray.get_runtime_context().get_node_id()
        with log_path.open("a") as log:
            log.write(f"{node_id}\n")
        if node_id != working_node_id:
            raise NoUsableGpuError("it needs torch")
        return stored_teacher.open_on_cpu()

    rows = read_example_rows()
    encoded_count, warnings = build_in_new_process(rows, cluster.address, "cuda", open_fake_gpu_encoder)
    assert encoded_count == len(rows)
    assert "it needs torch" in warnings
    # Each node is checked once. The one actor then starts on the node that passed.
    assert log_path.read_text().split()[2:] == [working_node_id]
