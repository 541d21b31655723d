"""User options that override the automatic detection of a catalog's columns and formats."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class CatalogSettings:
    id_column: str | None = None
    text_columns: Sequence[str] = ()
    price_column: str | None = None
    group_column: str | None = None
    link: str | None = None  # a URL template, such as https://shop.example/products/{Handle}
    decimal: str | None = None  # the decimal separator of prices
    currency: str | None = None  # the currency code of prices that specify none
    sheet: str | None = None
    include_hidden: bool = False
