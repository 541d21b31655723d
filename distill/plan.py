"""Resolve the options of `xsearch distill`, its recipe and the index into one training plan per language."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from distill.recipe import Recipe
from distill.rules_file import read_rules_file
from distill.sources import find_language_codes, resolve_sources
from xsearch.analysis.language import ENGLISH_CODE, Language, load_language, parse_language
from xsearch.encoders.student import BUNDLED_STUDENTS_DIRECTORY, MANIFEST_FILE, Student, find_students
from xsearch.encoders.teacher import DEFAULT_TEACHER, Teacher
from xsearch.index.directory import IndexDirectory
from xsearch.index.generation import Generation
from xsearch.util.errors import XSearchError
from xsearch.util.progress import Reporter

DEFAULT_OUTPUT_DIRECTORY = Path("students")


@dataclass(frozen=True)
class DistillationOptions:
    """The flags of `xsearch distill`."""

    lang: str | None = None
    pairs: Sequence[str] = ()
    teacher: str | None = None
    recipe: str = "static"
    overrides: Sequence[str] = ()  # The `--set` values, each of the form `NAME=VALUE`.
    minutes: float | None = None
    out: Path | None = None
    index: Path | None = None
    from_scratch: bool = False
    exclude: Sequence[str] = ()  # Evaluation sets, whose texts are excluded from training.
    rules: Path | None = None  # The language's rules file, which is stored in the student.
    seed: int = 0
    device: str = "auto"
    notes: str = ""  # Markdown for the model card, such as credits and a license.


@dataclass(frozen=True)
class TrainingPlan:
    """The resolved inputs for training one language's student."""

    options: DistillationOptions  # Includes the recipe's defaults.
    language_code: str
    # The text of `--rules`, or else of the rules file of `lexicon_student`.
    rules_text: str | None
    recipe: Recipe
    teacher: Teacher
    budget_seconds: float
    # Where the student is written if it is not attached to an index.
    output_directory: Path
    # The index that the student is attached to, unless its scores regress.
    target_index: IndexDirectory | None
    # The index generation whose words and titles are added to the training data.
    catalog: Generation | None
    # The language's current student. It can be in a different embedding space than the teacher.
    previous_student: Student | None
    # The student whose lexicon is extended and added to the training data.
    lexicon_student: Student | None

    @property
    def language(self) -> Language:
        return (
            load_language(self.language_code)
            if self.rules_text is None
            else parse_language(self.language_code, self.rules_text)
        )


def create_plans(options: DistillationOptions, reporter: Reporter) -> list[TrainingPlan]:
    recipe = Recipe.from_preset(options.recipe, options.overrides)
    options = _apply_recipe_defaults(options, recipe)
    if options.from_scratch and not options.pairs:
        raise XSearchError("--from-scratch needs --pairs.")
    index_directory = IndexDirectory(options.index)
    generation = index_directory.open_generation() if options.index or index_directory.exists() else None
    bundled_students = find_students(BUNDLED_STUDENTS_DIRECTORY)
    attached_students = find_students(index_directory.students_path) if generation else {}
    existing_codes = {*bundled_students, *attached_students}
    if generation and generation.manifest.languages:
        existing_codes &= set(generation.manifest.languages)
    language_codes = _resolve_language_codes(options, sorted(existing_codes))
    if options.rules and len(language_codes) > 1:
        raise XSearchError("--rules applies to one language. Name it with --lang.")
    rules_text = read_rules_file(options.rules, language_codes[0]) if options.rules else None
    output_directories = _resolve_output_directories(options.out, language_codes)

    teacher = _load_teacher(options.teacher or recipe.teacher, generation, reporter)
    is_index_compatible = generation is not None and generation.manifest.space.is_compatible(teacher.space)
    # With both --pairs and --out, the catalog is used only if --index is explicit.
    is_standalone = options.pairs and options.out and not options.index
    budget_seconds = options.minutes * 60 / len(language_codes) if options.minutes else math.inf
    plans = []
    for code in language_codes:
        students = [by_code[code] for by_code in (attached_students, bundled_students) if code in by_code]
        compatible_students = [student for student in students if student.space.is_compatible(teacher.space)]
        lexicon_student = None
        if not options.from_scratch:
            lexicon_student = next((student for student in students if student.has_lexicon), None)
        if not (options.pairs or lexicon_student):
            raise XSearchError(f'There is no lexicon for "{code}" to learn from. Give translation pairs with --pairs.')
        plans.append(
            TrainingPlan(
                options=options,
                language_code=code,
                rules_text=_select_rules(rules_text, lexicon_student),
                recipe=recipe,
                teacher=teacher,
                budget_seconds=budget_seconds,
                output_directory=output_directories[code],
                target_index=index_directory if is_index_compatible and not options.out else None,
                catalog=None if options.from_scratch or is_standalone else generation,
                previous_student=next(iter(compatible_students or students), None),
                lexicon_student=lexicon_student,
            )
        )
    return plans


def _select_rules(given_text: str | None, lexicon_student: Student | None) -> str | None:
    """Return the text of `--rules`, or else the rules of the student whose lexicon is extended."""
    if lexicon_student is None:
        return given_text
    if given_text is None:
        return lexicon_student.rules_text
    given_rules = parse_language(lexicon_student.language, given_text)
    if given_rules.transliteration_table != lexicon_student.rules.transliteration_table:
        raise XSearchError("--rules changes `letters`, so the current lexicon no longer applies. Add --from-scratch.")
    return given_text


def _apply_recipe_defaults(options: DistillationOptions, recipe: Recipe) -> DistillationOptions:
    return replace(
        options,
        pairs=options.pairs or recipe.pairs,
        lang=options.lang or recipe.lang or None,
        # A recipe that lists its own pairs reproduces a published model, so it uses no existing student or catalog.
        from_scratch=options.from_scratch or bool(recipe.pairs),
    )


def _resolve_language_codes(options: DistillationOptions, existing_codes: list[str]) -> list[str]:
    if options.lang:
        codes = [options.lang.lower()]
    elif options.pairs:
        codes = find_language_codes(resolve_sources(options.pairs))
    else:
        codes = existing_codes
    if not codes:
        raise XSearchError("No column name of the pairs is a language code, such as nl. Give the language with --lang.")
    for code in codes:
        if code in (ENGLISH_CODE, "auto") or not re.fullmatch("[a-z]{2,8}(-[a-z]{2,8})?", code):
            raise XSearchError(f'--lang must be the code of a foreign language, such as nl, not "{code}".')
    return codes


def _resolve_output_directories(output_path: Path | None, language_codes: list[str]) -> dict[str, Path]:
    """Return the output directory by language code. Each must be new, be empty, or contain a student."""
    if output_path and len(language_codes) == 1:
        directories = {language_codes[0]: Path(output_path)}
    else:
        directories = {code: Path(output_path or DEFAULT_OUTPUT_DIRECTORY, code) for code in language_codes}
    for path in directories.values():
        if path.exists() and not (path / MANIFEST_FILE).exists() and (path.is_file() or any(path.iterdir())):
            raise XSearchError(f"{path} exists and is not a student. Give --out a new or an empty directory.")
    return directories


def _load_teacher(name: str, generation: Generation | None, reporter: Reporter) -> Teacher:
    """Load the teacher `name`. The index's copy is used if `name` is empty or is that of the index's teacher."""
    if generation and name in ("", generation.manifest.space.teacher_name):
        return generation.load_teacher()
    from xsearch.encoders.compiler import load_teacher

    return load_teacher(name or DEFAULT_TEACHER, reporter)
