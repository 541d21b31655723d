"""Extract a price range from a query, such as Dutch `onder 300 euro` or Azerbaijani `100 manata qədər`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from xsearch.analysis.currencies import CURRENCY_SYMBOLS
from xsearch.analysis.language import Language
from xsearch.analysis.normalizer import fold_text
from xsearch.analysis.tokenizer import split_words

MAX_AMOUNT_LENGTH = 12  # digits and separators
# Without a currency, a number up to this one may be an age: `toys under 5`, `lego from 8`.
MAX_CHILD_AGE = 18
# Without a currency, a lower bound in this range is a year unless it is round: `books from 2019`.
YEARS = range(1900, 2100)
ROUND_PRICE_STEP = 50

_CURRENCY_SYMBOL_REGEX = f"[{re.escape(''.join(CURRENCY_SYMBOLS))}]"
_DIGIT_PATTERN = re.compile(r"\d")


@dataclass(frozen=True)
class PriceRange:
    """Both bounds are None for a negated range, such as `not between $10 and $20`, which cannot be applied."""

    low: float | None
    high: float | None
    currency: str | None  # an ISO 4217 code, or None if the query names no currency
    language: str  # the code of the language whose price phrase matched


def extract_price_range(text: str, languages: Iterable[Language]) -> tuple[str, PriceRange | None]:
    """Return `text` without its price phrase, and the price range. Without a price phrase, return `text` and None.

    A phrase without a currency needs one of the language's cue words, because `air max 90` contains no price.
    """
    if not _DIGIT_PATTERN.search(text):
        return text, None
    words = text.split()
    candidates = [candidate for language in languages for candidate in _generate_price_matches(words, language)]
    # The longest price phrase leaves the shortest text.
    return min(candidates, key=lambda candidate: len(candidate[0]), default=(text, None))


def _generate_price_matches(words: list[str], language: Language) -> Iterator[tuple[str, PriceRange]]:
    """Yield the remaining text and the price range for each of the language's price patterns that matches `words`."""
    # Folding can insert spaces into a word. They are removed, so that the spaces before a match give its word index.
    folded_text = " ".join("".join(fold_text(word, language).split()) for word in words)
    has_cue_word = not language.price_cue_words.isdisjoint(folded_text.split())
    if not has_cue_word and not _compile_currency_pattern(language).search(folded_text):
        return
    for pattern in compile_price_patterns(language):
        match = pattern.search(folded_text)
        if match and (price_range := _parse_price_match(match, language)):
            first_word_index = folded_text.count(" ", 0, match.start())
            last_word_index = folded_text.count(" ", 0, match.end())
            yield " ".join(words[:first_word_index] + words[last_word_index + 1 :]), price_range


@cache
def _compile_currency_pattern(language: Language) -> re.Pattern[str]:
    currency_names = sorted(language.currencies, key=len, reverse=True)
    return re.compile("|".join([_CURRENCY_SYMBOL_REGEX, *map(re.escape, currency_names)]))


@cache
def compile_price_patterns(language: Language) -> list[re.Pattern[str]]:
    """Compile the language's price templates, in which `LOW` and `HIGH` are placeholders for amounts."""
    low_regex, high_regex = _build_amount_regex("low", language), _build_amount_regex("high", language)
    phrase_regexes = [
        template.replace("LOW", low_regex).replace("HIGH", high_regex) for template in language.price_patterns
    ]
    leading_negators = "|".join(map(re.escape, language.price_negators_before))
    trailing_negators = "|".join(map(re.escape, language.price_negators_after))
    prefix = f"(?:(?P<leading_negator>{leading_negators}) )?" if leading_negators else ""
    suffix = f"(?: (?P<trailing_negator>{trailing_negators}))?" if trailing_negators else ""
    # A phrase consists of whole words, and may end in punctuation.
    return [re.compile(rf"(?<!\S){prefix}{phrase_regex}{suffix}[.,!?]*(?!\S)") for phrase_regex in phrase_regexes]


def _build_amount_regex(group_name: str, language: Language) -> str:
    """Return a regex for a number in the group `group_name`, with an optional currency before or after it."""
    currency = _compile_currency_pattern(language).pattern
    spaced_number = r"\d{1,3}(?: \d{3}){1,2}|" if language.thousands_separator == " " else ""
    number = rf"(?P<{group_name}>{spaced_number}\d[\d.,]{{0,{MAX_AMOUNT_LENGTH - 1}}})(?:,-)?"
    return rf"(?:(?P<{group_name}_before>{currency}) ?)?{number}(?: ?(?P<{group_name}_after>{currency}))?"


def _parse_price_match(match: re.Match[str], language: Language) -> PriceRange | None:
    """Return the price range in `match`, or None if its number is invalid or is no price."""
    groups = match.groupdict()
    currencies = [text for name, text in groups.items() if text and name.endswith(("_before", "_after"))]
    try:
        low, high = _parse_amount(groups.get("low"), language), _parse_amount(groups.get("high"), language)
    except ValueError:
        return None
    if groups.get("leading_negator") or groups.get("trailing_negator"):
        low, high = (high, low) if low is None or high is None else (None, None)
    if currencies:
        currency_code = CURRENCY_SYMBOLS.get(currencies[0]) or language.currencies[currencies[0]]
        return PriceRange(low, high, currency_code, language.code)
    price_range = PriceRange(low, high, None, language.code)
    return price_range if _is_price_without_currency(match, price_range, language) else None


def _is_price_without_currency(match: re.Match[str], price_range: PriceRange, language: Language) -> bool:
    """Return whether the phrase in `match` states a price, and not a size, a quantity, an age or a year."""
    if language.price_cue_words.isdisjoint(match.group().split()):
        return False
    previous_word = match.string[: match.start()].rstrip().rpartition(" ")[2]
    next_word = match.string[match.end() :].lstrip().partition(" ")[0].rstrip(".,!?")
    if previous_word in language.size_words or previous_word[-1:].isdigit():
        return False
    if next_word and match.group()[-1].isdigit():
        # Inside a query, the number may count any noun that follows it: `shelf for over 100 books`.
        is_counted = bool(previous_word) and next_word not in language.prepositions
        is_measured = next_word in language.units or next_word in language.measure_words
        if is_counted or is_measured or not next_word.isalpha():
            return False
    may_be_age = previous_word in language.age_words
    if price_range.high is not None:
        return not may_be_age or price_range.high > MAX_CHILD_AGE
    low = int(price_range.low or 0)
    is_year = low in YEARS and low % ROUND_PRICE_STEP > 0
    return low > MAX_CHILD_AGE and not (may_be_age or is_year)


def _parse_amount(text: str | None, language: Language) -> float | None:
    """Parse `text` with the language's thousands separator."""
    return float(split_words(text.replace(" ", ""), language)[0]) if text else None
