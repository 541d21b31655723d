"""Parse and read a data source argument, such as `pairs.csv,weight=2` or `hf:owner/name,config=en-nl`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from xsearch.readers.reader import read_table
from xsearch.readers.table import Table
from xsearch.util.errors import XSearchError, require_extra

HUB_PREFIX = "hf:"
HUB_OPTIONS = ("config", "split")
HUB_BATCH_ROWS = 65536
# Characters of an exception from the `datasets` library that are quoted in the error message.
MAX_CAUSE_LENGTH = 300
_TRAILING_OPTION_PATTERN = re.compile(r",([a-z]+)=([^,]*)$")


@dataclass(frozen=True)
class SourceSpec:
    name: str  # a path, or HUB_PREFIX and the name of a Hugging Face dataset
    options: dict[str, str]

    @classmethod
    def parse(cls, spec: str, allowed_options: Collection[str] = ()) -> "SourceSpec":
        """Remove trailing `,key=value` options from `spec` until none is left or the rest is an existing path."""
        valid_keys = (*allowed_options, *HUB_OPTIONS)
        options: dict[str, str] = {}
        while not Path(spec).exists():
            match = _TRAILING_OPTION_PATTERN.search(spec)
            if not match:
                break
            key, value = match.groups()
            if key not in valid_keys:
                raise XSearchError(f'{spec}: there is no option "{key}". Choose from {", ".join(valid_keys)}.')
            options[key] = value
            spec = spec[: match.start()]
        return cls(spec, options)

    @property
    def is_hub_dataset(self) -> bool:
        return self.name.startswith(HUB_PREFIX)

    @property
    def label(self) -> str:
        """The display name: the file name or dataset name, followed by the `config` option if it is set."""
        name = self.name.removeprefix(HUB_PREFIX) if self.is_hub_dataset else Path(self.name).name
        config = self.options.get("config")
        return f"{name} {config}" if config else name

    def read(self, split: str = "train", max_rows: int | None = None) -> Table:
        """Return the source's table. A local file is always read in full.

        A Hugging Face dataset is streamed, so only its first `max_rows` rows are downloaded. The `split` option of
        the spec overrides the `split` parameter.
        """
        if not self.is_hub_dataset:
            return read_table(self.name)
        require_extra("distill", f"Reading {self.name}", "datasets")
        import datasets

        dataset_name = self.name.removeprefix(HUB_PREFIX)
        split = self.options.get("split", split)
        try:
            dataset = datasets.load_dataset(dataset_name, self.options.get("config"), split=split, streaming=True)
            if max_rows:
                dataset = dataset.take(max_rows)
            batches = list(dataset.with_format("arrow").iter(HUB_BATCH_ROWS))
            table = read_table(pa.concat_tables(batches))
        except Exception as error:  # `datasets` also propagates the exceptions of its HTTP client.
            cause = str(error).partition("\n")[0][:MAX_CAUSE_LENGTH]
            raise XSearchError(
                f"Could not read the data set {self.label} ({type(error).__name__}: {cause}). Check the network, its "
                "name, config and split, or give a local file."
            ) from error
        return Table(self.label, table.data, table.row_numbers)
