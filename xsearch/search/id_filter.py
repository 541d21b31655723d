"""Evaluate a condition that lists product ids by looking them up, without loading the id of every product."""

import numpy as np

from xsearch.index.snapshot import Snapshot
from xsearch.query.filter_parser import RANGE_SEPARATOR, Condition, split_list
from xsearch.util.arrays import Mask


def is_id_list(condition: Condition) -> bool:
    """Return whether `condition`, which is on the id, has only ids as operands, and no range."""
    has_range = any(RANGE_SEPARATOR in operand for operand in condition.values)
    return condition.operator == "=" and not (has_range or condition.is_literal_only)


def evaluate_id_list(condition: Condition, snapshot: Snapshot) -> Mask:
    """Return the mask of the rows that satisfy `condition`. An id that no product has is tried in any letter case."""
    mask = np.zeros(snapshot.row_count, bool)

    def select_ids(product_ids: list[str]) -> list[str]:
        """Set the rows of `product_ids` in `mask`, and return the ids that were not found."""
        rows = snapshot.find_rows(product_ids)
        mask[rows[rows >= 0]] = True
        return [product_ids[index] for index in np.flatnonzero(rows < 0).tolist()]

    if not condition.literal or select_ids([condition.literal]):
        unknown_operands = select_ids(list(condition.values))
        items = [item for operand in unknown_operands for item in split_list(operand)]
        if unknown_items := select_ids(items):
            mask[snapshot.find_rows_ignoring_case([*unknown_operands, *unknown_items])] = True
    return ~mask if condition.is_negated else mask
