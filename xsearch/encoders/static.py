"""Static embeddings: a text's vector is a weighted sum of table rows for its words, bigrams and character n-grams."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from marisa_trie import Trie
from safetensors.numpy import load_file, save

from xsearch.util.arrays import Floats, Ints, deserialize_trie, normalize_rows, serialize_trie

# A word or bigram feature starts with a language prefix, so Dutch `pet` and English `pet` have separate rows.
# Character n-grams have no prefix, and both languages share them.
FOREIGN_PREFIX = " "
ENGLISH_PREFIX = "_"
# The weight of a whole word's row. A bigram has weight 1, and the weights of a word's n-grams have an L2 norm of 1.
WORD_WEIGHT = 1.5
NGRAM_SIZES = range(3, 7)
# N-grams are taken from at most this many leading characters of a word.
MAX_NGRAM_WORD_LENGTH = 30

# LRU cache capacities, in words.
WORD_FEATURE_CACHE_SIZE = 1 << 17
WORD_VECTOR_CACHE_SIZE = 1 << 13

# Rows are quantized to four bits per dimension, with the Lloyd-Max levels of the standard normal distribution.
_POSITIVE_LEVELS = (0.128, 0.388, 0.657, 0.942, 1.256, 1.618, 2.069, 2.733)
QUANTIZATION_LEVELS = np.array([-level for level in reversed(_POSITIVE_LEVELS)] + list(_POSITIVE_LEVELS), np.float32)
# Prevents a division by zero for a row of zeros.
MIN_ROW_SCALE = 1e-12


def _build_decoding_table() -> Ints:
    """Return the two float32 levels of each byte value, low nibble first, packed into one int64 for a single lookup."""
    byte_values = np.arange(256)
    level_pairs = np.stack([QUANTIZATION_LEVELS[byte_values & 15], QUANTIZATION_LEVELS[byte_values >> 4]], axis=1)
    return level_pairs.view(np.int64).ravel()


_DECODING_TABLE = _build_decoding_table()


def _decode_levels(codes: Ints) -> Floats:
    """Map `codes` of shape (..., dimension / 2) to quantization levels of shape (..., dimension)."""
    return _DECODING_TABLE.take(codes).view(np.float32)


def extract_ngrams(word: str) -> list[str]:
    """Return the character n-grams of `word`, ordered by size and then by start position."""
    longest_ngrams = _extract_longest_ngrams(word)
    return [ngram[:size] for size in NGRAM_SIZES for ngram in longest_ngrams if size <= len(ngram)]


def _extract_longest_ngrams(word: str) -> list[str]:
    """Return the longest n-gram at each start position of `word`, which is enclosed in the boundary markers <>."""
    marked_word = f"<{word[:MAX_NGRAM_WORD_LENGTH]}>"
    return [marked_word[start : start + NGRAM_SIZES[-1]] for start in range(len(marked_word) - NGRAM_SIZES[0] + 1)]


def extract_bigram_features(words: Sequence[str], language_prefix: str) -> list[str]:
    return [f"{language_prefix}{first} {second}" for first, second in pairwise(words)]


class FeatureExtractor:
    """Maps words to weighted table rows, for both training and search. A feature's id in `trie` is its row."""

    def __init__(self, trie: Trie) -> None:
        self.trie = trie
        self._extract_word_features_cached = lru_cache(WORD_FEATURE_CACHE_SIZE)(self.extract_word_features)

    def extract_features(self, words: Sequence[str], language_prefix: str) -> tuple[list[int], list[float]]:
        """Return the rows and weights of all features of the text `words`."""
        rows = self.find_bigram_rows(words, language_prefix)
        weights = [1.0] * len(rows)
        for word in words:
            word_rows, word_weights = self._extract_word_features_cached(word, language_prefix)
            rows += word_rows
            weights += word_weights
        return rows, weights

    def find_bigram_rows(self, words: Sequence[str], language_prefix: str) -> list[int]:
        """Return the rows of the word bigrams that are in the table. Each has weight 1."""
        bigrams = extract_bigram_features(words, language_prefix)
        return [row for row in map(self.trie.get, bigrams) if row is not None]

    def extract_word_features(self, word: str, language_prefix: str) -> tuple[list[int], list[float]]:
        """Return the rows and weights of `word` and its n-grams. An English word that has a row uses no n-grams."""
        if word.startswith(ENGLISH_PREFIX):  # This marks an English word in a foreign text.
            word, language_prefix = word[1:], ENGLISH_PREFIX
        word_row = self.trie.get(language_prefix + word)
        if word_row is None:
            word_row = self.trie.get(ENGLISH_PREFIX + word)
        if word_row is not None and language_prefix == ENGLISH_PREFIX:
            return [word_row], [WORD_WEIGHT]

        # Every n-gram is a prefix of the longest one at its position, so one trie traversal per position finds all.
        rows = [row for ngram in _extract_longest_ngrams(word) for _, row in self.trie.iter_prefixes_with_ids(ngram)]
        weights = [1 / math.sqrt(len(rows))] * len(rows) if rows else []
        if word_row is not None:
            rows.append(word_row)
            weights.append(WORD_WEIGHT)
        return rows, weights


