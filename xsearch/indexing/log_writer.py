"""Append an update's changed rows and records to a generation's log, as one entry."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from xsearch.catalog.products import Product
from xsearch.catalog.updating.changes import CatalogChanges
from xsearch.index.document_analyzer import analyze_product
from xsearch.index.document_store import GROUP_HASHES_FILE, TEXT_HASHES_FILE
from xsearch.index.document_store_writer import NO_GROUP_HASH, hash_group_key
from xsearch.index.generation import Generation
from xsearch.index.logged_records import LoggedRecords
from xsearch.index.product_changes import AddedProduct, encode_vector
from xsearch.index.record_store import RecordStore
from xsearch.index.snapshot import Snapshot
from xsearch.index.update_log import PART_SEPARATOR, append_entry, read_entries
from xsearch.indexing.change_counts import ChangeCounts
from xsearch.indexing.update_planner import PendingUpdate, UpdatePlanner
from xsearch.taxonomy.classifier import ProductClassifier
from xsearch.taxonomy.training import open_product_types
from xsearch.taxonomy.type_scorer import TypeScorer
from xsearch.util.hashing import hash_texts
from xsearch.vectors.store import VectorStore

if TYPE_CHECKING:
    from xsearch.encoders.transformer import TransformerEncoder


class LogWriter:
    """The state of one generation for writing. The caller holds the update lock from `replay_log` to `append`."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.snapshot = Snapshot(generation)
        self.records = LoggedRecords(RecordStore(generation))

    @cached_property
    def teacher(self) -> "TransformerEncoder":
        return self.generation.load_teacher().open_on_cpu()

    @cached_property
    def _classifier(self) -> ProductClassifier:
        types = open_product_types(self.generation)
        space = self.generation.manifest.space
        return ProductClassifier(TypeScorer(types.thesaurus, types.vectors, space, lambda: self.teacher))

    def replay_log(self) -> list[str]:
        """Apply the entries that are new since the last call, and return the keys of the records that they change."""
        entries, position = read_entries(self.snapshot.log_path, self.snapshot.log_position)
        self.snapshot = self.snapshot.with_entries(entries, position)
        return self.records.apply_entries(entries)

    def prepare_update(self, changes: CatalogChanges) -> PendingUpdate:
        return UpdatePlanner(self.snapshot, self.records.schema, changes).plan_update()

    def append(self, update: PendingUpdate) -> None:
        """Encode the added products and write the entry. When this returns, the update is durable."""
        row_changes, schema = update.row_changes, update.catalog_changes.schema
        has_row_changes = row_changes.changed_rows or row_changes.deleted_rows or update.added_products
        if not (has_row_changes or update.records):
            return
        if update.added_products:
            row_changes.added_products = self._analyze_and_encode(update.added_products, update.counts)
        entry = PART_SEPARATOR.join([row_changes.to_json(), *self.records.format_entry_parts(schema, update.records)])
        append_entry(self.snapshot.log_path, self.snapshot.log_position, entry)

    def _analyze_and_encode(self, products: list[Product], counts: ChangeCounts) -> list[AddedProduct]:
        prompt = self.generation.manifest.space.product_prompt
        texts = [prompt + product.texts.format_teacher_text() for product in products]
        text_hashes = hash_texts(texts).tolist()
        vectors = self._find_known_vectors(text_hashes)
        missing_texts = {
            text_hash: text for text_hash, text in zip(text_hashes, texts, strict=True) if text_hash not in vectors
        }
        if missing_texts:
            vectors.update(
                zip(missing_texts, map(encode_vector, self.teacher.encode(list(missing_texts.values()))), strict=True)
            )
        counts.encoded = len(missing_texts)

        group_hashes = [hash_group_key(product.group_key) for product in products]
        group_ids = self._find_known_groups(group_hashes)
        added_products = []
        for row, (product, group_hash, text_hash) in enumerate(
            zip(products, group_hashes, text_hashes, strict=True), self.snapshot.row_count
        ):
            group_id = row if group_hash == NO_GROUP_HASH else group_ids.setdefault(group_hash, row)
            analysis = analyze_product(product.texts._asdict())
            added_products.append(
                AddedProduct(product.id, product.fields, group_id, group_hash, *analysis, text_hash, vectors[text_hash])
            )
        product_vectors = np.array([product.vector for product in added_products], np.float32)
        type_ids = self._classifier.classify_products([product.fields for product in products], product_vectors)
        return [product._replace(type_ids=ids) for product, ids in zip(added_products, type_ids.tolist(), strict=True)]

    def _find_known_vectors(self, text_hashes: list[int]) -> dict[int, str]:
        """Return Base64 vectors by text hash: those of all added rows, and of the stored rows with `text_hashes`."""
        vectors = {product.text_hash: product.encoded_vector for product in self.snapshot.added_products}
        stored_vectors = VectorStore.from_generation(self.generation).float16_vectors
        stored_rows = self._find_stored_rows(TEXT_HASHES_FILE, text_hashes)
        return vectors | {text_hash: encode_vector(stored_vectors[row]) for text_hash, row in stored_rows.items()}

    def _find_known_groups(self, group_hashes: list[int]) -> dict[int, int]:
        """Return group ids by group hash: those of all added rows, and of the stored rows with `group_hashes`."""
        group_ids = {product.group_hash: product.group_id for product in self.snapshot.added_products}
        stored_rows = self._find_stored_rows(GROUP_HASHES_FILE, set(group_hashes) - {NO_GROUP_HASH})
        return group_ids | {group_hash: self.snapshot.group_ids.item(row) for group_hash, row in stored_rows.items()}

    def _find_stored_rows(self, hashes_file: str, hashes: Iterable[int]) -> dict[int, int]:
        stored_hashes = self.generation.read_array(hashes_file)
        rows = np.flatnonzero(np.isin(stored_hashes, np.fromiter(hashes, np.uint64)))
        return dict(zip(stored_hashes[rows].tolist(), rows.tolist(), strict=True))
