"""Arithmetic on money."""

import math
from collections.abc import Sequence
from functools import partial

from ..errors import SqlError, SqlState
from ..integers import division_by_zero
from ..types import FLOAT8, FLOATS, INTEGERS, MONEY
from .declare import aggregate, function, operator


def _cents(amount: float) -> int:
    if not (math.isfinite(amount) and -(2**63) <= round(amount) < 2**63):
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "money out of range")
    return round(amount)


@operator("+", [MONEY, MONEY], MONEY)
def plus(left: int, right: int) -> int:
    return _cents(left + right)


@operator("-", [MONEY, MONEY], MONEY)
def minus(left: int, right: int) -> int:
    return _cents(left - right)


def times(left: float, right: float) -> int:
    return _cents(left * right)


@operator("/", [MONEY, MONEY], FLOAT8)
def ratio(cents: int, divisor: float) -> float:
    if divisor == 0:
        raise division_by_zero()
    return float(cents) / float(divisor)


def _rounded_share(cents: int, divisor: float) -> int:
    return _cents(ratio(cents, divisor))


def _truncated_share(cents: int, divisor: int) -> int:
    if divisor == 0:
        raise division_by_zero()
    share = abs(cents) // abs(divisor)
    return _cents(share if (cents < 0) == (divisor < 0) else -share)


for each in (*INTEGERS, *FLOATS):
    operator("*", [MONEY, each], MONEY)(times)
    operator("*", [each, MONEY], MONEY)(times)
    operator("/", [MONEY, each], MONEY)(_rounded_share if each in FLOATS else _truncated_share)

for name, choose in {"cashlarger": max, "cashsmaller": min}.items():
    function(name, [MONEY, MONEY], MONEY, can_fail=False)(partial(choose))


@aggregate("sum", [MONEY], MONEY)
def total(amounts: Sequence[int]) -> int | None:
    return _cents(sum(amounts)) if amounts else None
