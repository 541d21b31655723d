"""Keep the catalog's brands in a query from being translated, or dropped as function words."""

from xsearch.analysis.analyzer import extract_brand_terms
from xsearch.query.brands import Brands
from xsearch.query.dictionary import Dictionary
from xsearch.query.match_types import EXACT, GLOSSARY
from xsearch.query.parses import MAX_COMMON_WORD_COST
from xsearch.query.resources import LanguageResources
from xsearch.query.translated_query import Concept, Sense
from xsearch.query.word_translator import TranslatedWord

MAX_WORDS_PER_BRAND = 4


class BrandMatcher:
    def __init__(self, resources: LanguageResources, dictionary: Dictionary, brands: Brands) -> None:
        self._language = resources.language
        self._dictionary = dictionary
        self._brands = brands

    def restore_brands(self, words: list[TranslatedWord]) -> list[TranslatedWord]:
        """Return `words` with each mistranslated brand replaced by one untranslated item, by greedy longest match."""
        surface_forms = [word.concept.surface_form if word.concept else word.key for word in words]
        name_by_key = self._brands.name_by_key
        restored_words = []
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + MAX_WORDS_PER_BRAND), start, -1):
                key = "".join(surface_forms[start:end])
                if key in name_by_key:
                    restored_words += self._translate_span(words, slice(start, end), key, surface_forms[start:end])
                    start = end
                    break
            else:
                restored_words.append(words[start])
                start += 1
        return restored_words

    def _translate_span(
        self, words: list[TranslatedWord], span: slice, key: str, surface_forms: list[str]
    ) -> list[TranslatedWord]:
        """Return the brand `key` that `words[span]` spells, or those words if they are correct as they are."""
        name = self._brands.name_by_key[key]
        terms = extract_brand_terms(name)
        concepts = _list_concepts(words[span])
        has_brand_terms = _list_terms(concepts) == terms and not any(concept.source_words for concept in concepts)
        is_overridden = any(concept.match_type == GLOSSARY for concept in concepts)
        if not terms or has_brand_terms or is_overridden or not self._is_brand(words, span, terms):
            return words[span]
        return [TranslatedWord(key, Concept(" ".join(surface_forms), (), EXACT, (Sense(name, terms, 1.0),)))]

    def _is_brand(self, words: list[TranslatedWord], span: slice, brand_terms: tuple[str, ...]) -> bool:
        """Return whether `words[span]` stands for the brand that it spells, and not for ordinary words."""
        concepts = _list_concepts(words[span])
        if len(concepts) > 1:
            return True
        other_concepts = _list_concepts(words[: span.start] + words[span.stop :])
        has_product = self._brands.has_product_with_terms
        if not concepts:
            is_sold = any(has_product(brand_terms + concept.senses[0].terms) for concept in other_concepts)
            return self._is_function_word_a_brand(words, span, is_sold)
        if self._compute_foreign_cost(concepts[0].surface_form) >= MAX_COMMON_WORD_COST and span.stop - span.start == 1:
            return True
        # A common word keeps its translation, unless only the brand has a matching product.
        other_terms = _list_terms(other_concepts)
        if has_product(_list_terms(concepts) + other_terms):
            return False
        return has_product(brand_terms + other_terms)

    def _compute_foreign_cost(self, word: str) -> float:
        """Return the cost of `word` as a word of the query's language. English words have no such cost."""
        costs = [parse.cost for parse in self._dictionary.get_parses(word) if parse.parts[0].is_foreign]
        return min(costs, default=MAX_COMMON_WORD_COST)

    def _is_function_word_a_brand(self, words: list[TranslatedWord], span: slice, is_sold: bool) -> bool:
        """Return whether the function words `words[span]` are in a position that calls for a name.

        `is_sold` says that a product of the brand has another word of the query.
        """
        prepositions = self._language.prepositions
        negators = self._language.negators_before
        previous_key = words[span.start - 1].key if span.start else None
        next_word = words[span.stop] if span.stop < len(words) else None
        if next_word is None:
            # `helm MET` and `helm van MET`, but not `sugar free` or the verb of `helm kopen`.
            if words[span.start].key in self._language.negators_after:
                return False
            return is_sold or previous_key in prepositions
        if words[span.start].key in negators:
            return False
        if next_word.concept is None:
            # `helm van MET voor dames`, but not `we zoeken`.
            return is_sold and next_word.key in prepositions
        # `MET helm` and `on cloud`, but not `helm met vizier`. Only a preposition can join two content words.
        starts_phrase = span.start == 0 or words[span.start - 1].concept is None
        return is_sold and (starts_phrase or words[span.start].key not in prepositions)


def _list_concepts(words: list[TranslatedWord]) -> list[Concept]:
    return [word.concept for word in words if word.concept]


def _list_terms(concepts: list[Concept]) -> tuple[str, ...]:
    return tuple(term for concept in concepts for term in concept.senses[0].terms)
