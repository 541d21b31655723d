"""Evaluate a filter condition on a field's doc values."""

import operator
import re
from typing import Any

import numpy as np

from xsearch.index.doc_values import DATE_PATTERN, DocValues, parse_number, parse_timestamp
from xsearch.query.filter_parser import RANGE_SEPARATOR, Condition, create_syntax_error, split_list
from xsearch.util.arrays import Floats, Mask
from xsearch.util.errors import XSearchError

LAST_SECOND_OF_DAY = 86399.999
MAX_INTEGER_LENGTH = 29
MAX_EXAMPLE_LENGTH = 40
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOOLEAN_SYNONYMS = {"yes": "true", "1": "true", "no": "false", "0": "false"}
_DECIMAL_COMMA_PATTERN = re.compile(r"\d+,\d+")


def evaluate_condition(condition: Condition, field: DocValues) -> Mask:
    """Return the mask of the rows that satisfy `condition`."""
    if condition.operator == "missing":
        has_value = field.build_row_mask(np.ones(len(field.values), bool))
        return has_value if condition.is_negated else ~has_value

    if condition.operator == "=":
        is_accepted = _EqualityOperands(field, condition).build_value_mask()
    else:
        numbers = _get_numeric_values(field, condition)
        bound = _parse_bound(field, condition.operator, condition.values[0], condition)
        is_accepted = _COMPARISONS[condition.operator](numbers, bound)
    mask = field.build_row_mask(is_accepted)
    return ~mask if condition.is_negated else mask


class _EqualityOperands:
    """The keys and ranges that an `=` or `in` condition accepts, so that any number of them takes one pass."""

    def __init__(self, field: DocValues, condition: Condition) -> None:
        self._field = field
        self._condition = condition
        self._keys: list[Any] = []
        self._ranges: list[tuple[float, float]] = []  # inclusive
        if condition.literal and self._add_existing_text(condition.literal):
            return
        if condition.is_literal_only:
            raise create_syntax_error(condition.text)
        for operand in dict.fromkeys(condition.values):
            self._add_operand(operand)

    def build_value_mask(self) -> Mask:
        mask = self._field.keys.build_value_mask(self._keys)
        if self._ranges:
            numbers = _get_numeric_values(self._field, self._condition)
            lows, highs = np.array(sorted(self._ranges)).T
            # A number is in a range if the ranges that start at or below it extend to it.
            highest_ends = np.append(np.nan, np.maximum.accumulate(highs))
            mask |= numbers <= highest_ends.take(lows.searchsorted(numbers, "right"))
        return mask

    def _add_existing_text(self, text: str) -> bool:
        """Add the key of `text` and return True, if the field is not numeric and has that key."""
        field = self._field
        if field.is_numeric:
            return False
        key = field.normalize_text(text)
        if field.value_type is bool:
            key = _BOOLEAN_SYNONYMS.get(key, key)
        self._keys.append(key)
        return key in field.keys.key_id_by_key

    def _add_operand(self, operand: str) -> None:
        """`operand` is a value, a range or a comma-separated list, in this order of precedence."""
        field = self._field
        if self._add_existing_text(operand):
            return
        low, range_separator, high = map(str.strip, operand.partition(RANGE_SEPARATOR))
        if range_separator and (low or high) and field.numeric_values is not None:
            self._add_range(low, high)
            return

        items = split_list(operand) if "," in operand else ()
        if len(items) > 1 and not (field.value_type is float and _DECIMAL_COMMA_PATTERN.fullmatch(operand)):
            for item in dict.fromkeys(items):
                self._add_operand(item)
        elif field.is_numeric:
            # Integers are compared exactly, because a float cannot hold 19 digits.
            is_integer = operand.removeprefix("-").isdecimal() and len(operand) <= MAX_INTEGER_LENGTH
            self._keys.append(int(operand) if is_integer else _parse_bound(field, "=", operand, self._condition))
        elif field.is_date and DATE_PATTERN.fullmatch(operand):
            self._add_range(operand, operand)

    def _add_range(self, low: str, high: str) -> None:
        """An empty bound is open."""
        low_bound = _parse_bound(self._field, ">=", low, self._condition) if low else -np.inf
        high_bound = _parse_bound(self._field, "<=", high, self._condition) if high else np.inf
        self._ranges.append((low_bound, high_bound))


def _get_numeric_values(field: DocValues, condition: Condition) -> Floats:
    if field.numeric_values is None:
        example = next((str(value) for value in field.values if parse_number(str(value)) is None), "")
        raise XSearchError(
            f'"{condition.text}": the column {field.name} holds text such as "{example[:MAX_EXAMPLE_LENGTH]}", which '
            "has no order. Use =, != or a list."
        )
    return field.numeric_values


def _parse_bound(field: DocValues, comparison: str, operand: str, condition: Condition) -> float:
    bound = parse_timestamp(operand) if field.is_date else parse_number(operand)
    if bound is None:
        expected = "a date such as 2026-12-31" if field.is_date else "a number such as 49.95"
        raise XSearchError(f'"{condition.text}": the column {field.name} needs {expected}, not "{operand}".')
    if field.is_date and DATE_PATTERN.fullmatch(operand) and comparison in ("<=", ">"):
        bound += LAST_SECOND_OF_DAY  # A date without a time includes that whole day.
    return bound
