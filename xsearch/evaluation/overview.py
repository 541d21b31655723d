"""Run the benchmarks that need no relevance judgments. This is `xsearch bench` without a subcommand."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xsearch.evaluation.latency import measure_latency, warm_up_searcher
from xsearch.evaluation.machine import describe_machine
from xsearch.evaluation.processes import measure_resource_usage
from xsearch.evaluation.queries import load_queries, select_foreign_queries
from xsearch.evaluation.recall import RecallEvaluator
from xsearch.evaluation.sweep import sweep_candidate_counts
from xsearch.search.searcher import Searcher
from xsearch.util.progress import Reporter


def measure_latency_by_language(
    searcher: Searcher, queries_by_language: dict[str, list[str]], where: Sequence[str] = ()
) -> dict[str, Any]:
    warm_up_searcher(searcher, where)
    return {code: asdict(measure_latency(searcher, texts, where)) for code, texts in queries_by_language.items()}


def run_benchmarks(
    searcher: Searcher, queries_path: Path | None, device: str, quick: bool, reporter: Reporter
) -> dict[str, Any]:
    """Return the measurements by section name. With `quick`, measure only recall and latency."""
    queries_by_language = load_queries(searcher, queries_path)
    index_summary = {
        "products": searcher.product_count,
        "teacher": searcher.generation.manifest.space.teacher_name,
        "vectors": searcher.describe_vector_index(),
    }
    # Measure latency first, because the recall measurement adds the same queries to the searcher's caches.
    latency = measure_latency_by_language(searcher, queries_by_language)
    evaluator = RecallEvaluator(searcher, select_foreign_queries(queries_by_language), reporter=reporter)
    measurements = {"index": index_summary, "recall": asdict(evaluator.measure_recall()), "latency": latency}
    if quick:
        return measurements
    sweep_points = sweep_candidate_counts(searcher, evaluator, reporter)
    reporter.print_message("Timing commands end to end.")
    return measurements | {
        "sweep": [asdict(point) for point in sweep_points],
        "costs": asdict(measure_resource_usage(searcher, evaluator.texts, device)),
        "machine": describe_machine(device),
    }
