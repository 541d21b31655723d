"""The options that several commands share, and the loading of the index and students that they name."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from xsearch.api import Index
    from xsearch.encoders.student import Student

index_option = click.option(
    "--index", type=Path, metavar="DIR", help="The index directory.  [default: $XSEARCH_INDEX, then indexes/default]"
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    show_default=True,
    help="auto uses a GPU if one works and is faster.",
)
student_option = click.option(
    "--student",
    "students",
    multiple=True,
    metavar="MODEL",
    help="The directory or hub name of a student model, used for queries in its language.",
)
lang_option = click.option(
    "--lang", default="auto", show_default=True, help="The query language: auto, en, nl, az or another student's code."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def load_students(index_path: Path | None, names: Sequence[str], lang: str) -> "list[Student]":
    """Load the students in `names`. `lang` is the language of those that are plain sentence-transformers models.

    If there is no index at `index_path`, that error is raised before any model is downloaded.
    """
    from xsearch.encoders.student import load_student
    from xsearch.index.directory import IndexDirectory

    IndexDirectory(index_path).read_current_generation_name()
    language_code = None if lang in ("auto", "en") else lang
    return [load_student(name, language_code) for name in names]


def open_index(path: Path | None, students: Sequence[str] = (), lang: str = "auto", device: str = "auto") -> "Index":
    """Open an index with the values of --index, --student, --lang and --device."""
    from xsearch.api import Index

    return Index.open(path, students=load_students(path, students, lang), device=device)
