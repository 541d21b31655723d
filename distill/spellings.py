"""Learn how the keys of a lexicon are spelled, with their diacritics and spaces, for suggestions and corrections."""

from collections import defaultdict
from collections.abc import Container, Sequence

from distill.corpus import Pair
from distill.suggestible_words import OFFENSIVE_WORDS, select_shop_pairs
from xsearch.analysis.language import Language
from xsearch.analysis.morphology import compute_stemmed_key
from xsearch.analysis.normalizer import fold_text, is_alphabetic

# Only a phrase up to this length, from shop vocabulary, is worth suggesting.
MAX_PHRASE_WORDS = 3
# Sources may omit diacritics, as their users do, but they do not add any.
DIACRITIC_WEIGHT_FACTOR = 4.0

_PUNCTUATION = ".,;:!?()\"'«»"
# `str.lower` turns this capital into two characters.
_DOTTED_CAPITAL_I = "İ"


def learn_spellings(pairs: Sequence[Pair], language: Language, keys: Container[str]) -> dict[str, str]:
    """Return the most frequent spelling of each word and short phrase in `keys`, if it differs from the key."""
    phrases = {pair.foreign for pair in select_shop_pairs(pairs) if OFFENSIVE_WORDS.isdisjoint(pair.english_words)}
    weight_by_text: dict[str, float] = defaultdict(float)
    for pair in pairs:
        text = pair.foreign.replace(_DOTTED_CAPITAL_I, "i").lower()
        words = [word.strip(_PUNCTUATION) for word in text.split()]
        for word in words:
            weight_by_text[word] += pair.weight
        if 1 < len(words) <= MAX_PHRASE_WORDS and pair.foreign in phrases and text == " ".join(words):
            weight_by_text[text] += pair.weight

    weights_by_key: dict[str, dict[str, float]] = defaultdict(dict)
    for text, weight in weight_by_text.items():
        folded_text = fold_text(text, language)
        words = folded_text.replace("-", " ").split()
        key = "".join(words)
        is_stemmed = language.phrase_endings and len(words) > 1
        if is_alphabetic(key) and (compute_stemmed_key(words, language) if is_stemmed else key) in keys:
            # A language that is folded to Latin letters may also be written in another alphabet.
            has_diacritics = folded_text != text and _is_same_alphabet(text, folded_text)
            if folded_text == text or has_diacritics:
                weights_by_key[key][text] = weight * (DIACRITIC_WEIGHT_FACTOR if has_diacritics else 1)
    spellings = {key: max(sorted(weights), key=weights.__getitem__) for key, weights in weights_by_key.items()}
    return {key: spelling for key, spelling in spellings.items() if spelling != key}


def _is_same_alphabet(text: str, folded_text: str) -> bool:
    return any(letter.isalpha() and letter in text for letter in folded_text)
