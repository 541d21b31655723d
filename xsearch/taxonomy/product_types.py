"""The types of an index's products, and the products of each type."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

import numpy as np

from xsearch.index.generation import FileReader, append_array
from xsearch.taxonomy.classifier import TYPES_PER_PRODUCT, select_main_types
from xsearch.taxonomy.thesaurus import NO_TYPE, Thesaurus
from xsearch.taxonomy.type_vectors import TypeVectors
from xsearch.util.arrays import ConcatenatedArray, Ints, Mask, compute_offsets, merge_unique

# A generation has its own copy of the thesaurus, so its type ids do not depend on the installed version.
THESAURUS_FILE = "type-thesaurus.json"
# `TYPES_PER_PRODUCT` type ids per row.
TYPE_IDS_FILE = "product-types.i16"
# For each type id, the rows that have it, without those of its subtypes. The layout is CSR.
POSTING_OFFSETS_FILE = "type-posting-offsets.i64"
POSTING_ROWS_FILE = "type-posting-rows.i32"
# Pairs of a type and a subtype that the shop's categories keep apart.
SEPARATE_SUBTYPES_FILE = "separate-subtypes.i16"


class ProductTypes:
    def __init__(
        self,
        thesaurus: Thesaurus,
        vectors: TypeVectors,
        type_ids: Ints,
        postings: tuple[Ints, Ints],
        separate_pairs: Ints,
    ) -> None:
        self.thesaurus = thesaurus
        self.vectors = vectors
        self.type_ids: Ints | ConcatenatedArray = type_ids
        self._posting_offsets, self._posting_rows = postings
        self._separate_pairs = separate_pairs
        self._added_rows: dict[int, tuple[int, ...]] = {}  # by type id

    @classmethod
    def from_type_ids(
        cls, thesaurus: Thesaurus, vectors: TypeVectors, type_ids: Ints, separate_pairs: Ints
    ) -> "ProductTypes":
        rows, columns = np.nonzero(type_ids != NO_TYPE)
        posting_type_ids = type_ids[rows, columns]
        offsets = compute_offsets(np.bincount(posting_type_ids, minlength=len(thesaurus)))
        postings = offsets, rows[posting_type_ids.argsort(kind="stable")].astype(np.int32)
        return cls(thesaurus, vectors, type_ids, postings, separate_pairs)

    @classmethod
    def from_files(cls, files: FileReader) -> "ProductTypes":
        return cls(
            Thesaurus.from_json(files.read_file(THESAURUS_FILE)[:]),
            TypeVectors.from_files(files),
            files.read_array(TYPE_IDS_FILE).reshape(-1, TYPES_PER_PRODUCT),
            (files.read_array(POSTING_OFFSETS_FILE), files.read_array(POSTING_ROWS_FILE)),
            files.read_array(SEPARATE_SUBTYPES_FILE).reshape(-1, 2),
        )

    def write(self, directory: Path) -> None:
        (directory / THESAURUS_FILE).write_bytes(self.thesaurus.to_json())
        self.vectors.write(directory)
        append_array(directory, TYPE_IDS_FILE, self.type_ids)
        append_array(directory, POSTING_OFFSETS_FILE, self._posting_offsets)
        append_array(directory, POSTING_ROWS_FILE, self._posting_rows)
        append_array(directory, SEPARATE_SUBTYPES_FILE, self._separate_pairs)

    def with_rows(self, type_ids_by_product: Sequence[Sequence[int]]) -> "ProductTypes":
        """Return a copy with additional rows, each of which has up to `TYPES_PER_PRODUCT` type ids."""
        type_ids = np.full((len(type_ids_by_product), TYPES_PER_PRODUCT), NO_TYPE, np.int16)
        new_rows = defaultdict(list)
        for index, product_type_ids in enumerate(type_ids_by_product):
            type_ids[index, : len(product_type_ids)] = product_type_ids
            for type_id in product_type_ids:
                new_rows[type_id].append(len(self.type_ids) + index)
        extended = copy(self)
        extended.type_ids = ConcatenatedArray.from_append(self.type_ids, type_ids)
        extended._added_rows = self._added_rows | {
            type_id: (*self._added_rows.get(type_id, ()), *rows) for type_id, rows in new_rows.items()
        }
        return extended

    def read_type_ids(self, rows: Ints) -> Ints:
        """Return an array of shape (rows, TYPES_PER_PRODUCT)."""
        return self.type_ids.take(rows, axis=0)

    def read_main_types(self, rows: Ints) -> Ints:
        return select_main_types(self.read_type_ids(rows))

    def build_accessory_mask(self, rows: Ints) -> Mask:
        """Return which of `rows` are made for another product."""
        return self._is_accessory_by_type.take(self.read_main_types(rows))

    @cached_property
    def _is_accessory_by_type(self) -> Mask:
        # The last element stands for `NO_TYPE`.
        is_accessory = np.zeros(len(self.thesaurus) + 1, bool)
        is_accessory[self.thesaurus.list_descendant_ids(self.thesaurus.accessory_id)] = True
        return is_accessory

    @cached_property
    def separate_subtype_ids(self) -> dict[int, list[int]]:
        """By type id, the subtypes that the shop's categories keep apart from it."""
        subtype_ids = defaultdict(list)
        for type_id, subtype_id in self._separate_pairs.tolist():
            subtype_ids[type_id].append(subtype_id)
        return dict(subtype_ids)

    def find_rows(self, type_ids: Collection[int]) -> Ints:
        """Return the rows that have one of `type_ids` itself, ascending. Deleted rows are included."""
        offsets = self._posting_offsets.data
        spans = [(offsets[type_id], offsets[type_id + 1]) for type_id in type_ids]
        row_arrays = [self._posting_rows[start:end] for start, end in spans if start < end]
        added_rows = [row for type_id in type_ids for row in self._added_rows.get(type_id, ())]
        return merge_unique(*row_arrays, np.array(added_rows, np.int32))
