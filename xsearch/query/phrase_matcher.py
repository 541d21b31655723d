"""Merge consecutive query words into one concept if they form a lexicon phrase or a single catalog word."""

from itertools import islice

from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.morphology import compute_stemmed_key, generate_base_forms
from xsearch.lexicon.lexicon import Lexicon, Translations
from xsearch.query.match_types import GLOSSARY, PHRASE
from xsearch.query.resources import LanguageResources
from xsearch.query.senses import SenseDisambiguator, combine_word_senses, has_public_stem, merge_translations
from xsearch.query.word_translator import TranslatedWord

MAX_WORDS_PER_PHRASE = 4
# The weight of a word-by-word translation, relative to the lexicon's entry for the whole phrase.
WORD_BY_WORD_WEIGHT = 0.8
# The number of letters of a phrase's last word that must match a lexicon key before suffix rules are tried.
LAST_WORD_PREFIX_LENGTH = 2
MAX_COMPARED_TRANSLATIONS = 3


class PhraseMatcher:
    def __init__(self, resources: LanguageResources, disambiguator: SenseDisambiguator) -> None:
        self._language = resources.language
        self._lexicon = resources.lexicon
        self._statistics = resources.statistics
        self._disambiguator = disambiguator

    def merge_phrases(self, words: list[TranslatedWord]) -> list[TranslatedWord]:
        """Return `words` with each phrase replaced by one item.

        Matching is greedy and runs from right to left, because the head noun is usually last. A phrase neither
        starts nor ends with a function word.
        """
        merged_words: list[TranslatedWord] = []
        end = len(words)
        while end:
            word, length = words[end - 1], 1
            if word.concept:
                for start in range(max(0, end - MAX_WORDS_PER_PHRASE), end - 1):
                    if words[start].concept and (phrase := self._translate_phrase(words[start:end])):
                        word, length = phrase, end - start
                        break
            merged_words.append(word)
            end -= length
        return merged_words[::-1]

    def _translate_phrase(self, words: list[TranslatedWord]) -> TranslatedWord | None:
        """Return `words` as one item, or None if they do not form a phrase."""
        keys = [word.key for word in words]
        surface_forms = [word.concept.surface_form if word.concept else word.key for word in words]
        phrase_key, surface_key = "".join(keys), "".join(surface_forms)
        lexicon_translations = self._look_up_phrase(surface_key, phrase_key, keys[-1])
        if not lexicon_translations and self._lexicon is not None and self._language.phrase_endings:
            lexicon_translations = self._lexicon.get_translations(compute_stemmed_key(keys, self._language))
        # Without a lexicon entry, a phrase must be two English words that are one word in the catalog (`tooth brush`).
        if not lexicon_translations and len(words) > 2:
            return None
        concepts = [word.concept for word in words if word.concept]
        source_words = tuple([word for concept in concepts for word in concept.source_words])
        if lexicon_translations:
            translations, word_by_word_weight = dict(lexicon_translations), WORD_BY_WORD_WEIGHT
        elif not source_words and (joined_word := self._find_catalog_word(surface_key, phrase_key)):
            translations, word_by_word_weight = {joined_word: 1.0}, 1.0
        else:
            return None

        # Numbers, glossary entries and negators are never merged into a phrase.
        if not all(concept.is_word and concept.match_type != GLOSSARY for concept in concepts):
            return None
        if not self._language.negators_before.isdisjoint(keys):
            return None
        word_by_word_translations = combine_word_senses([concept.senses for concept in concepts])
        merge_translations(translations, word_by_word_translations, word_by_word_weight)
        concept = self._disambiguator.create_concept(" ".join(surface_forms), source_words, PHRASE, translations)
        return TranslatedWord(phrase_key, concept)

    def _find_catalog_word(self, *words: str) -> str | None:
        return next((word for word in dict.fromkeys(words) if has_public_stem(word, self._statistics)), None)

    def _look_up_phrase(self, surface_key: str, normalized_key: str, last_word: str) -> Translations:
        """Return the lexicon's translations of `surface_key`, or else of `normalized_key` or a base form of it."""
        if self._lexicon is None:
            return {}
        lexicon_keys = self._lexicon.foreign.trie
        if surface_key != normalized_key and surface_key in lexicon_keys:
            return self._lexicon.get_translations(surface_key)
        # Generating base forms is slow, so it is skipped unless a lexicon key has the same prefix as the phrase.
        prefix = normalized_key[: len(normalized_key) - len(last_word) + LAST_WORD_PREFIX_LENGTH]
        if not self._lexicon.foreign.has_prefix(prefix):
            return {}
        if normalized_key in lexicon_keys:
            return self._lexicon.get_translations(normalized_key)
        for base_form in generate_base_forms(normalized_key, self._language):
            last_word_base = base_form[len(normalized_key) - len(last_word) :]
            if base_form in lexicon_keys and not _is_other_word(last_word, last_word_base, self._lexicon):
                return self._lexicon.get_translations(base_form)
        return {}


def _is_other_word(word: str, base_form: str, lexicon: Lexicon) -> bool:
    """Return whether both are known and share no meaning, as Azerbaijani `qara` (black) and `qar` (snow) do."""
    best_terms = [
        set(extract_terms(" ".join(islice(lexicon.get_translations(key), MAX_COMPARED_TRANSLATIONS))))
        for key in (word, base_form)
    ]
    return all(best_terms) and best_terms[0].isdisjoint(best_terms[1])
