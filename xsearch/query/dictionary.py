"""Look a query word up in the lexicon and the English vocabularies, unchanged or with its suffixes removed."""

import math
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache

from xsearch.analysis.analyzer import stem_word
from xsearch.analysis.language import ENGLISH_CODE
from xsearch.analysis.morphology import generate_base_forms
from xsearch.lexicon.real_words import is_real_word, load_english_vocabulary, load_real_words
from xsearch.query.match_types import EXACT, INFLECTED
from xsearch.query.parses import (
    MAX_COMMON_WORD_COST,
    MAX_CONFIDENT_COST,
    MAX_WORD_LENGTH,
    MORPHOLOGY_PENALTY,
    Parse,
    WordPart,
    get_parse_cost,
)
from xsearch.query.resources import LanguageResources, TermStatistics

WORD_CACHE_SIZE = 1 << 15
# The penalty for an English word in a query of another language.
LOANWORD_PENALTY = 1.5
# The penalties for an English word that is in the catalog only in another inflection, or not at all.
STEM_MATCH_PENALTY = 1.0
NOT_IN_CATALOG_PENALTY = 5.0
# Above this cost, an English word such as `van` is no likelier in a query than the foreign function word.
MAX_COMMON_ENGLISH_WORD_COST = 8.0
# The cost of a real English word that the lexicons lack, which is about that of their rarest words.
RARE_ENGLISH_WORD_COST = 13.0
# A base form with fewer letters than this often matches an unrelated word, so each missing letter is penalized.
MIN_RELIABLE_STEM_LENGTH = 4
SHORT_STEM_PENALTY_PER_LETTER = 2.0


class EnglishCostModel:
    """The cost of English words for one catalog. All languages share it, because each has English loanwords."""

    def __init__(self, statistics: TermStatistics) -> None:
        self._statistics = statistics
        # The cost of a word regardless of the catalog.
        self.compute_general_cost = load_english_vocabulary().get_cost
        self.get_cost = lru_cache(maxsize=WORD_CACHE_SIZE)(self._compute_cost)

    def _compute_cost(self, word: str, allow_stem_match: bool) -> float:
        """Return the cost of `word`, which is infinite if it is not known as English."""
        general_cost = self.compute_general_cost(word)
        catalog_cost = self._statistics.vocabulary.get_cost(word)
        if catalog_cost < math.inf:
            # Every word of a small catalog has a high relative frequency, so the general cost is averaged in.
            return (catalog_cost + min(general_cost, MAX_CONFIDENT_COST)) / 2
        if allow_stem_match and self._statistics.get_document_frequency(stem_word(word)):
            return min(general_cost, MAX_CONFIDENT_COST) + STEM_MATCH_PENALTY
        return general_cost + NOT_IN_CATALOG_PENALTY


