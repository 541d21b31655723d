"""Load-test `xsearch serve` with wrk, against the baseline in FastAPI. Run speed.py on WORK_DIRECTORY first."""

import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import click
import psutil
from timing import measure_search_latency

from xsearch import Index, upsert
from xsearch.evaluation.queries import load_queries, select_foreign_queries
from xsearch.util.parallelism import count_usable_cores

PORT = 8765
URL = f"http://127.0.0.1:{PORT}"
# The environment variable that passes the work directory to the baseline's worker processes.
WORK_DIRECTORY_VARIABLE = "WORK_DIRECTORY"
POLL_INTERVAL_SECONDS = 0.3
# After the first worker responds, wait this long for the other workers to start.
WORKER_STARTUP_SECONDS = 3
REQUEST_TIMEOUT_SECONDS = 10
THROUGHPUT_CONNECTIONS = 16
THROUGHPUT_SECONDS = 10
WARM_UP_QUERY_COUNT = 4000
LATENCY_ROUNDS = 3
QUERIES_PER_LATENCY_ROUND = 1500
SECONDS_PER_LATENCY_ROUND = 2
SOAK_CONNECTIONS = 64
SOAK_UPDATE_COUNT = 10
BYTES_PER_MB = 1e6
WRK_SUMMARY_PATTERN = re.compile(r"^\s*(50%.*|99%.*|\d+ requests.*|Requests/sec.*|Non-2xx.*|Socket errors.*)", re.M)


def create_baseline_app():
    import faiss
    import torch
    from fastapi import FastAPI
    from peers import Baseline

    # The baseline is fastest with one single-threaded worker per core.
    torch.set_num_threads(1)
    faiss.omp_set_num_threads(1)
    app, baseline = FastAPI(), Baseline(os.environ[WORK_DIRECTORY_VARIABLE])

    @app.get("/search")
    async def handle_search(q: str):
        return baseline.search([q])

    return app


@contextmanager
def run_server(module, *arguments):
    """Start `python -m module` on `PORT`, and yield its process once it responds."""
    command = [sys.executable, "-m", module, *map(str, arguments), "--port", str(PORT)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with suppress(OSError):
                urllib.request.urlopen(f"{URL}/search?q=test").close()
                break
            time.sleep(POLL_INTERVAL_SECONDS)
        time.sleep(WORKER_STARTUP_SECONDS)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def write_wrk_script(path, queries):
    """Write a Lua script that makes wrk request `queries` in a cycle."""
    url_paths = ",\n".join(f'"/search?q={quote(text)}"' for text in queries)
    path.write_text(
        f"paths = {{{url_paths}}}\nn = 0\nfunction request() n = n % #paths + 1 return wrk.format(nil, paths[n]) end"
    )


def start_wrk(script_path, connection_count, seconds):
    options = ["-t1", f"-c{connection_count}", f"-d{seconds}s", "--timeout", f"{REQUEST_TIMEOUT_SECONDS}s", "--latency"]
    return subprocess.Popen(["wrk", *options, "-s", str(script_path), URL], stdout=subprocess.PIPE, text=True)


def read_wrk_summary(wrk_process):
    """Wait until wrk exits, and return its latency, throughput and error lines as one line."""
    lines = WRK_SUMMARY_PATTERN.findall(wrk_process.communicate()[0])
    return "; ".join(" ".join(line.split()) for line in lines)


def measure_memory(server):
    """Return the private memory of each server process, and their total with shared pages counted once, in MB."""
    usages = [process.memory_full_info() for process in [server, *server.children(recursive=True)]]
    private_mb = [round((usage.rss - usage.shared) / BYTES_PER_MB) for usage in usages]
    return private_mb, round(sum(usage.pss for usage in usages) / BYTES_PER_MB)


def measure_throughput(system_name, script_path):
    summary = read_wrk_summary(start_wrk(script_path, THROUGHPUT_CONNECTIONS, THROUGHPUT_SECONDS))
    print(f"{system_name}, {THROUGHPUT_CONNECTIONS} connections:", summary)


def compare_library_and_server(index, queries, script_path):
    """Print the latency of the library and of the server. They alternate, because the machine's speed drifts."""
    measure_search_latency(index, queries[-WARM_UP_QUERY_COUNT:])
    for round_index in range(LATENCY_ROUNDS):
        start = round_index * QUERIES_PER_LATENCY_ROUND
        latency = measure_search_latency(index, queries[start : start + QUERIES_PER_LATENCY_ROUND])
        print("library p50 ms:", latency.p50_ms)
        print("xsearch, 1 connection:", read_wrk_summary(start_wrk(script_path, 1, SECONDS_PER_LATENCY_ROUND)))


def run_soak_test(server, index_path, script_path, seconds):
    """Update the index at regular intervals under load, and print the server's memory before each update."""
    wrk_process, start_time = start_wrk(script_path, SOAK_CONNECTIONS, seconds), time.monotonic()
    # The extra half interval makes the loop end before wrk does.
    interval_seconds = seconds / (SOAK_UPDATE_COUNT + 0.5)
    for update_index in range(SOAK_UPDATE_COUNT):
        elapsed_seconds = time.monotonic() - start_time
        print(f"before update {update_index + 1}, at {elapsed_seconds:.0f} s:", measure_memory(server), flush=True)
        upsert([{"id": "soak", "title": f"Soak Test Product {update_index}"}], index_path)
        time.sleep(max(0, start_time + (update_index + 1) * interval_seconds - time.monotonic()))
    label = f"xsearch, {SOAK_CONNECTIONS} connections, {SOAK_UPDATE_COUNT} updates:"
    print(label, read_wrk_summary(wrk_process), measure_memory(server))


@click.command(help=__doc__)
@click.argument("work_directory", type=Path)
@click.option("--soak", "soak_seconds", default=300, help="Seconds at 64 connections while the index is updated.")
def main(work_directory, soak_seconds):
    index_path, script_path = work_directory / "index", work_directory / "queries.lua"
    index = Index.open(index_path, device="cpu")
    queries = (work_directory / "queries.txt").read_text("utf-8").splitlines()
    write_wrk_script(script_path, queries)
    measure_search_latency(index, select_foreign_queries(load_queries(index)))  # Warm up the index.

    os.environ[WORK_DIRECTORY_VARIABLE] = str(work_directory)
    app_options = ("serving:create_baseline_app", "--factory", "--app-dir", Path(__file__).parent)
    with run_server("uvicorn", *app_options, "--no-access-log", "--workers", count_usable_cores()):
        measure_throughput("baseline", script_path)
    with run_server("xsearch", "serve", "--index", index_path, "--device", "cpu") as server:
        measure_throughput("xsearch", script_path)
        compare_library_and_server(index, queries, script_path)
        if soak_seconds:
            run_soak_test(server, index_path, script_path, soak_seconds)


if __name__ == "__main__":
    main()
