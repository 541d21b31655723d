"""Derive the other forms in which a product code may be typed: its parts, and other numbers of leading zeros."""

import re
from collections.abc import Iterator

from xsearch.analysis.analyzer import CODE_PART_PREFIX
from xsearch.analysis.language import ENGLISH
from xsearch.analysis.normalizer import fold_text

# A shorter part of a code, in characters, is likely to be an ordinary number or size.
MIN_CODE_PART_LENGTH = 5
# A code with more runs of letters or digits is a hash or a URL, whose parts have no meaning.
MAX_RUNS_PER_CODE = 6
# A shorter code, in characters, is likely to equal another one that has other leading zeros.
MIN_ZERO_VARIANT_LENGTH = 4
MAX_ADDED_ZEROS = 2
# A GTIN has 8 to 14 digits, and may be padded with zeros to the longest of these lengths.
MIN_GTIN_LENGTH = 8
MAX_GTIN_LENGTH = 14

_RUN_PATTERN = re.compile(r"\d+|[^\W\d_]+")
_DIGITS_PATTERN = re.compile(r"\d+")


def create_code_part_terms(code: str) -> list[str]:
    """Return the terms for the parts of `code` that have a digit: `BP-77420-F` gives `~bp77420` and `~77420`."""
    runs = _RUN_PATTERN.findall(fold_text(code, ENGLISH))
    if len(runs) > MAX_RUNS_PER_CODE:
        return []
    parts = [
        "".join(runs[start : start + count]) for count in range(1, len(runs)) for start in range(len(runs) - count + 1)
    ]
    return [CODE_PART_PREFIX + part for part in parts if len(part) >= MIN_CODE_PART_LENGTH and not part.isalpha()]


def generate_zero_variants(code: str) -> Iterator[str]:
    """Yield the codes that differ from the alphanumeric `code` in the leading zeros of one of its numbers."""
    if len(code) < MIN_ZERO_VARIANT_LENGTH or not code.isalnum():
        return
    for match in _DIGITS_PATTERN.finditer(code):
        digits, significant_digits = match.group(), match.group().lstrip("0")
        max_length = len(digits) + MAX_ADDED_ZEROS
        if len(digits) >= MIN_GTIN_LENGTH:
            max_length = max(max_length, MAX_GTIN_LENGTH)
        for length in range(len(significant_digits) or 1, max_length + 1):
            variant = code[: match.start()] + significant_digits.zfill(length) + code[match.end() :]
            if variant != code and len(variant) >= MIN_ZERO_VARIANT_LENGTH:
                yield variant
