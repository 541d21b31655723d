"""Write a row's cells to a record: convert them to their columns' types, and interpret prices, stock and visibility.

An import writes each row to an empty record, and an update writes it to the existing one.
"""

from collections.abc import Mapping
from datetime import date
from math import inf
from typing import Any

from xsearch.catalog.cells.column_types import ColumnFormat, ColumnType, convert_cell, convert_to_number, split_list
from xsearch.catalog.cells.dates import list_date_readings
from xsearch.catalog.cells.numbers import AmbiguousValueError, parse_digits, tokenize_price
from xsearch.catalog.cells.words import NULL_WORDS, StockState, parse_stock_state
from xsearch.catalog.platform import Condition, Role
from xsearch.catalog.records import HIDDEN, PRICE_CURRENCY, Cells, ProductRecord
from xsearch.catalog.schema import AMOUNT_ROLES, CatalogSchema
from xsearch.catalog.standard_fields import AVAILABILITY, IN_STOCK, SOLD_OUT, STOCK
from xsearch.catalog.substitutions import decode_items
from xsearch.catalog.text import unescape_entities
from xsearch.readers.table import format_cell

MAX_QUOTED_CELL_LENGTH = 60  # characters
ISO_DATE_LENGTH = len("2026-12-31")
_LIST_FORMAT = ColumnFormat(ColumnType.LIST)


class CellError(ValueError):
    """A cell cannot be interpreted. The caller adds the row's location to the message."""

    def __init__(self, column: str, cell: Any, cause: object) -> None:
        super().__init__(f'"{format_cell(cell)[:MAX_QUOTED_CELL_LENGTH]}" in "{column}" {cause}.')


