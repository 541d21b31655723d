"""Read a language's rules from a TOML file. Its vocabulary is in the lexicon, not here."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

DATA_DIRECTORY = Path(__file__).with_name("data")
ENGLISH_CODE = "en"
# The value of the option `lang` that detects each query's language.
AUTO_LANGUAGE = "auto"
# In `romanization`, the spelling of a letter that is not typed.
OMITTED_LETTER = "-"

_DIACRITIC_PATTERN = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True, eq=False)
class Language:
    """The analysis settings of one language. `parse_language` maps the TOML keys to these fields."""

    code: str
    name: str
    distinctive_letters: frozenset[str]  # letters that identify the language in a query
    has_own_alphabet: bool  # whether every word has a distinctive letter, so that other queries need not load it
    transliteration_table: dict[int, str]  # for `str.translate`
    romanizations: dict[str, tuple[str, ...]]  # letter -> its spellings in Latin letters, the usual one first
    keyboard_table: dict[int, int]  # maps the characters of a key in the Latin and the native layout to each other
    lookalike_pattern: str  # a regular expression for letters that stand for Latin ones: the first of `е27`
    lookalike_table: dict[int, str]
    stop_words: frozenset[str]
    prepositions: frozenset[str]
    negators_before: frozenset[str]  # words that negate the next word: `no sugar`
    negators_after: frozenset[str]  # words that negate the previous word: `sugar free`
    negating_suffixes: tuple[str, ...]  # suffixes that negate their stem: `vrij` in `suikervrij`
    single_word_negators: frozenset[str]  # negators that never extend over a conjunction: `non stick and light`
    conjunctions: frozenset[str]  # words that extend a negation: `without nuts and milk`
    contrast_words: frozenset[str]  # words that are dropped next to a negation: `but not black`
    size_words: frozenset[str]  # words that mark the next number as a size: `size 42`
    size_words_after: frozenset[str]  # words that mark the previous number or letter as a size
    intent_phrases: frozenset[str]  # phrases that describe the purchase and not the product: `for sale`
    fraction_phrases: dict[str, str]  # spelling -> decimal, before a unit: `half a` in `half a liter`
    units: dict[str, str]  # spelling -> canonical unit
    thousands_separator: str
    has_compounds: bool  # whether compound nouns are written as one word
    compound_interfixes: tuple[str, ...]  # strings that can join the parts of a compound, including ""
    suffix_rules: tuple[tuple[str, str], ...]  # (suffix, replacement) pairs that lead to a base form
    added_suffixes: tuple[str, ...]  # suffixes that a lexicon entry can have and the query word can lack
    max_suffix_depth: int  # maximum number of suffix rules applied to one word
    doubling_vowels: str  # vowels for the letter-doubling rules: `ramen` -> `raam`, `matten` -> `mat`
    respelling_rules: tuple[tuple[str, str], ...]  # (typed, intended) substrings
    phrase_endings: tuple[str, ...]  # if there are any, a phrase matches with any of them, and in any word order
    adjective_endings: tuple[str, ...]  # if there are any, the head of a noun phrase is its first other word
    currencies: dict[str, str]  # spelling -> ISO 4217 code
    price_patterns: tuple[str, ...]  # regular expressions with the placeholders LOW and HIGH
    price_negators_before: frozenset[str]  # words that invert the next price bound: `not over $20`
    price_negators_after: frozenset[str]  # words that invert the previous price bound
    price_cue_words: frozenset[str]  # a price phrase with one of these words needs no currency: `under 50`
    age_words: frozenset[str]  # words after which a number without a currency may be an age: `kids under 5`
    measure_words: frozenset[str]  # words besides the units that make the previous number a quantity: `5 years`
    probe_sentences: tuple[str, ...]  # sentences whose embeddings identify an embedding space


@cache
def load_language(code: str) -> Language:
    """Return the bundled rules of the language `code`, or else defaults without suffixes, compounds or negation."""
    path = DATA_DIRECTORY / f"{code}.toml"
    return parse_language(code, path.read_text("utf-8") if path.exists() else "")


def parse_language(code: str, toml_text: str) -> Language:
    """Return the rules in `toml_text`. Every language inherits English's size words, units and currencies."""
    data = tomllib.loads(toml_text)
    latin_keys, native_keys = (data.get("keyboard", {}).get(layout, "") for layout in ("latin", "native"))
    size_words = frozenset(_parse_words(data, "size_words"))
    units = _parse_spellings(data, "units")
    currencies = _parse_spellings(data, "currencies")
    if code != ENGLISH_CODE:
        english = load_language(ENGLISH_CODE)
        size_words |= english.size_words
        units = english.units | units
        currencies = english.currencies | currencies

    return Language(
        code=code,
        name=data.get("name", code),
        distinctive_letters=frozenset(data.get("marks", "")),
        has_own_alphabet=data.get("own_alphabet", False),
        transliteration_table=str.maketrans(data.get("letters", {})),
        romanizations={
            letter: tuple(spelling.replace(OMITTED_LETTER, "") for spelling in spellings.split())
            for letter, spellings in data.get("romanization", {}).items()
        },
        keyboard_table=str.maketrans(latin_keys + native_keys, native_keys + latin_keys),
        lookalike_pattern=data.get("lookalike_pattern", ""),
        lookalike_table=str.maketrans(dict(_parse_replacement_rules(data, "lookalikes"))),
        stop_words=frozenset(_parse_words(data, "fillers")),
        prepositions=frozenset(_parse_words(data, "prepositions")),
        negators_before=frozenset(_parse_words(data, "negators_before")),
        negators_after=frozenset(_parse_words(data, "negators_after")),
        negating_suffixes=tuple(_parse_words(data, "negating_endings")),
        single_word_negators=frozenset(_parse_words(data, "single_word_negators")),
        conjunctions=frozenset(_parse_words(data, "conjunctions")),
        contrast_words=frozenset(_parse_words(data, "contrast_words")),
        size_words=size_words,
        size_words_after=frozenset(_parse_words(data, "size_words_after")),
        intent_phrases=frozenset(_split_phrases(data.get("intent_phrases", ""))),
        fraction_phrases={
            phrase: decimal for decimal, text in data.get("fractions", {}).items() for phrase in _split_phrases(text)
        },
        units=units,
        thousands_separator=data.get("thousands", ","),
        has_compounds=data.get("compounds", False),
        compound_interfixes=("", *_parse_words(data, "links")),
        suffix_rules=_parse_replacement_rules(data, "endings"),
        added_suffixes=tuple(rule[1:] for rule in _parse_words(data, "endings") if rule.startswith("+")),
        max_suffix_depth=data.get("ending_depth", 1),
        doubling_vowels=data.get("doubling_vowels", ""),
        respelling_rules=_parse_replacement_rules(data, "respellings"),
        phrase_endings=tuple(_parse_words(data, "phrase_endings")),
        adjective_endings=tuple(_parse_words(data, "adjective_endings")),
        currencies=currencies,
        probe_sentences=tuple(data.get("probes", ())),
        price_patterns=tuple(map(_remove_diacritics, data.get("price_phrases", ()))),
        price_negators_before=frozenset(_parse_words(data, "price_negators_before")),
        price_negators_after=frozenset(_parse_words(data, "price_negators_after")),
        price_cue_words=frozenset(_parse_words(data, "price_cue_words")),
        age_words=frozenset(_parse_words(data, "age_words")),
        measure_words=frozenset(_parse_words(data, "measure_words")),
    )


