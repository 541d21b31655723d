"""Resolve a translated query against an inverted index: term ids, postings and weights."""

import math
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from xsearch.analysis.analyzer import INGREDIENT_PREFIX, NEGATED_PREFIX
from xsearch.index.inverted_index import MAX_IMPACT, InvertedIndex
from xsearch.query.translated_query import Concept, TranslatedQuery
from xsearch.search.matching.exclusions import list_kind_terms
from xsearch.util.arrays import Floats, Ints, Mask, is_in_sorted

# From this impact up, a term is in a product's title, brand, category or tags, and not only in its description.
MIN_EXCLUDING_IMPACT = MAX_IMPACT // 2 - 1
# Term weights are stored as integers on this scale, so that a matrix product sums them without rounding.
TERM_WEIGHT_SCALE = 1 << 16
TERM_CACHE_SIZE = 1 << 16
CONCEPT_CACHE_SIZE = 1 << 15

_EMPTY_POSTINGS = (np.empty(0, np.int32), np.empty(0, np.uint8))
_get_idf = attrgetter("idf")


class CompiledTerm(NamedTuple):
    term_id: int  # -1 if no product has the term
    idf: float
    rows: Ints
    payloads: Ints


class CompiledConcept(NamedTuple):
    """A concept in term ids. A term's weight is its fraction of its sense's IDF, times the sense's weight."""

    term_weights: list[tuple[int, int, int]]  # sense index, term id, weight times TERM_WEIGHT_SCALE
    sense_count: int
    term_count: int  # of the best sense
    postings: dict[int, tuple[float, Ints, Ints]]  # by term id: its highest weight, its rows, and its payloads
    posting_count: int
    first_terms: dict[int, float]  # the sense weight of each term id that starts a sense
    last_terms: dict[int, float]  # the sense weight of each term id that ends a sense
    bigrams: list[tuple[int, int, float]]  # adjacent term ids within a sense, and the sense's weight
    weight: float  # the IDF of the best sense's indexed terms, scaled by the translation's confidence
    full_weight: float  # the same, including terms that no product has
    negated_terms: list[str]
    negated_term_ids: list[tuple[int, int]]  # for each indexed negated term: its id, and the id of "without" it


class CompiledQuery:
    __slots__ = (
        "bigram_count",
        "code_rows",
        "concept_weights",
        "concepts",
        "has_negation",
        "head_terms",
        "negated_term_ids",
        "posting_count",
        "term_ids",
        "translation",
        "vector",
    )

    def __init__(
        self, translation: TranslatedQuery, vector: Floats, concepts: list[CompiledConcept], code_rows: Ints | None
    ) -> None:
        self.translation = translation
        self.vector = vector
        self.concepts = concepts
        self.code_rows = code_rows  # the products whose id or SKU the query contains, or None if it has no code
        self.term_ids: set[int] = set()
        self.negated_term_ids: list[tuple[int, int]] = []
        self.has_negation = False
        self.posting_count = 0
        term_count, total_weight = 0, 0.0
        for concept in concepts:
            self.term_ids.update(concept.postings)
            self.posting_count += concept.posting_count
            term_count += concept.term_count
            total_weight += concept.weight
            if concept.negated_terms:
                self.has_negation = True
                self.negated_term_ids += concept.negated_term_ids
                self.term_ids.update(term_id for pair in concept.negated_term_ids for term_id in pair if term_id >= 0)
        self.bigram_count = max(1, term_count - 1)
        self.concept_weights = [concept.weight / (total_weight or 1) for concept in concepts]
        head_index = translation.head_index
        self.head_terms = {} if head_index is None else concepts[head_index].last_terms


