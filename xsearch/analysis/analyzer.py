"""Convert English text to index terms. Products and translated queries use the same analyzer, so their terms match.

A term is one of:

- a stem: `headphon`
- a number: `1.5`
- a quantity: `1.5l`
- a negated stem: `-sugar`, for `sugar free` or `no sugar`
- adjacent letters and digits, concatenated: `=wh1000xm5`
- a product code, such as a SKU: `#vbpen002`
- a part of a product code: `~pen002`
- a token with the symbol that ends it: `=c#`, or `=24+` for `S24+`
- an ingredient: `+egg`
"""

import re
import threading
from dataclasses import dataclass
from functools import lru_cache

import Stemmer

from xsearch.analysis.language import ENGLISH
from xsearch.analysis.normalizer import fold_text, keep_alphanumeric
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, WORD, Token, tokenize

NEGATED_PREFIX = "-"
JOINED_PREFIX = "="
CODE_PREFIX = "#"
CODE_PART_PREFIX = "~"
INGREDIENT_PREFIX = "+"
# The negators of a product's text. A query has more, but `not` in `batteries not included` negates no property.
INDEXED_NEGATORS = frozenset({"no", "non", "without", "zero"})
# A negation extends past this word to the next one: `no added sugar`.
NEGATION_SKIP_WORD = "added"

STEM_CACHE_SIZE = 1 << 17
PHRASE_CACHE_SIZE = 1 << 16

# These words start a secondary phrase, which names a related product and not this one: `case for iPhone`.
SECONDARY_PHRASE_MARKERS = frozenset({"for", "fits", "compatible", "with"})
_STOP_WORDS = frozenset({"a", "an", "the", "of", "and", "or", "to", "x"}) | ENGLISH.prepositions
# Words that `analyze_text` may drop, or that affect the terms of adjacent words.
_FUNCTION_WORDS = _STOP_WORDS | SECONDARY_PHRASE_MARKERS | INDEXED_NEGATORS | ENGLISH.negators_after
# Modifiers that can end a noun phrase but are not its head noun: `Phone Case Black`.
TRAILING_MODIFIERS = frozenset().union(
    ("black", "white", "grey", "gray", "red", "blue", "green", "yellow", "orange", "pink", "purple", "brown"),
    ("beige", "navy", "silver", "gold", "clear", "multi", "multicolor"),
    ("small", "medium", "large", "xl", "xxl"),
    ("pack", "pk", "count", "ct", "piece", "pieces", "pc", "pcs", "set", "kit"),
    ("new", "only", "each"),
)

# The end of a sentence before `free`, which then does not negate the previous word: `Contains nuts. Free from gluten`.
_SENTENCE_END_PATTERN = re.compile(r"(?:[.!?]\s|\n)\s*(?=free\b)", re.IGNORECASE)
# `free from` at the start of a clause, where it means `without`. Group 1 is the preceding text.
_FREE_FROM_PATTERN = re.compile(r"(^|[,;:(]|\b(?:is|are|and) ) ?free (?:from|of)\b", re.IGNORECASE)

# PyStemmer is not thread-safe. Its own cache is disabled, because `stem_word` has one.
_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMER_LOCK = threading.Lock()


@dataclass(frozen=True, slots=True)
class AnalyzedText:
    terms: list[str]  # in text order
    extra_terms: list[str]  # terms without a position: joined tokens, quantities, and the stems of negated words
    head_terms: set[str]  # the head noun of each noun phrase
    secondary_terms: set[str]  # stems that occur only in a secondary phrase (`for iPhone`) or negated
    words: list[str]  # the unstemmed words, for spelling correction


@lru_cache(maxsize=STEM_CACHE_SIZE)
def stem_word(word: str) -> str:
    with _STEMMER_LOCK:
        return _STEMMER.stemWord(word)


def create_code_term(code: str) -> str:
    """Return the term for a product code. It ignores case and punctuation: `VB-PEN-002` gives `#vbpen002`."""
    return CODE_PREFIX + keep_alphanumeric(fold_text(code, ENGLISH))


def create_symbol_term(token: Token) -> str:
    return JOINED_PREFIX + token.raw + token.symbol


@lru_cache(maxsize=PHRASE_CACHE_SIZE)
def extract_terms(phrase: str) -> tuple[str, ...]:
    """Return the terms that a product must contain to match the short English `phrase`."""
    words = phrase.split()
    # Fast path: lowercase ASCII content words only need stemming.
    if phrase.isascii() and phrase.islower() and "".join(words).isalpha() and _FUNCTION_WORDS.isdisjoint(words):
        return tuple(map(stem_word, words))
    return tuple(analyze_text(phrase).terms)


def extract_brand_terms(brand: str) -> tuple[str, ...]:
    """Return the terms of `brand`. A brand that has only stop words, such as `On`, keeps them as terms."""
    return extract_terms(brand) or tuple(map(stem_word, analyze_text(brand).words))


