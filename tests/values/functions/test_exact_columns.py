"""Quotients and variances of whole columns equal those of the definitions, scale included."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howdah.values.codecs import codec
from howdah.values.functions import builtin
from howdah.values.numeric import divide
from howdah.values.numeric.column_arithmetic import divide_columns
from howdah.values.runs import Runs
from howdah.values.types import NUMERIC

NUMBERS = codec(NUMERIC)


def decimals(digits, scales):
    integers = st.integers(1 - 10**digits, 10**digits - 1) | st.integers(-20, 20)
    return st.builds(lambda n, scale: Decimal(f"{n}e-{scale}"), integers, st.sampled_from(scales))


def texts(values):
    return [None if each is None else NUMBERS.render(each) for each in values]


@pytest.mark.parametrize("left", [decimals(5, [0, 2]), decimals(24, [20])])
@pytest.mark.parametrize("right", [decimals(3, [0, 1]), decimals(22, [19])])
def test_quotients(left, right):
    held = []

    @given(st.lists(st.tuples(st.none() | left, st.none() | right.filter(bool)), min_size=1))
    def check(pairs):
        column = divide_columns(*map(NUMBERS.to_column, zip(*pairs, strict=True)))
        if column is not None:
            held.append(pairs)
            expected = [None if None in each else divide(*each) for each in pairs]
            assert texts(NUMBERS.from_column(column)) == texts(expected)

    check()
    assert len(held) > 10


def test_null_over_zero_is_no_reason_to_give_up():
    column = divide_columns(*map(NUMBERS.to_column, ([None, Decimal(1)], [Decimal(0), Decimal(4)])))
    assert texts(NUMBERS.from_column(column)) == [None, "0.25000000000000000000"]


@pytest.mark.parametrize("name", ["var_pop", "var_samp", "stddev_pop", "stddev_samp"])
@given(st.lists(st.lists(decimals(4, [0, 2]) | decimals(12, [2]), min_size=1), min_size=1))
def test_spreads(name, groups):
    function = builtin(name, NUMERIC)
    column = NUMBERS.to_column([each for group in groups for each in group])
    results = function.kernel(Runs(np.array([*map(len, groups)])), column)
    assert texts(NUMBERS.from_column(results)) == texts(map(function.definition, groups))
