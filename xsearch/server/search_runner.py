"""Run a search in the event loop if it is fast, and in a thread if it may be slow."""

import asyncio
import sys
from collections.abc import Callable

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

# Limits the memory of slow searches and their contention for the GIL, and leaves threads for reloads and static files.
MAX_SEARCH_THREADS = 4
# A search releases the GIL in about a hundred NumPy calls, and beside a busy thread it waits this long to get it back
# each time. Python's default is 5 ms.
GIL_SWITCH_INTERVAL_SECONDS = 0.0005


class SearchRunner:
    def __init__(self) -> None:
        sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
        self._thread_semaphore = asyncio.Semaphore(MAX_SEARCH_THREADS)

    async def run_search(self, create_response: Callable[[], Response], is_fast: bool) -> Response:
        """A fast search takes less time than dispatching it to a thread. Other worker processes use the other cores."""
        if is_fast:
            return create_response()
        async with self._thread_semaphore:
            return await run_in_threadpool(create_response)
