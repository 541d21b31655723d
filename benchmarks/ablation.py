"""Measure what each retrieval rule contributes: recall@10 and ranking time with that one rule turned off.

Each QUERIES file is a table with `nl` and `az` columns. Without one, the bundled queries are used.
"""

import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from xsearch.evaluation.queries import BUNDLED_QUERIES_PATH
from xsearch.evaluation.recall import HIT_COUNT, RecallEvaluator
from xsearch.readers.reader import read_table
from xsearch.search import retriever, scorer
from xsearch.search.match_ranker import rank_matches_first
from xsearch.search.searcher import Searcher
from xsearch.vectors import searcher as vector_searcher

REPETITIONS = 3
QUERIES_PER_ROUND = 20


class Float16Estimator:
    """Replaces the int4 quantizer with exact cosines."""

    def __init__(self, store):
        self.estimate_cosines = store.compute_cosines

    def quantize_queries(self, queries):
        return queries


def list_ablations(searcher):
    """Return, by name, the attributes to replace as (object, attribute name, value)."""
    return {
        "all rules": [],
        "no deeper search for few postings": [(retriever, "MIN_POSTING_COUNT", 0)],
        "no limit on lexical points": [(scorer, "MAX_LEXICAL_POINTS", np.iinfo(np.uint16).max)],
        "float16 cosines in the first phase": [
            (searcher.scorer, "_quantizer", Float16Estimator(searcher.vector_searcher.store))
        ],
        "k does not grow for variants": [(retriever, "MIN_GROUPS_PER_HIT", 0)],
        "no scoring of all rows": [(retriever, "MAX_EXHAUSTIVE_ROWS_PER_CANDIDATE", 0)],
        "no first phase over all matches": [(retriever, "MAX_SCANNED_ROWS_PER_CANDIDATE", 0)],
        "no brute force": [(vector_searcher, "MAX_BRUTE_FORCE_ROWS", 0)],
        "no filtered lists": [(vector_searcher, "MAX_FILTERED_LISTS_ROWS", 0)],
        "nprobe ignores selectivity": [(vector_searcher, "SELECTIVITY_EXPONENT", 0)],
    }


def apply_ablation(replacements):
    stack = ExitStack()
    for replacement in replacements:
        stack.enter_context(patch.object(*replacement))
    return stack


def measure_ranking_times(searcher, evaluator, ablations):
    """Return each ablation's mean seconds per query.

    The ablations alternate, so that drift affects all equally. Each takes the queries in its own order, so that none
    finds another's rows in the processor's cache.
    """
    random = np.random.default_rng(0)
    seconds = dict.fromkeys(ablations, 0.0)
    query_count = len(evaluator.references)
    for _ in range(REPETITIONS):
        orders = {name: random.permutation(query_count) for name in ablations}
        for start in range(0, query_count, QUERIES_PER_ROUND):
            for name, replacements in ablations.items():
                references = [evaluator.references[i] for i in orders[name][start : start + QUERIES_PER_ROUND]]
                with apply_ablation(replacements):
                    start_time = time.perf_counter()
                    for task, scope, _, _ in references:
                        rank_matches_first(searcher.ranker, [task], scope, searcher.parameters, HIT_COUNT)
                    seconds[name] += time.perf_counter() - start_time
    return {name: total / (REPETITIONS * query_count) for name, total in seconds.items()}


@click.command(help=__doc__)
@click.argument("index_path", type=Path)
@click.argument("query_paths", metavar="[QUERIES]...", nargs=-1, type=Path)
@click.option("--where", multiple=True, help="Measure under this filter.")
@click.option("--stride", default=1, help="Use every Nth query.")
def main(index_path, query_paths, where, stride):
    searcher = Searcher.from_path(index_path, device="cpu")
    tables = [read_table(path) for path in query_paths or [BUNDLED_QUERIES_PATH]]
    texts = [text for table in tables for language in ("nl", "az") for text in table.get_texts(language)]
    evaluator = RecallEvaluator(searcher, texts[::stride], where)
    ablations = list_ablations(searcher)
    recalls = {}
    for name, replacements in ablations.items():
        with apply_ablation(replacements):
            recalls[name] = evaluator.measure_recall().recall_at_10
    seconds = measure_ranking_times(searcher, evaluator, ablations)
    for name in ablations:
        print(f"{name:45} recall@10 {recalls[name]:.4f}   time {seconds[name] / seconds['all rules']:.2f}x")


if __name__ == "__main__":
    main()
