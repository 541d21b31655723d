"""Hold weighted translation pairs in an Arrow table. Only a sample is ever converted to Python objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from xsearch.analysis.language import ENGLISH, Language
from xsearch.analysis.tokenizer import split_words
from xsearch.util.arrays import Floats, Ints, find_top_indexes

# `foreign` is the empty string in an English-only row.
SCHEMA = pa.schema([("english", pa.large_string()), ("foreign", pa.large_string()), ("weight", pa.float32())])
# Added to a pair's word count when sampling, which limits the preference for short pairs.
SAMPLING_LENGTH_OFFSET = 3
CHECKSUM_BATCH_ROWS = 65536


@dataclass(frozen=True, slots=True)
class Pair:
    english: str
    foreign: str
    english_words: tuple[str, ...]
    foreign_words: tuple[str, ...]  # Empty in an English-only row.
    weight: float


@dataclass(frozen=True)
class Corpus:
    table: pa.Table

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str, float]]) -> "Corpus":
        """Build a corpus from (English text, foreign text, weight) tuples."""
        columns = list(zip(*rows, strict=True))
        return cls(pa.table(columns, schema=SCHEMA) if columns else SCHEMA.empty_table())

    @classmethod
    def from_corpora(cls, corpora: Sequence["Corpus"]) -> "Corpus":
        """Concatenate `corpora` in order."""
        return cls(pa.concat_tables([SCHEMA.empty_table(), *(corpus.table for corpus in corpora)]).combine_chunks())

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def weights(self) -> Floats:
        return np.asarray(self.table["weight"])

    def get_texts(self, column: str) -> list[str]:
        return self.table[column].to_pylist()

    def take_rows(self, row_indexes: Ints) -> "Corpus":
        return Corpus(self.table.take(row_indexes))

    def filter_rows(self, mask: pa.ChunkedArray) -> "Corpus":
        return Corpus(self.table.filter(mask))

    def drop_english_only_rows(self) -> "Corpus":
        return self.filter_rows(pc.not_equal(self.table["foreign"], ""))

    def sample_rows(self, max_rows: int, seed: int) -> "Corpus":
        """Sample up to `max_rows` rows without replacement, preferring high weights and short texts."""
        if len(self) <= max_rows:
            return self
        sampling_weights = self.weights / (count_words(self.table["english"]) + SAMPLING_LENGTH_OFFSET)
        priorities = -np.random.default_rng(seed).exponential(size=len(self)) / sampling_weights
        return self.take_rows(np.sort(find_top_indexes(priorities, max_rows)))

    def tokenize_pairs(self, language: Language) -> list[Pair]:
        """Split both texts of each row into words, and skip the rows that have no English word."""
        rows = zip(self.get_texts("english"), self.get_texts("foreign"), self.weights.tolist(), strict=True)
        pairs = (
            Pair(english, foreign, tuple(split_words(english, ENGLISH)), tuple(split_words(foreign, language)), weight)
            for english, foreign, weight in rows
        )
        return [pair for pair in pairs if pair.english_words]

    def compute_checksum(self) -> str:
        hasher = xxhash.xxh3_64(self.weights.tobytes())
        for batch in self.table.combine_chunks().to_batches(CHECKSUM_BATCH_ROWS):
            hasher.update("\n".join(batch["english"].to_pylist() + batch["foreign"].to_pylist()).encode())
        return hasher.hexdigest()


def count_words(texts: pa.ChunkedArray) -> Ints:
    return np.asarray(pc.count_substring(texts, " ")) + 1


def normalize_texts(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Lowercase `texts` and keep only letters and digits, for equality comparisons between texts."""
    return pc.replace_substring_regex(pc.utf8_lower(texts), r"[^\pL\pM\pN]+", "")
