"""The commands that search: `xsearch query`, `suggest` and `similar`."""

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from xsearch.cli.options import device_option, index_option, json_option, lang_option, open_index, student_option
from xsearch.cli.terminal import escape_control_characters, print_json

if TYPE_CHECKING:
    from xsearch.search.results import Results

# Net object allocations between two garbage collections.
GC_ALLOCATION_THRESHOLD = 1_000_000

_k_option = click.option("-k", type=int, default=10, show_default=True, help="The number of hits.")
_offset_option = click.option("--offset", type=int, default=0, help="The number of hits to skip.")
_prefer_option = click.option("--prefer", metavar="LANG", help="The language of a query that is valid in several.")
_where_option = click.option(
    "--where", multiple=True, metavar="CONDITION", help="A filter, such as 'price<50'. Repeatable."
)


@click.command("query")
@click.argument("text", nargs=-1)
@click.option("--file", type=click.File("rb"), help="A file with one query per line; - is standard input.")
@index_option
@lang_option
@_prefer_option
@_k_option
@_where_option
@_offset_option
@click.option("--sort", metavar="COLUMN", help="Sort the matches by this column; -price is descending.")
@click.option("--facet", "facets", multiple=True, metavar="COLUMN", help="Count the matches by this column.")
@click.option("--facet-limit", type=int, default=30, show_default=True, help="The number of values per facet.")
@click.option("--only-matches", is_flag=True, help="Return no related products after the matches.")
@click.option("--group/--no-group", default=True, help="Return one hit for all the variants of a product.")
@click.option("--half-typed", is_flag=True, help="Treat the last word as a possible prefix.")
@click.option("--query-price/--no-query-price", default=True, help="Whether a price in the query is a filter.")
@click.option("--explain", is_flag=True, help="Show word translations, score parts and the vector search strategy.")
@student_option
@device_option
@json_option
def search_index(
    text: tuple[str, ...],
    file: BinaryIO | None,
    index: Path | None,
    students: tuple[str, ...],
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Search an index. With an empty TEXT, or with only --where, --facet or --sort, browse it."""
    _defer_garbage_collection()
    from xsearch.query.request import SearchRequest, validate_query

    request = SearchRequest(**options)
    if (text and file) or not (text or file or request.where or request.facets or request.sort):
        raise click.UsageError('Specify either a query or --file. The query "" lists all products.')
    if file:
        from xsearch.cli.batch import search_file

        # `search_file` decides whether to load a GPU index.
        search_file(file, open_index(index, students, request.lang, "cpu"), request, device, as_json)
    else:
        query = validate_query(" ".join(text), allow_blank=True)
        (results,) = open_index(index, students, request.lang, device).search_batch([query], request)
        _print_output(results, as_json)


@click.command("suggest")
@click.argument("text", nargs=-1, required=True)
@index_option
@lang_option
@_prefer_option
@click.option("-k", type=int, default=5, show_default=True, help="The number of suggestions.")
@_where_option
@student_option
@json_option
def suggest_queries(
    text: tuple[str, ...], index: Path | None, students: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Complete an unfinished query. Each suggestion has matches."""
    _defer_garbage_collection()
    suggestions = open_index(index, students, options["lang"], "cpu").suggest(" ".join(text), **options)
    if as_json:
        print_json(suggestions.to_dict())
    else:
        for suggestion in suggestions:
            click.echo(escape_control_characters(suggestion))


@click.command("similar")
@click.argument("product_id", metavar="ID")
@index_option
@_k_option
@_where_option
@_offset_option
@device_option
@json_option
def find_similar_products(product_id: str, index: Path | None, device: str, as_json: bool, **options: Any) -> None:
    """Find the products most similar to the one with this ID."""
    results = open_index(index, device=device).similar(product_id, **options)
    _print_output(results, as_json, mark_related=False)


def _defer_garbage_collection() -> None:
    """Make collections rare, and skip the one at exit. They are slow, and a search creates few reference cycles."""
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)


def _print_output(results: "Results", as_json: bool, mark_related: bool = True) -> None:
    if as_json:
        print_json(results.to_dict())
    else:
        from xsearch.cli.results import print_results

        print_results(results, mark_related)
