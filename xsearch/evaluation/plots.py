"""Render line plots as SVG.

`distill` imports this module together with torch, so it must not import FAISS or the search.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

FIGURE_SIZE_INCHES = (7, 3.6)
GRID_OPACITY = 0.3
# A logarithmic axis has ticks at these multiples of each power of ten.
LOG_TICK_MULTIPLES = (1, 2, 3, 5)


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Sequence[float]]  # (x, y) pairs


def render_line_plot(
    series: Sequence[Series], x_label: str, y_label: str, log_x: bool = False, markers: bool = True
) -> str:
    """Return an `<svg>` element with one line per series. The same input always gives the same output."""
    # matplotlib is in the optional `bench` extra, and is slow to import.
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    # Write labels as text elements, use deterministic element ids, and do not parse `$` in labels as TeX.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}):
        figure = Figure(FIGURE_SIZE_INCHES, layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xscale="log" if log_x else "linear")
        for line in series:
            x_values, y_values = [x for x, _ in line.points], [y for _, y in line.points]
            axes.plot(x_values, y_values, "o-" if markers else "-", label=line.name)
        if log_x:
            axes.xaxis.set_major_locator(LogLocator(subs=LOG_TICK_MULTIPLES))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=GRID_OPACITY)
        axes.spines[["top", "right"]].set_visible(False)
        if len(series) > 1:
            axes.legend(frameon=False, fontsize="small")
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    document = buffer.getvalue()
    return document[document.index("<svg") :]
