"""The torch encoder for GPUs, run on the CPU and compared with sentence-transformers."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import read_example_rows
from fake_gpus import CrashingGpu, FakeGpu, install_fake_gpus
from safetensors.numpy import load_file, save_file
from sample_models import copy_default_teacher, encode_reference, save_mpnet_model, set_pooling_mode

from xsearch import XSearchError, build_index, upsert
from xsearch.encoders import teacher as teacher_module
from xsearch.encoders.bert_graph import build_float_graph
from xsearch.encoders.bert_graph_reader import read_graph
from xsearch.encoders.bert_loader import read_bert
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.gpu_process import GpuEncoderProcess
from xsearch.encoders.teacher import DEFAULT_TEACHER
from xsearch.encoders.torch_encoder import TorchBert, create_torch_runner
from xsearch.encoders.transformer import TransformerEncoder
from xsearch.index.directory import IndexDirectory
from xsearch.indexing import local_encoding, log_limits
from xsearch.util.devices import GpuError

TITLES = [row["title"] for row in read_example_rows()[::20]]
TEXTS = [*TITLES, read_example_rows()[0]["description"], "", "word " * 600]
PRODUCTS = [{"id": str(number), "title": title} for number, title in enumerate(TITLES)]


def read_vectors(index_path):
    generation = IndexDirectory(index_path).open_generation()
    return generation.read_array("vectors.f16").reshape(-1, generation.manifest.space.dimension).astype(np.float32)


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 5e-4), (torch.float16, 3e-3)])
def test_float_weights_match_sentence_transformers(pooling, dtype, tolerance):
    """The runner rounds its output to float16 in both cases."""
    model_directory = copy_default_teacher("model")
    set_pooling_mode(model_directory, pooling)
    bert = read_graph(build_float_graph(read_bert("model", model_directory)))
    runner = create_torch_runner(TorchBert(bert, "cpu", dtype), "cpu")
    encoder = TransformerEncoder(load_teacher().tokenizer[:].decode(), runner)
    assert np.abs(encoder.encode(TEXTS) - encode_reference("model", TEXTS)).max() < tolerance


def test_stored_int8_weights_are_closer_to_the_model_than_the_cpu_encoder():
    expected, teacher = encode_reference(DEFAULT_TEACHER, TEXTS), load_teacher()
    gpu_cosines = np.vecdot(teacher.open_on_gpu(FakeGpu()).encode(TEXTS), expected)
    assert gpu_cosines.min() > 0.98
    assert gpu_cosines.mean() > np.vecdot(teacher.open_on_cpu().encode(TEXTS), expected).mean()


def test_gpu_encoder_that_does_not_reproduce_the_probe_vectors_is_rejected():
    teacher = load_teacher()
    other_space = replace(teacher.space, probe_vectors=teacher.space.probe_vectors[::-1])
    with pytest.raises(GpuError, match="its vectors differ from those of the index's teacher"):
        replace(teacher, space=other_space).open_on_gpu(FakeGpu())


def test_update_uses_the_stored_teacher_after_its_source_is_deleted(monkeypatch):
    build_index(PRODUCTS[:1], "index", teacher=str(copy_default_teacher("model")), device="cpu")
    shutil.rmtree("model")
    install_fake_gpus(monkeypatch, [FakeGpu()])
    monkeypatch.setattr(log_limits, "MAX_ADDED_PRODUCTS", 1)  # Only a batch that is too large for the log uses a GPU.
    assert upsert(PRODUCTS, "index", device="cuda").encoded == len(PRODUCTS) - 1
    assert np.vecdot(read_vectors("index"), encode_reference(DEFAULT_TEACHER, TITLES)).min() > 0.99


def test_non_bert_model_is_rejected_after_its_source_has_changed():
    save_mpnet_model("model")
    teacher = load_teacher("model")
    assert np.vecdot(teacher.open_on_gpu(FakeGpu()).encode(TITLES), encode_reference("model", TITLES)).min() > 0.999

    random, weights = np.random.default_rng(0), load_file("model/model.safetensors")
    fine_tuned = {
        name: array + random.normal(0, 0.002, array.shape).astype(array.dtype) for name, array in weights.items()
    }
    save_file(fine_tuned, "model/model.safetensors", {"format": "pt"})
    with pytest.raises(GpuError, match="its vectors differ"):
        teacher.open_on_gpu(FakeGpu())


def test_crash_of_the_encoding_process_does_not_abort_the_build(monkeypatch, caplog):
    install_fake_gpus(monkeypatch, [CrashingGpu()])
    with pytest.raises(XSearchError, match="the encoding process crashed"):
        build_index(PRODUCTS, "index", device="cuda")
    monkeypatch.setattr(teacher_module, "MIN_GPU_TEXTS_PER_CORE", 0)
    assert build_index(PRODUCTS, "index").encoded == len(PRODUCTS)
    assert caplog.messages == ["Using the CPU, because no GPU can be used: GPU 0 (Fake): the encoding process crashed."]


def test_cpu_encodes_the_remaining_texts_after_a_gpu_failure(monkeypatch, caplog):
    encode_to_shard = GpuEncoderProcess.encode_to_shard

    def fail_after_first_shard(self, texts, cache_directory):
        if texts[0].as_py() != TITLES[0]:
            raise GpuError("CUDA out of memory", FakeGpu())
        return encode_to_shard(self, texts, cache_directory)

    install_fake_gpus(monkeypatch, [FakeGpu()])
    monkeypatch.setattr(teacher_module, "MIN_GPU_TEXTS_PER_CORE", 0)
    monkeypatch.setattr(local_encoding, "GPU_SHARD_TEXTS", 8)
    monkeypatch.setattr(GpuEncoderProcess, "encode_to_shard", fail_after_first_shard)
    build_index(PRODUCTS, "index")
    assert "out of memory" in caplog.text
    cosines_to_cpu = np.vecdot(read_vectors("index"), load_teacher().open_on_cpu().encode(TITLES))
    assert (cosines_to_cpu > 0.99).all()
    assert (cosines_to_cpu > 0.9998).tolist() == [False] * 8 + [True] * (len(TITLES) - 8)
