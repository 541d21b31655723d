"""Translation lookup, weight quantization and the stored format."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load

from xsearch.lexicon.lexicon import WEIGHT_SCALE, Lexicon

KEYS = st.text("abcə", min_size=1, max_size=4)
TRANSLATIONS = st.dictionaries(st.text("xyz ", min_size=1, max_size=4), st.floats(1e-6, 1), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def lexicon():
    entries = {"jas": {"coat": 1.0, "jacket": 0.6}, "regenjas": {"rain coat": 1.0}}
    return Lexicon.build(entries, foreign_counts={"jas": 3}, english_counts={"coat": 2, "rain": 1})


def test_translations_keep_their_order_and_weights(lexicon):
    assert list(lexicon.get_translations("jas").items()) == [("coat", 1.0), ("jacket", 0.6)]
    assert lexicon.get_best_translation("jas") == "coat"


def test_unknown_key_has_no_translations(lexicon):
    assert lexicon.get_translations("broek") == {}
    assert Lexicon.create_empty().get_translations("jas") == {}
    with pytest.raises(KeyError):
        lexicon.get_best_translation("broek")


def test_only_keys_with_a_count_are_vocabulary_words(lexicon):
    assert lexicon.foreign.list_words() == ["jas"]
    assert lexicon.foreign.get_cost("regenjas") == math.inf
    assert lexicon.english.list_words() == ["coat", "rain"]


def test_stored_array_names_are_stable(lexicon):
    vocabulary_names = {side + suffix for side in ("foreign", "english") for suffix in ("", "_costs", "_listed")}
    assert (
        set(load(lexicon.to_bytes()))
        == {"offsets", "targets", "weights", "spellings", "unsuggested"} | vocabulary_names
    )


@given(st.dictionaries(KEYS, TRANSLATIONS, max_size=10))
def test_serialization_preserves_entries_within_one_quantization_step(entries):
    path = Path("lexicon.safetensors")
    path.write_bytes(Lexicon.build(entries, {}, {}).to_bytes())
    lexicon = Lexicon.load(path)
    assert sorted(lexicon) == sorted(entries)
    for key, expected in entries.items():
        translations = lexicon.get_translations(key)
        assert list(translations) == list(expected)
        assert translations == pytest.approx(expected, abs=1 / WEIGHT_SCALE)
        assert min(translations.values()) > 0
