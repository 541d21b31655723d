"""Split a compound word into a modifier and a head: `hondenriem` is `hond` (dog), the interfix `en` and `riem`."""

from collections.abc import Iterator
from functools import lru_cache

from xsearch.query.dictionary import Dictionary
from xsearch.query.match_types import COMPOUND
from xsearch.query.parses import MORPHOLOGY_PENALTY, Parse, WordPart, compute_unknown_word_cost, get_parse_cost
from xsearch.query.resources import LanguageResources

COMPOUND_CACHE_SIZE = 1 << 13
MAX_SPLITS_PER_WORD = 3

# In a language with compounds the penalty is negative, because the parts co-occur more often than by chance.
COMPOUND_SPLIT_PENALTY = -1.0
# In any other language, a split means that the user omitted a space.
MISSING_SPACE_PENALTY = 1.0
INTERFIX_PENALTY_PER_LETTER = 0.7
SHORT_PART_PENALTY_BY_LENGTH = {2: 3.0, 3: 1.0}
# Subtracted from the cost of an unknown word if it ends in a known head.
KNOWN_HEAD_BONUS = 3.0

# The minimum number of letters in the parts of a compound.
MIN_MODIFIER_LENGTH = 2
MIN_HEAD_LENGTH = 3
# The minimum for a modifier that the lexicon lists only with a suffix.
MIN_STEM_MODIFIER_LENGTH = 4
# The minimums for a compound whose modifier is unknown.
MIN_UNKNOWN_MODIFIER_LENGTH = 3
MIN_HEAD_LENGTH_AFTER_UNKNOWN_MODIFIER = 5


class Decompounder:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._dictionary = dictionary
        self._split_penalty = COMPOUND_SPLIT_PENALTY if self._language.has_compounds else MISSING_SPACE_PENALTY
        self.get_parses = lru_cache(maxsize=COMPOUND_CACHE_SIZE)(self._find_best_split)

    def _find_best_split(self, word: str, max_splits: int = MAX_SPLITS_PER_WORD) -> list[Parse]:
        """Return the best parse of `word` as two or more known words, or an empty list if it has none."""
        if not max_splits:
            return []
        parses = []
        for position in self._find_split_positions(word):
            prefix, remainder = word[:position], word[position:]
            modifier = self.parse_modifier(prefix)
            if modifier is None:
                continue
            heads = self._dictionary.get_public_parses(remainder) or self.get_parses(remainder, max_splits - 1)
            if not heads:
                continue
            head = heads[0]
            length_penalty = SHORT_PART_PENALTY_BY_LENGTH.get(len(prefix), 0.0)
            length_penalty += SHORT_PART_PENALTY_BY_LENGTH.get(len(remainder), 0.0)
            cost = modifier.cost + head.cost + self._split_penalty + length_penalty
            parses.append(Parse(cost, COMPOUND, modifier.parts + head.parts))
        return sorted(parses, key=get_parse_cost)[:1]

    def parse_modifier(self, prefix: str) -> Parse | None:
        """Return the best parse of `prefix` as the first part of a compound, with its interfix if any."""
        parses = [
            parse
            for interfix in self._language.compound_interfixes
            if prefix.endswith(interfix) and len(prefix) - len(interfix) >= MIN_MODIFIER_LENGTH
            for parse in self._generate_modifier_parses(prefix.removesuffix(interfix), interfix)
        ]
        return min(parses, key=get_parse_cost, default=None)

    def _find_split_positions(self, word: str) -> list[int]:
        """Return the positions in `word` at which a known modifier ends, with its interfix if any, ascending."""
        known_prefixes = list(self._statistics.vocabulary.find_prefixes(word))
        if self._lexicon is not None:
            known_prefixes += self._lexicon.foreign.find_prefixes(word)
        positions = {
            len(prefix) + len(interfix)
            for prefix in known_prefixes
            for interfix in self._language.compound_interfixes
            if word.startswith(prefix + interfix)
        }
        max_position = len(word) - MIN_HEAD_LENGTH
        if self._language.has_compounds:
            lexicon_keys = self._dictionary.lexicon_keys
            stem_ends = range(MIN_STEM_MODIFIER_LENGTH, max_position + 1)
            for suffix in self._language.added_suffixes:
                positions.update(end for end in stem_ends if word[:end] + suffix in lexicon_keys)
        return sorted(position for position in positions if MIN_MODIFIER_LENGTH <= position <= max_position)

    def _generate_modifier_parses(self, modifier: str, interfix: str) -> Iterator[Parse]:
        """Yield the parses of `modifier`, the first part of a compound, where `interfix` follows it."""
        language, dictionary = self._language, self._dictionary
        can_be_english = not interfix and modifier not in language.stop_words
        if can_be_english and dictionary.is_public_catalog_word(modifier):
            yield from dictionary.look_up_english_word(modifier, 0, COMPOUND)
        yield from dictionary.look_up_foreign_word(modifier, INTERFIX_PENALTY_PER_LETTER * len(interfix), COMPOUND)
        if language.has_compounds and not interfix and len(modifier) >= MIN_STEM_MODIFIER_LENGTH:
            # The lexicon may list only a suffixed form of the modifier, such as the infinitive of a verb.
            for suffix in language.added_suffixes:
                yield from dictionary.look_up_foreign_word(modifier + suffix, MORPHOLOGY_PENALTY, COMPOUND)

    def split_unknown_modifier(self, word: str) -> list[Parse]:
        """Return a parse of `word` as an unknown modifier and the longest known head, or an empty list.

        The head alone still identifies the product type.
        """
        if not self._language.has_compounds:
            return []
        max_position = len(word) - MIN_HEAD_LENGTH_AFTER_UNKNOWN_MODIFIER
        for position in range(MIN_UNKNOWN_MODIFIER_LENGTH, max_position + 1):
            heads = self._dictionary.get_public_parses(word[position:])
            if heads and heads[0].parts[0].is_foreign:
                parts = (WordPart(word[:position], False), *heads[0].parts)
                return [Parse(compute_unknown_word_cost(word) - KNOWN_HEAD_BONUS, COMPOUND, parts)]
        return []
