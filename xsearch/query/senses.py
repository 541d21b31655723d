"""Convert candidate English translations to weighted senses, favoring the translations that are in the catalog."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product
from math import prod
from operator import itemgetter

from xsearch.analysis.analyzer import NEGATED_PREFIX, extract_terms, stem_word
from xsearch.lexicon.lexicon import Translations
from xsearch.query.match_types import EXACT
from xsearch.query.resources import TermStatistics
from xsearch.query.translated_query import Concept, Sense
from xsearch.taxonomy.thesaurus import load_attribute_thesaurus

SPELLING_CACHE_SIZE = 1 << 16
MAX_SENSES = 7
MIN_SENSE_WEIGHT = 0.25
# A sense's weight is its score relative to the best sense, raised to this power. The exponent flattens the
# distribution, because a product that matches a secondary sense is still likely to be relevant.
WEIGHT_EXPONENT = 0.4
_MIN_RELATIVE_SCORE = MIN_SENSE_WEIGHT ** (1 / WEIGHT_EXPONENT)

# A translation's score is its weight times its catalog prior. These priors apply if one of its terms is not in the
# catalog, and if two of its consecutive terms are never adjacent in a title.
MISSING_TERM_PRIOR = 0.02
MISSING_BIGRAM_PRIOR = 0.15
# Otherwise the prior rises from the base towards 1 with the frequency, and is halfway at the saturation frequency.
BASE_PRIOR = 0.3
FREQUENCY_PRIOR_RANGE = 0.7
HALF_SATURATION_FREQUENCY = 8
# A translation below this fraction of the highest weight gets at most the prior of the translation with that weight.
# Otherwise `tandpasta` would mean `paste` in a catalog without toothpaste.
MIN_PROMOTED_WEIGHT_FRACTION = 0.06
# A translation that is the likeliest one without an attribute scores at most this fraction of it, unless the catalog
# lacks that attribute. Otherwise `herenhorloge` would mean `watch` wherever `men` and `watch` are not adjacent.
PARTIAL_TRANSLATION_FRACTION = 0.15

# The number of senses of each word that a word-by-word translation combines.
MAX_SENSES_PER_WORD_IN_PAIR = 3
MAX_SENSES_PER_WORD_IN_LONG_PHRASE = 2
# The weight of a negation with a suffix (`sugarless`), relative to one with a negator (`no sugar`).
SUFFIX_NEGATION_WEIGHT = 0.9
# A sense with a lower weight gets no suffix: `stain` is a loose sense of a word for wood, and `stainless` is common.
MIN_SUFFIXED_SENSE_WEIGHT = 0.8

type _Terms = tuple[str, ...]


class SenseDisambiguator:
    """Selects among translations with the term statistics of one catalog."""

    def __init__(self, statistics: TermStatistics) -> None:
        self._statistics = statistics
        self._get_spellings = lru_cache(maxsize=SPELLING_CACHE_SIZE)(self._find_spellings)

    def create_concept(
        self, surface_form: str, source_words: tuple[str, ...], match_type: str, translations: Translations
    ) -> Concept:
        """Return a concept with the best senses of `translations`, or an untranslated one if none has any terms."""
        senses = self._select_senses(translations)
        if not senses:
            return create_untranslated_concept(surface_form, match_type)
        confidence = translations[senses[0].english] / max(translations.values())
        # A foreign word whose best sense is fully negated is an exclusion: Dutch `suikervrij` (sugar-free) is
        # equivalent to `zonder suiker` (without sugar). The first term is tested separately as a fast path.
        terms = senses[0].terms
        may_be_negated = bool(source_words) and terms[0][0] == NEGATED_PREFIX
        is_exclusion = may_be_negated and all(term[0] == NEGATED_PREFIX for term in terms)
        is_word = True
        return Concept(surface_form, source_words, match_type, senses, confidence, is_word, is_exclusion)

    def _select_senses(self, translations: Translations) -> tuple[Sense, ...]:
        """Return up to `MAX_SENSES` senses with distinct terms, in descending order of weight."""
        candidates_by_terms: dict[_Terms, tuple[float, str, _Terms]] = {}
        best_score = 0.0
        likeliest_english, max_weight = max(translations.items(), key=itemgetter(1), default=("", 0.0))
        likeliest_prior = max(map(itemgetter(1), self._get_spellings(likeliest_english)), default=1.0)
        full_terms = set(extract_terms(likeliest_english) if likeliest_prior > MISSING_TERM_PRIOR else ())
        attribute_terms = _list_attribute_terms(likeliest_english) if len(full_terms) > 1 else None
        for english, translation_weight in translations.items():
            # A prior is below 1, so this translation could not reach `MIN_SENSE_WEIGHT`.
            if translation_weight < best_score * _MIN_RELATIVE_SCORE:
                continue
            max_prior = 1.0 if translation_weight >= max_weight * MIN_PROMOTED_WEIGHT_FRACTION else likeliest_prior
            for terms, prior in self._get_spellings(english):
                score = translation_weight * min(prior, max_prior)
                if attribute_terms and full_terms.issuperset(terms) and not attribute_terms.issubset(terms):
                    score = min(score, max_weight * likeliest_prior * PARTIAL_TRANSLATION_FRACTION)
                previous_score = candidates_by_terms[terms][0] if terms in candidates_by_terms else 0
                if score > previous_score:
                    candidates_by_terms[terms] = (score, english, terms)
                    if score > best_score:
                        best_score = score
        senses = []
        for score, english, terms in sorted(candidates_by_terms.values(), key=itemgetter(0), reverse=True)[:MAX_SENSES]:
            weight = (score / best_score) ** WEIGHT_EXPONENT
            if weight >= MIN_SENSE_WEIGHT:
                senses.append(Sense(english, terms, weight))
        return tuple(senses)

    def _find_spellings(self, english: str) -> tuple[tuple[_Terms, float], ...]:
        """Return the terms and the catalog prior of each spelling of `english`.

        A phrase of two terms also has a one-word spelling (`rain coat`, `raincoat`) if that is in the catalog.
        """
        terms = extract_terms(english)
        if not terms:
            return ()
        spelling = (terms, self._compute_catalog_prior(terms))
        if len(terms) == 2:
            joined_word = english.replace(" ", "")
            if joined_word.isalpha() and self._statistics.get_document_frequency(stem_word(joined_word)):
                joined_terms = (stem_word(joined_word),)
                return spelling, (joined_terms, self._compute_catalog_prior(joined_terms))
        return (spelling,)

    def _compute_catalog_prior(self, terms: _Terms) -> float:
        """Return a factor between 0 and 1 that increases with the frequency of the rarest term or bigram in `terms`."""
        frequency = min(map(self._statistics.get_document_frequency, terms))
        if not frequency:
            return MISSING_TERM_PRIOR
        for bigram in pairwise(terms):
            frequency = min(frequency, self._statistics.get_bigram_frequency(*bigram))
        if not frequency:
            return MISSING_BIGRAM_PRIOR
        return BASE_PRIOR + FREQUENCY_PRIOR_RANGE * frequency / (frequency + HALF_SATURATION_FREQUENCY)


def _list_attribute_terms(english: str) -> set[str]:
    attributes = load_attribute_thesaurus()
    return {stem_word(word) for word in english.split()[:-1] if word in attributes}


def create_untranslated_concept(word: str, match_type: str = EXACT) -> Concept:
    """Return a concept whose only sense is `word` itself."""
    return Concept(word, (), match_type, (Sense(word, (stem_word(word),), 1.0),))


def is_in_catalog(sense: Sense, statistics: TermStatistics) -> bool:
    return all(map(statistics.get_document_frequency, sense.terms))


def has_public_stem(word: str, statistics: TermStatistics) -> bool:
    """Return whether the catalog has the stem of `word`, and `word` is not private."""
    return bool(statistics.get_document_frequency(stem_word(word))) and not statistics.vocabulary.is_private_word(word)


def merge_translations(target: dict[str, float], source: Translations, weight_factor: float) -> None:
    """Add `source` to `target` with its weights scaled by `weight_factor`. A duplicate keeps its higher weight."""
    for english, weight in source.items():
        target[english] = max(target.get(english, 0), weight * weight_factor)


def combine_word_senses(senses_by_word: Sequence[Sequence[Sense]]) -> Translations:
    """Return the word-by-word translations of a phrase, given the senses of each of its words."""
    sense_count = MAX_SENSES_PER_WORD_IN_PAIR if len(senses_by_word) <= 2 else MAX_SENSES_PER_WORD_IN_LONG_PHRASE
    translations = {}
    for combination in product(*[senses[:sense_count] for senses in senses_by_word]):
        english_words, _, weights = zip(*combination, strict=True)
        # The exponent converts sense weights back to the scale of translation weights.
        translations[" ".join(english_words)] = prod(weights) ** (1 / WEIGHT_EXPONENT)
    return translations


def negate_senses(senses: Sequence[Sense], statistics: TermStatistics) -> dict[str, float]:
    """Return the weighted negations of `senses`: `no sugar`, and `sugarless` if that word is in the catalog."""
    translations = {}
    for sense in senses:
        head_word = sense.english.split()[-1]
        translations["no " + head_word] = sense.weight
        suffixed_word = sense.english + "less"
        is_already_negated = sense.terms[0].startswith(NEGATED_PREFIX)
        if (
            sense.weight >= MIN_SUFFIXED_SENSE_WEIGHT
            and not is_already_negated
            and has_public_stem(suffixed_word, statistics)
        ):
            translations[suffixed_word] = sense.weight * SUFFIX_NEGATION_WEIGHT
    return translations
