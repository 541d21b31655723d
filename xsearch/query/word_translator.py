"""Translate one query word to English without its context, from the glossary or from its parses in the lexicon."""

import math
from functools import lru_cache
from typing import NamedTuple

from xsearch.analysis.morphology import compute_phonetic_key, generate_base_forms
from xsearch.analysis.normalizer import romanize_word
from xsearch.lexicon.lexicon import Translations
from xsearch.lexicon.real_words import is_real_word
from xsearch.query.completer import Completion
from xsearch.query.dictionary import WORD_CACHE_SIZE
from xsearch.query.match_types import COMPOUND, EXACT, GLOSSARY, NEGATED, UNKNOWN
from xsearch.query.parses import MAX_WORD_LENGTH, Parse, WordPart
from xsearch.query.resources import LanguageResources
from xsearch.query.senses import (
    SUFFIX_NEGATION_WEIGHT,
    SenseDisambiguator,
    is_in_catalog,
    merge_translations,
    negate_senses,
)
from xsearch.query.translated_query import Concept
from xsearch.query.word_parser import WordParser

# A parse is discarded if its cost exceeds that of the best parse by this much.
PARSE_COST_MARGIN = 4.0
# Scales the translations of an alternative parse, in addition to its relative likelihood.
ALTERNATIVE_PARSE_WEIGHT = 0.5
# The weight of the English sense of a foreign word that is also an English word.
ENGLISH_HOMOGRAPH_WEIGHT = 0.04

# A cognate is a catalog word with a similar phonetic key. Its weight is COGNATE_WEIGHT * similarity ** exponent.
COGNATE_WEIGHT = 0.2
COGNATE_SIMILARITY_EXPONENT = 4
MIN_COGNATE_SIMILARITY_PERCENT = 75
# The minimum for a correctly spelled word, whose difference from the cognate cannot be due to typos.
MIN_REAL_WORD_COGNATE_SIMILARITY_PERCENT = 87
MIN_COGNATE_LENGTH = 5

# The minimum number of letters before a negating suffix.
MIN_NEGATED_STEM_LENGTH = 2


class TranslatedWord(NamedTuple):
    """One query word after segmentation, decompounding and spelling correction."""

    key: str  # the normalized form, from which phrase keys are built
    concept: Concept | None  # None for a function word


