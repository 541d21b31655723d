"""Write a partial record to the records that it names."""

from dataclasses import replace
from typing import Any

from xsearch.catalog.cells.words import StockState, parse_boolean, parse_stock_state
from xsearch.catalog.interpreter import CellError, RowInterpreter, set_or_remove
from xsearch.catalog.platform import Condition, Layout, Role, is_variant_column
from xsearch.catalog.pricing import REDUCTION_ROLES
from xsearch.catalog.records import (
    HIDDEN,
    OPTION_VALUES,
    PRICE_CURRENCY,
    Cells,
    ProductRecord,
    RecordOverlay,
    create_variant_link,
    get_parent_key,
)
from xsearch.catalog.relations import RowSplitter, list_reference_columns
from xsearch.catalog.schema import SALE_DATE_ROLES, CatalogSchema
from xsearch.catalog.standard_fields import AVAILABILITY, CURRENCY, IN_STOCK, PRICE, SOLD_OUT, STOCK, TITLE
from xsearch.catalog.text_fields import read_first_text, read_values
from xsearch.catalog.updating.addresses import Address
from xsearch.catalog.updating.partial_records import PartialRecord
from xsearch.catalog.updating.targets import find_variant_columns
from xsearch.readers.table import format_cell

# A record with one of these values may cost something other than its regular price.
PRICE_ADJUSTMENT_ROLES = frozenset({*REDUCTION_ROLES, Role.SURCHARGE})


