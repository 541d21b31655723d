"""Generate the variants of a folded word to look up in a lexicon: base forms, respellings and a phonetic key."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain, combinations, islice

from xsearch.analysis.language import Language

# A suffix rule applies only if at least this many characters precede the suffix.
MIN_STEM_LENGTH = 2
# The number of respellings grows exponentially with the word's length, so both of these are limited.
MAX_RESPELLINGS = 32
MAX_SUBSTITUTIONS_PER_RESPELLING = 4
# Starts a lexicon key that consists of stems, so that it is no prefix or completion of a word.
STEMMED_KEY_PREFIX = "~"
MIN_PHRASE_STEM_LENGTH = 3

# Replacements that merge English spellings of the same phoneme, and then collapse double letters. Order matters.
_PHONETIC_REPLACEMENTS = {
    "ph": "f",
    "ck": "k",
    "c": "k",
    "q": "k",
    "x": "ks",
    "z": "s",
    "w": "v",
    "ie": "i",
    "ee": "i",
    "y": "i",
    **{letter * 2: letter for letter in "abdfgiklmnoprstuv"},
}


def compute_phonetic_key(word: str) -> str:
    """Return a key that is equal for `word` and its phonetic spellings, such as `philips` and `fillips`."""
    for spelling, replacement in _PHONETIC_REPLACEMENTS.items():
        word = word.replace(spelling, replacement)
    return word


def compute_stemmed_key(words: Sequence[str], language: Language) -> str:
    """Return a lexicon key that is equal for all inflections of a phrase and, without a preposition, all orders."""
    pattern = _compile_phrase_ending_pattern(language)
    stems = [pattern.sub("", word) for word in words]
    return STEMMED_KEY_PREFIX + "".join(sorted(stems) if language.prepositions.isdisjoint(words) else stems)


@cache
def _compile_phrase_ending_pattern(language: Language) -> re.Pattern[str]:
    endings = "|".join(map(re.escape, language.phrase_endings))
    return re.compile(f"(?<=.{{{MIN_PHRASE_STEM_LENGTH}}})(?:{endings}){{1,2}}$")


def generate_base_forms(word: str, language: Language) -> dict[str, int]:
    """Return the candidate dictionary forms of `word`, each with the number of suffix rules applied to derive it."""
    rules_by_last_letter = _group_suffix_rules_by_last_letter(language)
    depth_by_form: dict[str, int] = {}

    # Breadth-first search, so that each form is recorded with its minimum depth.
    frontier = [word]
    for depth in range(1, language.max_suffix_depth + 1):
        next_frontier = []
        for form in frontier:
            for suffix, replacement in rules_by_last_letter.get(form[-1:], ()):
                if form.endswith(suffix) and len(form) - len(suffix) >= MIN_STEM_LENGTH:
                    stem = form[: -len(suffix)] + replacement
                    removed_suffix = suffix[len(replacement) :]
                    next_frontier += _generate_stem_spellings(stem, removed_suffix, language)
        for form in next_frontier:
            depth_by_form.setdefault(form, depth)
        frontier = next_frontier

    # The lexicon may have only an inflected form, so suffixes are also appended to the word and its depth-1 forms.
    stems = [(word, 0)] + [(form, depth) for form, depth in depth_by_form.items() if depth == 1]
    for stem, depth in stems:
        for suffix in language.added_suffixes:
            depth_by_form.setdefault(stem + suffix, depth + 1)
    depth_by_form.pop(word, None)
    return depth_by_form


@cache
def _group_suffix_rules_by_last_letter(language: Language) -> dict[str, list[tuple[str, str]]]:
    rules_by_last_letter: dict[str, list[tuple[str, str]]] = {}
    for suffix, replacement in language.suffix_rules:
        rules_by_last_letter.setdefault(suffix[-1], []).append((suffix, replacement))
    return rules_by_last_letter


def _generate_stem_spellings(stem: str, removed_suffix: str, language: Language) -> list[str]:
    """Return the possible spellings of `stem` as a word, reversing the letter doubling that a suffix can cause."""
    vowels = language.doubling_vowels
    if not removed_suffix or removed_suffix[0] not in vowels:
        return [stem]
    if stem[-1] == stem[-2]:
        return [stem, stem[:-1]]  # `matten` -> `matt`, `mat`
    ends_in_vowel_and_consonant = stem[-2] in vowels and stem[-1] not in vowels
    if ends_in_vowel_and_consonant and (len(stem) == 2 or stem[-3] not in vowels):
        return [stem[:-1] + stem[-2:], stem]  # `ramen` -> `raam`, `ram`
    return [stem]


def generate_respellings(word: str, language: Language) -> list[str]:
    """Return the variants of `word` under `language.respelling_rules`, those with the fewest substitutions first."""
    rules = language.respelling_rules
    if not rules:
        return []
    # Longer patterns come first, so that the regular expression matches `gh` instead of `g`.
    patterns = sorted({typed for typed, _ in rules}, key=lambda typed: (-len(typed), typed))
    segments = re.split(f"({'|'.join(map(re.escape, patterns))})", word)
    substitutions = [
        (index, intended) for index, segment in enumerate(segments) for typed, intended in rules if typed == segment
    ]
    substitution_sets = chain.from_iterable(
        combinations(substitutions, count) for count in range(1, MAX_SUBSTITUTIONS_PER_RESPELLING + 1)
    )

    respellings = []
    for substitution_set in islice(substitution_sets, MAX_RESPELLINGS):
        new_segments = segments.copy()
        for index, intended in substitution_set:
            new_segments[index] = intended
        respellings.append("".join(new_segments))
    return list(dict.fromkeys(respellings))
