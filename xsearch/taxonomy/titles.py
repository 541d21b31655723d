"""Choose, among the types that a title mentions, the one that the product is."""

from collections.abc import Sequence
from typing import NamedTuple

from xsearch.catalog.standard_fields import BRAND, TITLE, list_values
from xsearch.index.document_store import Fields
from xsearch.taxonomy.mentions import Mention, Role, collect_related_ids, find_mentions
from xsearch.taxonomy.thesaurus import NO_TYPE
from xsearch.taxonomy.type_scorer import TypeScorer
from xsearch.util.arrays import Floats

# A mention's score is the similarity of the product to the type's prototype, plus these terms.
BONUS_BY_ROLE = {Role.HEAD: 0.0, Role.INNER: -0.1, Role.MODIFIER: -0.45, Role.SECONDARY: -0.45}
FIRST_WORD_PENALTY = 0.15
ATTRIBUTE_PENALTY = 0.15
PENALTY_PER_PHRASE = 0.02
MAX_PENALIZED_PHRASES = 4
CATEGORY_BONUS = 0.2  # for a kind of what the product's category names
MIN_MENTION_SCORE = 0.15


class TitleType(NamedTuple):
    type_id: int = NO_TYPE
    is_certain: bool = False  # whether the mention can serve as an example of the type
    is_head: bool = False  # whether it is certain, and also ends its noun phrase
    related_ids: frozenset[int] = frozenset()  # the types that the title mentions only as what the product is for


def read_title_types(
    products: Sequence[Fields], vectors: Floats, category_type_ids: Sequence[set[int]], scorer: TypeScorer
) -> list[TitleType]:
    """`category_type_ids` holds, for each product, the types that its categories name."""
    mentions_by_product = [find_mentions(_read_title(fields), scorer.thesaurus) for fields in products]
    candidates = [
        (index, type_id, mention)
        for index, mentions in enumerate(mentions_by_product)
        for mention in mentions
        for type_id in mention.type_ids
    ]
    indexes, type_ids = [index for index, _, _ in candidates], [type_id for _, type_id, _ in candidates]
    scorer.encode_types(type_ids)
    similarities = scorer.score_pairs(vectors[indexes], type_ids).tolist() if candidates else []

    title_types = [TitleType(related_ids=collect_related_ids(mentions)) for mentions in mentions_by_product]
    best_scores = [MIN_MENTION_SCORE] * len(products)
    for (index, type_id, mention), similarity in zip(candidates, similarities, strict=True):
        fits_category = not scorer.thesaurus.get_ancestor_ids(type_id).isdisjoint(category_type_ids[index])
        score = similarity + _compute_bonus(mention) + CATEGORY_BONUS * (fits_category and mention.is_independent)
        if score > best_scores[index]:
            best_scores[index] = score
            is_certain = mention.is_independent and not (mention.is_first_word or mention.is_attribute)
            is_head = is_certain and mention.role is Role.HEAD
            title_types[index] = TitleType(type_id, is_certain, is_head, title_types[index].related_ids)
    return title_types


def _read_title(fields: Fields) -> str:
    """Return the title with a placeholder for a leading brand, which may look like a type: `Apple`."""
    title = fields.get(TITLE) or ""
    for brand in list_values(fields.get(BRAND)):
        if title.lower().startswith(brand.lower() + " "):
            return "x" + title[len(brand) :]
    return title


def _compute_bonus(mention: Mention) -> float:
    return (
        BONUS_BY_ROLE[mention.role]
        - FIRST_WORD_PENALTY * mention.is_first_word
        - ATTRIBUTE_PENALTY * mention.is_attribute
        - PENALTY_PER_PHRASE * min(mention.phrase_index, MAX_PENALIZED_PHRASES)
    )
