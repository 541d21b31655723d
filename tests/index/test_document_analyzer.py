"""The analyzer version: it is pinned to the analyzer's output, and decides whether a build reuses stored terms."""

import hashlib
import json

import pytest
from catalog_samples import read_catalog
from conftest import EXAMPLE_CATALOG, get_ids, write_csv

from xsearch import Index, build_index
from xsearch.index import document_analyzer
from xsearch.index.directory import IndexDirectory
from xsearch.index.document_analyzer import ANALYZER_VERSION, analyze_product, read_analyzer_version
from xsearch.indexing import builder, generation_writer

# If the analyzer's output changes, increment `ANALYZER_VERSION` and add an entry. Replace an existing checksum only
# if the input changed: the example catalog, or the texts that xsearch/catalog extracts from it.
OUTPUT_CHECKSUM_BY_VERSION = {1: "5f9c19741cc4457f", 2: "aeb923fd3e49326b", 3: "aeb923fd3e49326b"}
LARGER_CATALOG = [
    {"id": "mug", "title": "Red Mug"},
    {"id": "hose", "title": "Garden Hose"},
    {"id": "lamp", "title": "Desk Lamp"},
]


@pytest.fixture
def catalog_path():
    """A two-product catalog that is already indexed in `index`."""
    path = write_csv("catalog.csv", [["id", "title"], ["mug", "Red Mug"], ["hose", "Garden Hose"]])
    build_index(path, "index")
    return path


@pytest.fixture
def analyzed_titles(catalog_path, monkeypatch):
    """The titles that are analyzed after the initial build."""
    titles = []

    def record_title(text_by_field):
        titles.append(text_by_field["title"])
        return analyze_product(text_by_field)

    monkeypatch.setattr(document_analyzer, "analyze_product", record_title)
    return titles


def test_analyzer_output_matches_the_checksum_of_its_version():
    output = [analyze_product(product.texts._asdict()) for product in read_catalog(EXAMPLE_CATALOG).products.values()]
    checksum = hashlib.sha256(json.dumps(output).encode()).hexdigest()[:16]
    assert checksum == OUTPUT_CHECKSUM_BY_VERSION.get(ANALYZER_VERSION)


def test_terms_are_reused_across_package_versions(analyzed_titles, monkeypatch):
    for module in (builder, generation_writer):
        monkeypatch.setattr(module, "VERSION", "99.0.0")
    build_index(LARGER_CATALOG, "index")
    assert analyzed_titles == ["Desk Lamp"]
    assert get_ids(Index.open("index").search("garden hose"))[0] == "hose"


def test_terms_are_not_reused_across_analyzer_versions(analyzed_titles, monkeypatch):
    monkeypatch.setattr(document_analyzer, "ANALYZER_VERSION", ANALYZER_VERSION + 1)
    summary = build_index(LARGER_CATALOG, "index")
    assert sorted(analyzed_titles) == ["Desk Lamp", "Garden Hose", "Red Mug"]
    assert summary.encoded == 1


def test_unchanged_catalog_is_reindexed_only_if_the_analyzer_version_differs(
    catalog_path, analyzed_titles, monkeypatch
):
    directory = IndexDirectory("index")
    initial_name = directory.read_current_generation_name()
    build_index(catalog_path, "index")
    assert directory.read_current_generation_name() == initial_name

    monkeypatch.setattr(document_analyzer, "ANALYZER_VERSION", ANALYZER_VERSION + 1)
    assert build_index(catalog_path, "index").encoded == 0
    assert analyzed_titles == ["Red Mug", "Garden Hose"]
    assert read_analyzer_version(directory.open_generation()) == ANALYZER_VERSION + 1

    reindexed_name = directory.read_current_generation_name()
    build_index(catalog_path, "index")
    assert directory.read_current_generation_name() == reindexed_name != initial_name
