"""Parse the text of a `where` condition."""

import re
from dataclasses import dataclass
from functools import lru_cache

from xsearch.util.errors import XSearchError

MAX_CONDITION_LENGTH = 20_000  # characters
# Holds the conditions of a request, which several stages read, and those of its price range.
CONDITION_CACHE_SIZE = 64
RANGE_SEPARATOR = ".."
SYNTAX_HINT = "Write it as price<50, price=10..50, brand=Acme, brand!=Acme, brand in (Acme, Zeta) or price is missing."

_COMPARISON_PATTERN = re.compile(r"(?P<column>[^<>=!]+)(?P<operator><=|>=|!=|<>|==|=|<|>)(?P<value>.*)", re.DOTALL)
_IN_LIST_PATTERN = re.compile(
    r"(?P<column>[^<>=!]+?) (?P<not>not )?in ?[(\[](?P<values>.*)[)\]]", re.DOTALL | re.IGNORECASE
)
_IS_MISSING_PATTERN = re.compile(r"(?P<column>[^<>=!]+?) is (?P<not>not )?(?:missing|null|empty)", re.IGNORECASE)
_LIST_ITEM_PATTERN = re.compile(r"""\s*("(?:[^"]|"")*"|'[^']*'|[^,]+?)\s*(?:,|$)""")


@dataclass(frozen=True)
class Condition:
    text: str
    column: str
    operator: str  # <, <=, >, >=, = or missing
    values: tuple[str, ...] = ()  # the condition holds if any value matches
    is_negated: bool = False
    # All text after `=` or `!=`. If the field has this value, it takes precedence over `values`, so that a facet's
    # value selects its products even if it looks like syntax, as `"Pro"` and `<5 kg` do.
    literal: str = ""
    is_literal_only: bool = False  # unless the field has the value `literal`, the operator is invalid, such as `=<`


@lru_cache(CONDITION_CACHE_SIZE)
def parse_condition(text: str) -> Condition:
    """Parse a comparison, an `in (...)` list or an `is missing` test. Raise `XSearchError` for any other `text`."""
    if len(text) > MAX_CONDITION_LENGTH:
        raise XSearchError(f"A condition has {len(text):,} characters, and the limit is {MAX_CONDITION_LENGTH:,}.")
    # Replace lone surrogates and collapse whitespace.
    text = " ".join(text.encode(errors="replace").decode().split())
    if match := _IS_MISSING_PATTERN.fullmatch(text):
        return Condition(text, _strip_quotes(match["column"]), "missing", is_negated=bool(match["not"]))
    # Without a closing bracket, the pattern would scan to the end from every `in (`, which takes quadratic time.
    if text.endswith((")", "]")) and (match := _IN_LIST_PATTERN.fullmatch(text)):
        values = split_list(match["values"])
        return Condition(text, _strip_quotes(match["column"]), "=", values, is_negated=bool(match["not"]))
    if match := _COMPARISON_PATTERN.fullmatch(text):
        operator, value = match["operator"], match["value"].strip()
        is_negated = operator in ("!=", "<>")
        is_equality = is_negated or operator in ("=", "==")
        literal = f"={match['value']}" if operator == "==" else value if is_equality else ""
        has_operand = value != "" and value[0] not in "<>="
        if has_operand or literal:
            column, values = _strip_quotes(match["column"]), (_strip_quotes(value),)
            operator = "=" if is_equality else operator
            return Condition(text, column, operator, values, is_negated, literal, is_literal_only=not has_operand)
    raise create_syntax_error(text)


def create_syntax_error(text: str) -> XSearchError:
    return XSearchError(f'"{text}" is not a condition. {SYNTAX_HINT}')


def split_list(text: str) -> tuple[str, ...]:
    """Return the comma-separated items of `text`. A quoted item may contain commas."""
    return tuple(_strip_quotes(item) for item in _LIST_ITEM_PATTERN.findall(text))


def _strip_quotes(text: str) -> str:
    """Return `text` without its enclosing quotes, if any. Inside quotes, `""` is an escaped double quote."""
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].replace('""', '"') if is_quoted else text
