"""Choose, train and write the FAISS index for the CPU."""

import math
from dataclasses import replace
from pathlib import Path

import faiss
import numpy as np

from xsearch.index.document_store import TEXT_HASHES_FILE
from xsearch.index.generation import Generation, append_array
from xsearch.index.manifest import VectorIndexSettings
from xsearch.util.arrays import HashLookup, Ints
from xsearch.vectors.cpu_index import (
    FLAT_FACTORY,
    INDEX_FILE,
    IVF_CODES_FILE,
    TRAINED_INDEX_FILE,
    create_flat_index,
    read_faiss_index,
    write_faiss_index,
)
from xsearch.vectors.store import VectorStore

MAX_FLAT_ROWS = 4000
DIMENSIONS_PER_SUBQUANTIZER = 4
# `nlist` is the square root of the row count times a factor, which rises with the row count up to a maximum.
ROWS_PER_NLIST_FACTOR = 20_000
MAX_NLIST_FACTOR = 2
TRAINING_ROWS_PER_LIST = 40
KMEANS_ITERATIONS = 8
# The index is trained and tuned again once this fraction of its vectors has been added or removed.
MAX_CHANGED_FRACTION = 0.25


def write_cpu_index(
    directory: Path, store: VectorStore, text_hashes: Ints, previous: Generation | None
) -> tuple[VectorIndexSettings, bool]:
    """Return the index's settings, and whether they still need tuning. `previous` must have the same teacher."""
    if len(store) <= MAX_FLAT_ROWS or store.dimension % DIMENSIONS_PER_SUBQUANTIZER:
        write_faiss_index(create_flat_index(store), directory / INDEX_FILE)
        return VectorIndexSettings(FLAT_FACTORY), True

    if previous and previous.manifest.vector_index.factory != FLAT_FACTORY:
        settings = previous.manifest.vector_index
        previous_rows = HashLookup(previous.read_array(TEXT_HASHES_FILE)).find_indexes(text_hashes)
        newly_changed_count = max(len(store), previous.manifest.product_count) - int((previous_rows >= 0).sum())
        changed_count = settings.changed_vector_count + newly_changed_count
        if changed_count <= MAX_CHANGED_FRACTION * len(store):
            index = read_faiss_index(previous.read_file(TRAINED_INDEX_FILE))
            previous_codes = previous.read_array(IVF_CODES_FILE).reshape(-1, index.sa_code_size())
            _write_ivf_index(directory, index, store, previous_rows, previous_codes)
            return replace(settings, changed_vector_count=changed_count), False

    index = _train_ivf_index(store)
    _write_ivf_index(directory, index, store, np.full(len(store), -1), None)
    return VectorIndexSettings(f"IVF{index.nlist},PQ{index.pq.M}x4fs", index.nlist), True


def _train_ivf_index(store: VectorStore) -> faiss.IndexIVFPQ:
    nlist_factor = min(MAX_NLIST_FACTOR, len(store) / ROWS_PER_NLIST_FACTOR)
    nlist = 2 ** round(math.log2(math.sqrt(len(store)) * nlist_factor))
    factory = f"IVF{nlist},PQ{store.dimension // DIMENSIONS_PER_SUBQUANTIZER}x4np"
    index = faiss.index_factory(store.dimension, factory, faiss.METRIC_INNER_PRODUCT)
    index.by_residual = False
    index.cp.spherical = True
    index.cp.niter = KMEANS_ITERATIONS
    sample_size = max(MAX_FLAT_ROWS, nlist * TRAINING_ROWS_PER_LIST)
    sample_rows = np.random.default_rng(0).permutation(len(store))[:sample_size]
    index.train(store.read_vectors(np.sort(sample_rows)))
    return index


def _write_ivf_index(
    directory: Path, index: faiss.IndexIVFPQ, store: VectorStore, previous_rows: Ints, previous_codes: Ints | None
) -> None:
    """Add the vectors to the trained `index` and write it. A row whose `previous_rows` entry is -1 is encoded anew."""
    write_faiss_index(index, directory / TRAINED_INDEX_FILE)
    for block in store.get_block_slices():
        block_previous_rows = previous_rows[block]
        codes = np.empty((len(block_previous_rows), index.sa_code_size()), np.uint8)
        if previous_codes is not None:
            codes[:] = previous_codes[block_previous_rows]
        new_offsets = np.flatnonzero(block_previous_rows < 0)
        if len(new_offsets):
            codes[new_offsets] = index.sa_encode(store.read_vectors(block.start + new_offsets))
        append_array(directory, IVF_CODES_FILE, codes)
        index.add_sa_codes(codes, block.start + np.arange(len(codes)))

    fast_scan_index = faiss.IndexIVFPQFastScan(index)
    # FAISS keeps no Python reference to the quantizer, so the local variable must outlive the write.
    coarse_quantizer = _create_fast_scan_quantizer(index)
    fast_scan_index.quantizer = coarse_quantizer
    write_faiss_index(fast_scan_index, directory / INDEX_FILE)


def _create_fast_scan_quantizer(index: faiss.IndexIVFPQ) -> faiss.Index:
    """Return a product-quantized copy of the centroids.

    A flat coarse quantizer has no better recall, takes a third of the search time, and rounds differently in a batch.
    """
    centroids = index.quantizer.reconstruct_n(0, index.nlist)
    quantizer = faiss.index_factory(index.d, f"PQ{index.d // 2}x4fs", faiss.METRIC_INNER_PRODUCT)
    quantizer.pq.cp.niter = KMEANS_ITERATIONS
    quantizer.pq.cp.min_points_per_centroid = 1
    quantizer.train(centroids)
    quantizer.add(centroids)
    return quantizer
