"""`xsearch query --file`: search for each line of a file. JSON output uses one worker process per core."""

import sys
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import BinaryIO

import click
import orjson

from xsearch.api import Index, compute_batch_size
from xsearch.cli.terminal import escape_control_characters
from xsearch.query.request import SearchRequest, validate_query
from xsearch.search.results import Results
from xsearch.util.errors import XSearchError
from xsearch.util.parallelism import WorkerPool, count_usable_cores
from xsearch.vectors.gpu_index import GpuIndex
from xsearch.vectors.gpu_process import GpuIndexProcess

# The file is read in chunks of this many hits (lines times k). A query that repeats within a chunk is searched once.
HITS_PER_CHUNK = 200_000
# Queries that the parent process searches before it forks, so that the workers inherit the loaded students.
WARM_UP_QUERY_COUNT = 16
MIN_QUERIES_PER_BATCH = 64
# A task holds at most 1 / (this * worker count) of a chunk's remaining queries, down to MIN_QUERIES_PER_BATCH.
REMAINING_TASKS_PER_WORKER = 2
# Characters of an invalid query that its error record repeats.
MAX_ECHOED_QUERY_LENGTH = 100

# These are globals so that forked workers inherit them, with the index's mapped pages and caches, without pickling.
_index: Index
_request: SearchRequest


def search_file(file: BinaryIO, index: Index, request: SearchRequest, device: str, as_json: bool) -> None:
    """Search for each line of `file` and print the results. An invalid query prints its error and does not stop."""
    global _index, _request
    _index, _request = index, request
    index.check_request(request)
    if as_json:
        _print_json_lines(file, index, request, device)
    else:
        _print_tables(file, index, device)


def _print_tables(file: BinaryIO, index: Index, device: str) -> None:
    from xsearch.cli.results import print_results

    index.load_gpu_index(device)
    for queries in _read_chunks(file, MIN_QUERIES_PER_BATCH):
        for query, outcome in zip(queries, _search_queries_capturing_errors(queries), strict=True):
            if not query:
                continue
            click.echo(f"\n> {escape_control_characters(query)}")
            if isinstance(outcome, Results):
                print_results(outcome)
            else:
                click.echo(escape_control_characters(outcome))


def _print_json_lines(file: BinaryIO, index: Index, request: SearchRequest, device: str) -> None:
    """Print exactly one line of JSON per input line, so that the output aligns with the input."""
    # On other platforms, a process that has loaded the native libraries cannot fork safely.
    can_fork = sys.platform == "linux"
    worker_count = count_usable_cores() if can_fork and file.seekable() else 1
    chunk_size = max(MIN_QUERIES_PER_BATCH, HITS_PER_CHUNK // request.k)
    max_task_size = compute_batch_size(request)

    index.load_gpu_index(device, GpuIndexProcess if can_fork else GpuIndex)
    try:
        with WorkerPool(worker_count, fork=True) as pool:
            for queries in _read_chunks(file, chunk_size):
                unique_queries = list(dict.fromkeys(queries))
                json_by_query = _search_queries_as_json(unique_queries[:WARM_UP_QUERY_COUNT])
                tasks = _split_into_tasks(unique_queries[WARM_UP_QUERY_COUNT:], worker_count, max_task_size)
                for task_output in pool.map(_search_queries_as_json, tasks):
                    json_by_query |= task_output
                sys.stdout.buffer.writelines(map(json_by_query.__getitem__, queries))
                sys.stdout.buffer.flush()
    finally:
        index.close_gpu_index()


def _read_chunks(file: BinaryIO, chunk_size: int) -> Iterator[list[str]]:
    """Yield the stripped lines of `file` in lists of `chunk_size`.

    A pipe is read one line at a time, because its writer may wait for each result before it sends the next query.
    """
    for lines in batched(file, chunk_size if file.seekable() else 1):
        try:
            yield [line.decode("utf-8-sig").strip() for line in lines]
        except UnicodeDecodeError:
            raise XSearchError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from None


def _split_into_tasks(queries: list[str], worker_count: int, max_task_size: int) -> Iterator[list[str]]:
    """Yield `queries` in tasks of decreasing size, so that all workers finish at about the same time.

    The queries are sorted, which puts those with common words in one task, where each word is analyzed once.
    """
    queries = sorted(queries, key=lambda query: (query.isascii(), query))
    start = 0
    while start < len(queries):
        task_size = (len(queries) - start) // (REMAINING_TASKS_PER_WORKER * worker_count)
        task_size = min(max_task_size, max(MIN_QUERIES_PER_BATCH, task_size))
        yield queries[start : start + task_size]
        start += task_size


def _search_queries_capturing_errors(queries: list[str]) -> Sequence[Results | XSearchError]:
    """Return the results or the error of each query. A batch that fails is bisected to find the invalid queries."""
    try:
        # A blank line is an error, although a blank query would browse.
        return _index.search_batch(list(map(validate_query, queries)), _request)
    except XSearchError as error:
        if len(queries) <= 1:
            return [error]
        middle = len(queries) // 2
        return [
            *_search_queries_capturing_errors(queries[:middle]),
            *_search_queries_capturing_errors(queries[middle:]),
        ]


def _search_queries_as_json(queries: list[str]) -> dict[str, bytes]:
    """Return each query's line of JSON. That of an invalid query has no hits and an `error` key."""
    json_by_query = {}
    for query, outcome in zip(queries, _search_queries_capturing_errors(queries), strict=True):
        if isinstance(outcome, Results):
            content = outcome.to_dict()
        else:
            empty_results = Results(
                query[:MAX_ECHOED_QUERY_LENGTH], language="", english="", weak=True, took_ms=0.0, hits=[]
            )
            content = empty_results.to_dict() | {"error": str(outcome)}
        json_by_query[query] = orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE)
    return json_by_query
