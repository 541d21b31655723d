"""The last step of writing a generation, which an import and a migration share."""

from pathlib import Path

from xsearch.index.generation import Generation, compute_checksums
from xsearch.index.manifest import Manifest
from xsearch.taxonomy.training import classify_generation


def complete_draft(
    draft: Path, manifest: Manifest, previous: Generation | None = None, retrain: bool = False
) -> dict[str, str]:
    """Write the product types, which are derived from the other files, and `manifest`. Return the checksums."""
    # With empty checksums, the draft opens as a generation whose files are not verified.
    manifest.write(draft, dict.fromkeys((path.name for path in draft.iterdir()), ""))
    classify_generation(Generation(draft), previous, retrain).write(draft)
    checksums = compute_checksums(draft)
    manifest.write(draft, checksums)
    return checksums