class Dictionary:
    """The known words of one language: its lexicon keys, and English words.

    `get_exact_parses`, `get_parses` and `get_public_parses` return cached lists, which the caller must not modify.
    """

    def __init__(self, resources: LanguageResources, english_costs: EnglishCostModel) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._english_costs = english_costs
        self._loanword_penalty = 0.0 if self._lexicon is None else LOANWORD_PENALTY
        self.lexicon_keys: Container[str] = () if self._lexicon is None else self._lexicon.foreign.trie
        self.get_exact_parses = lru_cache(maxsize=WORD_CACHE_SIZE)(self._find_exact_parses)
        self.get_parses = lru_cache(maxsize=WORD_CACHE_SIZE)(self._find_parses)

    def _find_exact_parses(self, word: str) -> list[Parse]:
        return self.look_up_foreign_word(word, 0, EXACT) + self.look_up_english_word(word, 0, EXACT)

    def _find_parses(self, word: str) -> list[Parse]:
        """Return the exact and inflected parses of `word`, in ascending order of cost."""
        parses = list(self.get_exact_parses(word))
        # A common lexicon word needs no suffix rules: its entry already includes the translations of its base form.
        is_common = bool(parses) and parses[0].parts[0].is_foreign and parses[0].cost < MAX_COMMON_WORD_COST
        if self._lexicon is not None and len(word) <= MAX_WORD_LENGTH and not is_common:
            parses += self.select_derived_parses(word, self.generate_inflected_parses(word, 0))
        return sorted(parses, key=get_parse_cost)

    def select_derived_parses(self, word: str, parses: Iterable[Parse]) -> Iterable[Parse]:
        """Return those of `parses`, which are inflections, respellings or splits, that may replace `word`.

        If `word` is a real English word or name that the catalog lacks, a foreign parse must be likelier even without
        `NOT_IN_CATALOG_PENALTY`. Otherwise any brand that the shop does not sell could lose to a coincidence.
        """
        is_known_locally = self.is_lexicon_word(word) or self._statistics.vocabulary.contains_word(word)
        if is_known_locally or not self.is_real_english_word(word):
            return parses
        general_cost = min(self._english_costs.compute_general_cost(word), RARE_ENGLISH_WORD_COST)
        max_cost = general_cost + self._loanword_penalty
        return [parse for parse in parses if parse.cost < max_cost or _is_english_split(parse)]

    def get_public_parses(self, word: str) -> list[Parse]:
        """Return `get_parses(word)`, but treat `word` as absent from the catalog if it is private.

        Use this for a word that the user did not type as such: a part of a query word, a join or a respelling.
        """
        parses = self.get_parses(word)
        if not parses or not self._statistics.vocabulary.is_private_word(word):
            return parses
        english_parts = (WordPart(word, False),)
        parses = [parse for parse in parses if parse.parts != english_parts]
        cost = self._english_costs.compute_general_cost(word) + NOT_IN_CATALOG_PENALTY + self._loanword_penalty
        if cost < math.inf:
            parses.append(Parse(cost, EXACT, english_parts))
        return sorted(parses, key=get_parse_cost)

    def get_lowest_public_cost(self, word: str) -> float:
        """Return the cost of the best of `get_public_parses(word)`, or infinity if there is none."""
        parses = self.get_public_parses(word)
        return parses[0].cost if parses else math.inf

    def get_lowest_cost(self, word: str) -> float:
        """Return the cost of the best exact or inflected parse of `word`, or infinity if it has none."""
        parses = self.get_parses(word)
        return parses[0].cost if parses else math.inf

    def is_public_catalog_word(self, word: str) -> bool:
        vocabulary = self._statistics.vocabulary
        return vocabulary.get_cost(word) < math.inf and not vocabulary.is_private_word(word)

    def is_common_english_word(self, word: str) -> bool:
        return self._english_costs.compute_general_cost(word) <= MAX_COMMON_ENGLISH_WORD_COST

    def is_real_english_word(self, word: str) -> bool:
        """Return whether `word` is a correctly spelled English word or name, regardless of the catalog."""
        if word in load_real_words(ENGLISH_CODE):
            return True
        # A brand that is rare in general English may be known from English shop queries and another language's list.
        return self._english_costs.compute_general_cost(word) < math.inf and is_real_word(word)

    def is_lexicon_word(self, word: str) -> bool:
        """Return whether the lexicon lists `word` as a single word, as opposed to the key of a phrase."""
        return self._lexicon is not None and self._lexicon.foreign.get_cost(word) < math.inf

    def look_up_foreign_word(self, word: str, penalty: float, match_type: str) -> list[Parse]:
        """Return the parse of `word` as a lexicon word, or an empty list if it is not one."""
        cost = math.inf if self._lexicon is None else self._lexicon.foreign.get_cost(word)
        return [Parse(cost + penalty, match_type, (WordPart(word, True),))] if cost < math.inf else []

    def look_up_english_word(self, word: str, penalty: float, match_type: str) -> list[Parse]:
        """Return the parse of `word` as an English word, or an empty list if it is not one."""
        cost = self._english_costs.get_cost(word, match_type == EXACT) + penalty + self._loanword_penalty
        return [Parse(cost, match_type, (WordPart(word, False),))] if cost < math.inf else []

    def generate_inflected_parses(self, word: str, base_penalty: float) -> Iterator[Parse]:
        """Yield a parse for each base form of `word` that is in the lexicon or in the catalog."""
        vocabulary = self._statistics.vocabulary
        for base_form, rule_count in generate_base_forms(word, self._language).items():
            if base_form not in self.lexicon_keys and not vocabulary.contains_word(base_form):
                continue
            short_stem_penalty = SHORT_STEM_PENALTY_PER_LETTER * max(0, MIN_RELIABLE_STEM_LENGTH - len(base_form))
            penalty = base_penalty + rule_count * MORPHOLOGY_PENALTY + short_stem_penalty
            yield from self.look_up_foreign_word(base_form, penalty, INFLECTED)
            # An English catalog word can have a suffix of the query's language.
            is_reliable_stem = MIN_RELIABLE_STEM_LENGTH <= len(base_form) < len(word)
            if is_reliable_stem and self.is_public_catalog_word(base_form):
                yield from self.look_up_english_word(base_form, penalty + MORPHOLOGY_PENALTY, INFLECTED)


def _is_english_split(parse: Parse) -> bool:
    """Return whether `parse` has several parts and all are English, as in `rain coat` for `raincoat`."""
    return len(parse.parts) > 1 and not any(part.is_foreign for part in parse.parts)
