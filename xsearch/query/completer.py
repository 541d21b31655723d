"""Rank the words that an unfinished word may become, by their frequency, the earlier words and the catalog."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.morphology import generate_respellings
from xsearch.lexicon.fuzzy import generate_first_letter_edits
from xsearch.lexicon.real_words import is_real_word
from xsearch.query.cooccurrence import Cooccurrences, TermCounts
from xsearch.query.dictionary import WORD_CACHE_SIZE
from xsearch.query.match_types import COMPLETED, UNKNOWN
from xsearch.query.parses import EDIT_PENALTY, MAX_PLAUSIBLE_COST, MAX_WORD_LENGTH, Parse, WordPart, get_parse_cost
from xsearch.query.resources import LanguageResources
from xsearch.query.spell_checker import GLOSSARY_TERM_COST
from xsearch.query.translated_query import Concept
from xsearch.query.word_parser import WordParser

PREFIX_CACHE_SIZE = 1 << 12
CONTEXT_PREFIX_CACHE_SIZE = 1 << 9
# The lexicon's completions are examined in order of frequency, until this many have a translation in the catalog.
MAX_LEXICON_COMPLETIONS = 12
MAX_EXAMINED_LEXICON_WORDS = 60
# Of this many, the likeliest after the earlier words are added.
MAX_EXAMINED_WORDS_IN_CONTEXT = 600
MAX_COMPLETIONS_FROM_CONTEXT = 8
MAX_CATALOG_COMPLETIONS = 6
MAX_RESPELLED_PREFIXES = 4
MAX_PARSES_AS_TYPED = 4
MAX_TRANSLATIONS_PER_COMPLETION = 4
# A prefix of fewer words than this may also be misspelled.
MIN_COMPLETIONS_OF_CORRECT_PREFIX = 3
MIN_MODIFIER_LENGTH = 3
MIN_CORRECTED_PREFIX_LENGTH = 5
# In letters, from a typo to the first letter that shows it.
MAX_TYPO_DISTANCE = 2

# These are on the scale of `Parse.cost`. The first favors the word as typed, which may be complete.
COMPLETION_PENALTY = 1.5
RESPELLING_PENALTY = 2.0
PHRASE_BONUS = 3.0
# A completion's score is the product of its probability in the language and its translation's in the catalog. The
# two are correlated, so each is raised to a power below 1.
WORD_PROBABILITY_EXPONENT = 0.7
CATALOG_PROBABILITY_EXPONENT = 0.6
# In the second probability, the weight of one product that has the translation but not the earlier words, relative
# to all the products that have them.
BACKGROUND_PRODUCT_WEIGHT = 1e-5
# Multiplies that probability if a title has the translation directly after that of the previous word.
BIGRAM_FACTOR = 3.0
# The document frequency that is assumed for a translation which no product has.
MISSING_TERM_FREQUENCY = 0.01

_get_score = attrgetter("score")


class _Translation(NamedTuple):
    english: str
    terms: tuple[str, ...]
    weight: float
    document_frequency: float


class Completion(NamedTuple):
    parse: Parse  # it has several parts if the last part of a compound is completed
    score: float  # comparable only among the completions of one word
    score_by_english: dict[str, float]  # for the translations of the last part
    is_in_catalog: bool  # whether a product has a translation, together with the earlier words


class Completer:
    def __init__(self, resources: LanguageResources, parser: WordParser, cooccurrences: Cooccurrences | None) -> None:
        self._resources = resources
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._parser = parser
        self._dictionary = parser.dictionary
        self._cooccurrences = cooccurrences
        self.find_completions = lru_cache(maxsize=PREFIX_CACHE_SIZE)(self._find_completions)
        self._get_best_term_ids = lru_cache(maxsize=CONTEXT_PREFIX_CACHE_SIZE)(self._list_best_term_ids)
        self.get_lowest_cost = lru_cache(maxsize=PREFIX_CACHE_SIZE)(self._compute_lowest_cost)
        self._get_translations = lru_cache(maxsize=WORD_CACHE_SIZE)(self._list_translations)

    def rank_completions(self, prefix: str, context: Sequence[Concept], previous_key: str = "") -> list[Completion]:
        """Return the readings of `prefix`, the likeliest first. They include its parses as a complete word.

        `context` has the concepts of the earlier words, the last of which has the lexicon key `previous_key`.
        """
        parses = self.find_completions(prefix)
        has_few_completions = len(parses) < MIN_COMPLETIONS_OF_CORRECT_PREFIX
        if not parses and self._language.has_compounds:
            parses = parses + list(self._generate_compound_completions(prefix))
        # Typo correction is slow, and an unfinished word is one edit from many.
        typed_parses = self._parser.get_parses(prefix) if has_few_completions else self._dictionary.get_parses(prefix)
        parses = parses + [parse for parse in typed_parses[:MAX_PARSES_AS_TYPED] if parse.match_type != UNKNOWN]
        if all(parse.cost > MAX_PLAUSIBLE_COST for parse in parses) and not is_real_word(prefix):
            parses += self._generate_corrected_completions(prefix)

        counts = self._count_terms(context)
        if counts:
            parses += [parse for parse in self._find_completions_in_context(prefix, counts) if parse not in parses]
        previous_terms = context[-1].senses[0].terms[-1:] if context else ()
        completions = [self._score_parse(parse, counts, previous_key, previous_terms) for parse in parses]
        # A word whose translations are all stop words has no score.
        return sorted(filter(_get_score, completions), key=_get_score, reverse=True)

    def _score_parse(
        self, parse: Parse, counts: TermCounts | None, previous_key: str, previous_terms: tuple[str, ...]
    ) -> Completion:
        part = parse.parts[-1]
        is_phrase = bool(previous_key) and previous_key + parse.parts[0].key in self._dictionary.lexicon_keys
        word_score = math.exp(-WORD_PROBABILITY_EXPONENT * (parse.cost - PHRASE_BONUS * is_phrase))
        if len(parse.parts) > 1:
            previous_terms = tuple(item.terms[-1] for item in self._get_translations(parse.parts[-2])[:1])
        score_by_english, is_in_catalog = {}, False
        for english, terms, weight, document_frequency in self._get_translations(part):
            probability = BACKGROUND_PRODUCT_WEIGHT * max(document_frequency, MISSING_TERM_FREQUENCY)
            # The products of the earlier words all have those words, but nobody types them twice.
            if counts and self._cooccurrences and document_frequency and not counts.query_terms.issuperset(terms):
                fraction = counts.get_fraction(self._cooccurrences.get_term_ids(terms))
                probability += fraction
                is_in_catalog = is_in_catalog or fraction > 0
            if previous_terms and self._statistics.get_bigram_frequency(previous_terms[0], terms[0]):
                probability *= BIGRAM_FACTOR
            score_by_english[english] = word_score * weight * probability**CATALOG_PROBABILITY_EXPONENT
            is_in_catalog = is_in_catalog or (counts is None and document_frequency > 0)
        return Completion(parse, max(score_by_english.values(), default=0.0), score_by_english, is_in_catalog)

    def _find_completions(self, prefix: str) -> list[Parse]:
        """Return the words that extend `prefix` and that the catalog has or has a translation of, by cost."""
        if len(prefix) > MAX_WORD_LENGTH:
            return []
        parses = list(self._generate_lexicon_completions(prefix, COMPLETION_PENALTY))
        if len(parses) < MIN_COMPLETIONS_OF_CORRECT_PREFIX:
            for spelling in generate_respellings(prefix, self._language)[:MAX_RESPELLED_PREFIXES]:
                parses += self._generate_lexicon_completions(spelling, COMPLETION_PENALTY + RESPELLING_PENALTY)
        for word in self._statistics.vocabulary.find_completions(prefix, MAX_CATALOG_COMPLETIONS):
            parses += self._dictionary.look_up_english_word(word, COMPLETION_PENALTY, COMPLETED)
        for term in self._parser.spell_checker.find_glossary_completions(prefix):
            parses.append(Parse(GLOSSARY_TERM_COST + COMPLETION_PENALTY, COMPLETED, (WordPart(term, False),)))
        return sorted([parse for parse in parses if self._is_in_catalog(parse.parts[0])], key=get_parse_cost)

    def _find_completions_in_context(self, prefix: str, counts: TermCounts) -> list[Parse]:
        """Return the completions whose best translation is the most frequent in the products of the earlier words."""
        score_by_word = {
            word: word_score * counts.get_fraction(term_ids)
            for word, word_score, term_ids in self._get_best_term_ids(prefix)
            if term_ids[-1] in counts.count_by_term_id
        }
        words = nlargest(
            MAX_COMPLETIONS_FROM_CONTEXT, filter(score_by_word.get, score_by_word), score_by_word.__getitem__
        )
        look_up = self._dictionary.look_up_foreign_word
        return [parse for word in words for parse in look_up(word, COMPLETION_PENALTY, COMPLETED)]

    def _list_best_term_ids(self, prefix: str) -> list[tuple[str, float, tuple[int, ...]]]:
        """Return each frequent completion, its probability's power, and the term ids of its best translation."""
        lexicon, cooccurrences = self._lexicon, self._cooccurrences
        if lexicon is None or cooccurrences is None:
            return []
        return [
            (
                word,
                math.exp(-WORD_PROBABILITY_EXPONENT * lexicon.foreign.get_cost(word)),
                cooccurrences.get_term_ids(terms),
            )
            for word in lexicon.foreign.find_completions(prefix, MAX_EXAMINED_WORDS_IN_CONTEXT)
            if (terms := extract_terms(lexicon.get_best_translation(word)))
        ]

    def _generate_lexicon_completions(self, prefix: str, penalty: float) -> Iterator[Parse]:
        if self._lexicon is None:
            return
        words = self._lexicon.foreign.find_completions(prefix, MAX_EXAMINED_LEXICON_WORDS)
        sold_words = (word for word in words if self._is_in_catalog(WordPart(word, True)))
        for word in islice(sold_words, MAX_LEXICON_COMPLETIONS):
            yield from self._dictionary.look_up_foreign_word(word, penalty, COMPLETED)

    def _generate_compound_completions(self, prefix: str) -> Iterator[Parse]:
        """Yield the compounds whose modifier is a known word at the start of `prefix`."""
        for position in range(min(len(prefix), MAX_WORD_LENGTH) - 1, MIN_MODIFIER_LENGTH - 1, -1):
            modifier = self._parser.decompounder.parse_modifier(prefix[:position])
            for head in self.find_completions(prefix[position:]) if modifier else ():
                if modifier and head.parts[0].is_foreign:
                    yield Parse(modifier.cost + head.cost, COMPLETED, modifier.parts + head.parts)

    def _generate_corrected_completions(self, prefix: str) -> Iterator[Parse]:
        """Yield the completions of the prefixes that are one edit from `prefix`, which starts no word."""
        if self._lexicon is None or not MIN_CORRECTED_PREFIX_LENGTH <= len(prefix) <= MAX_WORD_LENGTH:
            return
        vocabulary = self._lexicon.foreign
        valid_length = next(
            length for length in range(len(prefix), -1, -1) if not length or vocabulary.has_prefix(prefix[:length])
        )
        # The typo is at the first letter that no word has there, or shortly before it.
        for position in range(max(1, valid_length - MAX_TYPO_DISTANCE), min(valid_length + 1, len(prefix))):
            edits = generate_first_letter_edits(prefix[position:])
            for corrected_prefix in filter(vocabulary.has_prefix, [prefix[:position] + edit for edit in edits]):
                yield from self._generate_lexicon_completions(corrected_prefix, COMPLETION_PENALTY + EDIT_PENALTY)

    def _compute_lowest_cost(self, prefix: str) -> float:
        """Return about the cost of the best of `find_completions(prefix)`, but examine far fewer words."""
        parses = list(islice(self._generate_lexicon_completions(prefix, COMPLETION_PENALTY), 1))
        for word in self._statistics.vocabulary.find_completions(prefix, 1):
            parses += self._dictionary.look_up_english_word(word, COMPLETION_PENALTY, COMPLETED)
        return min(map(get_parse_cost, parses or self.find_completions(prefix)), default=math.inf)

    def score_phrases(self, keys: Sequence[str], context: Sequence[Concept]) -> list[Completion]:
        """Return a completion for each of the lexicon's phrases `keys`, which count as equally frequent."""
        counts = self._count_terms(context)
        return [self._score_parse(Parse(0.0, COMPLETED, (WordPart(key, True),)), counts, "", ()) for key in keys]

    def _count_terms(self, context: Sequence[Concept]) -> TermCounts | None:
        concepts = tuple(concept for concept in context if not concept.negated_terms)
        return self._cooccurrences.count_terms(concepts) if self._cooccurrences and concepts else None

    def _is_in_catalog(self, part: WordPart) -> bool:
        return any(translation.document_frequency for translation in self._get_translations(part))

    def _list_translations(self, part: WordPart) -> list[_Translation]:
        """A translation that only a private column has counts as absent, so that no completion reveals it."""
        statistics, translations = self._statistics, []
        for english, weight in islice(self._resources.get_translations(part).items(), MAX_TRANSLATIONS_PER_COMPLETION):
            if terms := extract_terms(english):
                frequency = min(map(statistics.get_document_frequency, terms))
                if frequency and len(terms) > 1:
                    frequency = min(frequency, 1 + statistics.get_bigram_frequency(*terms[-2:]))
                is_private = bool(frequency) and any(map(statistics.vocabulary.is_private_term, terms))
                translations.append(_Translation(english, terms, weight, 0.0 if is_private else frequency))
        return translations