class RowInterpreter:
    def __init__(self, schema: CatalogSchema, formats: Mapping[str, ColumnFormat], is_strict: bool) -> None:
        """`formats` has the conventions of the file that is read.

        With `is_strict`, a price or an availability that cannot be read is an error, unless the record already has
        that cell. Otherwise it is left empty.
        """
        self._schema = schema
        self._formats = formats
        self._is_strict = is_strict
        self._pricing_roles = schema.pricing_roles
        self._currency_columns = frozenset(schema.roles[Role.CURRENCY])
        self._stock_columns = schema.roles[Role.STOCK]
        self._signal_columns = {*schema.roles[Role.AVAILABILITY], *self._stock_columns}
        self._keyword_columns = {column for column, item in formats.items() if item.type is ColumnType.KEYWORD}
        self._keyword_columns -= self._pricing_roles.keys()
        self._list_columns = schema.multivalued_columns.union(schema.roles[Role.TAGS])
        self._stock_rule_columns = set(schema.list_rule_columns(Condition.UNTRACKED, Condition.BACKORDER))
        self._visibility_columns = set(schema.list_rule_columns(Condition.HIDDEN, Condition.HIDDEN_UNLESS_VARIANT))
        self.unreadable_price_count = 0

    def write_row(self, record: ProductRecord, row: Cells, force_stock_tracking: bool = False) -> None:
        """Set the cells of `row` in `record`, and the values that depend on them. An empty cell is removed."""
        cells, formats = record.cells, self._formats
        has_stock_cells = not (self._signal_columns.isdisjoint(row) and self._stock_rule_columns.isdisjoint(row))
        old_cells = dict(cells) if has_stock_cells else cells
        if PRICE_CURRENCY in record.values and not self._currency_columns.isdisjoint(row):
            del record.values[PRICE_CURRENCY]  # Only a price in the same row takes precedence over the column.
        for column, cell in row.items():
            if type(cell) is str and column in self._keyword_columns and (text := cell.strip()):
                cells[column] = text  # the most common case, without a function call
                continue
            try:
                if column in self._pricing_roles:
                    typed_cell = self._write_pricing_cell(record, column, cell)
                elif column in self._stock_columns and isinstance(cell, str) and _is_word(cell):
                    typed_cell = cell.strip() if formats[column].type is not ColumnType.NUMBER else None
                elif column in self._list_columns:
                    typed_cell = self._convert_list_cell(column, cell)
                else:
                    typed_cell = convert_cell(cell, formats[column])
            except ValueError as error:
                raise CellError(column, cell, error) from None
            set_or_remove(cells, column, typed_cell)

        if has_stock_cells:
            self._write_availability(record, row, old_cells, force_stock_tracking)
        if not self._visibility_columns.isdisjoint(row):
            self.write_visibility(record)

    def _convert_list_cell(self, column: str, cell: Any) -> Any:
        """Convert a cell of tags, or of one of `CatalogSchema.multivalued_columns`."""
        schema, column_format = self._schema, self._formats[column]
        is_list = isinstance(cell, list | tuple)
        if is_list and format_cell(cell):
            return convert_cell(cell, _LIST_FORMAT)
        if is_list or column_format.type is not ColumnType.LIST:
            return convert_cell(cell, column_format)
        text = unescape_entities(format_cell(cell))
        steps = schema.substitutions.get(column) or schema.detected_substitutions.get(column, [])
        if column in schema.multivalued_columns:  # A comma may be part of the name.
            return decode_items(text, steps) or None
        if steps:
            text = ",".join(decode_items(text, steps))
        return split_list(text) or None

    def is_stored_cell(self, record: ProductRecord, column: str, cell: Any) -> bool:
        """Return whether `record` already has the value of `cell` in `column`."""
        try:
            return convert_cell(cell, self._formats[column]) == record.cells.get(column)
        except ValueError:
            return False

    def write_visibility(self, record: ProductRecord) -> None:
        is_hidden = self._schema.meets_condition(Condition.HIDDEN, record.cells) or (
            record.parent_id is None and self._schema.meets_condition(Condition.HIDDEN_UNLESS_VARIANT, record.cells)
        )
        set_or_remove(record.values, HIDDEN, is_hidden or None)

    def _write_pricing_cell(self, record: ProductRecord, column: str, cell: Any) -> Any:
        """Set the value that `cell` gives, and return the cell as its column stores it."""
        role, column_format = self._pricing_roles[column], self._formats[column]
        if isinstance(cell, str):
            cell = cell.strip()
        is_empty = cell is None or (isinstance(cell, str) and cell.casefold() in NULL_WORDS)
        if role in AMOUNT_ROLES:
            amount, currency = (None, None) if is_empty else self._read_amount(cell, role, column_format)
            if amount is None and not is_empty:
                if self._is_strict and not self.is_stored_cell(record, column, cell):
                    raise ValueError("is not a price")
                self.unreadable_price_count += 1
            # Nested variants and their products each have a column, and clearing one leaves the other's amount.
            other_columns = (other for other in self._schema.roles[role] if other != column)
            if amount is not None or all(record.cells.get(other) is None for other in other_columns):
                set_or_remove(record.values, role.value, amount)
            if currency:
                record.values[PRICE_CURRENCY] = currency
            if column_format.type is ColumnType.NUMBER:
                return amount
        elif role is Role.SALE_PERIOD:
            start, _, end = ("" if is_empty else format_cell(cell)).partition("/")
            set_or_remove(record.values, Role.SALE_START.value, _read_sale_date(start, column_format))
            set_or_remove(record.values, Role.SALE_END.value, _read_sale_date(end, column_format))
        else:
            day = None if is_empty else _read_sale_date(format_cell(cell), column_format)
            set_or_remove(record.values, role.value, day)
        return convert_cell(cell, column_format)

    def _read_amount(self, cell: Any, role: Role, column_format: ColumnFormat) -> tuple[float | None, str | None]:
        """Return the amount and the currency of a non-empty `cell`, or None for both if it is no price."""
        amount, currency = None, None
        if type(cell) is float:
            amount = cell
        elif self._is_strict and isinstance(cell, list | tuple) and column_format.type is not ColumnType.LIST:
            return None, None
        elif tokens := tokenize_price(format_cell(cell)):
            separator = column_format.decimal_separator if isinstance(cell, str) else "."
            try:
                amount, currency = float(parse_digits(tokens.digits, separator)), tokens.currency
            except AmbiguousValueError as error:
                remedy = "Write it with two decimals"
                if not self._is_strict:
                    remedy = "Name the file's decimal sign with --decimal . or --decimal ,"
                raise ValueError(f"{error}. {remedy}") from None
        if amount is not None and abs(amount) < inf and (amount >= 0 or role is Role.SURCHARGE):
            return amount, currency
        return None, None

    def _write_availability(self, record: ProductRecord, row: Cells, old_cells: Cells, force_tracking: bool) -> None:
        schema, cells = self._schema, record.cells
        stored_signals = {column: cells[column] for column in self._signal_columns if cells.get(column) is not None}
        # The cells of `row` outdate the record's other cells: after a restock, an old "sold out" no longer counts.
        signals = {column: row[column] for column in self._signal_columns if format_cell(row.get(column))}
        if not signals and not self._affects_availability(record, old_cells):
            return
        signals = signals or stored_signals
        quantities = {column: self._read_quantity(column, cell) for column, cell in signals.items()}
        words = {column: cell for column, cell in signals.items() if quantities[column] is None}
        states = {self._read_state(column, cell, old_cells) for column, cell in words.items()}
        quantity = next((quantities[column] for column in self._stock_columns if column in signals), None)
        if any(column in row for column in self._stock_columns):
            set_or_remove(record.values, STOCK, quantity)

        is_sold_out = StockState.SOLD_OUT in states
        if quantity is not None and quantity <= 0 and (schema.is_stock_tracked or force_tracking):
            is_on_backorder = StockState.BACKORDER in map(parse_stock_state, stored_signals.values())
            # A rule may take "available" without stock for a backorder, which an outdated "available" is not.
            outdated_cells = dict.fromkeys(stored_signals.keys() - signals.keys())
            is_sold_out |= not (is_on_backorder or schema.meets_condition(Condition.BACKORDER, cells | outdated_cells))
        if not force_tracking and schema.meets_condition(Condition.UNTRACKED, cells):
            is_sold_out = False
        set_or_remove(record.values, AVAILABILITY, (SOLD_OUT if is_sold_out else IN_STOCK) if signals else None)

    def _affects_availability(self, record: ProductRecord, old_cells: Cells) -> bool:
        """Return whether a row without a quantity or an availability has changed what the stored ones mean."""
        if any(old_cells.get(column) != record.cells.get(column) for column in self._signal_columns):
            return True
        conditions = [Condition.UNTRACKED]
        if record.values.get(STOCK, 1) <= 0:
            conditions.append(Condition.BACKORDER)
        meets_condition = self._schema.meets_condition
        return any(meets_condition(item, old_cells) != meets_condition(item, record.cells) for item in conditions)

    def _read_quantity(self, column: str, cell: Any) -> int | float | None:
        if column not in self._stock_columns:
            return None
        try:
            return convert_to_number(
                cell.strip() if isinstance(cell, str) else cell, self._formats[column].decimal_separator
            )
        except ValueError:
            return None

    def _read_state(self, column: str, cell: Any, old_cells: Cells) -> StockState | None:
        state = parse_stock_state(cell)
        is_new_text = format_cell(cell).casefold() not in NULL_WORDS and cell != old_cells.get(column)
        if state is None and self._is_strict and column in self._stock_columns and is_new_text:
            raise CellError(column, cell, "is not a quantity")
        return state


def _is_word(text: str) -> bool:
    return not any(map(str.isdigit, text)) and text.strip().casefold() not in NULL_WORDS


def _read_sale_date(text: str, column_format: ColumnFormat) -> str | None:
    """Return the day of `text` in ISO 8601, or None if it is empty or the zero date of a database."""
    if not text.strip("0-: "):
        return None
    days = [reading[:ISO_DATE_LENGTH] for reading in list_date_readings(text.strip(), column_format.is_day_first)]
    # If both readings lie in the past, they give the same price on every later day.
    if len(days) == 1 or (days and days[-1] < date.today().isoformat()):
        return days[-1]
    cause = "could have the day or the month first" if days else "is not a date"
    raise ValueError(f"{cause}. Write it as YYYY-MM-DD")


def set_or_remove(values: dict[str, Any], key: str, value: Any) -> None:
    if value is None:
        values.pop(key, None)
    else:
        values[key] = value
