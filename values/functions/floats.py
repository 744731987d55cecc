"""Arithmetic, rounding, powers and logarithms of floats."""

import math
import operator as python
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ..columns import Chunk
from ..floats import narrowed, overflow, underflow
from ..integers import division_by_zero
from ..kernels import Numbers, compute, from_numpy, to_numpy
from ..numeric.powers import complex_power, invalid_logarithm, negative_root, zero_to_negative
from ..types import FLOAT4, FLOAT8, FLOATS
from .declare import function, operator
from .vectorize import Kernel, arrow_function, on_first

_RADIANS_PER_DEGREE = 0.0174532925199432957692


def add(left: float, right: float) -> float:
    return _unless_overflowed(left + right, left, right)


def subtract(left: float, right: float) -> float:
    return _unless_overflowed(left - right, left, right)


def multiply(left: float, right: float) -> float:
    result = _unless_overflowed(left * right, left, right)
    if not result and left and right:
        raise underflow()
    return result


def divide(left: float, right: float) -> float:
    if not right:
        if math.isnan(left):
            return left
        raise division_by_zero()
    result = _unless_overflowed(left / right, left, right)
    if not result and left and not math.isinf(right):
        raise underflow()
    return result


def _unless_overflowed(result: float, left: float, right: float) -> float:
    if math.isinf(result) and not (math.isinf(left) or math.isinf(right)):
        raise overflow()
    return result


def _on_reals(operation: Callable[[float, float], float], left: float, right: float) -> float:
    """A double has over twice a real's digits, so rounding twice is rounding once."""
    return narrowed(operation(left, right))


for symbol, operation in {"+": add, "-": subtract, "*": multiply, "/": divide}.items():
    for pair in product(FLOATS, repeat=2):
        if FLOAT8 in pair:
            operator(symbol, pair, FLOAT8)(operation)
        else:
            operator(symbol, pair, FLOAT4)(partial(_on_reals, operation))

for each in FLOATS:
    operator("+", [each], each, can_fail=False)(python.pos)
    operator("-", [each], each, can_fail=False, kernel=on_first(arrow_function("negate")))(
        python.neg
    )
    operator("@", [each], each, can_fail=False, kernel=on_first(arrow_function("abs")))(abs)
    function("abs", [each], each, can_fail=False, kernel=on_first(arrow_function("abs")))(abs)


def _numpy_kernel(ufunc: Callable[..., Numbers]) -> Kernel:
    """A kernel for a function that raises only where numpy signals a floating-point error."""

    def kernel(column: Chunk) -> Chunk | None:
        try:
            with np.errstate(all="raise"):
                return from_numpy(ufunc(to_numpy(column, 1.0)), column)
        except FloatingPointError:
            return None

    return on_first(kernel)


def _libm_kernel(name: str, *, zero_is_underflow: bool = False) -> Kernel:
    """Arrow calls the C library, as Python does. An error shows as infinity or NaN."""

    def kernel(*arguments: object) -> Chunk | None:
        if not all(map(_is_finite, arguments)):
            return None
        result = compute(name, *arguments)
        underflowed = zero_is_underflow and not to_numpy(result, 1.0).all()
        return result if _is_finite(result) and not underflowed else None

    return on_first(kernel)


def _is_finite(argument: Any) -> bool:
    return bool(np.isfinite(argument if isinstance(argument, float) else to_numpy(argument)).all())


def _whole(rounding: Callable[[float], int], value: float) -> float:
    return math.copysign(rounding(value), value) if math.isfinite(value) else value


for name, rounding, ufunc in (
    ("round", round, np.rint),
    ("trunc", math.trunc, np.trunc),
    ("floor", math.floor, np.floor),
    ("ceil", math.ceil, np.ceil),
    ("ceiling", math.ceil, np.ceil),
):
    function(name, [FLOAT8], FLOAT8, can_fail=False, kernel=_numpy_kernel(ufunc))(
        partial(_whole, rounding)
    )


@function("sign", [FLOAT8], FLOAT8, can_fail=False)
def sign(value: float) -> float:
    return float((value > 0) - (value < 0))


@operator("|/", [FLOAT8], FLOAT8)
@function("sqrt", [FLOAT8], FLOAT8, kernel=_numpy_kernel(np.sqrt))
def square_root(value: float) -> float:
    if value < 0:
        raise negative_root()
    return math.sqrt(value)


operator("||/", [FLOAT8], FLOAT8, can_fail=False)(math.cbrt)
function("cbrt", [FLOAT8], FLOAT8, can_fail=False)(math.cbrt)


def power(base: float, exponent: float) -> float:
    if base == 0 and exponent < 0:
        raise zero_to_negative()
    if base < 0 and math.isfinite(exponent) and not exponent.is_integer():
        raise complex_power()
    result = _in_range(math.pow, base, exponent)
    if not result and base and math.isfinite(base) and math.isfinite(exponent):
        raise underflow()
    return result


for declare, name in ((operator, "^"), (function, "pow"), (function, "power")):
    declare(name, [FLOAT8, FLOAT8], FLOAT8, kernel=_libm_kernel("power", zero_is_underflow=True))(
        power
    )


@function("exp", [FLOAT8], FLOAT8, kernel=_libm_kernel("exp", zero_is_underflow=True))
def exponential(value: float) -> float:
    result = _in_range(math.exp, value)
    if not result and math.isfinite(value):
        raise underflow()
    return result


def _in_range(operation: Callable[..., float], *operands: float) -> float:
    try:
        return operation(*operands)
    except OverflowError:
        raise overflow() from None


def _logarithm(logarithm: Callable[[float], float], value: float) -> float:
    if value <= 0:
        raise invalid_logarithm(of_zero=value == 0)
    return logarithm(value)


for name, logarithm in {"ln": math.log, "log": math.log10, "log10": math.log10}.items():
    kernel = _libm_kernel("ln" if name == "ln" else "log10")
    function(name, [FLOAT8], FLOAT8, kernel=kernel)(partial(_logarithm, logarithm))

function("erf", [FLOAT8], FLOAT8, can_fail=False)(math.erf)
function("erfc", [FLOAT8], FLOAT8, can_fail=False)(math.erfc)


@function("gamma", [FLOAT8], FLOAT8)
def gamma(value: float) -> float:
    result = _away_from_poles(math.gamma, value)
    if not result:
        raise underflow()
    return result


@function("lgamma", [FLOAT8], FLOAT8)
def log_gamma(value: float) -> float:
    return _away_from_poles(math.lgamma, value)


def _away_from_poles(operation: Callable[[float], float], value: float) -> float:
    try:
        return _in_range(operation, value)
    except ValueError:
        raise overflow() from None


@function("pi", [], FLOAT8, can_fail=False)
def pi() -> float:
    return math.pi


@function("degrees", [FLOAT8], FLOAT8)
def degrees(angle: float) -> float:
    return divide(angle, _RADIANS_PER_DEGREE)


@function("radians", [FLOAT8], FLOAT8)
def radians(angle: float) -> float:
    return multiply(angle, _RADIANS_PER_DEGREE)
