"""The core count under container limits, and the process pool in both start modes."""

import io
import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import pytest

from xsearch.util import parallelism
from xsearch.util.parallelism import PENDING_TASKS_PER_WORKER, WorkerPool, count_usable_cores

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and cgroups")
START_MODES = [pytest.param(False, id="spawn"), pytest.param(True, id="fork", marks=requires_linux)]

inherited_value = "initial"


def get_inherited_value(_):
    return inherited_value, os.getpid()


def block_until_shutdown(task_index):
    """Record that the task started. All tasks but the first then block until the pool shuts down."""
    Path(f"{task_index}.started").touch()
    while task_index > 0 and not parallelism._cancellation_flag[0]:
        time.sleep(0.01)


@requires_linux
@pytest.mark.parametrize(
    ("cgroup_files", "affinity_core_count", "expected_count"),
    [
        ({}, 8, 8),
        ({"cpu.max": "max 100000"}, 8, 8),
        ({"cpu.max": "250000 100000"}, 8, 3),
        ({"cpu.max": "10000 100000"}, 8, 1),
        ({"cpu.max": "400000 100000"}, 2, 2),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 8, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8, 8),
    ],
)
def test_core_count_respects_affinity_and_cgroup_quota(cgroup_files, affinity_core_count, expected_count, monkeypatch):
    contents = {f"/sys/fs/cgroup/{name}": content for name, content in cgroup_files.items()}
    with monkeypatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
        patch.setattr("loky.backend.context.open", lambda path: io.StringIO(contents[path]), raising=False)
        patch.setattr(os.path, "exists", contents.__contains__)
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(affinity_core_count)))
        core_count = count_usable_cores()
    assert core_count == expected_count


@pytest.mark.parametrize("fork", [False, True])
def test_single_worker_runs_in_the_calling_process(fork):
    with WorkerPool(1, fork=fork) as pool:
        assert list(pool.map(lambda _: os.getpid(), range(2))) == [os.getpid()] * 2


@pytest.mark.parametrize("fork", START_MODES)
def test_results_keep_task_order_and_exceptions_propagate(fork):
    with WorkerPool(2, fork=fork) as pool:
        assert list(pool.map(abs, range(0, -20, -1))) == list(range(20))
        with pytest.raises(ValueError, match="invalid literal"):
            list(pool.map(int, ["1", "x"]))


@requires_linux
def test_task_stream_is_consumed_lazily():
    tasks = itertools.count()
    with WorkerPool(2, fork=True) as pool:
        assert next(pool.map(abs, tasks)) == 0
    assert next(tasks) == 2 * PENDING_TASKS_PER_WORKER + 1


@requires_linux
def test_forked_workers_inherit_memory_as_of_the_first_map_call(monkeypatch):
    with WorkerPool(2, fork=True) as pool:
        monkeypatch.setitem(globals(), "inherited_value", "set after construction")
        results = list(pool.map(get_inherited_value, range(4)))
        monkeypatch.setitem(globals(), "inherited_value", "set after forking")
        results += pool.map(get_inherited_value, range(4))
    values, process_ids = zip(*results, strict=True)
    assert set(values) == {"set after construction"}
    assert os.getpid() not in process_ids


@requires_linux
def test_forking_a_multithreaded_process_emits_no_warning():
    stop_event = threading.Event()
    thread = threading.Thread(target=stop_event.wait)
    thread.start()
    try:
        with warnings.catch_warnings(record=True, action="always") as caught_warnings, WorkerPool(2, fork=True) as pool:
            assert list(pool.map(abs, [-1])) == [1]
    finally:
        stop_event.set()
        thread.join()
    assert caught_warnings == []


@requires_linux
@pytest.mark.parametrize("exception_type", [BrokenPipeError, KeyboardInterrupt])
def test_exception_cancels_pending_tasks_and_stops_forked_workers(exception_type):
    existing_children = set(multiprocessing.active_children())
    with pytest.raises(exception_type), WorkerPool(2, fork=True) as pool:
        for _ in pool.map(block_until_shutdown, range(100)):
            raise exception_type
    started_tasks = {int(path.stem) for path in Path().glob("*.started")}
    assert {0} <= started_tasks <= {0, 1, 2}
    assert set(multiprocessing.active_children()) <= existing_children


@requires_linux
def test_sigint_to_the_process_group_prints_no_worker_traceback():
    script = """
import multiprocessing, os, signal
from xsearch.util.parallelism import WorkerPool

signal.signal(signal.SIGINT, signal.default_int_handler)
barrier = multiprocessing.get_context("fork").Barrier(2)

def wait_for_other_worker(_):
    barrier.wait()

try:
    with WorkerPool(2, fork=True) as pool:
        list(pool.map(wait_for_other_worker, range(2)))
        os.killpg(os.getpid(), signal.SIGINT)
        signal.pause()
except KeyboardInterrupt:
    print("interrupted")
"""
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, start_new_session=True, timeout=60, check=False
    )
    assert (process.returncode, process.stdout, process.stderr) == (0, "interrupted\n", "")
