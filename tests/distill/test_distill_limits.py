"""Test the time budget of `--minutes`, the hub's timeouts for data sets, and the letter case of tokenizers."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from distill import time_budget
from distill.corpus import Corpus, Pair
from distill.plan import DistillationOptions, create_plans
from distill.process_group import ProcessGroup
from distill.recipe import Recipe
from distill.sources import resolve_sources
from distill.time_budget import BudgetedBatchSampler, EncodingLimiter, TimeBudget, limit_sample_size
from distill.trainer import TrainerState
from distill.vocabulary import train_tokenizer
from xsearch.analysis.language import load_language
from xsearch.encoders.hub import MAX_HUB_TIMEOUT_SECONDS
from xsearch.util.progress import SILENT_REPORTER

# Each pair has one target text. Every tenth has a much higher weight.
PAIRS = [Pair(f"e{row}", f"f{row}", (f"e{row}",), (f"f{row}",), 1 if row % 10 else 1e6) for row in range(100)]


class FakeTargetEncoder:
    """Advances `clock` by one second for each text that is not in its cache."""

    def __init__(self, clock):
        self.clock, self.cached_texts = clock, set()

    def encode_texts(self, texts):
        self.clock.seconds += len(set(texts) - self.cached_texts)
        self.cached_texts.update(texts)
        return np.zeros((len(texts), 1))


@pytest.fixture
def clock(monkeypatch):
    fake_clock = SimpleNamespace(seconds=0, monotonic=lambda: fake_clock.seconds)
    monkeypatch.setattr(time_budget, "time", fake_clock)
    monkeypatch.setattr(time_budget, "PAIRS_PER_ENCODING_CHUNK", 10)
    return fake_clock


def create_plan(minutes, *overrides):
    return create_plans(DistillationOptions("nl", minutes=minutes, overrides=overrides), SILENT_REPORTER)[0]


def select_pairs(encoder, budget_seconds, checkpoint_path):
    budget = TimeBudget(budget_seconds, encoder.clock.seconds + budget_seconds)
    group = ProcessGroup(0, 1, torch.device("cpu"))
    return EncodingLimiter(budget, encoder, group, checkpoint_path, SILENT_REPORTER).select_pairs(PAIRS, seed=0)


def test_encoding_stops_at_its_deadline_and_keeps_the_highest_weights(clock, tmp_path):
    encoder = FakeTargetEncoder(clock)
    pairs = select_pairs(encoder, 60, tmp_path / "checkpoint")
    assert (clock.seconds, len(pairs)) == (30, 30)
    assert {pair.english for pair in pairs} == encoder.cached_texts
    assert set(PAIRS[::10]) <= set(pairs)


@pytest.mark.parametrize("budget_seconds", [1000, math.inf])
def test_sufficient_budget_keeps_all_pairs_in_order(clock, tmp_path, budget_seconds):
    assert select_pairs(FakeTargetEncoder(clock), budget_seconds, tmp_path / "checkpoint") == PAIRS


def test_resumed_run_selects_the_same_pairs_despite_cached_targets(clock, tmp_path):
    encoder, checkpoint_path = FakeTargetEncoder(clock), tmp_path / "checkpoint"
    pairs = select_pairs(encoder, 60, checkpoint_path)
    checkpoint_path.touch()
    assert select_pairs(encoder, 60, checkpoint_path) == pairs

    checkpoint_path.unlink()
    assert len(select_pairs(encoder, 60, checkpoint_path)) == 60


@pytest.mark.parametrize(("budget_seconds", "expected_text_count"), [(0.1, 10), (3, 30), (math.inf, 100)])
def test_transformer_step_encodes_a_chunk_in_proportion_to_the_budget(clock, budget_seconds, expected_text_count):
    encoder, corpus = FakeTargetEncoder(clock), Corpus.from_rows((pair.english, pair.foreign, 1) for pair in PAIRS)
    sampler = BudgetedBatchSampler(corpus, encoder, 10, True, 0, TimeBudget(budget_seconds, budget_seconds))
    sampler.get_batch(0, slice(None))
    assert len(encoder.cached_texts) == expected_text_count


@pytest.mark.parametrize(("step", "is_finished"), [(3, True), (30, False)])
def test_training_ends_before_a_step_that_would_exceed_the_budget(step, is_finished):
    state = TrainerState(budget_seconds=25, step=step, elapsed_seconds=21)
    assert (state.compute_progress(max_steps=1000) == 1) == is_finished


def test_start_up_preparation_and_export_reduce_the_training_time(clock):
    clock.seconds = 20
    budget = TimeBudget.allocate(create_plan(1), run_deadline=120, remaining_plan_count=2)
    clock.seconds += 10
    assert budget.get_training_seconds() == 50 - 10 - time_budget.EXPORT_SECONDS["static"]
    clock.seconds += 100
    assert budget.get_training_seconds() == 6


@pytest.mark.parametrize(
    ("minutes", "overrides", "expected"),
    [(None, [], 500_000), (60, [], 500_000), (1, [], 36_000), (1, ["sample=50"], 50), (0.001, [], 2000)],
)
def test_short_budget_limits_the_sample(minutes, overrides, expected):
    assert limit_sample_size(create_plan(minutes, *overrides)).recipe.sample == expected


def test_hub_timeouts_are_limited_before_a_data_set_is_read(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**12)
    resolve_sources(["hf:owner/name"])
    assert constants.HF_HUB_ETAG_TIMEOUT == MAX_HUB_TIMEOUT_SECONDS


@pytest.mark.parametrize(
    ("preset", "overrides", "expected"),
    [("az-en-minilm", [], "Ət Şirə"), ("az-en-minilm", ["fold=true"], "Et Sire"), ("transformer", [], "et sire")],
)
def test_tokenizer_keeps_letter_case_if_the_recipe_says_so(preset, overrides, expected):
    corpus = Corpus.from_rows([("Meat juice", "Ət Şirə", 1)])
    tokenizer = train_tokenizer(corpus, Recipe.from_preset(preset, overrides), load_language("az"), pad_token_id=0)
    assert tokenizer.decode(tokenizer.encode("Ət Şirə").ids) == expected
