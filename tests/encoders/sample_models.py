"""Models for the encoder tests, and their reference vectors from sentence-transformers."""

import json
import shutil
import string
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import BertConfig, BertModel, BertTokenizer, MPNetConfig, MPNetModel

from xsearch.encoders.hub import fetch_model
from xsearch.encoders.teacher import DEFAULT_TEACHER

E5_MODEL = "intfloat/e5-small-v2"
TINY_DIMENSION = 16
TINY_POSITION_COUNT = 48


def encode_reference(model_name, texts, prompt=None):
    model = SentenceTransformer(str(fetch_model(model_name)), device="cpu")
    return model.encode(texts, prompt=prompt, normalize_embeddings=True)


def copy_default_teacher(directory):
    return shutil.copytree(fetch_model(DEFAULT_TEACHER), Path(directory), copy_function=shutil.copyfile)


def set_pooling_mode(model_directory, pooling):
    config = {
        "word_embedding_dimension": 384,
        "pooling_mode_cls_token": pooling == "cls",
        "pooling_mode_mean_tokens": pooling == "mean",
    }
    Path(model_directory, "1_Pooling/config.json").write_text(json.dumps(config))


def update_config(path, **settings):
    """Add `settings` to the JSON file at `path`. The value `...` removes a setting."""
    config = json.loads(Path(path).read_bytes()) | settings
    Path(path).write_text(json.dumps({key: value for key, value in config.items() if value is not ...}))


def save_tiny_bert(directory):
    """Save an untrained one-layer BERT with mean pooling and a case-sensitive vocabulary of single characters."""
    torch.manual_seed(0)
    characters = [*string.ascii_letters, ":"]
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *characters,
        *(f"##{character}" for character in characters),
    ]
    BertTokenizer({token: index for index, token in enumerate(tokens)}, do_lower_case=False).save_pretrained(directory)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=TINY_DIMENSION,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=TINY_DIMENSION,
        max_position_embeddings=TINY_POSITION_COUNT,
        initializer_range=0.3,
    )
    model = BertModel(config)
    # The default values would hide a loader that ignores these parameters.
    for name, parameter in model.named_parameters():
        if "LayerNorm" in name:
            parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(directory)
    model_modules = [modules.Transformer(str(directory)), modules.Pooling(TINY_DIMENSION)]
    SentenceTransformer(modules=model_modules, device="cpu").save(str(directory), create_model_card=False)
    return directory


def save_mpnet_model(directory):
    """Save a small, untrained model that `bert_graph` does not support: MPNet followed by a dense layer."""
    torch.manual_seed(0)
    config = MPNetConfig(hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64)
    MPNetModel(config).save_pretrained("backbone")
    SentenceTransformer(str(fetch_model(DEFAULT_TEACHER))).tokenizer.save_pretrained("backbone")
    backbone = modules.Transformer("backbone", max_seq_length=64)
    SentenceTransformer(modules=[backbone, modules.Pooling(64), modules.Dense(64, 30)]).save(directory)
