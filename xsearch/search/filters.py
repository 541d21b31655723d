"""Turn `where` conditions and a query's price range into a mask of allowed rows."""

import difflib
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

from xsearch.analysis.normalizer import keep_alphanumeric
from xsearch.analysis.tokenizer import format_number
from xsearch.catalog.standard_fields import CURRENCY, PRICE
from xsearch.index.doc_values import DocValues
from xsearch.index.document_store import ID_FIELD
from xsearch.index.snapshot import Snapshot
from xsearch.query.filter_parser import parse_condition
from xsearch.query.price_parser import PriceRange
from xsearch.search.id_filter import evaluate_id_list, is_id_list
from xsearch.search.predicates import evaluate_condition
from xsearch.util.arrays import Ints, Mask
from xsearch.util.errors import XSearchError

# The cache of condition masks is limited by both. A mask has one byte per row.
MAX_CACHED_MASKS = 64
MAX_MASK_CACHE_BYTES = 64 << 20
# An unknown field name is cut to this length in an error message.
MAX_QUOTED_NAME_LENGTH = 100


class Filters:
    def __init__(self, snapshot: Snapshot, fields: Sequence[str]) -> None:
        """Only the id and `fields` can be filtered, faceted and sorted."""
        self._snapshot = snapshot
        self._fields = [ID_FIELD, *fields]
        cache_size = min(MAX_CACHED_MASKS, MAX_MASK_CACHE_BYTES // snapshot.row_count + 1)
        # If the cache referred to this object, each update would leave a reference cycle that holds large arrays.
        self._get_cached_mask = lru_cache(cache_size)(partial(_compute_condition_mask, snapshot, self._fields))

    def resolve_field(self, name: str) -> str:
        return resolve_field(name, self._fields)

    def get_condition_field(self, condition: str) -> str:
        return self.resolve_field(parse_condition(condition).column)

    def get_doc_values(self, name: str) -> DocValues:
        return self._snapshot.get_doc_values(self.resolve_field(name))

    def build_mask(self, conditions: Sequence[str], mask: Mask | None = None) -> Mask | None:
        """Return the rows of `mask` that are not deleted and satisfy all `conditions`. None stands for all rows."""
        for condition_mask in (self._snapshot.live_rows, *map(self._get_cached_mask, conditions)):
            if condition_mask is not None:
                mask = condition_mask if mask is None else mask & condition_mask
        return mask

    def select_rows(self, rows: Ints | None, conditions: Sequence[str]) -> Ints:
        """Return those of the live `rows` that satisfy all `conditions`. None stands for all live rows."""
        mask = self.build_mask(conditions) if conditions else None
        if mask is None:
            return self._live_rows if rows is None else rows
        return mask.nonzero()[0] if rows is None else rows.compress(mask.take(rows))

    @cached_property
    def _live_rows(self) -> Ints:
        return self._snapshot.list_live_rows()

    @cached_property
    def currencies(self) -> list[str]:
        return sorted(map(str, self.get_doc_values(CURRENCY).used_values)) if CURRENCY in self._fields else []

    def convert_price_range(self, price_range: PriceRange | None) -> tuple[list[str], list[str]]:
        """Return the conditions for a query's price range, and notes on any assumption or on why there are none."""
        if price_range is None:
            return [], []
        if PRICE not in self._fields:
            return [], ["The price was not applied: the catalog has no prices."]
        if price_range.low is None and price_range.high is None:
            return [], ["The price was not applied: a price range cannot be excluded."]
        currency = price_range.currency
        if currency and self.currencies and currency not in self.currencies:
            return [], [f"The price in {currency} was not applied: prices are in {' and '.join(self.currencies)}."]

        bounds = {">=": price_range.low, "<=": price_range.high}
        conditions = [f"{PRICE}{sign}{format_number(bound)}" for sign, bound in bounds.items() if bound is not None]
        if currency is None:
            return conditions, ["The query names no currency, so its number was taken to be a price."]
        if not self.currencies:
            return conditions, [f"The catalog names no currency, so its prices were taken to be in {currency}."]
        if len(self.currencies) > 1:
            conditions.append(f"{CURRENCY}={currency}")
        return conditions, []

    def get_currency_notes(self, conditions: Sequence[str], sort_field: str | None) -> list[str]:
        """Return a warning if `conditions` or `sort_field` compare prices in different currencies."""
        fields = set(map(self.get_condition_field, conditions))
        if sort_field:
            fields.add(self.resolve_field(sort_field))
        if PRICE in fields and CURRENCY not in fields and len(self.currencies) > 1:
            return [
                f"Prices in {' and '.join(self.currencies)} were compared as plain numbers. "
                f"Add the condition {CURRENCY}={self.currencies[0]} to keep to one currency."
            ]
        return []


def _compute_condition_mask(snapshot: Snapshot, fields: Sequence[str], text: str) -> Mask:
    condition = parse_condition(text)
    field = resolve_field(condition.column, fields)
    if field == ID_FIELD and is_id_list(condition):
        return evaluate_id_list(condition, snapshot)
    return evaluate_condition(condition, snapshot.get_doc_values(field))


def resolve_field(name: str, fields: Sequence[str]) -> str:
    """Return the field that `name` refers to, ignoring letter case, spaces and punctuation."""
    if name in fields:
        return name
    normalized_name = keep_alphanumeric(name.lower())
    for field in fields:
        if keep_alphanumeric(field.lower()) == normalized_name:
            return field
    quoted_name = name[:MAX_QUOTED_NAME_LENGTH]
    close_matches = difflib.get_close_matches(quoted_name, fields, 1)
    hint = f'Did you mean "{close_matches[0]}"? ' if close_matches else ""
    raise XSearchError(f'There is no column "{quoted_name}". {hint}The columns are: {", ".join(fields)}.')
