"""Print the README's latency and relevance plot as SVG, from the values in docs/measurements.md.

Usage: headline.py NAME=MILLISECONDS,NDCG ...
"""

import sys

from xsearch.evaluation.plots import Series, render_line_plot

X_LABEL = "Warm query on 215,000 products, p50 (ms)"
Y_LABEL = "nDCG@10, mean of Dutch and Azerbaijani"


def parse_series(argument):
    name, _, coordinates = argument.rpartition("=")
    return Series(name, [[float(value) for value in coordinates.split(",")]])


if __name__ == "__main__":
    print(render_line_plot([parse_series(argument) for argument in sys.argv[1:]], X_LABEL, Y_LABEL))
