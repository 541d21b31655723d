"""One query, and the parts of a snapshot that its match set depends on. Filters and paging are not among them."""

from typing import NamedTuple

import numpy as np

from xsearch.catalog.standard_fields import TITLE
from xsearch.index.snapshot import Snapshot
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchParameters, SearchScope
from xsearch.search.ranker import Ranker
from xsearch.search.scorer import ScoredRows
from xsearch.util.arrays import Ints


class MatchContext(NamedTuple):
    query: CompiledQuery
    snapshot: Snapshot
    scope: SearchScope  # the rows that are neither deleted nor excluded by a negation
    ranker: Ranker
    parameters: SearchParameters

    def read_title(self, row: int) -> str:
        ((_, fields),) = self.snapshot.read_documents(np.array([row]))
        return fields.get(TITLE) or ""

    def score_rows(self, rows: Ints) -> ScoredRows:
        """Return the best of `rows`, which must be ascending and within the scope."""
        (hits,) = self.ranker.rank_queries([self.query], self.scope, self.parameters, 1, rows_by_query=[rows])
        return hits.first_tier
