"""Decide whether the best product is what a query asks for, when no product has all of the query's words."""

import math
from operator import mul
from typing import NamedTuple

from xsearch.search.compiled_query import CompiledQuery
from xsearch.search.scorer import ScoredRows


class KindRelation(NamedTuple):
    """How a product's type relates to the one that a query names. If either has none, all flags are false."""

    is_named_kind: bool = False
    is_related_kind: bool = False  # a parent or a sibling of the named type
    is_other_kind: bool = False


class ConfidenceFeatures(NamedTuple):
    similarity: float  # of the best product to the query
    coverage: float  # counting the terms that no product has
    head_coverage: float
    translation_confidence: float
    log_concept_count: float
    # The fields of `KindRelation`:
    is_named_kind: float
    is_related_kind: float
    is_other_kind: float


# A logistic regression for "the catalog has it". benchmarks/fit_confidence.py fits its weights.
FEATURE_WEIGHTS = ConfidenceFeatures(
    similarity=5.85,
    coverage=2.78,
    head_coverage=1.6,
    translation_confidence=4.79,
    log_concept_count=2.37,
    is_named_kind=1.84,
    is_related_kind=1.12,
    is_other_kind=-0.49,
)
INTERCEPT = -10.77
HIGH_COVERAGE = 0.8
# A query is random input if it has at least this many concepts, and all but the first are at most this long.
MIN_RANDOM_INPUT_CONCEPTS = 4
MAX_RANDOM_INPUT_WORD_LENGTH = 2


def is_confident(query: CompiledQuery, features: ConfidenceFeatures) -> bool:
    # Single letters and digits match something in any catalog.
    if features.coverage < HIGH_COVERAGE and _is_random_input(query):
        return False
    return INTERCEPT + sum(map(mul, FEATURE_WEIGHTS, features)) >= 0


def _is_random_input(query: CompiledQuery) -> bool:
    concepts = query.translation.concepts
    return len(concepts) >= MIN_RANDOM_INPUT_CONCEPTS and all(
        len(concept.surface_form) <= MAX_RANDOM_INPUT_WORD_LENGTH for concept in concepts[1:]
    )


def compute_features(query: CompiledQuery, scored: ScoredRows, relation: KindRelation) -> ConfidenceFeatures:
    """Return the features of the best row in `scored`. `query` must have a concept."""
    row_index = scored.order.item(0)
    concept_coverage = scored.concept_coverage[:, row_index].tolist()
    total_weight = coverage = confidence = 0.0
    for index, (concept, compiled) in enumerate(zip(query.translation.concepts, query.concepts, strict=True)):
        if concept.is_exclusion and compiled.negated_term_ids and not compiled.weight:
            concept_coverage[index] = 1.0  # Any product of another brand satisfies `no burton`.
        total_weight += compiled.full_weight
        coverage += compiled.full_weight * math.sqrt(concept_coverage[index])
        confidence += compiled.full_weight * concept.confidence
    return ConfidenceFeatures(
        scored.similarities.item(row_index),
        coverage / total_weight,
        concept_coverage[query.translation.head_index or 0],
        confidence / total_weight,
        math.log(len(query.concepts)),
        *relation,
    )
