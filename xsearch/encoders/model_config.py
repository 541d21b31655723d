"""Read the files of a sentence-transformers model directory, without importing sentence-transformers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xsearch.util.errors import XSearchError

MODULES_FILE = "modules.json"
MODEL_CONFIG_FILE = "config_sentence_transformers.json"
TRANSFORMER_CONFIG_FILE = "sentence_bert_config.json"
# Old models name `TRANSFORMER_CONFIG_FILE` after their architecture, as in `sentence_roberta_config.json`.
TRANSFORMER_CONFIG_PATTERN = "sentence_*_config.json"
# For each module type, the files that it needs. A file is a tuple of glob patterns, of which one must match.
# Without a vocabulary file, transformers silently creates a tokenizer that has only the special tokens.
REQUIRED_MODULE_FILES: dict[str, list[tuple[str, ...]]] = {
    "Transformer": [("config.json",), ("model*.safetensors",), ("tokenizer.json", "vocab.*", "*.model")],
    "Pooling": [("config.json",)],
    "Dense": [("config.json",), ("model.safetensors",)],
}
# The names of a model's prompt for documents, in the order of preference of `SentenceTransformer.encode_document`.
DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")
# The (query, product) prompts of models that need prompts but do not declare them, by a substring of the model's name.
FALLBACK_PROMPTS = {"e5-": ("query: ", "passage: ")}


@dataclass(frozen=True)
class ModelModule:
    type_name: str  # such as "Pooling", or the full import path of a class that is not part of sentence-transformers
    directory: Path


def read_config(path: Path) -> Any:
    """Parse the JSON file at `path`. Return an empty dict if it does not exist."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise XSearchError(f"{path} is damaged. Fetch the model again.") from None


def read_modules(model_directory: Path) -> list[ModelModule]:
    """Return the modules that `MODULES_FILE` lists. A model without that file has only a transformer."""
    path = model_directory / MODULES_FILE
    modules = []
    try:
        for entry in read_config(path):
            is_built_in = entry["type"].startswith("sentence_transformers.")
            type_name = entry["type"].rpartition(".")[2] if is_built_in else entry["type"]
            modules.append(ModelModule(type_name, model_directory / entry["path"]))
    except (KeyError, TypeError, AttributeError):
        raise XSearchError(f'{path} must be a list of modules, each with a "type" and a "path".') from None
    return modules or [ModelModule("Transformer", model_directory)]


def find_missing_files(model_directory: Path) -> list[str]:
    """Return the relative paths or glob patterns of the required files that `model_directory` does not contain."""
    missing_files = []
    if not (model_directory / MODULES_FILE).exists() and any(model_directory.glob("*_Pooling")):
        missing_files.append(MODULES_FILE)
    for module in read_modules(model_directory):
        for patterns in REQUIRED_MODULE_FILES.get(module.type_name, []):
            if not any(any(module.directory.glob(pattern)) for pattern in patterns):
                missing_files.append(f"{module.directory / patterns[0]}".removeprefix(f"{model_directory}/"))
    return missing_files


def read_transformer_config(model_directory: Path) -> dict[str, Any]:
    """Return the settings of the transformer module, such as `max_seq_length`."""
    paths = [model_directory / TRANSFORMER_CONFIG_FILE, *sorted(model_directory.glob(TRANSFORMER_CONFIG_PATTERN))]
    return next(filter(None, map(read_config, paths)), {})


def read_pooling_config(model_directory: Path) -> dict[str, Any]:
    """Return the settings of the pooling module, or an empty dict if the model lists none."""
    directories = [module.directory for module in read_modules(model_directory) if module.type_name == "Pooling"]
    return read_config(directories[0] / "config.json") if directories else {}


def read_pooling_mode(model_directory: Path) -> str:
    """Return the model's pooling mode, such as "mean" or "cls". Several modes are joined with "+"."""
    config = read_pooling_config(model_directory)
    # A config has either the key `pooling_mode`, or one flag per mode, such as `pooling_mode_mean_tokens`.
    enabled_flags = [key for key, is_enabled in config.items() if key.startswith("pooling_mode_") and is_enabled]
    flagged_modes = [flag.split("_")[2] for flag in enabled_flags]
    modes = config.get("pooling_mode") or flagged_modes or "mean"
    return modes if isinstance(modes, str) else "+".join(modes)


def read_model_prompts(name: str, model_directory: Path) -> tuple[str, str]:
    """Return the (query, product) prompts.

    They are the model's query and document prompts, or else its default prompt, or else its `FALLBACK_PROMPTS`.
    """
    config = read_config(model_directory / MODEL_CONFIG_FILE)
    prompts = config.get("prompts") or {}
    query_prompt = prompts.get("query") or ""
    product_prompt = next(filter(None, map(prompts.get, DOCUMENT_PROMPT_NAMES)), "")
    if query_prompt or product_prompt:
        return query_prompt, product_prompt
    if default_prompt := prompts.get(config.get("default_prompt_name")):
        return default_prompt, default_prompt

    base_name = Path(name).name.lower()
    for substring, fallback_prompts in FALLBACK_PROMPTS.items():
        if base_name.startswith(substring) or f"-{substring}" in base_name:
            return fallback_prompts
    return "", ""
