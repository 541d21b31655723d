"""Group a query's tokens into words, numbers and model numbers, regardless of the spaces and hyphens between them."""

from collections.abc import Iterator
from typing import NamedTuple

from xsearch.analysis.analyzer import JOINED_PREFIX
from xsearch.analysis.codes import generate_zero_variants
from xsearch.analysis.letter_sizes import SIZE_BY_SPELLING
from xsearch.analysis.morphology import generate_respellings
from xsearch.analysis.normalizer import is_alphabetic
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, SIZE_UNIT, WORD, Token, merge_number_tokens
from xsearch.query.dictionary import Dictionary
from xsearch.query.parses import UNKNOWN_WORD_COST
from xsearch.query.resources import LanguageResources, TermStatistics

MODEL_NUMBER = "model"
LETTER_SIZE = "letter_size"
# The cost of a number token, on the scale of `Parse.cost`.
NUMBER_COST = 6.0

# The maximum number of tokens that are joined into a code, a glossary key and a dictionary word.
MAX_TOKENS_PER_CODE = 10
MAX_TOKENS_PER_GLOSSARY_KEY = 4
MAX_TOKENS_PER_WORD = 3
# A size word, and a size such as `2x-large`.
MAX_TOKENS_PER_LETTER_SIZE = 4
# The minimum number of characters in a word in which digits stand for letters.
MIN_CHAT_SPELLING_LENGTH = 4

# A segment's kind, its text, and the index of the token after it.
type _SegmentMatch = tuple[str, str, int]


class Segment(NamedTuple):
    kind: str  # WORD, NUMBER, MODEL_NUMBER or LETTER_SIZE
    text: str
    tokens: list[Token]
    is_last: bool = False
    half_typed: bool = False
    follows_comma: bool = False


