"""How many rows each stage of a search considers, and which rows it may return."""

import math
from typing import NamedTuple

from xsearch.index.manifest import VectorIndexSettings
from xsearch.util.arrays import Ints, Mask

# To choose nprobe for a candidate count: the vectors to scan per candidate, and the minimum lists per candidate.
SCANNED_VECTORS_PER_CANDIDATE = 100
MIN_NPROBE_PER_CANDIDATE = 0.35


class SearchParameters(NamedTuple):
    """The trade-off between recall and latency. A build tunes it and stores it in the manifest."""

    candidate_count: int  # rows from the vector search; every other stage takes a multiple of this
    nprobe: int
    use_gpu: bool = True  # if a GPU index is loaded

    @classmethod
    def from_settings(cls, settings: VectorIndexSettings) -> "SearchParameters":
        return cls(settings.candidate_count, settings.nprobe)

    @classmethod
    def from_candidate_count(cls, candidate_count: int, row_count: int, nlist: int) -> "SearchParameters":
        """Derive nprobe from `candidate_count`, for an index of `row_count` rows in `nlist` lists."""
        nprobe_per_candidate = max(MIN_NPROBE_PER_CANDIDATE, SCANNED_VECTORS_PER_CANDIDATE * nlist / row_count)
        return cls(candidate_count, min(nlist, math.ceil(candidate_count * nprobe_per_candidate)))

    def scale_nprobe(self, k: int) -> float:
        """Return nprobe for a vector search of `k` rows. More rows are spread over more lists."""
        return self.nprobe * max(1, k / self.candidate_count) ** 0.5


class SearchScope(NamedTuple):
    """What the queries of one batch have in common."""

    mask: Mask | None = None  # the allowed rows, or None for all
    collapse_variants: bool = True

    def filter_rows(self, rows: Ints) -> Ints:
        return rows if self.mask is None else rows.compress(self.mask.take(rows))
