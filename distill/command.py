"""The `distill` command, which xsearch loads through an entry point.

`xsearch --help` imports this module, so torch and pydantic are imported only when the command runs.
"""

import time
from pathlib import Path
from typing import Any, TextIO

import click

from distill.presets import PRESETS
from xsearch.cli.options import device_option, index_option
from xsearch.cli.terminal import TerminalReporter, escape_control_characters
from xsearch.util.errors import require_extra

MAX_MINUTES = 1e6
MAX_SEED = 2**32


@click.command()
@click.option("--lang", help="The language code, which is also its column name in the pairs.  [default: all]")
@click.option("--pairs", multiple=True, metavar="SOURCE", help="A file, directory, glob or hf:NAME; repeat for more.")
@click.option("--from-scratch", is_flag=True, help="Use only the pairs, not the current student and lexicon.")
@click.option("--exclude", multiple=True, metavar="FILE", help="An evaluation set, whose texts are not trained on.")
@click.option("--rules", type=Path, metavar="FILE", help="The language's suffixes, stop words and other rules.")
@click.option("--teacher", metavar="MODEL", help="A hub name or a directory.  [default: the index's]")
@click.option("--recipe", type=click.Choice(list(PRESETS)), default="static", show_default=True, help="How to train.")
@click.option("--set", "overrides", multiple=True, metavar="NAME=VALUE", help="Override a setting of the recipe.")
@click.option("--minutes", type=click.FloatRange(0, MAX_MINUTES, min_open=True), help="The whole run's time budget.")
@click.option("--out", type=Path, metavar="DIR", help="The output directory.  [default: attach to the index]")
@index_option
@click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0, help="The same seed reproduces a run.")
@click.option("--notes", type=click.File(encoding="utf-8"), help="Markdown for the model card, such as credits.")
@device_option
def distill(notes: TextIO | None, **options: Any) -> None:
    """Train students and their lexicons. With no options, fit them to the index's teacher and catalog."""
    start_time = time.monotonic()
    require_extra("distill", "xsearch distill", "torch", "sentence_transformers")
    from distill import run
    from distill.plan import DistillationOptions

    distillation_options = DistillationOptions(notes=notes.read() if notes else "", **options)
    for outcome in run.distill(distillation_options, TerminalReporter(), start_time):
        directory = escape_control_characters(outcome.student.directory)
        if outcome.is_attached and outcome.is_language_disabled:
            click.echo(
                f"Attached {directory}. To use it, add {outcome.student.language} to `xsearch index --languages`."
            )
            continue
        if outcome.is_attached:
            click.echo(f"Attached {directory}. The index uses it from now on.")
            continue
        if outcome.is_regression:
            click.echo("The index keeps its present student, which scores better. ", nl=False)
        click.echo(f"Wrote {directory}. Use it with: xsearch query --student {directory}")
