"""Doc values after changes, against the same cells in a plain list."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xsearch.index.dictionary_column import DictionaryColumnBuilder
from xsearch.index.doc_values import DocValues

NUMBER = st.sampled_from([1, 2.5, 10])
TEXT = st.sampled_from(["a", "A", "b"])
CELL_STRATEGIES = [st.none() | cell for cell in (NUMBER, TEXT, TEXT | st.lists(TEXT, max_size=3))]


def list_elements(cell):
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def assert_equal_cells(doc_values, cells):
    for row, cell in enumerate(cells):
        value_ids, _ = doc_values.get_value_ids(np.array([row]))
        assert [doc_values.values[value_id] for value_id in value_ids if value_id >= 0] == list_elements(cell)
    assert len(set(doc_values.values)) == len(doc_values.values)
    assert set(doc_values.used_values) == {element for cell in cells for element in list_elements(cell)}
    # These caches are carried over from the previous version.
    rebuilt = DocValues("field", doc_values._column, len(cells))
    assert doc_values.keys.key_id_by_key == rebuilt.keys.key_id_by_key
    assert doc_values.keys.key_ids.tolist() == rebuilt.keys.key_ids.tolist()
    assert doc_values.value_ranks.tolist() == rebuilt.value_ranks.tolist()


@given(st.sampled_from(CELL_STRATEGIES), st.data())
def test_changes_give_new_doc_values_and_leave_the_old_ones(cell_strategy, data):
    cells = data.draw(st.lists(cell_strategy, min_size=1, max_size=4))
    builder = DictionaryColumnBuilder()
    for row, cell in enumerate(cells):
        builder.add_cell(row, cell)
    versions = [(DocValues("field", builder.finish(len(cells)), len(cells)), cells)]
    for _ in range(3):
        doc_values, cells = data.draw(st.sampled_from(versions))
        assert_equal_cells(doc_values, cells)
        changes = data.draw(st.dictionaries(st.integers(0, len(cells)), cell_strategy, min_size=1))
        new_cells = [changes.get(row, cell) for row, cell in enumerate([*cells, None])]
        versions.append((doc_values.with_changes(list(changes), list(changes.values()), len(new_cells)), new_cells))
    for doc_values, cells in versions:
        assert_equal_cells(doc_values, cells)
