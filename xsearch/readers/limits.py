"""Enforce size limits on input files. Each limit is far above what a real catalog needs."""

import gzip
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from xsearch.readers.spool import create_temporary_file
from xsearch.util.errors import XSearchError

MEBIBYTE = 1 << 20
MAX_CELL_LENGTH = 1_000_000  # characters
MAX_NESTING_DEPTH = 32
MAX_COLUMNS = 5_000
MAX_DECOMPRESSED_BYTES = 4096 * MEBIBYTE
# Decompressed size divided by file size. Real catalogs reach about 30.
MAX_COMPRESSION_RATIO = 300
# A file that decompresses to at most this size is exempt from MAX_COMPRESSION_RATIO.
MAX_RATIO_EXEMPT_BYTES = 64 * MEBIBYTE
DECOMPRESSION_CHUNK_BYTES = 16 * MEBIBYTE


def check_decompressed_size(path: Path, decompressed_bytes: int) -> None:
    ratio_limit = max(MAX_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    limit = min(MAX_DECOMPRESSED_BYTES, ratio_limit)
    if decompressed_bytes > limit:
        raise XSearchError(f"{path} unpacks to more than the limit of {limit // MEBIBYTE:,} MB. Save it as Parquet.")


def check_column_count(source_name: object, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise XSearchError(f"{source_name} has more than the limit of {MAX_COLUMNS:,} columns. Export fewer.")


def create_nesting_error(source_name: object) -> XSearchError:
    return XSearchError(f"{source_name} is nested deeper than the limit of {MAX_NESTING_DEPTH} levels. Flatten it.")


def open_decompressed(path: Path) -> IO[bytes]:
    """Open `path` for reading, within the size limits. A `.gz` file is first decompressed to a temporary file."""
    if path.suffix.lower() != ".gz":
        check_decompressed_size(path, path.stat().st_size)
        return path.open("rb")
    with ExitStack() as stack, gzip.open(path) as compressed_file:
        file = stack.enter_context(create_temporary_file())
        while chunk := compressed_file.read(DECOMPRESSION_CHUNK_BYTES):
            check_decompressed_size(path, file.tell() + len(chunk))
            file.write(chunk)
        stack.pop_all()  # The temporary file is closed here only on an error; otherwise the caller closes it.
    file.seek(0)
    return file
