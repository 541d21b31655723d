"""Batching in `TransformerEncoder`, and the ONNX Runtime runner."""

import json
from unittest.mock import Mock

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.encoders import transformer
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.transformer import ModelRunner, TransformerEncoder, create_onnx_session


@given(st.lists(st.integers(0, 6), min_size=2, max_size=60), st.integers(1, 9), st.integers(1, 30))
def test_batches_have_no_padding_and_vectors_keep_their_order(word_counts, chunk_size, batch_tokens):
    def extract_length_and_last_token(token_ids, _prompt_id):
        assert token_ids.size <= max(batch_tokens, token_ids.shape[1])
        return np.stack([np.count_nonzero(token_ids, axis=1), token_ids[:, -1]], axis=1)

    vocabulary = {"pad": 0} | {f"w{number}": number + 1 for number in range(60)}
    tokenizer = {
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "pad"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
    }
    texts = ["w0 " * word_count + f"w{number}" for number, word_count in enumerate(word_counts)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transformer, "TOKENIZER_CHUNK_TEXTS", chunk_size)
        runner = ModelRunner(extract_length_and_last_token, batch_tokens, thread_count=2)
        vectors = TransformerEncoder(json.dumps(tokenizer), runner).encode(texts)
    assert vectors.tolist() == [[word_count + 1, number + 1] for number, word_count in enumerate(word_counts)]


def test_cores_are_counted_only_for_several_texts(monkeypatch):
    teacher = load_teacher()
    count_cores = Mock(return_value=2)
    monkeypatch.setattr(transformer, "count_usable_cores", count_cores)

    encoder = teacher.open_on_cpu()
    encoder.encode(["red mug"])
    assert count_cores.call_count == 0

    encoder.encode(["red mug", "garden hose"])
    assert count_cores.call_count == 1


def test_session_disables_the_skip_layer_normalization_fusion(monkeypatch):
    """ONNX Runtime ignores an unknown optimizer name, so this compares the optimized graphs."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20]>
        residual (float[1, 3, 2] states, float[1, 3, 2] skip) => (float[1, 3, 2] output)
        <float[2] weight = {1, 1}, float[2] bias = {0, 0}> {
            total = Add(states, skip)
            normalized = LayerNormalization(total, weight, bias)
            output = Relu(normalized)
        }
    """).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = "optimized.onnx"

    def read_optimized_op_types():
        return [node.op_type for node in onnx.load("optimized.onnx").graph.node]

    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    assert read_optimized_op_types() == ["SkipLayerNormalization", "Relu"]

    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: options)
    create_onnx_session(model)
    assert read_optimized_op_types() == ["Add", "LayerNormalization", "Relu"]
