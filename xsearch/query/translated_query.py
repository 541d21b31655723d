"""A translated query: a sequence of concepts, each with its weighted English senses."""

from typing import NamedTuple

from xsearch.analysis.analyzer import NEGATED_PREFIX

# The negated terms of a sense with a lower weight are ignored.
MIN_NEGATED_SENSE_WEIGHT = 0.5


class Sense(NamedTuple):
    """One English translation of a concept."""

    english: str
    terms: tuple[str, ...]  # the index terms of `english`
    weight: float  # 1 for a concept's best sense


class Concept(NamedTuple):
    """A word, phrase, number or model number in a query."""

    surface_form: str
    source_words: tuple[str, ...]  # the lexicon keys parsed from `surface_form`; the input of a static student
    match_type: str  # a constant from `match_types`
    senses: tuple[Sense, ...]  # in descending order of weight
    # The translation weight of the best sense, relative to the highest one before the catalog prior is applied.
    confidence: float = 1.0
    is_word: bool = True  # False for a number or a model number
    is_exclusion: bool = False  # products with the negated terms are filtered out, not only ranked lower
    letter_size: str = ""  # the clothing size that the concept names: `xl`
    is_unfinished: bool = False  # the senses are those of the words that a half-typed one may become

    @property
    def english(self) -> str:
        return self.senses[0].english

    @property
    def negated_terms(self) -> list[str]:
        """The terms that a product should not contain, without `NEGATED_PREFIX`."""
        return [
            term[1:]
            for _, terms, weight in self.senses
            if weight >= MIN_NEGATED_SENSE_WEIGHT
            for term in terms
            if term[0] == NEGATED_PREFIX
        ]


class TranslatedQuery(NamedTuple):
    language: str
    concepts: tuple[Concept, ...]
    head_index: int | None  # the index in `concepts` of the head noun, which names the product type
    code_terms: tuple[str, ...]  # the index terms of the product ids and SKUs in the query

    @property
    def english(self) -> str:
        return " ".join([concept.senses[0].english for concept in self.concepts])
