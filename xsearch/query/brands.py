"""The brands of a catalog, and the check whether a brand sells what a query asks for."""

from collections.abc import Collection, Iterable
from functools import cached_property, reduce

from xsearch.analysis.language import ENGLISH
from xsearch.analysis.normalizer import fold_text, keep_alphanumeric
from xsearch.query.resources import PostingsReader
from xsearch.util.arrays import intersect_sorted


class Brands:
    def __init__(self, names: Collection[object], postings: PostingsReader) -> None:
        """`names` are the catalog's brands in lowercase. Values that are not strings are ignored."""
        self._names = names
        self._postings = postings

    @cached_property
    def name_by_key(self) -> dict[str, str]:
        """The brands by their folded letters and digits, without spaces."""
        return {_compute_key(name): name for name in self._names if isinstance(name, str) and name}

    def has_product_with_terms(self, terms: Iterable[str]) -> bool:
        """Return whether one product contains all of `terms`, of which there must be at least one."""
        term_ids = list(map(self._postings.get_term_id, terms))
        if min(term_ids) < 0:
            return False
        return len(reduce(intersect_sorted, [self._postings.get_postings(term_id)[0] for term_id in term_ids])) > 0


def _compute_key(name: str) -> str:
    key = name.replace(" ", "")
    # Folding is slow, and most names do not need it.
    return key if key.isascii() and key.isalnum() else keep_alphanumeric(fold_text(name, ENGLISH))
