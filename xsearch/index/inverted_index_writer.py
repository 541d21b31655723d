"""Write the inverted index: first the forward index, then the postings and bigrams, by sorting it externally."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from xsearch.index import external_sort, inverted_index
from xsearch.index.document_analyzer import has_current_analyzer_version, write_analyzer_version
from xsearch.index.external_sort import ExternalSorter
from xsearch.index.forward_index_writer import write_forward_index
from xsearch.index.generation import Generation, append_array, read_draft_array
from xsearch.index.inverted_index import ADJACENT_FLAG, IMPACT_BY_PAYLOAD
from xsearch.util.arrays import Ints, compute_offsets
from xsearch.util.parallelism import WorkerPool

# The int64 sort key of a posting holds, from the high bits to the low: the term id, the row and the payload.
ROW_BITS = 28
ROW_MASK = (1 << ROW_BITS) - 1
# Covers the impact and `HEAD_FLAG`, and excludes `ADJACENT_FLAG`.
PAYLOAD_BITS = 7
PAYLOAD_MASK = (1 << PAYLOAD_BITS) - 1
# The int64 sort key of a bigram holds the first term id in its high half, and the second in its low half.
TERM_ID_BITS = 32
TERM_ID_MASK = (1 << TERM_ID_BITS) - 1


def write_inverted_index(directory: Path, texts: pa.Table, previous: Generation | None, pool: WorkerPool) -> None:
    """Index `texts`, which has one row per product and one column per searchable field.

    The analysis of unchanged text is reused from `previous` if that has the current analyzer version.
    """
    if previous and not has_current_analyzer_version(previous):
        previous = None
    write_analyzer_version(directory)
    term_count = write_forward_index(directory, texts, previous, pool)

    posting_sorter, bigram_sorter = ExternalSorter(), ExternalSorter()
    for rows, term_ids, payloads in _iterate_forward_index(directory):
        posting_sorter.add_run((((term_ids << ROW_BITS) | rows) << PAYLOAD_BITS) | (payloads & PAYLOAD_MASK))
        second_positions = np.flatnonzero(payloads & ADJACENT_FLAG)
        bigram_sorter.add_run((term_ids[second_positions - 1] << TERM_ID_BITS) | term_ids[second_positions])
    _write_bigrams(directory, bigram_sorter, term_count)
    _write_postings(directory, posting_sorter, term_count)


def _iterate_forward_index(directory: Path) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Yield parallel arrays of rows, term ids and payloads, in blocks that never split a row."""
    offsets = read_draft_array(directory, inverted_index.FORWARD_OFFSETS_FILE)
    term_ids = read_draft_array(directory, inverted_index.FORWARD_TERM_IDS_FILE)
    payloads = read_draft_array(directory, inverted_index.FORWARD_PAYLOADS_FILE)
    row_count = len(offsets) - 1
    block_start_rows = offsets.searchsorted(range(0, len(term_ids), external_sort.BLOCK_SIZE))
    for start_row, end_row in pairwise([*block_start_rows, row_count]):
        rows = np.arange(start_row, end_row).repeat(np.diff(offsets[start_row : end_row + 1]))
        span = slice(offsets[start_row], offsets[end_row])
        yield rows, term_ids[span].astype(np.int64), payloads[span]


def _write_bigrams(directory: Path, sorter: ExternalSorter, term_count: int) -> None:
    # The files must exist even if there are no bigrams.
    (directory / inverted_index.BIGRAM_TERM_IDS_FILE).touch()
    (directory / inverted_index.BIGRAM_COUNTS_FILE).touch()
    successor_counts = np.zeros(term_count, np.int64)
    for block in sorter.iterate_sorted_blocks():
        keys, counts = np.unique(block, return_counts=True)
        append_array(directory, inverted_index.BIGRAM_TERM_IDS_FILE, keys & TERM_ID_MASK)
        append_array(directory, inverted_index.BIGRAM_COUNTS_FILE, counts)
        np.add.at(successor_counts, keys >> TERM_ID_BITS, 1)
    append_array(directory, inverted_index.BIGRAM_OFFSETS_FILE, compute_offsets(successor_counts))


def _write_postings(directory: Path, sorter: ExternalSorter, term_count: int) -> None:
    """Write the postings, and the impact-weighted document frequency of each term."""
    # The files must exist even if there are no postings.
    (directory / inverted_index.POSTING_ROWS_FILE).touch()
    (directory / inverted_index.POSTING_PAYLOADS_FILE).touch()
    posting_counts = np.zeros(term_count, np.int64)
    document_frequencies = np.zeros(term_count)
    for block in sorter.iterate_sorted_blocks():
        # A term that repeats in a title has duplicate keys, which become one posting.
        keys = block[np.diff(block, prepend=-1) != 0]
        term_ids = keys >> (ROW_BITS + PAYLOAD_BITS)
        payloads = keys & PAYLOAD_MASK
        append_array(directory, inverted_index.POSTING_ROWS_FILE, (keys >> PAYLOAD_BITS) & ROW_MASK)
        append_array(directory, inverted_index.POSTING_PAYLOADS_FILE, payloads)

        term_range = slice(term_ids[0], term_ids[-1] + 1)
        relative_term_ids = term_ids - term_ids[0]
        posting_counts[term_range] += np.bincount(relative_term_ids)
        document_frequencies[term_range] += np.bincount(relative_term_ids, IMPACT_BY_PAYLOAD[payloads])
    append_array(directory, inverted_index.POSTING_OFFSETS_FILE, compute_offsets(posting_counts))
    append_array(directory, inverted_index.DOCUMENT_FREQUENCIES_FILE, document_frequencies)
