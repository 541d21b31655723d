"""The bundled lists of correctly spelled words and names, which protect a query word from spelling correction.

A lexicon cannot serve as such a list: it lacks most names, and has the typos of the queries that it was built from.
"""

from functools import cache
from pathlib import Path

from marisa_trie import Trie
from safetensors.numpy import load_file

from xsearch.lexicon.vocabulary import Vocabulary

LATIN_LANGUAGE_CODES = ("en", "nl")
CYRILLIC_LANGUAGE_CODE = "ru"
FREQUENT_LIST_NAME = "frequent"
ENGLISH_VOCABULARY_PATH = Path(__file__).parent / "data" / "english.safetensors"
ENGLISH_VOCABULARY_NAME = "english"


def is_real_word(word: str) -> bool:
    """Return whether any language lists the folded `word`. A name is spelled alike in all of them."""
    if not word.isascii():
        return word in load_real_words(CYRILLIC_LANGUAGE_CODE)
    return any(word in load_real_words(code) for code in LATIN_LANGUAGE_CODES)


def is_frequent_word(word: str) -> bool:
    """Return whether the folded `word` is too frequent, in any listed language, to be taken for a typo."""
    return word in load_real_words(FREQUENT_LIST_NAME)


@cache
def load_real_words(list_name: str) -> Trie:
    """Return the list `list_name`, which is a language code or `FREQUENT_LIST_NAME`."""
    return Trie().frombytes(get_word_list_path(list_name).read_bytes())


@cache
def load_english_vocabulary() -> Vocabulary:
    """Return the English words of the bundled lexicons with their costs, so that reading them loads no language."""
    return Vocabulary.from_arrays(load_file(ENGLISH_VOCABULARY_PATH), ENGLISH_VOCABULARY_NAME)


def get_word_list_path(list_name: str) -> Path:
    return Path(__file__).parent / "data" / f"{list_name}.marisa"
