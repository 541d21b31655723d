"""The commands that write an index: `xsearch index`, `upsert`, `delete`, `rollback` and `compact`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xsearch.cli.options import device_option, index_option, json_option
from xsearch.cli.terminal import TerminalReporter, escape_control_characters, print_json

if TYPE_CHECKING:
    from xsearch.indexing.change_counts import BuildSummary


@click.command("index")
@click.argument("catalog", type=Path)
@index_option
@click.option("--id", "id_column", metavar="COLUMN", help="The column of unique ids.")
@click.option("--text", "text_columns", multiple=True, metavar="COLUMN", help="A column to search. Repeatable.")
@click.option("--price", "price_column", metavar="COLUMN", help="The column of prices.")
@click.option("--group", "group_column", metavar="COLUMN", help="The column that a product's variants share.")
@click.option("--link", metavar="TEMPLATE", help="Each product's URL, such as https://shop.example/p/{id}.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal separator of prices such as 3.840.")
@click.option("--currency", metavar="CODE", help="The currency of prices that do not specify one.")
@click.option("--sheet", metavar="NAME", help="The workbook sheet to read.")
@click.option("--include-hidden/--exclude-hidden", default=None, help="Whether drafts and hidden products are indexed.")
@click.option("--teacher", metavar="MODEL", help="A hub name or a directory.  [default: all-MiniLM-L6-v2]")
@click.option("--recall", type=float, help="The recall@10 to tune the search to.  [default: 0.98]")
@click.option("--languages", metavar="CODES", help="The query languages besides English: az,ru.  [default: all]")
@click.option("--reset", is_flag=True, help="Discard the values that earlier runs saved for the options above.")
@click.option("--force", is_flag=True, help="Continue even if over half of the products or prices would be lost.")
@click.option("--dry-run", is_flag=True, help="Show how the file is read and what would change, and change nothing.")
@device_option
@click.option("--ray", metavar="ADDRESS", help="Encode on this Ray cluster.")
@json_option
def index_catalog(catalog: Path, index: Path | None, as_json: bool, **options: Any) -> None:
    """Build an index from a catalog, or update it to match a newer catalog."""
    from xsearch.indexing.builder import build_index

    summary = build_index(catalog, index, reporter=TerminalReporter(), **options)
    _print_summary(summary, as_json, options["dry_run"])


@click.command("upsert")
@click.argument("products", type=Path)
@index_option
@click.option("--force", is_flag=True, help="Continue even if over half of the prices would be lost.")
@device_option
@json_option
def upsert_products(products: Path, index: Path | None, force: bool, device: str, as_json: bool) -> None:
    """Add the products in a file, or update those with the same ids."""
    from xsearch.indexing.index_writer import upsert

    summary = upsert(products, index, force=force, device=device, reporter=TerminalReporter())
    _print_summary(summary, as_json)


@click.command("delete")
@click.argument("ids", nargs=-1, required=True)
@index_option
@json_option
def delete_products(ids: tuple[str, ...], index: Path | None, as_json: bool) -> None:
    """Remove products by id."""
    from xsearch.indexing.index_writer import delete

    summary = delete(ids, index, reporter=TerminalReporter())
    _print_summary(summary, as_json)


@click.command("rollback")
@index_option
@json_option
def roll_back_index(index: Path | None, as_json: bool) -> None:
    """Restore the index as it was before the last `xsearch index`."""
    from xsearch.indexing.builder import rollback

    _print_summary(rollback(index, reporter=TerminalReporter()), as_json)


@click.command("compact")
@index_option
@click.option("--if-needed", is_flag=True, help="Do nothing unless the log is long enough to slow down searches.")
@json_option
def compact_index(index: Path | None, if_needed: bool, as_json: bool) -> None:
    """Merge the logged updates into the index now. This also happens automatically."""
    from xsearch.indexing.index_writer import IndexWriter

    _print_summary(IndexWriter(index, reporter=TerminalReporter()).compact(if_needed=if_needed), as_json)


def _print_summary(summary: "BuildSummary", as_json: bool, is_dry_run: bool = False) -> None:
    if as_json:
        print_json(asdict(summary))
        return
    noun = "product" if summary.products == 1 else "products"
    verb = "would have" if is_dry_run else "has"
    encoding = f"Encoded {summary.encoded:,} in {summary.seconds:.1f} s."
    if is_dry_run:
        encoding = f"Would encode {summary.encoded:,}. Nothing was changed."
    click.echo(
        f"{escape_control_characters(summary.path)} {verb} {summary.products:,} {noun}: "
        f"{summary.added:,} added, {summary.changed:,} changed, {summary.removed:,} removed. {encoding}"
    )
    for reason, row_count in summary.notes.items():
        click.echo(f"  {row_count:,} {escape_control_characters(reason)}")
