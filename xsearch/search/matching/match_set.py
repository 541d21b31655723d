"""The rows that match a query. The total, the facets and sorting are computed over them."""

from typing import NamedTuple

import numpy as np

from xsearch.search.collectors import TopHitsCollector
from xsearch.util.arrays import Ints

NO_ROWS: Ints = np.empty(0, np.int32)


class MatchSet(NamedTuple):
    rows: Ints  # ascending and not deleted
    relaxed: tuple[str, ...] = ()  # the query's words that the matches lack
    scope_hits: TopHitsCollector | None = None  # the unfiltered ranking that partial matches come from


NO_MATCHES = MatchSet(NO_ROWS)
