"""The interface through which long-running operations report messages and progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class ProgressCallback(Protocol):
    """Advances a progress bar by `steps`, and sets its `status` text."""

    def __call__(self, steps: int, status: str = "") -> None: ...


class Reporter:
    """A reporter that prints nothing. The command line passes a subclass that writes to standard error."""

    def print_message(self, message: str) -> None:
        """Show `message` to the user."""

    @contextmanager
    def track_progress(self, name: str, total: int, show_count: bool = True) -> Iterator[ProgressCallback]:
        """Yield the callback of a progress bar that is labeled `name` and has `total` steps.

        If `show_count` is true, the bar shows the step count and rate. Otherwise it shows a percentage and the status.
        """
        yield lambda steps, status="": None


SILENT_REPORTER = Reporter()
