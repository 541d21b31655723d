"""Adding, removing and importing glossary entries."""

from pathlib import Path

from conftest import run_cli, run_cli_json, run_failing_cli, write_csv

from xsearch import Entry, Glossary, Index, build_index


def test_entry_takes_effect_immediately_and_survives_reindexing():
    rows = [{"id": "bin", "title": "Wheelie Bin 240L"}, {"id": "mug", "title": "Coffee Mug"}]
    build_index(rows)
    assert run_cli_json("query", "zwabbox")["weak"]

    run_cli("glossary", "add", "zwabbox", "wheelie bin")
    build_index([*rows, {"id": "pot", "title": "Flower Pot"}])
    for query in ("zwabbox", "groene zwabboxen", "Zwab-Box"):
        results = run_cli_json("query", query)
        assert results["hits"][0]["id"] == "bin"
        assert "wheelie bin" in results["english"]
    assert run_cli_json("glossary", "list") == [{"term": "zwabbox", "english": "wheelie bin", "lang": "auto"}]

    run_cli("glossary", "remove", "ZWABBOX")
    assert run_cli_json("query", "zwabbox")["weak"]
    assert "no term" in run_failing_cli("glossary", "remove", "zwabbox")


def test_entry_overrides_the_lexicon_only_in_its_language(index_copy):
    Glossary(index_copy).add(Entry("rok", "kettle", "nl"))
    assert Index.open(index_copy).search("rok", lang="nl").english == "kettle"
    assert Index.open(index_copy).search("rok", lang="en").english != "kettle"
    assert 'no language "xx"' in run_failing_cli("glossary", "add", "a", "b", "--lang", "xx", "--index", index_copy)


def test_import_reads_a_coverage_report_and_a_table_of_language_columns(index_copy):
    Path("log.txt").write_text("zwabbox\n=rode zwabbox\nkoptelefoon\nhelikopter\nhelikopter\n")
    terms_path = Path("words.csv")
    report = run_cli_json("bench", "coverage", "log.txt", "--out", terms_path, "--index", index_copy)
    assert [(term["term"], term["count"]) for term in report["terms"]] == [("zwabbox", 2)]
    assert {"query": "helikopter", "count": 2, "english": "helicopter"} in report["weak_queries"]
    assert "Imported 0 terms. Skipped 1" in run_cli("glossary", "import", terms_path, "--index", index_copy).stdout

    terms_path.write_text(terms_path.read_text("utf-8").replace("zwabbox,,", "zwabbox,kettle,"), "utf-8")
    run_cli("glossary", "import", terms_path, "--index", index_copy)
    bilingual_path = write_csv("bilingual.csv", [["EN", "nl"], ["toaster", "brodo|brodix"]], delimiter=";")
    run_cli("glossary", "import", bilingual_path, "--index", index_copy)
    assert [Index.open(index_copy).search(query).english for query in ("zwabbox", "brodix")] == ["kettle", "toaster"]
