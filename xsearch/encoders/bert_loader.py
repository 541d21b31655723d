"""Load a plain BERT model without torch, if `bert_graph` implements all of its settings.

An unknown module, module setting or tokenizer class makes a model unsupported, so that sentence-transformers loads it.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from xsearch.encoders.bert_graph import Bert
from xsearch.encoders.bert_graph_reader import LINEAR_NAMES, NORMALIZATION_NAMES
from xsearch.encoders.model_config import (
    MODEL_CONFIG_FILE,
    read_config,
    read_model_prompts,
    read_modules,
    read_pooling_config,
    read_pooling_mode,
    read_transformer_config,
)
from xsearch.util.arrays import Floats
from xsearch.util.errors import XSearchError

SUPPORTED_MODULE_SEQUENCES = (["Transformer"], ["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
SUPPORTED_POOLING_MODES = ("mean", "cls")
# The safetensors data types that NumPy has.
SUPPORTED_WEIGHT_DTYPES = ("F16", "F32", "F64")
# The defaults of transformers' `BertConfig`.
BERT_DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-12}
# Checkpoints that were converted from TensorFlow use these names for the parameters of a layer normalization.
LEGACY_PARAMETER_NAMES = {"gamma": "weight", "beta": "bias"}

# Each of these tables has the only supported value of some settings. A setting may also be absent or null.
BERT_SETTINGS = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "is_causal": False,
    "auto_map": None,
    "quantization_config": None,
}
MODEL_SETTINGS = {"model_type": "SentenceTransformer", "truncate_dim": None}
TRANSFORMER_SETTINGS = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
NORMALIZE_SETTINGS = {"module_input_name": "sentence_embedding", "module_output_name": "sentence_embedding"}
TOKENIZER_SETTINGS = {"truncation_side": "right", "split_special_tokens": False, "chat_template": None}

# Any value of these settings is supported.
VARIABLE_TRANSFORMER_SETTINGS = ("max_seq_length", "do_lower_case")
VARIABLE_POOLING_SETTINGS = ("embedding_dimension", "word_embedding_dimension", "include_prompt")
# These tokenizer classes use `tokenizer.json` unchanged. The names have no suffix `Fast`.
GENERIC_TOKENIZER_CLASSES = ("PreTrainedTokenizer", "TokenizersBackend")


def read_bert(name: str, model_directory: Path) -> Bert | None:
    """Return the model's weights, or None if it has an unsupported setting or lacks a weight."""
    config = BERT_DEFAULTS | read_config(model_directory / "config.json")
    is_plain_bert = config.get("model_type") == "bert" and _has_settings(config, BERT_SETTINGS)
    if not (is_plain_bert and _has_supported_modules(name, model_directory)):
        return None
    layer_count = int(config["num_hidden_layers"])
    weights = _read_weights(name, model_directory / "model.safetensors", _list_weight_names(layer_count))
    if weights is None:
        return None
    head_count, epsilon = int(config["num_attention_heads"]), float(config["layer_norm_eps"])
    return Bert(weights, layer_count, head_count, epsilon, read_pooling_mode(model_directory))


def _has_settings(config: Mapping[str, Any], expected_values: Mapping[str, Any]) -> bool:
    return all(config.get(setting) in (None, expected) for setting, expected in expected_values.items())


def _has_supported_modules(name: str, model_directory: Path) -> bool:
    modules = read_modules(model_directory)
    if [module.type_name for module in modules] not in SUPPORTED_MODULE_SEQUENCES:
        return False
    transformer_config = read_transformer_config(model_directory)
    pooling_config = read_pooling_config(model_directory)
    excludes_prompt = not pooling_config.get("include_prompt", True) and any(read_model_prompts(name, model_directory))
    return (
        modules[0].directory == model_directory
        and _has_settings(read_config(model_directory / MODEL_CONFIG_FILE), MODEL_SETTINGS)
        and _has_settings(transformer_config, TRANSFORMER_SETTINGS)
        and transformer_config.keys() <= {*TRANSFORMER_SETTINGS, *VARIABLE_TRANSFORMER_SETTINGS}
        and all(key in VARIABLE_POOLING_SETTINGS or key.startswith("pooling_mode") for key in pooling_config)
        and read_pooling_mode(model_directory) in SUPPORTED_POOLING_MODES
        and not excludes_prompt
        and all(
            _has_settings(read_config(module.directory / "config.json"), NORMALIZE_SETTINGS) for module in modules[2:]
        )
    )


