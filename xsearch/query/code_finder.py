"""Find the product ids, SKUs and barcodes in a query."""

from xsearch.analysis.analyzer import CODE_PART_PREFIX, CODE_PREFIX
from xsearch.analysis.codes import generate_zero_variants
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, Token
from xsearch.query.resources import TermStatistics
from xsearch.query.segmenter import generate_spans

# The minimum number of characters in a product code that is only a part of the query.
MIN_NUMERIC_CODE_LENGTH = 7
MIN_ALPHANUMERIC_CODE_LENGTH = 5


def find_code_terms(tokens: list[Token], statistics: TermStatistics) -> tuple[str, ...]:
    """Return the index terms of the codes in a query, or else of the codes that it matches approximately.

    A short or alphabetic code counts only if it is the whole query: `17` is not an id in `iphone 17`.
    """
    tokens = [token for token in tokens if token.kind != SEPARATOR]
    query_text = "".join([token.raw for token in tokens])
    tokens_by_code = {query_text: tokens} if query_text else {}
    if not query_text.isalpha():
        for start in range(len(tokens)):
            for end, code in generate_spans(tokens, start):
                min_length = MIN_NUMERIC_CODE_LENGTH if code.isdigit() else MIN_ALPHANUMERIC_CODE_LENGTH
                if len(code) >= min_length and not code.isalpha():
                    tokens_by_code[code] = tokens[start:end]
    terms = tuple(filter(statistics.get_document_frequency, [CODE_PREFIX + code for code in tokens_by_code]))
    if terms or query_text.isalpha():
        return terms
    for code in sorted(tokens_by_code, key=len, reverse=True):
        if _may_be_code(tokens_by_code[code], statistics) and (terms := _find_approximate_terms(code, statistics)):
            return terms
    return ()


def _may_be_code(span: list[Token], statistics: TermStatistics) -> bool:
    """Return whether `span` has a number that no product's text has. `iphone 15` is not part of `IPHONE-15-CASE`."""
    return any(
        token.kind == NUMBER and not token.unit and not statistics.get_document_frequency(token.text) for token in span
    )


def _find_approximate_terms(code: str, statistics: TermStatistics) -> tuple[str, ...]:
    """Return the terms of the codes that equal `code` apart from leading zeros, or else of those that contain it."""
    variant_terms = [CODE_PREFIX + variant for variant in generate_zero_variants(code)]
    is_indexed = statistics.get_document_frequency
    return tuple(filter(is_indexed, variant_terms)) or tuple(filter(is_indexed, [CODE_PART_PREFIX + code]))
