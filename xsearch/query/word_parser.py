"""List the parses of one query word: as a known word, an inflection, a respelling, a compound, a typo or a prefix."""

import math
from functools import lru_cache

from xsearch.lexicon.real_words import is_frequent_word, is_real_word
from xsearch.query.decompounder import Decompounder
from xsearch.query.dictionary import WORD_CACHE_SIZE, Dictionary
from xsearch.query.match_types import UNKNOWN
from xsearch.query.parses import (
    MAX_COMMON_WORD_COST,
    MAX_CONFIDENT_COST,
    MAX_PLAUSIBLE_COST,
    MAX_WORD_LENGTH,
    Parse,
    WordPart,
    compute_unknown_word_cost,
    get_parse_cost,
)
from xsearch.query.resources import LanguageResources
from xsearch.query.spell_checker import MAX_EDIT_DISTANCE, SpellChecker

# A shorter word is corrected by one edit at most.
MIN_WORD_LENGTH_FOR_TWO_EDITS = 8
# A typo can be a rare word by coincidence. A rare word that no lexicon has is therefore corrected to a lexicon
# word up to this cost, which is that of one edit of a common word.
MAX_REAL_WORD_CORRECTION_COST = 18.0
# Without the `half_typed` option, an unknown last word of this length may still be a prefix, at this penalty.
COMPLETION_PENALTY = 2.5
MIN_COMPLETED_PREFIX_LENGTH = 3


class WordParser:
    """Parses the words of one language. `get_parses` returns cached lists, which the caller must not modify."""

    def __init__(self, resources: LanguageResources, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self._language = resources.language
        self._statistics = resources.statistics
        self._glossary = resources.glossary
        self.decompounder = Decompounder(resources, dictionary)
        self.spell_checker = SpellChecker(resources, dictionary)
        self.get_parses = lru_cache(maxsize=WORD_CACHE_SIZE)(self._parse_word)

    def _parse_word(self, word: str, is_last: bool = False) -> list[Parse]:
        """Return the parses of `word` in ascending order of cost. One of them always has the type `UNKNOWN`.

        `is_last` says that `word` ends the query.
        """
        parses = list(self.dictionary.get_parses(word))
        has_exact_parse = bool(self.dictionary.get_exact_parses(word))
        if len(word) <= MAX_WORD_LENGTH:
            # A word in the catalog is never split or corrected, because it may be a brand or a model name.
            if self._statistics.vocabulary.get_cost(word) == math.inf:
                self._add_fallback_parses(parses, word, has_exact_parse)
            may_be_prefix = is_last and not has_exact_parse and len(word) >= MIN_COMPLETED_PREFIX_LENGTH
            if may_be_prefix and not is_real_word(word):
                parses += self.spell_checker.generate_completions(word, COMPLETION_PENALTY)
        parses.append(Parse(compute_unknown_word_cost(word), UNKNOWN, (WordPart(word, False),)))
        return sorted(parses, key=get_parse_cost)

    def _add_fallback_parses(self, parses: list[Parse], word: str, has_exact_parse: bool) -> None:
        """Append respellings, compound splits and typo corrections to `parses`, the sorted dictionary parses."""
        is_common = has_exact_parse and parses[0].cost < MAX_COMMON_WORD_COST
        if not is_common and not self.dictionary.is_lexicon_word(word):
            parses += self.dictionary.select_derived_parses(word, self.spell_checker.find_respellings(word))
        is_real = is_real_word(word)
        if not has_exact_parse:
            # Many names can be split into rare words by coincidence.
            max_cost = MAX_PLAUSIBLE_COST if is_real else math.inf
            splits = [parse for parse in self.decompounder.get_parses(word) if parse.cost < max_cost]
            parses += self.dictionary.select_derived_parses(word, splits)
        lowest_cost = min(map(get_parse_cost, parses), default=math.inf)
        if lowest_cost > MAX_CONFIDENT_COST and not is_real:
            allow_two_edits = len(word) >= MIN_WORD_LENGTH_FOR_TWO_EDITS and lowest_cost >= MAX_PLAUSIBLE_COST
            parses += self.spell_checker.generate_corrections(word, MAX_EDIT_DISTANCE if allow_two_edits else 1)
        elif lowest_cost > MAX_CONFIDENT_COST and not has_exact_parse and not is_frequent_word(word):
            corrections = self.spell_checker.generate_corrections(word, 1)
            parses += [
                parse
                for parse in corrections
                if parse.parts[0].is_foreign and parse.cost <= MAX_REAL_WORD_CORRECTION_COST
            ]
        if not parses and not self.dictionary.is_real_english_word(word):
            parses += self.decompounder.split_unknown_modifier(word)

    def is_known_word(self, word: str) -> bool:
        """Return whether `word` is a real word, a glossary term, or in the lexicon or the catalog."""
        return word in self._glossary or is_real_word(word) or bool(self.dictionary.get_exact_parses(word))

    def has_plausible_parse(self, word: str) -> bool:
        """Return whether `word` has a dictionary or compound parse that costs less than `MAX_PLAUSIBLE_COST`."""
        parses = self.dictionary.get_parses(word)
        if not parses and self._language.has_compounds and len(word) <= MAX_WORD_LENGTH:
            parses = self.decompounder.get_parses(word)
        return any(parse.cost < MAX_PLAUSIBLE_COST for parse in parses)
