"""The training settings, with their defaults and allowed values.

`--recipe NAME` selects a preset from recipes.toml, and `--set NAME=VALUE` overrides one setting.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError

from distill.presets import PRESETS
from xsearch.util.errors import XSearchError

# These settings have their own flags, so `--set` rejects them.
FLAG_SETTINGS = ("lang", "teacher", "pairs")

_FLOAT_ADAPTER = TypeAdapter(FiniteFloat)
# An integer that is parsed as a float and truncated, because pydantic's `int` rejects notation such as `4e5`.
Count = Annotated[int, BeforeValidator(lambda value: int(_FLOAT_ADAPTER.validate_python(value)))]


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # ---- Settings of both architectures ----

    # The student's architecture.
    kind: Literal["static", "transformer"] = "static"
    # The defaults of --lang, --teacher and --pairs.
    lang: str = ""
    teacher: str = ""
    pairs: Sequence[str] = ()
    # The maximum number of pairs that train the lexicon, the tokenizer and a static table.
    # A larger corpus is sampled by weight. A short --minutes reduces this number.
    sample: Count = Field(default=500_000, ge=10, le=100_000_000)
    # The distance between the student's and the teacher's embeddings that training minimizes.
    loss: Literal["cosine", "mse"] = "cosine"
    # The weight of the cosine loss's ranking term, which trains the student to rank a batch as the teacher does.
    ranking_weight: float = Field(default=0.05, ge=0, le=10)
    # The batch size, summed over all processes.
    batch: Count = Field(default=128, ge=2, le=65_536)
    # The peak learning rate. It decays linearly to zero.
    rate: float = Field(default=2e-4, ge=0, le=10)
    # The fraction of the run in which the learning rate rises from zero to its peak.
    warmup: float = Field(default=0.05, ge=0, le=0.9)

    # ---- Settings of a static student ----

    # The maximum number of rows in the embedding table.
    rows: Count = Field(default=80_000, ge=100, le=2_000_000)
    # The maximum number of training examples to draw, with replacement.
    draws: Count = Field(default=3_000_000, ge=1, le=10_000_000_000)

    # ---- Settings of a transformer student ----

    # The model whose layers initialize the student. If empty, the teacher is used.
    layers_from: str = ""
    # The algorithm and the vocabulary size of the new tokenizer.
    tokenizer: Literal["unigram", "wordpiece"] = "unigram"
    vocabulary: Count = Field(default=50_000, ge=100, le=1_000_000)
    # Whether the tokenizer converts text to lowercase.
    lowercase: bool = True
    # Whether the tokenizer strips diacritics, which users often omit.
    fold: bool = True
    # How the token embeddings are initialized from those of `layers_from`. The remaining ones are random.
    #   aligned: the weighted mean over the tokens that a token aligns with in the pairs
    #   shared:  a copy for each token that is in both vocabularies
    #   resized: a copy by token id
    start: Literal["aligned", "shared", "resized"] = "aligned"
    # The fraction of each batch whose English text is also an input of the student.
    english_share: float = Field(default=0.125, ge=0, le=1)
    # The number of passes over the corpus.
    epochs: float = Field(default=10.0, ge=1e-6, le=1000)
    # Whether texts of similar length are batched together.
    bucket: bool = True
    # The peak learning rate of the token embeddings. `rate` applies to the other parameters.
    row_rate: float = Field(default=3e-3, ge=0, le=10)
    # The probability of every dropout layer.
    dropout: float = Field(default=0.0, ge=0, le=0.9)
    # The autocast data type. On a CPU, fp16 is replaced by bf16 or fp32.
    precision: Literal["auto", "fp16", "bf16", "fp32"] = "auto"
    # The length in tokens at which inputs are truncated.
    max_tokens: Count = Field(default=128, ge=4, le=8192)

    @classmethod
    def from_preset(cls, name: str, overrides: Sequence[str] = ()) -> Self:
        """Return the preset `name` with `overrides` applied in order. Each has the form `NAME=VALUE`."""
        if name not in PRESETS:
            raise XSearchError(f'There is no recipe "{name}". Choose from {", ".join(PRESETS)}.')
        recipe = cls.model_validate(PRESETS[name])
        for override in overrides:
            recipe = recipe._apply_override(override)
        return recipe

    def _apply_override(self, override: str) -> Self:
        name, _, value = (part.strip() for part in override.partition("="))
        setting = name.replace("-", "_")
        settings = [field for field in Recipe.model_fields if field not in FLAG_SETTINGS]
        if setting not in settings:
            raise XSearchError(f'--set {override}: there is no setting "{name}". Choose from {", ".join(settings)}.')
        try:
            return self.model_validate(self.model_dump() | {setting: value})
        except ValidationError:
            raise XSearchError(f"--set {override}: {name} must be {_describe_allowed_values(setting)}.") from None


def _describe_allowed_values(setting: str) -> str:
    schema = Recipe.model_json_schema()["properties"][setting]
    if "enum" in schema:
        return " or ".join(schema["enum"])
    if "minimum" in schema:
        return f"a number from {schema['minimum']:g} to {schema['maximum']:g}"
    return "true or false" if schema["type"] == "boolean" else "valid text"
