"""Build the evaluation sets, and score a student on them."""

from dataclasses import dataclass
from importlib import resources

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distill.corpus import Corpus, count_words, normalize_texts
from distill.targets import TargetEncoder
from xsearch.analysis.language import ENGLISH_CODE, Language
from xsearch.analysis.tokenizer import split_words
from xsearch.encoders.student import Student
from xsearch.evaluation.metrics import compute_retrieval_accuracy
from xsearch.lexicon.lexicon import Lexicon
from xsearch.readers.reader import read_table

# `xsearch.evaluation.queries` also has this path, but it imports FAISS, whose OpenMP runtime is reported to conflict
# with torch's on macOS.
BUNDLED_QUERIES = resources.files("xsearch.evaluation") / "queries.tsv"

ELIGIBLE_PAIRS_PER_HELD_OUT_PAIR = 10
MIN_HELD_OUT_PAIRS = 20
MAX_HELD_OUT_PAIRS = 500
MAX_HELD_OUT_WORDS = 12
# Rounding alone can lower a mean cosine similarity by this much, so such a drop is not a regression.
COSINE_TOLERANCE = 0.001


@dataclass(frozen=True)
class EvaluationMetrics:
    pair_count: int
    # The mean cosine similarity between the student's embedding of a foreign text and the teacher's of its translation.
    cosine: float
    # The fraction of foreign texts whose nearest teacher embedding is that of their translation.
    accuracy: float


def split_held_out(corpus: Corpus, min_words: int, seed: int) -> tuple[Corpus, Corpus]:
    """Split `corpus` into a training set and a held-out set, which is empty if too few pairs are eligible.

    Only phrases of at least `min_words` English words are held out, so that the lexicon loses no term.
    """
    word_counts = count_words(corpus.table["english"])
    has_translation = np.asarray(pc.not_equal(corpus.table["foreign"], ""))
    eligible_rows = np.flatnonzero((word_counts >= min_words) & (word_counts <= MAX_HELD_OUT_WORDS) & has_translation)
    held_out_count = min(MAX_HELD_OUT_PAIRS, len(eligible_rows) // ELIGIBLE_PAIRS_PER_HELD_OUT_PAIR)
    if held_out_count < MIN_HELD_OUT_PAIRS:
        return corpus, Corpus.from_rows([])
    held_out = corpus.take_rows(np.random.default_rng(seed).choice(eligible_rows, held_out_count, replace=False))
    held_out_texts = normalize_texts(held_out.table["english"]).combine_chunks()
    is_held_out = pc.is_in(normalize_texts(corpus.table["english"]), held_out_texts)
    return corpus.filter_rows(pc.invert(is_held_out)), held_out


def load_unseen_queries(language: Language, training_corpus: Corpus, previous_lexicon: Lexicon | None) -> Corpus:
    """Return the bundled shop queries that are neither a text of `training_corpus` nor a key of `previous_lexicon`."""
    with resources.as_file(BUNDLED_QUERIES) as path:
        table = read_table(path)
    if language.code not in table.data.column_names:
        return Corpus.from_rows([])

    def is_lexicon_key(text: str) -> bool:
        return bool(previous_lexicon and previous_lexicon.get_translations("".join(split_words(text, language))))

    rows = zip(table.get_texts(ENGLISH_CODE), table.get_texts(language.code), strict=True)
    queries = Corpus.from_rows((english, foreign, 1) for english, foreign in rows if not is_lexicon_key(foreign))
    query_texts = normalize_texts(queries.table["foreign"]).combine_chunks()
    training_texts = normalize_texts(training_corpus.table["foreign"])
    overlap = training_texts.filter(pc.is_in(training_texts, query_texts))
    # The empty slice supplies the type when `overlap` has no chunks.
    seen_texts = pa.concat_arrays([query_texts[:0], *overlap.chunks])
    return queries.filter_rows(pc.invert(pc.is_in(query_texts, seen_texts)))


def evaluate_student(
    student: Student, evaluation_sets: dict[str, Corpus], target_encoder: TargetEncoder
) -> dict[str, EvaluationMetrics]:
    """Return the score of `student` on each evaluation set, by the set's name."""
    scores = {}
    for name, corpus in evaluation_sets.items():
        embeddings = student.encode(corpus.get_texts("foreign"))
        targets = target_encoder.encode_texts(corpus.get_texts("english")).astype(np.float32)
        mean_cosine = float((embeddings * targets).sum(axis=1).mean())
        scores[name] = EvaluationMetrics(len(corpus), mean_cosine, compute_retrieval_accuracy(embeddings, targets))
    return scores


def has_regression(baseline_scores: dict[str, EvaluationMetrics], scores: dict[str, EvaluationMetrics]) -> bool:
    """Return whether the mean cosine similarity is below the baseline's, or NaN, on any evaluation set."""
    return not all(
        scores[name].cosine >= baseline.cosine - COSINE_TOLERANCE for name, baseline in baseline_scores.items()
    )


def format_score(set_name: str, score: EvaluationMetrics, baseline: EvaluationMetrics | None) -> str:
    cosine, accuracy = f"{score.cosine:.3f}", f"{score.accuracy:.1%}"
    if baseline:
        cosine = f"{baseline.cosine:.3f} before, {cosine} after"
        accuracy = f"{baseline.accuracy:.1%} before, {accuracy} after"
    return f"On {score.pair_count:,} unseen {set_name}: cosine to the teacher {cosine}; top-1 accuracy {accuracy}."
