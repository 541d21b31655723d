"""Render the measurements of `xsearch bench` as a self-contained HTML page."""

from collections import defaultdict
from html import escape
from typing import Any

from xsearch.evaluation.plots import Series, render_line_plot
from xsearch.evaluation.tables import ResultTable, build_tables

STYLESHEET = (
    "body{font:16px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem;color:#1c2430}"
    "table{border-collapse:collapse}td,th{padding:.2rem .8rem;border-bottom:1px solid #d5dae1;text-align:left}"
    "svg{max-width:100%;height:auto}"
)
PLOTTED_PERCENTILES = (50, 95, 99)


def render_html_report(measurements: dict[str, Any]) -> str:
    """Return the page for the result of `run_benchmarks`. The plots require the `bench` extra."""
    plots_by_title = {
        "Sweep": _render_sweep_plot(measurements["sweep"]),
        "Latency": _render_latency_plot(measurements["latency"]),
    }
    sections = [
        f"<h2>{escape(table.title)}</h2>{plots_by_title.get(table.title, '')}{_render_table(table)}"
        for table in build_tables(measurements)
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>xsearch benchmark</title>'
        f"<style>{STYLESHEET}</style><h1>xsearch benchmark</h1>{''.join(sections)}</html>"
    )


def _render_sweep_plot(sweep_points: list[dict[str, Any]]) -> str:
    points_by_index_name = defaultdict(list)
    for point in sweep_points:
        points_by_index_name[point["index"]].append((point["p50_ms"], point["recall_at_10"]))
    series = [Series(name, points) for name, points in points_by_index_name.items()]
    return render_line_plot(series, "Ranking time, p50 (ms)", "Recall@10", log_x=True)


def _render_latency_plot(latency_by_language: dict[str, dict[str, Any]]) -> str:
    series = [
        Series(code, [(percentile, latency[f"p{percentile}_ms"]) for percentile in PLOTTED_PERCENTILES])
        for code, latency in latency_by_language.items()
    ]
    return render_line_plot(series, "Percentile", "End-to-end latency (ms)")


def _render_table(table: ResultTable) -> str:
    header_row = _render_row("th", table.headers if any(table.headers) else [])
    return f"<table>{header_row}{''.join(_render_row('td', row) for row in table.rows)}</table>"


def _render_row(cell_tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{cell_tag}>{escape(cell)}</{cell_tag}>" for cell in cells) + "</tr>"