def _list_weight_names(layer_count: int) -> set[str]:
    layer_modules = (*LINEAR_NAMES, *NORMALIZATION_NAMES)
    modules = [f"encoder.layer.{layer}.{module}" for layer in range(layer_count) for module in layer_modules]
    names = {f"embeddings.{table}_embeddings.weight" for table in ("word", "position", "token_type")}
    return names | {f"{module}.{kind}" for module in ("embeddings.LayerNorm", *modules) for kind in ("weight", "bias")}


def _read_weights(model_name: str, path: Path, weight_names: Collection[str]) -> dict[str, Floats] | None:
    """Return the float32 tensors `weight_names`, or None if one is missing or has an unsupported data type."""
    if not path.exists():
        return None
    weights = {}
    try:
        with safe_open(path, "numpy") as file:
            for key in file.keys():  # noqa: SIM118 (the file is not iterable)
                module, _, parameter = key.removeprefix("bert.").rpartition(".")
                name = f"{module}.{LEGACY_PARAMETER_NAMES.get(parameter, parameter)}"
                if name in weight_names and file.get_slice(key).get_dtype() in SUPPORTED_WEIGHT_DTYPES:
                    weights[name] = file.get_tensor(key).astype(np.float32)
    except SafetensorError as error:
        raise XSearchError(f"The weights of {model_name} are damaged ({error}). Fetch it again.") from error
    return weights if len(weights) == len(weight_names) else None


def read_tokenizer(model_directory: Path, bert: Bert) -> Tokenizer | None:
    """Return the tokenizer that sentence-transformers would build, or None if it has an unsupported setting."""
    path = model_directory / "tokenizer.json"
    config = read_config(model_directory / "tokenizer_config.json")
    if not path.exists() or not _has_settings(config, TOKENIZER_SETTINGS) or any(model_directory.glob("*.jinja")):
        return None
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # `tokenizers` raises no more specific class.
        raise XSearchError(f"{path} is damaged ({error}). Fetch the model again.") from error
    class_name = config.get("tokenizer_class") or read_config(model_directory / "config.json").get("tokenizer_class")
    if not _apply_tokenizer_class(tokenizer, (class_name or "BertTokenizer").removesuffix("Fast"), config):
        return None

    transformer_config = read_transformer_config(model_directory)
    if transformer_config.get("do_lower_case"):
        other_steps = [tokenizer.normalizer] if tokenizer.normalizer else []
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *other_steps])
    position_count = len(bert.weights["embeddings.position_embeddings.weight"])
    max_length = transformer_config.get("max_seq_length") or config.get("model_max_length") or position_count
    tokenizer.no_padding()
    tokenizer.enable_truncation(int(min(max_length, position_count)))
    return tokenizer


def _apply_tokenizer_class(tokenizer: Tokenizer, class_name: str, config: Mapping[str, Any]) -> bool:
    """Replace the steps that transformers' class `class_name` overrides. Return False if that is not implemented."""
    has_special_tokens = tokenizer.num_special_tokens_to_add(is_pair=False) > 0
    if class_name == "BertTokenizer" and isinstance(tokenizer.model, models.WordPiece) and has_special_tokens:
        tokenizer.normalizer = normalizers.BertNormalizer(
            handle_chinese_chars=config.get("tokenize_chinese_chars", True),
            strip_accents=config.get("strip_accents"),
            lowercase=config.get("do_lower_case", True),
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return True
    if class_name == "XLMRobertaTokenizer" and isinstance(tokenizer.model, models.Unigram) and has_special_tokens:
        metaspace = pre_tokenizers.Metaspace(
            prepend_scheme="always" if config.get("add_prefix_space", True) else "never"
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), metaspace])
        return True
    return class_name in GENERIC_TOKENIZER_CLASSES
