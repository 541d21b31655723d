"""Convert a query that was typed in the wrong keyboard layout (`yfeiybrb`) or in Latin letters (`naushniki`)."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from xsearch.analysis.normalizer import fold_text
from xsearch.analysis.tokenizer import tokenize
from xsearch.lexicon.real_words import is_real_word
from xsearch.query.dictionary import LOANWORD_PENALTY, RARE_ENGLISH_WORD_COST, WORD_CACHE_SIZE, Dictionary
from xsearch.query.language_scorer import LanguageScorer
from xsearch.query.parses import MAX_WORD_LENGTH, compute_unknown_word_cost
from xsearch.query.resources import LanguageResources

# The penalty for each converted word, on the scale of `Parse.cost`.
CONVERSION_PENALTY = 1.0
# The last letters of a word may be an ending that the lexicon does not list, if a known stem of this length precedes.
MAX_ENDING_LENGTH = 4
MIN_STEM_LENGTH = 3
# Limits the partial spellings at each position of a romanized word.
MAX_SPELLINGS = 12


class Conversion(NamedTuple):
    text: str
    cost: float


class InputConverter:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary, scorer: LanguageScorer) -> None:
        self._resources = resources
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._dictionary = dictionary
        self._scorer = scorer
        self._convert_word = lru_cache(maxsize=WORD_CACHE_SIZE)(self._find_best_conversion)

    def convert_text(self, text: str, half_typed: bool) -> Conversion | None:
        """Return `text` with each word in its likeliest form, or None if every word is likeliest as typed."""
        words = text.split()
        conversions = [
            self._convert_word(word, half_typed and position == len(words)) for position, word in enumerate(words, 1)
        ]
        converted_words = [conversion.text for conversion in conversions]
        if converted_words == words:
            return None
        return Conversion(" ".join(converted_words), sum(conversion.cost for conversion in conversions))

    def _find_best_conversion(self, word: str, is_prefix: bool) -> Conversion:
        lowercase_word = word.lower()
        max_cost = compute_unknown_word_cost(word)
        if is_real_word(fold_text(word, self._language)):
            max_cost = RARE_ENGLISH_WORD_COST + LOANWORD_PENALTY
        best = Conversion(word, min(self._compute_cost(word, is_prefix), max_cost))
        if len(word) > MAX_WORD_LENGTH or any(map(str.isdigit, word)):
            return best
        layout_variant = lowercase_word.translate(self._language.keyboard_table)
        for variant in (layout_variant, *self._generate_native_spellings(lowercase_word)):
            # The tokenizer would ignore the `,` and `[` that some letters become.
            if variant.isalpha() and (cost := self._compute_cost(variant, is_prefix) + CONVERSION_PENALTY) < best.cost:
                spelling = self._resources.get_spelling(variant)
                # The spelling of a phrase has spaces.
                best = Conversion(variant if " " in spelling else spelling, cost)
        return best

    def _compute_cost(self, word: str, is_prefix: bool) -> float:
        tokens = tokenize(word, self._language)
        if is_prefix:
            return self._scorer.compute_prefix_cost(tokens)
        return self._scorer.compute_cost(tokens) if tokens else math.inf

    @cached_property
    def _letters_by_spelling(self) -> dict[str, list[str]]:
        letters_by_spelling: dict[str, list[str]] = {}
        for letter, spellings in self._language.romanizations.items():
            for spelling in spellings:
                letters_by_spelling.setdefault(spelling, []).append(letter)
        return letters_by_spelling

    def _generate_native_spellings(self, word: str) -> Iterator[str]:
        """Yield the spellings that romanize to `word` and that, up to their ending, start a lexicon key."""
        letters_by_spelling = self._letters_by_spelling
        if self._lexicon is None or not letters_by_spelling:
            return
        has_prefix = self._lexicon.foreign.has_prefix
        # For each position in `word`, the spellings of the letters before it.
        prefixes: list[list[str]] = [[""], *([] for _ in word)]
        for start in range(len(word) + 1):
            # A letter such as the soft sign is often not typed.
            extended = [prefix + letter for prefix in prefixes[start] for letter in letters_by_spelling.get("", ())]
            candidates = sorted([*prefixes[start], *filter(has_prefix, extended)], key=has_prefix, reverse=True)
            prefixes[start] = candidates[:MAX_SPELLINGS]
            is_ending = len(word) - start <= MAX_ENDING_LENGTH and start >= MIN_STEM_LENGTH
            for end in range(start + 1, len(word) + 1) if candidates else ():
                for letter in letters_by_spelling.get(word[start:end], ()):
                    spellings = [prefix + letter for prefix in prefixes[start]]
                    prefixes[end] += spellings if is_ending else filter(has_prefix, spellings)
        yield from prefixes[-1]
