"""Build a static student's training examples, and select the features that get a row in its embedding table."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from marisa_trie import Trie

from distill.corpus import Pair
from xsearch.encoders.static import (
    ENGLISH_PREFIX,
    FOREIGN_PREFIX,
    FeatureExtractor,
    extract_bigram_features,
    extract_ngrams,
)

# The fraction of the table's rows for each feature type. Rows that one type does not use go to the next.
ROW_FRACTIONS = {"english bigrams": 0.15, "english words": 0.35, "foreign words": 0.27, "ngrams": 0.23}
# A word adds its weight, raised to this power, to the weight of each of its character n-grams.
NGRAM_WEIGHT_EXPONENT = 0.5
# A pair of up to this many English words gets a lowercase target, and its English text is also an input.
MAX_SHORT_TEXT_WORDS = 6
# Longer pairs are skipped, because a bag-of-words model learns nothing from them.
MAX_TEXT_WORDS = 40
# The weight of a single English word's example, relative to the pair that contains the word.
SINGLE_WORD_WEIGHT = 0.5


@dataclass(frozen=True, slots=True)
class Example:
    words: tuple[str, ...]
    prefix: str  # `ENGLISH_PREFIX` or `FOREIGN_PREFIX`, for the language of `words`.
    target_text: str  # The English text whose teacher embedding is the label.
    weight: float

    @property
    def is_english(self) -> bool:
        return self.prefix == ENGLISH_PREFIX


def build_examples(pairs: Sequence[Pair]) -> list[Example]:
    """Return examples for each pair's foreign text, its English text, and each of its English words.

    The English examples are needed because a search encodes the query's translation as well as the query.
    """
    weights: dict[tuple[tuple[str, ...], str, str], float] = defaultdict(float)
    for pair in pairs:
        if len(pair.english_words) > MAX_TEXT_WORDS:
            continue
        is_short = len(pair.english_words) <= MAX_SHORT_TEXT_WORDS
        target_text = pair.english.lower() if is_short else pair.english
        if pair.foreign_words:
            weights[pair.foreign_words, FOREIGN_PREFIX, target_text] += pair.weight
        if is_short or not pair.foreign_words:
            text_key = (pair.english_words, ENGLISH_PREFIX, target_text)
            weights[text_key] = max(weights[text_key], pair.weight)
            for word in pair.english_words:
                word_key = ((word,), ENGLISH_PREFIX, word)
                weights[word_key] = max(weights[word_key], pair.weight * SINGLE_WORD_WEIGHT)
    return [Example(*key, weight) for key, weight in weights.items()]


def select_features(
    examples: Sequence[Example], max_new_features: int, base_features: Collection[str] = ()
) -> FeatureExtractor:
    """Return an extractor for `base_features` and up to `max_new_features` others with the highest weights.

    If there are base features, no n-grams are added, because they would change the embeddings of existing words.
    """
    new_features: list[str] = []
    cumulative_fraction = 0.0
    for feature_type, weights in _sum_feature_weights(examples, include_ngrams=not base_features).items():
        cumulative_fraction += ROW_FRACTIONS[feature_type]
        quota = round(max_new_features * cumulative_fraction) - len(new_features)
        candidates = [feature for feature in weights if feature not in base_features]
        new_features += sorted(candidates, key=lambda feature: (-weights[feature], feature))[:quota]
    return FeatureExtractor(Trie([*base_features, *new_features]))


def _sum_feature_weights(examples: Sequence[Example], include_ngrams: bool) -> dict[str, dict[str, float]]:
    """Return the total weight of each feature in `examples`, grouped by feature type."""
    weights: dict[str, dict[str, float]] = {feature_type: defaultdict(float) for feature_type in ROW_FRACTIONS}
    for example in examples:
        word_weights = weights["english words" if example.is_english else "foreign words"]
        for word in example.words:
            word_weights[example.prefix + word] += example.weight
        if example.is_english:
            for bigram in extract_bigram_features(example.words, ENGLISH_PREFIX):
                weights["english bigrams"][bigram] += example.weight
    if include_ngrams:
        for feature_type in ("english words", "foreign words"):
            for prefixed_word, weight in weights[feature_type].items():
                for ngram in extract_ngrams(prefixed_word[1:]):
                    weights["ngrams"][ngram] += weight**NGRAM_WEIGHT_EXPONENT
    return weights
