"""Load a model with sentence-transformers, and run it on token ids."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

from xsearch.util.errors import XSearchError

# Many checkpoints omit the weights of BERT's pooler, whose output sentence-transformers does not use.
UNUSED_WEIGHT_PREFIX = "pooler."
MODEL_OPTIONS = {"use_safetensors": True, "dtype": torch.float32}


def load_sentence_transformer(model_directory: Path, device: str = "cpu") -> Any:
    """Return the float32 model in evaluation mode. Pickled weights and a model's custom code are never loaded."""
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        model = SentenceTransformer(
            str(model_directory), device="cpu", trust_remote_code=False, model_kwargs=dict(MODEL_OPTIONS)
        )
        missing_weights = _find_missing_weights(model)
    except Exception as error:  # Each library reports an invalid file or setting with its own exception class.
        raise XSearchError(
            f"sentence-transformers cannot load {model_directory} ({summarize_error(error)}). Its files must be "
            "intact, and it must not need code of its own."
        ) from error
    if missing_weights:
        raise XSearchError(
            f"{model_directory} lacks {len(missing_weights)} of its architecture's weights, such as "
            f"{missing_weights[0]}. Fetch it again, or choose a model that needs no code of its own."
        )
    return model.to(device).eval()


def _find_missing_weights(model: Any) -> list[str]:
    """Return the names of the weights that the checkpoint lacks, which transformers has initialized at random."""
    if not isinstance(model[0], Transformer):
        return []
    layers = model[0].auto_model
    # sentence-transformers discards the loading report, so the memory-mapped checkpoint is loaded again.
    _, report = type(layers).from_pretrained(
        layers.name_or_path, config=layers.config, output_loading_info=True, **MODEL_OPTIONS
    )
    return sorted(name for name in report["missing_keys"] if not name.startswith(UNUSED_WEIGHT_PREFIX))


def summarize_error(error: Exception) -> str:
    """Return the class name and the first line of a library's exception."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def has_cpu_bfloat16_support() -> bool:
    """Return whether the CPU has AVX-512 BF16, with which bfloat16 is several times as fast as float32."""
    return torch.cpu._is_avx512_bf16_supported()


class SentenceEmbeddingModule(torch.nn.Module):
    """Wraps a `SentenceTransformer`, so that its inputs and its output are plain tensors."""

    def __init__(self, model: Any, prompts: Sequence[str] = ()) -> None:
        """`prompts` are excluded from pooling if the model sets `include_prompt` to false."""
        super().__init__()
        self.model = model
        self.excludes_prompts = any(prompts) and any(map(_is_prompt_excluded, model))
        # The number of excluded tokens, by prompt id. The id 0 means no prompt.
        self._prompt_lengths = [0]
        if self.excludes_prompts:
            self._prompt_lengths += [model.preprocess([""], prompt=text).get("prompt_length", 0) for text in prompts]

    def forward(self, token_ids: torch.Tensor, prompt_id: torch.Tensor | None = None) -> torch.Tensor:
        """Map `token_ids` of shape (texts, tokens), without padding, to vectors of shape (texts, dimension).

        `prompt_id` has shape (1,), and is described in `ModelRunner`.
        """
        features: dict[str, Any] = {"input_ids": token_ids, "attention_mask": torch.ones_like(token_ids)}
        for module in self.model:
            if prompt_id is not None and _is_prompt_excluded(module):
                # Tracing makes `prompt_length` a constant, so the tokens are pooled once for each prompt.
                outputs = [module(features | {"prompt_length": length}) for length in self._prompt_lengths]
                candidates = torch.stack([output["sentence_embedding"] for output in outputs])
                features["sentence_embedding"] = candidates.index_select(0, prompt_id)[0]
            else:
                features = module(features)
        return features["sentence_embedding"][:, : self.model.truncate_dim]


def _is_prompt_excluded(module: Any) -> bool:
    return isinstance(module, Pooling) and not module.include_prompt
