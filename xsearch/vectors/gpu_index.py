"""Search the stored vectors with FAISS indexes on one or more GPUs."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import faiss
import numpy as np

from xsearch.util.arrays import Floats, Ints
from xsearch.util.devices import GIBIBYTE, Gpu, GpuError, convert_gpu_errors
from xsearch.vectors.store import VectorStore

# FAISS's limit on both k and nprobe on a GPU.
MAX_K = 2048
# The fraction of a GPU's free memory that the vectors may take. FAISS copies them each time the index grows.
MAX_MEMORY_FRACTION = 0.4
# FAISS sizes its temporary memory by a GPU's total memory. It must also fit in the free memory.
MAX_TEMPORARY_BYTES = 3 * GIBIBYTE // 2
MAX_TEMPORARY_FRACTION = 0.15
# Above this row count, sharding across all GPUs is worth the cost of merging their results.
MIN_SHARDED_ROWS = 1 << 20
# Rows per call of `add`. They are converted to float32 on the host first.
ADD_BATCH_ROWS = 1 << 16

# Settings of the IVFPQ index, which is used when the float16 vectors do not fit.
NPROBE_FRACTION = 1 / 8
MIN_NPROBE = 32
RESCORE_FACTOR = 8
TRAINING_ROWS_PER_LIST = 64
PQ_BITS = 8
# The code sizes in bytes that FAISS's GPU kernels support.
PQ_CODE_SIZES = (96, 64, 48, 32, 24, 16, 8, 4, 2, 1)

# Each shard is verified against an exact CPU search for the top rows of a few queries.
VERIFICATION_QUERY_COUNT = 4
VERIFICATION_K = 10
# A GPU rounds the query to float16, which can reorder rows whose cosines differ by less than this.
COSINE_TOLERANCE = 1e-3
MIN_EXACT_RECALL = 1.0
MIN_COMPRESSED_RECALL = 0.7


class GpuSearcher(Protocol):
    """A GPU index in this process or in another."""

    @property
    def description(self) -> str: ...

    @property
    def max_k(self) -> int:
        """The largest `k` that `search` accepts."""

    def search(self, queries: Floats, k: int) -> Ints:
        """Return rows of shape (queries, k), nearest first, padded with -1. A GPU index cannot filter."""

    def close(self) -> None:
        """Free the GPU memory. Later searches find no rows."""


class _Shard(NamedTuple):
    gpu: Gpu
    first_row: int
    index: Any


def create_gpu_index(gpu: Gpu, dimension: int, nlist: int | None) -> Any:
    """Return an empty FAISS index on `gpu`: IVFPQ with `nlist` lists, or flat float16 if `nlist` is None."""
    if not hasattr(faiss, "StandardGpuResources"):
        raise GpuError("this build of FAISS has no GPU support (faiss-gpu exists for Linux x86-64 only)")
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(min(MAX_TEMPORARY_BYTES, int(MAX_TEMPORARY_FRACTION * gpu.free_bytes)))
    if nlist is None:
        config = faiss.GpuIndexFlatConfig()
        config.device, config.useFloat16 = gpu.ordinal, True
        return faiss.GpuIndexFlatIP(resources, dimension, config)
    config = faiss.GpuIndexIVFPQConfig()
    config.device, config.useFloat16LookupTables = gpu.ordinal, True
    code_size = select_code_size(dimension)
    return faiss.GpuIndexIVFPQ(resources, dimension, nlist, code_size, PQ_BITS, faiss.METRIC_INNER_PRODUCT, config)


def select_code_size(dimension: int) -> int:
    return next(size for size in PQ_CODE_SIZES if dimension % size == 0)


class GpuIndex:
    """Each shard holds a range of rows. The constructor raises `GpuError` if a shard fails or finds wrong rows."""

    def __init__(self, store: VectorStore, gpus: list[Gpu]) -> None:
        self._store = store
        self._lock = threading.Lock()  # No search on a GPU index is thread-safe.
        vector_bytes = store.float16_vectors.nbytes
        if len(store) <= MIN_SHARDED_ROWS and vector_bytes <= MAX_MEMORY_FRACTION * gpus[0].free_bytes:
            gpus = gpus[:1]
        cumulative_free_bytes = np.cumsum([gpu.free_bytes for gpu in gpus])
        self.is_exact = bool(vector_bytes <= MAX_MEMORY_FRACTION * cumulative_free_bytes[-1])
        self.max_k = MAX_K if self.is_exact else MAX_K // RESCORE_FACTOR
        gpu_count = "GPU" if len(gpus) == 1 else f"{len(gpus)} GPUs"
        self.description = f"{gpu_count}, {'exact' if self.is_exact else 'compressed (IVFPQ)'}"

        ends = np.rint(cumulative_free_bytes / cumulative_free_bytes[-1] * len(store)).astype(int).tolist()
        self._shards: list[_Shard] = []
        for gpu, start, end in zip(gpus, [0, *ends[:-1]], ends, strict=True):
            vectors = VectorStore(store.float16_vectors[start:end], store.dimension)
            with convert_gpu_errors(gpu):
                shard = _Shard(gpu, start, self._build_index(vectors, gpu))
            self._verify_shard(shard, vectors)
            self._shards.append(shard)

    def _build_index(self, vectors: VectorStore, gpu: Gpu) -> Any:
        nlist = None if self.is_exact else max(1, round(math.sqrt(len(vectors))))
        index = create_gpu_index(gpu, vectors.dimension, nlist)
        if nlist:
            sample_size = max(nlist, 1 << PQ_BITS) * TRAINING_ROWS_PER_LIST
            sample = np.random.default_rng(0).permutation(len(vectors))[:sample_size]
            index.train(vectors.read_vectors(np.sort(sample)))
            index.nprobe = min(MAX_K, max(MIN_NPROBE, math.ceil(nlist * NPROBE_FRACTION)))
        for start in range(0, len(vectors), ADD_BATCH_ROWS):
            index.add(vectors.read_vectors(slice(start, start + ADD_BATCH_ROWS)))
        return index

    def _verify_shard(self, shard: _Shard, vectors: VectorStore) -> None:
        k = min(VERIFICATION_K, len(vectors))
        queries = vectors.read_vectors(np.linspace(0, len(vectors) - 1, VERIFICATION_QUERY_COUNT).astype(int))
        exact_cosines = vectors.compute_all_cosines(queries)
        kth_cosines = np.partition(exact_cosines, -k, axis=1)[:, -k]
        found_rows = self._search_shard(shard, queries, k)[1] - shard.first_row

        # Products often share a vector, so any row counts that is as near as the true k-th.
        correct_count = 0
        for rows, cosines, kth_cosine in zip(found_rows, exact_cosines, kth_cosines, strict=True):
            valid_rows = np.unique(rows[(rows >= 0) & (rows < len(vectors))])
            correct_count += min(k, int((cosines[valid_rows] >= kth_cosine - COSINE_TOLERANCE).sum()))
        recall = correct_count / (k * len(queries))
        if recall < (MIN_EXACT_RECALL if self.is_exact else MIN_COMPRESSED_RECALL):
            raise GpuError(f"a test search found only {recall:.0%} of the rows of an exact CPU search", shard.gpu)

    def search(self, queries: Floats, k: int) -> Ints:
        with self._lock:
            if not self._shards:
                return np.full((len(queries), k), -1)
            if len(self._shards) == 1:
                rows = self._search_shard(self._shards[0], queries, k)[1]
            else:
                rows = self._search_all_shards(queries, k)
        return rows if self.is_exact else self._rescore(queries, rows, k)

    def close(self) -> None:
        with self._lock:
            self._shards = []

    def _search_shard(self, shard: _Shard, queries: Floats, k: int) -> tuple[Floats, Ints]:
        with convert_gpu_errors(shard.gpu):
            scores, rows = shard.index.search(queries, k if self.is_exact else k * RESCORE_FACTOR)
        return scores, np.where(rows < 0, -1, rows + shard.first_row) if shard.first_row else rows

    def _search_all_shards(self, queries: Floats, k: int) -> Ints:
        with ThreadPoolExecutor(len(self._shards)) as pool:
            results = list(pool.map(lambda shard: self._search_shard(shard, queries, k), self._shards))
        scores, rows = (np.stack(arrays) for arrays in zip(*results, strict=True))
        return faiss.merge_knn_results(scores, rows, keep_max=True)[1]

    def _rescore(self, queries: Floats, candidate_rows: Ints, k: int) -> Ints:
        """Return the `k` rows of each query's candidates with the highest exact cosine."""
        best_rows = np.full((len(queries), k), -1)
        for output, query, candidates in zip(best_rows, queries, candidate_rows, strict=True):
            candidates = candidates[candidates >= 0]
            order = np.argsort(-self._store.compute_cosines(query, candidates), kind="stable")[:k]
            output[: len(order)] = candidates[order]
        return best_rows
