"""A teacher model as an index stores it, and its encoders for the CPU and for a GPU."""

from dataclasses import dataclass, replace

import numpy as np

from xsearch.encoders.space import PROBE_SENTENCES, EmbeddingSpace
from xsearch.encoders.transformer import ModelRunner, TransformerEncoder, create_onnx_runner
from xsearch.util.devices import Gpu, GpuError, convert_gpu_errors, require_gpu_modules
from xsearch.util.errors import XSearchError
from xsearch.util.files import Buffer

DEFAULT_TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
# One core with VNNI encodes about this many titles in the time that torch takes to start on a GPU.
MIN_GPU_TEXTS_PER_CORE = 7_000
# Limits on `EmbeddingSpace.measure_probe_error` for a GPU encoder.
# Weights from an int8 graph have its quantization error.
MAX_STORED_WEIGHTS_ERROR = 0.025
# A model that is loaded by name may differ from the index's teacher only by rounding to half precision.
MAX_NAMED_MODEL_ERROR = 0.0005


def is_gpu_encoding_faster(text_count: int, core_count: int) -> bool:
    return text_count >= MIN_GPU_TEXTS_PER_CORE * core_count


@dataclass(frozen=True)
class Teacher:
    space: EmbeddingSpace
    model: Buffer  # an ONNX graph
    tokenizer: Buffer

    def copy_to_memory(self) -> "Teacher":
        """Return a copy without memory-mapped files, which can be sent to another process."""
        return replace(self, model=self.model[:], tokenizer=self.tokenizer[:])

    def open_on_cpu(self, thread_count: int | None = None) -> TransformerEncoder:
        """Return an ONNX Runtime encoder with `thread_count` threads, or one per usable core if that is None."""
        return self._create_encoder(create_onnx_runner(self.model[:], thread_count))

    def open_on_gpu(self, gpu: Gpu) -> TransformerEncoder:
        """Return a half-precision encoder on `gpu` that reproduces the stored probe vectors, or raise `GpuError`."""
        require_gpu_modules("torch")
        try:
            with convert_gpu_errors(gpu):
                runner, max_error = self._create_torch_runner(gpu.torch_device)
                encoder = self._create_encoder(runner)
                probe_vectors = encoder.encode(PROBE_SENTENCES, self.space.query_prompt).astype(np.float32)
        except (XSearchError, ImportError, OSError) as error:  # The model or one of torch's libraries is missing.
            raise GpuError.from_exception(error, None) from error

        probe_error = self.space.measure_probe_error(probe_vectors)
        if not probe_error <= max_error:  # The negation also rejects NaN.
            raise GpuError(
                f"its vectors differ from those of the index's teacher, {self.space.teacher_name} "
                f"(relative error {probe_error:.2g}, limit {max_error})",
                gpu,
            )
        return encoder

    def _create_encoder(self, runner: ModelRunner) -> TransformerEncoder:
        return TransformerEncoder(self.tokenizer[:].decode(), runner, self.space.prompts)

    def _create_torch_runner(self, device: str) -> tuple[ModelRunner, float]:
        """Return a runner and its maximum allowed probe error."""
        import torch

        from xsearch.encoders.bert_graph_reader import has_prompt_input, read_graph
        from xsearch.encoders.torch_encoder import TorchBert, create_torch_runner

        if bert := read_graph(self.model[:]):
            return create_torch_runner(TorchBert(bert, device, torch.float16), device), MAX_STORED_WEIGHTS_ERROR

        # torch cannot run another exporter's graph, so other architectures are loaded by name.
        require_gpu_modules("sentence_transformers")
        from xsearch.encoders.hub import fetch_model
        from xsearch.encoders.torch_models import SentenceEmbeddingModule, load_sentence_transformer

        model_directory = fetch_model(self.space.teacher_name, revision=self.space.teacher_revision or None)
        model = load_sentence_transformer(model_directory, device).half()
        # The stored graph decides whether prompts are excluded, because the index's other vectors came from it.
        module = SentenceEmbeddingModule(model, self.space.prompts if has_prompt_input(self.model[:]) else ())
        return create_torch_runner(module, device, module.excludes_prompts), MAX_NAMED_MODEL_ERROR
