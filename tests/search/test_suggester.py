"""Search as you type: completions of an unfinished word, suggestions, and the corrected query."""

import pytest
from conftest import build_and_open_index, read_bundled_queries, run_cli, run_cli_json
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import create_test_client

from xsearch import Entry, Glossary, Index, XSearchError, delete, upsert


@pytest.mark.parametrize(
    ("prefix", "prefer", "expected_suggestion"),
    [
        ("koptel", "nl", "koptelefoon"),
        ("Draadloze ko", None, "Draadloze koptelefoon"),
        ("wasm", "nl", "wasmachine"),
        pytest.param("koptlef", "nl", "koptelefoon", id="typo"),
        pytest.param("koyn", "az", "köynək", id="diacritics and dictionary form"),
        ("simsiz qulaql", None, "simsiz qulaqlıq"),
        ("науш", None, "наушники"),
        pytest.param("yfeiy", None, "наушники", id="Latin layout"),
        ("wireless headp", None, "wireless headphones"),
    ],
)
def test_first_suggestion_is_in_the_language_and_spelling_of_the_shopper(
    example_index, prefix, prefer, expected_suggestion
):
    assert example_index.suggest(prefix, prefer=prefer)[0] == expected_suggestion


@pytest.mark.parametrize(
    ("prefix", "expected_word"),
    [("draadloze ko", "Headphones"), ("wasm", "Washing Machine"), ("laptopta", "Laptop Bag")],
)
def test_unfinished_word_follows_the_earlier_words_and_the_preferred_language(example_index, prefix, expected_word):
    results = example_index.search(prefix, half_typed=True, prefer="nl")
    assert results.language == "nl"
    assert any(expected_word in hit.fields["title"] and hit.is_match for hit in results.hits[:3])


@pytest.mark.parametrize("language", ["en", "nl", "az"])
def test_every_suggestion_has_matches_under_the_conditions(example_index, language):
    where, suggestion_count = ["price<60"], 0
    for query in read_bundled_queries(language)[:200:8]:
        for prefix in (query[:3], query[:-2]):
            suggestions = example_index.suggest(prefix, where=where, prefer=language)
            assert len(set(suggestions)) == len(suggestions) <= 5
            for text in suggestions:
                results = example_index.search(text, where=where, prefer=suggestions.language, only_matches=True)
                assert results.matches, text
                assert not results.relaxed, text
            suggestion_count += len(suggestions)
    assert suggestion_count > 50


@settings(max_examples=80)
@given(st.text("ak optel,.'[-1€саушнəहि\u0301\u200b\n", max_size=12), st.sampled_from([None, "nl", "az", "ru"]))
def test_any_text_gives_searchable_suggestions(example_index, text, prefer):
    suggestions = example_index.suggest(text, prefer=prefer)
    assert not any(example_index.search(item, prefer=suggestions.language).weak for item in suggestions)
    assert example_index.search(text, half_typed=True, prefer=prefer).query == text


def test_suggestions_follow_updates_and_the_glossary_and_omit_private_words():
    rows = [
        {"id": "1", "title": "Coffee Mug", "tags": "umbrella wongtrading"},
        {"id": "2", "title": "Headphones", "tags": ""},
        {"id": "3", "title": "Wheelie Bin", "tags": ""},
    ]
    build_and_open_index(rows)
    Glossary("index").add(Entry("Groenrolton", "wheelie bin"))
    index = Index.open("index", expose=[])
    assert index.suggest("groenr", prefer="nl")[0] == "Groenrolton"
    assert index.suggest("wongt") == index.suggest("parapl", prefer="nl") == []
    assert index.suggest("koptel", prefer="nl")[0] == "koptelefoon"
    delete(["2"], "index")
    upsert([{"id": "4", "title": "Washing Machine"}], "index")
    assert index.refresh().suggest("koptel", prefer="nl") == []
    assert index.refresh().suggest("wasm", prefer="nl")[0] == "wasmachine"


def test_offensive_word_is_not_suggested_for_its_harmless_sense():
    index = build_and_open_index(["Wood Screw", "Hand Tool", "Black Box", "Tin Can"])
    for prefix, language in [("neuk", "nl"), ("lul", "nl"), ("nege", "nl"), ("жоп", "ru")]:
        assert index.suggest(prefix, lang=language) == []
    assert index.suggest("doo", lang="nl")[0] == "doos"


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [({"k": 21}, "limit for suggestions is 20"), ({"lang": "xx"}, "no student"), ({"where": ["nope=1"]}, "nope")],
)
def test_invalid_option_is_refused(example_index, options, expected_message):
    with pytest.raises(XSearchError, match=expected_message):
        example_index.suggest("zzzz", **options)


def test_all_interfaces_return_the_same_suggestions(example_index, example_index_path):
    expected = example_index.suggest("wasm", 2, prefer="nl")
    assert len(expected) == 2
    arguments = ["suggest", "wasm", "-k", 2, "--prefer", "nl", "--index", example_index_path]
    assert run_cli(*arguments).stdout.splitlines() == run_cli_json(*arguments)["suggestions"] == expected
    with create_test_client(example_index_path) as client:
        response = client.get("/suggest?q=wasm&k=2", headers={"accept-language": "nl"})
        assert response.json() | {"took_ms": 0} == expected.to_dict() | {"took_ms": 0}
        assert client.get("/suggest").json()["suggestions"] == []
        assert client.get("/suggest?q=a&k=21").is_client_error


@pytest.mark.parametrize(
    ("query", "expected_text"),
    [
        ("Zwarte koptelefon onder 90 euro", "Zwarte koptelefoon onder 90 euro"),
        ("wireless headphnoes", "wireless headphones"),
        ("simsiz qulaqlıqq", "simsiz qulaqlıq"),
        ("наушнки", "наушники"),
        ("yfeiybrb", "наушники"),
        ("draadloze koptelefoon", None),
        ("koynek", None),
        ("zara", None),
    ],
)
def test_corrected_query_is_returned_and_gives_the_same_best_hit(example_index, query, expected_text):
    results = example_index.search(query)
    assert results.to_dict()["did_you_mean"] == expected_text
    corrected_results = example_index.search(expected_text or query)
    assert (corrected_results[0].id, corrected_results.did_you_mean) == (results[0].id, None)
