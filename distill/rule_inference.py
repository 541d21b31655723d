"""Infer the rules of a language that has none from its lexicon: its letters, function words, suffixes and compounds."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from xsearch.analysis.analyzer import extract_terms
from xsearch.lexicon.lexicon import Lexicon

# A smaller lexicon has too few examples.
MIN_WORD_COUNT = 2000
# The fraction of all words that must have a letter, for it to identify the language.
MIN_LETTER_FRACTION = 0.002
MAX_COMPARED_TRANSLATIONS = 3

# The setting that a word is listed in, by its best translation. Only the most frequent word for each is taken.
FUNCTION_WORD_TRANSLATIONS = {
    "prepositions": ("for", "with", "from", "in", "on"),
    "conjunctions": ("and", "or"),
    "negators_before": ("without",),
}
# A function word is at least this frequent, as a negative log frequency.
MAX_FUNCTION_WORD_COST = 9.0
MAX_SHARED_WORD_LENGTH = 2

MIN_STEM_LENGTH = 4
MAX_SUFFIX_LENGTH = 3
MAX_SUFFIX_COUNT = 12
# The most frequent suffixes are also tried on a word that the lexicon has only with one.
ADDED_SUFFIX_COUNT = 3
# The fraction of all words that must show a suffix or a compound. Azerbaijani and Russian stay well below the second.
MIN_SUFFIX_FRACTION = 0.002
MIN_COMPOUND_FRACTION = 0.04
MIN_PART_LENGTH = 3
MAX_INTERFIX_LENGTH = 2
# The fraction of the compounds that must have an interfix.
MIN_INTERFIX_FRACTION = 0.01

type _Meanings = Mapping[str, set[tuple[str, ...]]]


def infer_rules(lexicon: Lexicon) -> str | None:
    """Return the text of a rules file for the language of `lexicon`, or None if that is too small."""
    words = lexicon.foreign.list_words()
    if len(words) < MIN_WORD_COUNT:
        return None
    meanings = {
        word: set(map(extract_terms, islice(lexicon.get_translations(word), MAX_COMPARED_TRANSLATIONS))) - {()}
        for word in words
    }
    settings: dict[str, str | bool] = {"marks": _find_letters(lexicon, words)}
    settings |= _find_function_words(lexicon, words)

    suffix_counts = Counter(suffix for word in words for suffix in _find_suffixes(word, meanings))
    suffixes = [suffix for suffix, count in suffix_counts.most_common() if count >= MIN_SUFFIX_FRACTION * len(words)]
    added_suffixes = [f"+{suffix}" for suffix in suffixes[:ADDED_SUFFIX_COUNT]]
    settings["endings"] = " ".join(suffixes[:MAX_SUFFIX_COUNT] + added_suffixes)

    interfix_counts = Counter(interfix for word in words for interfix in islice(_find_interfixes(word, meanings), 1))
    if interfix_counts.total() >= MIN_COMPOUND_FRACTION * len(words):
        min_count = MIN_INTERFIX_FRACTION * interfix_counts.total()
        interfixes = [interfix for interfix, count in interfix_counts.most_common() if interfix and count >= min_count]
        settings |= {"compounds": True, "links": " ".join(interfixes)}
    # JSON's strings and booleans are valid TOML.
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
    return "\n".join(["# Inferred from the pairs. Edit a copy, and give it to `xsearch distill --rules`.", *lines, ""])


def _find_letters(lexicon: Lexicon, words: list[str]) -> str:
    counts = Counter(letter for word in words for letter in set(lexicon.get_spelling(word)) if not letter.isascii())
    return "".join(sorted(letter for letter, count in counts.items() if count >= MIN_LETTER_FRACTION * len(words)))


def _find_function_words(lexicon: Lexicon, words: list[str]) -> dict[str, str]:
    get_cost = lexicon.foreign.get_cost
    word_by_english: dict[str, str] = {}
    for word in sorted((word for word in words if get_cost(word) <= MAX_FUNCTION_WORD_COST), key=get_cost):
        english = lexicon.get_best_translation(word)
        # A longer word that translates to itself comes from untranslated text.
        if word != english or len(word) <= MAX_SHARED_WORD_LENGTH:
            word_by_english.setdefault(english, word)
    settings = {
        name: " ".join(word_by_english[english] for english in translations if english in word_by_english)
        for name, translations in FUNCTION_WORD_TRANSLATIONS.items()
    }
    return settings | {"fillers": settings["conjunctions"]}


def _find_suffixes(word: str, meanings: _Meanings) -> Iterator[str]:
    """Yield each suffix without which `word` is another word with the same meaning."""
    for stem_length in range(max(MIN_STEM_LENGTH, len(word) - MAX_SUFFIX_LENGTH), len(word)):
        if not meanings[word].isdisjoint(meanings.get(word[:stem_length], ())):
            yield word[stem_length:]


def _find_interfixes(word: str, meanings: _Meanings) -> Iterator[str]:
    """Yield the interfix, which may be empty, of each split of `word` into two words that make up its meaning."""
    for interfix_length in range(MAX_INTERFIX_LENGTH + 1):
        for head_start in range(MIN_PART_LENGTH + interfix_length, len(word) - MIN_PART_LENGTH + 1):
            modifier_end = head_start - interfix_length
            modifiers, heads = meanings.get(word[:modifier_end], ()), meanings.get(word[head_start:], ())
            if any(modifier + head in meanings[word] for modifier in modifiers for head in heads):
                yield word[modifier_end:head_start]
