"""Split text into tokens. Products, queries and training pairs all use this tokenizer."""

import re
from functools import lru_cache
from typing import NamedTuple

from xsearch.analysis.language import Language
from xsearch.analysis.normalizer import fold_text, is_combining_mark, keep_alphanumeric

# The values of `Token.kind`. Each is also the name of a group in `_TOKEN_REGEX`.
WORD = "word"
NUMBER = "number"
UNIT_SYMBOL = "unit_symbol"
SEPARATOR = "separator"

# The `Token.unit` of a number that follows a size word, as in `size 42`.
SIZE_UNIT = "size"

# A longer decimal or fraction, in characters, is not converted to a float.
MAX_NUMBER_LENGTH = 11
# Only a proper fraction with one of these denominators is converted to a decimal. `24/7` is two numbers.
FRACTION_DENOMINATORS = (2, 3, 4, 8, 16, 32, 64)
# Number of whitespace-delimited chunks whose tokens are cached.
CHUNK_CACHE_SIZE = 1 << 16
PATTERN_CACHE_SIZE = 1 << 10

# WORD is a placeholder.
_TOKEN_REGEX = r"""
    (?P<number>
        \d+-\d{1,2}/\d{1,2}(?!\d)   # mixed fraction: 1-1/2
      | \d+/\d{1,2}(?!\d)           # fraction: 3/4
      | \d+(?:[.,]\d+)*             # integer or decimal: 12, 1.5, 1,000.50
      | ^\.\d+                      # decimal without a leading zero: .5
    )
    | (?P<word> WORD )
    | (?P<unit_symbol> '' | ["”'′] )                # inches or feet
    | (?P<separator> [,;:()\[\]|] | ^[-–—/>+]$ )    # the second set only between spaces
    """
# The integer part of a mixed fraction that is written with a space: the `1 ` of `1 1/2`.
_MIXED_FRACTION_PATTERN = re.compile(r"(?<![\d/.,])(\d{1,3}) (?=\d{1,2}/(?:2|4|8|16|32)(?!\d))")
# An apostrophe between two letters, as in `men's`.
_INNER_APOSTROPHE_PATTERN = re.compile(r"(?<=[^\W\d])'(?=[^\W\d])")
# The symbol that ends a name. The `+` of `4+128gb` joins two tokens instead.
_NAME_SYMBOL_PATTERN = re.compile(r"(?:\+\+?|#)(?![\w+#])")
_FRACTION_PATTERN = re.compile(r"(?:(\d+)-)?(\d+)/(\d+)")
# An integer with thousands separators, as in `10,000`. The group captures the last separator.
_GROUPED_INTEGER_PATTERN = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})+")


class Token(NamedTuple):
    kind: str
    text: str  # a folded word, or a number in canonical form: `1,5`, `1.50` and `1-1/2` all become `1.5`
    raw: str  # the folded letters and digits before number normalization, for matching product codes
    is_attached: bool  # whether it follows the previous token without whitespace or a separator in between
    unit: str = ""  # a number's canonical unit, or SIZE_UNIT
    symbol: str = ""  # the `+`, `++` or `#` that ends a name: `s24+`, `c#`
    surface_form: str = ""  # a number with its unit or size word as written, but folded: `1,5 liter`


def split_words(text: str, language: Language) -> list[str]:
    """Return the words and numbers of `text`. Units remain separate words."""
    return [token.text for token in _scan_text(text, language) if token.kind in (WORD, NUMBER)]


def tokenize(text: str, language: Language) -> list[Token]:
    """Return the word, number and separator tokens of `text`.

    A number is merged with a unit that follows it (`2 kg`), or else with a size word that precedes it (`size 42`).
    """
    input_tokens = _scan_text(text, language)
    if {token.kind for token in input_tokens} == {WORD}:
        return input_tokens

    tokens: list[Token] = []
    for index, token in enumerate(input_tokens):
        previous = tokens[-1] if tokens else None
        if (
            previous
            and previous.kind == NUMBER
            and not previous.unit
            and token.text in language.units
            and not _is_infix(input_tokens, index, language)
        ):
            tokens[-1] = merge_number_tokens(previous, token, language.units[token.text])
        elif (
            previous
            and token.kind == NUMBER
            and previous.text in language.size_words
            and not _is_followed_by_unit(input_tokens, index, language)
        ):
            tokens[-1] = merge_number_tokens(previous, token, SIZE_UNIT)
        elif token.kind != UNIT_SYMBOL:
            tokens.append(token)
    return tokens


