"""Read which product type a query names. A name may span several concepts, and each may have several senses."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.language import ENGLISH
from xsearch.analysis.tokenizer import split_words
from xsearch.query.translated_query import Concept
from xsearch.search.matching.evidence import MIN_WORD_SENSE_WEIGHT
from xsearch.taxonomy.thesaurus import Thesaurus

# The concepts before the noun that may be part of its name, and the senses of each that are tried.
MAX_MODIFIER_CONCEPTS = 2
MAX_MODIFIER_SENSES = 3
PHRASE_CACHE_SIZE = 1 << 14


class Reading(NamedTuple):
    """One way to read the end of a noun phrase as a type."""

    type_id: int
    concept_count: int  # the concepts that the name spans, counted from the noun backwards
    extra_words: tuple[str, ...] = ()  # the words of those concepts that precede the name: `men` in `men watch`
    is_generalization: bool = False  # whether it ends a longer name: `table` in `coffee table`
    noun: str = ""  # the name, if it is one word
    is_unrelated: bool = False  # whether the longer name is no kind of this type: `bag` in `sleeping bag`


def list_readings(concepts: Sequence[Concept], thesaurus: Thesaurus) -> list[Reading]:
    """Return the readings of the types whose names end with the last of `concepts`, which must be words."""
    *modifiers, noun = concepts[-1 - MAX_MODIFIER_CONCEPTS :]
    modifier_options = [list_accepted_phrases(concept)[:MAX_MODIFIER_SENSES] for concept in modifiers]
    readings: dict[Reading, None] = {}
    for noun_phrase in list_accepted_phrases(noun):
        options = [list(_read_phrases([*phrases, noun_phrase], thesaurus)) for phrases in product(*modifier_options)]
        # If one translation of a modifier forms a name, then `sleeping bag` is not also read as `asleep` and `bag`.
        longest = max([option[0].concept_count for option in options if option], default=0)
        for option in options:
            if option and option[0].concept_count == longest:
                readings.update(dict.fromkeys(option))
    return list(readings)


def list_accepted_phrases(concept: Concept) -> list[tuple[str, ...]]:
    phrases = (_split_phrase(sense.english) for sense in concept.senses if sense.weight >= MIN_WORD_SENSE_WEIGHT)
    return [phrase for phrase in dict.fromkeys(phrases) if phrase]


@lru_cache(PHRASE_CACHE_SIZE)
def _split_phrase(english: str) -> tuple[str, ...]:
    return tuple(split_words(english, ENGLISH))


def _read_phrases(phrases: Sequence[tuple[str, ...]], thesaurus: Thesaurus) -> Iterator[Reading]:
    """Yield the types of the longest name at the end of `phrases`, then those of the shorter names that end it."""
    words = [word for phrase in phrases for word in phrase]
    name_start, type_ids = thesaurus.find_name(words, len(words))
    for type_id in type_ids:
        yield _create_reading(type_id, phrases, len(words) - name_start, False)
    for start in range(name_start + 1, len(words)):
        for general_id in thesaurus.look_up(words[start:]):
            is_ancestor = any(general_id in thesaurus.get_ancestor_ids(type_id) for type_id in type_ids)
            yield _create_reading(general_id, phrases, len(words) - start, True)._replace(is_unrelated=not is_ancestor)


def _create_reading(
    type_id: int, phrases: Sequence[tuple[str, ...]], name_length: int, is_generalization: bool
) -> Reading:
    spanned_words: tuple[str, ...] = ()
    concept_count = 0
    while len(spanned_words) < name_length:
        concept_count += 1
        spanned_words = phrases[-concept_count] + spanned_words
    extra_words = tuple(word for word in spanned_words[:-name_length] if extract_terms(word))
    noun = spanned_words[-1] if name_length == 1 else ""
    return Reading(type_id, concept_count, extra_words, is_generalization, noun)
