"""Translate a segmented query to English: word by word, and then proper names, phrases and negations in context."""

from operator import attrgetter

from xsearch.analysis.analyzer import stem_word
from xsearch.analysis.tokenizer import NUMBER, WORD
from xsearch.query.completer import Completer, Completion
from xsearch.query.context_senses import select_senses_in_context
from xsearch.query.match_types import COMPLETED, EXACT
from xsearch.query.negation import COMMA, NegationResolver
from xsearch.query.numeric_concepts import (
    PLUS_WORD,
    create_letter_size_concept,
    create_model_number_concept,
    create_number_concept,
    create_plus_concept,
    create_symbol_concept,
)
from xsearch.query.phrase_matcher import PhraseMatcher
from xsearch.query.resources import LanguageResources
from xsearch.query.segmenter import LETTER_SIZE, Segment
from xsearch.query.senses import SenseDisambiguator, create_untranslated_concept
from xsearch.query.translated_query import Concept, TranslatedQuery
from xsearch.query.word_order import move_head_to_end
from xsearch.query.word_parser import WordParser
from xsearch.query.word_translator import TranslatedWord, WordTranslator

# Scales the translations of a word that is part of a proper name. The untranslated word has weight 1.
PROPER_NAME_TRANSLATION_WEIGHT = 0.5

_get_concept = attrgetter("concept")


class QueryTranslator:
    """Translates the queries of one language in two stages: `translate_segments`, then `build_query`."""

    def __init__(
        self, resources: LanguageResources, parser: WordParser, completer: Completer, disambiguator: SenseDisambiguator
    ) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._glossary = resources.glossary
        self._function_words = resources.function_words
        self._statistics = resources.statistics
        self._completer = completer
        self._disambiguator = disambiguator
        self._word_translator = WordTranslator(resources, parser, disambiguator)
        self._negation = NegationResolver(resources, parser.dictionary, self._word_translator)
        self._phrase_matcher = PhraseMatcher(resources, disambiguator)

    def translate_segments(self, segments: list[Segment]) -> list[TranslatedWord]:
        """Translate each segment. Only an unfinished one depends on its context."""
        words: list[TranslatedWord] = []
        previous_segment = None
        for segment in segments:
            # A comma matters only in a list of negated words.
            if segment.follows_comma and self._negation.has_negator(segments):
                words.append(TranslatedWord(COMMA, None))
            completed_words = self._complete_segment(segment, words) if segment.half_typed else None
            words += completed_words or self._translate_segment(segment, previous_segment)
            previous_segment = segment
        if any(map(_get_concept, words)):
            return words
        # A query that has only function words is searched literally.
        return [TranslatedWord(word.key, create_untranslated_concept(word.key)) for word in words if word.key != COMMA]

    def rank_completions(self, prefix: str, previous_words: list[TranslatedWord]) -> list[Completion]:
        context = list(filter(None, map(_get_concept, previous_words)))
        return self._completer.rank_completions(prefix, context, previous_words[-1].key if previous_words else "")

    def _complete_segment(self, segment: Segment, previous_words: list[TranslatedWord]) -> list[TranslatedWord] | None:
        """Return the translation of an unfinished word, or None if it is likelier a typo or a function word."""
        if segment.kind != WORD or segment.tokens[-1].symbol or segment.text in self._glossary:
            return None
        completions = self.rank_completions(segment.text, previous_words)
        if not completions or completions[0].parse.match_type not in (COMPLETED, EXACT):
            return None
        if completions[0].parse.match_type == EXACT and segment.text in self._function_words:
            return None
        return self._word_translator.translate_completions(segment.text, completions)

    def _translate_segment(self, segment: Segment, previous_segment: Segment | None) -> list[TranslatedWord]:
        concept = None
        if segment.kind == LETTER_SIZE:
            concept = create_letter_size_concept(segment)
        elif segment.tokens[-1].symbol:
            concept = create_symbol_concept(segment, self._statistics)
        elif segment.text == PLUS_WORD and previous_segment:
            concept = create_plus_concept(previous_segment.tokens[-1], self._statistics)
        if concept:
            return [TranslatedWord(segment.text, concept)]
        if segment.kind == WORD:
            return self._word_translator.translate_word(segment.text, segment.is_last)
        if segment.kind == NUMBER:
            token = segment.tokens[0]
            return [TranslatedWord(token.raw, create_number_concept(token, self._statistics))]
        return [TranslatedWord(segment.text, create_model_number_concept(segment))]

    def build_query(self, words: list[TranslatedWord], code_terms: tuple[str, ...]) -> TranslatedQuery:
        """Apply the context-dependent rules to `words`, which may be modified, and find the head noun.

        The head is the last word that is not negated, before the first preposition that follows such a word.
        """
        if self._lexicon is not None:
            self._restore_proper_names(words)
        words = self._phrase_matcher.merge_phrases(words)
        self._negation.apply_negations(words)
        if self._language.adjective_endings:
            move_head_to_end(words, self._language)
        if self._lexicon is not None:
            select_senses_in_context(words, self._statistics)

        concepts: list[Concept] = []
        head_index = None
        is_after_preposition = False
        for key, concept in words:
            if head_index is not None and key in self._language.prepositions:
                is_after_preposition = True
            if concept:
                if not is_after_preposition and concept.is_word and not concept.negated_terms:
                    head_index = len(concepts)
                concepts.append(concept)
        return TranslatedQuery(self._language.code, tuple(concepts), head_index, code_terms)

    def _restore_proper_names(self, words: list[TranslatedWord]) -> None:
        """Make the surface form the main translation of each word in a proper name, modifying `words` in place.

        Two consecutive words are a proper name (`north face`) if their surface forms are adjacent in a title.
        """
        name_concepts: dict[int, Concept] = {}
        for index in range(1, len(words)):
            first, second = words[index - 1].concept, words[index].concept
            if not (first and second and first.is_word and second.is_word):
                continue
            if self._statistics.get_bigram_frequency(stem_word(first.surface_form), stem_word(second.surface_form)):
                name_concepts[index - 1] = first
                name_concepts[index] = second
        for index, concept in name_concepts.items():
            if concept.source_words:
                name = concept.surface_form
                translations = {
                    sense.english: sense.weight * PROPER_NAME_TRANSLATION_WEIGHT for sense in concept.senses
                }
                translations[name] = 1.0
                words[index] = TranslatedWord(name, self._disambiguator.create_concept(name, (), EXACT, translations))
