"""Conversion of quantities between units."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xsearch.analysis.units import CONVERSION_TOLERANCE, convert_quantity


@pytest.mark.parametrize(
    ("quantity", "equivalent", "expected_error"),
    [
        (("1.5", "l"), ("1500", "ml"), 0),
        (("1", "tb"), ("1000", "gb"), 0),
        (("140", "cm"), ("55", "in"), 0.3 / 140),
        (("16", "oz"), ("1", "lb"), 0),
        (("32", "oz"), ("1", "qt"), 0),
    ],
)
def test_conversion_has_its_relative_error(quantity, equivalent, expected_error):
    assert convert_quantity(*quantity)[equivalent] == pytest.approx(expected_error, abs=1e-5)


@pytest.mark.parametrize(("number", "unit"), [("0", "kg"), ("1.2.3", "kg"), ("1" * 13, "kg"), ("12", "v"), ("12", "")])
def test_unconvertible_quantity_has_no_equivalents(number, unit):
    assert convert_quantity(number, unit) == {}


@given(st.integers(1, 100_000))
def test_lengths_convert_to_other_length_units_within_the_tolerance(centimeters):
    centimeters_per_unit = {"mm": 0.1, "m": 100, "in": 2.54, "ft": 30.48, "yd": 91.44}
    conversions = convert_quantity(str(centimeters), "cm")
    assert (str(centimeters * 10), "mm") in conversions
    for (number, unit), relative_error in conversions.items():
        expected_error = abs(float(number) * centimeters_per_unit[unit] / centimeters - 1)
        assert relative_error == pytest.approx(expected_error, abs=1e-9)
        assert relative_error <= CONVERSION_TOLERANCE + 1e-9
