"""Analyze the text fields of products into terms, payloads and spelling words."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xsearch.analysis.analyzer import (
    CODE_PREFIX,
    INGREDIENT_PREFIX,
    NEGATED_PREFIX,
    analyze_text,
    create_code_term,
    extract_brand_terms,
)
from xsearch.analysis.codes import create_code_part_terms
from xsearch.catalog.standard_fields import BRAND, CATEGORY, CODES, DESCRIPTION, INGREDIENTS, TAGS, TITLE
from xsearch.index.generation import Generation, append_array
from xsearch.index.inverted_index import ADJACENT_FLAG, HEAD_FLAG, MAX_IMPACT
from xsearch.util.arrays import Ints

# Increment this with any change that alters a product's terms, payloads or words: in this file, in xsearch/analysis
# (including its language data) or in the stemmer. A build reuses the analysis of unchanged products only from a
# generation with the same version. tests/index/test_document_analyzer.py pins the analyzer's output to this number.
ANALYZER_VERSION = 3
# The first version that has terms for names with a symbol, such as `c#`.
MIN_SYMBOL_ANALYZER_VERSION = 2
# The version is a file and not a manifest key, because xsearch 0.1.0 rejects unknown keys but ignores extra files.
ANALYZER_VERSION_FILE = "analyzer-version.i32"
# The version of a generation that has no such file.
INITIAL_ANALYZER_VERSION = 1

# The impact of a term by field, as a fraction of `MAX_IMPACT`, which is the impact in a short title.
FIELD_IMPACTS = {BRAND: 0.85, TAGS: 0.6, CATEGORY: 0.5, DESCRIPTION: 0.2}
MAX_DESCRIPTION_IMPACT = round(MAX_IMPACT * FIELD_IMPACTS[DESCRIPTION])
# Replaces the field's impact for a negated term: "sugar free" describes the product in whichever field it occurs.
NEGATED_TERM_IMPACT = 0.8
# Scales the impact of a secondary title term, such as "phone" in "case for phone".
SECONDARY_TERM_FACTOR = 0.6
# Length normalization: the impact of title terms is divided by 1 + LENGTH_PENALTY_PER_TERM * term count.
LENGTH_PENALTY_PER_TERM = 0.015
# Title terms beyond this count add no further penalty.
MAX_PENALIZED_TERMS = 40
# The lowest nonzero impact on the integer scale of a payload.
INGREDIENT_IMPACT = 1
# Analyzed field values to cache. Brands and categories repeat, and so do the descriptions of variants.
FIELD_CACHE_SIZE = 4096


class TokenLists(NamedTuple):
    """One list of tokens per product, dictionary-encoded. The tokens are either terms or words."""

    tokens: list[str]  # the distinct tokens
    codes: Ints  # the concatenated lists, as indexes into `tokens`
    lengths: Ints  # the length of each product's list

    @classmethod
    def from_lists(cls, token_lists: list[list[str]]) -> "TokenLists":
        code_by_token: dict[str, int] = {}
        codes = [code_by_token.setdefault(token, len(code_by_token)) for tokens in token_lists for token in tokens]
        return cls(list(code_by_token), np.array(codes, np.int32), np.fromiter(map(len, token_lists), np.int32))


class AnalyzedBatch(NamedTuple):
    """The analysis of a batch of products, in a compact form that a worker process can return cheaply."""

    terms: TokenLists
    payloads: Ints  # parallel to `terms.codes`
    words: TokenLists


def write_analyzer_version(directory: Path) -> None:
    append_array(directory, ANALYZER_VERSION_FILE, [ANALYZER_VERSION])


def read_analyzer_version(generation: Generation) -> int:
    if not generation.has_file(ANALYZER_VERSION_FILE):
        return INITIAL_ANALYZER_VERSION
    return generation.read_array(ANALYZER_VERSION_FILE).item()


def has_current_analyzer_version(generation: Generation) -> bool:
    return read_analyzer_version(generation) == ANALYZER_VERSION


def analyze_products(field_names: list[str], products: list[tuple[str, ...]]) -> AnalyzedBatch:
    """Analyze `products`, each of which is a tuple with one text per name in `field_names`."""
    results = [analyze_product(dict(zip(field_names, texts, strict=True))) for texts in products]
    return AnalyzedBatch(
        terms=TokenLists.from_lists([terms for terms, _, _ in results]),
        payloads=np.array([payload for _, payloads, _ in results for payload in payloads], np.uint8),
        words=TokenLists.from_lists([words for _, _, words in results]),
    )


def analyze_product(text_by_field: dict[str, str]) -> tuple[list[str], list[int], list[str]]:
    """Return a product's terms, their payloads, and its distinct unstemmed words. This mutates `text_by_field`.

    The title's terms come first, in order and with duplicates, so that the scorer can detect adjacent terms.
    Every other term follows once.
    """
    title = analyze_text(text_by_field.pop(TITLE))
    title_impact = round(MAX_IMPACT / (1 + LENGTH_PENALTY_PER_TERM * min(len(title.terms), MAX_PENALIZED_TERMS)))
    payload_by_term = dict.fromkeys(title.terms + title.extra_terms, title_impact)
    for term in title.secondary_terms:
        payload_by_term[term] = round(title_impact * SECONDARY_TERM_FACTOR)

    for product_code in text_by_field.pop(CODES).splitlines():
        term = create_code_term(product_code)
        if term != CODE_PREFIX:
            payload_by_term[term] = MAX_IMPACT
            payload_by_term.update(dict.fromkeys(create_code_part_terms(product_code), MAX_IMPACT))

    words = title.words
    for field_name, text in text_by_field.items():
        if text:
            impact_by_term, field_words = _analyze_field(field_name, text)
            for term, impact in impact_by_term.items():
                if payload_by_term.get(term, 0) < impact:
                    payload_by_term[term] = min(impact, title_impact)
            words += field_words

    for term in title.head_terms:
        payload_by_term[term] |= HEAD_FLAG
    title_payloads = [payload_by_term[term] | ADJACENT_FLAG for term in title.terms]
    if title_payloads:
        # The first term has no predecessor.
        title_payloads[0] ^= ADJACENT_FLAG
    for term in title.terms:
        payload_by_term.pop(term, None)
    return [*title.terms, *payload_by_term], [*title_payloads, *payload_by_term.values()], list(dict.fromkeys(words))


@lru_cache(maxsize=FIELD_CACHE_SIZE)
def _analyze_field(field_name: str, text: str) -> tuple[dict[str, int], list[str]]:
    """Return the integer impact of each term of a non-title field, and the field's unstemmed words."""
    analyzed = analyze_text(text)
    if field_name == INGREDIENTS:
        return {
            INGREDIENT_PREFIX + term: INGREDIENT_IMPACT
            for term in analyzed.terms
            if not term.startswith(NEGATED_PREFIX)
        }, []
    terms = list(extract_brand_terms(text)) if field_name == BRAND and not analyzed.terms else analyzed.terms
    relative_impacts = {
        term: NEGATED_TERM_IMPACT if term[0] == NEGATED_PREFIX else FIELD_IMPACTS[field_name]
        for term in terms + analyzed.extra_terms
    }
    return {term: round(MAX_IMPACT * impact) for term, impact in relative_impacts.items()}, analyzed.words
