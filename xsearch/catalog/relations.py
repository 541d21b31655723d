"""How rows relate to each other: references to parents, variants and members, and rows that carry their parent."""

from typing import NamedTuple

from xsearch.catalog.cells.column_types import split_list
from xsearch.catalog.options import Options
from xsearch.catalog.platform import Condition, Layout, Role, is_variant_column
from xsearch.catalog.records import Cells
from xsearch.catalog.schema import CatalogSchema
from xsearch.catalog.text_fields import read_first_text
from xsearch.readers.table import format_cell, normalize_column_name

REFERENCE_ROLES = (Role.PARENT, Role.CHILDREN, Role.MEMBERS)


def list_reference_columns(schema: CatalogSchema) -> list[str]:
    """Return the columns in which a row refers to other rows."""
    columns = [column for role in REFERENCE_ROLES for column in schema.roles[role]]
    if Condition.VARIANT_ROW in schema.rules:
        columns += [*schema.roles[Role.HANDLE], *schema.list_rule_columns(Condition.VARIANT_ROW)]
    return columns


def list_aliases(cells: Cells, schema: CatalogSchema) -> list[str]:
    """Return the names by which other rows may refer to this one: each id-like cell, as `44` and as `id:44`."""
    aliases = []
    for column in schema.roles[Role.ID]:
        if text := format_cell(cells.get(column)):
            aliases += [text, f"{normalize_column_name(column)}:{text}"]
    return aliases


def read_parent_reference(cells: Cells, schema: CatalogSchema) -> str:
    """Return the id or alias of the row's parent, or "" if it names none."""
    if schema.meets_condition(Condition.VARIANT_ROW, cells):
        return read_first_text(cells, schema.roles[Role.HANDLE])
    reference = schema.decode_first_cell(cells, Role.PARENT)
    return "" if reference == "0" else reference  # WordPress writes 0 for "no parent".


def read_child_references(cells: Cells, schema: CatalogSchema) -> dict[str, Options]:
    """Return the options of each variant that a parent row lists, by reference."""
    options_by_reference: dict[str, Options] = {}
    for variant in filter(None, read_first_text(cells, schema.roles[Role.CHILDREN]).split("|")):
        assignments = (assignment.partition("=") for assignment in variant.split(","))
        options: Options = {name: value for name, _, value in assignments}
        options_by_reference[format_cell(options.pop("sku", ""))] = options
    return options_by_reference


def read_member_references(cells: Cells, schema: CatalogSchema) -> list[str]:
    """Return the members of a grouped product. The cell lists references, each with an optional `=quantity`."""
    return [member.partition("=")[0] for member in split_list(schema.decode_first_cell(cells, Role.MEMBERS))]


def has_variant_cells(row: Cells) -> bool:
    return any(is_variant_column(column) and cell is not None for column, cell in row.items())


class SplitRow(NamedTuple):
    parent_cells: Cells | None  # None if an earlier row has described the parent
    variant_cells: Cells


class RowSplitter:
    """Separates a variant's own cells from those that it shares with the other variants of its product."""

    def __init__(self, schema: CatalogSchema) -> None:
        self._schema = schema
        self._variant_columns = frozenset(schema.uninherited_columns)
        self._seen_parent_ids: set[str] = set()
        self._last_parent: tuple[str, Cells] = ("", {})

    def split_row(self, parent_id: str, row: Cells) -> SplitRow:
        """A shared cell is None among the variant's cells, unless it differs from that of the product's first row."""
        parent_cells = None
        if parent_id not in self._seen_parent_ids:
            self._seen_parent_ids.add(parent_id)
            parent_cells = self._select_parent_cells(row)
            self._last_parent = (parent_id, parent_cells)
        last_parent_id, last_parent_cells = self._last_parent
        inherited_cells = last_parent_cells if last_parent_id == parent_id else {}
        variant_cells = {
            column: None if column in inherited_cells and inherited_cells[column] == cell else cell
            for column, cell in row.items()
        }
        return SplitRow(parent_cells, variant_cells)

    def _select_parent_cells(self, row: Cells) -> Cells:
        cells = {column: cell for column, cell in row.items() if column not in self._variant_columns}
        schema = self._schema
        has_option = any(row.get(option.value) for option in schema.numbered_options)
        if schema.layout is Layout.FIRST_ROW and has_option and not read_first_text(row, schema.roles[Role.TITLE]):
            # In a later row of an export, an empty cell means "as in the first row", and the image is another one.
            image_columns = schema.roles[Role.PRODUCT_IMAGE]
            return {column: cell for column, cell in cells.items() if format_cell(cell) and column not in image_columns}
        return cells
