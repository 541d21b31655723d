"""List the whole queries that an unfinished one may become, in the shopper's language and spelling."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.morphology import compute_stemmed_key, generate_base_forms
from xsearch.analysis.tokenizer import WORD, split_words
from xsearch.query.completer import Completion
from xsearch.query.corrections import remove_last_word
from xsearch.query.processor import ParsedQuery
from xsearch.query.resources import LanguageResources
from xsearch.query.word_translator import TranslatedWord

MAX_EXAMINED_PHRASES = 24
# A shorter prefix is not suggested as it is, although a catalog may have it as a word.
MIN_WORD_LENGTH = 3


class Candidate(NamedTuple):
    text: str
    is_loanword: bool  # whether it completes a foreign query with an English word


def generate_candidates(query: ParsedQuery) -> Iterator[Candidate]:
    """Yield the completions of the last word, the likeliest first, and then the phrases that start with it."""
    if not query.tokens or query.tokens[-1].kind != WORD:
        return
    resources = query.pipeline.resources
    typed_start, typed_word = remove_last_word(query.converted_text)
    # A price or an intent phrase may follow the last word.
    if split_words(typed_word, resources.language) != [query.tokens[-1].text]:
        return
    previous_words = query.pipeline.translate_segments(query.pipeline.segmenter.segment_tokens(query.tokens[:-1]))
    if query.input.half_typed:
        for completion in _generate_distinct_completions(query, previous_words):
            head = completion.parse.parts[-1]
            is_loanword = not (head.is_foreign or resources.lexicon is None or head.key in resources.glossary)
            yield Candidate(typed_start + _spell_completion(query, completion), is_loanword)
    for phrase in _list_phrases(query, previous_words):
        yield Candidate(typed_start + phrase, False)


def _generate_distinct_completions(query: ParsedQuery, previous_words: list[TranslatedWord]) -> Iterator[Completion]:
    """Yield the completions that the catalog has, except a second form of one word or a second word for one thing."""
    pipeline, resources, prefix = query.pipeline, query.pipeline.resources, query.tokens[-1].text
    completions = pipeline.translator.rank_completions(prefix, previous_words)
    completions = [completion for completion in completions if _is_suggestible(completion, resources)]
    completion_by_key = {item.parse.parts[0].key: item for item in completions if len(item.parse.parts) == 1}
    function_words = resources.function_words
    seen_keys: set[str] = set()
    seen_meanings = {sense.terms for _, concept in previous_words if concept for sense in concept.senses}
    for completion in completions:
        head = completion.parse.parts[-1]
        is_too_short = head.key == prefix and len(prefix) < MIN_WORD_LENGTH
        if is_too_short or not completion.is_in_catalog or head.key in function_words:
            continue
        meaning = _get_best_terms(completion)
        forms = [head.key, *generate_base_forms(head.key, resources.language)]
        if meaning in seen_meanings or not seen_keys.isdisjoint(forms):
            continue
        seen_meanings.add(meaning)
        seen_keys.add(head.key)
        # Where suffixes stack, a form such as Azerbaijani `köynəyi` needs a word before it. Its base form does not.
        needs_base_form = resources.language.max_suffix_depth > 1 and not previous_words
        base_forms = [completion_by_key.get(form) for form in forms if needs_base_form and len(form) < len(head.key)]
        yield next((item for item in base_forms if item and _get_best_terms(item) == meaning), completion)


def _is_suggestible(completion: Completion, resources: LanguageResources) -> bool:
    unsuggested_words = () if resources.lexicon is None else resources.lexicon.unsuggested_words
    keys = [part.key for part in completion.parse.parts if part.is_foreign and part.key not in resources.glossary]
    return not any(key in unsuggested_words for key in keys)


def _get_best_terms(completion: Completion) -> tuple[str, ...]:
    return extract_terms(max(completion.score_by_english, key=completion.score_by_english.__getitem__))


def _spell_completion(query: ParsedQuery, completion: Completion) -> str:
    resources, prefix = query.pipeline.resources, query.tokens[-1].text
    *modifiers, head = completion.parse.parts
    spelling = resources.get_spelling(head.key) if head.is_foreign or head.key in resources.glossary else head.key
    if not modifiers:
        return spelling
    if not resources.language.has_compounds:
        return " ".join([*(resources.get_spelling(modifier.key) for modifier in modifiers), spelling])
    # The typed text has the interfix, which the parse lacks.
    head_start = next(start for start in range(1, len(prefix) + 1) if head.key.startswith(prefix[start:]))
    return prefix if head_start == len(prefix) else prefix[:head_start] + spelling


def _list_phrases(query: ParsedQuery, previous_words: list[TranslatedWord]) -> list[str]:
    """Return the lexicon's phrases that start with the last word, by the frequency of their translations."""
    lexicon, language = query.pipeline.resources.lexicon, query.pipeline.resources.language
    if lexicon is None:
        return []
    last_word, key_by_phrase = query.tokens[-1].text, {}
    for key, spelling in islice(lexicon.iterate_spellings(last_word), MAX_EXAMINED_PHRASES):
        words = split_words(spelling, language) if " " in spelling else []
        if words and (words[0].startswith(last_word) if query.input.half_typed else words[0] == last_word):
            key_by_phrase[spelling] = compute_stemmed_key(words, language) if language.phrase_endings else key
    context = [word.concept for word in previous_words if word.concept]
    completions = query.pipeline.completer.score_phrases(list(key_by_phrase.values()), context)
    ranked = sorted(zip(key_by_phrase, completions, strict=True), key=lambda item: -item[1].score)
    return [phrase for phrase, completion in ranked if completion.is_in_catalog]
