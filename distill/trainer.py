"""Run the training loop of every recipe: learning rate schedule, time budget, checkpoints and interruption."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from distill.process_group import ProcessGroup
from distill.recipe import Recipe
from xsearch.util.errors import XSearchError
from xsearch.util.files import write_atomically
from xsearch.util.progress import Reporter

CHECKPOINT_INTERVAL_SECONDS = 60
# The run is divided into this many intervals. Each advances the progress bar and adds a point to the loss curve.
LOG_INTERVAL_COUNT = 200


class TrainingTask(Protocol):
    """A student model together with its training data and optimizer."""

    max_steps: int

    def train_step(self, step: int, lr_multiplier: float) -> float:
        """Train on the batch that the seed and `step` determine, and return the loss."""

    def state_dict(self) -> dict[str, torch.Tensor]: ...

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None: ...

    def export_model(self, directory: Path) -> dict[str, bytes]:
        """Return the model files for `Student.save` by name, and write any other files to `directory`."""


@dataclass
class TrainerState:
    budget_seconds: float
    step: int = 0
    elapsed_seconds: float = 0.0
    # Each point is [step, mean loss since the previous point].
    loss_curve: list[list[float]] = field(default_factory=list)

    def compute_progress(self, max_steps: int) -> float:
        """Return the fraction of the steps or of the time budget that is used, whichever is greater, up to 1.

        The time includes one more step of the mean duration, so that no step starts that would exceed the budget.
        """
        time_fraction = self.elapsed_seconds * (1 + 1 / self.step) / self.budget_seconds if self.step else 0
        return min(max(self.step / max_steps, time_fraction), 1)


def run_training_loop(
    task: TrainingTask,
    recipe: Recipe,
    budget_seconds: float,
    checkpoint_path: Path,
    group: ProcessGroup,
    reporter: Reporter,
) -> TrainerState:
    """Train until `task.max_steps` or `budget_seconds` is reached, resuming from `checkpoint_path` if it exists."""
    state = _load_checkpoint(task, checkpoint_path, group, reporter) or TrainerState(budget_seconds)
    start_time = time.monotonic() - state.elapsed_seconds
    last_checkpoint_seconds = state.elapsed_seconds
    logged_intervals = 0
    losses: list[float] = []
    with (
        reporter.track_progress("Training", LOG_INTERVAL_COUNT, show_count=False) as advance_progress,
        _defer_stop_signals() as stop_event,
    ):
        while True:
            # All processes must use the same learning rate and stop at the same step.
            elapsed_seconds = time.monotonic() - start_time
            state.elapsed_seconds, should_stop = group.all_reduce_max(elapsed_seconds, stop_event.is_set())
            progress = state.compute_progress(task.max_steps)

            completed_intervals = int(progress * LOG_INTERVAL_COUNT)
            if losses and completed_intervals > logged_intervals:
                mean_loss = sum(losses) / len(losses)
                state.loss_curve.append([state.step, mean_loss])
                advance_progress(completed_intervals - logged_intervals, f"step {state.step:,}, loss {mean_loss:.4g}")
                logged_intervals, losses = completed_intervals, []
            if progress >= 1:
                return state

            if should_stop or state.elapsed_seconds > last_checkpoint_seconds + CHECKPOINT_INTERVAL_SECONDS:
                last_checkpoint_seconds = state.elapsed_seconds
                if group.is_main_process:
                    _save_checkpoint(task, state, checkpoint_path)
            if should_stop:
                raise XSearchError(f"Stopped at {progress:.0%} and saved a checkpoint. Run the same command to resume.")

            lr_multiplier = _compute_lr_multiplier(progress, task.max_steps, recipe.warmup)
            losses.append(task.train_step(state.step, lr_multiplier))
            state.step += 1


def _compute_lr_multiplier(progress: float, max_steps: int, warmup_ratio: float) -> float:
    """Return the learning rate factor at `progress` (0 to 1), for linear warmup followed by linear decay to zero."""
    warmup_multiplier = (progress + 1 / max_steps) / warmup_ratio if warmup_ratio else 1
    decay_multiplier = (1 - progress) / (1 - warmup_ratio)
    return min(warmup_multiplier, decay_multiplier, 1)


def _save_checkpoint(task: TrainingTask, state: TrainerState, path: Path) -> None:
    tensors = task.state_dict() | {
        "progress": torch.tensor([state.budget_seconds, state.step, state.elapsed_seconds], dtype=torch.float64),
        "curve": torch.tensor(state.loss_curve, dtype=torch.float64),
    }
    write_atomically(path, save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}))


def _load_checkpoint(task: TrainingTask, path: Path, group: ProcessGroup, reporter: Reporter) -> TrainerState | None:
    """Restore `task` from `path` and return the saved state, or None if the checkpoint is missing or corrupt."""
    data = group.broadcast_bytes(lambda: path.read_bytes() if path.exists() else b"")
    try:
        tensors = load(data)
    except SafetensorError:
        return None
    budget_seconds, step, elapsed_seconds = tensors.pop("progress").tolist()
    loss_curve = tensors.pop("curve").tolist()
    task.load_state_dict(tensors)
    reporter.print_message(f"Resuming from step {step:,.0f} of an earlier run.")
    return TrainerState(budget_seconds, int(step), elapsed_seconds, loss_curve)


@contextmanager
def _defer_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that SIGINT and SIGTERM set, so that the current step can finish before training stops."""
    stop_event = threading.Event()
    previous_handlers = {}
    # Python allows only the main thread to install signal handlers.
    if threading.current_thread() is threading.main_thread():
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            previous_handlers[signal_number] = signal.signal(signal_number, lambda *_: stop_event.set())
    try:
        yield stop_event
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
