"""Train a transformer student: the layers of a pretrained model with a new tokenizer and token embeddings."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from tokenizers import Tokenizer
from torch.nn.parallel import DistributedDataParallel
from transformers import PreTrainedTokenizerFast

from distill.corpus import Corpus
from distill.losses import compute_distillation_loss
from distill.process_group import ProcessGroup
from distill.recipe import Recipe
from distill.targets import TargetEncoder
from distill.time_budget import BudgetedBatchSampler, TimeBudget
from distill.vocabulary import PAD_TOKEN, SPECIAL_TOKENS, initialize_token_embeddings, train_tokenizer
from xsearch.analysis.language import Language
from xsearch.encoders.compiler import compile_model
from xsearch.encoders.hub import fetch_model
from xsearch.encoders.student import MODEL_FILE, TOKENIZER_FILE
from xsearch.encoders.torch_models import has_cpu_bfloat16_support, load_sentence_transformer
from xsearch.util.files import write_atomically

# The number of texts that calibrate the int8 quantization of the exported model.
CALIBRATION_TEXT_COUNT = 64
MAX_GRADIENT_NORM = 1.0
# Each step seeds torch with `seed * SEED_STRIDE + step`, so that a resumed run has the same dropout masks.
SEED_STRIDE = 1_000_003
# Checkpoints store the optimizer's state under the keys `{prefix}{parameter index}.{name}`.
OPTIMIZER_KEY_PREFIX = "optimiser."


class _StudentModel(torch.nn.Module):
    """Transformer layers, mean pooling, and a linear projection if the hidden size is not the teacher's dimension."""

    def __init__(self, layers: Any, dimension: int) -> None:
        super().__init__()
        self.layers = layers
        hidden_size = layers.config.hidden_size
        self.projection = torch.nn.Linear(hidden_size, dimension) if hidden_size != dimension else torch.nn.Identity()

    def forward(self, *token_id_batches: torch.Tensor) -> torch.Tensor:
        """Embed each padded batch of token ids, and return the concatenated embeddings."""
        pooled_batches = []
        for token_ids in token_id_batches:
            mask = token_ids != self.layers.config.pad_token_id
            hidden_states = self.layers(input_ids=token_ids, attention_mask=mask).last_hidden_state.float()
            pooled_batches.append((hidden_states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return self.projection(torch.cat(pooled_batches))


class TransformerTrainingTask:
    def __init__(
        self,
        corpus: Corpus,
        recipe: Recipe,
        language: Language,
        target_encoder: TargetEncoder,
        group: ProcessGroup,
        seed: int,
        tokenizer_path: Path,
        budget: TimeBudget,
    ) -> None:
        """Build the tokenizer, the model and the optimizer.

        Tokenizer training breaks ties at random, so its result is cached at `tokenizer_path` for identical runs.
        """
        self._recipe = recipe
        self._group = group
        self._seed = seed
        self._space = target_encoder.teacher.space
        self._corpus = corpus if recipe.english_share else corpus.drop_english_only_rows()

        torch.manual_seed(seed)
        pretrained = load_sentence_transformer(fetch_model(recipe.layers_from or self._space.teacher_name))
        layers = pretrained[0].auto_model
        sample = self._corpus.sample_rows(recipe.sample, seed)

        def load_or_train_tokenizer() -> bytes:
            if not tokenizer_path.exists():
                tokenizer = train_tokenizer(sample, recipe, language, layers.config.pad_token_id or 0)
                write_atomically(tokenizer_path, tokenizer.to_str().encode())
            return tokenizer_path.read_bytes()

        self._tokenizer = Tokenizer.from_str(group.broadcast_bytes(load_or_train_tokenizer).decode())
        pad_token_id = self._tokenizer.token_to_id(PAD_TOKEN)
        assert pad_token_id is not None
        old_embeddings = layers.get_input_embeddings().weight.detach()
        embeddings = initialize_token_embeddings(
            self._tokenizer, pretrained.tokenizer, old_embeddings, sample, recipe.start, seed
        )
        layers.config.vocab_size = len(embeddings)
        layers.config.pad_token_id = pad_token_id
        layers.set_input_embeddings(
            torch.nn.Embedding.from_pretrained(embeddings, freeze=False, padding_idx=pad_token_id)
        )
        # RoBERTa-style models have the padding id 1 and reserve two position embeddings. BERT has 0 and reserves none.
        self._max_tokens = min(recipe.max_tokens, layers.config.max_position_embeddings - 2 * pad_token_id)
        self._tokenizer.enable_truncation(self._max_tokens)
        for name, module in layers.named_modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = recipe.dropout
            elif name == "pooler":  # Mean pooling does not use the pooler's output.
                module.requires_grad_(False)

        self._model = _StudentModel(layers, self._space.dimension).to(group.device).train()
        self._wrapped_model: Callable[..., torch.Tensor] = self._model
        if group.world_size > 1:
            self._wrapped_model = DistributedDataParallel(self._model, process_group=group.gradient_group)
        self._optimizer = _create_optimizer(self._model)
        self._dtype = _select_dtype(recipe.precision, group.device)
        self._scaler = torch.amp.GradScaler(group.device.type, enabled=self._dtype == torch.float16)

        batch_size = max(recipe.batch, group.world_size)
        self._sampler = BudgetedBatchSampler(self._corpus, target_encoder, batch_size, recipe.bucket, seed, budget)
        self.max_steps = math.ceil(recipe.epochs * len(self._corpus) / batch_size)

    def train_step(self, step: int, lr_multiplier: float) -> float:
        recipe, device = self._recipe, self._group.device
        text_batches, targets = self._load_inputs(step)

        torch.manual_seed(self._seed * SEED_STRIDE + step)
        is_mixed_precision = self._dtype != torch.float32
        with torch.autocast(device.type, self._dtype, is_mixed_precision):
            embeddings = self._wrapped_model(*(self._tokenize_batch(texts).to(device) for texts in text_batches))
        loss = compute_distillation_loss(embeddings, targets, recipe, self._space.baseline_similarity)

        embedding_group, layer_group = self._optimizer.param_groups
        embedding_group["lr"] = recipe.row_rate * lr_multiplier
        layer_group["lr"] = recipe.rate * lr_multiplier
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return loss.item()

    def _load_inputs(self, step: int) -> tuple[list[list[str]], torch.Tensor]:
        """Return this process's text batches for `step`, and their concatenated targets.

        The first batch has each pair's foreign text, or its English text in an English-only row. The second, if any,
        has the English texts of `Recipe.english_share` of the pairs.
        """
        pairs, targets = self._sampler.get_batch(step, self._group.batch_shard)
        foreign_texts, english_texts = pairs.get_texts("foreign"), pairs.get_texts("english")
        text_batches = [[foreign or english for foreign, english in zip(foreign_texts, english_texts, strict=True)]]
        english_count = round(len(pairs) * self._recipe.english_share)
        if english_count:
            english_indexes = np.linspace(0, len(pairs) - 1, english_count).astype(int)
            text_batches.append([english_texts[index] for index in english_indexes])
            targets = np.concatenate([targets, targets[english_indexes]])
        return text_batches, torch.from_numpy(targets).to(self._group.device)

    def _tokenize_batch(self, texts: list[str]) -> torch.Tensor:
        """Return the token ids of `texts`, padded to the longest."""
        encodings = self._tokenizer.encode_batch_fast(texts)
        token_ids = np.full((len(encodings), max(map(len, encodings))), self._model.layers.config.pad_token_id)
        for row, encoding in zip(token_ids, encodings, strict=True):
            row[: len(encoding)] = encoding.ids
        return torch.from_numpy(token_ids)

    def state_dict(self) -> dict[str, torch.Tensor]:
        optimizer_tensors = {
            f"{OPTIMIZER_KEY_PREFIX}{parameter_index}.{name}": tensor
            for parameter_index, parameter_state in self._optimizer.state_dict()["state"].items()
            for name, tensor in parameter_state.items()
        }
        # A safetensors file holds only tensors, so the scaler's state is stored as the bytes of its JSON.
        scaler_json = torch.tensor(list(json.dumps(self._scaler.state_dict()).encode()), dtype=torch.uint8)
        return self._model.state_dict() | optimizer_tensors | {"scaler": scaler_json}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        # The saved state is empty if the scaler was disabled, and an enabled scaler rejects an empty state.
        scaler_state = json.loads(bytes(state.pop("scaler").tolist()))
        self._scaler.load_state_dict(scaler_state or self._scaler.state_dict())
        optimizer_state: dict[int, dict[str, torch.Tensor]] = {}
        for key in list(state):
            if key.startswith(OPTIMIZER_KEY_PREFIX):
                _, parameter_index, name = key.split(".")
                optimizer_state.setdefault(int(parameter_index), {})[name] = state.pop(key)
        self._model.load_state_dict(state)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": optimizer_state})

    def export_model(self, directory: Path) -> dict[str, bytes]:
        """Write a standard sentence-transformers model to `directory`, and return the files of its int8 ONNX copy."""
        model = self._model.cpu().eval()
        model.layers.save_pretrained(directory)
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=self._tokenizer, model_max_length=self._max_tokens, **SPECIAL_TOKENS
        )
        tokenizer.save_pretrained(directory)

        hidden_size = model.layers.config.hidden_size
        modules = [Transformer(str(directory), max_seq_length=self._max_tokens), Pooling(hidden_size)]
        if isinstance(model.projection, torch.nn.Linear):
            weight, bias = model.projection.weight.data, model.projection.bias.data
            identity = torch.nn.Identity()
            modules.append(
                Dense(hidden_size, len(bias), activation_function=identity, init_weight=weight, init_bias=bias)
            )
        modules.append(Normalize())
        SentenceTransformer(modules=modules, device="cpu").save(str(directory), create_model_card=False)

        calibration_pairs = self._corpus.drop_english_only_rows().sample_rows(CALIBRATION_TEXT_COUNT, self._seed)
        compiled = compile_model("student", directory, calibration_pairs.get_texts("foreign"))
        return {MODEL_FILE: compiled.model[:], TOKENIZER_FILE: compiled.tokenizer[:]}


def _create_optimizer(model: _StudentModel) -> torch.optim.AdamW:
    """Return an optimizer with two parameter groups: the token embeddings, and all other trainable parameters."""
    token_embeddings = model.layers.get_input_embeddings().weight
    other_parameters = [
        parameter for parameter in model.parameters() if parameter.requires_grad and parameter is not token_embeddings
    ]
    parameter_groups = [{"params": [token_embeddings]}, {"params": other_parameters}]
    return torch.optim.AdamW(parameter_groups, weight_decay=0.0, fused=True)


def _select_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the autocast data type. A CPU never uses float16, and defaults to bfloat16 only with hardware support."""
    if device.type == "cpu":
        use_bfloat16 = precision == "bf16" or (precision != "fp32" and has_cpu_bfloat16_support())
        return torch.bfloat16 if use_bfloat16 else torch.float32
    if precision == "auto":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}[precision]
