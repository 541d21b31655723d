"""Read queries and their relevance judgments (qrels)."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.evaluation.metrics import Grades
from xsearch.readers.reader import read_table
from xsearch.readers.table import Table
from xsearch.search.searcher import Searcher
from xsearch.util.errors import XSearchError

# The accepted names of each column. In a qrels file, `id` is the product id; in a queries file, it is the query id.
QUERY_ID_COLUMNS = ("query_id", "qid")
PRODUCT_ID_COLUMNS = ("id", "product_id", "doc_id")
GRADE_COLUMNS = ("grade", "relevance", "label", "score")
# To detect mismatched ids, at most this many judged product ids are looked up in the index.
MAX_CHECKED_PRODUCT_IDS = 200


@dataclass(frozen=True)
class JudgedQueries:
    queries_by_column: dict[str, list[str]]  # A column name starts with its language: `en`, `nl`, `nl_sloppy`.
    grades_by_query: Sequence[Grades]  # in the order of each column's queries

    @classmethod
    def from_files(cls, queries_path: Path, qrels_path: Path, searcher: Searcher) -> "JudgedQueries":
        """Read the qrels, and the query columns in the languages that `searcher` supports."""
        queries_table = read_table(queries_path)
        grades_by_query_id = _parse_qrels(read_table(qrels_path))
        id_column = queries_table.require_column(*QUERY_ID_COLUMNS, "id")
        prefixes = (*searcher.languages, "query")
        columns = [
            name for name in queries_table.data.column_names if name != id_column and parse_language(name) in prefixes
        ]
        if not columns:
            remedy = f"Name each column of queries for its language: {', '.join(searcher.languages)}."
            queries_table.require_column(ENGLISH_CODE, remedy=remedy)

        grades_by_query = [grades_by_query_id.get(query_id, {}) for query_id in queries_table.get_texts(id_column)]
        product_ids = [product_id for grades in grades_by_query for product_id in grades]
        sampled_ids = product_ids[:: len(product_ids) // MAX_CHECKED_PRODUCT_IDS + 1]
        if (searcher.snapshot.find_rows(list(sampled_ids)) < 0).all():
            raise XSearchError(f"{qrels_path} judges none of the index's products for these queries. Do the ids match?")
        return cls({column: queries_table.get_texts(column) for column in columns}, grades_by_query)


def _parse_qrels(table: Table) -> dict[str, dict[str, float]]:
    """Return the grades by query id and product id."""
    query_ids, product_ids, grade_texts = (
        table.get_texts(table.require_column(*names)) for names in (QUERY_ID_COLUMNS, PRODUCT_ID_COLUMNS, GRADE_COLUMNS)
    )
    grades_by_query_id: dict[str, dict[str, float]] = defaultdict(dict)
    for row, (query_id, product_id, grade_text) in enumerate(zip(query_ids, product_ids, grade_texts, strict=True)):
        try:
            grade = float(grade_text.replace(",", "."))
        except ValueError:
            grade = math.nan
        if not math.isfinite(grade):
            raise XSearchError(f'{table.describe_row(row)}: the grade "{grade_text}" is not a number.')
        grades_by_query_id[query_id][product_id] = grade
    return grades_by_query_id


def parse_language(column: str) -> str:
    return re.split("[_ ]", column.lower())[0]