class QueryCompiler:
    def __init__(self, inverted_index: InvertedIndex) -> None:
        self._index = inverted_index
        self._get_term = lru_cache(maxsize=TERM_CACHE_SIZE)(self._compile_term)
        self._get_concept = lru_cache(maxsize=CONCEPT_CACHE_SIZE)(self._compile_concept)

    def compile_query(self, translation: TranslatedQuery, vector: Floats) -> CompiledQuery:
        code_rows = None
        if translation.code_terms:
            code_rows = np.concatenate([self._get_term(term).rows for term in translation.code_terms], dtype=np.int64)
        return CompiledQuery(translation, vector, list(map(self._get_concept, translation.concepts)), code_rows)

    def build_exclusion_mask(self, query: CompiledQuery) -> Mask | None:
        """Return a mask without the products that have something the query negates, or None if there are none."""
        mask = None
        for concept, compiled_concept in zip(query.translation.concepts, query.concepts, strict=True):
            for term in compiled_concept.negated_terms:
                is_excluded = np.zeros(self._index.document_count, bool)
                for kind_term in (term, *list_kind_terms(term, concept)):
                    is_excluded[self._find_containing_rows(kind_term, concept.is_exclusion)] = True
                # A product that says "dairy free" may list coconut milk.
                is_excluded[self._get_term(NEGATED_PREFIX + term).rows] = False
                if is_excluded.any():
                    mask = ~is_excluded if mask is None else mask & ~is_excluded
        return mask

    def _find_containing_rows(self, term: str, searches_text: bool) -> Ints:
        """Return the rows with `term` as an ingredient or, if `searches_text`, in any field but the description."""
        containing_rows = self._get_term(INGREDIENT_PREFIX + term).rows
        if searches_text:
            _, _, rows, payloads = self._get_term(term)
            containing_rows = np.append(containing_rows, rows[payloads & MAX_IMPACT >= MIN_EXCLUDING_IMPACT])
        # A product that says "sugar free" has the term "sugar" too.
        return containing_rows[~is_in_sorted(containing_rows, self._get_term(NEGATED_PREFIX + term).rows)]

    def _compile_term(self, term: str) -> CompiledTerm:
        term_id = self._index.get_term_id(term)
        postings = self._index.get_postings(term_id) if term_id >= 0 else _EMPTY_POSTINGS
        return CompiledTerm(term_id, self._index.compute_idf(term), *postings)

    def _compile_concept(self, concept: Concept) -> CompiledConcept:
        term_weights, bigrams = [], []
        postings: dict[int, tuple[float, Ints, Ints]] = {}
        first_terms: dict[int, float] = {}
        last_terms: dict[int, float] = {}
        concept_weight = full_weight = 0.0
        for sense_index, sense in enumerate(concept.senses):
            terms = list(map(self._get_term, sense.terms))
            sense_weight, sense_idf = math.sqrt(sense.weight), sum(map(_get_idf, terms))
            first_terms.setdefault(terms[0].term_id, sense_weight)
            previous_term_id = -1
            for term_id, idf, rows, payloads in terms:
                if sense_index == 0:
                    scaled_idf = idf * math.sqrt(concept.confidence)
                    full_weight += scaled_idf
                    if term_id >= 0:
                        concept_weight += scaled_idf
                if term_id >= 0:
                    term_weight = sense_weight * idf / sense_idf
                    term_weights.append((sense_index, term_id, round(term_weight * TERM_WEIGHT_SCALE)))
                    if term_id not in postings or term_weight > postings[term_id][0]:
                        postings[term_id] = (term_weight, rows, payloads)
                    if previous_term_id >= 0:
                        bigrams.append((previous_term_id, term_id, sense_weight))
                previous_term_id = term_id
            last_terms.setdefault(previous_term_id, sense_weight)
        first_terms.pop(-1, None)
        last_terms.pop(-1, None)

        negated_terms, get_term_id = concept.negated_terms, self._index.get_term_id
        negated_term_ids = [
            (get_term_id(term), get_term_id(NEGATED_PREFIX + term)) for term in negated_terms if get_term_id(term) >= 0
        ]
        return CompiledConcept(
            term_weights=term_weights,
            sense_count=len(concept.senses),
            term_count=len(concept.senses[0].terms),
            postings=postings,
            posting_count=sum([len(rows) for _, rows, _ in postings.values()]),
            first_terms=first_terms,
            last_terms=last_terms,
            bigrams=bigrams,
            weight=concept_weight,
            full_weight=full_weight,
            negated_terms=negated_terms,
            negated_term_ids=negated_term_ids,
        )
