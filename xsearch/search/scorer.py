"""The score of a product for a query, and the first-phase estimate of that score. All weights are defined here."""

from collections.abc import Sequence
from functools import cache, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from xsearch.encoders.space import EmbeddingSpace
from xsearch.index.inverted_index import IMPACT_BY_PAYLOAD, IS_HEAD_BY_PAYLOAD, InvertedIndex
from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.features import LexicalFeatureExtractor, LexicalFeatures
from xsearch.util.arrays import Floats, Ints, Mask
from xsearch.vectors.scalar_quantizer import QuantizedQuery, ScalarQuantizer
from xsearch.vectors.store import VectorStore

# The weight of each feature, relative to a weight of 1 for the normalized cosine.
COVERAGE_WEIGHT = 0.55
BIGRAM_WEIGHT = 0.15
HEAD_WEIGHT = 0.05
NEGATED_WEIGHT = -0.3
CODE_WEIGHT = 2.0
SOLD_OUT_WEIGHT = -0.03
# Scores are divided by that of a perfect match, so that most lie between 0 and 1.
PERFECT_SCORE = 1 + COVERAGE_WEIGHT + BIGRAM_WEIGHT + HEAD_WEIGHT
# Scores that agree to this many decimals are tied, and keep their catalog order.
TIE_DECIMALS = 5

# The first phase sums one byte per posting. These are the points for full coverage and for a matching head noun.
COVERAGE_POINTS = 230
HEAD_POINTS = 18
MAX_LEXICAL_POINTS = COVERAGE_POINTS + HEAD_POINTS
# The weight of COVERAGE_POINTS in the estimate. It exceeds COVERAGE_WEIGHT, because the estimate has no bigram feature.
LEXICAL_ESTIMATE_WEIGHT = 0.65

# Rows that are scored in one vectorized call, across queries. Their features fit in the processor's cache.
MAX_ROWS_PER_CALL = 2048

_NO_ROWS: Ints = np.empty(0, np.int64)


class ScoredRows(NamedTuple):
    rows: Ints
    scores: Floats
    order: Ints  # indexes into `rows`, by descending score
    similarities: Floats  # normalized cosines
    coverage: Floats
    concept_coverage: Floats  # shape (concepts, rows)

    def select_rows(self, mask: Mask) -> "ScoredRows":
        rows, scores = self.rows[mask], self.scores[mask]
        features = self.similarities[mask], self.coverage[mask], self.concept_coverage[:, mask]
        return ScoredRows(rows, scores, sort_by_score(scores), *features)


