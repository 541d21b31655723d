"""Write the search structures of a generation, reusing the vectors and terms of the previous one.

A background thread encodes the new texts, while the calling thread writes the inverted index.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from xsearch.encoders.cache import EmbeddingCache
from xsearch.encoders.teacher import Teacher
from xsearch.index.directory import IndexDirectory
from xsearch.index.document_store import TEXT_HASHES_FILE
from xsearch.index.generation import (
    TEACHER_MODEL_FILE,
    TEACHER_TOKENIZER_FILE,
    Generation,
    append_array,
    read_draft_array,
)
from xsearch.index.inverted_index_writer import write_inverted_index
from xsearch.index.manifest import Manifest, VectorIndexSettings
from xsearch.index.snapshot import Snapshot
from xsearch.indexing.catalog_writer import WrittenCatalog
from xsearch.indexing.draft import complete_draft
from xsearch.indexing.local_encoding import EncodeTexts, LocalEncoder
from xsearch.indexing.settings import IndexSettings
from xsearch.indexing.tuning import tune_search_parameters
from xsearch.readers.spool import ColumnSpool, take_rows
from xsearch.util.arrays import Ints
from xsearch.util.files import compute_checksum
from xsearch.util.hashing import hash_texts
from xsearch.util.parallelism import WorkerPool, count_usable_cores
from xsearch.util.progress import Reporter
from xsearch.vectors.cpu_index_writer import write_cpu_index
from xsearch.vectors.scalar_quantizer import write_quantized_vectors
from xsearch.vectors.store import BLOCK_ROWS, VECTORS_FILE, VectorStore
from xsearch.version import VERSION

# Limits on the worker processes for text analysis and tuning.
MAX_WORKERS = 8
MIN_TEXTS_PER_WORKER = 10_000


@dataclass(frozen=True)
class BuildJob:
    directory: IndexDirectory
    previous: Snapshot | None
    settings: IndexSettings
    teacher: Teacher
    device: str
    ray_address: str | None
    reporter: Reporter
    force_tuning: bool = False  # tune even if the vector index was not retrained


@dataclass(frozen=True)
class Provenance:
    """What a manifest records about the import that its products come from."""

    column_summary: str
    notes: dict[str, int]
    id_column: str | None
    fingerprint: str = ""  # of the file and the settings, if the generation matches a file


def write_generation(job: BuildJob, draft: Path, catalog: WrittenCatalog, provenance: Provenance) -> int:
    """Complete `draft`, which holds the products of `catalog`, and return the number of texts that were encoded."""
    teacher, previous = job.teacher, job.previous.generation if job.previous else None
    cache, vector_source = _open_embedding_cache(job.directory, teacher, job.previous)
    text_hashes, missing_texts = _find_missing_texts(catalog, teacher, cache)
    encoded_count = len(missing_texts)
    encode_texts = _create_encoder(job)

    with WorkerPool(_count_workers(encoded_count), preloaded_module=tune_search_parameters.__module__) as worker_pool:
        with _encode_in_background(missing_texts, encode_texts, cache, job.reporter):
            write_inverted_index(draft, catalog.texts, previous, worker_pool)
        _write_vector_store(draft, text_hashes, cache)
        # To lower the peak memory, release everything that training the FAISS index does not need.
        del missing_texts, cache
        if previous:
            previous.release_pages()
        pa.default_memory_pool().release_unused()
        vector_settings, needs_tuning = _write_vector_indexes(draft, text_hashes, teacher, vector_source)

        (draft / TEACHER_MODEL_FILE).write_bytes(teacher.model)
        (draft / TEACHER_TOKENIZER_FILE).write_bytes(teacher.tokenizer)
        job.settings.save(draft)
        manifest = Manifest(
            product_count=len(catalog),
            built_at=datetime.now(UTC).isoformat(timespec="seconds"),
            xsearch_version=VERSION,
            source_fingerprint=provenance.fingerprint,
            column_summary=provenance.column_summary,
            notes=provenance.notes,
            id_column=provenance.id_column,
            fields=catalog.fields,
            option_fields=catalog.option_fields,
            space=teacher.space,
            vector_index=vector_settings,
            languages=job.settings.languages,
        )
        # Like the FAISS index, the prototypes of the types are trained again only when the catalog has changed much.
        checksums = complete_draft(draft, manifest, vector_source, retrain=needs_tuning)
        if needs_tuning or job.force_tuning:
            tuned = tune_search_parameters(job.directory, Generation(draft), job.settings.recall, worker_pool)
            replace(manifest, vector_index=tuned).write(draft, checksums)
    return encoded_count


def count_missing_texts(
    catalog: WrittenCatalog, teacher: Teacher | None, directory: IndexDirectory, previous: Snapshot | None
) -> int:
    """Return the number of texts that `write_generation` would encode. A new index needs no `teacher` for this."""
    if teacher is None:
        return len(np.unique(np.concatenate(list(map(hash_texts, catalog.iterate_teacher_texts(""))))))
    cache, _ = _open_embedding_cache(directory, teacher, previous)
    return len(_find_missing_texts(catalog, teacher, cache)[1])


def _open_embedding_cache(
    directory: IndexDirectory, teacher: Teacher, previous: Snapshot | None
) -> tuple[EmbeddingCache, Generation | None]:
    """Return the embedding cache of `teacher`, and the previous generation if its vectors are reusable."""
    model_checksum = compute_checksum(teacher.model)
    dimension = teacher.space.dimension
    cache = EmbeddingCache(directory.pending_vectors_path / model_checksum, dimension)
    # Compare model checksums, not embedding spaces: a fine-tuned copy of a model can pass the space check.
    if previous is None or compute_checksum(previous.generation.read_file(TEACHER_MODEL_FILE)) != model_checksum:
        return cache, None
    generation = previous.generation
    cache.attach_vectors(
        generation.read_array(TEXT_HASHES_FILE), VectorStore.from_generation(generation).float16_vectors
    )
    added_hashes = np.array([product.text_hash for product in previous.added_products], np.uint64)
    cache.attach_vectors(added_hashes, previous.stack_added_vectors())
    return cache, generation


def _find_missing_texts(catalog: WrittenCatalog, teacher: Teacher, cache: EmbeddingCache) -> tuple[Ints, pa.Array]:
    """Return the hash of each product's teacher input, and the distinct inputs that have no vector in `cache`."""
    hash_batches = []
    text_spool = ColumnSpool()
    for texts in catalog.iterate_teacher_texts(teacher.space.product_prompt):
        hash_batches.append(hash_texts(texts))
        text_spool.append(pa.array(texts, pa.large_string()))
    text_hashes = np.concatenate(hash_batches)
    return text_hashes, take_rows(text_spool.finish(), cache.find_missing(text_hashes))


