"""Timing functions that the benchmark scripts share."""

import time

from xsearch.evaluation.latency import LatencyResult


def measure_seconds(function, *arguments):
    """Return the wall-clock time of one call of `function`."""
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def measure_search_latency(index, texts):
    """Return the latency of the public `Index.search`, called once for each of `texts`."""
    return LatencyResult.from_durations([measure_seconds(index.search, text) for text in texts])
