"""`xsearch bench sts` and `xsearch bench bitext`."""

import pytest
from conftest import run_cli_json, write_csv

DUTCH_PAIRS = [["rode jurk", "rood kleedje", 5], ["zwarte fiets", "rode fiets", 3], ["tuinslang", "koptelefoon", 0]]
ENGLISH_PAIRS = [["red dress", "red dress", 5], ["black bike", "red bike", 3], ["garden hose", "headphones", 0]]


def test_sts_reports_monolingual_cross_lingual_and_mean_rows():
    for path, pairs in (("nl.csv", DUTCH_PAIRS), ("en.csv", ENGLISH_PAIRS)):
        write_csv(path, [["sentence1", "sentence2", "score"], *pairs])
    rows = run_cli_json("bench", "sts", "--lang", "nl", "--data", "nl.csv,english=en.csv", "--data", "nl.csv")["sts"]
    monolingual, cross_lingual, _, mean = rows[::2]
    assert (monolingual["spearman"], cross_lingual["spearman"], mean["spearman"]) == (100, 100, 100)
    assert monolingual["better"] + monolingual["worse"] + monolingual["level"] == pytest.approx(1, abs=0.001)


def test_bitext_retrieves_each_translation():
    pairs = [[english[0], dutch[0]] for english, dutch in zip(ENGLISH_PAIRS, DUTCH_PAIRS, strict=True)]
    write_csv("pairs.csv", [["en", "nl"], *pairs])
    assert run_cli_json("bench", "bitext", "--lang", "nl", "--data", "pairs.csv")["bitext"][0]["accuracy"] == 100