class RecordWriter:
    def __init__(self, schema: CatalogSchema, interpreter: RowInterpreter, records: RecordOverlay) -> None:
        self._schema = schema
        self._interpreter = interpreter
        self._records = records
        self._splitter = RowSplitter(schema)
        self._variant_columns = find_variant_columns(schema)
        self._uninherited_columns = frozenset(schema.uninherited_columns)
        # A row with one of these columns is written as the platform exports it: an empty cell means "inherited".
        self._export_columns = {*list_reference_columns(schema), *schema.roles[Role.HANDLE]}
        self._stock_columns = {*schema.roles[Role.STOCK], *schema.roles[Role.AVAILABILITY]}
        self._stock_columns.update(schema.list_rule_columns(Condition.UNTRACKED, Condition.BACKORDER))

    def write_change(self, address: Address, change: PartialRecord) -> None:
        if address.record is None:
            record = ProductRecord(address.id)
            change = self._add_id_cell(address, change)
        else:
            record = address.record.copy()

        if address.parent_id is not None:
            self._write_variant_and_parent(record, address.parent_id, change)
        elif record.is_parent and self._schema.layout is Layout.FIRST_ROW:
            self._write_whole_product(record, change)
        elif record.parent_id is None:
            self._write_record(record, change)
        elif self._is_only_variant(record, change):
            self._write_variant_and_parent(record, record.id, self._move_to_variant_columns(change))
        else:
            change = self._move_to_variant_columns(change)
            self._write_record(record, change)
            if self._export_columns.isdisjoint(change.cells):
                self._override_inherited_values(record, change)

    def _add_id_cell(self, address: Address, change: PartialRecord) -> PartialRecord:
        """Return `change` with the value of `id` in the column that an export has it in."""
        schema = self._schema
        column = schema.id_column
        if column and is_variant_column(column):
            column = schema.parent_id_column
        elif column is None and address.parent_id is None:
            column = schema.roles[Role.HANDLE][0]
        if change.id is None or column is None or format_cell(change.cells.get(column)):
            return change
        return replace(change, cells=change.cells | {column: change.id})

    def _is_only_variant(self, record: ProductRecord, change: PartialRecord) -> bool:
        """Return whether `record` shares its id with its parent, and `change` has cells for that parent."""
        if record.parent_id != record.id:
            return False
        if self._uninherited_columns.issuperset(change.cells) and HIDDEN not in change.standard_values:
            return False
        return len(self._records.find_linked_records(create_variant_link(record.id))) == 1

    def _move_to_variant_columns(self, change: PartialRecord) -> PartialRecord:
        """Return `change` with, for example, a nested variant's `price` in the column `variant.price`."""
        if self._variant_columns.keys().isdisjoint(change.cells):
            return change
        cells = dict(change.cells)
        for column, variant_column in self._variant_columns.items():
            if column in cells and variant_column not in change.cells:
                cells[variant_column] = cells[column]
                if format_cell(cells[column]):  # An empty cell also stays, to override the parent's.
                    del cells[column]
        return replace(change, cells=cells)

    def _write_variant_and_parent(self, variant: ProductRecord, parent_id: str, change: PartialRecord) -> None:
        """Write a row that holds both the cells of `variant` and those that it shares with its siblings."""
        parent_cells, variant_cells = self._splitter.split_row(parent_id, change.cells)
        parent_values, variant_values = {}, change.standard_values
        if change.is_nested_variant:  # The variant's own names have a prefix, so the standard names are the parent's.
            parent_values, variant_values = change.standard_values, {}
        elif parent_id == variant.id:
            parent_values = _select_hidden_flag(change)

        parent = self._records.get_record(get_parent_key(parent_id))
        if parent_cells is not None:
            parent = parent.copy() if parent else ProductRecord(parent_id, is_parent=True)
            self._write_record(parent, replace(change, cells=parent_cells, standard_values=parent_values, options={}))
        variant.parent_id = parent_id
        variant_cells = self._remove_inherited_cells(variant, variant_cells)
        self._write_record(variant, replace(change, cells=variant_cells, standard_values=variant_values))

    def _write_whole_product(self, parent: ProductRecord, change: PartialRecord) -> None:
        """Write to a parent that is only a handle. It has no price or stock, so those go to each variant."""
        cells, title_columns = change.cells, self._schema.roles[Role.TITLE]
        if not (self._export_columns.isdisjoint(cells) or cells.keys().isdisjoint(title_columns)):
            # In a row of an export, empty variant cells describe no variant, and without a title none clears anything.
            has_title = read_first_text(cells, title_columns)
            cleared_columns = cells.keys() - self._uninherited_columns if has_title else set()
            cells = {column: cell for column, cell in cells.items() if format_cell(cell) or column in cleared_columns}
        parent_cells = {column: cell for column, cell in cells.items() if column not in self._uninherited_columns}
        parent_values = _select_hidden_flag(change)
        self._write_record(parent, replace(change, cells=parent_cells, standard_values=parent_values, options={}))
        for variant in self._records.find_linked_records(create_variant_link(parent.id)):
            variant_cells = self._remove_inherited_cells(variant, cells | dict.fromkeys(parent_cells))
            variant_values = change.standard_values | dict.fromkeys(parent_values)
            self._write_record(variant.copy(), replace(change, cells=variant_cells, standard_values=variant_values))

    def _remove_inherited_cells(self, variant: ProductRecord, cells: Cells) -> Cells:
        """Return `cells` without the empty product-level ones that `variant` already inherits."""
        return {
            column: cell
            for column, cell in cells.items()
            if cell is not None or column in self._uninherited_columns or column in variant.cells
        }

    def _write_record(self, record: ProductRecord, change: PartialRecord) -> None:
        cells, standard_values = change.cells, change.standard_values
        if (id_column := self._schema.id_column) in cells and id_column in record.cells:
            cells = {column: cell for column, cell in cells.items() if column != id_column}
        if self._repeats_stock_cells(record, change):
            cells = {column: cell for column, cell in cells.items() if column not in self._stock_columns}
            standard_values = {name: cell for name, cell in standard_values.items() if name != AVAILABILITY}
        cells = self._build_implied_sale_cells(record, change) | cells
        is_complete = AVAILABILITY in standard_values and self._is_complete_row(record, change)

        self._interpreter.write_row(record, cells, force_stock_tracking=STOCK in standard_values)
        if AVAILABILITY in standard_values:
            self._write_availability(record, standard_values[AVAILABILITY], cells, is_complete)
        if HIDDEN in standard_values:
            _write_hidden_flag(record, standard_values[HIDDEN])
        if change.options:
            options = {name: read_values(cell) for name, cell in change.options.items()}
            record.values[OPTION_VALUES] = record.values.get(OPTION_VALUES, {}) | options
        self._records.put_record(record)

    def _is_complete_row(self, record: ProductRecord, change: PartialRecord) -> bool:
        """Return whether `change` names every cell of `record`, as its row in an export does."""
        columns = (record.cells or self._schema.formats).keys()
        return columns - change.cells.keys() <= {self._schema.id_column, self._schema.parent_id_column}

    def _repeats_stock_cells(self, record: ProductRecord, change: PartialRecord) -> bool:
        """Return whether `change` is an export's row whose stock cells are unchanged, and have standard names.

        Those names overrule the conventions of the import, which would change the availability of an unchanged row.
        """
        standard_values = change.standard_values
        if not (AVAILABILITY in standard_values or (STOCK in standard_values and not self._schema.is_stock_tracked)):
            return False
        if AVAILABILITY in standard_values and change.cells.keys().isdisjoint(self._schema.roles[Role.AVAILABILITY]):
            return False
        named_columns = self._stock_columns.intersection(change.cells)
        return self._is_complete_row(record, change) and all(
            self._interpreter.is_stored_cell(record, column, change.cells[column]) for column in named_columns
        )

    def _build_implied_sale_cells(self, record: ProductRecord, change: PartialRecord) -> Cells:
        """Return the cells that make a new `price` or `sale_price` what customers pay."""
        roles, cells = self._schema.pricing_roles, change.cells
        if change.standard_values.get(Role.SALE_PRICE):
            # Turn on a flag such as `On Sale`.
            flags = (item for rule in self._schema.rules.get(Condition.NOT_ON_SALE, ()) for item in rule.items())
            return {
                column: True if False in map(parse_boolean, values) else None
                for column, values in flags
                if not parse_boolean(record.cells.get(column))
            }
        if PRICE not in change.standard_values or PRICE_ADJUSTMENT_ROLES.isdisjoint(record.values):
            return {}
        named_roles = {roles[column] for column in cells if column in roles}
        has_sale_date = any(roles.get(column) in SALE_DATE_ROLES and cell for column, cell in cells.items())
        if Role.PRICE not in named_roles or not named_roles.isdisjoint(REDUCTION_ROLES) or has_sale_date:
            return {}
        return {column: None for column, role in roles.items() if role is not Role.PRICE and column in record.cells}

    def _write_availability(self, record: ProductRecord, cell: Any, cells: Cells, is_complete_row: bool) -> None:
        """Write the value of the standard name `availability`, which overrules the quantity."""
        roles = self._schema.roles
        if state := parse_stock_state(cell):
            record.values[AVAILABILITY] = SOLD_OUT if state is StockState.SOLD_OUT else IN_STOCK
        elif not format_cell(cell):
            if not read_first_text(cells, [*roles[Role.STOCK], *roles[Role.AVAILABILITY]]):
                record.values.pop(AVAILABILITY, None)
        # The export's own column may hold any text, such as "ships in 3 days".
        elif not (is_complete_row and read_first_text(cells, roles[Role.AVAILABILITY])):
            raise CellError(AVAILABILITY, cell, f'is neither "{IN_STOCK}" nor "{SOLD_OUT}"')

    def _override_inherited_values(self, variant: ProductRecord, change: PartialRecord) -> None:
        """Keep what `change` clears from falling back to the parent's value. A variant still inherits its title."""
        schema = self._schema
        cleared_columns = change.cells.keys() - variant.cells.keys() - set(schema.search_columns[TITLE])
        if not cleared_columns and change.standard_values.keys().isdisjoint((AVAILABILITY, CURRENCY)):
            return
        parent = self._records.get_record(get_parent_key(variant.parent_id or ""))
        assert parent
        variant.cells |= dict.fromkeys(cleared_columns.intersection(parent.cells))
        cleared_roles = {schema.pricing_roles.get(column) for column in cleared_columns}
        keys = [role.value for role in (Role.PRICE, *REDUCTION_ROLES) if role in cleared_roles]
        if AVAILABILITY in change.standard_values:
            keys.append(AVAILABILITY)
        for key in filter(parent.values.__contains__, keys):
            variant.values.setdefault(key, None)
        if CURRENCY in change.standard_values and PRICE_CURRENCY in parent.values:
            variant.values.setdefault(PRICE_CURRENCY, format_cell(change.standard_values[CURRENCY]).upper() or None)


def _select_hidden_flag(change: PartialRecord) -> dict[str, Any]:
    return {name: cell for name, cell in change.standard_values.items() if name == HIDDEN}


def _write_hidden_flag(record: ProductRecord, cell: Any) -> None:
    is_hidden = parse_boolean(cell)
    if is_hidden is None and format_cell(cell):
        raise CellError(HIDDEN, cell, "is not true or false")
    set_or_remove(record.values, HIDDEN, is_hidden or None)
