"""Fit the weights in xsearch/search/matching/confidence.py, and measure the weak flag with the current weights.

    python benchmarks/fit_confidence.py INDEX_OF_THE_EXAMPLE_CATALOG

The weights are fitted to the even rows of weak-queries.tsv, and the flag is measured on the odd rows.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from xsearch.query.request import SearchRequest
from xsearch.search.matching.confidence import ConfidenceFeatures
from xsearch.search.searcher import Searcher

QUERIES_PATH = Path(__file__).with_name("weak-queries.tsv")
LANGUAGES = ("en", "nl", "az")
L2_PENALTY = 0.02
# Denying a product that the shop sells costs a sale, so those queries count more.
SOLD_WEIGHT = 2


def read_queries(parity):
    """Return the kind and the text of each query in the even (0) or odd (1) rows."""
    with QUERIES_PATH.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[parity::2]
    return [(row["kind"], row[language]) for row in rows for language in LANGUAGES if row[language]]


def compute_features(searcher, text):
    """Return the features of `text`, or None if its matches do not depend on the weights."""
    (query,) = searcher.compile_queries(searcher.query_processor.process_queries([text], SearchRequest()))
    if not query.concepts:
        return None
    context = searcher.page_collector.create_match_context(query)
    kind = searcher.matcher.find_kind(query)
    if len(searcher.matcher.exact.find_rows(context, kind)):
        return None
    (scope_hits,) = searcher.ranker.rank_queries([query], context.scope, context.parameters, 1)
    best = searcher.matcher.partial.find_best_row(context, kind, scope_hits.first_tier)
    return best and best[1]


def fit_weights(features, is_sold):
    """Return the intercept, followed by the weight of each feature."""
    signs, sample_weights = np.where(is_sold, 1, -1), np.where(is_sold, SOLD_WEIGHT, 1)

    def compute_loss(weights):
        margins = signs * (weights[0] + features @ weights[1:])
        return sample_weights @ np.logaddexp(0, -margins) + L2_PENALTY * weights[1:] @ weights[1:]

    return minimize(compute_loss, np.zeros(features.shape[1] + 1)).x.round(2).tolist()


def main(index_path):
    searcher = Searcher.from_path(index_path)
    examples = [(compute_features(searcher, text), kind == "sold") for kind, text in read_queries(0)]
    features, is_sold = map(np.array, zip(*(example for example in examples if example[0]), strict=True))
    intercept, *weights = fit_weights(features, is_sold)
    print(f"FEATURE_WEIGHTS = {ConfidenceFeatures(*weights)}\nINTERCEPT = {intercept}")

    queries = read_queries(1)
    for kind in dict.fromkeys(kind for kind, _ in queries):
        results = searcher.search([text for query_kind, text in queries if query_kind == kind], SearchRequest())
        print(f"{kind}: {np.mean([result.weak for result in results]):.1%} of {len(results)} are weak")


if __name__ == "__main__":
    main(sys.argv[1])
