"""`xsearch bench` and its subcommands. Each imports its evaluation modules itself, to keep `--help` fast."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from xsearch.cli.options import device_option, index_option, json_option, lang_option, load_students, student_option
from xsearch.cli.terminal import TerminalReporter, create_table, print_json, print_renderables
from xsearch.evaluation.tables import build_tables
from xsearch.util.errors import require_extra

if TYPE_CHECKING:
    from xsearch.search.searcher import Searcher

type Measurements = dict[str, Any]  # by section name

_queries_option = click.option(
    "--queries", type=Path, metavar="FILE", help="A file with one query per line.  [default: the bundled queries]"
)
_where_option = click.option("--where", multiple=True, metavar="CONDITION", help="Measure with this filter.")
_data_option = click.option("--data", multiple=True, metavar="SOURCE", help="A file or hf:NAME. May be repeated.")
_teacher_option = click.option("--teacher", metavar="MODEL", help="[default: the student's teacher]")


@dataclass(frozen=True)
class _SharedOptions:
    index_path: Path | None
    student_names: tuple[str, ...]
    lang: str
    device: str

    def open_searcher(self) -> "Searcher":
        from xsearch.search.searcher import Searcher

        students = load_students(self.index_path, self.student_names, self.lang)
        return Searcher.from_path(self.index_path, students, self.device)


def _wrap_benchmark(run_benchmark: Callable[..., Measurements | None]) -> Callable[..., None]:
    """Add the shared options to a command, pass them as its first argument, and print the result that it returns."""

    @wraps(run_benchmark)
    def run_command(**options: Any) -> None:
        options = _inherit_group_options(options)
        as_json = options.pop("as_json")
        shared = _SharedOptions(*(options.pop(name) for name in ("index", "students", "lang", "device")))
        measurements = run_benchmark(shared, **options)
        if measurements is None:
            return
        if as_json:
            print_json(measurements)
        else:
            _print_tables(measurements)

    for add_option in (json_option, device_option, lang_option, student_option, index_option):
        run_command = add_option(run_command)
    return run_command


def _inherit_group_options(options: dict[str, Any]) -> dict[str, Any]:
    """Replace a subcommand's defaults with the values given before its name, as in `bench --index DIR recall`."""
    context = click.get_current_context()
    if context.parent is None or context.parent.command is not bench:
        return options
    return options | {
        name: value
        for name, value in context.parent.params.items()
        if name in options and context.get_parameter_source(name) is ParameterSource.DEFAULT
    }


def _print_tables(measurements: Measurements) -> None:
    for title, headers, rows in build_tables(measurements):
        if any(headers):
            # The prefix `>` aligns a column to the right.
            headers = [headers[0], *(f">{header}" for header in headers[1:])]
        print_renderables(f"{title}:", create_table(headers, rows), "")


@click.group(invoke_without_command=True)
@_wrap_benchmark
@_queries_option
@click.option("--quick", is_flag=True, help="Measure only recall and latency.")
@click.option(
    "--report", type=Path, metavar="FILE", is_flag=False, flag_value="report.html", help="Write an HTML report."
)
def bench(shared: _SharedOptions, queries: Path | None, quick: bool, report: Path | None) -> Measurements | None:
    """Measure an index: recall, latency, their trade-off, indexing speed, start-up time, throughput and memory."""
    if click.get_current_context().invoked_subcommand:
        return None
    if report:
        if quick:
            raise click.UsageError("A report needs the whole benchmark. Leave out --quick.")
        require_extra("bench", "--report", "matplotlib")
        report.touch()  # Fail before the benchmark if the path is not writable.
    from xsearch.evaluation.overview import run_benchmarks
    from xsearch.evaluation.report import render_html_report

    measurements = run_benchmarks(shared.open_searcher(), queries, shared.device, quick, TerminalReporter())
    if report:
        report.write_text(render_html_report(measurements), "utf-8")
        click.echo(f"Wrote {report}.", err=True)
    return measurements


@bench.command("recall")
@_wrap_benchmark
@_queries_option
@_where_option
def run_recall(shared: _SharedOptions, queries: Path | None, where: tuple[str, ...]) -> Measurements:
    """Measure the fraction of an exhaustive search's top ten hits that the real search returns."""
    from xsearch.evaluation.queries import load_queries, select_foreign_queries
    from xsearch.evaluation.recall import RecallEvaluator

    searcher = shared.open_searcher()
    texts = select_foreign_queries(load_queries(searcher, queries))
    return {"recall": asdict(RecallEvaluator(searcher, texts, where, TerminalReporter()).measure_recall())}


@bench.command("latency")
@_wrap_benchmark
@_queries_option
@_where_option
def run_latency(shared: _SharedOptions, queries: Path | None, where: tuple[str, ...]) -> Measurements:
    """Measure search latency after a warm-up, in total and by stage."""
    from xsearch.evaluation.overview import measure_latency_by_language
    from xsearch.evaluation.queries import load_queries

    searcher = shared.open_searcher()
    return {"latency": measure_latency_by_language(searcher, load_queries(searcher, queries), where)}


