"""Convert benchmark measurements to tables of formatted text, for the terminal and the HTML report."""

from typing import Any, NamedTuple

# Applied in order, to convert a JSON key to a label.
KEY_REPLACEMENTS = {"_at_": "@", "_ms": " (ms)", "_mb": " (MB)", "_gb": " (GB)", "_": " "}
LABEL_SPELLINGS = {"Ndcg": "nDCG", "Mrr": "MRR", "english": "English"}
# From this magnitude, a float is printed without decimals.
MIN_ROUNDED_VALUE = 1000

type Record = dict[str, Any]


class ResultTable(NamedTuple):
    title: str
    headers: list[str]  # empty strings for a table of keys and values
    rows: list[list[str]]


def build_tables(measurements: dict[str, Any]) -> list[ResultTable]:
    """Return the tables for each section of `measurements`.

    A list of records, or a dict of records by language, becomes a table with one row per record.
    A single record becomes a table of keys and values.
    """
    tables = []
    for name, section in measurements.items():
        if not isinstance(section, dict):
            tables += _build_record_tables(name, section)
        elif all(isinstance(value, dict) for value in section.values()):
            tables += _build_record_tables(name, [{"language": code} | record for code, record in section.items()])
        else:
            rows = [[_format_label(key), _format_cell(value)] for key, value in section.items()]
            tables.append(ResultTable(_format_label(name), ["", ""], rows))
    return tables


def _build_record_tables(name: str, records: list[Record]) -> list[ResultTable]:
    """Return a table of `records` without the columns that are all None, and one more table per nested dict."""
    if not records:
        return []
    nested_keys = [key for key, value in records[0].items() if isinstance(value, dict)]
    column_keys = [
        key for key in records[0] if key not in nested_keys and any(record[key] is not None for record in records)
    ]
    rows = [[_format_cell(record[key]) for key in column_keys] for record in records]
    tables = [ResultTable(_format_label(name), [_format_label(key) for key in column_keys], rows)]
    for key in nested_keys:
        id_key, defaults = column_keys[0], dict.fromkeys(records[0][key])
        tables += _build_record_tables(key, [{id_key: record[id_key]} | defaults | record[key] for record in records])
    return tables


def _format_label(key: str) -> str:
    label = key
    for old, new in KEY_REPLACEMENTS.items():
        label = label.replace(old, new)
    label = label[0].upper() + label[1:]
    for old, new in LABEL_SPELLINGS.items():
        label = label.replace(old, new)
    return label


def _format_cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case tuple((low, high)):  # a confidence interval
            return f"{low:.1f} to {high:.1f}"
        case float() if abs(value) < MIN_ROUNDED_VALUE:
            return f"{value:g}"
        case int() | float():
            return f"{value:,.0f}"
        case _:
            return str(value)
