"""Read the stored fields of a generation's products: by row for hits, and by column for filters."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from xsearch.index.dictionary_column import DictionaryColumn, DictionaryColumnBuilder
from xsearch.index.generation import Generation
from xsearch.index.stored_doc_values import read_stored_column
from xsearch.index.value_keys import normalize_text
from xsearch.util.arrays import HashLookup, Ints
from xsearch.util.hashing import hash_texts

# One JSON array per row: the product id, and an object with the non-empty fields.
DOCUMENTS_FILE = "products.jsonl"
# The byte offset of each line of `DOCUMENTS_FILE`, followed by the file size.
DOCUMENT_OFFSETS_FILE = "product-offsets.i64"
ID_HASHES_FILE = "id-hashes.u64"
GROUP_IDS_FILE = "groups.i32"
SOLD_OUT_FILE = "sold-out.u8"
# Only updates read these files: the hash of each row's group key, or 0 if it has none, and that of its teacher text.
GROUP_HASHES_FILE = "group-hashes.u64"
TEXT_HASHES_FILE = "text-hashes.u64"

ID_FIELD = "id"
SCAN_BATCH_ROWS = 4096
# Up to this many ids, scanning the hashes is faster than sorting them.
MAX_SCANNED_IDS = 16

type Fields = dict[str, Any]


class DocumentStore:
    """The products as the generation was written. A `Snapshot` applies the later changes."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._json_lines = generation.read_file(DOCUMENTS_FILE)
        self._line_offsets = generation.read_array(DOCUMENT_OFFSETS_FILE)

    def __len__(self) -> int:
        return self._generation.manifest.product_count

    def read_documents(self, rows: Ints) -> list[tuple[str, Fields]]:
        """Return the product id and the fields of each of `rows`. An empty field may be absent or None."""
        starts = self._line_offsets.take(rows).tolist()
        ends = self._line_offsets.take(rows + 1).tolist()
        json_lines = self._json_lines
        # One call parses all rows.
        joined_lines = b",".join([json_lines[start:end] for start, end in zip(starts, ends, strict=True)])
        documents = orjson.loads(b"[%b]" % joined_lines)
        if self._generation.format_version > 1:
            return documents
        # In format 1, the id is followed by the value of each field.
        field_names = self._generation.manifest.fields
        return [(product_id, dict(zip(field_names, values, strict=True))) for product_id, *values in documents]

    def _iterate_documents(self) -> Iterator[tuple[str, Fields]]:
        for start in range(0, len(self), SCAN_BATCH_ROWS):
            yield from self.read_documents(np.arange(start, min(start + SCAN_BATCH_ROWS, len(self))))

    def find_rows(self, product_ids: Sequence[str]) -> Ints:
        """Return the row whose id has the same 64-bit hash as each of `product_ids`, or -1."""
        hashes = hash_texts(product_ids)
        if len(hashes) > MAX_SCANNED_IDS:
            return self._id_lookup.find_indexes(hashes)
        id_hashes = self._generation.read_array(ID_HASHES_FILE)
        return np.array([np.flatnonzero(id_hashes == id_hash).max(initial=-1) for id_hash in hashes], np.intp)

    @cached_property
    def _id_lookup(self) -> HashLookup:
        return HashLookup(self._generation.read_array(ID_HASHES_FILE))

    def find_rows_by_id_keys(self, keys: Iterable[str]) -> Ints:
        """Return the rows whose id has one of `keys`, which are results of `normalize_text`."""
        return np.flatnonzero(HashLookup(hash_texts(keys)).find_indexes(self._id_key_hashes) >= 0)

    @cached_property
    def _id_key_hashes(self) -> Ints:
        return hash_texts(normalize_text(product_id) for product_id, _ in self._iterate_documents())

    def read_column(self, field: str) -> DictionaryColumn:
        if column := read_stored_column(self._generation, field):
            return column
        builder = DictionaryColumnBuilder()
        if field == ID_FIELD or field in self._generation.manifest.fields:
            for row, (product_id, fields) in enumerate(self._iterate_documents()):
                builder.add_cell(row, product_id if field == ID_FIELD else fields.get(field))
        return builder.finish(len(self))
