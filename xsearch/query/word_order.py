"""Put the words of a noun phrase in English order, for a language in which the head noun may come first."""

from xsearch.analysis.language import Language
from xsearch.query.translated_query import Concept
from xsearch.query.word_translator import TranslatedWord

DIMENSION_SEPARATOR = "x"


def move_head_to_end(words: list[TranslatedWord], language: Language) -> None:
    """Move the head of the first noun phrase after its modifiers, modifying `words` in place.

    Russian `ручка двери` (handle of a door) and `кран шаровой` (valve, ball) both start with their head.
    """
    head_index = next((index for index, word in enumerate(words) if _is_noun(word.concept, language)), None)
    if head_index is None or any(word.key in language.prepositions for word in words[:head_index]):
        return
    end = head_index + 1
    while end < len(words) and _continues_phrase(words[end]):
        # In `айфон 15 чехол` (iPhone 15 case), the first noun is part of a model's name.
        previous_concept = words[end - 1].concept
        if previous_concept and previous_concept.english.isdigit() and _is_noun(words[end].concept, language):
            return
        end += 1
    words.insert(end - 1, words.pop(head_index))


def _continues_phrase(word: TranslatedWord) -> bool:
    return not word.concept.negated_terms if word.concept else word.key == DIMENSION_SEPARATOR


def _is_noun(concept: Concept | None, language: Language) -> bool:
    """An English word is no candidate: it is usually a brand. Nor is a word such as `pieces`."""
    if concept is None or concept.negated_terms or concept.surface_form in language.measure_words:
        return False
    words = concept.surface_form.split() if concept.source_words else []
    return not all(word.endswith(language.adjective_endings) for word in words)
