"""A language's rules file, and the lexicon that is learned with its rules."""

import tomllib
from pathlib import Path

import pytest
from conftest import ROOT, build_and_open_index, get_titles, run_cli, write_csv

from distill.corpus import Corpus
from distill.lexicon import learn_lexicon
from distill.rule_inference import infer_rules
from distill.rules_file import RulesFile, read_rules_file
from xsearch import Index, Student, XSearchError
from xsearch.analysis.language import DATA_DIRECTORY, list_language_codes, load_language, parse_language
from xsearch.encoders.student import LEXICON_FILE
from xsearch.lexicon.lexicon import Lexicon
from xsearch.readers.reader import read_table

GERMAN_RULES = """name = "German"
negators_before = "ohne"
endings = "n e"
price_phrases = ["unter HIGH"]
"""
GERMAN_PAIRS = [("cookie", "keks"), ("sugar", "zucker"), ("jacket", "jacke"), ("door", "tür")]


def learn_from_pairs(code, pairs):
    language = load_language(code)
    return learn_lexicon(Corpus.from_rows((*pair, 1.0) for pair in pairs).tokenize_pairs(language), language)


def test_rules_travel_with_the_student():
    titles = ["Sugar Cookie", "Oat Cookie", "Rain Jacket", "Oak Door"]
    build_and_open_index([{"id": title, "title": title, "price": 5} for title in titles])
    Path("de.toml").write_text(GERMAN_RULES)
    write_csv("de.csv", [("en", "de"), *GERMAN_PAIRS])
    run_cli("distill", "--pairs", "de.csv", "--rules", "de.toml", "--out", "first")
    Path("de.toml").unlink()

    results = Index.open("index", students=["first"]).search("kekse ohne zucker unter 9 euro", only_matches=True)
    assert (results.language, results.filters, get_titles(results)) == ("de", ["price<=9"], ["Oat Cookie"])
    assert Student.open("first").rules.name == "German"


@pytest.mark.parametrize("code", list_language_codes())
def test_bundled_rules_are_valid_and_every_setting_is_documented(code):
    assert tomllib.loads(read_rules_file(DATA_DIRECTORY / f"{code}.toml", code))["name"] == load_language(code).name
    manual = (ROOT / "docs/languages.md").read_text("utf-8")
    assert [name for name in RulesFile.model_fields if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('stop_words = "der"', "stop_words: there is no such setting"),
        ('fillers = ["der"]', "fillers: Input should be a valid string"),
        ("fillers = ", "not a valid rules file"),
        ('endings = ">e"', "endings"),
        ('price_phrases = ["unter (HIGH"]', "invalid regular expression"),
        ("own_alphabet = true", "marks"),
        ('[keyboard]\nlatin = "ab"\nnative = "x"', "same length"),
    ],
)
def test_invalid_rules_are_refused_with_the_cause(text, expected_message):
    Path("rules.toml").write_text(text)
    with pytest.raises(XSearchError, match=expected_message):
        read_rules_file(Path("rules.toml"), "de")


def test_suffixes_compounds_and_prepositions_are_inferred_for_an_unknown_language():
    table = read_table(ROOT / "glossaries/home.tsv")
    rules = {}
    for code in ("nl", "ru"):
        rows = zip(table.get_texts("en"), table.get_texts(code), strict=True)
        pairs = [(english.split("|")[0], text) for english, cell in rows for text in cell.split("|")]
        rules[code] = parse_language("xx", infer_rules(learn_from_pairs("xx", pairs)))
    assert (rules["nl"].has_compounds, rules["ru"].has_compounds) == (True, False)
    assert ("en", "") in rules["nl"].suffix_rules
    assert {"ж", "й"} <= rules["ru"].distinctive_letters
    assert infer_rules(learn_from_pairs("xx", GERMAN_PAIRS)) is None


def test_aligned_word_is_dropped_if_the_pair_has_the_dictionary_translation():
    pairs = [
        ("power strip", "stekkerdoos"),
        *[("workshop power strip", "stekkerdoos xl")] * 9,
        *[("power strip", "xl")] * 9,
    ]
    assert list(learn_from_pairs("nl", pairs).get_translations("stekkerdoos")) == ["power strip"]


def test_lexicon_keeps_the_spelling_with_diacritics():
    lexicon = learn_from_pairs(
        "az", [("shirt", "koynek"), ("shirt", "Köynək"), ("bag", "чанта"), ("pen", "qələm qabı")]
    )
    assert list(map(lexicon.get_spelling, ["koynek", "canta", "qelemqabi"])) == ["köynək", "canta", "qələm qabı"]


def test_offensive_word_is_marked_unless_its_usual_sense_is_harmless():
    pairs = [("screw", "neuken"), ("fuck", "neuken"), ("cunt", "doos"), *[("box", "doos")] * 4]
    assert learn_from_pairs("nl", pairs).unsuggested_words.keys() == ["neuken"]


def test_lexicon_without_suggestion_data_uses_that_of_the_bundled_student(tmp_path):
    bundled = Student.bundled("az")
    files = {LEXICON_FILE: Lexicon.build({"koynek": {"shirt": 1.0}}, {"koynek": 1}, {}).to_bytes()}
    lexicon = Student.save(tmp_path, "az", bundled.space, files).lexicon
    assert (list(lexicon), lexicon.get_spelling("koynek")) == (["koynek"], "köynək")
    assert len(lexicon.unsuggested_words) == len(bundled.lexicon.unsuggested_words) > 0


def test_compound_does_not_lose_its_modifier():
    lexicon = learn_from_pairs("nl", [("men", "heren"), ("watches", "horloges"), ("watches", "herenhorloges")])
    assert lexicon.get_best_translation("herenhorloges") == "men watches"


@pytest.mark.parametrize(("code", "word"), [("hi", "किताब"), ("th", "เสื้อ")])
def test_word_with_combining_marks_is_one_key(code, word):
    assert learn_from_pairs(code, [("thing", word)]).foreign.list_words() == [word]
