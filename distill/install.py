"""Move a trained student into its destination directory."""

import shutil
import tempfile
from pathlib import Path

from xsearch.encoders.student import TABLE_FILE

# Files that only some architectures have. They are not carried over from the student that is replaced.
ARCHITECTURE_SPECIFIC_FILES = (
    TABLE_FILE, "onnx", "model.safetensors", "config.json", "modules.json", "tokenizer.json", "tokenizer_config.json",
    "config_sentence_transformers.json", "sentence_bert_config.json", "1_Pooling", "2_Dense", "2_Normalize",
    "3_Normalize",
)  # fmt: skip


def install_student(source: Path, destination: Path) -> None:
    """Replace the student in `destination` with a copy of `source`, and preserve the user's other files there.

    The old student stays intact until the copy is complete in a sibling directory. That directory's name starts with
    a dot, so that searches do not load it as a student.
    """
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as temporary_directory:
        replacement = Path(temporary_directory, "new")
        shutil.copytree(source, replacement, copy_function=shutil.copyfile)
        if destination.exists():
            _copy_user_files(destination, replacement)
            destination.rename(Path(temporary_directory, "old"))
        replacement.rename(destination)


def _copy_user_files(old_directory: Path, new_directory: Path) -> None:
    for old_path in old_directory.iterdir():
        new_path = new_directory / old_path.name
        if new_path.exists() or old_path.name in ARCHITECTURE_SPECIFIC_FILES:
            continue
        if old_path.is_dir():
            shutil.copytree(old_path, new_path)
        else:
            shutil.copy2(old_path, new_path)
