"""Map the names in an update to the index's columns, and add the columns that the index does not have yet."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xsearch.catalog.cells.column_types import ColumnFormat, ColumnType, infer_format
from xsearch.catalog.cells.dates import detect_day_first
from xsearch.catalog.cells.numbers import detect_decimal_separator, tokenize_number
from xsearch.catalog.importing.column_formats import find_verbatim_columns
from xsearch.catalog.importing.column_roles import TEXT_ROLES, list_uninherited_columns
from xsearch.catalog.options import OTHER_OPTIONS_FIELD, read_options, remove_long_attributes
from xsearch.catalog.platform import GENERIC_PLATFORM_KEY, VARIANT_ROLES, Condition, Platform, Role, is_variant_column
from xsearch.catalog.records import HIDDEN, Cells, RecordSource, create_variant_link, get_parent_key
from xsearch.catalog.schema import AMOUNT_ROLES, MAX_OPTION_FIELDS, CatalogSchema
from xsearch.catalog.standard_fields import AVAILABILITY, OPTIONS, SOURCE_FIELD_PREFIX, STANDARD_FIELDS
from xsearch.readers.limits import check_column_count
from xsearch.readers.table import format_cell, normalize_column_name

ID_NAME = "id"
# The name of each of these roles stands for the role's column on every platform: `price` updates `Variant Price`.
_ALIAS_ROLES = (
    *(Role.TITLE, Role.DESCRIPTION, Role.BRAND, Role.CATEGORY, Role.TAGS, Role.SKU, Role.IMAGE, Role.LINK),
    *(Role.PRICE, Role.SALE_PRICE, Role.SALE_START, Role.SALE_END, Role.CURRENCY, Role.STOCK),
)
_ALIAS_ROLES_BY_KEY = {normalize_column_name(role): role for role in _ALIAS_ROLES}
# A hit shows the first non-empty column of each of these roles, or all of them together.
_MULTI_COLUMN_ROLES = (Role.TITLE, Role.DESCRIPTION, Role.BRAND, Role.CATEGORY, Role.IMAGE, Role.LINK)


class Target(NamedTuple):
    """What one name in an update refers to. A name that is ignored has neither a column nor a value."""

    column: str | None = None
    standard_name: str | None = None  # set if the name is that of a standard field
    option: str | None = None
    other_columns: Sequence[str] = ()  # those that the standard field is also read from

    def list_cleared_columns(self, cell: Any) -> Sequence[str]:
        """Return the columns that must be empty for the standard field to equal `cell`."""
        if self.other_columns and (self.standard_name == Role.DESCRIPTION or not format_cell(cell)):
            return self.other_columns
        return ()


class TargetMap(dict[str, Target]):
    """The target of each name, which is resolved on first use. An unknown name is a new column."""

    def __init__(self, schema: CatalogSchema) -> None:
        self._schema = schema
        self._columns_by_key = {normalize_column_name(column): column for column in reversed(schema.formats)}

    def __missing__(self, name: str) -> Target:
        self[name] = target = self._resolve_name(name)
        if target.column:  # A later spelling of a new column refers to the same one.
            self._columns_by_key.setdefault(normalize_column_name(target.column), target.column)
        return target

    def _resolve_name(self, name: str) -> Target:
        schema, key = self._schema, normalize_column_name(name)
        column = name if name in schema.formats else self._columns_by_key.get(key)
        if key == HIDDEN and column in schema.list_rule_columns(Condition.HIDDEN):
            return Target(column)
        if key in (ID_NAME, AVAILABILITY, HIDDEN):
            return Target(column, key)
        if role := _ALIAS_ROLES_BY_KEY.get(key):
            return self._resolve_alias(name, role, column)
        if name.lower() in schema.option_fields:
            is_own_column = column in schema.roles[Role.OPTIONS] or (column == name and not name.islower())
            return Target(column) if is_own_column else Target(option=name.lower())
        if column is None:
            # A hit has these names, which are no columns.
            source_column = name.removeprefix(SOURCE_FIELD_PREFIX)
            if source_column in schema.formats:
                return Target(None if source_column == ID_NAME else source_column)
            if name in (OPTIONS, OTHER_OPTIONS_FIELD):
                return Target()
            if synonyms := Platform.from_key(schema.platform).find_synonymous_options(name, schema.option_fields):
                return self._resolve_name(synonyms[0])
        return Target(column or name)

    def _resolve_alias(self, name: str, role: Role, column: str | None) -> Target:
        """`column` is the one that is spelled like `name`, if any."""
        schema = self._schema
        role_columns = schema.roles[role] or (schema.search_columns[role] if role is Role.TITLE else [])
        if column in role_columns:
            # `description` is the whole field, even if a column is called `Description`.
            is_whole_field = role is Role.DESCRIPTION and name == role.value != column
            return Target(
                column, role.value, other_columns=[item for item in role_columns if item != column and is_whole_field]
            )
        if column in schema.formats and (not role_columns or column == name != role.value):
            return Target(column)  # The import gave this column no role, as it does with a category of numbers.
        if not role_columns:
            return Target(column or role.value, role.value)
        first_column = next((item for item in role_columns if not is_variant_column(item)), role_columns[0])
        other_columns = [item for item in role_columns if item != first_column and role in _MULTI_COLUMN_ROLES]
        return Target(first_column, role.value, other_columns=other_columns)


def find_variant_columns(schema: CatalogSchema) -> dict[str, str]:
    """Return the nested variants' own column for each product-level column that has one, such as the price."""
    variant_columns: dict[str, str] = {}
    for role in sorted(VARIANT_ROLES - {Role.CODES}):
        if variant_column := next(filter(is_variant_column, schema.roles[role]), None):
            variant_columns |= dict.fromkeys(schema.roles[role], variant_column)
    return {column: target for column, target in variant_columns.items() if not is_variant_column(column)}