class WordTranslator:
    """Translates the words of one language. `translate_word` returns cached lists, which the caller must not modify."""

    def __init__(self, resources: LanguageResources, parser: WordParser, disambiguator: SenseDisambiguator) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._glossary = resources.glossary
        self._statistics = resources.statistics
        self._function_words = resources.function_words
        self._get_translations = resources.get_translations
        self._parser = parser
        self._dictionary = parser.dictionary
        self._disambiguator = disambiguator
        self.translate_word = lru_cache(maxsize=WORD_CACHE_SIZE)(self._translate_word)

    def _translate_word(self, word: str, is_last: bool = False) -> list[TranslatedWord]:
        """Return the translation of `word`: one item for each part of a compound, and otherwise a single item."""
        if self._glossary and (glossary_translations := self._look_up_glossary(word)):
            return [TranslatedWord(word, self._disambiguator.create_concept(word, (), GLOSSARY, glossary_translations))]
        if word in self._function_words:
            return [TranslatedWord(word, None)]
        if not self._dictionary.get_exact_parses(word) and (negation := self._translate_negating_suffix(word)):
            return [TranslatedWord(word, negation)]

        parses = self._parser.get_parses(word, is_last)
        best_parse = _select_best_parse(parses)
        if len(best_parse.parts) > 1:
            return [TranslatedWord(part.key, self._translate_compound_part(part)) for part in best_parse.parts]
        part = best_parse.parts[0]
        translations = self._merge_parse_translations(best_parse, parses)
        return [TranslatedWord(part.key, self._create_word_concept(word, part, best_parse.match_type, translations))]

    def translate_completions(self, prefix: str, completions: list[Completion]) -> list[TranslatedWord]:
        """Return the unfinished word `prefix` as one concept, whose senses are those of the ranked `completions`."""
        *modifiers, part = completions[0].parse.parts
        translations: dict[str, float] = {}
        for completion in completions:
            if list(completion.parse.parts[:-1]) == modifiers:
                merge_translations(translations, completion.score_by_english, 1 / completions[0].score)
        source_words = (part.key,) if part.is_foreign else ()
        surface_form = prefix.removeprefix("".join(modifier.key for modifier in modifiers))
        concept = self._disambiguator.create_concept(
            surface_form, source_words, completions[0].parse.match_type, translations
        )
        words = [TranslatedWord(modifier.key, self._translate_compound_part(modifier)) for modifier in modifiers]
        return [*words, TranslatedWord(part.key, concept._replace(is_unfinished=True))]

    def _look_up_glossary(self, word: str) -> Translations:
        """Return the glossary's translations of `word`, or else those of its first base form that has an entry."""
        for form in (word, *generate_base_forms(word, self._language)):
            if form in self._glossary:
                return self._glossary[form]
        return {}

    def _merge_parse_translations(self, best_parse: Parse, parses: list[Parse]) -> Translations:
        """Return the translations of `best_parse` and, with lower weights, those of the other single-part `parses`."""
        best_part = best_parse.parts[0]
        translations = dict(self._get_translations(best_part))
        # The catalog prior would promote a correction that is less likely than an unknown word.
        if best_parse.match_type == UNKNOWN:
            return translations
        # A name in another spelling, such as `сони`, is not also an inflection of a common word.
        if (
            best_parse.match_type == EXACT
            and best_part.is_foreign
            and self._is_transcription(best_part.key, translations)
        ):
            parses = [parse for parse in parses if parse.match_type == EXACT]
        for parse in parses:
            if parse is best_parse or len(parse.parts) > 1 or parse.match_type == UNKNOWN:
                continue
            if parse.match_type == EXACT and best_part.is_foreign:
                merge_translations(translations, self._get_translations(parse.parts[0]), ENGLISH_HOMOGRAPH_WEIGHT)
            elif parse.cost < best_parse.cost + PARSE_COST_MARGIN:
                relative_likelihood = math.exp(min(best_parse.cost - parse.cost, 0))
                weight_factor = ALTERNATIVE_PARSE_WEIGHT * relative_likelihood
                merge_translations(translations, self._get_translations(parse.parts[0]), weight_factor)
        return translations

    def _is_transcription(self, word: str, translations: Translations) -> bool:
        phonetic_key = compute_phonetic_key(romanize_word(word, self._language))
        return len(translations) == 1 and compute_phonetic_key(next(iter(translations))) == phonetic_key

    def _translate_compound_part(self, part: WordPart) -> Concept:
        return self._create_word_concept(part.key, part, COMPOUND, self._get_translations(part))

    def _create_word_concept(
        self, surface_form: str, part: WordPart, match_type: str, translations: Translations
    ) -> Concept:
        """Return the concept for `translations`, with the cognates of `part` if its best sense is not in the catalog.

        Many loanwords differ from the English word only in spelling.
        """
        source_words = (part.key,) if part.is_foreign else ()
        concept = self._disambiguator.create_concept(surface_form, source_words, match_type, translations)
        if self._lexicon is None or part.key in self._glossary or is_in_catalog(concept.senses[0], self._statistics):
            return concept
        # An English word or name is no loanword with a changed spelling.
        if not part.is_foreign and self._dictionary.is_real_english_word(part.key):
            return concept
        # Nor is a word that the lexicon translates to itself, such as a brand.
        if part.is_foreign and part.key in translations:
            return concept
        cognates = self._find_cognates(part.key)
        if not cognates:
            return concept
        translations = cognates | dict(translations)
        return self._disambiguator.create_concept(surface_form, concept.source_words, match_type, translations)

    def _find_cognates(self, word: str) -> dict[str, float]:
        """Return the catalog words whose phonetic key is similar to that of `word`, with their translation weights."""
        if not MIN_COGNATE_LENGTH <= len(word) <= MAX_WORD_LENGTH:
            return {}
        if is_real_word(word) or self._dictionary.is_lexicon_word(word):
            min_similarity = MIN_REAL_WORD_COGNATE_SIMILARITY_PERCENT
        else:
            min_similarity = MIN_COGNATE_SIMILARITY_PERCENT
        similarities = self._statistics.vocabulary.find_phonetic_matches(
            romanize_word(word, self._language), min_similarity
        )
        return {
            cognate: COGNATE_WEIGHT * similarity**COGNATE_SIMILARITY_EXPONENT
            for cognate, similarity in similarities.items()
        }

    def _translate_negating_suffix(self, word: str) -> Concept | None:
        """Return a negated concept if `word` is a known word with a negating suffix, like `notenvrij` (nut-free)."""
        for suffix in self._language.negating_suffixes:
            stem = word.removesuffix(suffix)
            if stem == word or len(stem) < MIN_NEGATED_STEM_LENGTH:
                continue
            if stem_parses := self._dictionary.get_public_parses(stem):
                part = stem_parses[0].parts[0]
                return self.negate_concept(self._translate_compound_part(part), part.key, word)
        return None

    def negate_concept(self, concept: Concept, key: str, surface_form: str) -> Concept:
        """Return an exclusion of `concept`, whose lexicon key is `key`. `surface_form` includes the negator."""
        translations = negate_senses(concept.senses, self._statistics)
        if self._lexicon is not None:
            # The lexicon may list the negated word itself, such as `suikervrij` for `suiker`.
            for suffix in self._language.negating_suffixes:
                suffixed_translations = self._get_translations(WordPart(key + suffix, is_foreign=True))
                merge_translations(translations, suffixed_translations, SUFFIX_NEGATION_WEIGHT)
        return self._disambiguator.create_concept(surface_form, (), NEGATED, translations)._replace(is_exclusion=True)


def _select_best_parse(parses: list[Parse]) -> Parse:
    """Return the first of the sorted `parses`, except that an exact foreign parse overrides an exact English one.

    A word of the query's language thus keeps that language's sense even if it is also a common English word.
    """
    first_parse = parses[0]
    if first_parse.match_type == EXACT:
        max_cost = first_parse.cost + PARSE_COST_MARGIN
        for parse in parses:
            if parse.match_type == EXACT and parse.parts[0].is_foreign and parse.cost < max_cost:
                return parse
    return first_parse
