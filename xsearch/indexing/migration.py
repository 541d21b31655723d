"""Convert a format 1 generation to format 2, without encoding or analyzing any product's text.

Format 1 stored the catalog's unparsed rows, which become records. The products keep their rows and their fields.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from xsearch.catalog.importing.importer import CatalogImporter
from xsearch.catalog.importing.rows import SourceRows
from xsearch.catalog.importing.schema_detection import detect_schema
from xsearch.catalog.platform import Platform
from xsearch.catalog.products import ProductDeriver
from xsearch.index import document_store
from xsearch.index.document_store import Fields
from xsearch.index.document_store_writer import DocumentStoreWriter
from xsearch.index.generation import DraftReader, Generation, append_array
from xsearch.index.record_store import RecordStore, write_record_store
from xsearch.index.snapshot import Snapshot
from xsearch.indexing.draft import complete_draft
from xsearch.indexing.settings import IndexSettings
from xsearch.readers.reader import read_parquet_table
from xsearch.readers.table import Table
from xsearch.vectors.scalar_quantizer import MEANS_FILE, compute_dimension_statistics
from xsearch.vectors.store import VectorStore

_SOURCE_ROWS_FILE = "source.parquet"
_SOURCE_ID_COLUMN = "xsearch:id"
# The files of format 1 that are rewritten or dropped. All others are the same in format 2.
_REPLACED_FILES = frozenset(
    {
        *(_SOURCE_ROWS_FILE, "products.parquet", "row-hashes.u64"),
        *("price-values.json", "price-codes.i32", "currency-values.json", "currency-codes.i32"),
        *(document_store.DOCUMENTS_FILE, document_store.DOCUMENT_OFFSETS_FILE, document_store.ID_HASHES_FILE),
        *(document_store.GROUP_IDS_FILE, document_store.SOLD_OUT_FILE),
    }
)


class _Document(NamedTuple):
    id: str
    fields: Fields
    group_key: str | None


def migrate_generation(generation: Generation, settings: IndexSettings, draft: Path) -> None:
    """Write the format 2 equivalent of the format 1 `generation` to `draft`."""
    generation.verify()
    importer = _create_importer(generation, settings)
    write_record_store(draft, importer.schema, importer.iterate_records())
    _write_documents(generation, draft)
    for file_name in set(generation.file_names) - _REPLACED_FILES:
        shutil.copyfile(generation.path / file_name, draft / file_name)
    mean, _ = compute_dimension_statistics(VectorStore.from_generation(generation))
    append_array(draft, MEANS_FILE, mean)
    settings.save(draft)
    complete_draft(draft, replace(generation.manifest, source_fingerprint=""))


def _create_importer(generation: Generation, settings: IndexSettings) -> CatalogImporter:
    """Return an importer of the stored rows. Their text stays text, so that no field changes its type."""
    data = read_parquet_table(pa.BufferReader(pa.py_buffer(generation.read_file(_SOURCE_ROWS_FILE))))
    table = Table.from_arrow("The index", data.drop_columns(_SOURCE_ID_COLUMN))
    platform = Platform.detect(table.data.column_names)
    # Format 1 accepted a sale date whose two readings gave the same price on the day of the build.
    platform = replace(platform, is_day_first=bool(platform.is_day_first))
    rows = SourceRows(table, platform, data[_SOURCE_ID_COLUMN].chunk(0), generation.manifest.id_column)
    return CatalogImporter(rows, detect_schema(rows, settings, keep_text=True))


def _write_documents(generation: Generation, draft: Path) -> None:
    records = RecordStore(DraftReader(draft))
    deriver = ProductDeriver(records.schema, records)
    writer = DocumentStoreWriter(draft)
    for batch in Snapshot(generation).iterate_document_batches():
        documents = []
        for product_id, fields in batch:
            record = records.get_record(product_id)
            filled_fields = {field: value for field, value in fields.items() if value is not None}
            documents.append(_Document(product_id, filled_fields, deriver.get_group_key(record) if record else None))
        writer.add_documents(documents)
    writer.finish(generation.manifest.fields)
