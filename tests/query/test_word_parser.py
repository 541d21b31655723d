import pytest
from query_samples import create_sample_pipelines

from xsearch.query.match_types import COMPLETED, COMPOUND, CORRECTED, EXACT, INFLECTED, RESPELLED, UNKNOWN
from xsearch.query.parses import MAX_WORD_LENGTH, WordPart


def parse_word(word, language_code="nl", is_last=False):
    return create_sample_pipelines()[language_code].parser.get_parses(word, is_last)


def get_match_types(parses):
    return {parse.match_type for parse in parses}


@pytest.mark.parametrize(
    ("language_code", "word", "expected_match_type", "expected_keys"),
    [
        ("nl", "hond", EXACT, ["hond"]),
        ("nl", "honden", INFLECTED, ["hond"]),
        ("nl", "flessen", INFLECTED, ["fles"]),
        ("az", "cantalari", INFLECTED, ["canta"]),
        ("az", "sheker", RESPELLED, ["seker"]),
        ("nl", "hondenriem", COMPOUND, ["hond", "riem"]),
        ("en", "dogleash", COMPOUND, ["dog", "leash"]),
        ("nl", "siuker", CORRECTED, ["suiker"]),
        ("en", "lether", CORRECTED, ["leather"]),
        ("en", "xylofone", CORRECTED, ["xylophone"]),
        ("nl", "qwrtp", UNKNOWN, ["qwrtp"]),
    ],
)
def test_best_parse_has_the_expected_match_type_and_parts(language_code, word, expected_match_type, expected_keys):
    best_parse = parse_word(word, language_code)[0]
    assert best_parse.match_type == expected_match_type
    assert [part.key for part in best_parse.parts] == expected_keys


def test_parses_are_sorted_by_cost_and_include_the_unknown_parse():
    parses = parse_word("boot")
    assert [parse.cost for parse in parses] == sorted(parse.cost for parse in parses)
    assert [parse.match_type for parse in parses] == [EXACT, EXACT, UNKNOWN]


def test_english_word_costs_more_in_a_foreign_query():
    english_parse, dutch_parse = parse_word("kettle", "en")[0], parse_word("kettle", "nl")[0]
    assert english_parse.parts == dutch_parse.parts == (WordPart("kettle", is_foreign=False),)
    assert english_parse.cost < dutch_parse.cost


def test_catalog_word_is_not_split():
    assert get_match_types(parse_word("raincoat")) == {EXACT, UNKNOWN}


def test_compound_with_an_unknown_modifier_keeps_its_head():
    assert parse_word("qwrtpsuiker")[0].parts == (WordPart("qwrtp", False), WordPart("suiker", True))


def test_only_the_last_word_is_completed():
    assert COMPLETED not in get_match_types(parse_word("suik"))
    best_parse = parse_word("suik", is_last=True)[0]
    assert (best_parse.match_type, best_parse.parts[0].key) == (COMPLETED, "suiker")


@pytest.mark.parametrize("word", ["su", "regen"])
def test_short_prefix_or_known_word_is_completed_only_if_half_typed(word):
    assert COMPLETED not in get_match_types(parse_word(word, is_last=True))
    completions = create_sample_pipelines()["nl"].completer.rank_completions(word, ())
    assert COMPLETED in get_match_types([completion.parse for completion in completions])


def test_word_above_the_length_limit_is_not_split():
    longest_word = "toothbrush" * 4
    assert len(longest_word) == MAX_WORD_LENGTH
    assert COMPOUND in get_match_types(parse_word(longest_word))
    assert COMPOUND in get_match_types(parse_word("toothbrush" * 3 + "en"))
    assert get_match_types(parse_word(longest_word + "en")) == {UNKNOWN}
