"""The persisted build options."""

from dataclasses import fields

from conftest import run_cli, run_cli_json, write_csv

from xsearch.indexing.settings import IndexSettings


def test_settings_persist_until_reset():
    rows = [["id", "nr", "title", "note"], ["1", "A", "Mug", "zebra"], ["2", "B", "Cup", "lion"]]
    run_cli("index", write_csv("a.csv", rows[:2]), "--id", "nr", "--text", "note", "--currency", "€")
    catalog_path = write_csv("a.csv", rows)
    assert "id: nr; text: note" in run_cli("index", catalog_path).stderr
    assert run_cli_json("info")["settings"]["currency"] == "EUR"
    assert "id: id; text: title" in run_cli("index", catalog_path, "--reset", "--force").stderr


def test_every_field_round_trips_through_the_stored_form():
    settings = IndexSettings(
        id_column="sku",
        text_columns=["name"],
        price_column="cost",
        group_column="model",
        link="/p/{id}",
        decimal=",",
        currency="EUR",
        sheet="Products",
        include_hidden=True,
        teacher="example/model",
        recall=0.9,
        languages=["az", "ru"],
    )
    assert len(settings.to_dict()) == len(fields(IndexSettings))
    assert IndexSettings.from_dict(settings.to_dict()) == settings
