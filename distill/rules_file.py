"""Read and validate the rules file that `--rules` names. docs/languages.md describes its format."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from xsearch.analysis.language import parse_language
from xsearch.query.price_parser import compile_price_patterns
from xsearch.util.errors import XSearchError

MAX_SUFFIX_DEPTH = 4

Letter = Annotated[str, StringConstraints(min_length=1, max_length=1)]
PricePhrase = Annotated[str, StringConstraints(pattern="LOW|HIGH")]
Decimal = Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+)?$")]
# A rule is `suffix`, `old>new` or `+suffix`.
ReplacementRules = Annotated[str, StringConstraints(pattern=r"^\s*([^\s>]+(>\S*)?\s*)*$")]


class RulesFile(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    name: str = ""
    marks: str = ""
    own_alphabet: bool = False
    letters: dict[Letter, str] = {}
    romanization: dict[str, Annotated[str, StringConstraints(pattern=r"\S")]] = {}
    keyboard: dict[Literal["latin", "native"], str] = {}
    lookalike_pattern: str = ""
    lookalikes: ReplacementRules = ""
    fillers: str = ""
    prepositions: str = ""
    conjunctions: str = ""
    contrast_words: str = ""
    negators_before: str = ""
    negators_after: str = ""
    negating_endings: str = ""
    single_word_negators: str = ""
    size_words: str = ""
    size_words_after: str = ""
    intent_phrases: str = ""
    fractions: dict[Decimal, str] = {}
    units: dict[str, str] = {}
    thousands: Literal[",", ".", " "] = ","
    compounds: bool = False
    links: str = ""
    endings: ReplacementRules = ""
    ending_depth: int = Field(default=1, ge=1, le=MAX_SUFFIX_DEPTH)
    doubling_vowels: str = ""
    respellings: ReplacementRules = ""
    phrase_endings: str = ""
    adjective_endings: str = ""
    currencies: dict[str, str] = {}
    price_phrases: list[PricePhrase] = []
    price_negators_before: str = ""
    price_negators_after: str = ""
    price_cue_words: str = ""
    age_words: str = ""
    measure_words: str = ""
    probes: list[str] = []


def read_rules_file(path: Path, language_code: str) -> str:
    """Return the text of the file at `path`, or raise `XSearchError` with the setting that is invalid."""
    try:
        text = path.read_text("utf-8-sig")
        rules = RulesFile.model_validate(tomllib.loads(text))
        if rules.own_alphabet and not rules.marks:
            raise ValueError("own_alphabet needs the alphabet's letters in marks")
        if len(rules.keyboard.get("latin", "")) != len(rules.keyboard.get("native", "")):
            raise ValueError("keyboard.latin and keyboard.native must have the same length")
        language = parse_language(language_code, text)
        re.compile(language.lookalike_pattern)
        compile_price_patterns(language)
    except ValidationError as error:
        details = error.errors()[0]
        cause = "there is no such setting" if details["type"] == "extra_forbidden" else details["msg"]
        raise XSearchError(f"{path}, {'.'.join(map(str, details['loc']))}: {cause}.") from None
    except re.error as error:
        raise XSearchError(f"{path} has an invalid regular expression: {error.msg}.") from None
    except ValueError as error:
        raise XSearchError(f"{path} is not a valid rules file: {error}.") from None
    return text
