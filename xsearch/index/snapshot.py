"""A snapshot: the products of a generation, with the changes in its log up to one position."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from copy import copy, deepcopy
from itertools import chain

import numpy as np

from xsearch.catalog.standard_fields import AVAILABILITY, SOLD_OUT
from xsearch.index.doc_values import DocValues
from xsearch.index.document_store import GROUP_IDS_FILE, ID_FIELD, SCAN_BATCH_ROWS, SOLD_OUT_FILE, DocumentStore, Fields
from xsearch.index.generation import UPDATE_LOG_FILE, Generation
from xsearch.index.product_changes import AddedProduct, ProductChanges
from xsearch.index.update_log import LogPosition, read_entries
from xsearch.index.value_keys import normalize_text
from xsearch.util.arrays import Floats, Ints, Mask

_NO_CHANGE = -1


class Snapshot:
    """A snapshot is immutable, and shares with its successors whatever they do not change.

    The generation's rows come first, and the added products follow. A deleted row keeps its number.
    """

    def __init__(self, generation: Generation) -> None:
        """Open `generation` at the start of its log."""
        manifest = generation.manifest
        self.generation = generation
        self.log_path = generation.path / UPDATE_LOG_FILE
        self.log_position = LogPosition()
        self.updated_at: str | None = None
        self.change_count = 0  # the products that the log changes, with repetitions
        self.fields = manifest.fields
        self.option_fields = manifest.option_fields
        self.product_count = manifest.product_count
        self.added_products: list[AddedProduct] = []
        self.live_rows: Mask | None = None  # None if no row is deleted
        self.group_ids: Ints = generation.read_array(GROUP_IDS_FILE)
        self.is_sold_out: Ints = generation.read_array(SOLD_OUT_FILE)
        self._documents = DocumentStore(generation)
        self._added_rows_by_id: dict[str, int] = {}
        # All snapshots of the generation append to this list. Each has its own array of indexes into it.
        self._changed_fields: list[Fields] = []
        self._changed_fields_lock = threading.Lock()
        self._change_indexes: Ints | None = None
        self._doc_values: dict[str, DocValues] = {}

    @property
    def row_count(self) -> int:
        return len(self.group_ids)

    def replay_log(self) -> "Snapshot":
        """Return the snapshot at the end of the log, which is this one if the log has not grown."""
        if self.generation.format_version == 1:  # It has no log.
            return self
        return self.with_entries(*read_entries(self.log_path, self.log_position))

    def with_entries(self, entries: Sequence[bytes], position: LogPosition) -> "Snapshot":
        """Return the snapshot after `entries`, which end at `position`."""
        if not entries:
            return self
        batches = list(map(ProductChanges.from_entry, entries))
        snapshot = copy(self)
        snapshot.log_position, snapshot.updated_at = position, batches[-1].time
        snapshot._apply_changes(_merge_batches(batches))
        return snapshot

    def _apply_changes(self, changes: ProductChanges) -> None:
        """Replace the affected attributes of a new copy. The objects that they referred to are not modified."""
        first_added_row, added_products = self.row_count, changes.added_products
        self.change_count += len(changes.changed_rows) + len(changes.deleted_rows) + len(added_products)
        self.product_count += len(added_products) - len(changes.deleted_rows)
        if changes.new_fields:
            self.fields = self.fields + changes.new_fields
        if changes.new_option_fields:
            self.option_fields = self.option_fields + changes.new_option_fields
        if added_products:
            self.added_products = self.added_products + added_products
            added_rows = {product.id: row for row, product in enumerate(added_products, first_added_row)}
            self._added_rows_by_id = self._added_rows_by_id | added_rows
            self.group_ids = np.append(self.group_ids, np.array([item.group_id for item in added_products], np.int32))
        if changes.deleted_rows or (added_products and self.live_rows is not None):
            self.live_rows = self._extend_array(self.live_rows, True, bool)
            self.live_rows[changes.deleted_rows] = False
        if changes.changed_rows or (added_products and self._change_indexes is not None):
            with self._changed_fields_lock:
                first_index = len(self._changed_fields)
                self._changed_fields += changes.changed_fields
            self._change_indexes = self._extend_array(self._change_indexes, _NO_CHANGE, np.int32)
            new_indexes = np.arange(first_index, first_index + len(changes.changed_rows), dtype=np.int32)
            np.maximum.at(self._change_indexes, changes.changed_rows, new_indexes)

        rows, values = _list_changed_values(changes, first_added_row, AVAILABILITY)
        if rows:
            self.is_sold_out = self._extend_array(self.is_sold_out, False, np.uint8)
            self.is_sold_out[rows] = [value == SOLD_OUT for value in values]
        self._doc_values = {
            field: self._update_doc_values(doc_values, changes, first_added_row)
            for field, doc_values in list(self._doc_values.items())
        }

    def _extend_array(self, values: Ints | Mask | None, fill_value: int, dtype: type) -> np.ndarray:
        """Return a copy of `values` with one element per row."""
        if values is None:
            return np.full(self.row_count, fill_value, dtype)
        return np.append(values, np.full(self.row_count - len(values), fill_value, dtype))

    def _update_doc_values(self, doc_values: DocValues, changes: ProductChanges, first_added_row: int) -> DocValues:
        rows, values = _list_changed_values(changes, first_added_row, doc_values.name)
        return doc_values.with_changes(rows, values, self.row_count) if rows else doc_values

    def get_doc_values(self, field: str) -> DocValues:
        """Return the current values of `field`. A deleted row has none."""
        if field not in self._doc_values:
            stored_row_count = len(self._documents)
            doc_values = DocValues(field, self._documents.read_column(field), stored_row_count)
            changes = ProductChanges("", added_products=self.added_products)
            if self._change_indexes is not None:
                changes.changed_rows = np.flatnonzero(self._change_indexes != _NO_CHANGE).tolist()
                changes.changed_fields = self.get_changed_fields(np.array(changes.changed_rows, np.intp))
            if self.live_rows is not None:
                changes.deleted_rows = np.flatnonzero(~self.live_rows).tolist()
            self._doc_values[field] = self._update_doc_values(doc_values, changes, stored_row_count)
        return self._doc_values[field]

    def get_loaded_doc_values(self, field: str) -> DocValues | None:
        return self._doc_values.get(field)

    def get_changed_fields(self, rows: Ints) -> list[Fields]:
        """Return, for each of `rows`, the fields that have changed since it was written. Do not modify them."""
        indexes = [_NO_CHANGE] * len(rows) if self._change_indexes is None else self._change_indexes.take(rows).tolist()
        return [{} if index == _NO_CHANGE else self._changed_fields[index] for index in indexes]

    def read_documents(self, rows: Ints) -> list[tuple[str, Fields]]:
        """Return the product id and the current fields of each of `rows`. An empty field may be absent or None."""
        stored_row_count = len(self._documents)
        if not self.added_products:
            documents = self._documents.read_documents(rows)
        else:
            documents = self._documents.read_documents(np.minimum(rows, stored_row_count - 1))
            for index in np.flatnonzero(rows >= stored_row_count).tolist():
                product = self.added_products[rows[index] - stored_row_count]
                documents[index] = (product.id, _copy_fields(product.fields))
        if self._change_indexes is not None:
            for (_, fields), index in zip(documents, self._change_indexes.take(rows).tolist(), strict=True):
                if index != _NO_CHANGE:
                    fields.update(_copy_fields(self._changed_fields[index]))
        return documents

    def list_live_rows(self) -> Ints:
        return np.arange(self.row_count) if self.live_rows is None else np.flatnonzero(self.live_rows)

    def iterate_document_batches(self) -> Iterator[list[tuple[str, Fields]]]:
        rows = self.list_live_rows()
        for start in range(0, len(rows), SCAN_BATCH_ROWS):
            yield self.read_documents(rows[start : start + SCAN_BATCH_ROWS])

    def find_rows(self, product_ids: Sequence[str]) -> Ints:
        """Return the row of each of `product_ids`, or -1 if the snapshot has no such product."""
        rows = self._documents.find_rows(product_ids)
        if self._added_rows_by_id:
            rows = np.fromiter(map(self._added_rows_by_id.get, product_ids, rows.tolist()), np.intp)
        return rows if self.live_rows is None else np.where(self.live_rows[rows], rows, -1)

    def find_rows_ignoring_case(self, product_ids: Iterable[str]) -> Ints:
        """Return the rows, deleted or not, whose id is one of `product_ids` in any letter case and spacing."""
        keys = set(map(normalize_text, product_ids))
        added_rows = [row for product_id, row in self._added_rows_by_id.items() if normalize_text(product_id) in keys]
        return np.append(self._documents.find_rows_by_id_keys(keys), np.array(added_rows, np.intp))

    def stack_added_vectors(self, start: int = 0) -> Floats:
        """Return the float16 vectors of the added products from index `start` on."""
        vectors = [product.vector for product in self.added_products[start:]]
        return np.array(vectors, np.float16).reshape(-1, self.generation.manifest.space.dimension)


def _merge_batches(batches: list[ProductChanges]) -> ProductChanges:
    """Return one batch with the effect of all `batches`. Row numbers are never reused, so the lists can be joined."""
    list_names = [name for name in ProductChanges.__slots__ if name != "time"]
    lists = {name: list(chain.from_iterable(getattr(batch, name) for batch in batches)) for name in list_names}
    return ProductChanges(batches[-1].time, **lists)


def _list_changed_values(changes: ProductChanges, first_added_row: int, field: str) -> tuple[list[int], list[object]]:
    """Return the distinct rows in which `changes` set `field`, and their final values."""
    added_rows: Iterable[tuple[int, AddedProduct]] = enumerate(changes.added_products, first_added_row)
    values = {row: product.id if field == ID_FIELD else product.fields.get(field) for row, product in added_rows}
    changed_rows = zip(changes.changed_rows, changes.changed_fields, strict=True)
    values.update((row, fields[field]) for row, fields in changed_rows if field in fields)
    values.update(dict.fromkeys(changes.deleted_rows))
    return list(values), list(values.values())


def _copy_fields(fields: Fields) -> Fields:
    """Copy the lists too, so that a caller who modifies a hit does not modify the snapshot."""
    return {field: deepcopy(value) if type(value) is list else value for field, value in fields.items()}
