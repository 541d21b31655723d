"""Test recipe presets and the validation of `--set` overrides."""

import pytest
from pydantic import ValidationError

from distill.presets import PRESETS
from distill.recipe import Recipe
from xsearch import XSearchError


@pytest.mark.parametrize("name", PRESETS)
def test_override_preserves_the_other_preset_values(name):
    recipe = Recipe.from_preset(name, ["sample=100"])
    assert {setting: getattr(recipe, setting) for setting in PRESETS[name]} == PRESETS[name]


@pytest.mark.parametrize(
    ("override", "setting", "expected"),
    [
        ("draws=4e5", "draws", 400_000),
        ("draws=1_000", "draws", 1000),
        ("batch=32.7", "batch", 32),
        ("row-rate=1e-3", "row_rate", 0.001),
        (" warmup = .9 ", "warmup", 0.9),
        ("epochs=3", "epochs", 3.0),
        ("fold=false", "fold", False),
        ("loss=mse", "loss", "mse"),
        ("layers_from=models/a=b", "layers_from", "models/a=b"),
    ],
)
def test_override_is_parsed_to_the_type_of_its_setting(override, setting, expected):
    value = getattr(Recipe.from_preset("static", [override]), setting)
    assert value == expected
    assert type(value) is type(expected)


def test_last_override_of_a_setting_takes_precedence():
    assert Recipe.from_preset("static", ["batch=8", "batch=16"]).batch == 16


@pytest.mark.parametrize(
    ("override", "expected_message"),
    [
        ("rate=nan", "rate must be a number from 0 to 10."),
        ("row-rate=inf", "row-rate must be a number from 0 to 10."),
        ("warmup=0.95", "warmup must be a number from 0 to 0.9."),
        ("batch=nan", "batch must be a number from 2 to 65536."),
        ("batch=inf", "batch must be a number from 2 to 65536."),
        ("batch=1", "batch must be a number from 2 to 65536."),
        ("batch=many", "batch must be a number from 2 to 65536."),
        ("batch", "batch must be a number from 2 to 65536."),
        ("fold=maybe", "fold must be true or false."),
        ("loss=l1", "loss must be cosine or mse."),
    ],
)
def test_invalid_value_error_names_the_setting_and_allowed_values(override, expected_message):
    with pytest.raises(XSearchError) as error:
        Recipe.from_preset("static", [override])
    assert str(error.value) == f"--set {override}: {expected_message}"


@pytest.mark.parametrize("name", ["speed", "lang", "teacher", "pairs"])
def test_unknown_settings_and_flag_settings_cannot_be_overridden(name):
    with pytest.raises(XSearchError, match=f'no setting "{name}". Choose from kind, sample, '):
        Recipe.from_preset("static", [f"{name}=1"])


def test_unknown_preset_is_rejected():
    with pytest.raises(XSearchError, match='no recipe "missing"'):
        Recipe.from_preset("missing")


def test_recipe_is_immutable():
    with pytest.raises(ValidationError, match="frozen"):
        Recipe().batch = 8
