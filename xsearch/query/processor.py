"""Run the stages of query processing: price extraction, language detection, segmentation, translation and encoding."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE, Language
from xsearch.analysis.normalizer import is_combining_mark, replace_lookalikes
from xsearch.analysis.tokenizer import Token, tokenize
from xsearch.encoders.student import Student
from xsearch.index.directory import IndexDirectory
from xsearch.index.document_analyzer import MIN_SYMBOL_ANALYZER_VERSION, read_analyzer_version
from xsearch.index.generation import Generation
from xsearch.index.glossary import Glossary
from xsearch.query.code_finder import find_code_terms
from xsearch.query.corrections import replace_words
from xsearch.query.encoder import QueryEncoder
from xsearch.query.language_detector import Detection, LanguageDetector, QueryInput
from xsearch.query.languages import IndexLanguages
from xsearch.query.match_types import CORRECTED
from xsearch.query.pipeline import Catalog, LanguagePipeline, Pipelines
from xsearch.query.price_parser import PriceRange, extract_price_range
from xsearch.query.processed_query import ProcessedQuery
from xsearch.query.request import SearchRequest, validate_query
from xsearch.query.resources import TermStatistics
from xsearch.query.rewriter import QueryRewriter
from xsearch.query.word_translator import TranslatedWord
from xsearch.util.arrays import Floats
from xsearch.util.errors import XSearchError


class ParsedQuery(NamedTuple):
    """A query before its translation."""

    original_text: str
    converted_text: str  # `original_text` in the keyboard layout and the alphabet that the user meant
    input: QueryInput  # without the price and intent phrases
    price_range: PriceRange | None
    pipeline: LanguagePipeline
    tokens: list[Token]


class QueryProcessor:
    def __init__(
        self,
        directory: IndexDirectory,
        generation: Generation,
        statistics: TermStatistics,
        students: Sequence[Student],
    ) -> None:
        """`students` override the students in `directory`, which in turn override the bundled ones."""
        self._index_languages = IndexLanguages(directory, generation.manifest, students)
        self.students = self._index_languages.students
        self.languages = self._index_languages.rules
        self.encoder = QueryEncoder(generation, self.students, statistics)
        self.compatible_languages = self.encoder.compatible_languages

        # A query that a usable student could answer must not fail because it converts to another alphabet.
        self._detected_languages = {
            code: language
            for code, language in self.languages.items()
            if code in self.compatible_languages or not language.has_own_alphabet
        }
        self._latin_languages = [language for language in self.languages.values() if not language.has_own_alphabet]
        self._glossaries = Glossary(directory.path).read_translations_by_language(self.languages.values())
        self._has_symbol_terms = read_analyzer_version(generation) >= MIN_SYMBOL_ANALYZER_VERSION
        self._bind_catalog(Catalog(statistics))

    def with_catalog(self, catalog: Catalog) -> "QueryProcessor":
        """Return a processor for another snapshot of the same generation. This processor is not modified.

        The two share the students, the lexicons, the glossary and the teacher, but no cache that depends on `catalog`.
        """
        processor = copy.copy(self)
        processor.encoder = self.encoder.with_statistics(catalog.statistics)
        processor._bind_catalog(catalog)
        return processor

    def _bind_catalog(self, catalog: Catalog) -> None:
        """Create the components that cache values derived from `catalog`."""
        self._statistics = catalog.statistics
        self._pipelines = Pipelines(self.languages, self._index_languages.load_lexicon, self._glossaries, catalog)
        self._rewriter = QueryRewriter(self._glossaries, catalog.statistics)
        self._detector = LanguageDetector(self._pipelines, self._detected_languages)

    def check_language(self, lang: str) -> None:
        """Raise the error, if any, that every query with this `lang` would raise."""
        self.require_known_language(lang)
        if lang not in (AUTO_LANGUAGE, ENGLISH_CODE):
            self.encoder.require_student(lang)

    def process_queries(self, texts: Sequence[str], request: SearchRequest) -> list[ProcessedQuery]:
        """Validate each of `texts`, extract its price range, and translate the remainder to English.

        Each stage runs over the whole batch, so its code and data stay in the CPU cache.
        """
        queries = [self.parse_query(text, request) for text in texts]
        segments = [query.pipeline.segmenter.segment_tokens(query.tokens, query.input.half_typed) for query in queries]
        words = list(map(LanguagePipeline.translate_segments, [query.pipeline for query in queries], segments))
        return [self._build_query(query, query_words) for query, query_words in zip(queries, words, strict=True)]

    def parse_query(self, text: str, request: SearchRequest) -> ParsedQuery:
        """Validate `text`, extract its price range, and detect its language unless `request` names one."""
        original_text = converted_text = validate_query(text)
        self.require_known_language(request.lang)
        query, price_range = self._extract_phrases(original_text, request)
        detection = self._detect_language(query, request.lang)
        if request.lang == AUTO_LANGUAGE or self.languages[request.lang].has_own_alphabet:
            expected_query = query if request.lang == AUTO_LANGUAGE else query._replace(preferred_language=request.lang)
            conversion = self._detector.convert_input(expected_query, detection, original_text)
            if conversion and not find_code_terms(detection.tokens, self._statistics):
                converted_text = conversion + original_text[len(original_text.rstrip()) :]
                query, price_range = self._extract_phrases(converted_text, request)
                detection = self._detect_language(query, request.lang)
        tokens = detection.tokens if self._has_symbol_terms else _remove_symbols(detection.tokens)
        price_range = price_range if request.query_price else None
        return ParsedQuery(
            original_text, converted_text, query, price_range, self._pipelines[detection.language], tokens
        )

    def encode(self, queries: Sequence[ProcessedQuery]) -> Floats:
        """Return unit vectors of shape (len(queries), dimension). A query without concepts gets the zero vector."""
        return self.encoder.encode_queries(queries)

    def require_known_language(self, lang: str) -> None:
        if lang != AUTO_LANGUAGE and lang not in self.languages:
            choices = ", ".join([AUTO_LANGUAGE, *self.languages])
            raise XSearchError(
                f'There is no student for the language "{lang}". Choose from {choices}, '
                "or train one with `xsearch distill`."
            )

    def _extract_phrases(self, typed_text: str, request: SearchRequest) -> tuple[QueryInput, PriceRange | None]:
        """Remove the price phrase and the intent phrases of `typed_text`."""
        languages: Sequence[Language] = self._latin_languages
        if not typed_text.isascii():
            languages = list(self._detected_languages.values())
            for language in languages:
                typed_text = replace_lookalikes(typed_text, language)
        text, price_range = extract_price_range(typed_text, languages)
        # The last word is complete if a space, a punctuation mark or a price phrase follows it.
        half_typed = request.half_typed and ends_in_word(typed_text) and typed_text.endswith(text)
        rewritten_text, phrase_language = self._rewriter.rewrite_text(text, languages, half_typed, bool(price_range))
        if half_typed and rewritten_text != text:
            half_typed = rewritten_text.split()[-1:] == text.split()[-1:]
        preferred_language = price_range.language if price_range else phrase_language or request.prefer
        return QueryInput(rewritten_text, half_typed, preferred_language), price_range

    def _detect_language(self, query: QueryInput, lang: str) -> Detection:
        if lang == AUTO_LANGUAGE:
            detection = self._detector.detect_language(query)
            # `bluetooth headset` may be detected as Dutch, but must not fail for lack of a Dutch student.
            can_encode = detection.language == ENGLISH_CODE or detection.language in self.compatible_languages
            if can_encode or not self._detector.has_only_english_words(query.text):
                return detection
            lang = ENGLISH_CODE
        return Detection(lang, tokenize(query.text, self.languages[lang]))

    def _build_query(self, query: ParsedQuery, words: list[TranslatedWord]) -> ProcessedQuery:
        resources, corrected_text = query.pipeline.resources, query.converted_text
        corrections = {
            concept.surface_form: resources.get_spelling(key)
            for key, concept in words
            if concept and concept.match_type == CORRECTED
        }
        if corrections:
            corrected_text = replace_words(corrected_text, resources.language, corrections)
        translation = query.pipeline.translator.build_query(words, find_code_terms(query.tokens, self._statistics))
        did_you_mean = None if corrected_text == query.original_text else corrected_text
        return ProcessedQuery(
            query.original_text, query.input.text, translation, query.price_range, did_you_mean, resources.language
        )


def ends_in_word(text: str) -> bool:
    return text[-1].isalnum() or is_combining_mark(text[-1])


def _remove_symbols(tokens: list[Token]) -> list[Token]:
    return [token._replace(symbol="") if token.symbol else token for token in tokens]
