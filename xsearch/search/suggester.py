"""Suggest completions of an unfinished query, each of which has matches in the catalog."""

import time
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE
from xsearch.query.processor import QueryProcessor
from xsearch.query.request import MAX_QUERY_LENGTH, MAX_SUGGESTIONS, SearchRequest, validate_query
from xsearch.query.suggestions import generate_candidates
from xsearch.search.page_collector import PageCollector
from xsearch.util.errors import XSearchError

# Checking a candidate is the slowest step, so the search for more ends when this many have failed.
MAX_REJECTED_CANDIDATES = 3
# A filter rejects candidates that the catalog does have.
MAX_REJECTED_CANDIDATES_WITH_FILTER = 12
# The lowest weight, relative to a word's usual translation, of the translation that the catalog has.
MIN_TRANSLATION_CONFIDENCE = 0.25
CHECK_CACHE_SIZE = 1 << 13


class Suggestions(list[str]):
    """Whole queries, the likeliest first. Search for one with `prefer` set to `language`."""

    def __init__(self, query: str, texts: list[str], language: str, start_time: float) -> None:
        super().__init__(texts)
        self.query = query
        self.language = language
        self.took_ms = round((time.perf_counter() - start_time) * 1000, 3)

    def to_dict(self) -> dict[str, Any]:
        return {"query": self.query, "suggestions": list(self), "language": self.language, "took_ms": self.took_ms}


class Suggester:
    """Its cache is valid for one snapshot."""

    def __init__(
        self, processor: QueryProcessor, page_collector: PageCollector, brands: Container[object], dimension: int
    ) -> None:
        self._processor = processor
        self._page_collector = page_collector
        self._brands = brands
        self._zero_vector = np.zeros(dimension, np.float32)
        # `lru_cache` would form a reference cycle, which keeps a replaced snapshot until a garbage collection.
        self._check_results: dict[tuple[str, SearchRequest], bool] = {}

    def suggest_queries(self, text: str, request: SearchRequest) -> Suggestions:
        """Return up to `request.k` completions of `text` that have exact matches under `request.where`."""
        start_time = time.perf_counter()
        if request.k > MAX_SUGGESTIONS:
            raise XSearchError(f"k is {request.k:,}, and the limit for suggestions is {MAX_SUGGESTIONS}.")
        self._processor.require_known_language(request.lang)
        self._page_collector.filters.build_mask(request.where)  # This raises the error of an invalid condition.
        text = validate_query(text, allow_blank=True)
        if not text.strip():
            return Suggestions(text, [], ENGLISH_CODE if request.lang == AUTO_LANGUAGE else request.lang, start_time)

        query = self._processor.parse_query(text, replace(request, half_typed=True))
        language = query.pipeline.resources.language.code
        check_request = SearchRequest(lang=language, where=request.where)
        max_rejections = MAX_REJECTED_CANDIDATES_WITH_FILTER if request.where else MAX_REJECTED_CANDIDATES
        # An English word is suggested to a foreign shopper only if it is a brand, or if nothing else matches.
        loanwords: list[str] = []

        def generate_native_texts() -> Iterator[str]:
            for candidate_text, is_loanword in generate_candidates(query):
                if is_loanword and candidate_text.rpartition(" ")[2] not in self._brands:
                    loanwords.append(candidate_text)
                else:
                    yield candidate_text

        texts = self._select_texts(generate_native_texts(), check_request, request.k, max_rejections)
        texts = texts or self._select_texts(loanwords, check_request, request.k, max_rejections)
        return Suggestions(text, texts, language, start_time)

    def _select_texts(
        self, candidates: Iterable[str], request: SearchRequest, count: int, max_rejections: int
    ) -> list[str]:
        """Return the first `count` distinct `candidates` that have matches."""
        texts: list[str] = []
        rejection_count = 0
        for text in candidates:
            if not self._has_matches(text, request):
                rejection_count += 1
            elif text not in texts:
                texts.append(text)
            if len(texts) == count or rejection_count == max_rejections:
                break
        return texts

    def _has_matches(self, text: str, request: SearchRequest) -> bool:
        has_matches = self._check_results.get((text, request))
        if has_matches is None:
            if len(self._check_results) >= CHECK_CACHE_SIZE:
                self._check_results.clear()
            has_matches = self._check_results[text, request] = self._check_matches(text, request)
        return has_matches

    def _check_matches(self, text: str, request: SearchRequest) -> bool:
        """Return whether a search for `text` has exact matches, so that no word is ignored."""
        if len(text) > MAX_QUERY_LENGTH:
            return False
        collector = self._page_collector
        (query,) = self._processor.process_queries([text], request)
        if any(concept.confidence < MIN_TRANSLATION_CONFIDENCE for concept in query.translation.concepts):
            return False  # The catalog has only a rare sense of a word.
        # The embedding only selects among the types that an ambiguous word names, so most checks need none.
        compiled_query = collector.compiler.compile_query(query.translation, self._zero_vector)
        kind = collector.matcher.find_kind(compiled_query)
        if kind and len(set(kind.type_ids)) > 1:
            compiled_query.vector = self._processor.encode([query])[0]
            kind = collector.matcher.find_kind(compiled_query)
        match_set = collector.matcher.match_exactly(collector.create_match_context(compiled_query), kind)
        if match_set is None:
            return False
        price_conditions, _ = collector.filters.convert_price_range(query.price_range)
        return len(collector.filters.select_rows(match_set.rows, [*request.where, *price_conditions])) > 0
