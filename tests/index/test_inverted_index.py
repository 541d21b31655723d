"""The inverted index, compared with a reference implementation."""

from collections import Counter
from itertools import pairwise, product

from conftest import read_example_rows

from xsearch import build_index
from xsearch.analysis.analyzer import analyze_text
from xsearch.index.directory import IndexDirectory
from xsearch.index.inverted_index import InvertedIndex


def test_bigram_frequencies_equal_counts_of_adjacent_title_terms():
    titles = [row["title"] for row in read_example_rows()[:60]]
    expected_counts = Counter(bigram for title in titles for bigram in pairwise(analyze_text(title).terms))
    build_index([{"id": f"t{i}", "title": title} for i, title in enumerate(titles)], "index")
    inverted_index = InvertedIndex(IndexDirectory("index").open_generation())

    terms = sorted({term for bigram in expected_counts for term in bigram} | {"unindexed"})
    actual_counts = Counter({bigram: inverted_index.get_bigram_frequency(*bigram) for bigram in product(terms, terms)})
    assert actual_counts == expected_counts