class Segmenter:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary) -> None:
        self._language = resources.language
        self._glossary = resources.glossary
        self._statistics = resources.statistics
        self._function_words = resources.function_words
        self._dictionary = dictionary
        self._size_words = self._language.size_words | self._language.size_words_after

    def segment_tokens(self, tokens: list[Token], half_typed: bool = False) -> list[Segment]:
        """Return the segments of `tokens` by greedy longest match. `half_typed` is set on the last segment only."""
        tokens, comma_indexes = self._prepare_tokens(tokens)
        has_size_word = any(token.text in self._size_words or token.unit == SIZE_UNIT for token in tokens)
        has_digits = NUMBER in [token.kind for token in tokens]
        segments = []
        start = 0
        while start < len(tokens):
            match = self._match_letter_size(tokens, start) if has_size_word else None
            if has_digits and not match:
                match = self._match_alphanumeric(tokens, start)
            kind, text, end = match or self._match_word(tokens, start, comma_indexes)
            is_last = end == len(tokens)
            segments.append(
                Segment(kind, text, tokens[start:end], is_last, is_last and half_typed, start in comma_indexes)
            )
            start = end
        return segments

    def _prepare_tokens(self, tokens: list[Token]) -> tuple[list[Token], list[int]]:
        """Drop the separators, and merge each number with a size word that follows it.

        Also return the indexes of the remaining tokens that follow a comma.
        """
        result: list[Token] = []
        comma_indexes = []
        for token in tokens:
            if token.kind == SEPARATOR:
                if token.text == ",":
                    comma_indexes.append(len(result))
            elif token.text in self._language.size_words_after and result and _is_plain_number(result[-1]):
                result[-1] = merge_number_tokens(result[-1], token, SIZE_UNIT)
            else:
                result.append(token)
        return result, comma_indexes

    def _match_letter_size(self, tokens: list[Token], start: int) -> _SegmentMatch | None:
        """Match a size word and a letter size at `start`, such as `size XL`. The match's text is the size."""
        for end, text in generate_spans(tokens[: start + MAX_TOKENS_PER_LETTER_SIZE + 1], start):
            # The tokenizer merges the `size 2` of `size 2XL`, so the size word is removed from the text.
            spellings = [text.removeprefix(word) for word in self._language.size_words if text.startswith(word)]
            if tokens[end - 1].text in self._language.size_words_after:
                spellings.append(text.removesuffix(tokens[end - 1].text))
            for spelling in spellings:
                # A single token, such as `sizes`, is an ordinary word.
                if spelling in SIZE_BY_SPELLING and end - start > 1:
                    return LETTER_SIZE, SIZE_BY_SPELLING[spelling], end
        return None

    def _match_alphanumeric(self, tokens: list[Token], start: int) -> _SegmentMatch | None:
        """Match the longest span with digits at `start` that is a glossary key, a model number or a chat spelling."""
        for end, text in generate_spans(tokens, start):
            span = tokens[start:end]
            if len(span) < 2 or is_alphabetic(text):
                continue
            if text in self._glossary:
                return WORD, text, end
            has_spaces = not all(token.is_attached for token in span[1:])
            has_unit = any(token.unit for token in span)
            if self._statistics.get_document_frequency(JOINED_PREFIX + text):
                # `2 4` is not the model number `24`, and the numbers of `20 x 30 cm` match better individually.
                is_number_list = has_spaces and text.isdigit()
                is_size = has_unit and all(token.kind == NUMBER or token.text == "x" for token in span)
                # Joining across spaces would spell out a term that the user did not type.
                is_private = has_spaces and self._statistics.vocabulary.is_private_term(JOINED_PREFIX + text)
                if not (is_number_list or is_size or is_private):
                    return MODEL_NUMBER, text, end
            if not has_spaces and not has_unit and len(text) >= MIN_CHAT_SPELLING_LENGTH:
                # Chat spelling replaces some letters with digits, as in Azerbaijani `4anta` for `çanta`.
                for spelling in generate_respellings(text, self._language):
                    if spelling.isalpha() and self._is_likelier_than_tokens(spelling, span):
                        return WORD, spelling, end
            if not has_spaces and not has_unit:
                for variant in generate_zero_variants(text):
                    if is_public_term(JOINED_PREFIX + variant, self._statistics):
                        return MODEL_NUMBER, variant, end
        return None

    def _match_word(self, tokens: list[Token], start: int, comma_indexes: list[int]) -> _SegmentMatch:
        """Match the longest span at `start` that forms one word (`regen jas` is `regenjas`), or else one token."""
        first_token = tokens[start]
        match = (first_token.kind, first_token.text, start + 1)
        if first_token.kind != WORD:
            return match
        word = first_token.text
        for end in range(start + 2, min(len(tokens), start + MAX_TOKENS_PER_GLOSSARY_KEY) + 1):
            if tokens[end - 1].kind != WORD or end - 1 in comma_indexes:
                break
            word += tokens[end - 1].text
            if word in self._glossary or (
                end - start <= MAX_TOKENS_PER_WORD
                and self._should_join_tokens(tokens[start:end], word, start == 0, end - start == len(tokens))
            ):
                match = (WORD, word, end)
        return match

    def _should_join_tokens(
        self, span: list[Token], joined_word: str, starts_query: bool, is_whole_query: bool
    ) -> bool:
        """Return whether `joined_word` is a likelier interpretation than the separate tokens of `span`."""
        if span[0].text in self._language.negators_before:
            # Dutch `niet machine` is a stapler, because a query does not consist of a negation alone.
            return is_whole_query and self._dictionary.is_lexicon_word(joined_word)
        texts = [token.text for token in span]
        if all(map(self._dictionary.get_parses, texts)):
            # Known words are joined only into a lexicon word, and only if none of them is a function word.
            # The first word of the query is exempt from the second condition.
            has_function_word = not self._function_words.isdisjoint(texts[1:] if starts_query else texts)
            if has_function_word or not self._dictionary.is_lexicon_word(joined_word):
                return False
        return self._is_likelier_than_tokens(joined_word, span)

    def _is_likelier_than_tokens(self, word: str, span: list[Token]) -> bool:
        return self._dictionary.get_lowest_public_cost(word) < self._sum_token_costs(span)

    def _sum_token_costs(self, tokens: list[Token]) -> float:
        """Return the total cost of `tokens` as separate words and numbers."""
        get_lowest_cost = self._dictionary.get_lowest_cost
        return sum(
            NUMBER_COST if token.kind == NUMBER else min(get_lowest_cost(token.text), UNKNOWN_WORD_COST)
            for token in tokens
        )


def is_public_term(term: str, statistics: TermStatistics) -> bool:
    return bool(statistics.get_document_frequency(term)) and not statistics.vocabulary.is_private_term(term)


def _is_plain_number(token: Token) -> bool:
    return token.kind == NUMBER and not token.unit


def generate_spans(tokens: list[Token], start: int) -> Iterator[tuple[int, str]]:
    """Yield the end index and the concatenated text of each span of tokens from `start`, longest first.

    A span must begin and end at a space or at a boundary of the query.
    """
    if tokens[start].is_attached:
        return
    for end in range(min(len(tokens), start + MAX_TOKENS_PER_CODE), start, -1):
        if end == len(tokens) or not tokens[end].is_attached:
            yield end, "".join([token.raw for token in tokens[start:end]])
