"""Map the folded words of a translated query back to the text that the user typed."""

import re

from xsearch.analysis.language import Language
from xsearch.analysis.normalizer import fold_text

# A run of characters that may be one word, including combining marks.
_TYPED_WORD_PATTERN = re.compile(r"[^\s\d!-/:-@\[-`{-~]+")


def replace_words(text: str, language: Language, replacement_by_word: dict[str, str]) -> str:
    """Return `text` with each word whose folded form is a key of `replacement_by_word` replaced."""
    return _TYPED_WORD_PATTERN.sub(lambda match: replacement_by_word.get(fold_text(match[0], language), match[0]), text)


def remove_last_word(text: str) -> tuple[str, str]:
    """Return the text before the last word, and that word."""
    start, end = max((match.span() for match in _TYPED_WORD_PATTERN.finditer(text)), default=(0, 0))
    return text[:start], text[start:end]


def restore_typed_spelling(folded_text: str, typed_text: str, language: Language) -> str:
    """Return `folded_text` with the diacritics and the alphabet that its words have in `typed_text`."""
    if typed_text.isascii():
        return folded_text
    typed_words = {fold_text(word, language): word.lower() for word in _TYPED_WORD_PATTERN.findall(typed_text)}
    return replace_words(folded_text, language, typed_words)
