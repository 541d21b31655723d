"""Time a storefront's requests through Python, HTTP and the command line, beside Meilisearch if it is on the PATH.

INDEX is an index of a catalog with brands, categories and prices. xsearch gets the bundled Dutch and Azerbaijani
queries, and Meilisearch their English originals.
"""

import shutil
import statistics
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import click
from timing import measure_seconds
from updates import ADMIN_KEY, MEILISEARCH_PORT, XSEARCH_PORT, HttpClient, MeilisearchEngine, run_server

from xsearch import Index
from xsearch.evaluation.processes import run_xsearch
from xsearch.evaluation.queries import BUNDLED_QUERIES_PATH
from xsearch.index.directory import IndexDirectory
from xsearch.readers.reader import read_table

FACETS = ["brand", "category"]
HIT_COUNT = 24
# By name: whether the request has a query, and its options.
REQUESTS = {
    "plain": (True, {}),
    "two facets": (True, {"facets": FACETS}),
    "two facets, sorted": (True, {"facets": FACETS, "sort": "price"}),
    "browsing, with a filter too": (False, {"facets": FACETS, "sort": "price", "where": ["price<500"]}),
}
PROCESS_COUNT = 3


def load_meilisearch(engine, index_path):
    settings = {"searchableAttributes": ["title"], "filterableAttributes": [*FACETS, "price"]}
    engine.wait_for_task(
        engine.send("PATCH", "/indexes/products/settings", settings | {"sortableAttributes": ["price"]})
    )
    engine.update_products(
        [
            {"id": product_id} | {name: fields.get(name) for name in ("title", "price", *FACETS)}
            for batch in IndexDirectory(index_path).open_snapshot().iterate_document_batches()
            for product_id, fields in batch
        ]
    )


def search_meilisearch(engine, text, options):
    body = {"q": text, "limit": HIT_COUNT, "facets": options.get("facets"), "filter": options.get("where")}
    engine.send("POST", "/indexes/products/search", body | {"sort": ["price:asc"] if "sort" in options else None})


def search_over_http(client, text, options):
    client.send("GET", "/search?" + urlencode({"q": text, "k": HIT_COUNT} | options, doseq=True))


def time_command(index_path, text, options):
    flags = {"facets": "--facet", "where": "--where", "sort": "--sort"}
    arguments = [
        f"{flags[name]}={item}" for name, value in options.items() for item in ([value] if name == "sort" else value)
    ]
    arguments += ["--json", f"-k{HIT_COUNT}", f"--index={index_path}"]
    return statistics.median(measure_seconds(run_xsearch, "query", text, *arguments) for _ in range(PROCESS_COUNT))


@contextmanager
def start_servers(index_path):
    """Yield a client for xsearch, and one for Meilisearch or None if it is not installed."""
    has_peer = shutil.which("meilisearch")
    with ExitStack() as stack:
        if has_peer:
            command = ["meilisearch", "--no-analytics", f"--http-addr=127.0.0.1:{MEILISEARCH_PORT}"]
            directory = stack.enter_context(tempfile.TemporaryDirectory())
            stack.enter_context(run_server([*command, f"--master-key={ADMIN_KEY}"], MEILISEARCH_PORT, cwd=directory))
            load_meilisearch(MeilisearchEngine(MEILISEARCH_PORT), index_path)
        command = [sys.executable, "-m", "xsearch", "serve", f"--index={index_path}", f"--port={XSEARCH_PORT}"]
        stack.enter_context(run_server(command, XSEARCH_PORT))
        yield HttpClient(XSEARCH_PORT), MeilisearchEngine(MEILISEARCH_PORT) if has_peer else None


@click.command(help=__doc__)
@click.argument("index_path", type=Path)
def main(index_path):
    table, index = read_table(BUNDLED_QUERIES_PATH), Index.open(index_path)
    queries = [pair for code in ("nl", "az") for pair in zip(table.get_texts(code), table.get_texts("en"), strict=True)]
    with start_servers(index_path) as (client, peer):
        # The kinds of request take turns, and each query is asked once, so that none profits from another's caches.
        seconds = {name: {"Python": [], "HTTP": [], "Meilisearch": []} for name in REQUESTS}
        for number, (foreign_text, english_text) in enumerate(queries):
            name, (has_query, options) = list(REQUESTS.items())[number % len(REQUESTS)]
            text = foreign_text if has_query else ""
            seconds[name]["Python"].append(measure_seconds(lambda t=text, o=options: index.search(t, HIT_COUNT, **o)))
            seconds[name]["HTTP"].append(measure_seconds(search_over_http, client, text, options))
            if peer:
                peer_text = english_text if has_query else ""
                seconds[name]["Meilisearch"].append(measure_seconds(search_meilisearch, peer, peer_text, options))

    for name, (has_query, options) in REQUESTS.items():
        medians = [f"{key} {statistics.median(times) * 1000:.2f} ms" for key, times in seconds[name].items() if times]
        command_seconds = time_command(index_path, queries[0][0] if has_query else "", options)
        print(f"{name}: {', '.join(medians)}, command {command_seconds:.2f} s")


if __name__ == "__main__":
    main()
