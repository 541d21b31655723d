"""Resolve the references in updated rows: to a parent, to variants, and to the members of a grouped product."""

from collections.abc import Set

from xsearch.catalog.interpreter import CellError, RowInterpreter, set_or_remove
from xsearch.catalog.options import Options
from xsearch.catalog.platform import Condition, Role
from xsearch.catalog.records import (
    ALIASES,
    MEMBER_IDS,
    OPTION_VALUES,
    ProductRecord,
    RecordOverlay,
    create_alias_link,
    create_variant_link,
    get_parent_key,
)
from xsearch.catalog.relations import (
    list_aliases,
    list_reference_columns,
    read_child_references,
    read_member_references,
    read_parent_reference,
)
from xsearch.catalog.schema import CatalogSchema
from xsearch.readers.table import format_cell


class ReferenceUpdater:
    def __init__(self, schema: CatalogSchema, interpreter: RowInterpreter, records: RecordOverlay) -> None:
        self._schema = schema
        self._interpreter = interpreter
        self._records = records
        self._reference_columns = frozenset(list_reference_columns(schema))
        self._parent_columns = [*schema.roles[Role.PARENT], *schema.list_rule_columns(Condition.VARIANT_ROW)]

    def update_aliases(self, product_id: str) -> None:
        record = self._copy_record(product_id)
        record.values[ALIASES] = list_aliases(record.cells, self._schema)
        self._records.put_record(record)

    def update_references(self, product_id: str, named_columns: Set[str]) -> None:
        """Apply those references of the record `product_id` that are in `named_columns`."""
        schema = self._schema
        if self._reference_columns.isdisjoint(named_columns):
            return
        cells = self._copy_record(product_id).cells
        if parent_column := next(filter(named_columns.__contains__, self._parent_columns), None):
            reference = read_parent_reference(cells, schema)
            parent = self._find_record(reference)
            # An import ignores a reference to a missing row, so repeating such a reference is no error.
            old_record = self._records.base.get_record(product_id)
            is_repeated = old_record and read_parent_reference(old_record.cells, schema) == reference
            if reference and parent is None and not is_repeated:
                raise CellError(parent_column, reference, "is not a product of the index")
            if parent or not reference:
                self._set_parent(product_id, parent.id if parent else None)

        if not named_columns.isdisjoint(schema.roles[Role.CHILDREN]):
            self._set_children(product_id, read_child_references(cells, schema))
        if not named_columns.isdisjoint(schema.roles[Role.MEMBERS]):
            members = filter(None, map(self._find_record, read_member_references(cells, schema)))
            record = self._copy_record(product_id)
            set_or_remove(record.values, MEMBER_IDS, [member.id for member in members] or None)
            self._records.put_record(record)

    def _set_children(self, parent_id: str, options_by_reference: dict[str, Options]) -> None:
        children = ((self._find_record(reference), options) for reference, options in options_by_reference.items())
        options_by_id = {child.id: options for child, options in children if child}
        old_variants = self._records.find_linked_records(create_variant_link(parent_id))
        for child_id, options in options_by_id.items():
            self._set_parent(child_id, parent_id)
            child = self._copy_record(child_id)
            child.values[OPTION_VALUES] = options
            self._records.put_record(child)
        for variant in old_variants:
            if variant.id not in options_by_id:
                self._set_parent(variant.id, None)

    def _set_parent(self, product_id: str, parent_id: str | None) -> None:
        """The hierarchy has one level, so a link from a parent, or to a variant, is ignored."""
        record = self._copy_record(product_id)
        if record.is_parent or parent_id in (record.parent_id, product_id):
            return
        if parent_id is not None:
            parent = self._copy_record(parent_id)
            if parent.parent_id is not None:
                return
            if not parent.is_parent:
                self._records.delete_record(parent.key)
                parent.is_parent = True
                self._records.put_record(parent)
        record.parent_id = parent_id
        if Condition.HIDDEN_UNLESS_VARIANT in self._schema.rules:
            self._interpreter.write_visibility(record)
        self._records.put_record(record)

    def _find_record(self, reference: str) -> ProductRecord | None:
        if not reference:
            return None
        records = self._records.find_linked_records(create_alias_link(reference))
        # If one product's id is another's SKU, a bare reference means the SKU, which is the later id column.
        for column in reversed(self._schema.roles[Role.ID]):
            for record in records:
                if format_cell(record.cells.get(column)) == reference:
                    return record
        return records[0] if records else self._get_record(reference)

    def _get_record(self, product_id: str) -> ProductRecord | None:
        return self._records.get_record(product_id) or self._records.get_record(get_parent_key(product_id))

    def _copy_record(self, product_id: str) -> ProductRecord:
        record = self._get_record(product_id)
        assert record
        return record.copy()
