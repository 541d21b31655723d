"""Locate a sentence-transformers model's files, in a local directory or on the Hugging Face Hub."""

from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

# Importing one of the package's functions would bind the default timeouts before `limit_hub_timeouts` runs.
import huggingface_hub
from huggingface_hub import constants

from xsearch.encoders.model_config import (
    MODEL_CONFIG_FILE,
    MODULES_FILE,
    TRANSFORMER_CONFIG_FILE,
    find_missing_files,
    read_modules,
)
from xsearch.util.errors import XSearchError
from xsearch.util.progress import SILENT_REPORTER, Reporter

# These exclude files that can execute code: `.bin` weights, which are pickles, and `.py` modules.
ALLOW_PATTERNS = [
    "*.json",
    "*.jinja",
    "model*.safetensors",
    "[0-9]_*/model.safetensors",
    "*.model",
    "vocab.txt",
    "merges.txt",
]
IGNORE_PATTERNS = ["onnx/*", "openvino/*", "data_config.json"]
# A model need not have these files, but its vectors are wrong if it has them and they were not downloaded.
OPTIONAL_CONFIG_FILES = (MODULES_FILE, MODEL_CONFIG_FILE, TRANSFORMER_CONFIG_FILE, "tokenizer_config.json")
# Users of a hub mirror set the timeouts to years, which overflows in the HTTP client.
MAX_HUB_TIMEOUT_SECONDS = 24 * 3600
# The hub answers with these for a gated or private model. Without a token, it also does so for an unknown name.
ACCESS_DENIED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def limit_hub_timeouts() -> None:
    """Reduce the hub client's timeouts to `MAX_HUB_TIMEOUT_SECONDS`. Call this before any request to the hub."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_HUB_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_HUB_TIMEOUT_SECONDS)


def fetch_model(name: str, reporter: Reporter = SILENT_REPORTER, revision: str | None = None) -> Path:
    """Return the directory of the model `name`, a local path or a hub name. Only its first use needs the network.

    The directory of a hub model is named after its commit hash, which is `revision` if that is given.
    """
    limit_hub_timeouts()
    directory = Path(name) if Path(name).is_dir() else _fetch_snapshot(name, revision, reporter)
    if missing_files := find_missing_files(directory):
        raise XSearchError(
            f"{name} lacks {', '.join(missing_files)}. It must be a complete sentence-transformers model with "
            "safetensors weights; if its download was interrupted, check the network and try again."
        )
    return directory


def _fetch_snapshot(name: str, revision: str | None, reporter: Reporter) -> Path:
    """Return the model's directory in the hub cache. Download the model if it is absent or incomplete."""
    with suppress(OSError, ValueError):
        directory = _download_snapshot(name, revision, local_files_only=True)
        if _is_snapshot_complete(name, directory):
            return directory

    reporter.print_message(f"Downloading {name} from the model hub (once).")
    try:
        directory = _download_snapshot(name, revision, local_files_only=False)
    except Exception as error:  # The hub client also raises the exceptions of its HTTP library.
        raise XSearchError(_describe_download_error(name, error)) from error
    # If its request fails, the hub client returns the cached snapshot in place of an error.
    if not _is_snapshot_complete(name, directory):
        raise XSearchError(
            f"The model hub's cache has only part of {name}, and the rest could not be downloaded. Check the "
            "connection, and the token in HF_TOKEN if the model is gated or private, or give the model's directory."
        )
    return directory


def _download_snapshot(name: str, revision: str | None, local_files_only: bool) -> Path:
    directory = huggingface_hub.snapshot_download(
        name,
        revision=revision,
        local_files_only=local_files_only,
        allow_patterns=ALLOW_PATTERNS,
        ignore_patterns=IGNORE_PATTERNS,
    )
    return Path(directory)


def _is_snapshot_complete(name: str, directory: Path) -> bool:
    """Return whether `directory`, a result of `_download_snapshot`, is known to have all files that the model needs."""
    revision = directory.name
    with suppress(huggingface_hub.errors.CachedRepoTreeNotFoundError):
        # If the repository's file list is cached, the hub client has already compared the snapshot with it.
        huggingface_hub.get_cached_repo_tree(name, revision=revision)
        return True
    # Otherwise the files were downloaded one by one. The cache also records each request for a nonexistent file.
    cache_entries = [
        huggingface_hub.try_to_load_from_cache(name, file, revision=revision) for file in OPTIONAL_CONFIG_FILES
    ]
    return None not in cache_entries and not find_missing_files(directory)


def _describe_download_error(name: str, error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        if getattr(getattr(cause, "response", None), "status_code", None) in ACCESS_DENIED_STATUSES:
            return (
                f"{name} is not a directory, and the model hub denied access to it. Check the name. If the model is "
                "gated or private, request access on its page, and set HF_TOKEN to your token or run `hf auth login`."
            )
        cause = cause.__cause__
    return (
        f"{name} is not a directory, and could not be downloaded from the model hub ({type(error).__name__}). "
        "A model's first use needs the network: check the connection and the name, or give its directory."
    )


def list_model_files(directory: Path) -> list[Path]:
    """Return the sorted paths of the configs, weights and tokenizer files of the model and all of its modules."""
    directories = {directory, *(module.directory for module in read_modules(directory))}
    return sorted({path for parent in directories for pattern in ALLOW_PATTERNS for path in parent.glob(pattern)})
