"""Arithmetic, rounding, powers and logarithms of numeric."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import partial

from ..errors import SqlError, SqlState
from ..numeric import EXACT, NAN, ZERO, arithmetic, normal, powers, round_to, scale_of
from ..numeric.column_arithmetic import (
    absolute_column,
    combine_columns,
    divide_columns,
    round_column,
)
from ..numeric.scale import MAX_SCALE, MAX_WHOLE_DIGITS, too_large
from ..types import INT4, INT8, NUMERIC
from .declare import function, operator
from .vectorize import on_first

_ONE_NUMERIC = [NUMERIC]
_TWO_NUMERICS = [NUMERIC, NUMERIC]
_MAX_FACTORIAL = 32177

for name, combine in {
    "+": arithmetic.add,
    "-": arithmetic.subtract,
    "*": arithmetic.multiply,
}.items():
    kernel = partial(combine_columns, combine.__name__)
    operator(name, _TWO_NUMERICS, NUMERIC, kernel=kernel)(combine)
operator("/", _TWO_NUMERICS, NUMERIC, kernel=divide_columns)(arithmetic.divide)
operator("%", _TWO_NUMERICS, NUMERIC)(arithmetic.remainder)
operator("^", _TWO_NUMERICS, NUMERIC)(powers.power)
operator("+", _ONE_NUMERIC, NUMERIC, can_fail=False)(EXACT.plus)
operator("-", _ONE_NUMERIC, NUMERIC, can_fail=False)(EXACT.minus)
operator("@", _ONE_NUMERIC, NUMERIC, can_fail=False, kernel=on_first(absolute_column))(EXACT.abs)
function("abs", _ONE_NUMERIC, NUMERIC, can_fail=False, kernel=on_first(absolute_column))(EXACT.abs)
function("mod", _TWO_NUMERICS, NUMERIC)(arithmetic.remainder)
function("div", _TWO_NUMERICS, NUMERIC)(arithmetic.divide_whole)
function("pow", _TWO_NUMERICS, NUMERIC)(powers.power)
function("power", _TWO_NUMERICS, NUMERIC)(powers.power)
function("sqrt", _ONE_NUMERIC, NUMERIC)(powers.square_root)
function("exp", _ONE_NUMERIC, NUMERIC)(powers.exponential)
function("ln", _ONE_NUMERIC, NUMERIC)(powers.natural_logarithm)
function("log", _TWO_NUMERICS, NUMERIC)(powers.logarithm)
function("log", _ONE_NUMERIC, NUMERIC)(partial(powers.logarithm, Decimal(10)))
function("log10", _ONE_NUMERIC, NUMERIC)(partial(powers.logarithm, Decimal(10)))


def _round(rounding: str, value: Decimal, scale: int = 0) -> Decimal:
    return round_to(value, min(max(scale, -MAX_WHOLE_DIGITS - 1), MAX_SCALE), rounding)


for name, rounding in (
    ("round", ROUND_HALF_UP),
    ("trunc", ROUND_DOWN),
    ("floor", ROUND_FLOOR),
    ("ceil", ROUND_CEILING),
    ("ceiling", ROUND_CEILING),
):
    kernel = on_first(partial(round_column, rounding))
    function(name, _ONE_NUMERIC, NUMERIC, kernel=kernel)(partial(_round, rounding))
    if name in ("round", "trunc"):
        function(name, [NUMERIC, INT4], NUMERIC, kernel=kernel)(partial(_round, rounding))


@function("sign", _ONE_NUMERIC, NUMERIC, can_fail=False)
def sign(value: Decimal) -> Decimal:
    return EXACT.compare(value, ZERO)


@function("scale", _ONE_NUMERIC, INT4, can_fail=False)
def display_scale(value: Decimal) -> int | None:
    return scale_of(value) if value.is_finite() else None


@function("trim_scale", _ONE_NUMERIC, NUMERIC, can_fail=False)
def trim_scale(value: Decimal) -> Decimal:
    return normal(EXACT.normalize(value))


@function("min_scale", _ONE_NUMERIC, INT4, can_fail=False)
def min_scale(value: Decimal) -> int | None:
    return display_scale(trim_scale(value))


def _on_scaled(operation: Callable[[int, int], int], left: Decimal, right: Decimal) -> Decimal:
    if not (left.is_finite() and right.is_finite()):
        return NAN
    scale = max(scale_of(left), scale_of(right))
    result = operation(int(EXACT.scaleb(left, scale)), int(EXACT.scaleb(right, scale)))
    return normal(EXACT.scaleb(result, -scale))


function("gcd", _TWO_NUMERICS, NUMERIC, can_fail=False)(partial(_on_scaled, math.gcd))
function("lcm", _TWO_NUMERICS, NUMERIC)(partial(_on_scaled, math.lcm))


@function("factorial", [INT8], NUMERIC)
def factorial(count: int) -> Decimal:
    if count < 0:
        message = "factorial of a negative number is undefined"
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
    if count > _MAX_FACTORIAL:
        raise too_large()
    return Decimal(math.factorial(count))
