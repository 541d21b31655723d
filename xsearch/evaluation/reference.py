"""An exhaustive search, which scores every allowed row. Recall is measured against it."""

import numpy as np

from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.parameters import SearchScope
from xsearch.search.scorer import sort_by_score
from xsearch.search.searcher import Searcher
from xsearch.util.arrays import Floats, Ints
from xsearch.vectors.store import BLOCK_ROWS


def search_exhaustively(
    searcher: Searcher,
    query: CompiledQuery,
    scope: SearchScope,
    hit_count: int,
    cosines: Floats,
    match_rows: Ints | None = None,
) -> Ints:
    """Return the top rows by the full score, with `match_rows` first. `cosines` has one per row of the index."""
    rows = np.arange(len(cosines)) if scope.mask is None else np.flatnonzero(scope.mask)
    scores = searcher.scorer.score_rows_without_terms(rows, cosines[rows])

    has_terms = np.zeros(len(cosines), bool)
    for term_id in query.term_ids:
        has_terms[searcher.inverted_index.get_postings(term_id)[0]] = True
    if query.code_rows is not None:
        has_terms[query.code_rows] = True
    matching_indexes = np.flatnonzero(has_terms[rows])
    for indexes in np.array_split(matching_indexes, len(matching_indexes) // BLOCK_ROWS + 1):
        scores[indexes] = searcher.scorer.score_rows([query], [rows[indexes]])[0].scores

    order = sort_by_score(scores)
    if match_rows is not None:
        order = order[np.argsort(~np.isin(rows[order], match_rows), kind="stable")]
    if searcher.groups.needs_collapsing(scope):
        order = searcher.groups.collapse_variants(rows, order)
    return rows[order[:hit_count]]
