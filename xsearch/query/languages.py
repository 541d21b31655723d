"""The languages of an index: each one's student, rules and lexicon."""

from collections.abc import Sequence

from xsearch.analysis.language import ENGLISH, ENGLISH_CODE
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, Student, find_students
from xsearch.index.directory import IndexDirectory
from xsearch.index.manifest import Manifest
from xsearch.lexicon.lexicon import Lexicon


class IndexLanguages:
    def __init__(self, directory: IndexDirectory, manifest: Manifest, students: Sequence[Student]) -> None:
        """`students` override the students in `directory`, which in turn override the bundled ones."""
        space = manifest.space
        for student in students:
            space.require_compatible(student.name, student.space)
        given_students = {student.language: student for student in students}
        codes = [*manifest.languages, *given_students] if manifest.languages else None
        # In ascending order of precedence.
        self._candidates = [
            *find_students(BUNDLED_STUDENTS_DIRECTORY, language_codes=codes).values(),
            *find_students(directory.students_path, language_codes=codes).values(),
            *given_students.values(),
        ]
        # A student that is compatible with the index overrides an incompatible one. An incompatible student raises
        # an error only when a query needs it.
        compatible_last = sorted(self._candidates, key=lambda student: space.is_compatible(student.space))
        self.students = {student.language: student for student in compatible_last}
        self.rules = {ENGLISH_CODE: ENGLISH} | {
            code: self._select_lexicon_student(code).rules for code in self.students
        }

    def load_lexicon(self, code: str) -> Lexicon:
        student = self._select_lexicon_student(code)
        return student.lexicon if student.has_lexicon else Lexicon.create_empty()

    def _select_lexicon_student(self, code: str) -> Student:
        """A lexicon is independent of the embedding space, so a student without one uses that of one it overrides."""
        students = (student for student in reversed(self._candidates) if student.language == code)
        return next((student for student in students if student.has_lexicon), self.students[code])
