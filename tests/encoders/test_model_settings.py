"""Each setting of a model either gives the vectors of sentence-transformers, or makes xsearch refuse the model."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from fake_gpus import FakeGpu
from safetensors.torch import load_file, save_file
from sample_models import TINY_DIMENSION, save_tiny_bert, update_config
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from xsearch import XSearchError
from xsearch.encoders import compiler
from xsearch.encoders.bert_graph_reader import read_graph
from xsearch.encoders.compiler import compile_model
from xsearch.encoders.hub import fetch_model
from xsearch.encoders.model_config import read_model_prompts
from xsearch.encoders.space import EmbeddingSpace

TEXTS = ["Red MUG", "red mug", "Café hose ", "", "abc def ghi " * 20 + "end"]
PROMPTS = {"query": "query: ", "document": "a document: "}

MODEL_CONFIG = "model/config_sentence_transformers.json"
TRANSFORMER_CONFIG = "model/sentence_bert_config.json"
TOKENIZER_CONFIG = "model/tokenizer_config.json"
POOLING_CONFIG = "model/1_Pooling/config.json"
BERT_CONFIG = "model/config.json"
WEIGHTS = "model/model.safetensors"


@pytest.fixture(scope="module")
def tiny_bert_path(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(autouse=True)
def copy_tiny_bert(tiny_bert_path, tmp_path, monkeypatch):
    """Give each test its own copy in `model`. It compiles to float32, so that vectors can be compared closely."""
    shutil.copytree(tiny_bert_path, tmp_path / "model")
    monkeypatch.setattr(compiler, "MAX_INT8_PROBE_ERROR", -1)


def compile_teacher():
    return compile_model("model", fetch_model("model"), ["red mug"])


def transform_weights(transform):
    save_file(transform(load_file(WEIGHTS)), "weights", {"format": "pt"})
    Path("weights").replace(WEIGHTS)


def assert_matches_reference(teacher, encoder=None, tolerance=1e-4):
    """Compare queries and products. As in an index build, a product text already starts with its prompt."""
    encoder = encoder or teacher.open_on_cpu()
    model = SentenceTransformer("model", device="cpu", model_kwargs={"dtype": torch.float32})
    query_vectors = encoder.encode(TEXTS, teacher.space.query_prompt)
    product_vectors = encoder.encode([teacher.space.product_prompt + text for text in TEXTS])
    np.testing.assert_allclose(query_vectors, model.encode_query(TEXTS, normalize_embeddings=True), atol=tolerance)
    np.testing.assert_allclose(product_vectors, model.encode_document(TEXTS, normalize_embeddings=True), atol=tolerance)


@pytest.mark.parametrize(
    ("path", "settings", "uses_fast_path"),
    [
        (TRANSFORMER_CONFIG, {"do_lower_case": True}, True),
        (TRANSFORMER_CONFIG, {"max_seq_length": 9}, True),
        (TOKENIZER_CONFIG, {"do_lower_case": True}, True),
        (TOKENIZER_CONFIG, {"strip_accents": True}, True),
        (BERT_CONFIG, {"layer_norm_eps": ..., "hidden_act": ...}, True),
        (POOLING_CONFIG, {"include_prompt": False}, True),  # The model has no prompt to exclude.
        (MODEL_CONFIG, {"prompts": PROMPTS}, True),
        (MODEL_CONFIG, {"truncate_dim": 8}, False),
        (TOKENIZER_CONFIG, {"truncation_side": "left"}, False),
        (BERT_CONFIG, {"is_decoder": True}, False),
        (TRANSFORMER_CONFIG, {"tokenizer_args": {"do_lower_case": True}}, False),
    ],
    ids=str,
)
def test_setting_matches_the_reference(path, settings, uses_fast_path):
    update_config(path, **settings)
    teacher = compile_teacher()
    assert_matches_reference(teacher)
    assert (read_graph(teacher.model) is not None) == uses_fast_path


@pytest.mark.parametrize("pooling_mode", ["mean", "weightedmean"])
def test_prompts_are_excluded_from_pooling_on_the_cpu_and_a_gpu(pooling_mode):
    update_config(MODEL_CONFIG, prompts=PROMPTS, truncate_dim=12)
    update_config(POOLING_CONFIG, include_prompt=False, pooling_mode=pooling_mode)
    teacher = compile_teacher()
    assert_matches_reference(teacher)
    assert_matches_reference(teacher, teacher.open_on_gpu(FakeGpu()), tolerance=0.01)


def test_gpu_follows_a_stored_graph_that_includes_the_prompt():
    """Older versions ignored `include_prompt`, and an index must keep encoding as it was built."""
    update_config(MODEL_CONFIG, prompts={"document": "a document: "})
    update_config(POOLING_CONFIG, pooling_mode="weightedmean")
    stored_teacher = compile_teacher()
    update_config(POOLING_CONFIG, include_prompt=False)
    texts = ["a document: red mug"]
    expected = stored_teacher.open_on_cpu().encode(texts)
    np.testing.assert_allclose(stored_teacher.open_on_gpu(FakeGpu()).encode(texts), expected, atol=0.01)


def test_graph_changes_with_its_tokenizer():
    """An index reuses its vectors if the teacher's graph is unchanged."""
    cased_graph = compile_teacher().model
    update_config(TRANSFORMER_CONFIG, do_lower_case=True)
    assert compile_teacher().model != cased_graph


