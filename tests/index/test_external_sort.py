"""The external sort, compared with `sorted`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.index import external_sort


@given(st.lists(st.lists(st.integers(0, 30))))
def test_blocks_are_sorted_and_share_no_keys(runs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(external_sort, "BLOCK_SIZE", 8)
        patch.setattr(external_sort, "SAMPLES_PER_BLOCK", 4)
        sorter = external_sort.ExternalSorter()
        for run in runs:
            sorter.add_run(np.array(run, np.int64))
        blocks = [block.tolist() for block in sorter.iterate_sorted_blocks()]

    keys = [key for run in runs for key in run]
    assert [key for block in blocks for key in block] == sorted(keys)
    assert sum(len(set(block)) for block in blocks) == len(set(keys))
