"""User-defined translations of an index. They are stored outside the generations, so reindexing keeps them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xsearch.analysis.language import ENGLISH, ENGLISH_CODE, Language, list_language_codes, load_language
from xsearch.analysis.normalizer import fold_text, keep_alphanumeric
from xsearch.analysis.tokenizer import split_words
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, find_students
from xsearch.index.directory import IndexDirectory
from xsearch.lexicon.lexicon import Translations
from xsearch.util.errors import XSearchError
from xsearch.util.files import read_manifest, write_manifest

FORMAT_VERSION = 1
MAX_TERM_WORDS = 4
# In characters, for both the term and its translation.
MAX_TEXT_LENGTH = 200
# The weight of each alternative translation, relative to the one before it.
ALTERNATIVE_WEIGHT_DECAY = 0.8
ANY_LANGUAGE = "auto"
LOCK_FILE = "glossary.lock"
REPAIR_HINT = "Restore it from a backup, or delete it and import the terms again; `xsearch glossary` edits it."


@dataclass(frozen=True)
class Entry:
    term: str
    english: str  # alternatives are separated by `|`
    lang: str = ANY_LANGUAGE

    def __post_init__(self) -> None:
        if max(len(self.term), len(self.english)) > MAX_TEXT_LENGTH or len(self.term.split()) > MAX_TERM_WORDS:
            raise XSearchError(
                f"A glossary term has at most {MAX_TERM_WORDS} words, and a text {MAX_TEXT_LENGTH} characters."
            )
        if not (self.compute_key(self.lang) and self.translations):
            raise XSearchError(f'"{self.term}" means "{self.english}": both need at least one letter or digit.')

    @classmethod
    def from_dict(cls, stored: dict[str, str]) -> "Entry":
        return cls(term=stored["term"], english=stored["english"], lang=stored["lang"])

    def to_dict(self) -> dict[str, str]:
        """Return the stored form. Its keys are part of the format of glossary.json and must not change."""
        return {"term": self.term, "english": self.english, "lang": self.lang}

    def compute_key(self, language_code: str) -> str:
        """Return the term as a lookup key, normalized by the rules of the language `language_code`."""
        if language_code == ANY_LANGUAGE:
            # Only a language whose alphabet has the term's letters folds them to ASCII, and ASCII sorts first.
            return min(self.compute_key(code) for code in list_language_codes())
        return keep_alphanumeric(fold_text(self.term, load_language(language_code)))

    @property
    def translations(self) -> Translations:
        """The normalized English alternatives and their weights."""
        phrases = [" ".join(split_words(alternative, ENGLISH)) for alternative in self.english.split("|")]
        return {phrase: ALTERNATIVE_WEIGHT_DECAY**rank for rank, phrase in enumerate(filter(None, phrases))}


class GlossaryTranslations(dict[str, Translations]):
    """One language's translations by lookup key."""

    def __init__(self, entries: Iterable[Entry], language: Language) -> None:
        entry_by_key = {keep_alphanumeric(fold_text(entry.term, language)): entry for entry in entries}
        super().__init__({key: entry.translations for key, entry in entry_by_key.items()})
        self.term_by_key = {key: entry.term for key, entry in entry_by_key.items()}


class Glossary:
    def __init__(self, index: str | Path | None = None) -> None:
        self._directory = IndexDirectory(index)

    def list_languages(self) -> list[str]:
        """Return the language codes that an entry may have: English, and every language with a student."""
        return sorted({ENGLISH_CODE, *find_students(BUNDLED_STUDENTS_DIRECTORY, self._directory.students_path)})

    def read_entries(self) -> list[Entry]:
        self._directory.check_is_index()
        if not self._directory.glossary_path.exists():
            return []
        stored = read_manifest(self._directory.glossary_path, FORMAT_VERSION, REPAIR_HINT)
        return [Entry.from_dict(stored_entry) for stored_entry in stored["entries"]]

    def read_translations_by_language(self, languages: Iterable[Language]) -> dict[str, GlossaryTranslations]:
        """Return the translations by language code and lookup key."""
        # Language-specific entries sort last, so they override `ANY_LANGUAGE` entries with the same key.
        entries = sorted(self.read_entries(), key=lambda entry: entry.lang != ANY_LANGUAGE)
        return {
            language.code: GlossaryTranslations(
                [entry for entry in entries if entry.lang in (language.code, ANY_LANGUAGE)], language
            )
            for language in languages
        }

    def add(self, *entries: Entry) -> None:
        """Add `entries`. Each replaces any existing entry with the same language and lookup key."""
        languages = self.list_languages()
        if unknown_languages := {entry.lang for entry in entries} - {ANY_LANGUAGE, *languages}:
            raise XSearchError(f'There is no language "{unknown_languages.pop()}". Choose from {", ".join(languages)}.')
        self._directory.check_is_index()
        with self._directory.acquire_lock(LOCK_FILE):
            all_entries = [*self.read_entries(), *entries]
            entry_by_key = {(entry.lang, entry.compute_key(entry.lang)): entry for entry in all_entries}
            self._write_entries(entry_by_key.values())

    def remove(self, term: str, lang: str = ANY_LANGUAGE) -> list[Entry]:
        """Remove and return the entries for `term` in the language `lang`, or by default in all languages."""
        self._directory.check_is_index()
        with self._directory.acquire_lock(LOCK_FILE):
            entries = self.read_entries()
            target = Entry(term, term)
            removed_entries = [
                entry
                for entry in entries
                if lang in (entry.lang, ANY_LANGUAGE)
                and entry.compute_key(entry.lang) == target.compute_key(entry.lang)
            ]
            if not removed_entries:
                raise XSearchError(f'The glossary has no term "{term}". `xsearch glossary list` shows its terms.')
            self._write_entries(entry for entry in entries if entry not in removed_entries)
        return removed_entries

    def _write_entries(self, entries: Iterable[Entry]) -> None:
        stored_entries = [entry.to_dict() for entry in entries]
        write_manifest(self._directory.glossary_path, FORMAT_VERSION, {"entries": stored_entries})
