"""Approximate string matching over a word list, with a vectorized prefilter that avoids most string comparisons."""

from functools import lru_cache
from string import ascii_lowercase

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from xsearch.util.arrays import Ints

# A word's signature is a 32-bit set with bit `code_point & BIT_INDEX_MASK` set for each of its characters.
# Characters that share a bit make the prefilter less selective, but never make it reject a match.
BIT_INDEX_MASK = 31
# Number of first letters whose candidate arrays are cached.
INITIAL_CACHE_SIZE = 256
CYRILLIC_LOWERCASE = "абвгдежзиклмнопрстуфхцчшщъыьэюя"


class FuzzyMatcher:
    """Finds the words that are similar to a query word and have the same first letter.

    Only words with a similar length and signature are compared as strings.
    """

    def __init__(self, word_list: str) -> None:
        """Index `word_list`, in which each word is preceded by a newline."""
        self._word_list = word_list
        code_points = np.frombuffer(word_list.encode("utf-32-le"), "<u4")
        newline_offsets = np.flatnonzero(code_points == ord("\n"))
        self._starts = newline_offsets + 1
        self._ends = np.append(newline_offsets, len(word_list))[1:]
        self._initials = code_points.take(self._starts, mode="clip")
        # Each signature includes the bit of the newline before the word.
        self._signatures = np.bitwise_or.reduceat(1 << (code_points & BIT_INDEX_MASK), newline_offsets)
        self._get_candidates = lru_cache(maxsize=INITIAL_CACHE_SIZE)(self._select_candidates)

    def get_word(self, index: int) -> str:
        return self._word_list[self._starts.item(index) : self._ends.item(index)]

    def find_words_by_edit_distance(self, word: str, max_edits: int, limit: int) -> dict[str, int]:
        """Return {match: distance} for the `limit` nearest words within `max_edits`. A transposition is one edit."""
        indexes, lengths, signature_distances = self._compare_signatures(word)
        # One edit flips at most two signature bits, or flips at most one bit and changes the length by one.
        is_candidate = signature_distances + abs(lengths - len(word)) <= 2 * max_edits
        candidates = self._get_words(indexes[is_candidate])
        matches = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=max_edits, limit=limit)
        return {match: int(distance) for match, distance, _ in matches}

    def find_words_by_similarity(self, word: str, min_similarity_percent: int, limit: int) -> dict[int, float]:
        """Return {word index: similarity in [0, 1]} for the `limit` most similar words.

        The similarity is `fuzz.ratio`: the length of the longest common subsequence, divided by the mean length.
        """
        indexes, lengths, signature_distances = self._compare_signatures(word)
        # Each differing signature bit requires at least one insertion or deletion.
        max_indel_distances = (lengths + len(word)) * (100 - min_similarity_percent) // 100
        indexes = indexes[signature_distances <= max_indel_distances]
        candidates = self._get_words(indexes)
        matches = process.extract(word, candidates, scorer=fuzz.ratio, score_cutoff=min_similarity_percent, limit=limit)
        return {indexes.item(position): percent / 100 for _, percent, position in matches}

    def _compare_signatures(self, word: str) -> tuple[Ints, Ints, Ints]:
        """Return the indexes, lengths and signature Hamming distances of the words that share `word`'s first letter."""
        indexes, lengths, signatures = self._get_candidates(word[0])
        query_signature = sum({1 << (ord(character) & BIT_INDEX_MASK) for character in "\n" + word})
        return indexes, lengths, np.bitwise_count(signatures ^ query_signature)

    def _select_candidates(self, initial: str) -> tuple[Ints, Ints, Ints]:
        """Return the indexes, lengths and signatures of the words whose first letter is `initial`."""
        indexes = np.flatnonzero(self._initials == ord(initial))
        lengths = (self._ends[indexes] - self._starts[indexes]).astype(np.int32)
        return indexes, lengths, self._signatures[indexes]

    def _get_words(self, indexes: Ints) -> list[str]:
        word_list = self._word_list
        spans = zip(self._starts[indexes].tolist(), self._ends[indexes].tolist(), strict=True)
        return [word_list[start:end] for start, end in spans]


def generate_first_letter_edits(word: str) -> list[str]:
    """Return the results of each single edit at position 0 of `word`, which `FuzzyMatcher` does not find."""
    alphabet = CYRILLIC_LOWERCASE if word and word[0] in CYRILLIC_LOWERCASE else ascii_lowercase
    tail = word[1:]
    insertions = [letter + word for letter in alphabet]
    substitutions = [letter + tail for letter in alphabet]
    transposition = word[1:2] + word[:1] + word[2:]
    return [*insertions, *substitutions, tail, transposition]
