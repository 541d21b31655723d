"""Compile a sentence-transformers model to an int8 ONNX graph for the CPU, and cache the result on disk."""

import json
import tempfile
from pathlib import Path

import onnx
import xxhash
from filelock import FileLock
from huggingface_hub import cached_assets_path

from xsearch.encoders.bert_graph import GRAPH_VERSION, build_float_graph, build_int8_graph
from xsearch.encoders.bert_loader import read_bert, read_tokenizer
from xsearch.encoders.hub import fetch_model, list_model_files
from xsearch.encoders.model_config import MODULES_FILE, read_config, read_model_prompts, read_pooling_mode
from xsearch.encoders.space import PROBE_SENTENCES, EmbeddingSpace
from xsearch.encoders.teacher import DEFAULT_TEACHER, Teacher
from xsearch.encoders.transformer import TransformerEncoder, create_onnx_runner
from xsearch.util.arrays import Floats
from xsearch.util.errors import require_extra
from xsearch.util.files import compute_checksum, map_file
from xsearch.util.progress import SILENT_REPORTER, Reporter

CALIBRATION_PATH = Path(__file__).with_name("calibration.txt")
# Limit on `EmbeddingSpace.measure_probe_error` for the int8 graph. Above it, the float32 graph is used.
MAX_INT8_PROBE_ERROR = 0.02
# Decimal places to which the stored probe vectors are rounded.
PROBE_VECTOR_DECIMALS = 4
# The key in a graph's metadata for the checksum of its tokenizer and prompts.
PREPROCESSING_METADATA_KEY = "xsearch.preprocessing"

# The files of one entry in the compile cache.
MODEL_FILE = "int8.onnx"
TOKENIZER_FILE = "int8-tokenizer.json"
SPACE_FILE = "space.json"


def load_teacher(name: str = DEFAULT_TEACHER, reporter: Reporter = SILENT_REPORTER) -> Teacher:
    """Return the sentence-transformers model `name`, a hub name or a directory. Its first use compiles it."""
    model_directory = fetch_model(name, reporter)
    name, revision = (str(model_directory.resolve()), "") if Path(name).is_dir() else (name, model_directory.name)
    if not (model_directory / MODULES_FILE).exists():
        reporter.print_message(
            f"{name} has no {MODULES_FILE}, so it gets the default pooling of sentence-transformers."
        )
    cache_key = _compute_cache_key(name, model_directory)
    cache_directory = cached_assets_path("xsearch", "teachers")
    entry_directory = cache_directory / cache_key
    with FileLock(cache_directory / f"{cache_key}.lock"):
        if not entry_directory.exists():
            reporter.print_message(f"Compiling {name} for the CPU (once).")
            calibration_texts = CALIBRATION_PATH.read_text("utf-8").splitlines()
            _write_cache_entry(entry_directory, compile_model(name, model_directory, calibration_texts))
    # Copies of a model share one cache entry, so the stored name and revision may be those of another copy.
    space = EmbeddingSpace.from_dict(
        read_config(entry_directory / SPACE_FILE) | {"teacher": name, "revision": revision}
    )
    return Teacher(space, map_file(entry_directory / MODEL_FILE), map_file(entry_directory / TOKENIZER_FILE))


def _compute_cache_key(name: str, model_directory: Path) -> str:
    """Hash the graph version, the prompts, the calibration texts and the model's files."""
    prompts = read_model_prompts(name, model_directory)
    digest = xxhash.xxh3_64(repr((GRAPH_VERSION, prompts)).encode())
    for path in [CALIBRATION_PATH, *list_model_files(model_directory)]:
        digest.update(map_file(path))
    return digest.hexdigest()


def _write_cache_entry(entry_directory: Path, teacher: Teacher) -> None:
    """Create `entry_directory` atomically, by renaming a temporary directory."""
    with tempfile.TemporaryDirectory(dir=entry_directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "staging")
        staging_directory.mkdir()
        (staging_directory / MODEL_FILE).write_bytes(teacher.model)
        (staging_directory / TOKENIZER_FILE).write_bytes(teacher.tokenizer)
        (staging_directory / SPACE_FILE).write_text(json.dumps(teacher.space.to_dict()), "utf-8")
        staging_directory.rename(entry_directory)


def compile_model(name: str, model_directory: Path, calibration_texts: list[str]) -> Teacher:
    """Return the model as an int8 graph, or as a float32 graph if int8 exceeds `MAX_INT8_PROBE_ERROR`."""
    prompts = query_prompt, product_prompt = read_model_prompts(name, model_directory)
    bert = read_bert(name, model_directory)
    tokenizer = read_tokenizer(model_directory, bert) if bert else None
    is_plain_bert = tokenizer is not None
    if bert and tokenizer:
        # The concatenation of all texts adds one long sequence to the calibration set.
        texts = [*calibration_texts, " ".join(calibration_texts)]
        float_graph = build_float_graph(bert)
        int8_graph = build_int8_graph(bert, [tokenizer.encode(query_prompt + text).ids for text in texts])
    else:
        require_extra("distill", f"{name} is no plain BERT model, so its first use", "torch", "sentence_transformers")
        from xsearch.encoders.torch_export import export_graphs

        tokenizer, float_graph, int8_graph = export_graphs(name, model_directory, prompts)

    tokenizer_json = tokenizer.to_str()
    float_probe_vectors = _encode_probe_sentences(float_graph, tokenizer_json, prompts)
    int8_probe_vectors = _encode_probe_sentences(int8_graph, tokenizer_json, prompts)
    space = EmbeddingSpace(
        teacher_name=name,
        pooling=read_pooling_mode(model_directory),
        query_prompt=query_prompt,
        product_prompt=product_prompt,
        probe_vectors=float_probe_vectors.astype(float).round(PROBE_VECTOR_DECIMALS).tolist(),
    )
    is_int8_accurate = space.measure_probe_error(int8_probe_vectors) <= MAX_INT8_PROBE_ERROR
    graph = int8_graph if is_int8_accurate else float_graph
    # An index reuses its vectors while the graph is unchanged, so the graph must change with the preprocessing.
    # The scales of a calibrated int8 graph already depend on it.
    if not (is_int8_accurate and is_plain_bert):
        graph = _add_metadata(graph, compute_checksum(repr((tokenizer_json, prompts)).encode()))
    return Teacher(space, graph, tokenizer_json.encode())


def _add_metadata(graph: bytes, preprocessing_checksum: str) -> bytes:
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {PREPROCESSING_METADATA_KEY: preprocessing_checksum})
    return model.SerializeToString()


def _encode_probe_sentences(graph: bytes, tokenizer_json: str, prompts: tuple[str, str]) -> Floats:
    query_prompt, _ = prompts
    return TransformerEncoder(tokenizer_json, create_onnx_runner(graph), prompts).encode(PROBE_SENTENCES, query_prompt)