def merge_number_tokens(first: Token, second: Token, unit: str) -> Token:
    """Return one token for a number and its unit or size word, which may come in either order."""
    number = first.text if first.kind == NUMBER else second.text
    space = "" if second.is_attached else " "
    surface_form = (first.surface_form or first.text) + space + (second.surface_form or second.text)
    return Token(NUMBER, number, first.raw + second.raw, first.is_attached, unit, "", surface_form)


def format_number(value: float) -> str:
    """Return the canonical form of `value`: at most four decimal places, and no trailing zeros."""
    return f"{value:.4f}".rstrip("0").rstrip(".")


def _is_infix(tokens: list[Token], index: int, language: Language) -> bool:
    """Return whether `tokens[index]` joins two numbers and so is not a unit: `in` in `3 in 1`, or `m` in `8m4x`."""
    if index + 1 == len(tokens):
        return False
    next_token = tokens[index + 1]
    if next_token.kind != NUMBER:
        return False
    word = tokens[index].text
    is_preposition = word == "in" or (language.has_own_alphabet and word in language.prepositions)
    return next_token.is_attached or (is_preposition and next_token.text == "1")


def _is_followed_by_unit(tokens: list[Token], index: int, language: Language) -> bool:
    return index + 1 < len(tokens) and tokens[index + 1].text in language.units


def _scan_text(text: str, language: Language) -> list[Token]:
    """Fold `text` and return its tokens, without merging numbers and units."""
    folded_text = fold_text(text, language)
    if "/" in folded_text:
        # Rewrite `1 1/2` as `1-1/2`, so that splitting on whitespace keeps it in one chunk.
        folded_text = _MIXED_FRACTION_PATTERN.sub(r"\1-", folded_text)
    return [token for chunk in folded_text.split() for token in _scan_chunk(chunk, language.thousands_separator)]


@lru_cache(maxsize=CHUNK_CACHE_SIZE)
def _scan_chunk(chunk: str, thousands_separator: str) -> tuple[Token, ...]:
    """Return the tokens of `chunk`, which is folded text without whitespace."""
    if chunk.isascii() and chunk.isalpha():
        return (Token(WORD, chunk, chunk, False),)

    tokens: list[Token] = []
    combining_marks = "" if chunk.isascii() else "".join(sorted(filter(is_combining_mark, set(chunk))))
    for match in _compile_token_pattern(combining_marks).finditer(_INNER_APOSTROPHE_PATTERN.sub("", chunk)):
        kind = match.lastgroup or SEPARATOR
        text = match.group()
        is_attached = bool(tokens) and tokens[-1].kind != SEPARATOR
        symbol_match = _NAME_SYMBOL_PATTERN.match(match.string, match.end())
        name_symbol = symbol_match.group() if symbol_match else ""
        if kind == NUMBER:
            first_number, *other_numbers = _normalize_number(text, thousands_separator)
            surface_form = first_number if other_numbers else text
            tokens.append(
                Token(NUMBER, first_number, keep_alphanumeric(text), is_attached, "", name_symbol, surface_form)
            )
            for number in other_numbers:
                tokens.append(Token(NUMBER, number, "", True))
        elif kind == WORD:
            tokens.append(Token(WORD, text, text, is_attached, "", name_symbol))
        else:
            symbol = '"' if text == "''" else text
            tokens.append(Token(kind, symbol, "", is_attached))
    return tuple(tokens)


@lru_cache(maxsize=PATTERN_CACHE_SIZE)
def _compile_token_pattern(combining_marks: str) -> re.Pattern[str]:
    """Return the pattern in which a word may contain `combining_marks`. `re` has no character class for them."""
    word_regex = rf"[^\W\d_](?:[^\W\d_]|[{combining_marks}])*" if combining_marks else r"[^\W\d_]+"
    return re.compile(_TOKEN_REGEX.replace("WORD", word_regex), re.VERBOSE)


def _normalize_number(text: str, thousands_separator: str) -> list[str]:
    """Return the canonical form of the number `text`, or its parts if it only resembles a fraction (`24/7`)."""
    is_convertible = len(text) <= MAX_NUMBER_LENGTH
    if fraction_match := _FRACTION_PATTERN.fullmatch(text):
        integer_part, numerator, denominator = fraction_match.groups()
        if is_convertible and int(denominator) in FRACTION_DENOMINATORS and int(numerator) < int(denominator):
            return [format_number(int(integer_part or 0) + int(numerator) / int(denominator))]
        return [part for part in (integer_part, numerator, denominator) if part]

    # A comma before three digits is a thousands separator in every language.
    grouped_match = _GROUPED_INTEGER_PATTERN.fullmatch(text)
    if grouped_match and grouped_match.group(1) in (",", thousands_separator):
        return [keep_alphanumeric(text)]

    text = text.replace(",", ".")
    if is_convertible and text.count(".") == 1:
        return [format_number(float(text))]
    return [text]
