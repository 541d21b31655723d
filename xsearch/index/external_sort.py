"""An external sample sort, for more int64 keys than fit in memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xsearch.readers.spool import NumberSpool
from xsearch.util.arrays import Ints

# The approximate number of keys that are in memory at a time.
BLOCK_SIZE = 1 << 20
# Keys that are sampled per output block to choose the splitters. More samples give more even block sizes.
SAMPLES_PER_BLOCK = 256


class ExternalSorter:
    """Spills sorted runs to a temporary file, then merges them one key range at a time."""

    def __init__(self) -> None:
        self._spool = NumberSpool(np.int64)
        self._run_offsets = [0]

    def add_run(self, keys: Ints) -> None:
        """Sort `keys` and append them to the temporary file."""
        self._spool.append(np.sort(keys))
        self._run_offsets.append(self._spool.count)

    def iterate_sorted_blocks(self) -> Iterator[Ints]:
        """Yield all keys in ascending order, in non-empty blocks. Equal keys are in the same block."""
        keys = self._spool.finish()
        if not len(keys):
            return
        runs = [keys[start:end] for start, end in pairwise(self._run_offsets)]
        samples = np.sort(keys[:: BLOCK_SIZE // SAMPLES_PER_BLOCK])
        splitters = np.unique(samples[SAMPLES_PER_BLOCK::SAMPLES_PER_BLOCK])
        # For each run, the offsets at which its keys are divided among the blocks.
        offsets_by_run = [np.concatenate([[0], run.searchsorted(splitters), [len(run)]]) for run in runs]
        for i in range(len(splitters) + 1):
            block = np.concatenate(
                [run[offsets[i] : offsets[i + 1]] for run, offsets in zip(runs, offsets_by_run, strict=True)]
            )
            if len(block):
                block.sort()
                yield block