def test_legacy_weight_names_match_the_reference():
    def rename_weight(name):
        return "bert." + name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")

    expected_graph = compile_teacher().model
    transform_weights(lambda weights: {rename_weight(name): tensor for name, tensor in weights.items()})
    teacher = compile_teacher()
    assert_matches_reference(teacher)
    assert teacher.model == expected_graph


def test_undeclared_bfloat16_weights_without_a_pooler_match_the_reference():
    transform_weights(
        lambda weights: {name: value.bfloat16() for name, value in weights.items() if "pooler" not in name}
    )
    assert_matches_reference(compile_teacher())


def test_module_directory_and_legacy_config_name_match_the_reference():
    update_config(POOLING_CONFIG, pooling_mode="cls")
    Path("model/1_Pooling").rename("model/1_Pool")
    modules_path = Path("model/modules.json")
    modules_path.write_text(modules_path.read_text().replace("1_Pooling", "1_Pool"))
    Path(TRANSFORMER_CONFIG).unlink()
    Path("model/sentence_roberta_config.json").write_text(json.dumps({"max_seq_length": 9}))
    teacher = compile_teacher()
    assert teacher.space.pooling == "cls"
    assert_matches_reference(teacher)


def test_sentencepiece_tokenizer_ignores_trailing_white_space_as_the_reference_does():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *"abcdefghimnorsu"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    tokenizer.save("model/tokenizer.json")
    Path(TOKENIZER_CONFIG).write_text(json.dumps({"tokenizer_class": "XLMRobertaTokenizer"}))
    teacher = compile_teacher()
    assert_matches_reference(teacher)
    assert read_graph(teacher.model) is not None


def test_text_without_tokens_gets_the_zero_vector():
    update_config("model/tokenizer.json", post_processor=None)
    update_config(TOKENIZER_CONFIG, tokenizer_class="PreTrainedTokenizerFast")
    teacher = compile_teacher()
    assert_matches_reference(teacher)
    for encoder in (teacher.open_on_cpu(), teacher.open_on_gpu(FakeGpu())):
        assert encoder.encode([""]).tolist() == [[0] * TINY_DIMENSION]
        assert encoder.encode(["", "mug", " "]).any(axis=1).tolist() == [False, True, False]
        assert encoder.encode([]).shape == (0, TINY_DIMENSION)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"prompts": {"query": "q: ", "corpus": "c: "}}, ("q: ", "c: ")),
        ({"prompts": {"query": "q: "}, "default_prompt_name": "query"}, ("q: ", "")),
        ({"prompts": {"query": "", "search": "s: "}, "default_prompt_name": "search"}, ("s: ", "s: ")),
        ({"prompts": {"search": "s: "}}, ("", "")),
    ],
)
def test_prompts_are_selected_by_name(settings, expected):
    update_config(MODEL_CONFIG, **settings)
    assert read_model_prompts("model", Path("model")) == expected


@pytest.mark.parametrize(
    ("path", "settings", "expected_message"),
    [
        (TRANSFORMER_CONFIG, {"query_length": 6}, "would differ from those of sentence-transformers"),
        (BERT_CONFIG, {"num_hidden_layers": 2}, "lacks 16 of its architecture's weights"),
        (POOLING_CONFIG, {"unknown_setting": 1}, "sentence-transformers cannot load"),
        ("model/tokenizer.json", {"model": None}, "tokenizer.json is damaged"),
    ],
)
def test_unusable_model_is_refused(path, settings, expected_message):
    update_config(path, **settings)
    with pytest.raises(XSearchError, match=expected_message):
        compile_teacher()


def test_static_embedding_model_is_refused():
    module = StaticEmbedding(Tokenizer.from_file("model/tokenizer.json"), embedding_dim=4)
    SentenceTransformer(modules=[module], device="cpu").save("static", create_model_card=False)
    with pytest.raises(XSearchError, match="starts with a StaticEmbedding module"):
        compile_model("static", fetch_model("static"), [])


@pytest.mark.parametrize("file_name", ["modules.json", "1_Pooling/config.json", "tokenizer.json"])
def test_incomplete_directory_is_refused(file_name):
    Path("model", file_name).unlink()
    with pytest.raises(XSearchError, match=f"model lacks {file_name}"):
        fetch_model("model")


def test_index_with_another_version_of_the_teacher_names_both_versions():
    stored_space = compile_teacher().space.to_dict()
    del stored_space["revision"]
    index_space = EmbeddingSpace.from_dict(stored_space)
    update_config(POOLING_CONFIG, pooling_mode="cls")
    student_space = replace(compile_teacher().space, teacher_revision="abc")
    expected_message = "cls pooling.* revision abc, and the index with mean pooling.* unknown.* --teacher model"
    with pytest.raises(XSearchError, match=expected_message):
        index_space.require_compatible("nl", student_space)
