"""Select the words of a lexicon that a shop must not suggest, although a query may contain them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from distill.corpus import Pair
from xsearch.lexicon.lexicon import Translations

# Dictionaries list these words, but a shop must never display one as the translation of a customer's query.
SLURS = frozenset(Path(__file__).with_name("slurs.txt").read_text("utf-8").split())
OFFENSIVE_WORDS = SLURS | frozenset(Path(__file__).with_name("vulgar_words.txt").read_text("utf-8").split())
# A word such as Dutch `doos` (box) has an offensive sense too, but below this fraction of its weight.
MIN_OFFENSIVE_FRACTION = 0.25
# A source with at least this fraction of the highest weight counts as shop vocabulary.
MIN_SHOP_WEIGHT_FRACTION = 0.6


def select_shop_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    min_weight = MIN_SHOP_WEIGHT_FRACTION * max((pair.weight for pair in pairs), default=0)
    return [pair for pair in pairs if pair.weight >= min_weight]


def find_unsuggested_words(
    words: Collection[str], pairs: Sequence[Pair], direct_entries: Mapping[str, Translations]
) -> set[str]:
    """Return those of `words` that are offensive, or that only a general source such as a dictionary has."""
    shop_words = {word for pair in select_shop_pairs(pairs) for word in pair.foreign_words}
    return {word for word in words if word not in shop_words or _is_offensive(direct_entries.get(word, {}))}


def _is_offensive(counts: Translations) -> bool:
    offensive_count = sum(count for english, count in counts.items() if not OFFENSIVE_WORDS.isdisjoint(english.split()))
    return offensive_count > MIN_OFFENSIVE_FRACTION * sum(counts.values())
