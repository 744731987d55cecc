"""A cast on a column gives what it gives value by value, or declines."""

import random

import pytest

from howdah.values.casts import converter
from howdah.values.casts.columns import column_converter
from howdah.values.codecs import STANDARD, codec
from howdah.values.floats import to_single
from howdah.values.types import FLOAT4, FLOAT8, NUMERIC


@pytest.mark.parametrize(("type", "digits"), [(FLOAT4, 6), (FLOAT8, 15)])
def test_floats_round_to_numeric_as_their_exact_digits_do(type, digits):
    chance = random.Random(1)
    # Those with a 5 after the last digit that counts are within a hair of a tie.
    near_ties = [
        float(f"{chance.randrange(10**digits)}5e{chance.randint(-22, 2)}") for _ in range(3000)
    ]
    near_powers = [
        10.0**power * (1 + step * 2**-52) for power in range(-6, 17) for step in range(-9, 9)
    ]
    others = [chance.uniform(-1, 1) * 10 ** chance.randint(-6, 16) for _ in range(3000)]
    values = [*near_ties, *near_powers, *others, -0.0]
    if type is FLOAT4:
        values = list(map(to_single, values))
    column = column_converter(type, NUMERIC, True, STANDARD)(codec(type).to_column(values))
    expected = list(map(converter(type, NUMERIC), values))
    assert list(map(str, codec(NUMERIC).from_column(column))) == list(map(str, expected))
