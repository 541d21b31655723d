"""Small lexicons and in-memory term statistics, for testing the query components without an index."""

from collections import Counter
from itertools import pairwise

from xsearch.analysis.analyzer import analyze_text, create_code_term
from xsearch.analysis.language import load_language
from xsearch.lexicon.lexicon import Lexicon
from xsearch.lexicon.vocabulary import Vocabulary
from xsearch.query.pipeline import Catalog, Pipelines

TITLES = [
    "Red Raincoat", "Leather Dog Leash", "Dog Bed", "Cat Bed", "Corner Sofa", "Leather Sofa", "Leather Boot",
    "Sugar-Free Biscuit", "Cane Sugar", "Electric Toothbrush", "Red Leather Bag", "Sleeping Bag", "Water Bottle 1.5L",
    "Zentro KX-200 Lamp", "Rode Kruis Bandage", "Xylophone", "Photo Frame 20x30cm", "Kettle",
]  # fmt: skip
PRODUCT_CODES = ["AB-1234", "17"]
DUTCH_ENTRIES = {
    "rode": {"red": 1.0},
    "kruis": {"cross": 1.0},
    "regen": {"rain": 1.0},
    "jas": {"coat": 1.0},
    "regenjas": {"raincoat": 1.0},
    "hond": {"dog": 1.0},
    "riem": {"belt": 1.0, "leash": 0.6},
    "bank": {"bank": 1.0, "sofa": 0.8},
    "boot": {"boat": 1.0},
    "bed": {"bed": 1.0},
    "suiker": {"sugar": 1.0},
    "koek": {"biscuit": 1.0},
    "fles": {"bottle": 1.0},
    "lamp": {"lamp": 1.0},
    "xylofoon": {"marimba": 1.0},
}
AZERBAIJANI_ENTRIES = {
    "canta": {"bag": 1.0},
    "qirmizi": {"red": 1.0},
    "seker": {"sugar": 1.0},
    "yuxu": {"dream": 1.0},
    "kise": {"sack": 1.0},
}
AZERBAIJANI_PHRASES = {"yuxukisesi": {"sleeping bag": 1.0}}
# The word counts are relative to this corpus size, which gives each word a realistic cost of about 9.
CORPUS_SIZE = 10_000


class InMemoryTermStatistics:
    def __init__(self, titles, product_codes):
        self._document_frequencies = Counter(map(create_code_term, product_codes))
        self._bigram_frequencies = Counter()
        word_counts = Counter()
        for analyzed_title in map(analyze_text, titles):
            self._document_frequencies.update({*analyzed_title.terms, *analyzed_title.extra_terms})
            self._bigram_frequencies.update(set(pairwise(analyzed_title.terms)))
            word_counts.update(analyzed_title.words)
        self.vocabulary = Vocabulary.from_counts(word_counts)

    def get_document_frequency(self, term):
        return self._document_frequencies[term]

    def get_bigram_frequency(self, first, second):
        return self._bigram_frequencies[first, second]


STATISTICS = InMemoryTermStatistics(TITLES, PRODUCT_CODES)


def build_lexicon(word_entries, phrase_entries=None):
    """Return a lexicon in which all words are equally frequent. A phrase key has no count."""
    # One placeholder word accounts for the rest of the corpus.
    entries = word_entries | (phrase_entries or {}) | {"zzzz": {"zzzz": 1.0}}
    foreign_counts = dict.fromkeys(word_entries, 1) | {"zzzz": CORPUS_SIZE}
    english_counts = dict.fromkeys(STATISTICS.vocabulary.list_words(), 1) | {"zzzz": CORPUS_SIZE}
    return Lexicon.build(entries, foreign_counts, english_counts)


def create_sample_pipelines(glossaries=None, extra_lexicons=None):
    lexicons = {"nl": build_lexicon(DUTCH_ENTRIES), "az": build_lexicon(AZERBAIJANI_ENTRIES, AZERBAIJANI_PHRASES)}
    lexicons |= extra_lexicons or {}
    languages = {code: load_language(code) for code in ("en", *lexicons)}
    return Pipelines(languages, lexicons.__getitem__, glossaries or {}, Catalog(STATISTICS))
