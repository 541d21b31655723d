"""Collect scored rows into top hits."""

import numpy as np

from xsearch.search.parameters import SearchScope
from xsearch.search.scorer import ScoredRows
from xsearch.search.variants import VariantGroups
from xsearch.util.arrays import Ints, Mask, is_in_sorted
from xsearch.vectors.searcher import Strategy


def collect_top_indexes(scored: ScoredRows, groups: VariantGroups, scope: SearchScope) -> Ints:
    """Return indexes into `scored.rows` by descending score, one per product if variants are collapsed."""
    return groups.collapse_variants(scored.rows, scored.order) if groups.needs_collapsing(scope) else scored.order


class TopHitsCollector:
    """One query's hits by descending score. Deeper tiers append hits and never reorder earlier ones."""

    __slots__ = ("_groups", "_scope", "first_tier", "rows", "scores", "strategy")

    def __init__(
        self, first_tier: ScoredRows, strategy: Strategy, hit_count: int, groups: VariantGroups, scope: SearchScope
    ) -> None:
        self._groups = groups
        self._scope = scope
        self.first_tier = first_tier
        self.strategy = strategy  # of the first tier's vector search
        top_indexes = collect_top_indexes(first_tier, groups, scope)[:hit_count]
        self.rows = first_tier.rows.take(top_indexes)
        self.scores = first_tier.scores.take(top_indexes)

    def count_hits(self, rows: Ints) -> int:
        """Return the number of hits that `rows` would give."""
        return self._groups.count_groups(rows) if self._groups.needs_collapsing(self._scope) else len(rows)

    def build_overlap_mask(self, rows: Ints, other_rows: Ints) -> Mask:
        """Return which of `rows` would be the same hit as one of `other_rows`."""
        if self._groups.needs_collapsing(self._scope):
            rows, other_rows = self._groups.group_ids.take(rows), self._groups.group_ids.take(other_rows)
        return is_in_sorted(rows, np.sort(other_rows))

    def append_tier(self, scored: ScoredRows, hit_count: int) -> None:
        """Append the best rows of `scored` that are not hits yet, up to `hit_count` hits in total."""
        top_indexes = collect_top_indexes(scored, self._groups, self._scope)
        top_rows = scored.rows[top_indexes]
        is_collected = self.build_overlap_mask(top_rows, self.rows)
        new_indexes = top_indexes[~is_collected][: hit_count - len(self.rows)]
        self.rows = np.append(self.rows, scored.rows[new_indexes])
        # A deeper tier can find a better row that an earlier one missed. Its score is capped to keep the order.
        self.scores = np.minimum.accumulate(np.append(self.scores, scored.scores[new_indexes]))
