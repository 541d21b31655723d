"""Favor the senses of a word that stand next to a sense of its neighbor in the catalog's titles."""

from itertools import pairwise

from xsearch.query.resources import TermStatistics
from xsearch.query.translated_query import Concept, Sense
from xsearch.query.word_translator import TranslatedWord

MAX_COMPARED_SENSES = 4
# A pair of senses that is adjacent in titles has its weight multiplied by up to 1 plus this bonus. It gets half of
# the bonus at the saturation frequency.
BIGRAM_BONUS = 1.0
HALF_SATURATION_FREQUENCY = 1.0


def select_senses_in_context(words: list[TranslatedWord], statistics: TermStatistics) -> None:
    """Reorder the senses of adjacent translated words, modifying `words` in place."""
    indexes = [index for index, word in enumerate(words) if word.concept]
    for first_index, second_index in pairwise(indexes):
        first, second = words[first_index].concept, words[second_index].concept
        assert first is not None and second is not None
        if first.negated_terms or second.negated_terms:
            continue
        best_score, best_pair = 0.0, (first.senses[0], second.senses[0])
        for first_sense in _list_alternatives(first):
            for second_sense in _list_alternatives(second):
                weight = first_sense.weight * second_sense.weight
                if weight * (1 + BIGRAM_BONUS) > best_score:
                    frequency = statistics.get_bigram_frequency(first_sense.terms[-1], second_sense.terms[0])
                    frequency += statistics.get_bigram_frequency(second_sense.terms[-1], first_sense.terms[0])
                    score = weight * (1 + BIGRAM_BONUS * frequency / (frequency + HALF_SATURATION_FREQUENCY))
                    if score > best_score:
                        best_score, best_pair = score, (first_sense, second_sense)
        for index, concept, sense in ((first_index, first, best_pair[0]), (second_index, second, best_pair[1])):
            if sense is not concept.senses[0]:
                words[index] = TranslatedWord(words[index].key, _promote_sense(concept, sense))


def _list_alternatives(concept: Concept) -> tuple[Sense, ...]:
    return concept.senses[: MAX_COMPARED_SENSES if concept.source_words else 1]


def _promote_sense(concept: Concept, sense: Sense) -> Concept:
    """Return `concept` with `sense` first. The former best sense takes its weight."""
    best_sense, *other_senses = concept.senses
    senses = [best_sense._replace(weight=sense.weight) if other is sense else other for other in other_senses]
    return concept._replace(senses=(sense._replace(weight=1.0), *senses))
