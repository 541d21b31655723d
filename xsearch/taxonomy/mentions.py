"""Find the names of product types in English text, with the role that each has in its noun phrase."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from xsearch.analysis.analyzer import SECONDARY_PHRASE_MARKERS, TRAILING_MODIFIERS
from xsearch.analysis.language import ENGLISH
from xsearch.analysis.tokenizer import NUMBER, SEPARATOR, WORD, Token, tokenize
from xsearch.taxonomy.thesaurus import FOOD, EntryIds, Thesaurus, load_attribute_thesaurus

# A text names its type long before this. The limit bounds the time for one title.
MAX_TEXT_LENGTH = 1000  # characters

_CONJUNCTION = "and"
_PREPOSITIONS = SECONDARY_PHRASE_MARKERS | {"w"}
# After `for`, these do not name another product: `Watch for Men`.
_AUDIENCES = frozenset({"men", "women", "him", "her", "boys", "girls", "kids"})
# A noun that the thesaurus lacks, but whose ending shows that it names a device: `Coffee Descaler`.
_AGENT_NOUN_PATTERN = re.compile(r"[a-z]{3,}[eo]rs?")


class Role(Enum):
    HEAD = auto()  # It ends its noun phrase, apart from attributes: `Laptop 14 inch Silver`.
    INNER = auto()  # Other words follow: `Laptop Core i5`.
    MODIFIER = auto()  # Another noun follows directly: `Laptop Sleeve`.
    SECONDARY = auto()  # It follows a preposition, or is negated: `Sleeve for Laptop`, `Sugar Free`.


class Mention(NamedTuple):
    type_ids: EntryIds  # several if the name is ambiguous
    role: Role
    phrase_index: int  # the number of separators before it
    is_first_word: bool  # It may be a brand: `Apple - iPhone 15`.
    is_attribute: bool  # It may be a color or a material: `Olive`.

    @property
    def is_independent(self) -> bool:
        return self.role in (Role.HEAD, Role.INNER)


def find_mentions(text: str, thesaurus: Thesaurus) -> list[Mention]:
    """Return the mentions of the types of `thesaurus` in `text`, by phrase."""
    phrases = _split_phrases(text[:MAX_TEXT_LENGTH])
    return [mention for index, tokens in enumerate(phrases) for mention in _scan_phrase(tokens, index, thesaurus)]


def collect_related_ids(mentions: Sequence[Mention]) -> frozenset[int]:
    """Return the types that are mentioned only as what the product is for."""
    dependent_ids = frozenset([i for mention in mentions if not mention.is_independent for i in mention.type_ids])
    return dependent_ids.difference(*(mention.type_ids for mention in mentions if mention.is_independent))


def _split_phrases(text: str) -> list[list[Token]]:
    phrases: list[list[Token]] = [[]]
    for token in tokenize(text.replace("&", f" {_CONJUNCTION} "), ENGLISH):
        if token.kind != SEPARATOR:
            phrases[-1].append(token)
        elif phrases[-1]:
            phrases.append([])
    return phrases


def _scan_phrase(tokens: list[Token], phrase_index: int, thesaurus: Thesaurus) -> list[Mention]:
    attributes = load_attribute_thesaurus()
    words = [token.text if token.kind == WORD else token.raw for token in tokens]
    primary_end = _find_primary_end(tokens, words, phrase_index, thesaurus)
    head_end = primary_end
    while head_end and (tokens[head_end - 1].kind == NUMBER or _is_descriptive(words[head_end - 1], attributes)):
        head_end -= 1

    # Names are matched from right to left, because a compound ends with its head noun.
    mentions: list[Mention] = []
    end, next_name_start = len(words), None
    while end:
        start, type_ids = thesaurus.find_name(words, end)
        if not type_ids:
            end -= 1
            continue
        is_adjacent = end == next_name_start
        if start > primary_end or _is_negated(words, start, end):
            role = Role.SECONDARY
        elif is_adjacent and _is_subtype(type_ids, mentions[-1].type_ids, thesaurus):
            role = mentions.pop().role  # `Parka Jacket` is a parka.
        elif is_adjacent and end - start > 1 and _is_flavor(mentions[-1].type_ids, type_ids, thesaurus):
            role = Role.HEAD  # `Dog Food Chicken`
        elif is_adjacent or (end == head_end - 1 and _AGENT_NOUN_PATTERN.fullmatch(words[end])):
            role = Role.MODIFIER
        elif end >= head_end or words[end] == _CONJUNCTION:
            role = Role.HEAD
        elif start == end - 1 and start and _is_count(tokens[start - 1]) and mentions:
            role = Role.MODIFIER  # `4 Drawer Oak Chest`
        elif end + 1 == next_name_start and not tokens[end].unit and _is_generic_head(mentions[-1], thesaurus):
            role = Role.MODIFIER  # `Helmet Rain Cover`
        elif tokens[end].unit and not any(map(thesaurus.is_accessory, _list_type_ids(mentions))):
            role = Role.HEAD  # `Honey 500g Jar`, but not `Laptop 14 inch Sleeve`
        else:
            role = Role.INNER
        is_attribute = start == end - 1 and _is_descriptive(words[start], attributes)
        if end - start > 1 and (modifier_ids := thesaurus.look_up(words[start : end - 1])):
            mentions.append(Mention(modifier_ids, Role.MODIFIER, phrase_index, False, False))  # `Laptop Bag`
        mentions.append(Mention(type_ids, role, phrase_index, phrase_index == 0 and end == 1, is_attribute))
        end, next_name_start = start, None if is_attribute else start
    return mentions[::-1]


def _find_primary_end(tokens: list[Token], words: list[str], phrase_index: int, thesaurus: Thesaurus) -> int:
    """Return the index of the preposition that ends the noun phrase, or the number of words."""
    for index, word in enumerate(words):
        if word == "w" and index and tokens[index - 1].unit:
            continue  # After a length, it means `wide`.
        # A title's first word is no preposition, even if it looks like one: `W Women Tunic`.
        if word in _PREPOSITIONS and (index or phrase_index) and _AUDIENCES.isdisjoint(words[index + 1 : index + 2]):
            return index
        # `In` is one in `Tuna Chunks in Oil`, but not in `Built In Oven`.
        if word == "in" and any(earlier_word in thesaurus for earlier_word in words[max(0, index - 2) : index]):
            return index
    return len(words)


def _list_type_ids(mentions: list[Mention]) -> list[int]:
    return [type_id for mention in mentions if mention.is_independent for type_id in mention.type_ids]


def _is_subtype(type_ids: EntryIds, other_ids: EntryIds, thesaurus: Thesaurus) -> bool:
    return any(not thesaurus.get_ancestor_ids(type_id).isdisjoint(other_ids) for type_id in type_ids)


def _is_flavor(type_ids: EntryIds, product_type_ids: EntryIds, thesaurus: Thesaurus) -> bool:
    food_ids = thesaurus.look_up([FOOD])
    return _is_subtype(type_ids, food_ids, thesaurus) and not _is_subtype(product_type_ids, food_ids, thesaurus)


def _is_generic_head(mention: Mention, thesaurus: Thesaurus) -> bool:
    return mention.role is Role.HEAD and any(
        thesaurus.is_accessory(type_id) or thesaurus.is_top_level(type_id) for type_id in mention.type_ids
    )


def _is_count(token: Token) -> bool:
    return token.kind == NUMBER and not token.unit and len(token.text) == 1


def _is_descriptive(word: str, attributes: Thesaurus) -> bool:
    return word in attributes or word in TRAILING_MODIFIERS


def _is_negated(words: list[str], start: int, end: int) -> bool:
    if start and words[start - 1] in ENGLISH.negators_before:
        return True
    return end < len(words) and words[end] in ENGLISH.negators_after
