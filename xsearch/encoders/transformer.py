"""Encode texts with a transformer: tokenize, batch by length, and run the batches on ONNX Runtime or torch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from xsearch.util.arrays import Floats, Ints, compute_offsets, normalize_rows
from xsearch.util.parallelism import count_usable_cores

ONNX_LOG_LEVEL_ERROR = 3
# A batch of this size keeps the activations in the processor's cache.
CPU_BATCH_TOKENS = 320
# Texts per tokenizer call. The model runs on earlier chunks while later ones are tokenized.
TOKENIZER_CHUNK_TEXTS = 4096
# The tokenizer is parallel without the GIL. A second thread converts one chunk's output while the next is tokenized.
TOKENIZER_THREADS = 2
# The graph input for the prompt id. Only a model that excludes its prompts from pooling has it.
PROMPT_INPUT = "prompt_id"


@dataclass(frozen=True)
class ModelRunner:
    """A loaded model. `run` maps token ids of shape (texts, tokens), without padding, to unit vectors.

    Its second argument is the id of the prompt that the texts start with: 1 for queries, 2 for products, 0 for none.
    """

    run: Callable[[Ints, int], Floats]
    batch_tokens: int
    thread_count: int | None  # None for one thread per usable core


class _Batch(NamedTuple):
    text_indexes: Ints
    token_ids: Ints  # shape (texts, tokens)


def create_onnx_session(model: bytes, optimize_graph: bool = True) -> Any:
    """Return a single-threaded ONNX Runtime session on the CPU for the serialized graph `model`."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One single-threaded run per core has higher throughput than one run that uses all cores.
    options.intra_op_num_threads = 1
    # The fused SkipLayerNormalization operator is 5x slower than the Add and LayerNormalization that it replaces.
    options.add_session_config_entry("optimization.disable_specified_optimizers", "SkipLayerNormFusion")
    if not optimize_graph:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = ONNX_LOG_LEVEL_ERROR
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def create_onnx_runner(model: bytes, thread_count: int | None = None) -> ModelRunner:
    session = create_onnx_session(model)
    has_prompt_input = any(graph_input.name == PROMPT_INPUT for graph_input in session.get_inputs())

    def run_batch(token_ids: Ints, prompt_id: int) -> Floats:
        inputs = {"ids": token_ids}
        if has_prompt_input:
            inputs[PROMPT_INPUT] = np.array([prompt_id], np.int64)
        return normalize_rows(session.run(["pooled"], inputs)[0])

    return ModelRunner(run_batch, CPU_BATCH_TOKENS, thread_count)


class TransformerEncoder:
    def __init__(self, tokenizer_json: str, runner: ModelRunner, prompts: tuple[str, str] = ("", "")) -> None:
        """`prompts` are the model's (query, product) prompts."""
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._runner = runner
        self._prompts = ("", *prompts)  # indexed by prompt id

    def encode(self, texts: Sequence[str], prompt: str | None = None) -> Floats:
        """Return one unit vector per text, in the runner's precision. A text without tokens gets the zero vector.

        `prompt` is prepended to each text. If it is None, the texts may already start with the product prompt.
        """
        prompt_id = self._find_prompt_id(texts, prompt)
        prompt = prompt or ""
        if len(texts) == 0:
            return self._run_batch(np.empty((0, 0), np.int64), prompt_id)
        if len(texts) == 1:
            return self._run_batch(np.array([self._tokenizer.encode(prompt + texts[0]).ids]), prompt_id)

        with (
            ThreadPoolExecutor(TOKENIZER_THREADS) as tokenizer_pool,
            ThreadPoolExecutor(self._runner.thread_count or count_usable_cores()) as model_pool,
        ):
            chunk_starts = range(0, len(texts), TOKENIZER_CHUNK_TEXTS)
            chunks = tokenizer_pool.map(partial(self._tokenize_chunk, texts, prompt), chunk_starts)
            batches = _resize_batches(chain.from_iterable(chunks), self._runner.batch_tokens)
            results = model_pool.map(
                lambda batch: (batch.text_indexes, self._run_batch(batch.token_ids, prompt_id)), batches
            )

            first_result = next(results)
            first_vectors = first_result[1]
            vectors = np.empty((len(texts), first_vectors.shape[1]), first_vectors.dtype)
            for text_indexes, batch_vectors in chain([first_result], results):
                vectors[text_indexes] = batch_vectors
        return vectors

    def _find_prompt_id(self, texts: Sequence[str], prompt: str | None) -> int:
        product_prompt = self._prompts[-1]
        if prompt is None and product_prompt and all(text.startswith(product_prompt) for text in texts):
            prompt = product_prompt
        return self._prompts.index(prompt) if prompt in self._prompts else 0

    def _run_batch(self, token_ids: Ints, prompt_id: int) -> Floats:
        if token_ids.size:
            return self._runner.run(token_ids, prompt_id)
        # A model cannot run on zero tokens, so a placeholder token supplies the dimension and the data type.
        (placeholder_vector,) = self._runner.run(np.zeros((1, 1), np.int64), 0)
        return np.zeros((len(token_ids), len(placeholder_vector)), placeholder_vector.dtype)

    def _tokenize_chunk(self, texts: Sequence[str], prompt: str, start: int) -> list[_Batch]:
        """Tokenize the chunk of `texts` that begins at `start`, and return one batch per token count."""
        chunk = [prompt + text for text in texts[start : start + TOKENIZER_CHUNK_TEXTS]]
        encodings = self._tokenizer.encode_batch_fast(chunk)
        lengths = np.fromiter(map(len, encodings), np.int64, len(encodings))
        offsets = compute_offsets(lengths)
        token_ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64, offsets[-1])

        batches = []
        for length in np.unique(lengths):
            indexes = np.flatnonzero(lengths == length)
            batches.append(_Batch(start + indexes, token_ids[offsets[indexes, None] + np.arange(length)]))
        return batches


def _resize_batches(batches: Iterable[_Batch], batch_tokens: int) -> Iterator[_Batch]:
    """Merge and split `batches` into ones of about `batch_tokens` tokens.

    All texts of a batch have the same length, so there is no padding to compute and no attention mask.
    """
    pending_by_length: dict[int, list[_Batch]] = defaultdict(list)
    for batch in batches:
        length = batch.token_ids.shape[1]
        batch_size = max(1, batch_tokens // max(1, length))
        pending = pending_by_length[length]
        pending.append(batch)
        pending_count = sum(len(part.text_indexes) for part in pending)
        if pending_count < batch_size:
            continue
        text_indexes, token_ids = _concatenate_batches(pending)
        full_count = pending_count - pending_count % batch_size
        for start in range(0, full_count, batch_size):
            yield _Batch(text_indexes[start : start + batch_size], token_ids[start : start + batch_size])
        pending[:] = [_Batch(text_indexes[full_count:], token_ids[full_count:])] if full_count < pending_count else []
    yield from (_concatenate_batches(pending) for pending in pending_by_length.values() if pending)


def _concatenate_batches(batches: list[_Batch]) -> _Batch:
    text_indexes = np.concatenate([batch.text_indexes for batch in batches])
    return _Batch(text_indexes, np.concatenate([batch.token_ids for batch in batches]))
