"""Construct the query components of each language on first use, connected so that they share their caches."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from xsearch.analysis.language import ENGLISH_CODE, Language
from xsearch.lexicon.lexicon import Lexicon
from xsearch.query.brand_matcher import BrandMatcher
from xsearch.query.brands import Brands
from xsearch.query.completer import Completer
from xsearch.query.cooccurrence import Cooccurrences
from xsearch.query.dictionary import Dictionary, EnglishCostModel
from xsearch.query.glossary_corrector import GlossaryCorrector
from xsearch.query.input_converter import InputConverter
from xsearch.query.language_scorer import LanguageScorer
from xsearch.query.resources import GlossaryEntries, LanguageResources, TermStatistics
from xsearch.query.segmenter import Segment, Segmenter
from xsearch.query.senses import SenseDisambiguator
from xsearch.query.translator import QueryTranslator
from xsearch.query.word_parser import WordParser
from xsearch.query.word_translator import TranslatedWord


class Catalog(NamedTuple):
    """What query processing reads from one snapshot of an index."""

    statistics: TermStatistics
    brands: Brands | None = None
    cooccurrences: Cooccurrences | None = None


class LanguagePipeline(NamedTuple):
    resources: LanguageResources
    parser: WordParser
    segmenter: Segmenter
    scorer: LanguageScorer
    completer: Completer
    translator: QueryTranslator
    input_converter: InputConverter
    glossary_corrector: GlossaryCorrector | None  # None without a glossary
    brand_matcher: BrandMatcher | None  # None without brands

    def translate_segments(self, segments: list[Segment]) -> list[TranslatedWord]:
        """Translate each segment, and then restore the brands, which only their context identifies."""
        if self.glossary_corrector is not None:
            segments = self.glossary_corrector.join_misspelled_terms(segments)
        words = self.translator.translate_segments(segments)
        return words if self.brand_matcher is None else self.brand_matcher.restore_brands(words)


class Pipelines(dict[str, LanguagePipeline]):
    """The pipelines by language code. The first lookup of a language creates its pipeline and loads its lexicon."""

    def __init__(
        self,
        languages: Mapping[str, Language],
        load_lexicon: Callable[[str], Lexicon],
        glossaries: Mapping[str, GlossaryEntries],
        catalog: Catalog,
    ) -> None:
        """`languages` must include English."""
        self._languages = languages
        self._load_lexicon = load_lexicon
        self._glossaries = glossaries
        self._catalog = catalog
        self._english_costs = EnglishCostModel(catalog.statistics)
        self._disambiguator = SenseDisambiguator(catalog.statistics)

    def __missing__(self, code: str) -> LanguagePipeline:
        statistics, brands, cooccurrences = self._catalog
        language = self._languages[code]
        lexicon = None if code == ENGLISH_CODE else self._load_lexicon(code)
        resources = LanguageResources(language, lexicon, self._glossaries.get(code, {}), statistics)
        dictionary = Dictionary(resources, self._english_costs)
        parser = WordParser(resources, dictionary)
        segmenter = Segmenter(resources, dictionary)
        completer = Completer(resources, parser, cooccurrences)
        scorer = LanguageScorer(resources, parser, segmenter, completer)
        pipeline = LanguagePipeline(
            resources=resources,
            parser=parser,
            segmenter=segmenter,
            scorer=scorer,
            completer=completer,
            translator=QueryTranslator(resources, parser, completer, self._disambiguator),
            input_converter=InputConverter(resources, dictionary, scorer),
            glossary_corrector=GlossaryCorrector(parser) if resources.glossary else None,
            brand_matcher=None if brands is None else BrandMatcher(resources, dictionary, brands),
        )
        # If two threads create the pipeline, both use the first.
        return self.setdefault(code, pipeline)
