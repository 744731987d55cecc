"""Arithmetic on money."""

import math
from collections.abc import Sequence
from functools import partial

from ...native.registers import WORD, Int
from ..compiled.site import Site
from ..errors import SqlError, SqlState
from ..integers import division_by_zero
from ..types import FLOAT8, FLOATS, INTEGERS, MONEY
from .declare import aggregate, function, operator
from .integers import arithmetic_form
from .sums import ExactSum


def _cents(amount: float) -> int:
    if not (math.isfinite(amount) and -(2**63) <= round(amount) < 2**63):
        raise _out_of_range()
    return round(amount)


def _out_of_range() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "money out of range")


@operator("+", [MONEY, MONEY], MONEY, compiled=partial(arithmetic_form, "+"))
def plus(left: int, right: int) -> int:
    return _cents(left + right)


@operator("-", [MONEY, MONEY], MONEY, compiled=partial(arithmetic_form, "-"))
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
    form = None if each in FLOATS else partial(arithmetic_form, "*")
    operator("*", [MONEY, each], MONEY, compiled=form)(times)
    operator("*", [each, MONEY], MONEY, compiled=form)(times)
    operator("/", [MONEY, each], MONEY)(_rounded_share if each in FLOATS else _truncated_share)

for name, choose in {"cashlarger": max, "cashsmaller": min}.items():
    function(name, [MONEY, MONEY], MONEY, can_fail=False)(partial(choose))


class _Total(ExactSum):
    def _result(self, site: Site, at: Int) -> Int:
        cents = self._total.value(site, at).digits
        site.raise_if(~cents.between(*WORD), _out_of_range)
        return cents.assume(*WORD).narrow()


@aggregate("sum", [MONEY], MONEY, compiled=_Total)
def total(amounts: Sequence[int]) -> int | None:
    return _cents(sum(amounts)) if amounts else None
