"""Learn a lexicon from translation pairs: short pairs become entries directly, and longer ones are word-aligned."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from distill.alignment import UNALIGNED, align_words
from distill.corpus import Pair
from distill.spellings import learn_spellings
from distill.suggestible_words import SLURS, find_unsuggested_words
from xsearch.analysis.analyzer import extract_terms
from xsearch.analysis.language import ENGLISH, Language
from xsearch.analysis.morphology import compute_stemmed_key, generate_base_forms
from xsearch.analysis.normalizer import is_alphabetic
from xsearch.lexicon.lexicon import Lexicon
from xsearch.lexicon.vocabulary import Vocabulary

# A pair with at most this many words on each side is a direct translation, which needs no alignment.
MAX_ENTRY_WORDS = 4
# An English text that contains one of these characters is a list or a sentence, and not a direct translation.
NON_ENTRY_CHARACTERS = ",&(.?!"
MAX_TRANSLATIONS_PER_ENTRY = 12
# The minimum weight of a translation, relative to the entry's best one.
MIN_RELATIVE_WEIGHT = 0.03
# Counts are raised to this power, so that a translation that many sources repeat does not dominate the others.
COUNT_EXPONENT = 0.7

# Limits the product of a pair's two word counts, to which the memory use of alignment is proportional.
MAX_LINKS_PER_PAIR = 200
MAX_ALIGNED_PHRASE_WORDS = 3
# The weight of an aligned translation, relative to a direct one.
ALIGNED_WEIGHT = 0.4
# A further factor for an aligned translation that is part of a direct one, such as `motion` in `motion sensor`.
PARTIAL_TRANSLATION_WEIGHT = 0.2

# The weight of a base form's translations for an inflected word that has direct translations.
BASE_FORM_WEIGHT = 0.15
# The same weight for an inflected word that has no direct translations.
FALLBACK_BASE_FORM_WEIGHT = 0.5
# A factor for each suffix rule, after the first, that leads from the inflected word to the base form.
SUFFIX_DEPTH_DECAY = 0.5
MIN_BASE_FORM_LENGTH = 4

MIN_COMPOUND_PART_LENGTH = 3
# A factor for the score of a compound split in which a part has the minimum length.
SHORT_PART_PENALTY = 0.1
# The weight of a compound's part-by-part translation.
LITERAL_TRANSLATION_WEIGHT = 0.15
LITERAL_TRANSLATIONS_PER_PART = 2
# A factor for a compound's translation that is the translation of one of its parts alone.
LOST_PART_WEIGHT = 0.1

# When lexicons are merged, the weight of a key's old translations relative to its new ones.
OLD_TRANSLATION_WEIGHT = 0.3
# Every word has a high frequency in a small corpus, so a word that only the smaller of two merged lexicons has
# gets at least this cost (negative log frequency), which is that of a fairly rare word.
MIN_NEW_WORD_COST = 11.0

# Maps an English translation to its weight.
type TranslationWeights = dict[str, float]
# Maps a lexicon key, which is a foreign text without spaces, to its translations.
type Entries = dict[str, TranslationWeights]


def learn_lexicon(pairs: Sequence[Pair], language: Language) -> Lexicon:
    foreign_counts = _sum_word_weights((pair.foreign_words, pair.weight) for pair in pairs)
    english_counts = _sum_word_weights((pair.english_words, pair.weight) for pair in pairs)
    alignable_pairs = [
        pair for pair in pairs if 0 < len(pair.foreign_words) * len(pair.english_words) <= MAX_LINKS_PER_PAIR
    ]
    direct_entries = _count_direct_translations(alignable_pairs, language)
    dictionary_words = {key for key in direct_entries if key in foreign_counts}

    aligned_entries: Entries = defaultdict(lambda: defaultdict(float))
    foreign_texts = [pair.foreign_words for pair in alignable_pairs]
    is_multiword = [len(words) > 1 for words in foreign_texts]
    _add_aligned_translations(aligned_entries, foreign_texts, alignable_pairs, is_multiword, direct_entries)
    if language.has_compounds:
        # A word can have another sense inside a compound: Dutch `accu-` is `cordless` more often than `battery`.
        splits = {word: _split_compound(word, dictionary_words, foreign_counts, language) for word in foreign_counts}
        split_texts = [tuple(part for word in words for part in splits.get(word, (word,))) for words in foreign_texts]
        has_compound = [split != original for split, original in zip(split_texts, foreign_texts, strict=True)]
        _add_aligned_translations(aligned_entries, split_texts, alignable_pairs, has_compound, direct_entries)

    entries = {}
    for key in sorted({*direct_entries, *aligned_entries}):
        base_forms = generate_base_forms(key, language) if key in foreign_counts else {}
        base_form_counts = [
            (direct_entries[form], depth)
            for form, depth in base_forms.items()
            if MIN_BASE_FORM_LENGTH <= len(form) < len(key) and form in direct_entries
        ]
        weights = _combine_counts(direct_entries.get(key, {}), aligned_entries.get(key, {}), base_form_counts)
        if weights:
            entries[key] = _select_top_translations(weights)
    if language.has_compounds:
        _add_literal_translations(entries, direct_entries, dictionary_words, foreign_counts, language)
    spellings = learn_spellings(alignable_pairs, language, entries)
    unsuggested_words = find_unsuggested_words(entries.keys() & foreign_counts.keys(), alignable_pairs, direct_entries)
    return Lexicon.build(entries, foreign_counts, english_counts, spellings, unsuggested_words)


def merge_lexicons(old: Lexicon, new: Lexicon) -> Lexicon:
    """Merge two lexicons. Translations from `new` rank first, and word frequencies come from the larger lexicon."""
    entries = {key: dict(old.get_translations(key)) for key in old}
    for key in new:
        weights = {english: weight * OLD_TRANSLATION_WEIGHT for english, weight in entries.get(key, {}).items()}
        for english, weight in new.get_translations(key).items():
            weights[english] = max(weight, weights.get(english, 0))
        entries[key] = _select_top_translations(weights)
    smaller, larger = sorted((old, new), key=lambda lexicon: len(lexicon.foreign.trie))
    foreign_frequencies = _merge_frequencies(smaller.foreign, larger.foreign)
    english_frequencies = _merge_frequencies(smaller.english, larger.english)
    spellings = dict(old.iterate_spellings()) | dict(new.iterate_spellings())
    unsuggested_words = {word for word in old.unsuggested_words.iterkeys() if word not in new.foreign.trie}
    unsuggested_words.update(new.unsuggested_words.iterkeys())
    return Lexicon.build(entries, foreign_frequencies, english_frequencies, spellings, unsuggested_words)


def _merge_frequencies(smaller: Vocabulary, larger: Vocabulary) -> dict[str, float]:
    frequencies = {word: math.exp(-max(smaller.get_cost(word), MIN_NEW_WORD_COST)) for word in smaller.list_words()}
    return frequencies | {word: math.exp(-larger.get_cost(word)) for word in larger.list_words()}


def _sum_word_weights(weighted_texts: Iterable[tuple[Sequence[str], float]]) -> dict[str, float]:
    """Return the weighted count of each alphabetic word."""
    counts: dict[str, float] = defaultdict(float)
    for words, weight in weighted_texts:
        for word in words:
            if is_alphabetic(word):
                counts[word] += weight
    return counts


def _count_direct_translations(pairs: Sequence[Pair], language: Language) -> Entries:
    entries: Entries = defaultdict(lambda: defaultdict(float))
    for pair in pairs:
        key = "".join(pair.foreign_words)
        is_short = max(len(pair.foreign_words), len(pair.english_words)) <= MAX_ENTRY_WORDS
        if is_short and is_alphabetic(key) and not any(character in pair.english for character in NON_ENTRY_CHARACTERS):
            if language.phrase_endings and len(pair.foreign_words) > 1:
                key = compute_stemmed_key(pair.foreign_words, language)
            entries[key][" ".join(pair.english_words)] += pair.weight
    return entries


def _add_aligned_translations(
    entries: Entries,
    foreign_texts: Sequence[Sequence[str]],
    pairs: Sequence[Pair],
    mask: list[bool],
    direct_entries: Entries,
) -> None:
    """Align `foreign_texts` with the English texts of `pairs`, and add the aligned phrases to `entries`.

    All pairs train the alignment model, but only those selected by `mask` add translations.
    """
    if not any(mask):
        return
    english_texts = [pair.english_words for pair in pairs]
    alignments = align_words(foreign_texts, english_texts, np.array([pair.weight for pair in pairs]))
    for pair, foreign_words, alignment in compress(zip(pairs, foreign_texts, alignments, strict=True), mask):
        for foreign_position in set(alignment) - {UNALIGNED}:
            foreign_word = foreign_words[foreign_position]
            positions = [position for position, aligned in enumerate(alignment) if aligned == foreign_position]
            content_positions = [
                position for position in positions if pair.english_words[position] not in ENGLISH.stop_words
            ]
            if not content_positions or not is_alphabetic(foreign_word):
                continue
            phrase = pair.english_words[content_positions[0] : content_positions[-1] + 1]
            if _is_explained_otherwise(phrase, pair.english_words, direct_entries.get(foreign_word, {})):
                continue
            # A name stays as it is. It does not also mean the words that happen to follow it.
            if foreign_word in phrase:
                entries[foreign_word][foreign_word] += pair.weight * ALIGNED_WEIGHT
            elif len(phrase) <= min(len(positions), MAX_ALIGNED_PHRASE_WORDS):
                entries[foreign_word][" ".join(phrase)] += pair.weight * ALIGNED_WEIGHT


def _is_explained_otherwise(
    phrase: Sequence[str], english_words: Sequence[str], direct_counts: TranslationWeights
) -> bool:
    """Return whether a direct translation of a word is in `english_words`, but has no word of the aligned `phrase`."""
    if direct_counts and ENGLISH.negators_before.issuperset(phrase):
        return True  # This is only the suffix of a word such as `qapaqsız` (without lid).
    text = f" {' '.join(english_words)} "
    present_words = {word for english in direct_counts if f" {english} " in text for word in english.split()}
    return bool(present_words) and present_words.isdisjoint(phrase)


def _combine_counts(
    direct_counts: TranslationWeights,
    aligned_counts: TranslationWeights,
    base_form_counts: list[tuple[TranslationWeights, int]],
) -> TranslationWeights:
    """Return one key's translation weights, without slurs.

    `base_form_counts` has the direct translations and the suffix depth of each base form of the key.
    """
    weights = defaultdict(float, {english: count**COUNT_EXPONENT for english, count in direct_counts.items()})
    direct_term_sets = [set(extract_terms(english)) for english in direct_counts] if aligned_counts else []
    for english, count in aligned_counts.items():
        weight = count**COUNT_EXPONENT
        if english not in direct_counts and any(set(extract_terms(english)) < terms for terms in direct_term_sets):
            weight *= PARTIAL_TRANSLATION_WEIGHT
        weights[english] += weight
    base_form_weight = BASE_FORM_WEIGHT if direct_counts else FALLBACK_BASE_FORM_WEIGHT
    for counts, depth in base_form_counts:
        for english, count in counts.items():
            weights[english] += (count * base_form_weight * SUFFIX_DEPTH_DECAY ** (depth - 1)) ** COUNT_EXPONENT
    return {english: weight for english, weight in weights.items() if not SLURS.intersection(english.split())}


def _add_literal_translations(
    entries: Entries,
    direct_entries: Entries,
    dictionary_words: set[str],
    word_counts: Mapping[str, float],
    language: Language,
) -> None:
    """Add each compound's part-by-part translations, which match catalogs that use another term for the product."""
    part_words = dictionary_words & entries.keys()
    top_translations = {word: list(entries[word].items())[:LITERAL_TRANSLATIONS_PER_PART] for word in part_words}
    for word in sorted(word_counts.keys() & entries.keys()):
        parts = _split_compound(word, part_words, word_counts, language, min_frequency_ratio=0)
        if len(parts) == 1 or word.endswith(language.negating_suffixes):
            continue
        modifier, head = parts
        literal_translations = {
            f"{english_modifier} {english_head}": LITERAL_TRANSLATION_WEIGHT * modifier_weight * head_weight
            for english_modifier, modifier_weight in top_translations[modifier]
            for english_head, head_weight in top_translations[head]
            if english_modifier != english_head
        }
        # A category tree may translate `herenhorloges` as `watches`, because its parent says `men`.
        part_terms = {
            extract_terms(english)
            for part in parts
            for english, _ in top_translations[part]
            if english in direct_entries[part]
        }
        weights = {
            english: weight * (LOST_PART_WEIGHT if extract_terms(english) in part_terms else 1)
            for english, weight in entries[word].items()
        }
        entries[word] = _select_top_translations(literal_translations | weights)


