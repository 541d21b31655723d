"""Compute the cost of a query under one language's vocabulary, on the scale of `Parse.cost`. Lower is likelier."""

import math
from functools import lru_cache

from xsearch.analysis.analyzer import extract_terms, stem_word
from xsearch.analysis.language import list_language_codes
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, WORD, Token
from xsearch.query.completer import Completer
from xsearch.query.dictionary import WORD_CACHE_SIZE
from xsearch.query.parses import Parse
from xsearch.query.resources import LanguageResources
from xsearch.query.segmenter import NUMBER_COST, Segmenter
from xsearch.query.word_parser import WordParser

# The maximum cost of a reserved word, which is a function word or a glossary key, and of a short one.
RESERVED_WORD_COST = 5.0
SHORT_RESERVED_WORD_COST = 6.0
MAX_SHORT_RESERVED_WORD_LENGTH = 2
# The penalty for a foreign word whose best translation is not in the catalog.
TRANSLATION_NOT_IN_CATALOG_PENALTY = 3.0
MAX_SCORED_PARSES_PER_WORD = 3


class LanguageScorer:
    def __init__(
        self, resources: LanguageResources, parser: WordParser, segmenter: Segmenter, completer: Completer
    ) -> None:
        self.distinctive_letters = _find_distinctive_letters(resources)
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._glossary = resources.glossary
        self._function_words = resources.function_words
        self._parser = parser
        self._dictionary = parser.dictionary
        self._segmenter = segmenter
        self._completer = completer
        self._get_exact_word_cost = lru_cache(maxsize=WORD_CACHE_SIZE)(self._compute_exact_word_cost)
        self._get_word_cost = lru_cache(maxsize=WORD_CACHE_SIZE)(self._compute_word_cost)

    def compute_exact_cost(self, tokens: list[Token]) -> float:
        """Return the cost of `tokens` by exact lookup only. It is infinite if any word has no exact match."""
        total_cost = 0.0
        for token in tokens:
            if token.kind != SEPARATOR and total_cost < math.inf:
                total_cost += NUMBER_COST if token.kind == NUMBER else self._get_exact_word_cost(token.text)
        return total_cost

    def compute_cost(self, tokens: list[Token], use_all_parses: bool = False) -> float:
        """Return the cost of `tokens` after segmentation.

        By default only exact and inflected parses count, and the cost is infinite if a word has neither.
        `use_all_parses` adds respellings, compounds, typo corrections and completions.
        """
        total_cost = 0.0
        for segment in self._segmenter.segment_tokens(tokens):
            text = segment.text
            if segment.kind != WORD:
                total_cost += NUMBER_COST * len(segment.tokens)
            elif text in self._glossary or text in self._function_words:
                total_cost += min(_get_reserved_word_cost(text), self._dictionary.get_lowest_cost(text))
            else:
                total_cost += self._get_word_cost(text, segment.is_last, use_all_parses)
        return total_cost

    def compute_prefix_cost(self, tokens: list[Token], use_all_parses: bool = False) -> float:
        """Return the result of `compute_cost`, or a lower cost if the last word is an unfinished one."""
        cost = self.compute_cost(tokens, use_all_parses)
        start_cost = self.compute_cost(tokens[:-1], use_all_parses)
        return min(cost, start_cost + self._get_completion_cost(tokens)) if start_cost < cost else cost

    def compute_typo_cost(self, tokens: list[Token], half_typed: bool) -> float:
        """Return the cost of `tokens` over all parses, which is always finite."""
        return (self.compute_prefix_cost if half_typed else self.compute_cost)(tokens, use_all_parses=True)

    def count_unknown_words(self, tokens: list[Token], half_typed: bool) -> int:
        """Return the number of words that are neither known, nor an inflection, compound or prefix of known words."""
        if half_typed and self._get_completion_cost(tokens) < math.inf:
            tokens = tokens[:-1]
        words = [segment.text for segment in self._segmenter.segment_tokens(tokens) if segment.kind == WORD]
        return sum(
            self._get_exact_word_cost(word) == math.inf and not self._parser.has_plausible_parse(word) for word in words
        )

    def _get_completion_cost(self, tokens: list[Token]) -> float:
        return self._completer.get_lowest_cost(tokens[-1].text) if tokens and tokens[-1].kind == WORD else math.inf

    def list_function_words(self, tokens: list[Token]) -> list[str]:
        return [token.text for token in tokens if token.text in self._function_words]

    def is_common_catalog_word(self, word: str) -> bool:
        """Return whether `word` is a common English content word that the catalog has."""
        is_content_word = word not in self._function_words and bool(extract_terms(word))
        return (
            is_content_word
            and self._dictionary.is_common_english_word(word)
            and bool(self._statistics.get_document_frequency(stem_word(word)))
        )

    def _compute_exact_word_cost(self, word: str) -> float:
        cost = min(map(self._compute_parse_cost, self._dictionary.get_exact_parses(word)), default=math.inf)
        if word in self._glossary or word in self._function_words:
            return min(cost, _get_reserved_word_cost(word))
        return cost

    def _compute_word_cost(self, word: str, is_last: bool, use_all_parses: bool) -> float:
        parses = self._parser.get_parses(word, is_last) if use_all_parses else self._dictionary.get_parses(word)
        return min(map(self._compute_parse_cost, parses[:MAX_SCORED_PARSES_PER_WORD]), default=math.inf)

    def _compute_parse_cost(self, parse: Parse) -> float:
        """Return the cost of `parse`, with a penalty if the best translation of its head is not in the catalog.

        For example, Dutch `boot` (boat) is less likely than English `boot` if the catalog has no boats.
        """
        head = parse.parts[-1]
        if self._lexicon is not None and head.is_foreign:
            terms = extract_terms(self._lexicon.get_best_translation(head.key))
            if not all(map(self._statistics.get_document_frequency, terms)):
                return parse.cost + TRANSLATION_NOT_IN_CATALOG_PENALTY
        return parse.cost


def _get_reserved_word_cost(word: str) -> float:
    return SHORT_RESERVED_WORD_COST if len(word) <= MAX_SHORT_RESERVED_WORD_LENGTH else RESERVED_WORD_COST


def _find_distinctive_letters(resources: LanguageResources) -> frozenset[str]:
    """Return the letters that the language's rules list or, for an added language, its lexicon's non-ASCII letters."""
    language = resources.language
    if resources.lexicon is None or language.distinctive_letters or language.code in list_language_codes():
        return language.distinctive_letters
    return frozenset(letter for letter in resources.lexicon.foreign.letters if not letter.isascii())
