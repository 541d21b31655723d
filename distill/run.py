"""Run distillation: prepare the data, train and evaluate each language's student, and install it."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path

from distill.corpus import Corpus
from distill.evaluation import evaluate_student, format_score, has_regression
from distill.install import install_student
from distill.model_card import ModelCard
from distill.plan import DistillationOptions, TrainingPlan, create_plans
from distill.process_group import ProcessGroup, init_process_group, is_main_process, select_local_gpu
from distill.static import StaticTrainingTask
from distill.targets import TargetEncoder
from distill.time_budget import EncodingLimiter, TimeBudget, limit_sample_size
from distill.trainer import TrainingTask, run_training_loop
from distill.training_data import TrainingData, prepare_training_data
from xsearch.analysis.language import Language
from xsearch.encoders.static import StaticEmbeddingTable
from xsearch.encoders.student import LEXICON_FILE, RULES_FILE, StaticStudent, Student
from xsearch.encoders.transformer import TransformerEncoder
from xsearch.util.devices import Gpu, run_on_gpus, validate_device
from xsearch.util.files import compute_checksum
from xsearch.util.progress import SILENT_REPORTER, Reporter


@dataclass(frozen=True)
class DistillationResult:
    student: Student
    is_attached: bool
    # Whether the student scored below the index's current student, which therefore stays attached.
    is_regression: bool
    # Whether the index names its languages, and this one is not among them.
    is_language_disabled: bool = False


def distill(
    options: DistillationOptions, reporter: Reporter = SILENT_REPORTER, start_time: float | None = None
) -> list[DistillationResult]:
    """Train a student for each language and return the outcomes. Under torchrun, only rank 0 returns any.

    The time budget counts from `start_time`, a value of `time.monotonic`, or else from this call.
    """
    start_time = time.monotonic() if start_time is None else start_time
    validate_device(options.device)
    reporter = reporter if is_main_process() else SILENT_REPORTER
    plans = create_plans(options, reporter)
    teacher = plans[0].teacher

    def open_teacher_on_gpu(gpus: list[Gpu]) -> tuple[Gpu, TransformerEncoder]:
        gpu = select_local_gpu(gpus)
        return gpu, teacher.open_on_gpu(gpu)

    # A GPU is used for training only after it has reproduced the teacher's probe vectors.
    gpu, gpu_encoder = run_on_gpus(options.device, open_teacher_on_gpu) or (None, None)
    with init_process_group(gpu) as group:
        deadline = start_time + sum(plan.budget_seconds for plan in plans)
        outcomes = []
        for index, plan in enumerate(map(limit_sample_size, plans)):
            budget = TimeBudget.allocate(plan, deadline, len(plans) - index)
            outcomes.append(_execute_plan(plan, budget, TargetEncoder(teacher, gpu_encoder), group, reporter))
    return [outcome for outcome in outcomes if outcome]


def _execute_plan(
    plan: TrainingPlan, budget: TimeBudget, target_encoder: TargetEncoder, group: ProcessGroup, reporter: Reporter
) -> DistillationResult | None:
    """Train, evaluate and install one student. Return None in every process but rank 0."""
    start_time = time.monotonic()
    recipe, space = plan.recipe, plan.teacher.space
    language = plan.language
    hardware = _describe_hardware(group)
    reporter.print_message(
        f"Training a {recipe.kind} student for {language.name} from {space.teacher_name}, on {hardware}."
    )
    data = prepare_training_data(plan, language, reporter)
    if plan.options.minutes and len(data.corpus) > recipe.sample:
        reporter.print_message(f"The lexicon and the vocabulary are learned from a sample of {recipe.sample:,} pairs.")
    baseline = _select_baseline_student(plan)
    base_table = None
    if recipe.kind == "static" and not plan.options.from_scratch and isinstance(baseline, StaticStudent):
        base_table = baseline.table

    run_id = _compute_run_id(plan, data.corpus, base_table)
    cache_directory = cached_assets_path("xsearch", "runs")
    checkpoint_path = cache_directory / f"{run_id}-{plan.budget_seconds:g}.safetensors"
    task: TrainingTask
    if recipe.kind == "static":
        limiter = EncodingLimiter(budget, target_encoder, group, checkpoint_path, reporter)
        task = _create_static_task(plan, data, language, base_table, target_encoder, group, reporter, limiter)
    else:
        # This import is deferred because the transformers library takes seconds to load.
        from distill.transformer import TransformerTrainingTask

        tokenizer_path = cache_directory / f"{run_id}.json"
        task = TransformerTrainingTask(
            data.corpus, recipe, language, target_encoder, group, plan.options.seed, tokenizer_path, budget
        )

    (training_seconds,) = group.all_reduce_max(budget.get_training_seconds())
    trainer_state = run_training_loop(task, recipe, training_seconds, checkpoint_path, group, reporter)
    if not group.is_main_process:
        return None

    with tempfile.TemporaryDirectory() as temporary_directory:
        staging_directory = Path(temporary_directory, plan.language_code)
        staging_directory.mkdir()
        files = task.export_model(staging_directory) | {LEXICON_FILE: data.lexicon.to_bytes()}
        if data.rules_text is not None:
            files[RULES_FILE] = data.rules_text.encode()
        student = Student.save(staging_directory, plan.language_code, space, files)

        baseline_scores = evaluate_student(baseline, data.evaluation_sets, target_encoder) if baseline else {}
        scores = evaluate_student(student, data.evaluation_sets, target_encoder)
        score_lines = [format_score(name, score, baseline_scores.get(name)) for name, score in scores.items()]
        for line in score_lines:
            reporter.print_message(line)
        ModelCard(
            plan=plan,
            sources=data.sources,
            score_lines=score_lines,
            trainer_state=trainer_state,
            hardware=hardware,
            total_seconds=time.monotonic() - start_time,
            is_fine_tuned=base_table is not None,
        ).write_files(staging_directory)

        is_regression = plan.target_index is not None and has_regression(baseline_scores, scores)
        destination = plan.output_directory
        if plan.target_index and not is_regression:
            destination = plan.target_index.students_path / plan.language_code
        install_student(staging_directory, destination)
    checkpoint_path.unlink(missing_ok=True)
    is_attached = destination != plan.output_directory
    index_languages = plan.target_index.open_generation().manifest.languages if plan.target_index else ()
    is_language_disabled = bool(index_languages) and plan.language_code not in index_languages
    return DistillationResult(Student.open(destination), is_attached, is_regression, is_language_disabled)


def _describe_hardware(group: ProcessGroup) -> str:
    device_type = "GPU" if group.device.type == "cuda" else "CPU"
    noun = "processes" if group.world_size > 1 else "process"
    return f"{group.world_size} {device_type} {noun}"


def _select_baseline_student(plan: TrainingPlan) -> Student | None:
    """Return the previous student if it is in the teacher's space, and the new student extends or may replace it."""
    student = plan.previous_student
    if student is None or (plan.options.from_scratch and not plan.target_index):
        return None
    return student if student.space.is_compatible(plan.teacher.space) else None