def _remove_diacritics(text: str) -> str:
    """Rules apply to folded text, in which `й` is `и`."""
    return text if text.isascii() else _DIACRITIC_PATTERN.sub("", unicodedata.normalize("NFD", text))


def _parse_words(data: dict[str, Any], key: str) -> list[str]:
    return _remove_diacritics(data.get(key, "")).split()


def _split_phrases(text: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in _remove_diacritics(text).split(",") if phrase.strip()]


def _parse_replacement_rules(data: dict[str, Any], key: str) -> tuple[tuple[str, str], ...]:
    """Return (old, new) for each rule `old>new`, and (old, "") for each rule `old`. Skip the `+suffix` rules."""
    rules = []
    for rule in _parse_words(data, key):
        if not rule.startswith("+"):
            old, _, new = rule.partition(">")
            rules.append((old, new))
    return tuple(dict.fromkeys(rules))


def _parse_spellings(data: dict[str, Any], key: str) -> dict[str, str]:
    """Invert the table `key`, which lists the spellings of each canonical name, to map spellings to names."""
    table = data.get(key, {})
    return {spelling: name for name in table for spelling in _parse_words(table, name)}


@cache
def list_language_codes() -> list[str]:
    """Return the sorted codes of the languages that have a data file."""
    return sorted(path.stem for path in DATA_DIRECTORY.glob("*.toml"))


ENGLISH = load_language(ENGLISH_CODE)
