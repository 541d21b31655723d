"""Count the usable processor cores, and run tasks in worker processes."""

import mmap
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from importlib import import_module
from typing import Self

# Tasks that are submitted ahead of the results, per worker. This bounds the memory of a long stream of tasks.
PENDING_TASKS_PER_WORKER = 2

# Defined only in a forked worker: one byte of shared memory, which the parent sets to 1 when it shuts the pool down.
_cancellation_flag: mmap.mmap


def count_usable_cores() -> int:
    """Return the number of logical cores, limited by the CPU affinity mask and by the cgroup CPU quota, rounded up."""
    from loky import cpu_count

    return cpu_count()


class WorkerPool:
    """A process pool, for use as a context manager. With one worker, tasks run in the calling process.

    Leaving the `with` block, normally or by an exception, cancels the pending tasks and stops the workers.
    """

    def __init__(self, worker_count: int, preloaded_module: str = __name__, *, fork: bool = False) -> None:
        """Create the pool. The workers start when `map` submits the first task.

        By default they are new interpreters. Unlike multiprocessing, loky starts these without forking a process that
        has threads and without running the caller's script again. Each imports `preloaded_module` when it starts, so
        that later tasks do not wait for the import.

        With `fork`, the workers inherit the caller's memory as it is when the first task is submitted. The caller
        must ensure that forking is safe: the platform is Linux, and no other thread holds a lock that a task needs.
        """
        self.worker_count = worker_count
        self._executor: _SpawnExecutor | _ForkExecutor | None = None
        if worker_count > 1:
            executor_class = _ForkExecutor if fork else _SpawnExecutor
            self._executor = executor_class(worker_count, preloaded_module)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.stop_workers()

    def map[Task, Result](self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield `function(task)` for each of `tasks`, in order. Tasks are submitted as the results are consumed."""
        if not self._executor:
            yield from map(function, tasks)
            return
        pending_futures: deque[Future[Result]] = deque()
        for task in tasks:
            pending_futures.append(self._executor.submit_task(function, task))
            if len(pending_futures) > PENDING_TASKS_PER_WORKER * self.worker_count:
                yield pending_futures.popleft().result()
        for future in pending_futures:
            yield future.result()


class _SpawnExecutor:
    """Runs tasks in new interpreters."""

    def __init__(self, worker_count: int, preloaded_module: str) -> None:
        from loky import ProcessPoolExecutor

        self._executor = ProcessPoolExecutor(worker_count, initializer=import_module, initargs=(preloaded_module,))

    def submit_task[Task, Result](self, function: Callable[[Task], Result], task: Task) -> Future[Result]:
        return self._executor.submit(function, task)

    def stop_workers(self) -> None:
        self._executor.shutdown(kill_workers=True)


class _ForkExecutor:
    """Runs tasks in forked processes.

    It uses the standard library's executor, because loky restarts a worker whose resident memory grows, as it does
    when the worker reads a large memory-mapped index.
    """

    def __init__(self, worker_count: int, preloaded_module: str) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        self._cancellation_flag = mmap.mmap(-1, 1)
        self._executor = ProcessPoolExecutor(
            worker_count,
            get_context("fork"),
            initializer=_initialize_forked_worker,
            initargs=(self._cancellation_flag, preloaded_module),
        )

    def submit_task[Task, Result](self, function: Callable[[Task], Result], task: Task) -> Future[Result]:
        # The first call forks. Python warns if the process has any other thread, even an idle BLAS or OpenMP thread.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
            return self._executor.submit(_run_task_unless_cancelled, function, task)

    def stop_workers(self) -> None:
        """Cancel the pending tasks and wait for the running ones. A killed worker could leave a shared lock held."""
        # `cancel_futures` does not cancel the tasks that are already in the workers' input queue. The flag does.
        self._cancellation_flag[0] = 1
        self._executor.shutdown(cancel_futures=True)


def _initialize_forked_worker(cancellation_flag: mmap.mmap, preloaded_module: str) -> None:
    global _cancellation_flag
    _cancellation_flag = cancellation_flag
    # Ctrl-C signals the whole process group. Only the parent handles it, so that no worker prints a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module(preloaded_module)


def _run_task_unless_cancelled[Task, Result](function: Callable[[Task], Result], task: Task) -> Result:
    if _cancellation_flag[0]:
        raise CancelledError
    return function(task)
