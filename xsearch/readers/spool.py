"""Build columns that are too large for memory: write them in batches to temporary files, then memory-map the files."""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

BATCH_ROWS = 8192
# A string column up to this size stays in memory.
MAX_IN_MEMORY_BYTES = 16 << 20
# The size of one offset of an Arrow `large_string` array.
_BYTES_PER_OFFSET = 8

_spool_directory: ContextVar[Path | None] = ContextVar("spool_directory", default=None)


@contextmanager
def use_spool_directory(directory: Path) -> Iterator[None]:
    """Create temporary files in `directory`. The system's temporary directory may be small, or backed by memory."""
    token = _spool_directory.set(directory)
    try:
        yield
    finally:
        _spool_directory.reset(token)


def create_temporary_file() -> IO[bytes]:
    return tempfile.TemporaryFile(dir=_spool_directory.get())


def is_text_type(data_type: pa.DataType) -> bool:
    return pa.types.is_string(data_type) or pa.types.is_large_string(data_type)


class NumberSpool:
    """An append-only array of numbers in a temporary file."""

    def __init__(self, dtype: Any) -> None:
        self._dtype = np.dtype(dtype)
        self._file = create_temporary_file()
        self.count = 0

    def append(self, numbers: Any) -> None:
        self._file.write(np.ascontiguousarray(numbers, self._dtype).data)
        self.count += len(numbers)

    def finish(self) -> Any:
        """Close the spool and return a read-only memory-mapped array. The file is deleted when the array is freed."""
        with self._file as file:
            file.flush()
            # An empty file cannot be memory-mapped.
            buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if self.count else b""
            return np.frombuffer(buffer, self._dtype)


class ColumnSpool:
    """Concatenates batches of one type into an array. Strings spill to disk above `MAX_IN_MEMORY_BYTES`."""

    def __init__(self) -> None:
        self._buffered_batches: list[pa.Array] = []
        self._total_bytes = 0
        # The offsets and the UTF-8 data of the strings on disk. None until the first spill.
        self._spools: tuple[NumberSpool, NumberSpool] | None = None
        self._validity_masks: list[pa.Array] = []

    def append(self, batch: pa.Array | pa.ChunkedArray) -> None:
        if pa.types.is_dictionary(batch.type):
            batch = batch.cast(batch.type.value_type)
        self._buffered_batches.append(batch.combine_chunks() if isinstance(batch, pa.ChunkedArray) else batch)
        self._total_bytes += batch.nbytes
        if self._total_bytes > MAX_IN_MEMORY_BYTES and is_text_type(batch.type):
            self._spill_batches()

    def _spill_batches(self) -> None:
        if not self._spools:
            self._spools = NumberSpool(np.int64), NumberSpool(np.uint8)
            self._spools[0].append([0])  # the start offset of the first string
        offset_spool, data_spool = self._spools
        while self._buffered_batches:
            batch = self._buffered_batches.pop(0).cast(pa.large_string())
            _, offset_buffer, data_buffer = batch.buffers()
            offsets = np.frombuffer(offset_buffer, np.int64, len(batch) + 1, _BYTES_PER_OFFSET * batch.offset)
            self._validity_masks.append(batch.is_valid())
            offset_spool.append(offsets[1:] - offsets[0] + data_spool.count)
            data_spool.append(np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]])

    def finish(self) -> pa.Array:
        if not self._spools:
            batches = self._buffered_batches
            return batches[0] if len(batches) == 1 else pa.concat_arrays(batches)
        offset_buffer, data_buffer = (pa.py_buffer(spool.finish()) for spool in self._spools)
        is_valid = pa.concat_arrays(self._validity_masks)
        _, validity_bitmap = is_valid.buffers()
        return pa.LargeStringArray.from_buffers(len(is_valid), offset_buffer, data_buffer, validity_bitmap)


def spool_column(batches: Iterable[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """Concatenate `batches`, which must contain at least one array, through a `ColumnSpool`."""
    spool = ColumnSpool()
    for batch in batches:
        spool.append(batch)
    return spool.finish()


def spool_table(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Concatenate `batches` into a table, with one `ColumnSpool` per column."""
    spools = [ColumnSpool() for _ in schema]
    # The empty batch gives each spool its type, even if `batches` is empty.
    empty_batch = pa.RecordBatch.from_pylist([], schema)
    for batch in chain([empty_batch], batches):
        for spool, cells in zip(spools, batch.columns, strict=True):
            spool.append(cells)
    return pa.table([spool.finish() for spool in spools], schema.names)


def iterate_batches(cells: Any) -> Iterator[Any]:
    """Return slices of `cells` with at most `BATCH_ROWS` rows each. An empty input gives one empty slice."""
    return (cells[start : start + BATCH_ROWS] for start in range(0, max(1, len(cells)), BATCH_ROWS))


def apply_in_batches(function: Callable[..., Any]) -> Callable[..., pa.Array]:
    """Wrap an element-wise `function` so that it runs on one batch at a time and its results are spooled.

    Positional arguments are columns of equal length, and are sliced. Keyword arguments are passed unchanged.
    """

    @wraps(function)
    def apply_to_batches(*columns: Any, **options: Any) -> pa.Array:
        batches = zip(*map(iterate_batches, columns), strict=True)
        return spool_column(function(*batch_columns, **options) for batch_columns in batches)

    return apply_to_batches


def take_rows(cells: pa.Array | pa.ChunkedArray, rows: Any) -> pa.Array:
    """Return `cells.take(rows)`, computed in batches and spooled."""
    # Concatenate the chunks once. Otherwise Arrow concatenates them again for each batch.
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else spool_column(iterate_batches(cells))
    return apply_in_batches(cells.take)(rows)


def take_table_rows(table: pa.Table, rows: Any) -> pa.Table:
    return pa.table([take_rows(cells, rows) for cells in table.columns], table.column_names)
