"""Read Excel workbooks (.xlsx)."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from xsearch.readers.grid import build_table_from_grid
from xsearch.readers.limits import check_decompressed_size, open_decompressed
from xsearch.readers.table import Table
from xsearch.util.errors import XSearchError


def read_spreadsheet(path: Path, sheet_name: str | None) -> Table:
    """Read the worksheet `sheet_name`, or by default the only visible worksheet that has cells."""
    with open_decompressed(path) as file:
        check_decompressed_size(path, sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
        # openpyxl warns about styles and extensions that it does not support.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            worksheet = _select_worksheet(path, workbook.worksheets, sheet_name)
            worksheet.reset_dimensions()  # Some programs store wrong dimensions, which would truncate the data.
            rows = ([_get_cell_value(cell) for cell in row] for row in worksheet.iter_rows())
            return build_table_from_grid(path, enumerate(rows, 1))


def _select_worksheet(path: Path, worksheets: list[Any], sheet_name: str | None) -> Any:
    visible_sheets = [sheet for sheet in worksheets if sheet.sheet_state == "visible"]
    matching_sheets = [sheet for sheet in worksheets if sheet_name and sheet.title.lower() == sheet_name.lower()]
    candidates = matching_sheets or [sheet for sheet in visible_sheets if _has_cells(sheet)] or visible_sheets[:1]
    if len(candidates) != 1 or (sheet_name and not matching_sheets):
        titles = ", ".join(sheet.title for sheet in candidates)
        raise XSearchError(f"{path} has the sheets {titles}. Choose one with --sheet.")
    return candidates[0]


def _has_cells(worksheet: Any) -> bool:
    worksheet.reset_dimensions()
    return any(cell is not None for row in worksheet.iter_rows(values_only=True) for cell in row)


def _get_cell_value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return cell.value.strip() or None
    # A spreadsheet stores the id 0017 as the integer 17 with the number format `0000`.
    if type(cell.value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
