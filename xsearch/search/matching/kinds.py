"""Find the rows that are the kind of thing that a query names, whatever their attributes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from xsearch.encoders.space import EmbeddingSpace
from xsearch.query.translated_query import Concept
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.matching.concepts import is_plain_word
from xsearch.search.matching.evidence import EvidenceFinder, unite_rows
from xsearch.search.matching.match_set import NO_ROWS
from xsearch.search.matching.readings import Reading, list_readings
from xsearch.search.matching.type_rows import TypeRows
from xsearch.taxonomy.product_types import ProductTypes
from xsearch.util.arrays import Floats, Ints, intersect_sorted

# A type is dropped if another that the same word names is more similar to the query by this much.
MAX_SIMILARITY_GAP = 0.1
# A bike shop does not write `bike` on each lock. A type is its specialty if this fraction of the products names it.
MIN_SPECIALTY_FRACTION = 0.15
READING_CACHE_SIZE = 1 << 14


class Kind(NamedTuple):
    rows: Ints  # ascending, including deleted rows
    concept_indexes: range  # the concepts that name it
    type_ids: list[int]
    missing_words: tuple[str, ...] = ()  # English words of its name that `rows` lack


class KindFinder:
    def __init__(
        self, types: ProductTypes, type_rows: TypeRows, evidence: EvidenceFinder, space: EmbeddingSpace
    ) -> None:
        self._types = types
        self._thesaurus = types.thesaurus
        self._type_rows = type_rows
        self._evidence = evidence
        self._space = space
        self._get_readings = lru_cache(READING_CACHE_SIZE)(self._list_readings)

    def find_kind(self, query: CompiledQuery, noun_index: int) -> Kind | None:
        """Return the kind whose name ends with the concept `noun_index`, or None if that names no type."""
        concepts = query.translation.concepts
        start = noun_index
        while start and is_plain_word(concepts[start - 1]):
            start -= 1
        readings = self._get_readings(concepts[start : noun_index + 1])
        if not readings:
            return None
        indexes = range(noun_index + 1 - max(reading.concept_count for reading in readings), noun_index + 1)
        name_concepts = concepts[indexes.start : indexes.stop]

        rows_by_reading = {}
        for reading in readings:
            if len(rows := self._find_reading_rows(reading, name_concepts)):
                rows_by_reading[reading] = rows
        if rows_by_reading:
            accepted = self._select_nearest_readings(list(rows_by_reading), query.vector)
            rows = unite_rows(rows_by_reading[reading] for reading in accepted)
            return Kind(rows, indexes, [reading.type_id for reading in accepted])
        rows, missing_words = self._relax_name(readings, name_concepts)
        return Kind(rows, indexes, [readings[0].type_id], missing_words)

    def _list_readings(self, concepts: Sequence[Concept]) -> list[Reading]:
        # `Accessories` is left to the catalog's own words, since it may mean cables or hats.
        readings = list_readings(concepts, self._thesaurus)
        return [reading for reading in readings if reading.type_id != self._thesaurus.accessory_id]

    def _find_reading_rows(self, reading: Reading, name_concepts: Sequence[Concept]) -> Ints:
        """Return the rows of the reading's type that have the rest of `name_concepts` as words."""
        modifiers = _list_modifiers(reading, name_concepts)
        is_implied = bool(modifiers) and all(map(self._is_specialty, modifiers))
        if is_implied and not reading.is_generalization:
            return self._find_type_rows(reading)
        rows = NO_ROWS if reading.is_unrelated else self._find_type_rows(reading)
        if len(rows):
            rows = self._evidence.narrow_rows(rows, name_concepts[: -reading.concept_count])
            for word in reading.extra_words:
                rows = intersect_sorted(rows, self._evidence.find_phrase(word).rows)
        # A subtype such as `snowboard boot` says what it is for, so only a plain boot may be a `ski boot`.
        return unite_rows([rows, self._type_rows.find_generic_rows(reading.type_id)]) if is_implied else rows

    def _find_type_rows(self, reading: Reading) -> Ints:
        """Return the rows of the reading's type, without the subtypes that the shop's categories keep apart."""
        excluded_ids = [] if reading.is_generalization else self._types.separate_subtype_ids.get(reading.type_id, [])
        return self._type_rows.find_rows(reading.type_id, tuple(excluded_ids), reading.noun)

    def _is_specialty(self, word: str) -> bool:
        min_row_count = MIN_SPECIALTY_FRACTION * len(self._types.type_ids)
        return word in self._thesaurus and len(self._evidence.find_phrase(word).prominent_rows) >= min_row_count

    def _select_nearest_readings(self, readings: list[Reading], query_vector: Floats) -> list[Reading]:
        """Drop the wrong senses of an ambiguous word. A generalization is already narrowed by its modifier."""
        type_ids = [reading.type_id for reading in readings]
        if len(set(type_ids)) == 1:
            return readings
        similarities = self._space.normalize_similarity(self._types.vectors.read_names(type_ids) @ query_vector)
        # A word's loose translation, such as `chair` beside `armchair`, would add every other subtype.
        broader_ids = self._thesaurus.get_ancestor_ids(nearest_id := type_ids[similarities.argmax()]) - {nearest_id}
        is_near = (similarities >= similarities.max() - MAX_SIMILARITY_GAP).tolist()
        return [
            reading
            for reading, near in zip(readings, is_near, strict=True)
            if reading.is_generalization or (near and (reading.extra_words or reading.type_id not in broader_ids))
        ]

    def _relax_name(
        self, readings: Sequence[Reading], name_concepts: Sequence[Concept]
    ) -> tuple[Ints, tuple[str, ...]]:
        """Return the rows that have the noun of a name that no product has, and the modifiers that they lack."""
        # Plain dresses can stand in for a `wedding dress`. Dining tables cannot for a `coffee table`.
        generalizations = (
            reading
            for reading in readings
            if reading.is_generalization
            and not reading.is_unrelated
            and len(self._type_rows.find_generic_rows(reading.type_id))
        )
        reading = next(generalizations, readings[0])
        rows, missing_words = self._find_type_rows(reading), []
        for word in reversed(_list_modifiers(reading, name_concepts)):
            if len(narrowed_rows := intersect_sorted(rows, self._evidence.find_phrase(word).rows)):
                rows = narrowed_rows
            else:
                missing_words.append(word)
        return rows, tuple(reversed(missing_words))


def _list_modifiers(reading: Reading, name_concepts: Sequence[Concept]) -> list[str]:
    """Return the English words of `name_concepts` that precede the name of the reading's type."""
    return [*(concept.english for concept in name_concepts[: -reading.concept_count]), *reading.extra_words]
