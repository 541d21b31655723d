"""Find the known words that a misspelled or incomplete query word may stand for."""

from collections.abc import Iterator
from functools import cached_property

from xsearch.analysis.morphology import compute_phonetic_key, generate_respellings
from xsearch.analysis.normalizer import romanize_word
from xsearch.lexicon.vocabulary import Vocabulary
from xsearch.query.dictionary import Dictionary
from xsearch.query.match_types import COMPLETED, CORRECTED, RESPELLED
from xsearch.query.parses import EDIT_PENALTY, MORPHOLOGY_PENALTY, Parse, WordPart
from xsearch.query.resources import LanguageResources

MAX_EDIT_DISTANCE = 2
# Shorter words are not corrected.
MIN_CORRECTED_WORD_LENGTH = 4
# Replaces the edit penalty if the correction has the same phonetic key as the query word.
PHONETIC_MATCH_PENALTY = 3.5
# Transposed, doubled and omitted letters are the most frequent typos, and a wrong first letter is rare.
FREQUENT_TYPO_BONUS = 1.5
FIRST_LETTER_TYPO_PENALTY = 1.5
# The penalty for correcting a word of at most `MAX_SHORT_WORD_LENGTH` letters.
SHORT_WORD_TYPO_PENALTY = 1.0
MAX_SHORT_WORD_LENGTH = 4
# The cost of a glossary term as a correction. It is that of a common word, because the shop expects the term.
GLOSSARY_TERM_COST = 7.0

# If no respelling is a known word, suffix rules are applied to this many of them.
MAX_INFLECTED_RESPELLINGS = 8
MAX_COMPLETIONS_PER_VOCABULARY = 4


class SpellChecker:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._glossary = resources.glossary
        self._dictionary = dictionary

    @cached_property
    def _glossary_terms(self) -> Vocabulary:
        return Vocabulary.from_counts(dict.fromkeys(self._glossary, 1))

    def find_respellings(self, word: str) -> list[Parse]:
        """Return the parses of `word` under the language's respelling rules, such as `sh` for Azerbaijani `ş`."""
        dictionary = self._dictionary
        spellings = generate_respellings(word, self._language)
        parses = []
        for spelling in filter(dictionary.lexicon_keys.__contains__, spellings):
            parses += dictionary.look_up_foreign_word(spelling, MORPHOLOGY_PENALTY, RESPELLED)
        # A Latin name may be spelled in the language's own alphabet.
        for spelling in [romanize_word(word, self._language)] if self._language.romanizations else spellings:
            if dictionary.is_public_catalog_word(spelling):
                parses += dictionary.look_up_english_word(spelling, MORPHOLOGY_PENALTY, RESPELLED)
        if not parses:
            for spelling in spellings[:MAX_INFLECTED_RESPELLINGS]:
                parses += dictionary.generate_inflected_parses(spelling, MORPHOLOGY_PENALTY)
        return parses

    def generate_corrections(self, word: str, max_distance: int) -> Iterator[Parse]:
        """Yield a parse for each catalog, glossary or lexicon word within `max_distance` edits of `word`.

        A catalog word with the same phonetic key as `word` is accepted up to `MAX_EDIT_DISTANCE`.
        """
        if len(word) < MIN_CORRECTED_WORD_LENGTH:
            return
        dictionary = self._dictionary
        phonetic_key = compute_phonetic_key(word)
        for correction, distance in self._statistics.vocabulary.find_fuzzy_matches(word, MAX_EDIT_DISTANCE):
            if compute_phonetic_key(correction) == phonetic_key:
                yield from dictionary.look_up_english_word(correction, PHONETIC_MATCH_PENALTY, CORRECTED)
            elif distance <= max_distance:
                penalty = _compute_typo_penalty(word, correction, distance)
                yield from dictionary.look_up_english_word(correction, penalty, CORRECTED)
        for term, distance in self.find_glossary_terms(word, max_distance):
            cost = GLOSSARY_TERM_COST + _compute_typo_penalty(word, term, distance)
            yield Parse(cost, CORRECTED, (WordPart(term, is_foreign=False),))
        if self._lexicon is not None:
            for correction, distance in self._lexicon.foreign.find_fuzzy_matches(word, max_distance):
                penalty = _compute_typo_penalty(word, correction, distance)
                yield from dictionary.look_up_foreign_word(correction, penalty, CORRECTED)

    def find_glossary_terms(self, word: str, max_distance: int) -> list[tuple[str, int]]:
        """Return (lookup key, edit distance) for the glossary terms within `max_distance` edits of `word`."""
        return self._glossary_terms.find_fuzzy_matches(word, max_distance) if self._glossary else []

    def find_glossary_completions(self, prefix: str) -> list[str]:
        return self._glossary_terms.find_completions(prefix, MAX_COMPLETIONS_PER_VOCABULARY) if self._glossary else []

    def generate_completions(self, prefix: str, penalty: float) -> Iterator[Parse]:
        """Yield a parse for each of the most frequent catalog and lexicon words that start with `prefix`."""
        for completion in self._statistics.vocabulary.find_completions(prefix, MAX_COMPLETIONS_PER_VOCABULARY):
            yield from self._dictionary.look_up_english_word(completion, penalty, COMPLETED)
        if self._lexicon is not None:
            for completion in self._lexicon.foreign.find_completions(prefix, MAX_COMPLETIONS_PER_VOCABULARY):
                yield from self._dictionary.look_up_foreign_word(completion, penalty, COMPLETED)


def _compute_typo_penalty(word: str, correction: str, distance: int) -> float:
    penalty = EDIT_PENALTY * distance
    word_letters, correction_letters = set(word), set(correction)
    is_omission = len(correction) > len(word) and word_letters <= correction_letters
    if is_omission or word_letters == correction_letters:
        penalty -= FREQUENT_TYPO_BONUS
    if word[0] != correction[0]:
        penalty += FIRST_LETTER_TYPO_PENALTY
    if len(word) <= MAX_SHORT_WORD_LENGTH:
        penalty += SHORT_WORD_TYPO_PENALTY
    return penalty
