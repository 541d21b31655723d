"""Export the ONNX graphs of a model that `bert_loader` does not support, and verify them with sentence-transformers."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers.sentence_transformer.modules import Transformer
from tokenizers import Tokenizer

from xsearch.encoders.torch_models import SentenceEmbeddingModule, load_sentence_transformer, summarize_error
from xsearch.encoders.transformer import PROMPT_INPUT, TransformerEncoder, create_onnx_runner
from xsearch.util.errors import XSearchError

# The example batch on which `torch.onnx.export` traces a model. The exported graph accepts any batch shape.
TRACING_TEXTS = ["a red wool coat"] * 2
# These cover letter case, diacritics, white space, and truncation at the usual limit of up to 512 tokens.
VERIFICATION_TEXTS = ["mug", " Crème  Brûlée TORCH, 2 pcs ", "A red wool coat with a hood. " * 70 + "Garden hose"]
# The maximum distance between a unit vector of the float32 graph and that of sentence-transformers.
MAX_EXPORT_ERROR = 2e-3
# transformers reports a larger `model_max_length` if the model has no limit.
MAX_SEQUENCE_LENGTH = 1 << 20


def export_graphs(name: str, model_directory: Path, prompts: tuple[str, str]) -> tuple[Tokenizer, bytes, bytes]:
    """Return the model's tokenizer, float32 graph and dynamically quantized int8 graph.

    Raise `XSearchError` unless the float32 graph reproduces sentence-transformers for the (query, product) `prompts`.
    """
    model = load_sentence_transformer(model_directory)
    if not isinstance(model[0], Transformer):
        raise XSearchError(f"{name} starts with a {type(model[0]).__name__} module, and xsearch needs a Transformer.")
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            tokenizer = _copy_tokenizer(model)
            float_graph, int8_graph = _trace_graphs(SentenceEmbeddingModule(model, prompts).eval(), tokenizer)
            encoder = TransformerEncoder(tokenizer.to_str(), create_onnx_runner(float_graph), prompts)
            export_error = _measure_export_error(model, encoder, prompts)
    except Exception as error:  # torch, its exporter and ONNX Runtime have no common exception class.
        raise XSearchError(
            f"{name} cannot be exported to ONNX ({summarize_error(error)}). Choose another model."
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    if not export_error <= MAX_EXPORT_ERROR:  # The negation also rejects NaN.
        raise XSearchError(
            f"{name} has a setting that xsearch does not implement, such as a chat template or `query_length`: its "
            f"vectors would differ from those of sentence-transformers by {export_error:.2g}. Choose another model."
        )
    return tokenizer, float_graph, int8_graph


def _copy_tokenizer(model: Any) -> Tokenizer:
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    max_length = int(min(model.max_seq_length, MAX_SEQUENCE_LENGTH))
    tokenizer.enable_truncation(max_length, direction=model.tokenizer.truncation_side)
    return tokenizer


def _trace_graphs(module: SentenceEmbeddingModule, tokenizer: Tokenizer) -> tuple[bytes, bytes]:
    """Return the float32 and the int8 graph. They have `PROMPT_INPUT` only if the module excludes prompts."""
    inputs = {"ids": torch.tensor([tokenizer.encode(text).ids for text in TRACING_TEXTS])}
    if module.excludes_prompts:
        inputs[PROMPT_INPUT] = torch.tensor([0])
    with tempfile.TemporaryDirectory() as temporary_directory:
        float_path = Path(temporary_directory, "float.onnx")
        int8_path = Path(temporary_directory, "int8.onnx")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            float_path,
            input_names=list(inputs),
            output_names=["pooled"],
            dynamic_axes={"ids": {0: "texts", 1: "tokens"}, "pooled": {0: "texts"}},
            dynamo=False,
        )
        quantize_dynamic(float_path, int8_path, per_channel=True, reduce_range=True)
        return float_path.read_bytes(), int8_path.read_bytes()


def _measure_export_error(model: Any, encoder: TransformerEncoder, prompts: tuple[str, str]) -> float:
    """Return the largest distance between a vector of `encoder` and that of `model`, for queries and documents."""
    distances = []
    for encode_reference, prompt in zip((model.encode_query, model.encode_document), prompts, strict=True):
        expected = encode_reference(
            VERIFICATION_TEXTS, prompt=prompt, batch_size=1, normalize_embeddings=True, show_progress_bar=False
        )
        distances.append(np.linalg.norm(encoder.encode(VERIFICATION_TEXTS, prompt) - expected, axis=1))
    return float(np.max(distances))
