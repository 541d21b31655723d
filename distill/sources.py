"""Resolve `--pairs` arguments to weighted sources: local files and hub data sets."""

import glob
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xsearch.analysis.language import ENGLISH_CODE
from xsearch.encoders.hub import limit_hub_timeouts
from xsearch.readers.reader import is_table_file
from xsearch.readers.sources import SourceSpec
from xsearch.util.errors import XSearchError

# `FILE=5` is short for `FILE,weight=5`.
_WEIGHT_SHORTHAND = re.compile(r"(?P<name>[^,]+)=(?P<weight>\d+(?:\.\d*)?)")


@dataclass
class PairSource:
    spec: SourceSpec
    weight: float
    max_rows: int  # The `cap` option; 0 means no limit.
    # `read_corpus` sets the remaining fields.
    used_row_count: int = 0
    has_swapped_columns: bool = False
    dropped_row_counts: Counter[str] = field(default_factory=Counter)  # Keyed by reason.

    def format_summary(self) -> str:
        summary = f"{self.spec.label}: {self.used_row_count:,} rows at weight {self.weight:g}."
        dropped_rows = [f"{count:,} {reason}" for reason, count in self.dropped_row_counts.items() if count]
        if dropped_rows:
            summary += f" Dropped: {', '.join(dropped_rows)}."
        if self.has_swapped_columns:
            summary += " Its English and foreign columns are reversed, and were read swapped."
        return summary


def resolve_sources(arguments: Sequence[str]) -> list[PairSource]:
    """Expand `arguments` (files, directories, globs or hub data sets) to one source per file or data set.

    If several arguments match a file, the last one sets its options. Sources of weight 0 are omitted.
    """
    limit_hub_timeouts()
    sources = {}
    for argument in arguments:
        spec = _parse_spec(argument)
        weight = _parse_numeric_option(spec, "weight", default=1)
        max_rows = int(_parse_numeric_option(spec, "cap", default=0))
        names = [spec.name] if spec.is_hub_dataset else find_files(spec.name)
        for name in names:
            key = (name, spec.options.get("config"), spec.options.get("split"), spec.options.get("columns"))
            sources[key] = PairSource(SourceSpec(name, spec.options), weight, max_rows)
    return [source for source in sources.values() if source.weight]


def find_files(pattern: str) -> list[str]:
    """Return the sorted paths for `pattern`, which is a file, a directory of table files, or a glob."""
    path = Path(pattern)
    if path.is_dir():
        paths = [str(child) for child in path.iterdir() if is_table_file(child)]
    elif path.exists():
        paths = [str(path)]
    else:
        paths = glob.glob(pattern)  # noqa: PTH207
    if not paths:
        raise XSearchError(f"{pattern}: no such pair file. For a hub data set, write hf:{pattern}.")
    return sorted(paths)


def find_language_codes(sources: Sequence[PairSource]) -> list[str]:
    """Return the foreign language codes among the column names of the local files in `sources`."""
    local_specs = [source.spec for source in sources if not source.spec.is_hub_dataset]
    column_names = {name.lower() for spec in local_specs for name in spec.read().data.column_names}
    return sorted(name for name in column_names - {ENGLISH_CODE, "id"} if re.fullmatch("[a-z]{2}", name))


def _parse_spec(argument: str) -> SourceSpec:
    shorthand = _WEIGHT_SHORTHAND.fullmatch(argument)
    if not Path(argument).exists() and shorthand:
        return SourceSpec(shorthand["name"], {"weight": shorthand["weight"]})
    return SourceSpec.parse(argument, ("weight", "cap", "columns"))


def _parse_numeric_option(spec: SourceSpec, option: str, default: float) -> float:
    try:
        value = float(spec.options.get(option, default))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise XSearchError(f'{spec.name}: {option} must be a number, not "{spec.options[option]}".')
    return value
