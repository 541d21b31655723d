"""Compare products with types in the embedding space."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from xsearch.encoders.space import EmbeddingSpace
from xsearch.taxonomy.thesaurus import Thesaurus
from xsearch.taxonomy.type_vectors import TypeVectors
from xsearch.util.arrays import Floats, Ints

if TYPE_CHECKING:
    from xsearch.encoders.transformer import TransformerEncoder

type _TypeIds = Ints | Sequence[int]


class TypeScorer:
    """Similarities are normalized cosines. A type must have been passed to `encode_types`, or else its cosine is 0."""

    def __init__(
        self,
        thesaurus: Thesaurus,
        vectors: TypeVectors,
        space: EmbeddingSpace,
        get_teacher: Callable[[], "TransformerEncoder"],
    ) -> None:
        self.thesaurus = thesaurus
        self.vectors = vectors
        self._space = space
        self._get_teacher = get_teacher

    def encode_types(self, type_ids: Iterable[int]) -> None:
        """Add the missing vectors of `type_ids` and of their ancestors to `vectors`."""
        ancestor_ids = chain.from_iterable(map(self.thesaurus.get_ancestor_ids, set(type_ids)))
        if missing_ids := self.vectors.select_unencoded(ancestor_ids):
            names = list(map(self._describe_type, missing_ids))
            self.vectors.add_names(missing_ids, self._get_teacher().encode(names, self._space.query_prompt))

    def _describe_type(self, type_id: int) -> str:
        """Return the identifier and the ambiguous names, so that no sense of `washer` wins by containing that word."""
        identifier, *other_names = self.thesaurus.names[type_id]
        return ", ".join([identifier, *filter(self.thesaurus.is_ambiguous, other_names)])

    def score_pairs(self, product_vectors: Floats, type_ids: _TypeIds) -> Floats:
        """Return the similarity of each of `product_vectors` to the prototype of its own entry in `type_ids`."""
        return self._space.normalize_similarity(np.vecdot(product_vectors, self.vectors.read_prototypes(type_ids)))

    def score_prototypes(self, product_vectors: Floats, type_ids: _TypeIds) -> Floats:
        """Return similarities with shape (products, types), or (types,) for a single vector."""
        return self._space.normalize_similarity(product_vectors @ self.vectors.read_prototypes(type_ids).T)

    def score_names(self, product_vectors: Floats, type_ids: _TypeIds) -> Floats:
        """Like `score_prototypes`, but a type with many examples has no advantage."""
        return self._space.normalize_similarity(product_vectors @ self.vectors.read_names(type_ids).T)

    def select_nearest(self, product_vector: Floats, type_ids: Sequence[int]) -> int:
        if len(type_ids) == 1:
            return type_ids[0]
        return type_ids[int(self.score_prototypes(product_vector, type_ids).argmax())]
