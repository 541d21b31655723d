"""Use a third-party sentence-transformers model as a student."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xsearch.analysis.language import ENGLISH_CODE, list_language_codes, load_language
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.space import UNKNOWN_TEACHER
from xsearch.encoders.student import Student
from xsearch.encoders.teacher import Teacher
from xsearch.util.arrays import Floats
from xsearch.util.errors import XSearchError


class ExternalStudent(Student):
    """A model that does not record its teacher's embedding space.

    Its space is identified by its vectors for the probe sentences: their translations into the student's language
    if there are any, and otherwise the English sentences.
    """

    def __init__(self, name: str, language_code: str, model: Teacher) -> None:
        self._encoder = model.open_on_cpu()
        self._prompt = model.space.query_prompt
        probe_sentences = load_language(language_code).probe_sentences or load_language(ENGLISH_CODE).probe_sentences
        probe_vectors = self.encode(probe_sentences).tolist()
        space = replace(model.space, teacher_name=UNKNOWN_TEACHER, teacher_revision="", probe_vectors=probe_vectors)
        super().__init__(Path(name), language_code, space, checksums={})

    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        return self._encoder.encode(texts, self._prompt)


def load_external_student(name: str, language_code: str | None) -> Student:
    """Load the model `name`, a hub name or a directory. If `language_code` is None, it is inferred from `name`."""
    if language_code is None:
        language_code = _infer_language_code(name)
    model = load_teacher(name)
    if language_code is None:
        raise XSearchError(f"The name of the student {name} does not tell its language. Give it with --lang.")
    return ExternalStudent(name, language_code, model)


def _infer_language_code(model_name: str) -> str | None:
    """Return the non-English language whose code or name is a word of `model_name`, if there is exactly one."""
    words = set(re.split(r"[^a-z]+", Path(model_name).name.lower()))
    foreign_codes = [code for code in list_language_codes() if code != ENGLISH_CODE]
    matching_codes = [code for code in foreign_codes if words & {code, load_language(code).name.lower()}]
    return matching_codes[0] if len(matching_codes) == 1 else None
