"""Compare a student with its teacher on semantic textual similarity (STS) and on bitext retrieval.

The field names of the dataclasses are keys of `xsearch bench sts --json` and `xsearch bench bitext --json`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xsearch.analysis.language import AUTO_LANGUAGE, ENGLISH_CODE, load_language
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.space import UNKNOWN_TEACHER
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, Student, find_students, load_student
from xsearch.encoders.teacher import DEFAULT_TEACHER
from xsearch.evaluation.metrics import (
    compute_pearson_correlation,
    compute_retrieval_accuracy,
    compute_spearman_correlation,
)
from xsearch.readers.sources import SourceSpec
from xsearch.readers.table import Table
from xsearch.util.arrays import Floats
from xsearch.util.errors import XSearchError

_AZERBAIJANI_SETS = ("STSBenchmark", "biosses-sts", "sickr-sts", "sts12-sts", "sts13-sts", "sts15-sts", "sts16-sts")
# The data sets on the published students' model cards. `across=yes` means that the second sentence is English.
DEFAULT_STS_SOURCES = {
    "nl": ["hf:PhilipMay/stsb_multi_mt,config=nl", "hf:mteb/sts17-crosslingual-sts,config=nl-en,across=yes"],
    "az": [f"hf:LocalDoc/Azerbaijani-{name},split=train" for name in _AZERBAIJANI_SETS],
}
# If any gold score of a data set exceeds 1, its scale is taken to be 0 to this value.
MAX_STS_SCORE = 5
# The student and the teacher tie on a pair if their absolute errors differ by less than this.
TIE_TOLERANCE = 0.01
CROSS_LINGUAL_SUFFIX = ", across"

type EncodeFunction = Callable[[Sequence[str]], Floats]


class EncoderPair(NamedTuple):
    language: str  # the student's language code
    encode_with_student: EncodeFunction
    encode_with_teacher: EncodeFunction


@dataclass(frozen=True)
class StsResult:
    data: str
    pairs: int
    model: str
    spearman: float  # times 100
    pearson: float  # times 100
    mean_absolute_error: float  # between the cosine and the gold score, scaled to the range 0 to 1
    # The fractions of pairs on which the student's error is lower than, higher than and tied with the teacher's.
    better: float | None = None
    worse: float | None = None
    level: float | None = None


@dataclass(frozen=True)
class BitextResult:
    """Accuracies are percentages."""

    data: str
    pairs: int
    model: str
    to_english: float
    from_english: float
    accuracy: float  # the mean of both directions


def load_encoder_pair(student_names: Sequence[str], lang: str, teacher_name: str | None) -> EncoderPair:
    """Load the one named student, or else the bundled student for `lang`, and its teacher."""
    student = _load_single_student(student_names, lang)
    if not teacher_name:
        is_teacher_unknown = student.space.teacher_name == UNKNOWN_TEACHER
        teacher_name = DEFAULT_TEACHER if is_teacher_unknown else student.space.teacher_name
    teacher = load_teacher(teacher_name)
    if not teacher.space.is_compatible(student.space):
        raise XSearchError(
            f"The student {student.name} is not in the space of {teacher.space.teacher_name}. Name its --teacher."
        )
    encode_with_teacher = partial(teacher.open_on_cpu().encode, prompt=teacher.space.query_prompt)
    return EncoderPair(student.language, student.encode, encode_with_teacher)


def _load_single_student(student_names: Sequence[str], lang: str) -> Student:
    if len(student_names) == 1:
        return load_student(student_names[0], None if lang == AUTO_LANGUAGE else lang)
    bundled_languages = find_students(BUNDLED_STUDENTS_DIRECTORY)
    if student_names or lang not in bundled_languages:
        raise XSearchError(f"Give one --student, or --lang {' or '.join(bundled_languages)} for a bundled one.")
    return Student.bundled(lang)


def measure_sts(sources: Sequence[str], encoders: EncoderPair) -> list[StsResult]:
    """Return a student row and a teacher row for each source, followed by their means if there are several sources."""
    results = []
    for source in sources:
        results += _measure_sts_source(SourceSpec.parse(source, ("english", "across")), encoders)
    if len(sources) > 1:
        results += [_average_sts_results(results, model) for model in ("student", "teacher")]
    return results


def _measure_sts_source(source: SourceSpec, encoders: EncoderPair) -> list[StsResult]:
    """Measure one data set. Its option `english=FILE` gives the same pairs in English, and adds cross-lingual rows."""
    first_sentences, second_sentences, gold_scores = _parse_scored_pairs(source.read("test"))
    variants = [(source.label, second_sentences, source.options.get("across") == "yes")]
    if "english" in source.options:
        english_path = source.options["english"]
        _, english_sentences, english_scores = _parse_scored_pairs(SourceSpec(english_path, {}).read())
        if not np.array_equal(gold_scores, english_scores):
            raise XSearchError(f"{english_path} must hold the pairs of {source.label}, in their order.")
        variants.append((source.label + CROSS_LINGUAL_SUFFIX, english_sentences, True))

    _, encode_with_student, encode_with_teacher = encoders
    results = []
    for label, sentences, is_english in variants:
        # As in a search, where it encodes the catalog, the teacher encodes the English side.
        encode_second = encode_with_teacher if is_english else encode_with_student
        student_cosines = (encode_with_student(first_sentences) * encode_second(sentences)).sum(axis=1)
        teacher_cosines = (encode_with_teacher(first_sentences) * encode_with_teacher(sentences)).sum(axis=1)
        results += _compare_cosines(label, student_cosines, teacher_cosines, gold_scores)
    return results


def _parse_scored_pairs(table: Table) -> tuple[list[str], list[str], Floats]:
    """Return the first sentences, the second sentences and the gold scores, scaled to the range 0 to 1."""
    first_sentences = table.get_texts(table.require_column("sentence1"))
    second_sentences = table.get_texts(table.require_column("sentence2"))
    score_column = table.require_column("score", "similarity_score", "scaled_score", "label")
    try:
        scores = np.array([text.replace(",", ".") for text in table.get_texts(score_column)], float)
    except ValueError:
        raise XSearchError(f'{table.name}: every "{score_column}" must be a number.') from None
    if len(scores) < 2:
        raise XSearchError(f"{table.name} needs at least two pairs.")
    return first_sentences, second_sentences, scores / (MAX_STS_SCORE if scores.max() > 1 else 1)


def _compare_cosines(
    label: str, student_cosines: Floats, teacher_cosines: Floats, gold_scores: Floats
) -> list[StsResult]:
    error_reductions = abs(teacher_cosines - gold_scores) - abs(student_cosines - gold_scores)
    student_result = replace(
        _score_cosines(label, "student", student_cosines, gold_scores),
        better=round(float((error_reductions >= TIE_TOLERANCE).mean()), 4),
        worse=round(float((error_reductions <= -TIE_TOLERANCE).mean()), 4),
        level=round(float((abs(error_reductions) < TIE_TOLERANCE).mean()), 4),
    )
    return [student_result, _score_cosines(label, "teacher", teacher_cosines, gold_scores)]


def _score_cosines(label: str, model: str, cosines: Floats, gold_scores: Floats) -> StsResult:
    return StsResult(
        data=label,
        pairs=len(gold_scores),
        model=model,
        spearman=round(100 * compute_spearman_correlation(cosines, gold_scores), 2),
        pearson=round(100 * compute_pearson_correlation(cosines, gold_scores), 2),
        mean_absolute_error=round(float(abs(cosines - gold_scores).mean()), 4),
    )


def _average_sts_results(results: list[StsResult], model: str) -> StsResult:
    """Return the unweighted mean of the rows of `model`, except those that the `english` option added."""
    rows = [result for result in results if result.model == model and not result.data.endswith(CROSS_LINGUAL_SUFFIX)]
    means = np.mean([(row.spearman, row.pearson, row.mean_absolute_error) for row in rows], axis=0)
    return StsResult("mean", sum(row.pairs for row in rows), model, *means.round(4).tolist())


def measure_bitext(sources: Sequence[str], encoders: EncoderPair) -> list[BitextResult]:
    """Measure how often a sentence's nearest neighbor is its translation. The teacher encodes the English side."""
    code, encode_with_student, encode_with_teacher = encoders
    results = []
    for source in map(SourceSpec.parse, sources):
        table = source.read("test")
        english_column = table.require_column(ENGLISH_CODE, "english", "translation.en")
        foreign_column = table.require_column(code, load_language(code).name, f"translation.{code}", "non_english")
        english_sentences, foreign_sentences = table.get_texts(english_column), table.get_texts(foreign_column)
        if not english_sentences:
            raise XSearchError(f"{table.name} has no pairs.")
        english_vectors = encode_with_teacher(english_sentences)
        for model, encode in (("student", encode_with_student), ("teacher", encode_with_teacher)):
            foreign_vectors = encode(foreign_sentences)
            to_english = 100 * compute_retrieval_accuracy(foreign_vectors, english_vectors)
            from_english = 100 * compute_retrieval_accuracy(english_vectors, foreign_vectors)
            accuracies = [round(value, 2) for value in (to_english, from_english, (to_english + from_english) / 2)]
            results.append(BitextResult(source.label, len(table), model, *accuracies))
    return results
