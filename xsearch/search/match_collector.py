"""Apply a request's filters to a match set, and compute its total, its facets and its sorted pages."""

from collections.abc import Sequence

from xsearch.index.snapshot import Snapshot
from xsearch.query.request import SearchRequest
from xsearch.search.facets import Facet, count_facet
from xsearch.search.filters import Filters
from xsearch.search.parameters import SearchScope
from xsearch.search.sorting import compute_sort_ranks, select_first_rows
from xsearch.search.variants import VariantGroups
from xsearch.util.arrays import Ints


class MatchCollector:
    """Collects the matches of one query."""

    def __init__(
        self,
        snapshot: Snapshot,
        filters: Filters,
        groups: VariantGroups,
        request: SearchRequest,
        match_rows: Ints | None,
        price_conditions: Sequence[str] = (),
    ) -> None:
        """`match_rows` is None if every product matches. No facet ignores `price_conditions`, the query's own."""
        self._snapshot = snapshot
        self._filters = filters
        self._groups = groups if groups.needs_collapsing(SearchScope(None, request.group)) else None
        self._request = request
        self._match_rows = match_rows
        self._price_conditions = price_conditions
        self.rows = self._select_rows(request.where)  # the matches under the filters, ascending

    def _select_rows(self, where: Sequence[str]) -> Ints:
        return self._filters.select_rows(self._match_rows, [*where, *self._price_conditions])

    def count_hits(self) -> int:
        return self._groups.count_groups(self.rows) if self._groups else len(self.rows)

    def count_facets(self) -> dict[str, Facet]:
        names = dict.fromkeys(map(self._filters.resolve_field, self._request.facets))
        return {name: self._count_facet(name) for name in names}

    def _count_facet(self, name: str) -> Facet:
        """Count the matches under the conditions on all other fields."""
        where = self._request.where
        other_conditions = [condition for condition in where if self._filters.get_condition_field(condition) != name]
        rows = self.rows if len(other_conditions) == len(where) else self._select_rows(other_conditions)
        return count_facet(
            self._snapshot.get_doc_values(name),
            None if len(rows) == self._snapshot.product_count else rows,
            self._groups.group_ids if self._groups else None,
            self._request.facet_limit,
        )

    def collect_sorted_page(self) -> Ints:
        """Return the rows of the requested page. Without a sort field, the products in stock come first."""
        request = self._request
        if request.sort_field:
            field = self._filters.get_doc_values(request.sort_field)
            ranks = compute_sort_ranks(field, self.rows, request.is_descending)
        else:
            ranks = self._snapshot.is_sold_out.take(self.rows)
        return select_first_rows(self.rows, ranks, request.offset + request.k, self._groups)[request.offset :]