def _compute_run_id(plan: TrainingPlan, corpus: Corpus, base_table: StaticEmbeddingTable | None) -> str:
    """Return a checksum of the training inputs, which is the cache key of the run's tokenizer and checkpoint."""
    inputs = (
        plan.recipe,
        plan.options.seed,
        plan.language_code,
        plan.rules_text,
        corpus.compute_checksum(),
        compute_checksum(plan.teacher.model),
        compute_checksum(base_table.to_bytes()) if base_table else None,
    )
    return compute_checksum(repr(inputs).encode())


def _create_static_task(
    plan: TrainingPlan,
    data: TrainingData,
    language: Language,
    base_table: StaticEmbeddingTable | None,
    target_encoder: TargetEncoder,
    group: ProcessGroup,
    reporter: Reporter,
    limiter: EncodingLimiter,
) -> StaticTrainingTask:
    """Sample the source pairs and the synthetic pairs separately, and build a task that trains on both samples."""
    recipe, seed = plan.recipe, plan.options.seed
    source_pairs = data.source_corpus.sample_rows(recipe.sample, seed).tokenize_pairs(language)
    synthetic_corpus = data.corpus.take_rows(np.arange(len(data.source_corpus), len(data.corpus)))
    pairs = source_pairs + synthetic_corpus.sample_rows(recipe.sample, seed).tokenize_pairs(language)
    return StaticTrainingTask(
        limiter.select_pairs(pairs, seed), recipe, target_encoder, group, seed, reporter, base_table, source_pairs
    )
