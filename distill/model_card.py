"""Write a student's model card (README.md) and the plot of its training loss."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from distill.plan import TrainingPlan
from distill.sources import PairSource
from distill.trainer import TrainerState
from xsearch.evaluation.plots import Series, render_line_plot

LOSS_PLOT_FILE = "training.svg"
_LIMITATIONS_BY_KIND = {
    "static": "- It adds up words and mostly ignores their order, which suits product queries better than sentences.\n"
    "- A word that the sources lack is guessed from its parts and letters.",
    "transformer": "- It knows the subjects of its sources, and little else.\n"
    "- It takes about ten times as long for a query as a static student.",
}
_USAGE_BY_KIND = {
    "static": "from xsearch import Student\n\nvectors = Student.open(DIRECTORY).encode(texts)",
    "transformer": "from sentence_transformers import SentenceTransformer\n\n"
    "vectors = SentenceTransformer(DIRECTORY).encode(texts)",
}


@dataclass(frozen=True)
class ModelCard:
    plan: TrainingPlan
    sources: Sequence[PairSource]
    score_lines: Sequence[str]
    trainer_state: TrainerState
    hardware: str
    total_seconds: float
    # Whether training started from the embedding table of the previous student.
    is_fine_tuned: bool

    def write_files(self, directory: Path) -> None:
        loss_plot = render_line_plot([Series("loss", self.trainer_state.loss_curve)], "Step", "Loss", markers=False)
        (directory / LOSS_PLOT_FILE).write_text(loss_plot, "utf-8")
        (directory / "README.md").write_text(self._render_markdown(), "utf-8")

    def _render_markdown(self) -> str:
        kind, space, state = self.plan.recipe.kind, self.plan.teacher.space, self.trainer_state
        teacher_name = _strip_local_path(space.teacher_name)
        score_list = "\n".join(f"- {line}" for line in self.score_lines)
        paragraphs = [
            f"# {self.plan.language.name} student",
            f"A {kind} student for xsearch, in the space of `{teacher_name}` ({space.dimension} dimensions).",
            f"```python\n{_USAGE_BY_KIND[kind]}\n```",
            "## Scores",
            score_list or "There were too few phrases to hold any out.",
            "## Limits",
            f"- It works only with vectors of this teacher.\n{_LIMITATIONS_BY_KIND[kind]}",
            "## Sources",
            *self._render_source_paragraphs(),
            "## Training",
            f"{state.step:,} steps in {state.elapsed_seconds:.0f} s on {self.hardware}, "
            f"and {self.total_seconds:.0f} s in all.",
            f"![The loss at each step]({LOSS_PLOT_FILE})",
            f"```sh\n{self._format_command()}\n```",
            self.plan.options.notes.strip() or self._render_license_section(),
        ]
        return "\n\n".join(paragraphs) + "\n"

    def _render_source_paragraphs(self) -> list[str]:
        paragraphs = []
        if self.sources:
            rows = [
                f"| {source.spec.label} | {source.used_row_count:,} | {source.weight:g} |" for source in self.sources
            ]
            paragraphs.append("\n".join(["| Source | Rows | Weight |", "|---|---|---|", *rows]))
        if self.is_fine_tuned:
            paragraphs.append("It started from the language's earlier student.")
        if self.plan.lexicon_student:
            paragraphs.append("It learnt from the language's earlier lexicon.")
        if self.plan.catalog:
            paragraphs.append("It learnt words and phrases of an index's catalog.")
        return paragraphs

    def _render_license_section(self) -> str:
        section = "## Licence\n\nThe licences of the sources apply."
        if self.plan.lexicon_student:
            section += " The bundled students and lexicons are CC BY-SA 4.0, and their cards credit their sources."
        return section

    def _format_command(self) -> str:
        """Return the run's command line. Paths are reduced to base names, so the card exposes no local directory."""
        plan, options = self.plan, self.plan.options
        teacher_name = shlex.quote(_strip_local_path(plan.teacher.space.teacher_name))
        first_line = f"xsearch distill --lang {plan.language_code} --recipe {options.recipe} --seed {options.seed}"
        first_line += f" --teacher {teacher_name}"
        if options.from_scratch:
            first_line += " --from-scratch"
        if options.minutes:
            first_line += f" --minutes {plan.budget_seconds / 60:g}"
        lines = [first_line]
        lines += [f"--set {shlex.quote(override)}" for override in options.overrides]
        lines += [f"--rules {shlex.quote(options.rules.name)}"] if options.rules else []
        lines += [f"--exclude {shlex.quote(Path(pattern).name)}" for pattern in options.exclude]
        for source in self.sources:
            name = source.spec.name if source.spec.is_hub_dataset else source.spec.label
            source_options = [f"{option}={value}" for option, value in source.spec.options.items()]
            lines.append(f"--pairs {shlex.quote(','.join([name, *source_options]))}")
        return " \\\n    ".join(lines)


def _strip_local_path(model_name: str) -> str:
    """Return the base name of an absolute path, and any other model name unchanged."""
    path = Path(model_name)
    return path.name if path.is_absolute() else model_name
