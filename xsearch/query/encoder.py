"""Encode queries in the index's embedding space: English with the teacher, and other languages with their students."""

import copy
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.encoders.static import ENGLISH_PREFIX, FOREIGN_PREFIX, StaticEmbeddingTable
from xsearch.encoders.student import StaticStudent, Student
from xsearch.index.generation import Generation
from xsearch.query.match_types import COMPLETED, CORRECTED, GLOSSARY
from xsearch.query.processed_query import ProcessedQuery
from xsearch.query.resources import TermStatistics
from xsearch.query.senses import WEIGHT_EXPONENT, is_in_catalog
from xsearch.query.translated_query import Concept, TranslatedQuery
from xsearch.util.arrays import Floats, normalize_rows

if TYPE_CHECKING:
    from xsearch.encoders.transformer import TransformerEncoder

# With a static student, the weight of the English translation's embedding. The source words get the remainder.
TRANSLATION_EMBEDDING_WEIGHT = 0.3
# For these match types, the teacher is given the concept's English text instead of its surface form.
_REWRITING_MATCH_TYPES = frozenset({COMPLETED, CORRECTED, GLOSSARY})


class _TeacherLoader:
    """Loads the teacher of a generation once, for all threads and for all encoders that share this object."""

    def __init__(self, generation: Generation) -> None:
        self._generation = generation
        self._lock = threading.Lock()
        self._teacher: TransformerEncoder | None = None

    def get_teacher(self) -> "TransformerEncoder":
        if self._teacher is None:
            with self._lock:
                if self._teacher is None:
                    self._teacher = self._generation.load_teacher().open_on_cpu()
        return self._teacher


class QueryEncoder:
    def __init__(self, generation: Generation, students: Mapping[str, Student], statistics: TermStatistics) -> None:
        self._teacher_loader = _TeacherLoader(generation)
        self._space = generation.manifest.space
        self._students = students
        self._statistics = statistics
        self.compatible_languages = {
            code for code, student in students.items() if self._space.is_compatible(student.space)
        }

    def with_statistics(self, statistics: TermStatistics) -> "QueryEncoder":
        """Return an encoder that reads `statistics`, and shares the students and the teacher with this one."""
        encoder = copy.copy(self)
        encoder._statistics = statistics
        return encoder

    @property
    def teacher(self) -> "TransformerEncoder":
        """The teacher model, which is loaded for the first English query."""
        return self._teacher_loader.get_teacher()

    def require_student(self, language_code: str) -> Student:
        """Return the language's student, or raise `XSearchError` if its embedding space differs from the index's."""
        student = self._students[language_code]
        if language_code not in self.compatible_languages:
            self._space.require_compatible(student.name, student.space)
        return student

    def encode_queries(self, queries: Sequence[ProcessedQuery]) -> Floats:
        """Return unit vectors of shape (len(queries), dimension). A query without concepts gets the zero vector."""
        vectors = np.zeros((len(queries), self._space.dimension), np.float32)
        indexes_by_language = defaultdict(list)
        for index, query in enumerate(queries):
            if query.translation.concepts:
                indexes_by_language[query.translation.language].append(index)
        for language_code, indexes in indexes_by_language.items():
            if len(indexes) == len(queries):
                return self._encode_in_language(queries, language_code)
            vectors[indexes] = self._encode_in_language([queries[index] for index in indexes], language_code)
        return vectors

    def _encode_in_language(self, queries: Sequence[ProcessedQuery], language_code: str) -> Floats:
        if language_code == ENGLISH_CODE:
            return self.teacher.encode(list(map(self._build_teacher_input, queries)), self._space.query_prompt)
        student = self.require_student(language_code)
        if isinstance(student, StaticStudent):
            return _encode_concepts(student.table, [self._select_concepts(query.translation) for query in queries])
        return student.encode([query.text for query in queries])

    def _build_teacher_input(self, query: ProcessedQuery) -> str:
        """Return the text of an English query with its spelling corrections applied and its exclusions removed."""
        concepts = self._select_concepts(query.translation)
        if len(concepts) < len(query.translation.concepts):
            return " ".join(concept.english for concept in concepts)
        replacements = {
            concept.surface_form: concept.english
            for concept in concepts
            if concept.match_type in _REWRITING_MATCH_TYPES
        }
        if not replacements:
            return query.text
        # A surface form can be replaced in the text only if it is a whole space-separated word there.
        if not replacements.keys() <= set(query.text.lower().split()):
            return query.translation.english
        return " ".join(replacements.get(word.lower(), word) for word in query.text.split())

    def _select_concepts(self, translation: TranslatedQuery) -> Sequence[Concept]:
        """Return the concepts to encode: all but the exclusions, unless the query has nothing else.

        Encoding `no burton` would move the vector towards Burton products. An exclusion is encoded only if its
        negated form is in the catalog, as `sugar free` may be.
        """
        concepts = [
            concept
            for concept in translation.concepts
            if not concept.is_exclusion or is_in_catalog(concept.senses[0], self._statistics)
        ]
        return concepts or translation.concepts


def _encode_concepts(table: StaticEmbeddingTable, concepts_by_query: Sequence[Sequence[Concept]]) -> Floats:
    """Return the normalized weighted mean of the embeddings of each query's source words and English translation."""
    source_words_by_query, english_words_by_query = [], []
    for concepts in concepts_by_query:
        source_words: list[str] = []
        english_words: list[str] = []
        for concept in concepts:
            concept_english_words = concept.english.split()
            english_words += concept_english_words
            # A concept without source words, such as a number or a loanword, is represented by its English words.
            source_words += concept.source_words or [ENGLISH_PREFIX + word for word in concept_english_words]
        source_words_by_query.append(source_words)
        english_words_by_query.append(english_words)
    source_vectors = (1 - TRANSLATION_EMBEDDING_WEIGHT) * table.encode(source_words_by_query, FOREIGN_PREFIX)
    english_vectors = TRANSLATION_EMBEDDING_WEIGHT * table.encode(english_words_by_query, ENGLISH_PREFIX)
    vectors = normalize_rows(source_vectors + english_vectors)
    for vector, concepts in zip(vectors, concepts_by_query, strict=True):
        if any(concept.is_unfinished and len(concept.senses) > 1 for concept in concepts):
            vector[:] = _encode_completions(table, concepts)
    return vectors


def _encode_completions(table: StaticEmbeddingTable, concepts: Sequence[Concept]) -> Floats:
    """Return the weighted mean of the embeddings of the queries that an unfinished one may become."""
    unfinished = next(concept for concept in concepts if concept.is_unfinished)
    texts = [
        " ".join(sense.english if concept is unfinished else concept.english for concept in concepts).split()
        for sense in unfinished.senses
    ]
    weights = np.array([[sense.weight ** (1 / WEIGHT_EXPONENT) for sense in unfinished.senses]], np.float32)
    return normalize_rows(weights @ table.encode(texts, ENGLISH_PREFIX))[0]