def extend_schema(schema: CatalogSchema, targets: Iterable[Target], rows: Sequence[Cells]) -> CatalogSchema:
    """Return `schema` with the new columns of `rows`, and with a type for those that get their first value."""
    cells_by_column = _group_cells_by_column(rows)
    standard_names = {target.column: target.standard_name for target in targets if target.standard_name}
    new_columns = [column for column in cells_by_column if column not in schema.formats]
    if new_columns:
        names = ((column, standard_names.get(column)) for column in new_columns)
        schema = _add_columns(schema, new_columns, {column: Role(name) for column, name in names if name})

    formats = {
        column: _infer_new_format(column, schema, cells)
        for column, cells in cells_by_column.items()
        if cells and schema.formats[column].type is ColumnType.UNKNOWN
    }
    if formats:
        schema = replace(schema, formats=schema.formats | formats)
    quantities = (cell for column in schema.roles[Role.STOCK] for cell in cells_by_column.get(column, ()))
    if not schema.is_stock_tracked and any(map(_is_positive_number, quantities)):
        schema = replace(schema, is_stock_tracked=True)
    return schema


def _group_cells_by_column(rows: Sequence[Cells]) -> dict[str, list[Any]]:
    """Return the non-null cells of each column that `rows` name."""
    cells_by_column: defaultdict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for column, cell in row.items():
            cells = cells_by_column[column]
            if cell is not None:
                cells.append(cell)
    return cells_by_column


def _is_positive_number(cell: Any) -> bool:
    tokens = tokenize_number(format_cell(cell))
    return bool(tokens and tokens.digits.strip("0.,") and not tokens.digits.startswith("-"))


