"""Read glossary entries from a table file."""

from collections.abc import Sequence
from pathlib import Path

from xsearch.analysis.language import ENGLISH_CODE, load_language
from xsearch.index.glossary import Entry
from xsearch.readers.reader import read_table
from xsearch.readers.table import Table
from xsearch.util.errors import XSearchError

ENGLISH_COLUMN_NAMES = ("english", ENGLISH_CODE, "translation", "meaning")
TERM_COLUMN_NAMES = ("term", "word")
LANGUAGE_COLUMN_NAMES = ("lang", "language")
HEADER_HINT = "Its first row must name the columns: term and english, or en and nl."


def read_glossary_file(path: Path, default_language: str, language_codes: Sequence[str]) -> tuple[list[Entry], int]:
    """Return the entries in `path`, and the number of rows that were skipped for lack of a term or a translation."""
    table = read_table(path)
    translations = table.get_texts(table.require_column(*ENGLISH_COLUMN_NAMES, remedy=HEADER_HINT))
    entries = []
    imported_rows = set()
    for column, row_languages in _find_term_columns(table, default_language, language_codes).items():
        for row, cell in enumerate(table.get_texts(column)):
            if not translations[row]:
                continue
            for term in filter(str.strip, cell.split("|")):
                try:
                    entries.append(Entry(term.strip(), translations[row], row_languages[row]))
                except XSearchError as error:
                    raise XSearchError(f"{table.describe_row(row)}: {error}") from None
                imported_rows.add(row)
    return entries, len(table) - len(imported_rows)


def _find_term_columns(table: Table, default_language: str, language_codes: Sequence[str]) -> dict[str, list[str]]:
    """Return the language code of each row, by the name of each column that holds terms.

    A table has either one column per language, or one term column and optionally a language column.
    """
    languages_by_column = {
        column: [code] * len(table)
        for code in language_codes
        if code != ENGLISH_CODE
        for column in table.find_columns([code, load_language(code).name])
    }
    if languages_by_column and not table.find_columns(TERM_COLUMN_NAMES):
        return languages_by_column

    language_columns = table.find_columns(LANGUAGE_COLUMN_NAMES)
    row_languages = table.get_texts(language_columns[0]) if language_columns else [""] * len(table)
    term_column = table.require_column(*TERM_COLUMN_NAMES, remedy=HEADER_HINT)
    return {term_column: [code.lower() or default_language for code in row_languages]}
