"""The part of a log entry that searches read: how one batch changes the rows of the index."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import NamedTuple

import numpy as np
import orjson

from xsearch.index.document_store import Fields
from xsearch.index.update_log import PART_SEPARATOR
from xsearch.util.arrays import Floats


class AddedProduct(NamedTuple):
    """A new row, already analyzed and encoded. A product whose text changes is deleted and added again."""

    id: str
    fields: Fields
    group_id: int
    group_hash: int
    terms: list[str]
    payloads: list[int]
    words: list[str]
    text_hash: int  # of the text that the teacher encoded
    encoded_vector: str  # little-endian float16, in Base64
    type_ids: Sequence[int] = ()  # in the thesaurus of the generation

    @property
    def vector(self) -> Floats:
        return np.frombuffer(b64decode(self.encoded_vector), "<f2")


def encode_vector(vector: Floats) -> str:
    return b64encode(vector.astype("<f2").tobytes()).decode()


@dataclass(slots=True)
class ProductChanges:
    """The attribute names are the stored keys, and so are part of the index format."""

    time: str  # ISO 8601
    changed_rows: list[int] = field(default_factory=list)
    # For each changed row, all fields that have changed since the row was written. None clears a field.
    changed_fields: list[Fields] = field(default_factory=list)
    deleted_rows: list[int] = field(default_factory=list)
    added_products: list[AddedProduct] = field(default_factory=list)
    new_fields: list[str] = field(default_factory=list)
    new_option_fields: list[str] = field(default_factory=list)

    @classmethod
    def from_entry(cls, entry: bytes) -> "ProductChanges":
        changes = cls(**orjson.loads(entry[: entry.index(PART_SEPARATOR)]))
        changes.added_products = list(starmap(AddedProduct, changes.added_products))
        return changes

    def to_json(self) -> bytes:
        return orjson.dumps(self, default=list)
