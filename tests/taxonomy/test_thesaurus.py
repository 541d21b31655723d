"""The thesaurus format, and the consistency of the bundled thesauri."""

import graphlib
from collections import Counter

import pytest

from xsearch.taxonomy.thesaurus import MAX_WORDS_PER_NAME, Thesaurus, load_attribute_thesaurus, load_type_thesaurus

LINES = ["# A comment", "accessory", "seat", "bar stool, pub stool < seat", "stool < seat", "battery < accessory", ""]


@pytest.mark.parametrize(
    ("text", "expected_start", "expected_identifier"),
    [
        ("oak bar stool", 1, "bar stool"),
        ("barstools", 0, "bar stool"),
        ("pub stools", 0, "bar stool"),
        ("oak stool", 1, "stool"),
        ("aa batteries", 1, "battery"),
    ],
)
def test_longest_name_is_found_in_any_spelling(text, expected_start, expected_identifier):
    thesaurus, words = Thesaurus.from_json(Thesaurus.from_lines(LINES).to_json()), text.split()
    start, (type_id,) = thesaurus.find_name(words, len(words))
    assert (start, thesaurus.names[type_id][0]) == (expected_start, expected_identifier)


def test_ancestors_and_descendants_include_the_entry_itself():
    thesaurus = Thesaurus.from_lines(LINES)
    (seat_id,), (stool_id,), (battery_id,) = (thesaurus.look_up([name]) for name in ("seat", "stool", "battery"))
    assert thesaurus.get_ancestor_ids(stool_id) == {stool_id, seat_id}
    assert [thesaurus.names[i][0] for i in thesaurus.list_descendant_ids(seat_id)] == ["seat", "bar stool", "stool"]
    assert (thesaurus.is_accessory(battery_id), thesaurus.is_accessory(stool_id)) == (True, False)
    assert thesaurus.look_up(["oak", "stool"]) == ()


@pytest.mark.parametrize("load_thesaurus", [load_type_thesaurus, load_attribute_thesaurus])
def test_bundled_thesaurus_is_consistent(load_thesaurus):
    thesaurus = load_thesaurus()
    assert [name for name, count in Counter(names[0] for names in thesaurus.names).items() if count > 1] == []
    assert [name for names in thesaurus.names for name in names if len(name.split()) > MAX_WORDS_PER_NAME] == []
    # This raises an error for a cycle.
    order = graphlib.TopologicalSorter(dict(enumerate(thesaurus.parent_ids))).static_order()
    assert len(list(order)) == len(thesaurus) < 1 << 15  # Type ids are stored in 16 bits.
