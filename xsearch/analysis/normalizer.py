"""Normalize letter case, diacritics and alphabets."""

import re
import unicodedata
from functools import cache

from xsearch.analysis.language import Language

# Diacritics, the optional vowel points of Hebrew and Arabic, the soft hyphen, zero-width characters, and the marks that
# modify an emoji. Other combining marks, such as the vowel signs of Hindi and Thai, are part of a word's spelling.
_IGNORED_CHARACTER_PATTERN = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u00ad\u200b-\u200d\u20e3\ufe00-\ufe0f]"
)
# Characters that NFKD leaves unchanged or decomposes into something unsuitable, such as `™` into `TM`.
_CHARACTER_REPLACEMENTS = str.maketrans(
    {"ı": "i", "ß": "ss", "ø": "o", "’": "'", "⁄": "/", "×": "x", "™": " ", "®": " ", "″": '"'}
)
# The position between a digit and a fraction character. A space is inserted there, so that `1½` is not `11/2`.
_FRACTION_BOUNDARY_PATTERN = re.compile(r"(?<=\d)(?=[¼½¾⅛⅜⅝⅞])")
_NON_ALPHANUMERIC_PATTERN = re.compile(r"[\W_]+")


def fold_text(text: str, language: Language) -> str:
    """Return `text` in lowercase, without diacritics, and transliterated to Latin letters by `language`'s table."""
    if text.isascii():
        return text.lower()
    lowercase_text = unicodedata.normalize("NFC", text).lower()
    return _FRACTION_BOUNDARY_PATTERN.sub(" ", lowercase_text).translate(_get_folding_table(language))


def keep_alphanumeric(text: str) -> str:
    """Return only the letters, digits and vowel signs of `text`. Codes and lexicon keys are compared in this form."""
    if text.isascii():
        return _NON_ALPHANUMERIC_PATTERN.sub("", text)
    text = _IGNORED_CHARACTER_PATTERN.sub("", text)
    return "".join([character for character in text if character.isalnum() or is_combining_mark(character)])


def is_combining_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def is_alphabetic(text: str) -> bool:
    """Return whether `text` is letters, which may have combining marks. `str.isalpha` rejects those."""
    return text.isalpha() or (
        text[:1].isalpha() and all(character.isalpha() or is_combining_mark(character) for character in text)
    )


def romanize_word(word: str, language: Language) -> str:
    """Return the usual spelling of the folded `word` in Latin letters."""
    return "".join([language.romanizations.get(letter, (letter,))[0] for letter in word])


def replace_lookalikes(text: str, language: Language) -> str:
    """Return `text` with Latin letters where the language's own letters stand for them, as in a model number."""
    if not language.lookalike_pattern:
        return text
    table = language.lookalike_table
    return re.sub(
        language.lookalike_pattern, lambda match: match[0].lower().translate(table), text, flags=re.IGNORECASE
    )


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that computes and caches a character's folded form on its first lookup."""

    def __init__(self, language: Language) -> None:
        self._transliteration_table = language.transliteration_table

    def __missing__(self, code_point: int) -> str:
        transliterated = chr(code_point).translate(self._transliteration_table).translate(_CHARACTER_REPLACEMENTS)
        decomposed = unicodedata.normalize("NFKD", transliterated)
        # Decomposition can produce characters that need replacing, such as the fraction slash in `½`.
        folded = _IGNORED_CHARACTER_PATTERN.sub("", decomposed).translate(_CHARACTER_REPLACEMENTS).lower()
        self[code_point] = folded
        return folded


@cache
def _get_folding_table(language: Language) -> _FoldingTable:
    return _FoldingTable(language)
