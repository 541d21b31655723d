"""Read the product types that a category path names, and decide which of them a product in it has."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from xsearch.analysis.language import ENGLISH
from xsearch.analysis.tokenizer import split_words
from xsearch.catalog.standard_fields import LEVEL_SEPARATOR
from xsearch.taxonomy.mentions import Role, find_mentions
from xsearch.taxonomy.thesaurus import NO_TYPE, EntryIds, Thesaurus
from xsearch.taxonomy.titles import TitleType
from xsearch.taxonomy.type_scorer import TypeScorer
from xsearch.util.arrays import Floats

# A category's type is not given to a product that is more similar, by this much, to the type in its title.
MAX_CATEGORY_DEFICIT = 0.2

_LIST_PATTERN = re.compile(r"[&,/]| and ", re.IGNORECASE)


class CategoryTypes(NamedTuple):
    type_ids: list[int]  # those that the deepest level with a name may mean
    names_one_type: bool  # whether that level is the last, and has one name: `Hats`, but not `Hats & Scarves`
    upper_type_ids: list[int]  # the types that are the only name of a higher level


def parse_category(path: str, thesaurus: Thesaurus) -> CategoryTypes:
    levels = path.split(LEVEL_SEPARATOR)
    names_by_level = [_find_head_names(level, thesaurus) for level in levels]
    # `Dog > Food` holds dog food.
    if compound_ids := thesaurus.look_up(split_words(" ".join(levels[-2:]), ENGLISH) or [""]):
        names_by_level[-1] = [compound_ids]
    *upper_levels, names = list(filter(None, names_by_level)) or [[]]
    upper_type_ids = [type_id for level in upper_levels if len(level) == 1 for type_id in level[0]]
    if [thesaurus.accessory_id] in names:
        # `Cameras > Accessories` holds things for cameras, but `Clothing > Accessories` may hold hats.
        is_for_product = not all(map(thesaurus.is_top_level, upper_type_ids))
        return CategoryTypes([thesaurus.accessory_id] if is_for_product else [], False, [])
    return CategoryTypes(
        type_ids=[type_id for name in names for type_id in name],
        names_one_type=bool(compound_ids) or (len(names_by_level[-1]) == 1 and not _LIST_PATTERN.search(levels[-1])),
        upper_type_ids=[type_id for type_id in upper_type_ids if type_id != thesaurus.accessory_id],
    )


def _find_head_names(level: str, thesaurus: Thesaurus) -> list[EntryIds]:
    mentions = find_mentions(level.replace("/", ", "), thesaurus)
    return [mention.type_ids for mention in mentions if mention.role is Role.HEAD]


def apply_categories(
    title: TitleType, categories: Sequence[CategoryTypes], vector: Floats, scorer: TypeScorer
) -> tuple[int, list[int]]:
    """Return the type from the title, unless a category overrules it, and the types from `categories`."""
    thesaurus, has_title_type = scorer.thesaurus, title.type_id != NO_TYPE
    title_ancestor_ids = thesaurus.get_ancestor_ids(title.type_id) if has_title_type else frozenset()
    type_ids = []
    is_confirmed = is_contradicted = False
    for category in categories:
        if confirmed_ids := [type_id for type_id in category.type_ids if type_id in title_ancestor_ids]:
            type_ids.append(confirmed_ids[0])
            is_confirmed = True
        elif category.type_ids and not has_title_type:
            type_ids.append(scorer.select_nearest(vector, category.type_ids))
        elif category.names_one_type and not _is_accessory_for(category.type_ids, title, thesaurus):
            type_id = scorer.select_nearest(vector, category.type_ids)
            similarity, title_similarity = scorer.score_prototypes(vector, [type_id, title.type_id]).tolist()
            if similarity > title_similarity - MAX_CATEGORY_DEFICIT or thesaurus.is_top_level(type_id):
                type_ids.append(type_id)
            is_contradicted |= similarity > title_similarity
    # A department such as `Toys` applies to everything in it. A level such as `Cameras` also holds lenses.
    for category in categories:
        type_ids += filter(thesaurus.is_top_level, category.upper_type_ids)
    is_overruled = is_contradicted and not (is_confirmed or title.is_head)
    return NO_TYPE if is_overruled else title.type_id, list(dict.fromkeys(type_ids))


def _is_accessory_for(type_ids: Sequence[int], title: TitleType, thesaurus: Thesaurus) -> bool:
    """Return whether `title` shows that the product only belongs with `type_ids`, as a sleeve does with laptops."""
    if not title.related_ids.isdisjoint(type_ids):
        return True
    return title.is_head and thesaurus.is_accessory(title.type_id) and not any(map(thesaurus.is_accessory, type_ids))
