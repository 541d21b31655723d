"""Align the words of translation pairs with IBM Model 1, run in both directions."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from xsearch.util.arrays import Floats, Ints, compute_offsets, concatenate_ranges

EM_ITERATIONS = 6
# The probability that a token aligns with no token of the other text.
NULL_ALIGNMENT_PROBABILITY = 0.02
# Added to each source word's count, so that a word seen once does not align with every word of its sentence.
SMOOTHING_COUNT = 0.5
# A compound aligns with several English words, so this exponent reduces the backward posterior to a tie-breaker.
BACKWARD_EXPONENT = 0.25
MIN_ALIGNMENT_SCORE = 0.35
# The position that `align_words` returns for a word without a counterpart.
UNALIGNED = -1


class _TokenizedTexts(NamedTuple):
    word_ids: Ints  # One for each token, concatenated over all texts.
    lengths: Ints  # The token count of each text.

    @classmethod
    def from_ids(cls, texts: Sequence[Sequence[int]]) -> Self:
        return cls(np.fromiter(chain(*texts), np.int64), np.array([len(text) for text in texts]))

    @classmethod
    def from_words(cls, texts: Sequence[Sequence[str]]) -> Self:
        ids_by_word: dict[str, int] = {}
        word_ids = [ids_by_word.setdefault(word, len(ids_by_word)) for text in texts for word in text]
        return cls(np.array(word_ids, np.int64), np.array([len(text) for text in texts]))


class _AlignmentModel:
    """IBM Model 1 over all candidate links.

    A link joins an English token to a foreign token of the same pair. The links of one English token are contiguous.
    """

    def __init__(self, foreign: _TokenizedTexts, english: _TokenizedTexts, pair_weights: Floats) -> None:
        # These arrays have one element per English token.
        pair_indexes = np.arange(len(english.lengths)).repeat(english.lengths)
        foreign_starts = compute_offsets(foreign.lengths)[pair_indexes]
        self.link_counts = foreign.lengths[pair_indexes]

        # These arrays have one element per link.
        self.foreign_token_indexes = concatenate_ranges(foreign_starts, self.link_counts).astype(np.int32)
        self.english_token_indexes = np.arange(len(english.word_ids), dtype=np.int32).repeat(self.link_counts)
        link_keys = foreign.word_ids[self.foreign_token_indexes] << 32 | english.word_ids[self.english_token_indexes]
        word_pair_keys = np.unique(link_keys)
        self._word_pair_indexes = word_pair_keys.searchsorted(link_keys).astype(np.int32)
        self._link_weights = pair_weights[pair_indexes].astype(np.float32).repeat(self.link_counts)

        # These arrays have one element per distinct pair of words.
        self.foreign_word_ids = word_pair_keys >> 32
        self.english_word_ids = word_pair_keys & 0xFFFFFFFF

    def estimate_probabilities(self, source_word_ids: Ints, target_token_indexes: Ints) -> tuple[Floats, Floats]:
        """Run expectation-maximization. Return P(target | source) per pair of words, and the posterior per link."""
        probabilities: Floats = np.ones(len(source_word_ids), np.float32)
        for _ in range(EM_ITERATIONS):
            posteriors = probabilities[self._word_pair_indexes]
            token_totals = np.bincount(target_token_indexes, posteriors) + NULL_ALIGNMENT_PROBABILITY
            posteriors /= token_totals.astype(np.float32)[target_token_indexes]
            expected_counts = np.bincount(self._word_pair_indexes, posteriors * self._link_weights)
            source_totals = np.bincount(source_word_ids, expected_counts) + SMOOTHING_COUNT
            probabilities = (expected_counts / source_totals[source_word_ids]).astype(np.float32)
        return probabilities, posteriors


def estimate_translation_table(
    foreign_texts: Sequence[Sequence[int]], english_texts: Sequence[Sequence[int]], pair_weights: Floats
) -> tuple[Ints, Ints, Floats]:
    """Return three parallel arrays: foreign token ids, English token ids, and P(English | foreign)."""
    foreign, english = _TokenizedTexts.from_ids(foreign_texts), _TokenizedTexts.from_ids(english_texts)
    model = _AlignmentModel(foreign, english, pair_weights)
    probabilities, _ = model.estimate_probabilities(model.foreign_word_ids, model.english_token_indexes)
    return model.foreign_word_ids, model.english_word_ids, probabilities


def align_words(
    foreign_texts: Sequence[Sequence[str]], english_texts: Sequence[Sequence[str]], pair_weights: Floats
) -> list[list[int]]:
    """Return, for each English word of each pair, the position of the aligned foreign word, or `UNALIGNED`."""
    foreign, english = _TokenizedTexts.from_words(foreign_texts), _TokenizedTexts.from_words(english_texts)
    model = _AlignmentModel(foreign, english, pair_weights)
    _, forward_posteriors = model.estimate_probabilities(model.foreign_word_ids, model.english_token_indexes)
    _, backward_posteriors = model.estimate_probabilities(model.english_word_ids, model.foreign_token_indexes)
    scores = forward_posteriors * backward_posteriors**BACKWARD_EXPONENT

    # Take the argmax over each English token's links. The last position wins a tie.
    link_starts = compute_offsets(model.link_counts)[:-1]
    best_scores = np.maximum.reduceat(scores, link_starts)
    is_best_link = scores == best_scores.repeat(model.link_counts)
    positions = np.arange(len(scores)) - link_starts.repeat(model.link_counts)
    best_positions = np.maximum.reduceat(np.where(is_best_link, positions, UNALIGNED), link_starts)
    best_positions[best_scores < MIN_ALIGNMENT_SCORE] = UNALIGNED
    return [alignment.tolist() for alignment in np.split(best_positions, english.lengths.cumsum()[:-1])]
