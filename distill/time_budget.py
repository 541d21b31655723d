"""Divide the time budget of `--minutes` among data preparation, target encoding, training and export."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from distill.batch_sampler import BatchSampler
from distill.corpus import Corpus, Pair
from distill.examples import build_examples
from distill.plan import TrainingPlan
from distill.process_group import ProcessGroup
from distill.targets import TargetEncoder
from xsearch.util.files import write_atomically
from xsearch.util.progress import Reporter

# Limits `Recipe.sample`, by `Recipe.kind`, so that preparing the sample takes one core about a fifth of the budget.
# This is not measured at run time, because a resumed run and all processes must draw the same sample.
SAMPLED_PAIRS_PER_BUDGET_SECOND = {"static": 600, "transformer": 300}
# A sample of this size takes less time than importing torch, so no budget reduces it further.
MIN_SAMPLED_PAIRS = 2000
# The fraction of the remaining time in which the teacher may encode a static student's targets.
ENCODING_FRACTION = 0.5
# Pairs that are encoded between two checks of the deadline. Each check follows the writing of a cache shard.
PAIRS_PER_ENCODING_CHUNK = 1000
# Limits the chunk of pairs that is encoded within one step of a transformer, to under 3% of the budget on one core.
CHUNK_PAIRS_PER_BUDGET_SECOND = 10
# The time that is reserved for exporting, evaluating and installing a student, by `Recipe.kind`.
EXPORT_SECONDS = {"static": 6, "transformer": 12}
# Training gets at least this fraction of the budget, even if the steps that cannot be shortened have used all of it.
MIN_TRAINING_FRACTION = 0.1


@dataclass(frozen=True)
class TimeBudget:
    """The time for one language's student. Both fields are infinite without `--minutes`."""

    total_seconds: float
    training_deadline: float  # on the clock of `time.monotonic`

    @classmethod
    def allocate(cls, plan: TrainingPlan, run_deadline: float, remaining_plan_count: int) -> "TimeBudget":
        """Give `plan` an equal share of the time until `run_deadline`. `remaining_plan_count` includes `plan`."""
        now = time.monotonic()
        available_seconds = (run_deadline - now) / remaining_plan_count
        return cls(plan.budget_seconds, now + available_seconds - EXPORT_SECONDS[plan.recipe.kind])

    def get_training_seconds(self) -> float:
        return max(self.training_deadline - time.monotonic(), MIN_TRAINING_FRACTION * self.total_seconds)


def limit_sample_size(plan: TrainingPlan) -> TrainingPlan:
    """Return `plan` with `Recipe.sample` reduced to the number of pairs that its budget can prepare."""
    max_pairs = max(MIN_SAMPLED_PAIRS, plan.budget_seconds * SAMPLED_PAIRS_PER_BUDGET_SECOND[plan.recipe.kind])
    return replace(plan, recipe=plan.recipe.model_copy(update={"sample": int(min(plan.recipe.sample, max_pairs))}))


class BudgetedBatchSampler(BatchSampler):
    """A sampler whose chunks are small enough that encoding one does not use up the time budget."""

    def __init__(
        self,
        corpus: Corpus,
        target_encoder: TargetEncoder,
        batch_size: int,
        group_by_length: bool,
        seed: int,
        budget: TimeBudget,
    ) -> None:
        super().__init__(corpus, target_encoder, batch_size, group_by_length, seed)
        max_batches = max(1, budget.total_seconds * CHUNK_PAIRS_PER_BUDGET_SECOND / batch_size)
        self._batches_per_chunk = int(min(self._batches_per_chunk, max_batches))


@dataclass(frozen=True)
class EncodingLimiter:
    """Limits a static student's pairs to those whose targets the teacher encodes within the time budget."""

    budget: TimeBudget
    target_encoder: TargetEncoder
    group: ProcessGroup
    checkpoint_path: Path
    reporter: Reporter

    def select_pairs(self, pairs: Sequence[Pair], seed: int) -> Sequence[Pair]:
        """Return a weighted sample of `pairs`, in their original order, whose targets are all in the cache."""
        if math.isinf(self.budget.total_seconds):
            return pairs
        weights = np.array([pair.weight for pair in pairs])
        order = (np.random.default_rng(seed).exponential(size=len(pairs)) / weights).argsort().tolist()

        # A checkpoint fits only the pairs of its own run, so their count is stored beside it.
        count_path = self.checkpoint_path.with_suffix(".count")
        is_resumed = self.checkpoint_path.exists() and count_path.exists()
        stored_count = self.group.broadcast_bytes(lambda: count_path.read_bytes() if is_resumed else b"")
        pair_count = int(stored_count) if stored_count else self._encode_targets([pairs[index] for index in order])
        if self.group.is_main_process:
            write_atomically(count_path, str(pair_count).encode())
        if pair_count < len(pairs):
            self.reporter.print_message(f"--minutes limits training to {pair_count:,} of {len(pairs):,} sampled pairs.")
        return [pairs[index] for index in sorted(order[:pair_count])]

    def _encode_targets(self, pairs: Sequence[Pair]) -> int:
        """Encode the targets of the first chunk of `pairs`, and of more until the deadline. Return the pair count."""
        deadline = time.monotonic() + ENCODING_FRACTION * self.budget.get_training_seconds()
        pair_count = 0
        with self.reporter.track_progress("Encoding English", len(pairs)) as advance_progress:
            while pair_count < len(pairs):
                chunk = pairs[pair_count : pair_count + PAIRS_PER_ENCODING_CHUNK]
                self.target_encoder.encode_texts([example.target_text for example in build_examples(chunk)])
                pair_count += len(chunk)
                advance_progress(len(chunk))
                (is_expired,) = self.group.all_reduce_max(time.monotonic() >= deadline)
                if is_expired:
                    break
        return pair_count