def _add_columns(schema: CatalogSchema, new_columns: list[str], standard_roles: dict[str, Role]) -> CatalogSchema:
    columns = [*schema.formats, *new_columns]
    check_column_count("The updated index", len(columns))
    platform = Platform.from_key(schema.platform)
    new_roles = platform.map_columns(new_columns)
    for column, role in standard_roles.items():
        new_roles[role] = [column]
    roles = {role: _merge_role_columns(role, schema.roles[role], new_roles[role]) for role in Role}

    rules = platform.map_rules(columns)
    generic_rules = Platform.from_key(GENERIC_PLATFORM_KEY).map_rules(new_columns)
    hidden_rules = list(schema.rules.get(Condition.HIDDEN, ()))
    for rule in (*rules.get(Condition.HIDDEN, ()), *generic_rules.get(Condition.HIDDEN, ())):
        if rule not in hidden_rules:
            hidden_rules.append(rule)
    rules[Condition.HIDDEN] = hidden_rules

    search_columns = dict(schema.search_columns)
    for role in () if schema.is_search_restricted else filter(new_roles.get, TEXT_ROLES):
        # A new title column takes precedence over a description that stood in for the title.
        old_columns = search_columns.get(role, [])
        is_preferred = role is Role.TITLE and not schema.roles[role]
        search_columns[role.value] = new_roles[role] + old_columns if is_preferred else old_columns + new_roles[role]
    numbered_options = platform.map_numbered_options(columns)
    uninherited_columns = list_uninherited_columns(new_columns, schema.layout, roles, rules, numbered_options)
    return replace(
        schema,
        formats=schema.formats | dict.fromkeys(new_columns, ColumnFormat(ColumnType.UNKNOWN, schema.decimal_separator)),
        roles=roles,
        rules=rules,
        search_columns=search_columns,
        numbered_options=numbered_options,
        uninherited_columns=schema.uninherited_columns + uninherited_columns,
    )


def _merge_role_columns(role: Role, old_columns: list[str], new_columns: list[str]) -> list[str]:
    if role in (Role.ID, Role.HANDLE, Role.GROUP):  # The import has settled the ids and the grouping.
        return old_columns
    columns = old_columns + new_columns
    variant_columns = list(filter(is_variant_column, columns))
    product_columns = [column for column in columns if not is_variant_column(column)]
    # An amount has one column for products, and one for nested variants.
    column_limit = 1 if role in AMOUNT_ROLES else None
    return variant_columns[:column_limit] + product_columns[:column_limit] if new_columns else old_columns


def _infer_new_format(column: str, schema: CatalogSchema, cells: list[Any]) -> ColumnFormat:
    column_type = infer_format(cells).type
    if column_type is not ColumnType.UNKNOWN:
        if column in find_verbatim_columns([column], schema.roles):
            column_type = ColumnType.VERBATIM
        elif column in schema.roles[Role.TAGS]:
            column_type = ColumnType.LIST
    return schema.formats[column]._replace(type=column_type)


def detect_batch_formats(schema: CatalogSchema, rows: Sequence[Cells]) -> dict[str, ColumnFormat]:
    """Return the formats of `schema`, with the conventions that `rows` show in place of the import's."""
    texts_by_column = {
        column: {cell.strip() for cell in cells if isinstance(cell, str)}
        for column, cells in _group_cells_by_column(rows).items()
        if schema.formats[column].type in (ColumnType.NUMBER, ColumnType.DATE) or column in schema.pricing_roles
    }
    # As in an import, one price column resolves the ambiguous cells of another.
    amount_columns = [column for role in AMOUNT_ROLES for column in schema.roles[role]]
    amount_texts = set().union(*(texts_by_column.get(column, ()) for column in amount_columns))
    formats = dict(schema.formats)
    for column, texts in texts_by_column.items():
        separator = detect_decimal_separator(texts)
        if separator is None and column in amount_columns:
            separator = detect_decimal_separator(amount_texts)
        is_day_first = None if column in amount_columns else detect_day_first(texts)
        formats[column] = formats[column]._replace(
            decimal_separator=separator or formats[column].decimal_separator,
            is_day_first=formats[column].is_day_first if is_day_first is None else is_day_first,
        )
    return formats


def add_option_fields(schema: CatalogSchema, records: RecordSource, product_ids: Iterable[str]) -> CatalogSchema:
    """Return `schema` with a field for each new option name of the products or parents `product_ids`."""
    option_fields = list(schema.option_fields)
    for product_id in product_ids:
        product = records.get_record(product_id)
        for record in [product] if product else records.find_linked_records(create_variant_link(product_id)):
            parent = None if record.parent_id is None else records.get_record(get_parent_key(record.parent_id))
            for name in remove_long_attributes(read_options(record, parent, schema)):
                # A private column of the same name must not become public.
                is_private_column = name in schema.formats and name not in schema.roles[Role.OPTIONS]
                is_available = name not in (*option_fields, *STANDARD_FIELDS, ID_NAME) and not is_private_column
                if is_available and len(option_fields) < MAX_OPTION_FIELDS:
                    option_fields.append(name)
    return schema if option_fields == schema.option_fields else replace(schema, option_fields=option_fields)
