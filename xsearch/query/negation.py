"""Find the words that a query negates, with a negator (`without nuts and milk`) or with a suffix (`qapaqsız`)."""

from functools import lru_cache

from xsearch.analysis.analyzer import INDEXED_NEGATORS, NEGATED_PREFIX, NEGATION_SKIP_WORD, extract_terms, stem_word
from xsearch.analysis.language import ENGLISH
from xsearch.query.dictionary import WORD_CACHE_SIZE, Dictionary
from xsearch.query.match_types import GLOSSARY, NEGATED
from xsearch.query.numeric_concepts import MIN_QUANTITY_SENSE_WEIGHT
from xsearch.query.resources import LanguageResources
from xsearch.query.segmenter import Segment
from xsearch.query.senses import create_untranslated_concept, is_in_catalog
from xsearch.query.translated_query import MIN_NEGATED_SENSE_WEIGHT, Concept, Sense
from xsearch.query.word_translator import MIN_NEGATED_STEM_LENGTH, TranslatedWord, WordTranslator
from xsearch.taxonomy.thesaurus import load_attribute_thesaurus, load_type_thesaurus

# The key of the `TranslatedWord` that stands for a comma.
COMMA = ","
# The key that replaces the second word of a negated name.
NAME_CONTINUATION = "_"
ENGLISH_NEGATING_SUFFIX = "less"
# The number of words after a negator such as `without` in which its target is searched: `not in the color`.
MAX_NEGATION_DISTANCE = 3


class NegationResolver:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary, word_translator: WordTranslator) -> None:
        self._language = language = resources.language
        self._statistics = resources.statistics
        self._dictionary = dictionary
        self._word_translator = word_translator
        self._negators = language.negators_before | language.negators_after
        self._connectors = language.conjunctions | {COMMA}
        self._resolve_suffix = lru_cache(WORD_CACHE_SIZE)(self._resolve_negating_suffix)

    def has_negator(self, segments: list[Segment]) -> bool:
        return any(segment.text in self._negators for segment in segments)

    def apply_negations(self, words: list[TranslatedWord]) -> None:
        """Negate the targets of each negator and each negating suffix, modifying `words` in place."""
        for index, (key, concept) in enumerate(words):
            if concept is None:
                if key in self._negators:
                    self._apply_negator(words, index)
            elif key.endswith(self._language.negating_suffixes) and concept.match_type != GLOSSARY:
                words[index] = TranslatedWord(key, self._resolve_suffix(key, concept))

    def _apply_negator(self, words: list[TranslatedWord], negator_index: int) -> None:
        negator = words[negator_index].key
        step = 1 if negator in self._language.negators_before else -1
        target_index = _find_target(words, negator_index, step)
        if target_index is None or self._is_literal(words, negator_index, target_index):
            # An English negator without a target is an ordinary search term.
            if self._language is ENGLISH:
                words[negator_index] = TranslatedWord(negator, create_untranslated_concept(negator))
            return

        target_indexes = [target_index]
        if negator not in self._language.single_word_negators:
            if step > 0 and _starts_name(words, target_index):
                # The first word stands for the name. The second must not be required: `oil` in `without palm oil`.
                words[target_index + 1] = TranslatedWord(NAME_CONTINUATION, None)
            target_indexes += self._find_conjuncts(words, target_index, step)
        for index in target_indexes:
            words[index] = TranslatedWord(negator, self._negate_word(words[index], negator, step))
        previous_index = min(negator_index, *target_indexes) - 1
        if previous_index >= 0 and words[previous_index].key in self._language.contrast_words:
            words[previous_index] = TranslatedWord(words[previous_index].key, None)

    def _is_literal(self, words: list[TranslatedWord], negator_index: int, target_index: int) -> bool:
        """Return whether the negator precedes a count, or is part of a name: `chanel no 5`, `not your mother's`."""
        negator, target = words[negator_index].key, _get_concept(words, target_index)
        is_count = target.english.isdigit() and any(word.concept for word in words[target_index + 1 :][:1])
        if is_count or self._language is not ENGLISH:
            return is_count
        if negator in INDEXED_NEGATORS or negator in ENGLISH.negators_after:
            return not target.is_word
        return bool(self._statistics.get_bigram_frequency(stem_word(negator), target.senses[0].terms[0]))

    def _find_conjuncts(self, words: list[TranslatedWord], target_index: int, step: int) -> list[int]:
        """Return the indexes of the words that are listed with the target, in the direction `step`."""
        indexes, has_conjunction = [], []
        index = target_index
        while True:
            connector_indexes = []
            index += step
            if index < len(words) and words[index].key == NAME_CONTINUATION:
                index += step
            while 0 <= index < len(words) and words[index].key in self._connectors:
                connector_indexes.append(index)
                index += step
            if not (connector_indexes and 0 <= index < len(words)):
                break
            if not _is_same_class(words[index].concept, _get_concept(words, target_index)):
                break
            indexes.append(index)
            has_conjunction.append(any(words[connector].key != COMMA for connector in connector_indexes))
        # A list without a final conjunction may end with the product itself: `no sugar, cookies`.
        if step < 0 or not any(word.concept for word in words[:target_index]):
            while indexes and not any(has_conjunction[len(indexes) - 1 if step > 0 else 0 : len(indexes)]):
                indexes.pop()
        return indexes

    def _negate_word(self, word: TranslatedWord, negator: str, step: int) -> Concept:
        key, concept = word
        assert concept is not None
        surface_form = f"{negator} {concept.surface_form}" if step > 0 else f"{concept.surface_form} {negator}"
        if not concept.is_word:
            return _negate_number(concept, surface_form)
        negation = _enforce_negation(self._word_translator.negate_concept(concept, key, surface_form), concept)
        if self._language is ENGLISH and step < 0:
            # English `X free` is often a product name (`nike free`), so it affects the ranking but excludes nothing.
            best_sense, *other_senses = negation.senses
            if not is_in_catalog(best_sense, self._statistics):
                best_sense = best_sense._replace(english=f"{concept.english} {negator}")
            return negation._replace(senses=(best_sense, *other_senses), is_exclusion=False)
        return negation

    def _resolve_negating_suffix(self, key: str, concept: Concept) -> Concept:
        """Remove from `concept` the senses of its stem, which a lexicon may list: `lid` for `qapaqsız` (lidless)."""
        stem = next(key.removesuffix(suffix) for suffix in self._language.negating_suffixes if key.endswith(suffix))
        if len(stem) < MIN_NEGATED_STEM_LENGTH or not self._dictionary.get_public_parses(stem):
            return concept
        stem_key, stem_concept = self._word_translator.translate_word(stem, False)[-1]
        if stem_concept is None:
            return concept
        senses = _remove_affirmative_senses(concept, stem_concept)
        best_sense = concept.senses[0]
        # A word such as `lidless` that the catalog does not use would match nothing and exclude nothing.
        is_unused = best_sense.english.endswith(ENGLISH_NEGATING_SUFFIX) and not is_in_catalog(
            best_sense, self._statistics
        )
        if best_sense not in senses or is_unused:
            concept = self._word_translator.negate_concept(stem_concept, stem_key, concept.surface_form)
        return _enforce_negation(concept, stem_concept) if concept.is_exclusion else concept._replace(senses=senses)


