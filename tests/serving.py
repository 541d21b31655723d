"""Run a server for a test: as `xsearch serve` on a free loopback port, or in the test's own process."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
from conftest import build_command
from fastapi.testclient import TestClient

from xsearch.server.app import create_app
from xsearch.server.settings import ServerSettings

ADMIN_KEY = "0123456789abcdef-test"
ADMIN_HEADERS = {"authorization": f"Bearer {ADMIN_KEY}"}
POLL_INTERVAL_SECONDS = 0.05
REQUEST_TIMEOUT_SECONDS = 30
SHUTDOWN_TIMEOUT_SECONDS = 30


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(predicate, timeout_seconds=90):
    """Poll `predicate` until it returns true, or raise `TimeoutError`. A connection error counts as false."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if predicate():
                return
        time.sleep(POLL_INTERVAL_SECONDS)
    raise TimeoutError


def create_test_client(index_path):
    """Return a client whose `with` block runs the application in this process, which starts faster than a server."""
    return TestClient(create_app(ServerSettings(str(index_path), poll_interval_seconds=POLL_INTERVAL_SECONDS)))


@contextmanager
def run_server(index_path, *options):
    """Start a server for `index_path` with the command-line `options`, and yield an HTTP client for it."""
    port = find_free_port()
    if "--workers" not in options:
        options = (*options, "--workers", 1)
    process = subprocess.Popen(build_command("serve", "--index", index_path, "--port", port, *options))
    base_url = f"http://127.0.0.1:{port}"
    try:
        with httpx.Client(base_url=base_url, timeout=REQUEST_TIMEOUT_SECONDS, trust_env=False) as client:
            wait_until(lambda: process.poll() is not None or client.get("/health").is_success)
            yield client
    finally:
        process.terminate()
        process.wait(SHUTDOWN_TIMEOUT_SECONDS)
