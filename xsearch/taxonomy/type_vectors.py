"""The vectors that represent product types in an index's embedding space."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from xsearch.index.generation import FileReader, append_array
from xsearch.util.arrays import Floats, Ints, normalize_rows
from xsearch.vectors.store import VectorStore, convert_to_float32

# Only the types that a catalog needs are encoded. By type id: its row in the two matrices, or 0, which is a zero row.
VECTOR_ROWS_FILE = "type-vector-rows.i32"
NAME_VECTORS_FILE = "type-name-vectors.f16"
PROTOTYPES_FILE = "type-prototypes.f16"
EXAMPLE_COUNTS_FILE = "type-example-counts.i32"
# With this many examples, their centroid has half the weight of the name in a prototype. With more, it approaches all.
HALF_WEIGHT_EXAMPLE_COUNT = 3


class TypeVectors:
    """A type's prototype is the mean of its name's vector and the centroid of this catalog's examples of it."""

    def __init__(self, vector_rows: Ints, names: Floats, prototypes: Floats, example_counts: Ints) -> None:
        self._vector_rows = vector_rows
        self._names = names
        self._prototypes = prototypes
        self.example_counts = example_counts

    @classmethod
    def from_shape(cls, type_count: int, dimension: int) -> "TypeVectors":
        zero_row = np.zeros((1, dimension), np.float16)
        return cls(np.zeros(type_count, np.int32), zero_row, zero_row, np.zeros(type_count, np.int32))

    @classmethod
    def from_files(cls, files: FileReader) -> "TypeVectors":
        vector_rows = files.read_array(VECTOR_ROWS_FILE)
        names = files.read_array(NAME_VECTORS_FILE).reshape(vector_rows.max() + 1, -1)
        prototypes = files.read_array(PROTOTYPES_FILE).reshape(names.shape)
        return cls(vector_rows, names, prototypes, files.read_array(EXAMPLE_COUNTS_FILE))

    def write(self, directory: Path) -> None:
        append_array(directory, VECTOR_ROWS_FILE, self._vector_rows)
        append_array(directory, NAME_VECTORS_FILE, self._names)
        append_array(directory, PROTOTYPES_FILE, self._prototypes)
        append_array(directory, EXAMPLE_COUNTS_FILE, self.example_counts)

    def read_names(self, type_ids: Ints | Sequence[int]) -> Floats:
        return convert_to_float32(self._names.take(self._vector_rows.take(type_ids), axis=0))

    def read_prototypes(self, type_ids: Ints | Sequence[int]) -> Floats:
        return convert_to_float32(self._prototypes.take(self._vector_rows.take(type_ids), axis=0))

    def select_unencoded(self, type_ids: Iterable[int]) -> list[int]:
        """Return the distinct `type_ids` that have no vectors yet."""
        return sorted(type_id for type_id in set(type_ids) if not self._vector_rows.item(type_id))

    def add_names(self, type_ids: Sequence[int], vectors: Floats) -> None:
        self._vector_rows = self._vector_rows.copy()  # The stored array is read-only.
        self._vector_rows[type_ids] = len(self._names) + np.arange(len(type_ids))
        self._names = np.concatenate([self._names, vectors], dtype=np.float16)
        self._prototypes = np.concatenate([self._prototypes, vectors], dtype=np.float16)

    def clear_examples(self) -> None:
        self._prototypes = self._names.copy()
        self.example_counts = np.zeros_like(self.example_counts)

    def fit_prototypes(self, type_ids: Ints, store: VectorStore, rows: Ints) -> None:
        """Set the prototypes from examples: `rows[i]` has the type `type_ids[i]`. Call `clear_examples` first."""
        self.example_counts = np.bincount(type_ids, minlength=len(self._vector_rows))
        fitted_ids = self.example_counts.nonzero()[0]
        for type_id, name_vector in zip(fitted_ids, self.read_names(fitted_ids), strict=True):
            examples = store.read_vectors(rows[type_ids == type_id])
            centroid_weight = len(examples) / (len(examples) + HALF_WEIGHT_EXAMPLE_COUNT)
            centroid = normalize_rows(examples.sum(axis=0))
            self._prototypes[self._vector_rows[type_id]] = normalize_rows(name_vector + centroid_weight * centroid)
