"""Test reading translation pairs from files and data sets."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from conftest import write_csv

from distill.pairs import read_corpus
from distill.sources import resolve_sources
from xsearch.analysis.language import load_language

PAIRS = [
    ["wireless headphones", "draadloze koptelefoon"],
    ["wireless", "draadloze"],
    ["headphones", "koptelefoon"],
    ["garden hose", "tuinslang"],
]


def test_dropped_rows_are_counted_and_swapped_columns_are_detected():
    rows = [["nl", "en"], *PAIRS, PAIRS[0], ["", "leeg"], ["a red house", "een rood huis"]]
    write_csv("test-set.csv", [["sentence"], ["Een rood huis!"]])
    (source,) = resolve_sources([f"{write_csv('pairs.csv', rows)},weight=2,cap=3"])
    corpus = read_corpus([source], load_language("nl"), ["test-set.csv"], seed=0)
    nonzero_counts = {reason: count for reason, count in source.dropped_row_counts.items() if count}
    assert nonzero_counts == {"empty": 1, "duplicate": 1, "in an evaluation set": 1, "over the cap": 1}
    assert source.has_swapped_columns
    assert set(corpus.get_texts("english")) < {english for english, _ in PAIRS}
    assert corpus.weights.tolist() == [2, 2, 2]


def test_data_set_config_is_read_up_to_the_cap():
    Path("set/en-nl").mkdir(parents=True)
    Path("set/README.md").write_text("---\nconfigs:\n- config_name: en-nl\n  data_files: en-nl/train.parquet\n---\n")
    rows = [{"translation": {"en": english, "nl": dutch}} for english, dutch in PAIRS]
    pyarrow.parquet.write_table(pa.Table.from_pylist(rows), "set/en-nl/train.parquet")
    corpus = read_corpus(resolve_sources(["hf:./set,config=en-nl,cap=2"]), load_language("nl"), [], seed=0)
    assert corpus.get_texts("foreign") == ["draadloze koptelefoon", "draadloze"]
