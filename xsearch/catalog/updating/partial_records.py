"""Parse the rows of an update as partial records, whose keys are the index's columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from xsearch.catalog.interpreter import CellError
from xsearch.catalog.platform import Role, is_variant_column
from xsearch.catalog.products import Product, ProductDeriver
from xsearch.catalog.records import HIDDEN, Cells, RecordSource
from xsearch.catalog.schema import CatalogSchema
from xsearch.catalog.standard_fields import AVAILABILITY, PRICE, STANDARD_FIELDS, STOCK
from xsearch.catalog.updating.targets import ID_NAME, Target, TargetMap
from xsearch.readers.table import format_cell

# The standard fields that a hit computes from text cells, and so may differ from those cells.
_COMPUTED_TEXT_FIELDS = frozenset(STANDARD_FIELDS) - {PRICE, AVAILABILITY}


@dataclass(slots=True)
class PartialRecord:
    row_number: int
    id: Any  # the value of the name `id`, if that is the product's id
    cells: Cells
    standard_values: dict[str, Any]  # the values that were given under a standard name
    options: dict[str, Any]  # the values that were given under the name of an option that has no column
    is_nested_variant: bool = False  # whether the row is an element of a product's list of variants


class PartialRecordParser:
    def __init__(self, schema: CatalogSchema, records: RecordSource) -> None:
        self._schema = schema
        self._records = records
        self.targets = TargetMap(schema)

    @cached_property
    def _deriver(self) -> ProductDeriver:
        return ProductDeriver(replace(self._schema, include_hidden=True), self._records)

    def parse_row(self, row_number: int, row: Cells) -> PartialRecord:
        """Raise `CellError` if `row` has conflicting values for one column."""
        if not _COMPUTED_TEXT_FIELDS.isdisjoint(row):
            row = self._remove_unchanged_fields(row)
        change = PartialRecord(row_number, None, {}, {}, {}, any(map(is_variant_column, row)))
        names_by_column: dict[str, list[str]] = {}
        id_names = []
        for name, cell in row.items():
            target = self.targets[name]
            if target.standard_name == ID_NAME:
                id_names.append(name)
            elif target.column:
                names_by_column.setdefault(target.column, []).append(name)
            elif target.option:
                change.options[target.option] = cell
            elif target.standard_name:
                change.standard_values[target.standard_name] = cell

        for column, names in names_by_column.items():
            name = names[0] if len(names) == 1 else self._select_name(names, row, change)
            target = self.targets[name]
            change.cells[column] = row[name]
            if target.standard_name:
                change.standard_values[target.standard_name] = row[name]
            for other_column in target.list_cleared_columns(row[name]):
                change.cells.setdefault(other_column, None)
        for name in id_names:
            self._parse_id(self.targets[name], row[name], change)
        return change

    def _select_name(self, names: list[str], row: Cells, change: PartialRecord) -> str:
        """Return the one of `names`, which all refer to one column, whose value applies."""
        # An export may have a column `price` that is not its price column. Beside the latter, it means itself.
        for name in [name for name in names if name in self._schema.formats and name != self.targets[name].column]:
            change.cells[name] = row[name]
            names.remove(name)
        names = [name for name in names if format_cell(row[name])] or names
        standard_names = [name for name in names if name == self.targets[name].standard_name]
        names = list(filter(is_variant_column, names)) or standard_names or names
        for name in names[1:]:
            if format_cell(row[name]) != format_cell(row[names[0]]):
                raise CellError(name, row[name], f'conflicts with "{names[0]}", which is the same field')
        return names[0]

    def _parse_id(self, target: Target, cell: Any, change: PartialRecord) -> None:
        """The name `id` is the product's id, unless it is another column's name and the row also has the id column."""
        id_column = self._schema.id_column
        if target.column not in (None, id_column) and (product_id := format_cell(change.cells.get(id_column or ""))):
            record = self._records.get_record(product_id)
            if format_cell(cell) != product_id or record is None or record.parent_id == product_id:
                change.cells[target.column or ID_NAME] = cell
                return
        if format_cell(cell) and format_cell(change.id) not in ("", format_cell(cell)):
            raise CellError(ID_NAME, cell, f'conflicts with the id "{format_cell(change.id)}"')
        if format_cell(cell):
            change.id = cell

    def _remove_unchanged_fields(self, row: Cells) -> Cells:
        """Return `row` without the values that only repeat those of the product's hit.

        A hit has computed fields beside their source columns, such as a description without its HTML. Writing those
        back would overwrite the sources, and would detach a variant from the values that it inherits.
        """
        schema = self._schema
        product_id = format_cell(row.get(schema.id_column or "")) or format_cell(row.get(ID_NAME))
        record = self._records.get_record(product_id)
        product = record and self._deriver.derive_product(record)
        if not isinstance(product, Product):
            return row
        unchanged_names = {name for name, cell in row.items() if _repeats_value(cell, product.fields.get(name))}
        # The hits of a migrated index lack the computed field `stock` until its first compaction.
        if product.fields.keys() - row.keys() <= {STOCK} - schema.formats.keys():
            changed_names = row.keys() - unchanged_names
            unchanged_names -= {name for name in unchanged_names if self._qualifies_change(name, changed_names, row)}
            unchanged_names -= {ID_NAME, HIDDEN}
            if format_cell(row.get(ID_NAME)) != product_id:
                unchanged_names -= {schema.id_column}
        else:
            unchanged_names = (unchanged_names & _COMPUTED_TEXT_FIELDS) - schema.formats.keys()
        return {name: cell for name, cell in row.items() if name not in unchanged_names}

    def _qualifies_change(self, name: str, changed_names: set[str], row: Cells) -> bool:
        """Return whether the unchanged column `name` affects the meaning of one of `changed_names`."""
        schema = self._schema
        if name not in schema.formats:
            return False
        if name in schema.pricing_roles and schema.pricing_roles[name] is not Role.PRICE:
            return PRICE in changed_names  # A record that names the sale does not end it.
        if name == AVAILABILITY:
            return not changed_names.isdisjoint(schema.roles[Role.STOCK])
        # The text may move to this column from another column of its field.
        field_columns = schema.roles[Role(name)] if name in _COMPUTED_TEXT_FIELDS else ()
        return any(row[column] is None for column in changed_names.intersection(field_columns))


def _repeats_value(cell: Any, value: Any) -> bool:
    """Return whether `cell` is a hit's `value`. A list may also be written as its items joined with commas."""
    return cell == value or (isinstance(value, list) and cell == format_cell(value))
