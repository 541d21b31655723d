"""The output of `QueryProcessor.process_queries`."""

from typing import NamedTuple

from xsearch.analysis.language import ENGLISH, Language
from xsearch.query.price_parser import PriceRange
from xsearch.query.translated_query import TranslatedQuery


class ProcessedQuery(NamedTuple):
    original_text: str
    text: str  # `original_text` without its price and intent phrases
    translation: TranslatedQuery
    price_range: PriceRange | None
    did_you_mean: str | None = None  # `original_text` with its corrections, if it has any
    language: Language = ENGLISH  # the rules by which `text` was folded
