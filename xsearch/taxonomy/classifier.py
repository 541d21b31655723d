"""Assign types to products. The sources are, in order: the title, the categories, the description and the vector."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from xsearch.catalog.standard_fields import CATEGORY, DESCRIPTION, list_values
from xsearch.index.document_store import Fields
from xsearch.taxonomy.categories import apply_categories, parse_category
from xsearch.taxonomy.mentions import find_mentions
from xsearch.taxonomy.thesaurus import NO_TYPE
from xsearch.taxonomy.titles import TitleType, read_title_types
from xsearch.taxonomy.type_scorer import TypeScorer
from xsearch.util.arrays import Floats, Ints

# A product has one type from its text, in the first column, and the others from its categories.
TYPES_PER_PRODUCT = 6
# A type that the title does not mention needs this many examples in the catalog, and this similarity to the product.
MIN_INFERENCE_EXAMPLES = 3
MIN_INFERENCE_SIMILARITY = 0.5
# It replaces a mention that is not a head if its similarity is higher by this much.
INFERENCE_MARGIN = 0.08
# A subtype replaces a generic type if its name is more similar by this much.
SUBTYPE_MARGIN = 0.08
# A description names the product in its first sentence, or not at all.
MAX_SENTENCE_LENGTH = 200  # characters

_SENTENCE_END_PATTERN = re.compile(r"[.!?](?:\s|$)|\n")


class ProductClassifier:
    def __init__(self, scorer: TypeScorer) -> None:
        self._scorer = scorer
        self._thesaurus = scorer.thesaurus
        self._parse_category = cache(partial(parse_category, thesaurus=scorer.thesaurus))

    def classify_products(self, products: Sequence[Fields], vectors: Floats, only_certain: bool = False) -> Ints:
        """Return type ids with shape (products, TYPES_PER_PRODUCT). Unused entries are `NO_TYPE`.

        With `only_certain`, an uncertain mention in a title is ignored.
        """
        categories = [list(map(self._parse_category, list_values(fields.get(CATEGORY)))) for fields in products]
        named_ids = [{type_id for category in paths for type_id in category.type_ids} for paths in categories]
        self._scorer.encode_types(set().union(*named_ids))
        titles = read_title_types(products, vectors, named_ids, self._scorer)
        if only_certain:
            titles = [title if title.is_certain else TitleType() for title in titles]

        type_ids = np.full((len(products), TYPES_PER_PRODUCT), NO_TYPE, np.int16)
        uncertain_indexes = []
        for index, (title, paths, vector) in enumerate(zip(titles, categories, vectors, strict=True)):
            text_type_id, category_type_ids = apply_categories(title, paths, vector, self._scorer)
            is_settled = title.is_head or any(category.names_one_type for category in paths)
            if text_type_id == NO_TYPE and not named_ids[index]:
                text_type_id = self._read_description(products[index], vector)
                is_settled = text_type_id != NO_TYPE
            if not is_settled:
                uncertain_indexes.append(index)
            product_type_ids = [text_type_id, *category_type_ids][:TYPES_PER_PRODUCT]
            type_ids[index, : len(product_type_ids)] = product_type_ids

        text_type_ids = type_ids[:, 0]
        self._infer_types(text_type_ids, vectors, titles, uncertain_indexes)
        self._select_subtypes(text_type_ids, vectors)
        self._scorer.encode_types(type_ids[type_ids != NO_TYPE].tolist())
        return type_ids

    def _read_description(self, fields: Fields, vector: Floats) -> int:
        """Return the type that the start of the description names first, or `NO_TYPE`."""
        start = (fields.get(DESCRIPTION) or "")[:MAX_SENTENCE_LENGTH]
        for mention in find_mentions(_SENTENCE_END_PATTERN.split(start)[0], self._thesaurus):
            if mention.is_independent and not mention.is_attribute:
                self._scorer.encode_types(mention.type_ids)
                return self._scorer.select_nearest(vector, mention.type_ids)
        return NO_TYPE

    def _infer_types(self, type_ids: Ints, vectors: Floats, titles: Sequence[TitleType], indexes: list[int]) -> None:
        """Replace `type_ids` at `indexes` with the type of the nearest prototype, where that is clearly better."""
        frequent_ids = np.flatnonzero(self._scorer.vectors.example_counts >= MIN_INFERENCE_EXAMPLES)
        if not (len(frequent_ids) and indexes):
            return
        old_ids = type_ids[indexes]
        old_similarities = np.where(old_ids == NO_TYPE, 0, self._scorer.score_pairs(vectors[indexes], old_ids))
        thresholds = np.maximum(old_similarities + INFERENCE_MARGIN, MIN_INFERENCE_SIMILARITY)
        similarities = self._scorer.score_prototypes(vectors[indexes], frequent_ids)
        nearest_ids = frequent_ids[similarities.argmax(axis=1)].tolist()
        for position in np.flatnonzero(similarities.max(axis=1) > thresholds).tolist():
            # `Riser for Laptop` is near the laptops, but is none.
            if nearest_ids[position] not in titles[indexes[position]].related_ids:
                type_ids[indexes[position]] = nearest_ids[position]

    def _select_subtypes(self, type_ids: Ints, vectors: Floats) -> None:
        """Replace each generic type in `type_ids` with a subtype that describes it better: `Case for iPhone`."""
        child_ids = self._thesaurus.child_ids
        indexes_by_type = {
            type_id: np.flatnonzero(type_ids == type_id)
            for type_id in np.unique(type_ids).tolist()
            if type_id != NO_TYPE and self._is_generic(type_id)
        }
        self._scorer.encode_types(child_id for type_id in indexes_by_type for child_id in child_ids[type_id])
        for type_id, indexes in indexes_by_type.items():
            option_ids = np.array([type_id, *child_ids[type_id]])
            scores = self._scorer.score_names(vectors[indexes], option_ids)
            scores[:, 0] += SUBTYPE_MARGIN
            type_ids[indexes] = option_ids[scores.argmax(axis=1)]

    def _is_generic(self, type_id: int) -> bool:
        """Return whether the type's name says little by itself, as `case` and `oil` do."""
        return self._thesaurus.parent_ids[type_id] in ([], [self._thesaurus.accessory_id])


def select_main_types(type_ids: Ints) -> Ints:
    """Return each product's type from its text, or else its first type from a category."""
    return np.where(type_ids[:, 0] == NO_TYPE, type_ids[:, 1], type_ids[:, 0])
