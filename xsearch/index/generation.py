"""A generation: one immutable snapshot of an index, made of a manifest and checksummed files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from xsearch.index.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from xsearch.util.errors import XSearchError
from xsearch.util.files import Buffer, compute_file_checksum, map_file, read_manifest, release_pages, verify_checksum

if TYPE_CHECKING:
    from xsearch.encoders.teacher import Teacher

TEACHER_MODEL_FILE = "teacher.onnx"
TEACHER_TOKENIZER_FILE = "tokenizer.json"
# The changes since the generation was written. Each entry has its own checksum.
UPDATE_LOG_FILE = "updates.log"
REBUILD_HINT = "Run `xsearch index` again."


class FileReader(Protocol):
    """The files of a committed generation, or of a draft."""

    def read_file(self, file_name: str) -> Buffer: ...

    def read_array(self, file_name: str) -> Any: ...


class Generation:
    """The files of one generation.

    All files are memory-mapped on opening, so they stay readable after an update deletes them. The checksum of a
    file is verified when the file is first read.
    """

    def __init__(self, path: Path) -> None:
        stored_manifest = read_manifest(path / MANIFEST_FILE, FORMAT_VERSION, REBUILD_HINT)
        self.path = path
        self.format_version: int = stored_manifest["format"]
        self.manifest = Manifest.from_dict(stored_manifest)
        self._unverified_checksums: dict[str, str] = stored_manifest["checksums"]
        try:
            self._buffers = {file_name: map_file(path / file_name) for file_name in self._unverified_checksums}
        except FileNotFoundError as error:
            raise XSearchError(f"{error.filename} is missing. {REBUILD_HINT}") from None

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self._buffers.values()))

    @property
    def file_names(self) -> list[str]:
        return list(self._buffers)

    def has_file(self, file_name: str) -> bool:
        return file_name in self._buffers

    def read_file(self, file_name: str) -> Buffer:
        if expected_checksum := self._unverified_checksums.get(file_name):
            verify_checksum(self.path / file_name, self._buffers[file_name], expected_checksum, REBUILD_HINT)
            self._unverified_checksums.pop(file_name, None)
        return self._buffers[file_name]

    def read_array(self, file_name: str) -> Any:
        return np.frombuffer(self.read_file(file_name), get_array_dtype(file_name))

    def verify(self) -> None:
        """Verify the checksum of every file, without keeping the files resident in memory."""
        for file_name in self._buffers:
            release_pages(self.read_file(file_name))

    def release_pages(self) -> None:
        """Remove the mapped pages of all files from this process's resident set."""
        for buffer in self._buffers.values():
            release_pages(buffer)

    def load_teacher(self) -> "Teacher":
        """Load the stored teacher, which lets English queries and updates work offline and on a copy of the index."""
        # Imported lazily, because a non-English query does not need the tokenizers library.
        from xsearch.encoders.teacher import Teacher

        return Teacher(self.manifest.space, self.read_file(TEACHER_MODEL_FILE), self.read_file(TEACHER_TOKENIZER_FILE))


class DraftReader:
    """The files of an uncommitted generation, which have no checksums yet."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read_file(self, file_name: str) -> Buffer:
        return map_file(self._path / file_name)

    def read_array(self, file_name: str) -> Any:
        return read_draft_array(self._path, file_name)


def compute_checksums(directory: Path) -> dict[str, str]:
    """Return the checksum of each immutable file in `directory`, by file name."""
    paths = (path for path in sorted(directory.iterdir()) if path.name not in (MANIFEST_FILE, UPDATE_LOG_FILE))
    return {path.name: compute_file_checksum(path) for path in paths}


def get_array_dtype(file_name: str) -> np.dtype[Any]:
    """Return the dtype of an array file, which is little-endian and has no header: int32 for `rows.i32`."""
    extension = file_name.rpartition(".")[2]
    kind, bit_count = extension[0], int(extension[1:])
    return np.dtype(f"<{kind}{bit_count // 8}")


def append_array(directory: Path, file_name: str, values: Any) -> None:
    """Append `values` to an array file, cast to the dtype that its extension specifies."""
    with (directory / file_name).open("ab") as file:
        file.write(np.ascontiguousarray(values, get_array_dtype(file_name)).data)


def read_draft_array(directory: Path, file_name: str) -> Any:
    """Memory-map an array file of an uncommitted generation, which has no checksums yet."""
    return np.frombuffer(map_file(directory / file_name), get_array_dtype(file_name))


def append_lines(directory: Path, file_name: str, offsets_file_name: str, lines: list[bytes]) -> None:
    """Append `lines` to a file. The array `offsets_file_name` holds the start of each line, then the file's size."""
    with (directory / file_name).open("ab") as file:
        if not (directory / offsets_file_name).exists():
            append_array(directory, offsets_file_name, [0])
        append_array(directory, offsets_file_name, file.tell() + np.cumsum([len(line) + 1 for line in lines]))
        file.write(b"\n".join([*lines, b""]))
