"""Find the words of a title that match a query."""

import re
from functools import lru_cache
from string import ascii_letters

from xsearch.analysis.analyzer import JOINED_PREFIX, NEGATED_PREFIX, stem_word
from xsearch.analysis.language import ENGLISH
from xsearch.analysis.normalizer import fold_text
from xsearch.query.translated_query import TranslatedQuery

MAX_TITLE_WORDS = 64
MIN_SENSE_WEIGHT = 0.35
WORD_CACHE_SIZE = 1 << 16
_PUNCTUATION = ".,;:!?()[]|"
_ASCII_LETTERS = frozenset(ascii_letters)
_LETTERS_OR_NUMBER_PATTERN = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")


class Highlighter:
    def __init__(self, translation: TranslatedQuery) -> None:
        self._terms = {
            term.lstrip(NEGATED_PREFIX + JOINED_PREFIX)
            for concept in translation.concepts
            for _, terms, weight in concept.senses
            if weight >= MIN_SENSE_WEIGHT
            for term in terms
        }
        initials = "".join([term[:1] for term in self._terms])
        self._unmatched_initials = _ASCII_LETTERS.difference(initials, initials.upper())

    def find_matched_words(self, title: str) -> list[str]:
        """Return the matching words as `title` spells them."""
        is_disjoint, unmatched_initials = self._terms.isdisjoint, self._unmatched_initials
        return [
            word.strip(_PUNCTUATION)
            for word in title.split()[:MAX_TITLE_WORDS]
            # Stemming keeps the first letter, so most words are rejected without it.
            if not (word[0] in unmatched_initials and word.isalpha()) and not is_disjoint(_extract_word_terms(word))
        ]


@lru_cache(maxsize=WORD_CACHE_SIZE)
def _extract_word_terms(word: str) -> tuple[str, ...]:
    """Return the terms of a word and of its parts. The full analyzer would take longer than the search."""
    folded = fold_text(word, ENGLISH)
    if folded.isalpha():
        return (stem_word(folded),)
    parts = _LETTERS_OR_NUMBER_PATTERN.findall(folded)
    joined = "".join(parts)
    stems = [stem_word(part) for part in (*parts, joined) if part.isalpha()]
    return (joined, *stems, *parts)
