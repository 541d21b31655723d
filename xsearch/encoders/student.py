"""Load and save students. A student encodes one language into a teacher's space, and usually has a lexicon."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from xsearch.analysis.language import Language, load_language, parse_language
from xsearch.analysis.tokenizer import split_words
from xsearch.encoders.space import EmbeddingSpace
from xsearch.encoders.static import StaticEmbeddingTable
from xsearch.lexicon.lexicon import Lexicon
from xsearch.util.arrays import Floats
from xsearch.util.errors import XSearchError
from xsearch.util.files import compute_file_checksum, read_manifest, verify_file, write_atomically, write_manifest

if TYPE_CHECKING:
    from xsearch.encoders.transformer import TransformerEncoder

FORMAT_VERSION = 1
MANIFEST_FILE = "student.json"
TABLE_FILE = "table.safetensors"
LEXICON_FILE = "lexicon.safetensors"
RULES_FILE = "rules.toml"
# In a subdirectory, apart from the top-level files that sentence-transformers loads as the model and its weights.
MODEL_FILE = "onnx/model_int8.onnx"
TOKENIZER_FILE = "onnx/tokenizer.json"
BUNDLED_STUDENTS_DIRECTORY = Path(__file__).parent.parent / "students"
# Appended to the error message for a corrupt or incompatible file.
_RECOVERY_HINT = "Train or install the student again."


class Student(ABC):
    """An encoder for one language. Its data files are loaded, and their checksums verified, on first use."""

    def __init__(self, directory: Path, language_code: str, space: EmbeddingSpace, checksums: dict[str, str]) -> None:
        self.directory = directory
        self.name = str(directory)
        self.language = language_code
        self.space = space
        self._checksums = checksums

    @staticmethod
    def open(directory: str | Path) -> "Student":
        """Open the static or transformer student in `directory`."""
        manifest_path = Path(directory, MANIFEST_FILE)
        if not manifest_path.is_file():
            raise XSearchError(f"{directory} is not a student: it has no {MANIFEST_FILE}. `xsearch distill` makes one.")
        manifest = read_manifest(manifest_path, FORMAT_VERSION, _RECOVERY_HINT)
        checksums = manifest["checksums"]
        student_class = StaticStudent if TABLE_FILE in checksums else TransformerStudent
        space = EmbeddingSpace.from_dict(manifest["space"])
        return student_class(Path(directory), manifest["language"], space, checksums)

    @staticmethod
    def bundled(code: str) -> "Student":
        """Open the student that ships with xsearch for the language `code`."""
        return Student.open(BUNDLED_STUDENTS_DIRECTORY / code)

    @staticmethod
    def save(directory: Path, language_code: str, space: EmbeddingSpace, files: dict[str, bytes]) -> "Student":
        """Write `files`, keyed by relative path, and a manifest to `directory`, and open the student."""
        for name, data in files.items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
        checksums = {name: compute_file_checksum(directory / name) for name in files}
        manifest = {"language": language_code, "space": space.to_dict(), "checksums": checksums}
        write_manifest(directory / MANIFEST_FILE, FORMAT_VERSION, manifest)
        return Student.open(directory)

    def encode(self, texts: str | Sequence[str]) -> Floats:
        """Return one unit vector in the teacher's space for each of `texts`, which are in the student's language.

        As in sentence-transformers, the shape is (dimension,) for a single string, and otherwise (texts, dimension).
        """
        return self._encode_texts([texts])[0] if isinstance(texts, str) else self._encode_texts(list(texts))

    @abstractmethod
    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        """Return unit vectors of shape (len(texts), dimension)."""

    @property
    def has_lexicon(self) -> bool:
        return LEXICON_FILE in self._checksums

    @cached_property
    def lexicon(self) -> Lexicon:
        lexicon = Lexicon.load(self._verify_file(LEXICON_FILE))
        bundled_directory = BUNDLED_STUDENTS_DIRECTORY / self.language
        # A lexicon from version 0.1.0 would suggest offensive words, and no diacritics.
        if not len(lexicon.spellings) and self.directory != bundled_directory and bundled_directory.is_dir():
            return lexicon.with_suggestion_data(Student.open(bundled_directory).lexicon)
        return lexicon

    @property
    def rules_text(self) -> str | None:
        """The rules file that the student was trained with, unless it uses the bundled rules."""
        return self._verify_file(RULES_FILE).read_text("utf-8") if RULES_FILE in self._checksums else None

    @cached_property
    def rules(self) -> Language:
        rules_text = self.rules_text
        return load_language(self.language) if rules_text is None else parse_language(self.language, rules_text)

    def verify(self) -> None:
        """Raise `XSearchError` if any file does not match its checksum in the manifest."""
        for name in self._checksums:
            self._verify_file(name)

    def _verify_file(self, name: str) -> Path:
        """Verify the checksum of the file `name`, and return its path."""
        path = self.directory / name
        verify_file(path, self._checksums[name], _RECOVERY_HINT)
        return path


class StaticStudent(Student):
    @cached_property
    def table(self) -> StaticEmbeddingTable:
        return StaticEmbeddingTable.load(self._verify_file(TABLE_FILE))

    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        return self.table.encode([split_words(text, self.rules) for text in texts])


class TransformerStudent(Student):
    @cached_property
    def transformer(self) -> "TransformerEncoder":
        # Imported lazily, because `tokenizers` is slow to import and a static student does not need it.
        from xsearch.encoders.teacher import Teacher

        model = self._verify_file(MODEL_FILE).read_bytes()
        tokenizer = self._verify_file(TOKENIZER_FILE).read_bytes()
        return Teacher(self.space, model, tokenizer).open_on_cpu()

    def _encode_texts(self, texts: Sequence[str]) -> Floats:
        return self.transformer.encode(texts)


def find_students(*directories: Path, language_codes: Container[str] | None = None) -> dict[str, Student]:
    """Return the students in the non-hidden subdirectories of `directories`, by language code.

    With `language_codes`, only the students of those languages are returned.
    If several students have the same language, the one from the later directory takes precedence.
    """
    students = {}
    for directory in directories:
        for manifest_path in sorted(directory.glob(f"[!.]*/{MANIFEST_FILE}")):
            student = Student.open(manifest_path.parent)
            if language_codes is None or student.language in language_codes:
                students[student.language] = student
    return students


def load_student(name: str | Path, language_code: str | None = None) -> Student:
    """Load `name`: a student's directory, or any sentence-transformers model as the student for `language_code`."""
    if Path(name, MANIFEST_FILE).is_file():
        return Student.open(name)
    from xsearch.encoders.external_student import load_external_student

    return load_external_student(str(name), language_code)
