"""Terminal output. Text from catalogs and queries is never interpreted as markup or as control sequences."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
import orjson

from xsearch.util.progress import ProgressCallback, Reporter

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

# C0 and C1 control characters, Unicode's line and paragraph separators, and bidirectional formatting characters.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# The output width in characters when standard output is not a terminal.
REDIRECTED_OUTPUT_WIDTH = 160
PROGRESS_REFRESHES_PER_SECOND = 2
# The interval between progress lines when standard error is not a terminal, where a bar cannot be redrawn.
PROGRESS_LOG_INTERVAL_SECONDS = 15
# Replaces an elapsed time of zero, to avoid a division by zero in the rate.
MIN_ELAPSED_SECONDS = 1e-9


def escape_control_characters(text: object) -> str:
    """Return `text` with each control character as its escape sequence, or as a space if it is whitespace."""
    return _CONTROL_CHARACTER_PATTERN.sub(_escape_match, str(text))


def _escape_match(match: re.Match[str]) -> str:
    character = match[0]
    return " " if character.isspace() else ascii(character).strip("'")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY))
    sys.stdout.buffer.flush()


def print_renderables(*items: "RenderableType") -> None:
    """Print each string or Rich object in `items`. Strings are escaped and are not wrapped."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else REDIRECTED_OUTPUT_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    for item in items:
        if isinstance(item, str):
            console.print(escape_control_characters(item), soft_wrap=True)
        else:
            console.print(item)


def create_table(headers: Sequence[str], rows: Iterable[Sequence["str | Text"]]) -> "RenderableType":
    """Return a Rich table with its string cells escaped. A `>` prefix on a header right-aligns that column."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_header=any(headers), show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(
            escape_control_characters(header.removeprefix(">")),
            justify="right" if header.startswith(">") else "left",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(escape_control_characters(cell) if isinstance(cell, str) else cell for cell in row))
    return table


class TerminalReporter(Reporter):
    """A reporter that writes messages and progress bars to standard error."""

    def print_message(self, message: str) -> None:
        click.echo(escape_control_characters(message), err=True)

    @contextmanager
    def track_progress(self, name: str, total: int, show_count: bool = True) -> Iterator[ProgressCallback]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        console = Console(stderr=True)
        progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            "{task.completed:,.0f}/{task.total:,.0f}" if show_count else "{task.percentage:.0f}%",
            "{task.fields[rate]:,.0f}/s" if show_count else "{task.fields[status]}",
            TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            refresh_per_second=PROGRESS_REFRESHES_PER_SECOND,
        )
        task_id = progress.add_task(escape_control_characters(name), total=total, rate=0, status="")
        task = progress.tasks[0]
        next_log_seconds: float = PROGRESS_LOG_INTERVAL_SECONDS

        def advance_progress(steps: int, status: str = "") -> None:
            nonlocal next_log_seconds
            elapsed_seconds = task.elapsed or MIN_ELAPSED_SECONDS
            progress.update(task_id, advance=steps, status=status, rate=(task.completed + steps) / elapsed_seconds)
            if not console.is_terminal and elapsed_seconds > next_log_seconds:
                next_log_seconds = elapsed_seconds + PROGRESS_LOG_INTERVAL_SECONDS
                console.print(progress.get_renderable())

        with progress:
            yield advance_progress
