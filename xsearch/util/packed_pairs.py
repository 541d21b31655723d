"""Pairs of non-negative 32-bit integers, each packed in one int64, which NumPy sorts much faster than two columns."""

import numpy as np

from xsearch.util.arrays import Ints

LOW_BIT_COUNT = 32
LOW_BITS = (1 << LOW_BIT_COUNT) - 1


def pack_pairs(high: Ints, low: Ints) -> Ints:
    """Return integers that sort by `high`, and then by `low`."""
    pairs = np.left_shift(high, LOW_BIT_COUNT, dtype=np.int64)
    pairs |= low
    return pairs


def unpack_high(pairs: Ints) -> Ints:
    return pairs >> LOW_BIT_COUNT


def unpack_low(pairs: Ints) -> Ints:
    return pairs & LOW_BITS
