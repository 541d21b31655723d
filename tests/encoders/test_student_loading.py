"""Loading bundled and external students."""

import pytest
from conftest import run_cli_json, run_failing_cli
from sample_models import E5_MODEL

from xsearch import Student
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY


def test_external_student_in_an_incompatible_space_is_rejected(example_index_path):
    message = run_failing_cli("query", "rok", "--lang", "nl", "--student", E5_MODEL, "--index", example_index_path)
    assert "is in the space of an unknown teacher" in message


def test_external_student_without_a_language_is_rejected(example_index_path):
    message = run_failing_cli("query", "rok", "--student", E5_MODEL, "--index", example_index_path)
    assert "does not tell its language" in message


@pytest.mark.parametrize("language_code", ["nl", "az"])
def test_bundled_student_has_valid_checksums_a_license_and_a_bounded_size(language_code, example_index_path):
    directory = BUNDLED_STUDENTS_DIRECTORY / language_code
    assert sum(path.stat().st_size for path in directory.iterdir()) <= 25_000_000
    assert "CC BY-SA 4.0" in (directory / "README.md").read_text("utf-8")
    assert language_code in run_cli_json("info", "--verify", "--index", example_index_path)["languages"]


def test_single_string_gives_one_vector_as_in_sentence_transformers():
    student = Student.bundled("nl")
    assert student.encode("rode fiets").tolist() == student.encode(["rode fiets", "mok"])[0].tolist()
    assert student.encode("").shape == (student.space.dimension,)
    assert student.encode([]).shape == (0, student.space.dimension)
