"""A GPU index in a child process, shared by the worker processes that are forked after it.

CUDA cannot be used across a fork, so one process owns the GPU. FAISS aborts on most CUDA errors, which then end only
that process.
"""

import multiprocessing
import signal
from multiprocessing.connection import Connection

import faiss
import numpy as np

from xsearch.util.arrays import Floats, Ints
from xsearch.util.devices import Gpu, GpuError, report_no_usable_gpu
from xsearch.vectors.gpu_index import GpuIndex
from xsearch.vectors.store import VectorStore


class GpuIndexProcess:
    """A `GpuSearcher`. The constructor waits until the index is loaded and verified, or raises `GpuError`."""

    def __init__(self, store: VectorStore, gpus: list[Gpu]) -> None:
        context = multiprocessing.get_context("fork")
        self._connection, child_connection = context.Pipe()
        # The GPU runs one search at a time, so all workers can share one connection.
        self._lock = context.Lock()
        self._has_failed = context.RawValue("b", False)
        arguments = (store, gpus, child_connection, self._connection)
        self._process = context.Process(target=_serve_searches, args=arguments, daemon=True)
        self._process.start()
        child_connection.close()
        try:
            reply = self._connection.recv()
        except EOFError:
            reply = GpuError("the FAISS process crashed while loading the index", gpus[0])
        if isinstance(reply, GpuError):
            self.close()
            raise reply
        self.description, self.max_k = reply

    def search(self, queries: Floats, k: int) -> Ints:
        """If the child process has failed, no rows are found, and the caller falls back to the CPU index."""
        with self._lock:
            if not self._has_failed.value:
                try:
                    self._connection.send((queries, k))
                    return self._connection.recv()
                except (EOFError, OSError):
                    self._has_failed.value = True
                    report_no_usable_gpu("auto", ["the FAISS process crashed during a search"])
        return np.full((len(queries), k), -1)

    def close(self) -> None:
        self._has_failed.value = True
        self._process.kill()
        self._process.join()
        self._connection.close()


def _serve_searches(store: VectorStore, gpus: list[Gpu], connection: Connection, parent_end: Connection) -> None:
    # With the inherited copy of the other end closed, this process exits when its clients do.
    parent_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # OpenMP's threads do not survive a fork, and a parallel region would wait for them forever.
    faiss.omp_set_num_threads(1)
    try:
        index = GpuIndex(store, gpus)
    except GpuError as error:
        connection.send(error)
        return
    connection.send((index.description, index.max_k))
    while True:
        try:
            queries, k = connection.recv()
        except EOFError:
            return
        # 32-bit rows halve the transfer.
        connection.send(index.search(queries, k).astype(np.int32))
