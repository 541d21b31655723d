"""`xsearch glossary` and its subcommands."""

from dataclasses import asdict
from pathlib import Path

import click

from xsearch.cli.options import index_option, json_option
from xsearch.cli.terminal import create_table, escape_control_characters, print_json, print_renderables

_lang_option = click.option("--lang", default="auto", help="The term's language.  [default: any]")


@click.group("glossary")
def manage_glossary() -> None:
    """Manage an index's custom translations, which need no training."""


@manage_glossary.command("add")
@click.argument("term")
@click.argument("english")
@_lang_option
@index_option
def add_term(term: str, english: str, lang: str, index: Path | None) -> None:
    """Translate TERM as ENGLISH. Separate alternatives with |."""
    from xsearch.index.glossary import Entry, Glossary

    Glossary(index).add(Entry(term, english, lang))
    click.echo(escape_control_characters(f'"{term}" now means "{english}".'))


@manage_glossary.command("remove")
@click.argument("term")
@_lang_option
@index_option
def remove_term(term: str, lang: str, index: Path | None) -> None:
    """Remove a term."""
    from xsearch.index.glossary import Glossary

    for entry in Glossary(index).remove(term, lang):
        click.echo(escape_control_characters(f'"{entry.term}" no longer means "{entry.english}".'))


@manage_glossary.command("list")
@index_option
@json_option
def list_terms(index: Path | None, as_json: bool) -> None:
    """List all terms."""
    from xsearch.index.glossary import Glossary

    entries = Glossary(index).read_entries()
    if as_json:
        print_json([asdict(entry) for entry in entries])
    elif entries:
        rows = [[entry.term, entry.english, entry.lang] for entry in entries]
        print_renderables(create_table(["Term", "English", "Language"], rows))
    else:
        print_renderables("The glossary is empty.")


@manage_glossary.command("import")
@click.argument("file", type=Path)
@_lang_option
@index_option
def import_terms(file: Path, lang: str, index: Path | None) -> None:
    """Add the terms of a table with the columns term and english, or en and one for each language."""
    from xsearch.index.glossary import Glossary
    from xsearch.indexing.glossary_import import read_glossary_file

    glossary = Glossary(index)
    entries, skipped_row_count = read_glossary_file(file, lang, glossary.list_languages())
    glossary.add(*entries)
    message = f"Imported {len(entries):,} terms."
    if skipped_row_count:
        message += f" Skipped {skipped_row_count:,} rows that are not filled in."
    click.echo(message)
