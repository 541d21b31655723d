"""The letter sizes of clothing, and the spellings in which queries and products write them."""

from functools import cache

from xsearch.analysis.analyzer import JOINED_PREFIX, stem_word

MEDIUM_SIZE = "m"

# Hyphens are omitted, because `X-Large` is also indexed as `xlarge`.
_SPELLINGS_BY_SIZE = {
    "xxs": ("xxs", "2xs", "xxsmall"),
    "xs": ("xs", "xsmall", "extra small"),
    "s": ("s", "small"),
    "m": ("m", "medium"),
    "l": ("l", "large"),
    "xl": ("xl", "xlarge", "extra large"),
    "xxl": ("xxl", "2xl", "xxlarge", "2xlarge"),
    "xxxl": ("xxxl", "3xl", "xxxlarge", "3xlarge"),
    "4xl": ("4xl", "xxxxl", "4xlarge"),
    "5xl": ("5xl", "xxxxxl", "5xlarge"),
}
SIZE_BY_SPELLING = {
    spelling.replace(" ", ""): size for size, spellings in _SPELLINGS_BY_SIZE.items() for spelling in spellings
}


@cache
def list_size_terms(size: str) -> tuple[tuple[str, ...], ...]:
    """Return the index terms of each spelling of `size`."""
    return tuple(
        (JOINED_PREFIX + spelling,) if spelling[0].isdigit() else tuple(map(stem_word, spelling.split()))
        for spelling in _SPELLINGS_BY_SIZE[size]
    )


def list_containing_sizes(size: str) -> list[str]:
    """Return the sizes with a spelling that may include one of `size`: `Extra Large` for `L`, `2XL` for `XL`."""
    return [
        other
        for other, spellings in _SPELLINGS_BY_SIZE.items()
        if other != size and any(spelling.endswith(size) for spelling in spellings)
    ]
