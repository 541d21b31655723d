"""Run a teacher on torch. A plain BERT needs neither transformers nor sentence-transformers, which import slowly."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from xsearch.encoders.bert_graph import Bert
from xsearch.encoders.transformer import ModelRunner
from xsearch.util.arrays import Floats, Ints

# Large enough to hide the time of launching kernels. The activations of a BERT-base then take under 1 GiB.
BATCH_TOKENS = 65_536
# In order of preference. cuDNN's attention is left out, because it compiles a kernel for every new batch shape.
ATTENTION_BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]


class TorchBert:
    """BERT's forward pass and pooling, for batches without padding."""

    def __init__(self, bert: Bert, device: str, dtype: torch.dtype) -> None:
        self._bert = bert
        self._weights = {name: torch.tensor(array, device=device).to(dtype) for name, array in bert.weights.items()}
        for layer in range(bert.layer_count):
            self._fuse_attention_projections(f"encoder.layer.{layer}.attention.self.")

    def _fuse_attention_projections(self, prefix: str) -> None:
        for parameter in ("weight", "bias"):
            projections = [self._weights.pop(f"{prefix}{name}.{parameter}") for name in ("query", "key", "value")]
            self._weights[f"{prefix}qkv.{parameter}"] = torch.cat(projections)

    def __call__(self, token_ids: torch.Tensor) -> torch.Tensor:
        """Map `token_ids` of shape (texts, tokens) to pooled vectors of shape (texts, dimension)."""
        words = functional.embedding(token_ids, self._weights["embeddings.word_embeddings.weight"])
        positions = self._weights["embeddings.position_embeddings.weight"][: token_ids.shape[1]]
        token_type = self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._add_and_normalize(words, positions + token_type, "embeddings.")
        for layer in range(self._bert.layer_count):
            states = self._apply_layer(states, f"encoder.layer.{layer}.")
        return states[:, 0] if self._bert.pooling == "cls" else states.mean(dim=1, dtype=torch.float32)

    def _apply_layer(self, states: torch.Tensor, prefix: str) -> torch.Tensor:
        projected = self._apply_linear(states, prefix + "attention.self.qkv.")
        # From (texts, tokens, 3 * dimension) to three tensors of (texts, heads, tokens, head dimension).
        query, key, value = projected.unflatten(2, (3, self._bert.head_count, -1)).permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attention_output = self._apply_linear(attended, prefix + "attention.output.dense.")
        states = self._add_and_normalize(attention_output, states, prefix + "attention.output.")

        intermediate = functional.gelu(self._apply_linear(states, prefix + "intermediate.dense."))
        output = self._apply_linear(intermediate, prefix + "output.dense.")
        return self._add_and_normalize(output, states, prefix + "output.")

    def _apply_linear(self, states: torch.Tensor, prefix: str) -> torch.Tensor:
        return functional.linear(states, self._weights[prefix + "weight"], self._weights[prefix + "bias"])

    def _add_and_normalize(self, states: torch.Tensor, residual: torch.Tensor, prefix: str) -> torch.Tensor:
        """Add `residual` to `states` in place, and return the sum's layer normalization."""
        weight, bias = self._weights[prefix + "LayerNorm.weight"], self._weights[prefix + "LayerNorm.bias"]
        return functional.layer_norm(states.add_(residual), weight.shape, weight, bias, self._bert.epsilon)


def create_torch_runner(model: Callable[..., torch.Tensor], device: str, has_prompt_input: bool = False) -> ModelRunner:
    """Wrap a `model` that maps token ids, and the prompt id if `has_prompt_input` is set, to pooled vectors.

    The runner returns float16, as an index stores.
    """

    def run_batch(token_ids: Ints, prompt_id: int) -> Floats:
        with torch.inference_mode(), sdpa_kernel(ATTENTION_BACKENDS, set_priority=True):
            inputs = [torch.from_numpy(np.ascontiguousarray(token_ids)).to(device, non_blocking=True)]
            if has_prompt_input:
                inputs.append(torch.tensor([prompt_id], device=device))
            pooled = model(*inputs)
            return functional.normalize(pooled.float()).half().cpu().numpy()

    # One thread, because `sdpa_kernel` changes process-wide settings.
    return ModelRunner(run_batch, BATCH_TOKENS, thread_count=1)
