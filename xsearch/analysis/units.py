"""Convert a quantity to the other units in which a catalog might state it."""

from xsearch.analysis.tokenizer import format_number

# For each dimension, the size of each unit in terms of the first. In a catalog, `oz` can be a volume or a weight.
_UNIT_FACTORS_BY_DIMENSION: dict[str, dict[str, float]] = {
    "length": {"mm": 1, "cm": 10, "m": 1000, "in": 25.4, "ft": 304.8, "yd": 914.4},
    "volume": {"ml": 1, "cl": 10, "l": 1000, "oz": 29.5735, "qt": 946.353, "gal": 3785.41},
    "weight": {"g": 1, "mg": 0.001, "kg": 1000, "oz": 28.3495, "lb": 453.592},
    "storage": {"mb": 1, "gb": 1000, "tb": 1_000_000},
    "power": {"w": 1, "kw": 1000},
}
# Catalogs round a converted quantity to a multiple of one of these steps.
_ROUNDING_STEPS = (10, 5, 1, 0.5, 0.25, 0.125, 0.1, 0.01)
# Maximum relative error of a rounded conversion.
CONVERSION_TOLERANCE = 0.025
# A longer number, in characters, is not converted.
MAX_QUANTITY_LENGTH = 12


def convert_quantity(number: str, unit: str) -> dict[tuple[str, str], float]:
    """Return the rounded equivalents of a quantity in other units, as {(number, unit): relative error}.

    `number` and `unit` are in the tokenizer's canonical form.
    """
    if number.count(".") > 1 or len(number) > MAX_QUANTITY_LENGTH:
        return {}
    conversions = {}
    for factors in _UNIT_FACTORS_BY_DIMENSION.values():
        if unit not in factors:
            continue
        for target_unit, target_factor in factors.items():
            exact_value = float(number) * factors[unit] / target_factor
            if target_unit == unit or exact_value == 0:
                continue
            for step in _ROUNDING_STEPS:
                rounded_value = round(exact_value / step) * step
                absolute_error = abs(rounded_value - exact_value)
                if absolute_error <= CONVERSION_TOLERANCE * exact_value:
                    conversions[format_number(rounded_value), target_unit] = absolute_error / exact_value
    return conversions
