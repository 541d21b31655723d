"""The roles that a query's concepts can have in matching."""

from collections.abc import Container, Sequence

from xsearch.query.translated_query import Concept
from xsearch.taxonomy.thesaurus import load_attribute_thesaurus


def is_plain_word(concept: Concept) -> bool:
    """Return whether `concept` can be part of a type's name."""
    return concept.is_word and not concept.negated_terms


def is_shade(concept: Concept) -> bool:
    """Return whether `concept` may be a kind of another attribute, as `coffee` is of `brown`."""
    attributes = load_attribute_thesaurus()
    return not all(map(attributes.is_top_level, attributes.look_up([concept.english])))


def list_required_concepts(concepts: Sequence[Concept], name_indexes: Container[int] = ()) -> list[Concept]:
    """Return the concepts that a match must have as words. The kind replaces those at `name_indexes`."""
    return [concept for index, concept in enumerate(concepts) if not (concept.is_exclusion or index in name_indexes)]
