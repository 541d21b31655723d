"""Compiled teachers, compared with the vectors of sentence-transformers."""

from pathlib import Path

import numpy as np
import pytest
from conftest import build_and_open_index, get_titles, read_example_rows, run_failing_cli
from sample_models import E5_MODEL, copy_default_teacher, encode_reference, save_mpnet_model, set_pooling_mode

from xsearch import Index, Student, XSearchError
from xsearch.encoders import compiler
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY
from xsearch.encoders.teacher import DEFAULT_TEACHER
from xsearch.index.directory import IndexDirectory

PRODUCT_TEXTS = [text for row in read_example_rows()[::6] for text in (row["title"], row["description"])]
TEXTS = [*PRODUCT_TEXTS, "", "word " * 600]


def compute_cosines_to_reference(model_name, prompt=""):
    vectors = load_teacher(model_name).open_on_cpu().encode(TEXTS, prompt)
    return np.vecdot(vectors, encode_reference(model_name, TEXTS, prompt))


def test_default_teacher_is_quantized_and_matches_the_reference():
    cosines = compute_cosines_to_reference(DEFAULT_TEACHER)
    assert cosines.mean() > 0.995
    assert cosines.min() > 0.97
    assert len(load_teacher().model) < 30e6


def test_vector_does_not_depend_on_its_batch():
    encoder = load_teacher().open_on_cpu()
    expected = [encoder.encode([text])[0] for text in TEXTS[:5]]
    assert np.allclose(encoder.encode(TEXTS)[:5], expected, atol=1e-6)


def test_e5_teacher_uses_its_prompts_and_rejects_the_bundled_students():
    assert compute_cosines_to_reference(E5_MODEL, "passage: ").mean() > 0.995
    index = build_and_open_index(["Wireless headphones", "Garden hose"], teacher=E5_MODEL)
    space = IndexDirectory("index").open_generation().manifest.space
    assert (space.query_prompt, space.dimension) == ("query: ", 384)
    assert get_titles(index.search("bluetooth headset"))[0] == "Wireless headphones"

    message = run_failing_cli("query", "draadloze koptelefoon", "--index", "index")
    assert E5_MODEL in message
    assert DEFAULT_TEACHER in message
    with pytest.raises(XSearchError, match="is in the space of"):
        Index.open("index", students=[BUNDLED_STUDENTS_DIRECTORY / "nl"])


def test_local_copy_has_a_compatible_space_until_its_pooling_changes():
    student_space = Student.bundled("nl").space
    copy_default_teacher("local")
    assert load_teacher("local").space.is_compatible(student_space)

    set_pooling_mode("local", "cls")
    assert compute_cosines_to_reference("local").mean() > 0.995
    assert not load_teacher("local").space.is_compatible(student_space)


def test_non_bert_model_with_a_dense_layer_matches_the_reference():
    save_mpnet_model("model")
    assert compute_cosines_to_reference("model").min() > 0.99
    index = build_and_open_index(["Red mug", "Garden hose"], teacher="model")
    assert get_titles(index.search("red mug"))[0] == "Red mug"


def test_teacher_is_recompiled_only_for_a_new_graph_version(monkeypatch, tmp_path):
    teacher = load_teacher()
    compiled_names = []

    def record_compilation(name, *_):
        compiled_names.append(name)
        return teacher

    monkeypatch.setattr(compiler, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr(compiler, "compile_model", record_compilation)
    load_teacher()
    load_teacher()
    assert len(compiled_names) == 1

    monkeypatch.setattr(compiler, "GRAPH_VERSION", compiler.GRAPH_VERSION + 1)
    load_teacher()
    assert len(compiled_names) == 2


def test_pickled_weights_are_never_loaded():
    Path("model").mkdir()
    for name in ("config.json", "pytorch_model.bin"):
        Path("model", name).write_text("{}")
    with pytest.raises(XSearchError, match="safetensors"):
        load_teacher("model")
