"""Measure search as you type: its speed on any index, and its relevance on judged queries."""

import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import click
from storefront import PROCESS_COUNT, start_servers
from timing import measure_seconds

from xsearch import Index
from xsearch.evaluation.judgments import JudgedQueries
from xsearch.evaluation.metrics import score_rankings
from xsearch.evaluation.processes import run_xsearch
from xsearch.evaluation.queries import BUNDLED_QUERIES_PATH
from xsearch.readers.reader import read_table
from xsearch.search.searcher import Searcher

LANGUAGES = ("nl", "az")
MIN_PREFIX_LENGTH = 3


def list_prefixes(text):
    """Return `text` cut at each position that leaves three or more letters of an unfinished last word."""
    word_start = len(text) - len(text.split()[-1])
    return [text[:end] for end in range(word_start + MIN_PREFIX_LENGTH, len(text))]


@click.group(help=__doc__)
def main():
    pass


@main.command("relevance")
@click.argument("paths", nargs=3, type=Path, metavar="INDEX QUERIES QRELS")
def measure_relevance(paths):
    """Print the mean nDCG@10 over all prefixes of the queries."""
    index_path, queries_path, qrels_path = paths
    index, judged = (
        Index.open(index_path),
        JudgedQueries.from_files(queries_path, qrels_path, Searcher.from_path(index_path)),
    )
    scores = []
    for code in LANGUAGES:
        rows = zip(judged.queries_by_column[code], judged.grades_by_query, strict=True)
        prefixes, grades = zip(
            *[(prefix, grades) for text, grades in rows for prefix in list_prefixes(text)], strict=True
        )
        rankings = [[hit.id for hit in hits] for hits in index.search_many(prefixes, half_typed=True, prefer=code)]
        ndcg = 100 * score_rankings(rankings, grades).ndcg
        click.echo(f"{code}: {ndcg.mean():.1f} over {len(ndcg):,} prefixes")
        scores += ndcg.tolist()
    click.echo(f"all: {statistics.mean(scores):.1f}")


@main.command("speed")
@click.argument("index_path", type=Path)
def measure_speed(index_path):
    """Print the median times for the bundled queries. The kinds of request take turns, so no query is asked twice."""
    table, index, seconds = read_table(BUNDLED_QUERIES_PATH), Index.open(index_path), defaultdict(list)
    requests = [("suggest", "/suggest", {}), ("half typed", "/search", {"half_typed": True}), ("whole", "/search", {})]
    with start_servers(index_path) as (client, peer):
        for code in LANGUAGES:
            for number, texts in enumerate(zip(table.get_texts(code), table.get_texts("en"), strict=True)):
                name, route, options = requests[number % len(requests)]
                if name != "whole":
                    texts = [statistics.median_low(list_prefixes(text) or [text]) for text in texts]
                method = index.suggest if route == "/suggest" else index.search
                seconds[name, "Python"].append(measure_seconds(partial(method, texts[0], prefer=code, **options)))
                url = f"{route}?{urlencode({'q': texts[0], 'prefer': code} | options)}"
                seconds[name, "HTTP"].append(measure_seconds(client.send, "GET", url))
                if peer and route == "/search":
                    arguments = ("POST", "/indexes/products/search", {"q": texts[1], "limit": 10})
                    seconds[name, "Meilisearch"].append(measure_seconds(peer.send, *arguments))
    for name, command in (("suggest", "suggest"), ("half typed", "query")):
        arguments = [
            command,
            "draadloze ko",
            "--json",
            f"--index={index_path}",
            *["--half-typed"] * (command == "query"),
        ]
        seconds[name, "command"] = [measure_seconds(run_xsearch, *arguments) for _ in range(PROCESS_COUNT)]
    for (name, interface), times in sorted(seconds.items()):
        click.echo(f"{name}, {interface}: {statistics.median(times) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