def _split_compound(
    word: str,
    part_words: set[str],
    word_counts: Mapping[str, float],
    language: Language,
    min_frequency_ratio: float = 1,
) -> tuple[str, ...]:
    """Return the best split of `word` into a modifier and a head from `part_words`, or `(word,)` if there is none.

    The geometric mean of the parts' counts must exceed `min_frequency_ratio` times the count of `word`.
    """
    best_parts: tuple[str, ...] = (word,)
    best_score = (min_frequency_ratio * word_counts[word]) ** 2
    for boundary in range(MIN_COMPOUND_PART_LENGTH, len(word) - MIN_COMPOUND_PART_LENGTH + 1):
        head = word[boundary:]
        if head not in part_words:
            continue
        for interfix in language.compound_interfixes:
            modifier = word[:boundary].removesuffix(interfix)
            if modifier not in part_words or len(modifier) < MIN_COMPOUND_PART_LENGTH:
                continue
            score = word_counts[modifier] * word_counts[head]
            if min(len(modifier), len(head)) == MIN_COMPOUND_PART_LENGTH:
                score *= SHORT_PART_PENALTY
            if score > best_score:
                best_parts, best_score = (modifier, head), score
    return best_parts


def _select_top_translations(weights: TranslationWeights) -> TranslationWeights:
    """Return the best translations in descending order of weight, scaled so that the first has weight 1."""
    ranked = sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:MAX_TRANSLATIONS_PER_ENTRY]
    max_weight = max(weights.values(), default=0)
    return {english: weight / max_weight for english, weight in ranked if weight >= MIN_RELATIVE_WEIGHT * max_weight}
