"""Recognize the cells that mean null, true, false or an availability. `words.toml` lists the words."""

import tomllib
import unicodedata
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any

from xsearch.readers.table import format_cell, normalize_column_name

WORD_CACHE_SIZE = 4096
MAX_WORD_LENGTH = 200  # characters

_WORDS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


# The letters that Unicode does not decompose, as they are typed on an ASCII keyboard.
_ASCII_LETTERS = str.maketrans({"ı": "i", "ə": "e", "ß": "ss"})


@lru_cache(maxsize=WORD_CACHE_SIZE)
def fold_name(text: str) -> str:
    """Return the letters and digits of `text` in lowercase and without accents, so that `QİYMƏT` equals `Qiymet`."""
    return normalize_column_name(text if text.isascii() else unicodedata.normalize("NFKD", text)).translate(
        _ASCII_LETTERS
    )


class StockState(Enum):
    IN_STOCK = auto()
    BACKORDER = auto()
    SOLD_OUT = auto()


NULL_WORDS = frozenset(_WORDS["null"])
NO_CATEGORY_WORDS = frozenset(map(str.casefold, _WORDS["no_category"]))
NO_BRAND_WORDS = frozenset(map(str.casefold, _WORDS["no_brand"]))
_BOOLEANS = {fold_name(word): key == "true" for key in ("true", "false") for word in _WORDS[key]}
_STOCK_STATES = {fold_name(word): state for state in StockState for word in _WORDS[state.name.lower()]}
PRICE_QUALIFIERS = frozenset(map(fold_name, _WORDS["price_qualifiers"]))
QUANTITY_UNITS = frozenset(map(fold_name, _WORDS["quantity_units"]))
NET_PRICE_WORDS = frozenset(map(fold_name, _WORDS["net_price"]))


def normalize_word(cell: Any) -> str:
    """Return the form in which cells are compared with words. All words for true give `true`, and likewise false."""
    return _normalize_text(format_cell(cell)[:MAX_WORD_LENGTH])


@lru_cache(maxsize=WORD_CACHE_SIZE)
def _normalize_text(text: str) -> str:
    # Spreadsheet exports escape a leading minus sign with an apostrophe.
    text = text.lstrip("'")
    if text[:1] in "-0123456789":  # a number, whose sign and separator matter
        return {"0": "false", "1": "true"}.get(text, text)
    word = fold_name(text)
    return str(_BOOLEANS[word]).lower() if word in _BOOLEANS else word


def parse_boolean(cell: Any) -> bool | None:
    return {"true": True, "false": False}.get(normalize_word(cell))


def parse_stock_state(cell: Any) -> StockState | None:
    """Return the state that a word or a boolean denotes, or None if `cell` is neither."""
    is_available = parse_boolean(cell)
    if is_available is not None:
        return StockState.IN_STOCK if is_available else StockState.SOLD_OUT
    text = format_cell(cell)
    return _STOCK_STATES.get(normalize_word(text.rpartition("/")[2] if "schema.org/" in text else text))
