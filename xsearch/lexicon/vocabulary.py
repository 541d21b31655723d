"""A set of words with their frequencies, searchable by prefix, edit distance and phonetic similarity."""

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from marisa_trie import Trie

from xsearch.analysis.morphology import compute_phonetic_key
from xsearch.lexicon.catalog_vocabulary import MAX_FUZZY_MATCHES, MAX_PHONETIC_MATCHES
from xsearch.lexicon.fuzzy import FuzzyMatcher, generate_first_letter_edits
from xsearch.util.arrays import Floats, deserialize_trie, serialize_trie

# Completion sorts all the words that share this many first letters, and caches this many such groups.
COMPLETION_GROUP_LENGTH = 2
COMPLETION_CACHE_SIZE = 1024
# Number of `find_fuzzy_matches` results that each vocabulary caches.
FUZZY_CACHE_SIZE = 1024
# Added to each key's count, so that every weight in the trie is positive.
TRIE_WEIGHT_EPSILON = 1e-12


class Vocabulary:
    """Keys with a cost, which is the negative log of the key's relative frequency.

    A key that is not a single word, such as a phrase, has a count of zero and an infinite cost. It is in the trie,
    but only `contains_word` and `find_prefixes` find it. This class implements `CatalogVocabulary`.
    """

    def __init__(self, trie: Trie, costs: Floats, sorted_words: bytes) -> None:
        """Wrap `trie` and its `costs`, which are indexed by trie id.

        `sorted_words` has the single words in UTF-8, each preceded by a newline. It is faster to scan than the trie.
        """
        self.trie = trie
        self.costs = costs
        self.sorted_words = sorted_words
        # The trie's methods are bound directly, which saves a Python call per lookup.
        self.contains_word: Callable[[str], bool] = trie.__contains__
        self.find_prefixes: Callable[[str], list[str]] = trie.prefixes
        self.find_fuzzy_matches = lru_cache(maxsize=FUZZY_CACHE_SIZE)(self._find_fuzzy_matches)
        self._get_completion_group = lru_cache(maxsize=COMPLETION_CACHE_SIZE)(self._read_completion_group)

    @classmethod
    def from_counts(cls, counts: Mapping[str, float], total_count: float = 0) -> "Vocabulary":
        keys = sorted(counts)
        trie = Trie(keys, weights=[counts[key] + TRIE_WEIGHT_EPSILON for key in keys])
        costs = np.full(len(keys), np.inf, np.float16)
        total_count = total_count or sum(counts.values())
        for key, count in counts.items():
            if count:
                costs[trie[key]] = math.log(total_count / count)
        sorted_words = "".join(f"\n{key}" for key in keys if counts[key])
        return cls(trie, costs, sorted_words.encode())

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], name: str) -> "Vocabulary":
        """Deserialize the output of `to_arrays(name)`."""
        return cls(deserialize_trie(arrays[name]), arrays[name + "_costs"], arrays[name + "_listed"].tobytes())

    def to_arrays(self, name: str) -> dict[str, Any]:
        """Serialize the vocabulary to NumPy arrays, under keys that start with `name`."""
        return {
            name: serialize_trie(self.trie),
            name + "_costs": self.costs,
            name + "_listed": np.frombuffer(self.sorted_words, np.uint8),
        }

    def list_words(self) -> list[str]:
        """Return the single words in sorted order."""
        return self.sorted_words.decode().split()

    @cached_property
    def letters(self) -> frozenset[str]:
        """The characters that occur in the single words."""
        return frozenset(self.sorted_words.decode()) - {"\n"}

    @cached_property
    def estimated_total_count(self) -> float:
        """The sum of the counts, assuming that the rarest word has a count of 1. It is 0 if there are no words."""
        costs = self.costs.astype(np.float32)
        return math.exp(costs.max(initial=-np.inf, where=np.isfinite(costs)))

    def get_cost(self, word: str) -> float:
        """Return the cost of `word`, or infinity if it is unknown."""
        word_id = self.trie.get(word)
        return math.inf if word_id is None else self.costs.item(word_id)

    def is_private_word(self, word: str) -> bool:
        """Return False: only a wrapper that knows the public fields has private words."""
        return False

    def is_private_term(self, term: str) -> bool:
        return False

    def find_completions(self, prefix: str, count: int) -> list[str]:
        """Return up to `count` words that extend `prefix`, the most frequent first."""
        words, costs = self._get_completion_group(prefix[:COMPLETION_GROUP_LENGTH])
        start = bisect_right(words, prefix)
        end = bisect_left(words, prefix + chr(sys.maxunicode), start)
        return [words[start + index] for index in costs[start:end].argsort(kind="stable")[:count].tolist()]

    def _read_completion_group(self, prefix: str) -> tuple[list[str], Floats]:
        """Return the sorted words that start with `prefix`, and their costs."""
        marker = b"\n" + prefix.encode()
        start = self.sorted_words.find(marker)
        if start < 0:
            return [], self.costs[:0]
        end = self.sorted_words.find(b"\n", self.sorted_words.rfind(marker) + 1)
        words = self.sorted_words[start : end if end >= 0 else None].decode().split()
        return words, self.costs.take(list(map(self.trie.key_id, words))).astype(np.float32)

    def has_prefix(self, prefix: str) -> bool:
        """Return whether any key starts with `prefix`."""
        return next(self.trie.iterkeys(prefix), None) is not None

    def find_phonetic_matches(
        self, word: str, min_similarity_percent: int, limit: int = MAX_PHONETIC_MATCHES
    ) -> dict[str, float]:
        """Return {match: similarity in [0, 1]} for the words whose phonetic keys are most similar to that of `word`."""
        phonetic_key = compute_phonetic_key(word)
        matches = self._phonetic_matcher.find_words_by_similarity(phonetic_key, min_similarity_percent, limit)
        return {self._spelling_matcher.get_word(index): similarity for index, similarity in matches.items()}

    def _find_fuzzy_matches(self, word: str, max_edits: int, limit: int = MAX_FUZZY_MATCHES) -> list[tuple[str, int]]:
        """Return (match, edit distance) for the `limit` nearest words within `max_edits`, sorted by match.

        A word with a different first letter matches only at distance 1, and does not count towards `limit`.
        """
        matches = self._spelling_matcher.find_words_by_edit_distance(word, max_edits, limit)

        # The matcher requires the same first letter, so each single edit at position 0 is looked up in the trie.
        for variant in filter(self.contains_word, generate_first_letter_edits(word)):
            if self.get_cost(variant) < math.inf:
                matches[variant] = 1
        return sorted(matches.items())

    @cached_property
    def _spelling_matcher(self) -> FuzzyMatcher:
        return FuzzyMatcher(self.sorted_words.decode())

    @cached_property
    def _phonetic_matcher(self) -> FuzzyMatcher:
        """A matcher over the words' phonetic keys, with the same word indexes as `_spelling_matcher`."""
        return FuzzyMatcher(compute_phonetic_key(self.sorted_words.decode()))
