"""Sets of English names that mean the same, and which set is a kind of which.

There is one thesaurus of product types, in `types/`, and one of attributes such as colors, in `attributes.txt`. A line
is one entry: its names, then `<` and the identifiers of its parents. The first name is the identifier. A name that
occurs on several lines is ambiguous.

    stroller, pushchair, pram < baby transport
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

import orjson

from xsearch.analysis.language import ENGLISH
from xsearch.analysis.tokenizer import split_words

TYPES_DIRECTORY = Path(__file__).with_name("types")
ATTRIBUTES_PATH = Path(__file__).with_name("attributes.txt")
# The ancestor of the types whose products are made for another product.
ACCESSORY = "accessory"
FOOD = "food"
NO_TYPE = -1
MAX_WORDS_PER_NAME = 4

_PLURAL_BY_SINGULAR_ENDING = {
    **{"": "s", "y": "ies", "f": "ves", "fe": "ves", "ouse": "ice", "o": "oes"},
    **{"s": "ses", "x": "xes", "ch": "ches", "sh": "shes"},
}

type EntryIds = Sequence[int]


class Thesaurus:
    """An entry's id is its index in `names` and `parent_ids`."""

    def __init__(self, names: list[list[str]], parent_ids: list[list[int]], ids_by_key: dict[str, list[int]]) -> None:
        self.names = names
        self.parent_ids = parent_ids
        self._ids_by_key = ids_by_key
        self._ancestor_ids: dict[int, frozenset[int]] = {}

    @classmethod
    def from_lines(cls, lines: Iterable[str], has_plurals: bool = True) -> "Thesaurus":
        entries = [line.partition("<") for line in lines if line.strip() and not line.startswith("#")]
        names = [_split_names(names_text) for names_text, _, _ in entries]
        id_by_identifier = {entry_names[0]: entry_id for entry_id, entry_names in enumerate(names)}
        parent_ids = [[id_by_identifier[parent] for parent in _split_names(parents)] for _, _, parents in entries]

        ids_by_key = defaultdict(list)
        for entry_id, entry_names in enumerate(names):
            keys = list(map(_create_key, entry_names))
            if has_plurals:
                keys += [plural for key in keys for plural in _generate_plurals(key)]
            for key in dict.fromkeys(keys):
                ids_by_key[key].append(entry_id)
        return cls(names, parent_ids, dict(ids_by_key))

    @classmethod
    def from_json(cls, content: bytes) -> "Thesaurus":
        return cls(*orjson.loads(content))

    def to_json(self) -> bytes:
        return orjson.dumps([self.names, self.parent_ids, self._ids_by_key])

    def __len__(self) -> int:
        return len(self.names)

    def find_name(self, words: Sequence[str], end: int) -> tuple[int, EntryIds]:
        """Return the start and the entries of the longest name that ends with `words[end - 1]`.

        If there is none, return `end` and no entries.
        """
        key = words[end - 1]
        entry_ids: EntryIds = self._ids_by_key.get(key, ())
        start = end - 1 if entry_ids else end
        for index in range(end - 2, max(end - 1 - MAX_WORDS_PER_NAME, -1), -1):
            key = _strip_plural(words[index]) + key
            if key in self._ids_by_key:
                start, entry_ids = index, self._ids_by_key[key]
        return start, entry_ids

    def look_up(self, words: Sequence[str]) -> EntryIds:
        """Return the entries whose name is all of `words`."""
        start, entry_ids = self.find_name(words, len(words))
        return entry_ids if start == 0 else ()

    def is_ambiguous(self, name: str) -> bool:
        return len(self.look_up(name.split())) > 1

    def __contains__(self, word: str) -> bool:
        return word in self._ids_by_key

    def get_ancestor_ids(self, entry_id: int) -> frozenset[int]:
        """Return `entry_id` and every entry that it is a kind of."""
        if entry_id not in self._ancestor_ids:
            parent_ancestor_ids = map(self.get_ancestor_ids, self.parent_ids[entry_id])
            self._ancestor_ids[entry_id] = frozenset([entry_id]).union(*parent_ancestor_ids)
        return self._ancestor_ids[entry_id]

    def list_descendant_ids(self, entry_id: int) -> list[int]:
        """Return `entry_id` and every entry that is a kind of it."""
        descendant_ids = [entry_id]
        for descendant_id in descendant_ids:
            descendant_ids += self.child_ids[descendant_id]
        return list(dict.fromkeys(descendant_ids))

    @cached_property
    def child_ids(self) -> list[list[int]]:
        child_ids: list[list[int]] = [[] for _ in self.names]
        for entry_id, parent_ids in enumerate(self.parent_ids):
            for parent_id in parent_ids:
                child_ids[parent_id].append(entry_id)
        return child_ids

    def is_top_level(self, entry_id: int) -> bool:
        return not self.parent_ids[entry_id]

    def is_accessory(self, type_id: int) -> bool:
        return self.accessory_id in self.get_ancestor_ids(type_id)

    def find_compounds(self, noun: str) -> list[int]:
        """Return the entries that have a name of several words that ends with `noun`, in the singular."""
        return self._compound_ids_by_noun.get(noun, [])

    @cached_property
    def _compound_ids_by_noun(self) -> dict[str, list[int]]:
        compound_ids = defaultdict(list)
        for entry_id, names in enumerate(self.names):
            for noun in {name.rpartition(" ")[2] for name in names if " " in name}:
                compound_ids[noun].append(entry_id)
        return compound_ids

    @cached_property
    def accessory_id(self) -> int:
        return self.look_up([ACCESSORY])[0]


@cache
def load_type_thesaurus() -> Thesaurus:
    paths = sorted(TYPES_DIRECTORY.glob("*.txt"))
    return Thesaurus.from_lines(line for path in paths for line in path.read_text("utf-8").splitlines())


@cache
def load_attribute_thesaurus() -> Thesaurus:
    return Thesaurus.from_lines(ATTRIBUTES_PATH.read_text("utf-8").splitlines(), has_plurals=False)


def list_attribute_names(words: Sequence[str], types: Thesaurus) -> list[str]:
    """Return the names of the attribute `words` and of its kinds: `blue` and `navy`.

    Names that are also in `types` are left out: `olive` is a kind of green, but olive oil is not green.
    """
    attributes = load_attribute_thesaurus()
    kind_ids = [
        kind_id for entry_id in attributes.look_up(words) for kind_id in attributes.list_descendant_ids(entry_id)
    ]
    return [name for kind_id in kind_ids for name in attributes.names[kind_id] if name not in types]


def _split_names(text: str) -> list[str]:
    return [name for name in map(str.strip, text.split(",")) if name]


def _create_key(name: str) -> str:
    """Return `name` without spaces, so that `bar stool` and `barstool` are the same."""
    *modifiers, noun = split_words(name, ENGLISH)
    return "".join(map(_strip_plural, modifiers)) + noun


def _generate_plurals(key: str) -> list[str]:
    """Return every plural that the ending of `key` allows. The wrong ones occur in no text."""
    endings = _PLURAL_BY_SINGULAR_ENDING.items()
    return [key.removesuffix(singular) + plural for singular, plural in endings if key.endswith(singular)]


def _strip_plural(modifier: str) -> str:
    """Return the form of `modifier` that `sport shoe` and `sports shoe` have in common."""
    return modifier if modifier.endswith("ss") else modifier.removesuffix("s")
