"""Detect a query's language: score the query against each language's vocabulary and select the lowest cost."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from xsearch.analysis.language import ENGLISH, ENGLISH_CODE, Language
from xsearch.analysis.tokenizer import NUMBER, Token, tokenize
from xsearch.query.language_scorer import LanguageScorer
from xsearch.query.pipeline import Pipelines

# Bonuses, which are subtracted from a language's cost.
DISTINCTIVE_LETTER_BONUS = 8.0  # the query has a letter that only this language uses
PREFERRED_LANGUAGE_BONUS = 5.0
ENGLISH_BONUS = 0.5
# The penalty for converting a query to the layout or alphabet of a language that is neither detected nor preferred.
CONVERTED_QUERY_PENALTY = 2.0

# Above these costs, a language may match the words only by coincidence, so detection continues with its next stage.
MAX_EXACT_COST_PER_TOKEN = 13.0
MAX_INFLECTED_COST_PER_TOKEN = 14.0
MAX_PREFIX_COST_PER_TOKEN = 16.0

type _CostFunction = Callable[[LanguageScorer, list[Token]], float]
type _Stage = tuple[_CostFunction, float]

# The cost function and the threshold of each stage. Most queries are decided by the first, which is the fastest.
_EXACT_STAGE: _Stage = (LanguageScorer.compute_exact_cost, MAX_EXACT_COST_PER_TOKEN)
_INFLECTED_STAGE: _Stage = (LanguageScorer.compute_cost, MAX_INFLECTED_COST_PER_TOKEN)
_PREFIX_STAGE: _Stage = (LanguageScorer.compute_prefix_cost, MAX_PREFIX_COST_PER_TOKEN)


class QueryInput(NamedTuple):
    text: str
    half_typed: bool = False
    preferred_language: str | None = None


class Detection(NamedTuple):
    language: str
    tokens: list[Token]
    has_unknown_word: bool = False


class _Candidate(NamedTuple):
    code: str
    scorer: LanguageScorer
    tokens: list[Token]
    bonus: float
    has_distinctive_letter: bool


class LanguageDetector:
    def __init__(self, pipelines: Pipelines, languages: Mapping[str, Language]) -> None:
        """`languages` are those to choose from, by code. They must include English. Ties go to the earlier one."""
        self._pipelines = pipelines
        self._languages = languages
        self._own_alphabet_codes = [code for code, language in self._languages.items() if language.has_own_alphabet]

    def detect_language(self, query: QueryInput) -> Detection:
        """Return the likeliest language of `query`. Only the languages that its letters allow are loaded."""
        letters = set(query.text + query.text.lower())
        native_codes = [
            code
            for code in self._own_alphabet_codes
            if not self._languages[code].distinctive_letters.isdisjoint(letters)
        ]
        favored_codes = [code for code in self._languages if code in native_codes or code == query.preferred_language]
        if native_codes:
            # The exact stage would lose an inflected word to a coincidence in the preferred language.
            stage = _PREFIX_STAGE if query.half_typed else _INFLECTED_STAGE
            if best := _select_candidate(self._create_candidates(favored_codes, query, letters), *stage):
                return Detection(best.code, best.tokens)

        codes = [code for code in self._languages if code in favored_codes or code not in self._own_alphabet_codes]
        candidates = self._create_candidates(codes, query, letters)
        has_unknown_word = False
        for stage in _select_stages(query, candidates[0].tokens):
            if best := _select_candidate(candidates, *stage):
                break
        else:
            best, has_unknown_word = _select_candidate_with_typos(candidates, query.half_typed)
        if not best.has_distinctive_letter and self._drops_english_word(best, query.text):
            return Detection(ENGLISH_CODE, tokenize(query.text, ENGLISH))
        return Detection(best.code, best.tokens, has_unknown_word)

    def convert_input(self, query: QueryInput, detection: Detection, typed_text: str) -> str | None:
        """Return `typed_text` in another layout or alphabet, if that is likelier than `detection`.

        `query.text` is `typed_text` without its price and intent phrases.
        """
        for code in self._own_alphabet_codes:
            if not (detection.has_unknown_word or code == query.preferred_language):
                continue
            converter = self._pipelines[code].input_converter
            if conversion := converter.convert_text(query.text, query.half_typed):
                scorer = self._pipelines[detection.language].scorer
                max_cost = scorer.compute_typo_cost(detection.tokens, query.half_typed)
                if code not in (query.preferred_language, detection.language):
                    max_cost -= CONVERTED_QUERY_PENALTY
                    max_cost -= PREFERRED_LANGUAGE_BONUS if detection.language == query.preferred_language else 0
                if conversion.cost < min(max_cost, MAX_PREFIX_COST_PER_TOKEN * len(detection.tokens)):
                    return (converter.convert_text(typed_text, query.half_typed) or conversion).text
        return None

    def _create_candidates(self, codes: Sequence[str], query: QueryInput, letters: set[str]) -> list[_Candidate]:
        candidates = []
        for code in codes:
            scorer = self._pipelines[code].scorer
            has_distinctive_letter = not scorer.distinctive_letters.isdisjoint(letters)
            bonus = DISTINCTIVE_LETTER_BONUS if has_distinctive_letter else 0.0
            if code == query.preferred_language:
                bonus += PREFERRED_LANGUAGE_BONUS
            tokens = tokenize(query.text, self._languages[code])
            if code == ENGLISH_CODE:
                bonus += ENGLISH_BONUS
            candidates.append(_Candidate(code, scorer, tokens, bonus, has_distinctive_letter))
        return candidates

    def _drops_english_word(self, candidate: _Candidate, text: str) -> bool:
        """Return whether the query is valid English, and the candidate would drop one of its content words.

        For example, the `men` of `men jacket` is a stop word in Azerbaijani.
        """
        dropped_words = candidate.scorer.list_function_words(candidate.tokens)
        is_content_word = self._pipelines[ENGLISH_CODE].scorer.is_common_catalog_word
        return any(map(is_content_word, dropped_words)) and self.has_only_english_words(text)

    def has_only_english_words(self, text: str) -> bool:
        return self._pipelines[ENGLISH_CODE].scorer.compute_exact_cost(tokenize(text, ENGLISH)) < math.inf


def _select_stages(query: QueryInput, tokens: list[Token]) -> list[_Stage]:
    if query.half_typed:
        return [_PREFIX_STAGE]
    # Only segmentation reads a digit as a letter, as in `4anta`.
    has_attached_digit = any(first.kind == NUMBER and second.is_attached for first, second in pairwise(tokens))
    return [_INFLECTED_STAGE] if has_attached_digit else [_EXACT_STAGE, _INFLECTED_STAGE]


def _select_candidate(
    candidates: list[_Candidate], compute_cost: _CostFunction, max_token_cost: float
) -> _Candidate | None:
    """Return the candidate with the lowest cost, or None if that exceeds `max_token_cost` per token."""
    costs = [compute_cost(candidate.scorer, candidate.tokens) - candidate.bonus for candidate in candidates]
    best_cost = min(costs)
    best = candidates[costs.index(best_cost)]
    return best if best_cost <= max_token_cost * len(best.tokens) else None


def _select_candidate_with_typos(candidates: list[_Candidate], half_typed: bool) -> tuple[_Candidate, bool]:
    """Return the candidate with the lowest cost over all parses, and whether it lacks a word of the query.

    Fuzzy matching is slow, so only the languages with the fewest unknown words are scored.
    """
    unknown_counts = {
        candidate.code: candidate.scorer.count_unknown_words(candidate.tokens, half_typed) for candidate in candidates
    }
    # A distinctive letter offsets one unknown word.
    net_counts = [unknown_counts[candidate.code] - candidate.has_distinctive_letter for candidate in candidates]
    finalists = [candidate for candidate, count in zip(candidates, net_counts, strict=True) if count == min(net_counts)]
    best = finalists[0]
    if len(finalists) > 1:
        best = min(finalists, key=lambda item: item.scorer.compute_typo_cost(item.tokens, half_typed) - item.bonus)
    return best, unknown_counts[best.code] > 0