def _count_workers(text_count: int) -> int:
    """Return the number of processes for text analysis and tuning. Half of the cores are left for encoding."""
    return max(1, min(count_usable_cores() // 2, MAX_WORKERS, text_count // MIN_TEXTS_PER_WORKER))


def _create_encoder(job: BuildJob) -> EncodeTexts:
    if job.ray_address:
        from xsearch.indexing.ray_encoding import RayEncoder

        return RayEncoder(job.ray_address, job.teacher, job.device, job.reporter)
    return LocalEncoder(job.teacher, job.device, job.reporter)


@contextmanager
def _encode_in_background(
    texts: pa.Array, encode_texts: EncodeTexts, cache: EmbeddingCache, reporter: Reporter
) -> Iterator[None]:
    """Add the vectors of `texts` to `cache` while the block runs. If the block raises, stop after the current shard."""
    if not len(texts):
        yield
        return
    is_canceled = threading.Event()
    with reporter.track_progress("Encoding", len(texts)) as advance_progress, ThreadPoolExecutor(1) as executor:

        def report_progress(text_count: int) -> None:
            advance_progress(text_count)
            if is_canceled.is_set():
                raise CancelledError

        encoding_task = executor.submit(encode_texts, texts, cache, report_progress)
        try:
            yield
            encoding_task.result()
        finally:
            is_canceled.set()


def _write_vector_store(draft: Path, text_hashes: Ints, cache: EmbeddingCache) -> None:
    append_array(draft, TEXT_HASHES_FILE, text_hashes)
    for start in range(0, len(text_hashes), BLOCK_ROWS):
        append_array(draft, VECTORS_FILE, cache.read_vectors(text_hashes[start : start + BLOCK_ROWS]))


def _write_vector_indexes(
    draft: Path, text_hashes: Ints, teacher: Teacher, previous: Generation | None
) -> tuple[VectorIndexSettings, bool]:
    """Write the FAISS index and the int4 codes. Return the index's settings, and whether they need tuning."""
    store = VectorStore(read_draft_array(draft, VECTORS_FILE), teacher.space.dimension)
    settings, needs_tuning = write_cpu_index(draft, store, text_hashes, previous)
    write_quantized_vectors(draft, store)
    return settings, needs_tuning