class Scorer:
    def __init__(
        self,
        inverted_index: InvertedIndex,
        store: VectorStore,
        quantizer: ScalarQuantizer,
        is_sold_out: Ints,
        space: EmbeddingSpace,
    ) -> None:
        self._extractor = LexicalFeatureExtractor(inverted_index)
        self._store = store
        self._quantizer = quantizer
        self._is_sold_out = is_sold_out if is_sold_out.any() else None
        self._space = space

    def score_rows(self, queries: Sequence[CompiledQuery], rows_by_query: Sequence[Ints]) -> list[ScoredRows]:
        """Return the full score of each query's rows, which must be in ascending order."""
        results: list[ScoredRows] = []
        # Consecutive queries with equally many rows are scored together.
        start = 0
        for row_count, group in groupby(map(len, rows_by_query)):
            group_end = start + len(list(group))
            while start < group_end:
                end = min(group_end, start + MAX_ROWS_PER_CALL // (row_count + 1) + 1)
                rows = np.array(rows_by_query[start:end])
                features, parts = self._compute_features_and_parts(queries[start:end], rows)
                scores = _sum_parts(parts)
                similarities, coverages = parts["meaning"], (features.coverage, features.concept_coverage)
                results += map(ScoredRows, rows, scores, sort_by_score(scores), similarities, *coverages)
                start = end
        return results

    def score_rows_without_terms(self, rows: Ints, cosines: Floats) -> Floats:
        """Return the scores of rows that contain none of the query's terms or codes, given their `cosines`."""
        zeros = np.zeros(len(rows))
        return _sum_parts(self._compute_parts([], rows, cosines, LexicalFeatures(zeros, zeros, zeros, zeros, None)))

    def explain_scores(self, query: CompiledQuery, rows: Ints) -> list[dict[str, float]]:
        """Return the parts of each row's score, by name."""
        _, parts = self._compute_features_and_parts([query], rows[None])
        return [
            {name: round(float(values[0, index]) / PERFECT_SCORE, 4) for name, values in parts.items()}
            for index in range(len(rows))
        ]

    def _compute_features_and_parts(
        self, queries: Sequence[CompiledQuery], rows: Ints
    ) -> tuple[LexicalFeatures, dict[str, Floats]]:
        cosines = np.array(list(map(self._store.compute_cosines, [query.vector for query in queries], rows)))
        features = self._extractor.extract_features(queries, rows)
        return features, self._compute_parts(queries, rows, cosines, features)

    def _compute_parts(
        self, queries: Sequence[CompiledQuery], rows: Ints, cosines: Floats, features: LexicalFeatures
    ) -> dict[str, Floats]:
        """Return the weighted features, under the names that `explain` shows."""
        parts = {
            "meaning": self._space.normalize_similarity(cosines),
            "words": COVERAGE_WEIGHT * features.coverage,
            "order": BIGRAM_WEIGHT * features.bigram_match,
            "head": HEAD_WEIGHT * features.head_match,
        }
        if features.negated_match is not None and features.negated_match.any():
            parts["unwanted"] = NEGATED_WEIGHT * features.negated_match
        if any(query.code_rows is not None for query in queries):
            code_rows = [_NO_ROWS if query.code_rows is None else query.code_rows for query in queries]
            parts["code"] = CODE_WEIGHT * np.array(list(map(np.isin, rows, code_rows)))
        if self._is_sold_out is not None:
            parts["sold out"] = SOLD_OUT_WEIGHT * self._is_sold_out.take(rows)
        return parts

    def quantize_queries(self, queries: Sequence[CompiledQuery]) -> list[QuantizedQuery]:
        return self._quantizer.quantize_queries(np.array([query.vector for query in queries]))

    def estimate_added_cosines(self, quantized_query: QuantizedQuery) -> Floats:
        return self._quantizer.estimate_added_cosines(quantized_query)

    def estimate_scores(self, quantized_query: QuantizedQuery, rows: Ints, lexical_points: Ints) -> Floats:
        """Return first-phase scores, in units of the cosine. They are comparable only within one query."""
        # The points of several senses of one word add up, but no row matches better than perfectly.
        lexical_points = np.minimum(lexical_points, MAX_LEXICAL_POINTS)
        weight_per_point = LEXICAL_ESTIMATE_WEIGHT * (1 - self._space.baseline_similarity) / COVERAGE_POINTS
        return self._quantizer.estimate_cosines(quantized_query, rows) + weight_per_point * lexical_points

    def sum_lexical_points(self, query: CompiledQuery, mask: Mask | None) -> tuple[Ints, Ints]:
        """Return the allowed row of every posting of the query, and the first-phase lexical points of every row.

        Unlike the full score, the points count each term at its highest weight, whatever its sense.
        """
        points_tables = _get_points_tables()
        row_arrays, point_bytes = [], []
        for concept_index, concept in enumerate(query.concepts):
            concept_points = COVERAGE_POINTS * query.concept_weights[concept_index]
            head_terms = query.head_terms if concept_index == query.translation.head_index else {}
            for term_id, (term_weight, rows, payloads) in concept.postings.items():
                head_points = round(HEAD_POINTS * head_terms[term_id]) if term_id in head_terms else 0
                points_table = points_tables[round(concept_points * term_weight), head_points]
                row_arrays.append(rows)
                point_bytes.append(payloads.tobytes().translate(points_table))
        posting_rows = np.concatenate(row_arrays, dtype=np.intp) if row_arrays else np.empty(0, np.intp)
        posting_points = np.frombuffer(b"".join(point_bytes), np.uint8)
        if mask is not None:
            allowed_postings = mask.take(posting_rows).nonzero()[0]
            posting_rows, posting_points = posting_rows.take(allowed_postings), posting_points.take(allowed_postings)
        points_by_row = np.zeros(len(self._store), np.uint16)
        np.add.at(points_by_row, posting_rows, posting_points.astype(np.uint16))
        return posting_rows, points_by_row


def sort_by_score(scores: Floats) -> Ints:
    """Return indexes by descending score along the last axis. Ties keep their order."""
    return (-scores.round(TIE_DECIMALS)).argsort(kind="stable")


def _sum_parts(parts: dict[str, Floats]) -> Floats:
    return reduce(np.add, parts.values()) / PERFECT_SCORE


@cache
def _get_points_tables() -> Ints:
    """Return the points by [term points, head points, payload], for `bytes.translate`, which is faster than `take`."""
    impact_points = np.outer(np.arange(COVERAGE_POINTS + 1), IMPACT_BY_PAYLOAD).round().astype(np.uint8)
    head_points = np.outer(np.arange(HEAD_POINTS + 1), IS_HEAD_BY_PAYLOAD).astype(np.uint8)
    return impact_points[:, None] + head_points
