"""The first write to a format 1 index converts it to format 2."""

from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest
from format_1_samples import assert_recorded_results, extract_format_1_indexes
from update_samples import read_index_fields

from xsearch import Index, IndexWriter, XSearchError, build_index, delete, rollback, upsert
from xsearch.catalog.importing.importer import CatalogImporter
from xsearch.catalog.importing.rows import SourceRows
from xsearch.catalog.importing.schema_detection import detect_schema
from xsearch.catalog.platform import Platform
from xsearch.catalog.settings import CatalogSettings
from xsearch.encoders.transformer import TransformerEncoder
from xsearch.index.directory import IndexDirectory
from xsearch.indexing.settings import IndexSettings
from xsearch.readers.table import Table
from xsearch.taxonomy.thesaurus import load_type_thesaurus


@pytest.fixture(autouse=True)
def extract_indexes(tmp_path):
    extract_format_1_indexes(tmp_path)


@contextmanager
def forbid_encoding():
    """Allow the teacher to encode only the names of product types."""
    encode = TransformerEncoder.encode
    identifiers = {names[0] for names in load_type_thesaurus().names}

    def encode_type_names(encoder, texts, prompt=""):
        assert {text.split(",")[0] for text in texts} <= identifiers
        return encode(encoder, texts, prompt)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransformerEncoder, "encode", encode_type_names)
        yield


def read_files(directory):
    """Return the contents of the files in `directory` by path, without the lock files."""
    paths = (path for path in Path(directory).rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}


def read_user_data(index_name):
    """Return the settings, and the files of the glossary and the students."""
    files = {
        path: data for path, data in read_files(index_name).items() if path.parts[1] in ("glossary.json", "students")
    }
    return IndexSettings.load(IndexDirectory(index_name), {}), files


def read_format_version(index_name):
    return IndexDirectory(index_name).open_generation().format_version


@pytest.mark.parametrize("index_name", ["flat", "ivf"])
def test_compaction_migrates_without_changing_anything(index_name):
    old_fields, old_user_data = read_index_fields(index_name), read_user_data(index_name)
    with forbid_encoding():
        IndexWriter(index_name, device="cpu").compact()
    assert read_format_version(index_name) == 2
    assert (read_index_fields(index_name), read_user_data(index_name)) == (old_fields, old_user_data)
    assert_recorded_results(index_name)
    Index.open(index_name, device="cpu").verify_checksums()


def test_first_upsert_migrates_and_changes_only_its_product():
    expected_fields, old_user_data = read_index_fields("flat"), read_user_data("flat")
    expected_fields["JA-1"] |= {"price": 1250, "retail": "1.250"}  # The stored settings have a decimal comma.
    writer = IndexWriter("flat", device="cpu")
    with forbid_encoding():
        summary = writer.upsert([{"article": "JA-1", "price": "1.250"}])
    assert (read_format_version("flat"), summary.changed, summary.encoded) == (2, 1, 0)
    assert (read_index_fields("flat"), read_user_data("flat")) == (expected_fields, old_user_data)
    assert_recorded_results("flat")

    with forbid_encoding():
        writer.compact()
    assert (read_index_fields("flat"), read_user_data("flat")) == (expected_fields, old_user_data)
    assert_recorded_results("flat")


def test_first_deletion_migrates_and_removes_only_its_product():
    expected_fields = read_index_fields("flat")
    del expected_fields["PI-1"]  # An upsert of the earlier version added this product.
    with forbid_encoding():
        delete("PI-1", "flat")
    assert (read_format_version("flat"), read_index_fields("flat")) == (2, expected_fields)


def test_failing_update_leaves_the_format_1_directory_unchanged():
    old_files = read_files("flat")
    with pytest.raises(XSearchError, match='id "XX-1"'):
        upsert([{"article": "KE-1", "price": 1}, {"article": "XX-1", "price": 1}], "flat", device="cpu")
    with pytest.raises(XSearchError, match='"UM-1"'):
        delete(["KE-1", "UM-1"], "flat")
    assert read_files("flat") == old_files


def test_rollback_restores_a_format_1_index_with_its_settings():
    old_fields, old_user_data = read_index_fields("flat"), read_user_data("flat")
    build_index("inputs/catalog.csv", "flat", currency="USD", device="cpu")
    assert (read_format_version("flat"), read_index_fields("flat")["UM-1"]["currency"]) == (2, "USD")
    rollback("flat")
    assert read_format_version("flat") == 1
    assert (read_index_fields("flat"), read_user_data("flat")) == (old_fields, old_user_data)
    assert_recorded_results("flat")
    upsert([{"article": "VA-1", "title": "Glass Vase", "price": 5}], "flat", device="cpu")
    assert read_index_fields("flat")["VA-1"]["currency"] == "EUR"


def test_product_that_format_1_added_to_a_shopify_export_is_no_variant_of_the_previous_row():
    # An upsert by `id` stored a row without a handle.
    data = pa.table({"Handle": ["mug", None], "Title": ["Mug", "Hammock"], "Variant Price": ["5.00", "12.50"]})
    table = Table.from_arrow("The index", data)
    rows = SourceRows(table, Platform.detect(data.column_names), pa.array(["mug", "new"]), id_column=None)
    records = CatalogImporter(rows, detect_schema(rows, CatalogSettings(), keep_text=True)).iterate_records()
    assert {record.id: record.parent_id for record in records if not record.is_parent} == {"mug": "mug", "new": None}