def _get_concept(words: list[TranslatedWord], index: int) -> Concept:
    concept = words[index].concept
    assert concept is not None
    return concept


def _find_target(words: list[TranslatedWord], negator_index: int, step: int) -> int | None:
    """Return the index of the word that a negator applies to, which follows it if `step` is 1 and else precedes it."""
    if step > 0:
        candidate_indexes = range(negator_index + 1, min(negator_index + 1 + MAX_NEGATION_DISTANCE, len(words)))
    else:
        candidate_indexes = range(max(0, negator_index - 1), negator_index)
    for index in candidate_indexes:
        key, concept = words[index]
        if key == COMMA:
            break
        # In `no added sugar`, the target is `sugar`.
        if concept is not None and concept.english != NEGATION_SKIP_WORD:
            return index
    return None


def _starts_name(words: list[TranslatedWord], index: int) -> bool:
    """Return whether `words[index]` and the next word name one thing, and an earlier word names the product."""
    concepts = [word.concept for word in words[index : index + 2] if word.concept]
    if len(concepts) < 2 or not any(word.concept for word in words[:index]):
        return False
    name = " ".join(concept.english for concept in concepts).split()
    return bool(load_type_thesaurus().look_up(name) or load_attribute_thesaurus().look_up(name))


def _is_same_class(concept: Concept | None, target: Concept) -> bool:
    """Return whether `concept` can be listed with `target`. In `without sugar and organic`, it cannot."""
    if concept is None or concept.negated_terms or concept.is_word != target.is_word:
        return False
    attributes = load_attribute_thesaurus()
    is_adjective = any(map(attributes.is_top_level, attributes.look_up(concept.english.split())))
    return not is_adjective or target.english in attributes


def _remove_affirmative_senses(negation: Concept, concept: Concept) -> tuple[Sense, ...]:
    """Return the senses of `negation` that do not ask for `concept` itself."""
    affirmative_terms = {sense.terms for sense in concept.senses if not sense.english.endswith(ENGLISH_NEGATING_SUFFIX)}
    return tuple(sense for sense in negation.senses if sense.terms not in affirmative_terms)


def _enforce_negation(negation: Concept, concept: Concept) -> Concept:
    """Return `negation` such that it excludes the best sense of `concept`, and matches no sense of it."""
    english = "no " + concept.english.split()[-1]
    direct_sense = Sense(english, extract_terms(english), 1.0)
    if not direct_sense.terms or concept.negated_terms:
        return negation
    # An unlikely translation must not exclude products: `nut butters` for Dutch `noten` would exclude butter.
    unlikely_terms = {NEGATED_PREFIX + terms[-1] for _, terms, _ in concept.senses}
    unlikely_terms -= {
        NEGATED_PREFIX + terms[-1] for _, terms, weight in concept.senses if weight >= MIN_NEGATED_SENSE_WEIGHT
    }
    senses = tuple(
        sense for sense in _remove_affirmative_senses(negation, concept) if sense.terms[0] not in unlikely_terms
    )
    other_senses = [sense for sense in senses if sense.terms != direct_sense.terms]
    if negation.senses[0] not in senses:
        return negation._replace(senses=(direct_sense, *other_senses), confidence=1.0)
    if any(sense.terms == direct_sense.terms and sense.weight >= MIN_NEGATED_SENSE_WEIGHT for sense in senses):
        return negation._replace(senses=senses)
    other_senses.append(direct_sense._replace(weight=MIN_NEGATED_SENSE_WEIGHT))
    return negation._replace(senses=tuple(sorted(other_senses, key=lambda sense: -sense.weight)))


def _negate_number(concept: Concept, surface_form: str) -> Concept:
    """Return an exclusion of a number, a quantity, a size or a model number."""
    senses = [sense for sense in concept.senses if len(sense.terms) == 1 and sense.weight >= MIN_QUANTITY_SENSE_WEIGHT]
    negated_senses = tuple(
        Sense(f"no {english}", (NEGATED_PREFIX + terms[-1],), weight)
        for english, terms, weight in senses or concept.senses
    )
    return Concept(surface_form, (), NEGATED, negated_senses, is_word=False, is_exclusion=True)
