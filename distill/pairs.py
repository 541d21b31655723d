"""Read translation pairs from their sources into a corpus, and filter out unusable rows."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distill.corpus import SCHEMA, Corpus, count_words, normalize_texts
from distill.sources import PairSource, find_files
from xsearch.analysis.language import ENGLISH, ENGLISH_CODE, Language
from xsearch.analysis.tokenizer import split_words
from xsearch.catalog.importing.rows import find_first_rows
from xsearch.lexicon.real_words import load_english_vocabulary
from xsearch.readers.reader import read_table
from xsearch.readers.sources import SourceSpec
from xsearch.readers.spool import is_text_type
from xsearch.readers.table import Table
from xsearch.util.arrays import Ints
from xsearch.util.errors import XSearchError

# A cell can list synonyms, as in `faucet|tap`. Each has this fraction of the weight of the previous one.
SYNONYM_WEIGHT_DECAY = 0.7
MAX_SYNONYMS_PER_CELL = 8
MAX_TEXT_WORDS = 400
# The columns are swapped if the foreign column's fraction of English words exceeds the English column's by this much.
COLUMN_SWAP_MARGIN = 0.2
# These limit the sample from which a column's fraction of English words is estimated.
MAX_SAMPLED_TEXTS = 500
MAX_SAMPLED_CHARACTERS_PER_TEXT = 500
MAX_SOURCES_PER_ERROR = 5

_ENGLISH_COLUMN_NAMES = (ENGLISH_CODE, "english", "translation.en")
# Dictionaries list a verb as `to saw`. The group captures the verb without `to`.
_INFINITIVE_PATTERN = r"^to (\w+(?: \w+)?)$"
_SYNONYM_SEPARATOR_PATTERN = r"\S\|\S"


def read_corpus(
    sources: Sequence[PairSource], language: Language, exclude_patterns: Sequence[str], seed: int
) -> Corpus:
    """Read `sources`, and record in each one how many rows were used and dropped.

    A pair is dropped if either of its texts occurs in a file that matches `exclude_patterns`.
    """
    excluded_texts = _read_excluded_texts(exclude_patterns)
    corpus = Corpus.from_corpora([_read_source(source, language, excluded_texts, seed) for source in sources])
    if sources and not len(corpus.drop_english_only_rows()):
        labels = ", ".join(source.spec.label for source in sources[:MAX_SOURCES_PER_ERROR])
        raise XSearchError(
            f"{labels}: no usable pairs. A pair file needs "
            f'the columns "{ENGLISH_CODE}" and "{language.code}"; name others as FILE,columns=ENGLISH:FOREIGN.'
        )
    return corpus


def _read_excluded_texts(patterns: Sequence[str]) -> pa.Array:
    """Return the normalized values of all text columns in the files that match `patterns`."""
    columns = []
    for pattern in patterns:
        for table in map(read_table, find_files(pattern)):
            text_column_names = [name for name in table.data.column_names if is_text_type(table.data[name].type)]
            columns += [table.get_strings(name) for name in text_column_names]
    return normalize_texts(pa.chunked_array(columns, pa.large_string()).drop_null().combine_chunks())


def _read_source(source: PairSource, language: Language, excluded_texts: pa.Array, seed: int) -> Corpus:
    table = source.spec.read(max_rows=source.max_rows or None)
    column_names = _find_text_columns(table, source.spec, language)
    if not column_names:
        return Corpus.from_rows([])
    is_bilingual = len(column_names) > 1
    english = table.get_strings(column_names[0]).fill_null("")
    if is_bilingual:
        foreign = table.get_strings(column_names[1]).fill_null("")
        if _estimate_english_fraction(foreign) > _estimate_english_fraction(english) + COLUMN_SWAP_MARGIN:
            english, foreign = foreign, english
            source.has_swapped_columns = True
    else:
        foreign = pa.array([""] * len(table), pa.large_string())
    del table

    rows = _select_valid_rows(source, english, foreign, is_bilingual, excluded_texts)
    if source.max_rows and len(rows) > source.max_rows:
        source.dropped_row_counts["over the cap"] = len(rows) - source.max_rows
        rows = np.sort(np.random.default_rng(seed).choice(rows, source.max_rows, replace=False))
    source.used_row_count = len(rows)

    english = pc.replace_substring_regex(english.take(rows), _INFINITIVE_PATTERN, r"\1")
    weights = np.full(len(rows), source.weight, np.float32)
    corpus = Corpus(pa.table([english, foreign.take(rows), weights], schema=SCHEMA))
    has_synonyms = pc.or_(
        pc.match_substring_regex(corpus.table["english"], _SYNONYM_SEPARATOR_PATTERN),
        pc.match_substring_regex(corpus.table["foreign"], _SYNONYM_SEPARATOR_PATTERN),
    )
    synonym_pairs = Corpus.from_rows(_expand_synonyms(corpus.filter_rows(has_synonyms), source.weight))
    return Corpus.from_corpora([corpus.filter_rows(pc.invert(has_synonyms)), synonym_pairs])


def _select_valid_rows(
    source: PairSource, english: pa.Array, foreign: pa.Array, is_bilingual: bool, excluded_texts: pa.Array
) -> Ints:
    """Return the indexes of the valid rows. Count each other row in `source`, under the first reason that applies."""
    columns = [english, foreign] if is_bilingual else [english]
    normalized_columns = [normalize_texts(column) for column in columns]
    row_keys = pc.binary_join_element_wise(english, foreign, pa.scalar("\t", pa.large_string()))
    masks_by_reason = {
        "empty": np.any([pc.equal(column, "") for column in normalized_columns], axis=0),
        "too long": np.maximum(count_words(english), count_words(foreign)) > MAX_TEXT_WORDS,
        "duplicate": find_first_rows(row_keys) != np.arange(len(row_keys)),
        "in an evaluation set": np.any([pc.is_in(column, excluded_texts) for column in normalized_columns], axis=0),
    }
    is_valid = np.ones(len(english), bool)
    for reason, mask in masks_by_reason.items():
        source.dropped_row_counts[reason] = int((mask & is_valid).sum())
        is_valid &= ~mask
    return np.flatnonzero(is_valid)


def _find_text_columns(table: Table, spec: SourceSpec, language: Language) -> list[str]:
    """Return the names of the English and the foreign column.

    An English-only table gives one name, and a table for another language gives none.
    """
    if "columns" in spec.options:
        return [table.require_column(name) for name in spec.options["columns"].split(":", 1)]
    english = table.require_column(*_ENGLISH_COLUMN_NAMES, remedy="Name the columns as FILE,columns=ENGLISH:FOREIGN.")
    foreign_columns = table.find_columns([language.code, language.name, f"translation.{language.code}", "non_english"])
    if foreign_columns:
        return [english, foreign_columns[0]]
    return [english] if table.data.num_columns == 1 else []


def _estimate_english_fraction(texts: pa.Array) -> float:
    """Return the fraction of the words in a sample of `texts` that are in the English vocabulary."""
    stride = len(texts) // MAX_SAMPLED_TEXTS + 1
    sample = [text[:MAX_SAMPLED_CHARACTERS_PER_TEXT] for text in texts[::stride].to_pylist()]
    words = [word for text in sample for word in split_words(text, ENGLISH)]
    english_word_count = sum(load_english_vocabulary().get_cost(word) < math.inf for word in words)
    return english_word_count / max(1, len(words))


def _expand_synonyms(corpus: Corpus, weight: float) -> Iterator[tuple[str, str, float]]:
    """Yield a row for each combination of an English and a foreign synonym in each row of `corpus`."""
    for english_cell, foreign_cell in zip(corpus.get_texts("english"), corpus.get_texts("foreign"), strict=True):
        for english_rank, english in enumerate(_split_synonyms(english_cell)):
            for foreign_rank, foreign in enumerate(_split_synonyms(foreign_cell)):
                if english and (foreign or not foreign_cell):
                    yield english, foreign, weight * SYNONYM_WEIGHT_DECAY ** (english_rank + foreign_rank)


def _split_synonyms(cell: str) -> list[str]:
    return [synonym.strip() for synonym in cell.split("|")[:MAX_SYNONYMS_PER_CELL]]
