"""Rewrite a query's text before its language is detected: remove intent phrases, and expand abbreviated wording."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from xsearch.analysis.analyzer import stem_word
from xsearch.analysis.language import ENGLISH, Language
from xsearch.analysis.normalizer import fold_text, keep_alphanumeric
from xsearch.query.resources import GlossaryEntries, TermStatistics

MAX_WORDS_PER_PHRASE = 5
# An unfinished word up to this length is likelier a prefix than an intent phrase: Dutch `best` for `bestek`.
MAX_AMBIGUOUS_PREFIX_LENGTH = 4

_PUNCTUATION = ".,!?:;()"
_PUNCTUATION_TO_SPACE = str.maketrans(_PUNCTUATION, " " * len(_PUNCTUATION))


class QueryRewriter:
    def __init__(self, glossaries: Mapping[str, GlossaryEntries], statistics: TermStatistics) -> None:
        self._glossaries = glossaries
        self._statistics = statistics

    def rewrite_text(
        self, text: str, languages: Iterable[Language], half_typed: bool, may_be_empty: bool
    ) -> tuple[str, str | None]:
        """Return the new text, and the code of the language of a rewritten phrase unless that is English.

        English phrases are common in all languages. Unless `may_be_empty`, a query that is only intent is kept.
        """
        original_text, language_code = text, None
        for language in languages:
            new_text = _expand_suspended_suffixes(text, language) if "-" in text else text
            if not _list_trigger_words(language).isdisjoint(_split_folded_words(text, language)):
                new_text = self._replace_phrases(new_text, language, half_typed)
            if new_text != text and language is not ENGLISH:
                language_code = language.code
            text = new_text
        return (text, language_code) if may_be_empty or keep_alphanumeric(text) else (original_text, None)

    def _replace_phrases(self, text: str, language: Language, half_typed: bool) -> str:
        """Remove the intent phrases of `text`, and replace `half a liter` by `0.5 liter`."""
        words = text.split()
        keys = [fold_text(word, language).strip(_PUNCTUATION) for word in words]
        replacements: dict[int, str] = {}
        for start, end in _find_phrases(keys, language.intent_phrases):
            is_prefix = half_typed and start == len(keys) - 1 and len(keys[start]) <= MAX_AMBIGUOUS_PREFIX_LENGTH
            if not is_prefix and not self._is_catalog_phrase(keys, start, end, language):
                # A negator that is left behind would apply to the next word.
                has_negator = start > 0 and keys[start - 1] in language.price_negators_before
                replacements |= dict.fromkeys(range(start - has_negator, end), "")
        for start, end in _find_phrases(keys, language.fraction_phrases):
            has_unit = end < len(keys) and keys[end] in language.units
            if has_unit and not self._is_catalog_phrase(keys, start, end, language):
                replacements |= dict.fromkeys(range(start, end), "")
                replacements[start] = language.fraction_phrases[" ".join(keys[start:end])]
        if not replacements:
            return text
        return " ".join(filter(None, [replacements.get(index, word) for index, word in enumerate(words)]))

    def _is_catalog_phrase(self, keys: list[str], start: int, end: int, language: Language) -> bool:
        """Return whether `keys[start:end]` is in the glossary, or forms a name with an adjacent word: `Cheap Trick`."""
        glossary = self._glossaries.get(language.code, {})
        if "".join(keys[start:end]) in glossary:
            return True
        pairs = [keys[index - 1 : index + 1] for index in (start, end) if 0 < index < len(keys)]
        return any(
            first + second in glossary or self._statistics.get_bigram_frequency(stem_word(first), stem_word(second))
            for first, second in pairs
        )


def _split_folded_words(text: str, language: Language) -> list[str]:
    folded_text = fold_text(text, language)
    words = folded_text.split()
    return words if "".join(words).isalnum() else folded_text.translate(_PUNCTUATION_TO_SPACE).split()


@cache
def _list_trigger_words(language: Language) -> frozenset[str]:
    """Return the longest word of each phrase. A query without any of them has no phrase."""
    return frozenset(max(phrase.split(), key=len) for phrase in (*language.intent_phrases, *language.fraction_phrases))


def _find_phrases(keys: list[str], phrases: Collection[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each of `phrases` in `keys`, by greedy longest match."""
    start = 0
    while start < len(keys):
        ends = range(min(len(keys), start + MAX_WORDS_PER_PHRASE), start, -1)
        end = next((end for end in ends if " ".join(keys[start:end]) in phrases), None)
        if end:
            yield start, end
        start = end or start + 1


def _expand_suspended_suffixes(text: str, language: Language) -> str:
    """Repeat a negating suffix that a hyphen stands for: `gluten- en lactosevrij` is `glutenvrij en lactosevrij`."""
    if not (language.negating_suffixes and language.conjunctions):
        return text
    return _compile_suspension_pattern(language).sub(r"\1", text)


@cache
def _compile_suspension_pattern(language: Language) -> re.Pattern[str]:
    conjunctions = "|".join(map(re.escape, language.conjunctions))
    suffixes = "|".join(map(re.escape, language.negating_suffixes))
    return re.compile(rf"(?<=\w)-(?=,? (?:\w+-,? )*(?:{conjunctions}) \w+({suffixes})\b)", re.IGNORECASE)
