"""Train a static student: fit the rows of its embedding table to the teacher's embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from distill.corpus import Pair
from distill.examples import Example, build_examples, select_features
from distill.losses import compute_distillation_loss
from distill.process_group import ProcessGroup
from distill.recipe import Recipe
from distill.targets import TargetEncoder
from xsearch.encoders.static import WORD_WEIGHT, StaticEmbeddingTable
from xsearch.encoders.student import TABLE_FILE
from xsearch.util.arrays import Floats, Ints, compute_offsets, concatenate_ranges
from xsearch.util.progress import Reporter

# A row's accumulated squared gradient is multiplied by this factor in each step that updates the row.
ADAGRAD_DECAY = 0.999
ADAGRAD_EPSILON = 1e-6
# Prevents a division by zero when a row has no examples to average.
MEAN_EPSILON = 1e-9
MAX_DRAWS_PER_EXAMPLE = 40
MIN_STEPS = 50
# Fine-tuning a base table adds at most this fraction of `Recipe.rows`.
FINE_TUNING_ROW_FRACTION = 0.25
# Fine-tuning a base table uses this fraction of `Recipe.draws`.
FINE_TUNING_DRAW_FRACTION = 0.2


class StaticTrainingTask:
    def __init__(
        self,
        pairs: Sequence[Pair],
        recipe: Recipe,
        target_encoder: TargetEncoder,
        group: ProcessGroup,
        seed: int,
        reporter: Reporter,
        base_table: StaticEmbeddingTable | None = None,
        source_pairs: Sequence[Pair] = (),
    ) -> None:
        """Prepare to train on `pairs`, from scratch or by fine-tuning `base_table`.

        The rows of `base_table` are frozen, except for the words that are a whole foreign text in `source_pairs`.
        """
        self._recipe = recipe
        self._group = group
        self._seed = seed
        self._baseline_similarity = target_encoder.teacher.space.baseline_similarity

        examples = build_examples(pairs)
        if base_table:
            max_new_features = int(recipe.rows * FINE_TUNING_ROW_FRACTION)
            self._features = select_features(examples, max_new_features, base_table.features.trie)
        else:
            self._features = select_features(examples, recipe.rows)
        is_trainable = np.ones(len(self._features.trie), bool)
        if base_table:
            base_rows = self._map_base_rows(base_table)
            is_trainable[base_rows] = False
            is_trainable[self._find_foreign_word_rows(source_pairs)] = True

        examples = self._index_examples(examples, is_trainable if base_table else None)
        self._cumulative_weights = np.cumsum([example.weight for example in examples])
        indexes_by_text: dict[str, int] = {}
        self._target_indexes = np.array(
            [indexes_by_text.setdefault(example.target_text, len(indexes_by_text)) for example in examples], int
        )
        self._targets = target_encoder.encode_texts(list(indexes_by_text), reporter)

        table = self._initialize_table(examples)
        if base_table:
            is_reinitialized = is_trainable[base_rows] & table[base_rows].any(axis=1)
            table[base_rows] = np.where(is_reinitialized[:, None], table[base_rows], base_table.dequantize())
        self._table = torch.from_numpy(table).to(group.device)
        self._is_trainable = torch.from_numpy(is_trainable).to(group.device)
        self._squared_gradients = torch.zeros(len(table), device=group.device)

        max_draws = recipe.draws * FINE_TUNING_DRAW_FRACTION if base_table else recipe.draws
        draw_count = min(max_draws, MAX_DRAWS_PER_EXAMPLE * len(examples))
        self.max_steps = max(MIN_STEPS, int(draw_count // recipe.batch))

    def _map_base_rows(self, base_table: StaticEmbeddingTable) -> Ints:
        """Return the index in the new table of each row of `base_table`."""
        base_features = sorted(base_table.features.trie.items(), key=lambda item: item[1])
        return np.array([self._features.trie[feature] for feature, _ in base_features])

    def _find_foreign_word_rows(self, pairs: Sequence[Pair]) -> list[int]:
        """Return the table rows of the words that are a whole foreign text in `pairs`."""
        trie = self._features.trie
        features = (
            example.prefix + example.words[0]
            for example in build_examples(pairs)
            if len(example.words) == 1 and not example.is_english
        )
        return [trie[feature] for feature in features if feature in trie]

    def _index_examples(self, examples: Sequence[Example], is_trainable: np.ndarray | None) -> list[Example]:
        """Return the examples that have a trainable feature, and store their features as a sparse matrix (CSR).

        `is_trainable` is a mask over the table's rows, or None if all rows are trainable.
        """
        usable_examples, bags = [], []
        for example in examples:
            rows, weights = self._features.extract_features(example.words, example.prefix)
            if rows and (is_trainable is None or is_trainable[rows].any()):
                usable_examples.append(example)
                bags.append((rows, weights))
        self._feature_counts = np.array([len(rows) for rows, _ in bags], int)
        self._feature_offsets = compute_offsets(self._feature_counts)
        self._feature_rows = np.fromiter((row for rows, _ in bags for row in rows), np.int32)
        self._feature_weights = np.fromiter((weight for _, weights in bags for weight in weights), np.float32)
        return usable_examples

    def _initialize_table(self, examples: Sequence[Example]) -> Floats:
        """Return a table in which a word's row is the mean target of its one-word examples, and other rows are zero."""
        trie = self._features.trie
        target_sums = np.zeros((len(trie), self._targets.shape[1]), np.float32)
        weight_sums = np.full(len(trie), MEAN_EPSILON, np.float32)
        for example, target_index in zip(examples, self._target_indexes, strict=True):
            row = trie.get(example.prefix + example.words[0]) if len(example.words) == 1 else None
            if row is not None:
                target_sums[row] += example.weight * self._targets[target_index]
                weight_sums[row] += example.weight
        return target_sums / weight_sums[:, None] / WORD_WEIGHT

    def train_step(self, step: int, lr_multiplier: float) -> float:
        if not len(self._cumulative_weights):
            return 0.0  # No example has a trainable feature, because the base table already has every word.
        global_batch = self._sample_batch(step)
        # All processes gather the rows of the global batch, so that their gradients have the same shape.
        unique_rows = np.unique(self._feature_rows[self._get_feature_positions(global_batch)]).astype(np.int64)
        batch = global_batch[self._group.batch_shard]
        positions = self._get_feature_positions(batch)

        active_rows = self._copy_to_device(unique_rows)
        parameters = self._table.index_select(0, active_rows).requires_grad_()
        embeddings = functional.embedding_bag(
            self._copy_to_device(unique_rows.searchsorted(self._feature_rows[positions])),
            parameters,
            offsets=self._copy_to_device(compute_offsets(self._feature_counts[batch])[:-1]),
            mode="sum",
            per_sample_weights=self._copy_to_device(self._feature_weights[positions]),
        )
        targets = self._copy_to_device(self._targets[self._target_indexes[batch]])
        loss = compute_distillation_loss(embeddings, targets, self._recipe, self._baseline_similarity)
        loss.backward()
        with torch.no_grad():
            self._update_rows(active_rows, self._group.all_reduce_mean(parameters.grad), lr_multiplier)
        return loss.item()

    def _sample_batch(self, step: int) -> Ints:
        """Return the example indexes of the global batch for `step`, sampled by weight with replacement."""
        batch_size = max(self._recipe.batch, self._group.world_size)
        quantiles = np.random.default_rng([self._seed, step]).random(batch_size)
        return self._cumulative_weights.searchsorted(quantiles * self._cumulative_weights[-1], side="right")

    def _get_feature_positions(self, example_indexes: Ints) -> Ints:
        """Return the positions of the examples' features in `_feature_rows` and `_feature_weights`."""
        return concatenate_ranges(self._feature_offsets[example_indexes], self._feature_counts[example_indexes])

    def _copy_to_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._group.device)

    def _update_rows(self, rows: torch.Tensor, gradient: torch.Tensor, lr_multiplier: float) -> None:
        """Apply row-wise Adagrad with decay to `rows` of the table. `gradient` has shape (len(rows), dimension)."""
        mean_squares = gradient.norm(dim=1) ** 2 / gradient.shape[1]
        squared_gradients = self._squared_gradients[rows] * ADAGRAD_DECAY + mean_squares
        self._squared_gradients[rows] = squared_gradients
        learning_rate = self._recipe.rate * (1 - self._baseline_similarity) ** 0.5 * lr_multiplier
        step_sizes = -learning_rate * self._is_trainable[rows] / (squared_gradients.sqrt() + ADAGRAD_EPSILON)
        self._table.index_add_(0, rows, gradient.mul_(step_sizes[:, None]))

    def state_dict(self) -> dict[str, torch.Tensor]:
        return {"table": self._table, "squares": self._squared_gradients}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        self._table = state["table"].to(self._group.device)
        self._squared_gradients = state["squares"].to(self._group.device)

    def export_model(self, directory: Path) -> dict[str, bytes]:
        """Return the file of the quantized table. A static student writes nothing else to `directory`."""
        return {TABLE_FILE: StaticEmbeddingTable.quantize(self._features, self._table.cpu().numpy()).to_bytes()}