class StaticEmbeddingTable:
    """One quantized row per feature: `codes` of shape (rows, dimension / 2), and one of `scales` per row."""

    def __init__(self, features: FeatureExtractor, codes: Ints, scales: Floats) -> None:
        self.features = features
        self._codes = codes
        self._scales = scales
        self._compute_word_vector_cached = lru_cache(WORD_VECTOR_CACHE_SIZE)(self._compute_word_vector)

    @classmethod
    def quantize(cls, features: FeatureExtractor, rows: Floats) -> "StaticEmbeddingTable":
        """Return a table for `rows` of shape (features, dimension). A row's scale is its root mean square."""
        scales = np.maximum(np.sqrt((rows * rows).mean(axis=1)), MIN_ROW_SCALE).astype(np.float32)
        thresholds = (QUANTIZATION_LEVELS[1:] + QUANTIZATION_LEVELS[:-1]) / 2
        nibbles = np.searchsorted(thresholds, rows / scales[:, None]).astype(np.uint8)
        codes = nibbles[:, 0::2] | (nibbles[:, 1::2] << 4)
        return cls(features, codes, scales)

    @classmethod
    def load(cls, path: Path) -> "StaticEmbeddingTable":
        arrays = load_file(path)
        return cls(FeatureExtractor(deserialize_trie(arrays["features"])), arrays["codes"], arrays["scales"])

    def to_bytes(self) -> bytes:
        return save({"features": serialize_trie(self.features.trie), "codes": self._codes, "scales": self._scales})

    def dequantize(self) -> Floats:
        """Return all rows as float32, of shape (rows, dimension)."""
        return _decode_levels(self._codes) * self._scales[:, None]

    def encode(self, texts: Sequence[Sequence[str]], language_prefix: str = FOREIGN_PREFIX) -> Floats:
        """Return one unit vector per list of words in `texts`, or a zero vector if none of its features has a row."""
        vectors = np.zeros((len(texts), 2 * self._codes.shape[1]), np.float32)
        for vector, words in zip(vectors, texts, strict=True):
            for word in words:
                vector += self._compute_word_vector_cached(word, language_prefix)
            if len(words) > 1:
                for row in self.features.find_bigram_rows(words, language_prefix):
                    vector += self._dequantize_row(row)
        return normalize_rows(vectors)

    def _compute_word_vector(self, word: str, language_prefix: str) -> Floats:
        rows, weights = self.features.extract_word_features(word, language_prefix)
        if len(rows) == 1:
            return weights[0] * self._dequantize_row(rows[0])
        row_indexes = np.array(rows, np.intp)
        levels = _decode_levels(self._codes.take(row_indexes, axis=0))
        return (self._scales.take(row_indexes) * np.array(weights, np.float32)) @ levels

    def _dequantize_row(self, row: int) -> Floats:
        return _decode_levels(self._codes[row]) * self._scales.item(row)
