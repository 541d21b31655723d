"""Sample the training batches of a transformer student. A batch depends only on the seed and the step."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from distill.corpus import Corpus
from distill.targets import TargetEncoder
from xsearch.util.arrays import Floats, Ints

# Pairs are sampled, sorted by length and encoded by the teacher in chunks of this size, which bounds memory use.
PAIRS_PER_CHUNK = 8192
# The range of the random offset in systematic resampling. It excludes the boundaries between rows, 0 and 1.
RESAMPLING_OFFSET_RANGE = (0.01, 0.99)


class _Chunk(NamedTuple):
    pairs: Corpus
    targets: Floats
    batches: Ints  # Indexes into `pairs` and `targets`, of shape (batches per chunk, batch size).


class BatchSampler:
    def __init__(
        self, corpus: Corpus, target_encoder: TargetEncoder, batch_size: int, group_by_length: bool, seed: int
    ) -> None:
        self._corpus = corpus
        self._target_encoder = target_encoder
        self._batch_size = batch_size
        self._group_by_length = group_by_length
        self._seed = seed
        self._batches_per_chunk = max(1, min(PAIRS_PER_CHUNK, len(corpus)) // batch_size)
        self._get_chunk = lru_cache(maxsize=1)(self._load_chunk)
        # A chunk can span two epochs.
        self._get_epoch_rows = lru_cache(maxsize=2)(self._sample_epoch_rows)

    def get_batch(self, step: int, shard: slice) -> tuple[Corpus, Floats]:
        """Return the pairs in `shard` of the batch for `step`, and their target embeddings."""
        chunk_index, batch_index = divmod(step, self._batches_per_chunk)
        chunk = self._get_chunk(chunk_index)
        indexes = chunk.batches[batch_index][shard]
        return chunk.pairs.take_rows(indexes), chunk.targets[indexes]

    def _sample_epoch_rows(self, epoch: int) -> Ints:
        """Return `len(corpus)` shuffled row indexes, in which each row occurs in proportion to its weight."""
        rng = np.random.default_rng([self._seed, epoch])
        weights = self._corpus.weights.astype(float)
        sample_points = np.arange(len(weights)) + rng.uniform(*RESAMPLING_OFFSET_RANGE)
        rows = (weights.cumsum() / weights.mean()).searchsorted(sample_points)
        return rng.permutation(rows.clip(max=len(weights) - 1))

    def _load_chunk(self, chunk_index: int) -> _Chunk:
        chunk_size = self._batch_size * self._batches_per_chunk
        epochs, positions = np.divmod(np.arange(chunk_size) + chunk_index * chunk_size, len(self._corpus))
        rows = [self._get_epoch_rows(epoch)[positions[epochs == epoch]] for epoch in np.unique(epochs).tolist()]
        pairs = self._corpus.take_rows(np.concatenate(rows))
        if self._group_by_length:
            lengths = np.maximum(pc.utf8_length(pairs.table["foreign"]), pc.utf8_length(pairs.table["english"]))
            order = lengths.argsort(kind="stable")
        else:
            order = np.arange(chunk_size)
        batches = np.random.default_rng([self._seed, chunk_index]).permutation(order.reshape(-1, self._batch_size))
        return _Chunk(pairs, self._target_encoder.encode_texts(pairs.get_texts("english")), batches)
