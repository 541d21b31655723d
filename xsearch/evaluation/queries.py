"""Load the queries for recall and latency benchmarks. The bundled ones are never used to tune an index."""

from pathlib import Path
from typing import TYPE_CHECKING

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE
from xsearch.query.request import validate_query
from xsearch.readers.reader import read_table
from xsearch.util.errors import XSearchError

if TYPE_CHECKING:
    from xsearch.api import Index
    from xsearch.search.searcher import Searcher

BUNDLED_QUERIES_PATH = Path(__file__).with_name("queries.tsv")
# An error message quotes this many characters of an invalid query.
MAX_QUOTED_LENGTH = 30


def read_query_lines(path: Path) -> list[str]:
    """Return the non-blank lines of the UTF-8 file at `path`."""
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except UnicodeDecodeError:
        raise XSearchError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not lines:
        raise XSearchError(f"{path} has no queries. Write one on each line.")
    return lines


def load_queries(index: "Index | Searcher", path: Path | None = None) -> dict[str, list[str]]:
    """Return the bundled queries for each language of `index`, or the lines of `path` under the key `auto`."""
    if path:
        return {AUTO_LANGUAGE: [_validate_line(path, text) for text in read_query_lines(path)]}
    table = read_table(BUNDLED_QUERIES_PATH)
    return {code: table.get_texts(code) for code in reversed(index.languages) if code in table.data.column_names}


def _validate_line(path: Path, text: str) -> str:
    try:
        return validate_query(text)
    except XSearchError as error:
        raise XSearchError(f'{path}, "{text[:MAX_QUOTED_LENGTH]}...": {error}') from None


def select_foreign_queries(queries_by_language: dict[str, list[str]]) -> list[str]:
    """Return the non-English queries, or the English ones if there are no others, as for an index with no student."""
    foreign_queries = [text for code, texts in queries_by_language.items() if code != ENGLISH_CODE for text in texts]
    return foreign_queries or queries_by_language[ENGLISH_CODE]
