"""Search a FAISS index on the CPU. It is either flat or IVF with 4-bit product quantization (FastScan)."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from xsearch.index.generation import Generation
from xsearch.util.arrays import Floats, Ints, Mask
from xsearch.util.files import Buffer
from xsearch.vectors.store import VectorStore

INDEX_FILE = "vectors.faiss"
# The trained IVF index without vectors, and each vector's code. An update reuses both.
TRAINED_INDEX_FILE = "quantiser.faiss"
IVF_CODES_FILE = "vector-codes.u8"
FLAT_FACTORY = "SQfp16"


class CpuIndex:
    def __init__(self, index: Any, read_ivf_codes: Callable[[], Ints] | None = None) -> None:
        self._index = index
        self._read_ivf_codes = read_ivf_codes
        self.nlist: int = getattr(index, "nlist", 0)  # 0 for a flat index

    @classmethod
    def from_generation(cls, generation: Generation) -> "CpuIndex":
        index = read_faiss_index(generation.read_file(INDEX_FILE))
        return cls(index, partial(generation.read_array, IVF_CODES_FILE))

    @cached_property
    def centroids(self) -> Floats:
        return self._index.quantizer.reconstruct_n(0, self.nlist)

    @cached_property
    def list_ids(self) -> Ints:
        """The inverted list of each row. A code starts with this id, in little-endian bytes."""
        assert self._read_ivf_codes
        byte_count = self._index.coarse_code_size()
        id_bytes = self._read_ivf_codes().reshape(self._index.ntotal, -1)[:, :byte_count]
        return (id_bytes @ 256 ** np.arange(byte_count)).astype(np.int32)

    def search(self, queries: Floats, k: int, mask: Mask | None, nprobe: int) -> Ints:
        """Return rows of shape (queries, k), padded with -1.

        A query's rows do not depend on its batch, because neither index type uses a matrix product.
        """
        with _SearchContext(min(nprobe, self.nlist), mask) as parameters:
            return self._index.search(queries, k, params=parameters)[1]

    def search_lists(self, query: Floats, k: int, mask: Mask, list_ids: Ints) -> Ints:
        """Search only the inverted lists `list_ids`, and return `k` rows padded with -1."""
        rows = np.full(k, -1, np.int64)
        if not len(list_ids):
            return rows
        # FAISS takes raw pointers, so each array needs a reference until the call returns.
        query, list_ids = np.ascontiguousarray(query), list_ids.astype(np.int64)
        centroid_scores, scores = np.zeros(len(list_ids), np.float32), np.zeros(k, np.float32)
        array_pointers = map(faiss.swig_ptr, (list_ids, centroid_scores, scores, rows))
        with _SearchContext(len(list_ids), mask) as parameters:
            # The Python wrapper of `search_preassigned` does not accept search parameters.
            self._index.search_preassigned_c(1, faiss.swig_ptr(query), k, *array_pointers, False, parameters)
        return rows


def create_flat_index(store: VectorStore) -> Any:
    index = faiss.index_factory(store.dimension, FLAT_FACTORY, faiss.METRIC_INNER_PRODUCT)
    for block in store.get_block_slices():
        index.add(store.read_vectors(block))
    return index


def _create_faiss_parameters(nprobe: int) -> Any:
    return faiss.SearchParametersIVF(nprobe=nprobe) if nprobe else faiss.SearchParameters()


_get_unfiltered_parameters = cache(_create_faiss_parameters)


class _SearchContext:
    """Provides FAISS's parameters for one search, keeps their selector alive, and limits OpenMP to one thread."""

    def __init__(self, nprobe: int, mask: Mask | None) -> None:
        if mask is None:
            self._parameters = _get_unfiltered_parameters(nprobe)
            return
        self._parameters = _create_faiss_parameters(nprobe)
        self._bitmap = np.packbits(mask, bitorder="little")
        self._selector = self._parameters.sel = faiss.IDSelectorBitmap(self._bitmap)

    def __enter__(self) -> Any:
        # More threads do not speed up one query, and delay it on a busy machine. The setting is thread-local.
        self._previous_thread_count = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        return self._parameters

    def __exit__(self, *_: object) -> None:
        faiss.omp_set_num_threads(self._previous_thread_count)


# FAISS's file functions fail on non-ASCII paths on Windows, and `serialize_index` makes two copies of the index.
def read_faiss_index(data: Buffer) -> Any:
    position = 0

    def read_bytes(size: int) -> bytes:
        nonlocal position
        position += size
        return data[position - size : position]

    return faiss.read_index(faiss.PyCallbackIOReader(read_bytes))


def write_faiss_index(index: Any, path: Path) -> None:
    with path.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
