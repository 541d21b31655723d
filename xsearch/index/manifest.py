"""The manifest of a generation: its metadata, and the checksums of its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xsearch.encoders.space import EmbeddingSpace
from xsearch.util.files import write_manifest

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"


@dataclass(frozen=True)
class VectorIndexSettings:
    factory: str  # the FAISS factory string of the CPU index
    nprobe: int = 1
    candidate_count: int = 64  # rows that the vector search retrieves; the other stages use multiples of this
    tuned_recall: float | None = None  # end-to-end recall on the tuning queries
    changed_vector_count: int = 0  # vectors added or removed since the index was trained

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "VectorIndexSettings":
        return cls(
            factory=stored["factory"],
            nprobe=stored["nprobe"],
            candidate_count=stored["candidates"],
            tuned_recall=stored["recall"],
            changed_vector_count=stored["drift"],
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the index format and must not change."""
        return {
            "factory": self.factory,
            "nprobe": self.nprobe,
            "candidates": self.candidate_count,
            "recall": self.tuned_recall,
            "drift": self.changed_vector_count,
        }


@dataclass(frozen=True)
class Manifest:
    product_count: int
    built_at: str
    xsearch_version: str  # the package version that wrote the generation
    source_fingerprint: str  # a hash of the catalog file and the settings; empty if the source was not a file
    column_summary: str  # a human-readable mapping from catalog columns to fields
    notes: dict[str, int]  # counts of skipped or partially parsed rows, by reason
    id_column: str | None
    fields: list[str]
    option_fields: list[str]
    space: EmbeddingSpace
    vector_index: VectorIndexSettings
    languages: Sequence[str] = ()  # the codes of the query languages; empty for every language with a student

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Manifest":
        return cls(
            product_count=stored["products"],
            built_at=stored["built"],
            xsearch_version=stored["version"],
            source_fingerprint=stored["source"],
            column_summary=stored["columns"],
            notes=stored["notes"],
            id_column=stored["id_column"],
            fields=stored["fields"],
            option_fields=stored["option_fields"],
            space=EmbeddingSpace.from_dict(stored["space"]),
            vector_index=VectorIndexSettings.from_dict(stored["vectors"]),
            languages=tuple(stored.get("languages", ())),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the index format and must not change."""
        return {
            "products": self.product_count,
            "built": self.built_at,
            "version": self.xsearch_version,
            "source": self.source_fingerprint,
            "columns": self.column_summary,
            "notes": self.notes,
            "id_column": self.id_column,
            "fields": self.fields,
            "option_fields": self.option_fields,
            "space": self.space.to_dict(),
            "vectors": self.vector_index.to_dict(),
            "languages": list(self.languages),
        }

    def write(self, directory: Path, checksums: dict[str, str]) -> None:
        write_manifest(directory / MANIFEST_FILE, FORMAT_VERSION, self.to_dict() | {"checksums": checksums})