def analyze_text(text: str) -> AnalyzedText:
    """Return the terms of the English `text`, and identify its head nouns and secondary terms.

    Separators and prepositions end a noun phrase. Its head noun is its last content word that is not a trailing
    modifier, a single letter or part of a model number. A prepositional phrase has no head noun.
    """
    if "free " in text.lower():
        text = _FREE_FROM_PATTERN.sub(r"\1 without", _SENTENCE_END_PATTERN.sub("; ", text))
    tokens = tokenize(text, ENGLISH)
    terms: list[str] = []
    extra_terms = _create_joined_terms(tokens)
    head_terms: set[str] = set()
    primary_terms: set[str] = set()
    secondary_terms: set[str] = set()
    head_candidate = ""
    in_secondary_phrase = False
    in_prepositional_phrase = False

    for index, token in enumerate(tokens):
        word = token.text
        if token.symbol:
            extra_terms.append(create_symbol_term(token))
        if token.kind == NUMBER:
            terms.append(token.text)
            if token.unit:
                extra_terms.append(token.text + token.unit)
        elif word in _STOP_WORDS and _is_hyphenated(tokens, index):
            continue  # the `on` of `on-ear` does not end the noun phrase
        elif token.kind == SEPARATOR:
            head_terms.add(head_candidate)
            in_secondary_phrase = False
            in_prepositional_phrase = False
        elif word in ENGLISH.prepositions or word in SECONDARY_PHRASE_MARKERS:
            head_terms.add(head_candidate)
            in_secondary_phrase = in_secondary_phrase or word in SECONDARY_PHRASE_MARKERS
            in_prepositional_phrase = True
        elif word in _STOP_WORDS or _is_negator(tokens, index):
            continue
        elif _is_negated(tokens, index):
            stem = stem_word(word)
            terms.append(NEGATED_PREFIX + stem)
            extra_terms.append(stem)
            secondary_terms.add(stem)
        else:
            stem = stem_word(word)
            terms.append(stem)
            if in_secondary_phrase:
                secondary_terms.add(stem)
            else:
                primary_terms.add(stem)
            if (
                not in_prepositional_phrase
                and word not in TRAILING_MODIFIERS
                and len(word) > 1
                and not _is_attached_to_number(tokens, index)
            ):
                head_candidate = stem
    head_terms.add(head_candidate)

    words = [token.text for token in tokens if token.kind == WORD]
    return AnalyzedText(terms, extra_terms, head_terms - {""}, secondary_terms - primary_terms, words)


def _is_content_word(tokens: list[Token], index: int) -> bool:
    return 0 <= index < len(tokens) and tokens[index].kind == WORD and tokens[index].text not in _STOP_WORDS


def _is_hyphenated(tokens: list[Token], index: int) -> bool:
    """Return whether `tokens[index]` is attached to an adjacent token, as `on` is in `on-ear`."""
    if tokens[index].is_attached:
        return True
    # In `w/case`, `w` abbreviates `with` and remains a preposition.
    return index + 1 < len(tokens) and tokens[index + 1].is_attached and tokens[index].text != "w"


def _is_negator(tokens: list[Token], index: int) -> bool:
    """Return whether `tokens[index]` negates an adjacent content word, as in `no sugar` or `sugar free`."""
    word = tokens[index].text
    if word in INDEXED_NEGATORS and _is_content_word(tokens, index + 1):
        return True
    return word in ENGLISH.negators_after and _is_content_word(tokens, index - 1)


def _is_negated(tokens: list[Token], index: int) -> bool:
    """Return whether `tokens[index]` is negated, as `sugar` is in `sugar free`, `no sugar` and `no added sugar`."""
    if index + 1 < len(tokens) and tokens[index + 1].text in ENGLISH.negators_after:
        return True
    if index > 1 and tokens[index - 1].text == NEGATION_SKIP_WORD:
        index -= 1
    return index > 0 and tokens[index - 1].text in INDEXED_NEGATORS


def _is_attached_to_number(tokens: list[Token], index: int) -> bool:
    """Return whether `tokens[index]` is part of a model number, as `wh` and `xm` are in `wh-1000xm5`."""
    if tokens[index].is_attached and tokens[index - 1].kind == NUMBER:
        return True
    return index + 1 < len(tokens) and tokens[index + 1].is_attached and tokens[index + 1].kind == NUMBER


def _create_joined_terms(tokens: list[Token]) -> list[str]:
    """Return the concatenated terms for runs of attached tokens.

    A run with digits gets `JOINED_PREFIX`: `wh-1000xm5` gives `=wh1000xm5`. A run of exactly two words is stemmed as
    one word: `t-shirt` gives `tshirt`.
    """
    joined_terms = []
    start = 0
    for end in range(1, len(tokens) + 1):
        if end < len(tokens) and tokens[end].is_attached and tokens[end].kind != SEPARATOR:
            continue
        run_length = end - start
        if run_length > 1:
            joined_text = "".join(token.raw for token in tokens[start:end])
            if not joined_text.isalpha():
                joined_terms.append(JOINED_PREFIX + joined_text)
            elif run_length == 2:
                joined_terms.append(stem_word(joined_text))
        start = end
    return joined_terms
