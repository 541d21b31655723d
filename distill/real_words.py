"""Build the lists that `xsearch.lexicon.real_words` reads: `pip install wordfreq && python -m distill.real_words`."""

import math
from collections.abc import Iterator, Mapping
from importlib import import_module
from string import ascii_lowercase

from marisa_trie import Trie
from safetensors.numpy import save

from xsearch.analysis.language import load_language
from xsearch.analysis.normalizer import fold_text
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, find_students
from xsearch.lexicon.fuzzy import generate_first_letter_edits
from xsearch.lexicon.real_words import (
    CYRILLIC_LANGUAGE_CODE,
    ENGLISH_VOCABULARY_NAME,
    ENGLISH_VOCABULARY_PATH,
    FREQUENT_LIST_NAME,
    LATIN_LANGUAGE_CODES,
    get_word_list_path,
)
from xsearch.lexicon.vocabulary import Vocabulary

# Frequencies are fractions of all words in a language. Below the minimum, many entries are typos.
MIN_FREQUENCY = 1e-7
# A word with this frequency is listed even if it is short or resembles a more frequent word.
TRUSTED_FREQUENCY = 1e-6
# A rare shorter string is too likely to be a typo, a prefix or an Azerbaijani word by coincidence.
MIN_RARE_WORD_LENGTH = 5
# A rare word counts as a typo if a word at edit distance 1 is this many times as frequent.
TYPO_FREQUENCY_RATIO = 10


def select_real_words(frequencies: Mapping[str, float]) -> set[str]:
    """Return the words of one language that are unlikely to be typos, given their relative `frequencies`."""

    def is_likely_typo(word: str) -> bool:
        min_neighbor_frequency = TYPO_FREQUENCY_RATIO * frequencies[word]
        return any(frequencies.get(neighbor, 0) >= min_neighbor_frequency for neighbor in _generate_edits(word))

    return {
        word
        for word, frequency in frequencies.items()
        if frequency >= TRUSTED_FREQUENCY
        or (frequency >= MIN_FREQUENCY and len(word) >= MIN_RARE_WORD_LENGTH and not is_likely_typo(word))
    }


def _generate_edits(word: str) -> Iterator[str]:
    for position in range(len(word) + 1):
        for suffix in generate_first_letter_edits(word[position:]):
            yield word[:position] + suffix


def _read_frequencies(language_code: str) -> dict[str, float]:
    """Return the frequency of each folded word, which is that of its most frequent spelling."""
    language = load_language(language_code)
    alphabet = language.distinctive_letters or frozenset(ascii_lowercase)
    frequencies: dict[str, float] = {}
    # wordfreq is not a dependency of the package. It lists words in descending order of frequency.
    for spelling, frequency in import_module("wordfreq").get_frequency_dict(language_code).items():
        word = fold_text(spelling, language).replace("'", "")
        if word.isalpha() and alphabet.issuperset(word):
            frequencies.setdefault(word, frequency)
    return frequencies


def write_real_words() -> None:
    words_by_list: dict[str, set[str]] = {FREQUENT_LIST_NAME: set()}
    for language_code in (*LATIN_LANGUAGE_CODES, CYRILLIC_LANGUAGE_CODE):
        frequencies = _read_frequencies(language_code)
        words_by_list[language_code] = words = select_real_words(frequencies)
        words_by_list[FREQUENT_LIST_NAME].update(word for word in words if frequencies[word] >= TRUSTED_FREQUENCY)
    for list_name, words in words_by_list.items():
        get_word_list_path(list_name).write_bytes(Trie(sorted(words)).tobytes())


def write_english_vocabulary() -> None:
    """Give each English word of the bundled lexicons the highest frequency that it has in any of them."""
    frequencies: dict[str, float] = {}
    for student in find_students(BUNDLED_STUDENTS_DIRECTORY).values():
        english = student.lexicon.english
        for word in english.list_words():
            frequencies[word] = max(frequencies.get(word, 0), math.exp(-english.get_cost(word)))
    vocabulary = Vocabulary.from_counts(frequencies, total_count=1)
    ENGLISH_VOCABULARY_PATH.write_bytes(save(vocabulary.to_arrays(ENGLISH_VOCABULARY_NAME)))


if __name__ == "__main__":
    write_real_words()
    write_english_vocabulary()
