"""The result of parsing one query word, and the cost scale on which parses are compared.

A cost is a negative log probability, so lower is likelier. A word costs about 5 if it is common and about 14 if it is
rare. The cost of a parse is the cost of its words plus a penalty for each transformation of the query word.
"""

from operator import itemgetter
from typing import NamedTuple

# The penalty for each suffix rule that is applied, or for a respelling.
MORPHOLOGY_PENALTY = 2.0
# The penalty for each unit of edit distance in a typo correction.
EDIT_PENALTY = 7.0

# Typo correction is skipped for a word that has a parse of at most this cost.
MAX_CONFIDENT_COST = 15.5
# A word below this cost is common, and is not also parsed as an inflection or a respelling of another word.
MAX_COMMON_WORD_COST = MAX_CONFIDENT_COST - 2 * MORPHOLOGY_PENALTY
# A parse below this cost is at least as likely as a rare word with one typo.
MAX_PLAUSIBLE_COST = MAX_CONFIDENT_COST + EDIT_PENALTY

# An out-of-vocabulary word has a fixed cost up to the base length, and a further cost for each letter beyond it.
UNKNOWN_WORD_COST = 27.0
UNKNOWN_WORD_BASE_LENGTH = 8
UNKNOWN_WORD_COST_PER_LETTER = 1.5

# A word with more letters than this gets only an exact lookup.
MAX_WORD_LENGTH = 40


class WordPart(NamedTuple):
    key: str
    is_foreign: bool  # True for a lexicon key, False for an English word, which is its own translation


class Parse(NamedTuple):
    """One interpretation of a query word. Only a compound has more than one part."""

    cost: float
    match_type: str
    parts: tuple[WordPart, ...]


# The sort key for parses.
get_parse_cost = itemgetter(0)


def compute_unknown_word_cost(word: str) -> float:
    return UNKNOWN_WORD_COST + UNKNOWN_WORD_COST_PER_LETTER * max(0, len(word) - UNKNOWN_WORD_BASE_LENGTH)
