"""Test complete distillation runs, with few pairs and few steps."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, build_and_open_index, get_titles, run_cli, run_cli_json, run_failing_cli, write_csv
from sentence_transformers import SentenceTransformer, util

from distill.plan import DistillationOptions
from distill.run import distill
from distill.static import StaticTrainingTask
from distill.transformer import TransformerTrainingTask
from xsearch import Index, Student, XSearchError
from xsearch.encoders.compiler import load_teacher
from xsearch.encoders.hub import fetch_model
from xsearch.encoders.teacher import DEFAULT_TEACHER

PAIRS_PATH = ROOT / "glossaries/electronics-leisure.tsv"
SMALL_CORPUS_ARGUMENTS = ["--pairs", f"{PAIRS_PATH},cap=400", "--from-scratch", "--lang", "nl"]
TINY_TRANSFORMER_OVERRIDES = ["--set", "epochs=0.3", "--set", "vocabulary=1500", "--set", "batch=32"]
TINY_TRANSFORMER_ARGUMENTS = ["--recipe", "transformer", *TINY_TRANSFORMER_OVERRIDES]


def read_weights(directory):
    """Return the bytes of the student's table.safetensors or model.safetensors."""
    return next(Path(directory).glob("[tm]*.safetensors")).read_bytes()


def get_token_embeddings(model):
    return model[0].auto_model.get_input_embeddings().weight.detach()


@pytest.fixture(scope="module")
def transformer_student_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("transformer") / "student"
    pairs = [str(ROOT / "glossaries")]
    overrides = ["epochs=0.01", "vocabulary=12000", "sample=30000"]
    distill(DistillationOptions("nl", pairs, recipe="transformer", overrides=overrides, from_scratch=True, out=path))
    return path


def test_new_language_requires_only_a_pair_file(index_copy):
    rows = [["en", "uk"], ["headphones", "навушники"], ["iron", "праска"], ["wireless", "бездротові"]]
    result = run_cli("distill", "--pairs", write_csv("uk.csv", rows), "--index", index_copy, "--set", "draws=30000")
    assert "Attached" in result.stdout
    results = Index.open(index_copy).search("бездротові навушники")
    assert (results.language, results.english) == ("uk", "wireless headphones")
    assert "Headphones" in get_titles(results)[0]
    # Russian and Azerbaijani can also be written in these letters.
    assert Index.open(index_copy).search("праска").language == "uk"
    assert "training.svg" in (index_copy / "students/uk/README.md").read_text("utf-8")
    assert (index_copy / "students/uk/training.svg").read_text("utf-8").startswith("<svg")


def test_default_run_uses_the_index_teacher_and_attaches_only_without_regression(index_copy, monkeypatch):
    monkeypatch.setenv("XSEARCH_INDEX", str(index_copy))
    monkeypatch.setattr("xsearch.encoders.compiler.load_teacher", None)
    arguments = ["distill", "--lang", "az", "--set", "sample=60000", "--set", "draws=500000"]
    wrong_pairs = write_csv("wrong.csv", [["en", "az"], ["tractor", "qadın"], ["volcano", "uşaq"], ["cheese", "kişi"]])
    assert "keeps its present student" in run_cli(*arguments, "--pairs", wrong_pairs, "--set", "sample=2000").stdout
    assert not (index_copy / "students").exists()

    result = run_cli(*arguments)
    assert "catalog phrases: cosine to the teacher" in result.stderr
    assert " before, " in result.stderr
    assert run_cli_json("info")["students"]["az"] == str(index_copy / "students/az")
    assert "Headphones" in get_titles(Index.open(index_copy).search("qulaqlıq"))[0]


def test_pairs_extend_the_bundled_student(example_index_path):
    pairs_path = write_csv("custom.csv", [["en", "nl"], ["kettle", "zwabbox"]])
    run_cli("distill", "--pairs", pairs_path, "--out", "student", "--set", "draws=50000", "--set", "sample=2000")
    index = Index.open(example_index_path, students=["student"])
    assert [index.search(query).english for query in ("zwabbox", "koptelefoon")] == ["kettle", "headphones"]
    assert Student.open("student").encode(["zwabbox"])[0] @ load_teacher().open_on_cpu().encode(["kettle"])[0] > 0.9


def test_student_is_trained_for_a_non_default_teacher():
    build_and_open_index(["Wireless headphones", "Garden hose"], teacher="intfloat/e5-small-v2")
    run_cli("distill", "--lang", "nl", "--index", "index", "--set", "sample=1500", "--set", "draws=30000")
    assert get_titles(Index.open("index").search("tuinslang"))[0] == "Garden hose"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--pairs", "missing.csv"], "no such pair file"),
        (["--pairs", PAIRS_PATH, "--lang", "fr"], "no usable pairs"),
        (["--pairs", f"{PAIRS_PATH},weight=x"], "must be a number"),
        (["--lang", "fr"], "no lexicon"),
        (["--lang", "../x"], "code of a foreign language"),
        (["--set", "speed=1"], "no setting"),
        (["--set", "loss=l1"], "cosine or mse"),
        ([*SMALL_CORPUS_ARGUMENTS, "--out", Path(__file__)], "is not a student"),
    ],
)
def test_invalid_options_are_rejected(arguments, expected_message):
    assert expected_message in run_failing_cli("distill", *arguments)


