"""Extend a negated word to its synonyms and kinds: `no nuts` excludes almonds, and `not blue` excludes navy."""

from functools import lru_cache

from xsearch.analysis.analyzer import stem_word
from xsearch.query.translated_query import Concept
from xsearch.taxonomy.thesaurus import FOOD, list_attribute_names, load_type_thesaurus

KIND_CACHE_SIZE = 1024


def list_kind_terms(term: str, concept: Concept) -> tuple[str, ...]:
    """Return the terms of the one-word synonyms and kinds of `term`, which is one of `concept.negated_terms`."""
    words = (word for sense in concept.senses for word in sense.english.split() if stem_word(word) == term)
    return _find_kind_terms(next(words, term))


@lru_cache(KIND_CACHE_SIZE)
def _find_kind_terms(word: str) -> tuple[str, ...]:
    types = load_type_thesaurus()
    food_ids = types.look_up([FOOD])
    names = list_attribute_names([word], types)
    # Of the types, only foods are extended, because a product contains a food but merely comes with other things.
    for entry_id in types.look_up([word]):
        if not types.get_ancestor_ids(entry_id).isdisjoint(food_ids):
            names += [name for kind_id in types.list_descendant_ids(entry_id) for name in types.names[kind_id]]
    return tuple(dict.fromkeys(stem_word(name) for name in names if name.isalpha() and name != word))
