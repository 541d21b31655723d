"""Identify a teacher's embedding space by its vectors for a fixed set of probe sentences."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from xsearch.analysis.language import ENGLISH
from xsearch.util.arrays import Floats, normalize_rows
from xsearch.util.errors import XSearchError

# Part of the stored formats: indexes and students store one vector per sentence, in this order.
PROBE_SENTENCES = ENGLISH.probe_sentences
# The `teacher_name` of an external student's space.
UNKNOWN_TEACHER = "an unknown teacher"
# The minimum `measure_probe_similarity` of two compatible spaces. The int8, float16 and float32 versions of one
# teacher score above 0.98, and different models of one family below 0.7.
MIN_TEACHER_SIMILARITY = 0.95
# Lower, because an external student only approximates its teacher, and encodes translations of the probe sentences.
MIN_EXTERNAL_STUDENT_SIMILARITY = 0.7


@dataclass(frozen=True)
class EmbeddingSpace:
    teacher_name: str
    pooling: str
    query_prompt: str
    product_prompt: str
    probe_vectors: list[list[float]] = field(repr=False)
    # The commit hash of a teacher from the model hub. It is empty for a directory, and in older indexes and students.
    teacher_revision: str = ""

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "EmbeddingSpace":
        return cls(
            teacher_name=data["teacher"],
            pooling=data["pooling"],
            query_prompt=data["query_prompt"],
            product_prompt=data["product_prompt"],
            probe_vectors=data["probes"],
            teacher_revision=data.get("revision", ""),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return a JSON-serializable dict. Its keys are part of the stored formats of indexes and students."""
        return {
            "teacher": self.teacher_name,
            "revision": self.teacher_revision,
            "pooling": self.pooling,
            "query_prompt": self.query_prompt,
            "product_prompt": self.product_prompt,
            "probes": self.probe_vectors,
        }

    @property
    def prompts(self) -> tuple[str, str]:
        return self.query_prompt, self.product_prompt

    @property
    def dimension(self) -> int:
        return len(self.probe_vectors[0])

    @cached_property
    def baseline_similarity(self) -> float:
        """The mean cosine similarity of unrelated texts: about 0.05 for MiniLM, but 0.75 for E5."""
        cosines = np.array(self.probe_vectors) @ np.array(self.probe_vectors).T
        return float(cosines[np.triu_indices(len(cosines), 1)].mean())

    def normalize_similarity(self, cosines: Any) -> Any:
        """Map the cosine of unrelated texts to 0 and keep 1, so that the same thresholds suit every teacher."""
        return (cosines - self.baseline_similarity) / (1 - self.baseline_similarity)

    def measure_probe_error(self, vectors: Floats) -> float:
        """Return the mean cosine distance of `vectors` from the probe vectors, relative to the distance among those."""
        probes = normalize_rows(np.array(self.probe_vectors))
        if vectors.shape != probes.shape:
            return math.inf
        distance = 1 - np.vecdot(probes, normalize_rows(vectors)).mean()
        pairwise_distance = 1 - (probes @ probes.T).mean()
        return float(distance / pairwise_distance)

    def measure_probe_similarity(self, other: "EmbeddingSpace") -> float:
        """Return the mean cosine between the two spaces' corresponding probe vectors, or 0 if dimensions differ."""
        if self.dimension != other.dimension:
            return 0.0
        cosines = (self._center_probe_vectors() * other._center_probe_vectors()).sum(axis=1)
        return float(cosines.mean())

    def _center_probe_vectors(self) -> Floats:
        """Subtract the mean and normalize, because some models give all texts vectors of nearly the same direction."""
        probes = np.array(self.probe_vectors)
        return normalize_rows(probes - probes.mean(axis=0))

    def is_compatible(self, other: "EmbeddingSpace") -> bool:
        """Return whether vectors of the two spaces are comparable, even if their teachers' names differ."""
        has_external_student = UNKNOWN_TEACHER in (self.teacher_name, other.teacher_name)
        min_similarity = MIN_EXTERNAL_STUDENT_SIMILARITY if has_external_student else MIN_TEACHER_SIMILARITY
        return self.measure_probe_similarity(other) >= min_similarity

    def _describe_version(self) -> str:
        return f"{self.pooling} pooling, {self.dimension} dimensions and revision {self.teacher_revision or 'unknown'}"

    def require_compatible(self, student_name: str, student_space: "EmbeddingSpace") -> None:
        """Raise `XSearchError` unless `student_space` is compatible with this space, which is an index's."""
        if self.is_compatible(student_space):
            return
        student_teacher = student_space.teacher_name
        if student_teacher == self.teacher_name:
            raise XSearchError(
                f"The student {student_name} and the index were made with different versions of {student_teacher}: the "
                f"student with {student_space._describe_version()}, and the index with {self._describe_version()}. "
                f"Build the index again with --teacher {student_teacher}, or train students with `xsearch distill`."
            )
        suggested_teacher = "its teacher" if student_teacher == UNKNOWN_TEACHER else student_teacher
        raise XSearchError(
            f"The student {student_name} is in the space of {student_teacher} ({student_space.dimension} dimensions), "
            f"but the index is in the space of {self.teacher_name} ({self.dimension} dimensions). Train students for "
            f"this index with `xsearch distill`, or build it with --teacher set to {suggested_teacher}."
        )
