"""The data that the query components read: a language's rules, lexicon and glossary, and the catalog's statistics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from xsearch.analysis.language import Language
from xsearch.index.glossary import GlossaryTranslations
from xsearch.lexicon.catalog_vocabulary import CatalogVocabulary
from xsearch.lexicon.lexicon import Lexicon, Translations
from xsearch.query.parses import WordPart
from xsearch.util.arrays import Ints

type GlossaryEntries = Mapping[str, Translations]


class TermStatistics(Protocol):
    """The catalog statistics that query processing needs. `InvertedIndex` implements this protocol."""

    @property
    def vocabulary(self) -> CatalogVocabulary:
        """The unstemmed words of the catalog."""

    @property
    def get_document_frequency(self) -> Callable[[str], float]:
        """A function that returns the number of products that contain a term."""

    def get_bigram_frequency(self, first: str, second: str, /) -> int:
        """Return the number of titles in which the terms `first` and `second` are adjacent."""


class PostingsReader(Protocol):
    def get_term_id(self, term: str, /) -> int:
        """Return the id of `term`, or -1 if no product contains it."""

    def get_postings(self, term_id: int, /) -> tuple[Ints, Ints]:
        """Return the ascending rows that contain the term `term_id`, and its payload in each."""


@dataclass(frozen=True)
class LanguageResources:
    """The data for processing the queries of one language against one catalog."""

    language: Language
    lexicon: Lexicon | None  # None for English
    glossary: GlossaryEntries  # user-defined translations, which override the lexicon
    statistics: TermStatistics

    @property
    def function_words(self) -> frozenset[str]:
        """The stop words, prepositions and negators."""
        language = self.language
        return language.stop_words | language.prepositions | language.negators_before | language.negators_after

    def get_translations(self, part: WordPart) -> Translations:
        if glossary_translations := self.glossary.get(part.key):
            return glossary_translations
        if part.is_foreign and self.lexicon is not None:
            return self.lexicon.get_translations(part.key)
        return {part.key: 1.0}

    def get_spelling(self, key: str) -> str:
        """Return the usual spelling of a folded word or phrase, with its diacritics and spaces."""
        if isinstance(self.glossary, GlossaryTranslations) and key in self.glossary:
            return self.glossary.term_by_key[key]
        return key if self.lexicon is None else self.lexicon.get_spelling(key)