def test_transformer_student_loads_in_sentence_transformers(transformer_student_path, example_index_path):
    dutch_texts = ["draadloze koptelefoon", "rode schoenen", "houten tafel"]
    english_texts = ["wireless headphones", "red shoes", "wooden table"]
    embeddings = SentenceTransformer(str(transformer_student_path)).encode(dutch_texts)
    targets = SentenceTransformer(str(fetch_model(DEFAULT_TEACHER))).encode(english_texts)
    assert util.cos_sim(embeddings, targets).argmax(1).tolist() == [0, 1, 2]
    assert (Student.open(transformer_student_path).encode(dutch_texts) * embeddings).sum(axis=1).min() > 0.98
    results = run_cli_json(
        "query", dutch_texts[0], "--student", transformer_student_path, "--index", example_index_path
    )
    assert "Headphones" in results["hits"][0]["fields"]["title"]


def test_external_student_is_validated_and_uses_the_bundled_lexicon(transformer_student_path, example_index_path):
    xsearch_files = shutil.ignore_patterns("student.json", "lexicon.*", "onnx")
    shutil.copytree(transformer_student_path, "dutch-model", ignore=xsearch_files)
    results = run_cli_json("query", "draadloze koptelefoon", "--student", "dutch-model", "--index", example_index_path)
    assert (results["english"], results["weak"]) == ("wireless headphones", False)


@pytest.mark.parametrize(
    ("recipe", "language_code", "tokenizer_type", "copies_shared_tokens"),
    [("dutch-minilm", "nl", "WordPiece", True), ("az-en-minilm", "az", "Unigram", False)],
)
def test_published_recipes_set_the_tokenizer_and_initialization(
    recipe, language_code, tokenizer_type, copies_shared_tokens
):
    teacher = DEFAULT_TEACHER if language_code == "nl" else "intfloat/e5-small-v2"
    arguments = ["--recipe", recipe, "--teacher", teacher, "--pairs", f"{PAIRS_PATH},cap=400"]
    run_cli("distill", *arguments, "--out", "out", *TINY_TRANSFORMER_OVERRIDES)
    assert json.loads(Path("out/tokenizer.json").read_bytes())["model"]["type"] == tokenizer_type
    assert (Student.open("out").language, Student.open("out").space.teacher_name) == (language_code, teacher)

    student, pretrained = SentenceTransformer("out"), SentenceTransformer(str(fetch_model(DEFAULT_TEACHER)))
    # `start="shared"` copies embeddings by token string, and `start="resized"` copies them by token id.
    if copies_shared_tokens:
        new_id, old_id = (model.tokenizer.convert_tokens_to_ids("k") for model in (student, pretrained))
    else:
        new_id = old_id = 200
    assert util.cos_sim(get_token_embeddings(student)[new_id], get_token_embeddings(pretrained)[old_id]) > 0.99


@pytest.mark.parametrize(
    ("task_class", "recipe_arguments"),
    [(StaticTrainingTask, []), (TransformerTrainingTask, [*TINY_TRANSFORMER_ARGUMENTS, "--set", "dropout=0.1"])],
)
def test_resumed_run_has_the_same_weights_as_an_uninterrupted_run(monkeypatch, task_class, recipe_arguments):
    arguments = ["distill", *SMALL_CORPUS_ARGUMENTS, *recipe_arguments]
    run_cli(*arguments, "--out", "uninterrupted")
    original_train_step = task_class.train_step

    def train_step_with_interrupt(self, step, lr_multiplier):
        if step == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return original_train_step(self, step, lr_multiplier)

    monkeypatch.setattr(task_class, "train_step", train_step_with_interrupt)
    assert "Run the same command to resume" in run_failing_cli(*arguments, "--out", "resumed")
    assert "Resuming from step 3" in run_cli(*arguments, "--out", "resumed").stderr
    assert read_weights("resumed") == read_weights("uninterrupted")


def test_time_budget_ends_training():
    arguments = ["distill", *SMALL_CORPUS_ARGUMENTS, *TINY_TRANSFORMER_ARGUMENTS, "--set", "epochs=1000"]
    assert "100%" in run_cli(*arguments, "--minutes", "0.01", "--out", "out").stderr


@pytest.mark.parametrize("recipe_arguments", [[], TINY_TRANSFORMER_ARGUMENTS])
def test_distributed_training_matches_single_process_training(recipe_arguments):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", "29617"]
    arguments = ["distill", *SMALL_CORPUS_ARGUMENTS, *recipe_arguments, "--device", "cpu"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*torchrun, "-m", "xsearch", *arguments, "--out", "distributed"], check=True, env=environment)
    run_cli(*arguments, "--out", "single")
    assert "2 CPU processes" in Path("distributed/README.md").read_text("utf-8")
    texts = ["draadloze koptelefoon", "rode fiets"]
    similarities = (Student.open("single").encode(texts) * Student.open("distributed").encode(texts)).sum(axis=1)
    assert np.min(similarities) > 0.9


def test_truncated_student_file_is_rejected():
    run_cli("distill", *SMALL_CORPUS_ARGUMENTS, "--out", "out")
    Path("out/table.safetensors").write_bytes(read_weights("out")[:-1])
    with pytest.raises(XSearchError, match="damaged"):
        Student.open("out").encode(["fiets"])
