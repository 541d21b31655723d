"""Record an index's results for the bundled queries under many options, using only the documented API.

Run it as a script to replace the expected results after an intended change: python tests/recording.py
"""

import csv
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet

import xsearch

EXPECTED_RESULTS_PATH = Path(__file__).parent / "fixtures/recorded-results.json.gz"
EXAMPLE_CATALOG = Path(__file__).parent.parent / "examples/catalog.parquet"
COLORS = ["Black", "White", "Red", "Navy", "Green", "Silver", "Oak", "Pink"]
# Each of these takes a code path of its own: a price, a negation, a product id, and no words.
SPECIAL_QUERIES = ["rok onder 30 euro", "brood zonder gluten", "p4711", "!!!"]
OPTION_SETS = {
    "plain": {},
    "wide filter": {"where": ["price<60"]},
    "narrow filter": {"where": ["price=10..12"]},
    "sort": {"sort": "-price"},
    "facets": {"facets": ["brand"]},
    "deep page": {"offset": 60},
    "ungrouped": {"group": False},
    "explain": {"explain": True, "k": 3},
}


def generate_variant_rows(copy_count):
    """Return `copy_count` copies of each example product, in groups of three variants."""
    random, products = np.random.default_rng(0), pyarrow.parquet.read_table(EXAMPLE_CATALOG).to_pylist()
    rows = []
    for number, product in enumerate(products * copy_count):
        copy_number, product_number = divmod(number, len(products))
        rows.append(
            {
                "id": f"p{number}",
                "title": f"{product['title'].split(',')[0]} {random.choice(COLORS)} {copy_number // 3}",
                "brand": product["brand"],
                "price": round(float(random.uniform(1, 100)), 2),
                "item_group_id": f"g{product_number}-{copy_number // 3}",
            }
        )
    return rows


def build_recorded_indexes(directory):
    """Build an index with an exact vector search and one with an approximate one, and return their paths by name."""
    catalogs = {"exact": generate_variant_rows(2), "approximate": generate_variant_rows(12)}
    for name, rows in catalogs.items():
        xsearch.build_index(rows, directory / name, group_column="item_group_id", device="cpu")
    return {name: directory / name for name in catalogs}


def read_queries(stride):
    (path,) = Path(xsearch.__file__).parent.glob("*/queries.tsv")
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [*SPECIAL_QUERIES, *(row[language] for language in ("nl", "az", "en") for row in rows[::stride])]


def summarize_results(results):
    """Keep what does not depend on rounding. Scores differ in their last digits between processors."""
    return {
        "english": results.english,
        "weak": results.weak,
        "ids": [hit.id for hit in results.hits],
        "matches": results.matches,
    }


def record_results(index_path, stride=50, summarize=summarize_results):
    """Return the results of every `stride`-th bundled query, by the name of each option set."""
    index, queries = xsearch.Index.open(index_path, device="cpu"), read_queries(stride)
    return {name: list(map(summarize, index.search_many(queries, **options))) for name, options in OPTION_SETS.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        index_paths = build_recorded_indexes(Path(temporary_directory))
        recorded = {name: record_results(path) for name, path in index_paths.items()}
    EXPECTED_RESULTS_PATH.write_bytes(gzip.compress(json.dumps(recorded).encode(), mtime=0))
