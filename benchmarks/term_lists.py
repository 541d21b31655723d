"""Print how often the first hit for a translated term is its English original.

Each FILE is a table named LANG-NAME, with the columns `en` and LANG. Rows whose column `seen` is true are in the
training pairs, and are indexed but not searched for.
"""

import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import click

from xsearch import Index, build_index
from xsearch.readers.reader import read_table


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--student", "students", multiple=True, help="A student that overrides or adds a language.")
def main(files, students):
    outcomes_by_language = defaultdict(list)
    for path in files:
        code, rows = path.name.partition("-")[0], read_table(path).data.to_pylist()
        unseen_rows = [row for row in rows if row[code] and not row.get("seen")]
        titles = dict.fromkeys(row["en"] for row in rows)
        with tempfile.TemporaryDirectory() as directory:
            build_index([{"id": number, "title": title} for number, title in enumerate(titles)], directory)
            index = Index.open(directory, students=students)
            results = index.search_many([row[code] for row in unseen_rows], k=1, query_price=False)
            first_titles = [hits[0].fields["title"] if hits else "" for hits in results]
        outcomes = [title.lower() == row["en"].lower() for title, row in zip(first_titles, unseen_rows, strict=True)]
        click.echo(f"{path.stem}: {statistics.mean(outcomes):.1%} of {len(outcomes):,}")
        outcomes_by_language[code] += outcomes
    for code, outcomes in outcomes_by_language.items():
        click.echo(f"{code}: {statistics.mean(outcomes):.1%} of {len(outcomes):,}")


if __name__ == "__main__":
    main()
