"""The build options that an index persists between runs, in settings.json."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xsearch.analysis.currencies import parse_currency_code
from xsearch.catalog.settings import CatalogSettings
from xsearch.index.directory import SETTINGS_FILE, IndexDirectory
from xsearch.util.errors import XSearchError
from xsearch.util.files import read_manifest, write_manifest

FORMAT_VERSION = 1
ALL_LANGUAGES = "all"
RESET_HINT = "Run `xsearch index --reset` with your options again."
# The values of an option that was not specified. The command line passes () for a repeatable option.
UNSET_VALUES: tuple[object, ...] = (None, (), [])


@dataclass(frozen=True)
class IndexSettings(CatalogSettings):
    teacher: str | None = None  # a hub name or a model directory; None selects the default teacher
    recall: float = 0.98  # the recall@10 that tuning targets
    # The codes of the query languages besides English. A string separates them by commas. Empty or `all` selects all.
    languages: Sequence[str] = ()

    def __post_init__(self) -> None:
        text_columns = [self.text_columns] if isinstance(self.text_columns, str) else list(self.text_columns)
        object.__setattr__(self, "text_columns", text_columns)
        names = self.languages if isinstance(self.languages, str) else ",".join(self.languages)
        codes = sorted(set(names.lower().replace(",", " ").split()))
        object.__setattr__(self, "languages", () if codes == [ALL_LANGUAGES] else tuple(codes))
        if not 0 < self.recall <= 1:
            raise XSearchError(f"--recall must be above 0 and at most 1, not {self.recall}.")
        if self.decimal not in (None, ".", ","):
            raise XSearchError(f'--decimal must be "." or ",", not "{self.decimal}".')
        if self.currency:
            currency_code = parse_currency_code(self.currency)
            if not currency_code:
                raise XSearchError(f'--currency must be a code such as EUR, not "{self.currency}".')
            object.__setattr__(self, "currency", currency_code)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "IndexSettings":
        return cls(
            id_column=stored["id_column"],
            text_columns=stored["text_columns"],
            price_column=stored["price_column"],
            group_column=stored["group_column"],
            link=stored["link"],
            decimal=stored["decimal"],
            currency=stored["currency"],
            sheet=stored["sheet"],
            include_hidden=stored["include_hidden"],
            teacher=stored["teacher"],
            recall=stored["recall"],
            languages=stored.get("languages", ()),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the format of settings.json and must not change."""
        return {
            "id_column": self.id_column,
            "text_columns": self.text_columns,
            "price_column": self.price_column,
            "group_column": self.group_column,
            "link": self.link,
            "decimal": self.decimal,
            "currency": self.currency,
            "sheet": self.sheet,
            "include_hidden": self.include_hidden,
            "teacher": self.teacher,
            "recall": self.recall,
        } | ({"languages": list(self.languages)} if self.languages else {})

    @classmethod
    def load(cls, directory: IndexDirectory, overrides: dict[str, Any], reset: bool = False) -> "IndexSettings":
        """Return the saved settings, or the defaults if `reset` is true, with `overrides` applied."""
        settings = cls() if reset else cls._read_saved_settings(directory)
        return replace(settings, **{name: value for name, value in overrides.items() if value not in UNSET_VALUES})

    @classmethod
    def _read_saved_settings(cls, directory: IndexDirectory) -> "IndexSettings":
        """A generation has its settings, so that a rollback restores them. The index's copy is for a damaged one."""
        with suppress(XSearchError, OSError, ValueError):
            generation_path = directory.get_generation_path(directory.read_current_generation_name())
            return cls.from_dict(read_manifest(generation_path / SETTINGS_FILE, FORMAT_VERSION, RESET_HINT))
        if directory.settings_path.exists():
            return cls.from_dict(read_manifest(directory.settings_path, FORMAT_VERSION, RESET_HINT))
        return cls()

    def save(self, path: Path) -> None:
        """Write the settings to the directory `path`, which is a generation or the index itself."""
        write_manifest(path / SETTINGS_FILE, FORMAT_VERSION, self.to_dict())