@bench.command("relevance")
@_wrap_benchmark
@click.argument("files", nargs=-1, type=Path, metavar="[QUERIES QRELS]")
@click.option("--queries", type=Path, metavar="FILE", help="A table of query_id and a column for each language.")
@click.option("--qrels", type=Path, metavar="FILE", help="A table of query_id, id and grade.")
@click.option("--against", multiple=True, metavar="MODEL", help="Also score this sentence-transformers model.")
@click.option("--told", "use_column_language", is_flag=True, help="Take each query's language from its column name.")
def run_relevance(
    shared: _SharedOptions,
    files: tuple[Path, ...],
    queries: Path | None,
    qrels: Path | None,
    against: tuple[str, ...],
    use_column_language: bool,
) -> Measurements:
    """Measure nDCG@10, MRR@10 and recall@10 on judged queries, for each language."""
    require_extra("bench", "`xsearch bench relevance`", "ir_measures", "scipy")
    from xsearch.evaluation.baselines import create_baseline_systems
    from xsearch.evaluation.judgments import JudgedQueries
    from xsearch.evaluation.relevance import (
        XSEARCH_SYSTEM_NAME,
        create_xsearch_system,
        measure_relevance,
    )

    paths = [path for path in (queries, *files, qrels) if path]
    if len(paths) != 2:
        raise click.UsageError("Give a file of queries and one of qrels.")
    queries_path, qrels_path = paths
    searcher = shared.open_searcher()
    judged_queries = JudgedQueries.from_files(queries_path, qrels_path, searcher)
    systems = {XSEARCH_SYSTEM_NAME: create_xsearch_system(searcher, use_column_language)}
    for model_name in against:
        systems |= create_baseline_systems(model_name, searcher, judged_queries, shared.device, TerminalReporter())
    return {"relevance": [asdict(row) for row in measure_relevance(systems, judged_queries)]}


@bench.command("matches")
@_wrap_benchmark
@click.argument("queries", type=Path)
@click.argument("qrels", type=Path)
@click.option(
    "--min-grade", type=float, default=1, show_default=True, help="The lowest grade of a product that matches."
)
def run_matches(shared: _SharedOptions, queries: Path, qrels: Path, min_grade: float) -> Measurements:
    """Measure the precision, recall and F1 of match sets, for each language.

    QRELS must list every product that should match a query.
    """
    from xsearch.evaluation.judgments import JudgedQueries
    from xsearch.evaluation.matches import measure_matches

    searcher = shared.open_searcher()
    results = measure_matches(searcher, JudgedQueries.from_files(queries, qrels, searcher), min_grade)
    return {"matches": [asdict(row) for row in results]}


@bench.command("coverage")
@_wrap_benchmark
@click.argument("log", type=Path)
@click.option("--top", type=click.IntRange(1), default=50, show_default=True, help="The length of each list.")
@click.option("--out", type=Path, metavar="FILE", help="Write the words as a CSV template for `glossary import`.")
def run_coverage(shared: _SharedOptions, log: Path, top: int, out: Path | None) -> Measurements:
    """List the most frequent unknown words and weak queries in a query log."""
    from xsearch.evaluation.coverage import measure_coverage, write_glossary_template
    from xsearch.evaluation.queries import read_query_lines

    if out and out.exists():
        raise click.UsageError(f"{out} exists, and may be filled in already. Name a new file.")
    coverage = measure_coverage(shared.open_searcher(), read_query_lines(log), top)
    if out:
        write_glossary_template(coverage.terms, out)
    summary = asdict(coverage)
    terms, weak_queries = summary.pop("terms"), summary.pop("weak_queries")
    return {"coverage": summary, "terms": terms, "weak_queries": weak_queries}


@bench.command("sts")
@_wrap_benchmark
@_data_option
@_teacher_option
def run_sts(shared: _SharedOptions, data: tuple[str, ...], teacher: str | None) -> Measurements:
    """Compare a student with its teacher on sentence similarity.

    Without --data, use the data sets on the published students' model cards.
    """
    require_extra("bench", "`xsearch bench sts`", "scipy")
    from xsearch.evaluation.sentences import DEFAULT_STS_SOURCES, load_encoder_pair, measure_sts

    encoders = load_encoder_pair(shared.student_names, shared.lang, teacher)
    sources = data or DEFAULT_STS_SOURCES.get(encoders.language)
    if not sources:
        raise click.UsageError("Give the sentence pairs with --data.")
    return {"sts": [asdict(row) for row in measure_sts(sources, encoders)]}


@bench.command("bitext")
@_wrap_benchmark
@_data_option
@_teacher_option
def run_bitext(shared: _SharedOptions, data: tuple[str, ...], teacher: str | None) -> Measurements:
    """Measure how often the nearest neighbor of a sentence is its translation."""
    from xsearch.evaluation.sentences import load_encoder_pair, measure_bitext

    if not data:
        raise click.UsageError("Give the translation pairs with --data.")
    encoders = load_encoder_pair(shared.student_names, shared.lang, teacher)
    return {"bitext": [asdict(row) for row in measure_bitext(data, encoders)]}
