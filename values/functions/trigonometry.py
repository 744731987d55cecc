"""Trigonometric functions in radians and in degrees, and hyperbolic ones."""

import math
from collections.abc import Callable
from functools import partial

from ...native.code import Code
from ...native.registers import Flag, Real
from ...native.routines import routine
from ..compiled.site import Site
from ..errors import SqlError, SqlState
from ..types import FLOAT8
from .declare import function
from .floats import library_form, radians


def _out_of_range() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "input is out of range")


def _within_domain(operation: Callable[[float], float], value: float) -> float:
    try:
        return value if math.isnan(value) else operation(value)
    except ValueError:
        raise _out_of_range() from None


def _ratio(numerator: float, denominator: float) -> float:
    if denominator:
        return numerator / denominator
    return math.copysign(math.inf, numerator) * math.copysign(1, denominator)


def _cot(angle: float) -> float:
    return _ratio(1, math.tan(angle))


def _sinh(value: float) -> float:
    try:
        return math.sinh(value)
    except OverflowError:
        return math.copysign(math.inf, value)


def _cosh(value: float) -> float:
    try:
        return math.cosh(value)
    except OverflowError:
        return math.inf


def _atanh(value: float) -> float:
    return value * math.inf if abs(value) == 1 else math.atanh(value)


# The functions in degrees are scaled piece by piece, to be exact at 0, 30, 45, 60 and 90.


def _sine_to_30(angle: float) -> float:
    return math.sin(math.radians(angle)) / math.sin(radians(30)) / 2


def _cosine_to_60(angle: float) -> float:
    return 1 - (1 - math.cos(math.radians(angle))) / (1 - math.cos(radians(60))) / 2


def _sine_and_cosine(angle: float) -> tuple[float, float]:
    angle = math.fmod(angle, 360)
    sine_sign = cosine_sign = 1
    if angle < 0:
        angle, sine_sign = -angle, -sine_sign
    if angle > 180:
        angle, sine_sign = 360 - angle, -sine_sign
    if angle > 90:
        angle, cosine_sign = 180 - angle, -cosine_sign
    sine = _sine_to_30(angle) if angle <= 30 else _cosine_to_60(90 - angle)
    cosine = _cosine_to_60(angle) if angle <= 60 else _sine_to_30(90 - angle)
    return sine_sign * sine, cosine_sign * cosine


@routine
def _compiled_sine(code: Code, given: Real, is_cosine: Flag) -> Real:
    """One half of `_sine_and_cosine`."""
    turned = given.apply("fmod", code.real(360.0))
    angle = (turned < 0.0).select(-turned, turned)
    is_negative = (turned < 0.0) ^ (angle > 180.0)
    angle = (angle > 180.0).select(-angle + 360.0, angle)
    is_negative = is_cosine.select(angle > 90.0, is_negative)
    angle = (angle > 90.0).select(-angle + 180.0, angle)
    is_direct = is_cosine.select(angle <= 60.0, angle <= 30.0)
    small = is_direct.select(angle, -angle + 90.0) * radians(1)
    sign = is_negative.select(code.real(-1.0), code.real(1.0))
    with code.when(is_direct ^ is_cosine):
        code.give(small.apply("sin") / math.sin(radians(30)) / 2.0 * sign)
    return ((small.apply("cos") - 1.0) / (1 - math.cos(radians(60))) / 2.0 + 1.0) * sign


def _sine_form(is_cosine: bool, site: Site, angle: Real) -> Real:
    site.decline_if(~angle.is_finite())
    return _compiled_sine(angle, site.code.flag(is_cosine))


def _sind(angle: float) -> float:
    return _sine_and_cosine(angle)[0]


def _cosd(angle: float) -> float:
    return _sine_and_cosine(angle)[1]


def _tand(angle: float) -> float:
    return _ratio(*_sine_and_cosine(angle)) / _ratio(*_sine_and_cosine(45)) + 0.0


def _cotd(angle: float) -> float:
    return _ratio(*_sine_and_cosine(angle)[::-1]) / _ratio(*_sine_and_cosine(45)[::-1]) + 0.0


def _asind(value: float) -> float:
    if value < 0:
        return -_asind(-value)
    if value <= 0.5:
        return math.asin(value) / math.asin(0.5) * 30
    return 90 - math.acos(value) / math.acos(0.5) * 60


def _acosd(value: float) -> float:
    return 90 - _asind(value) if value <= 0.5 else math.acos(value) / math.acos(0.5) * 60


def _atand(value: float) -> float:
    return math.atan(value) / math.atan(1) * 45


@function("atan2d", [FLOAT8, FLOAT8], FLOAT8, can_fail=False)
def atan2d(y: float, x: float) -> float:
    return math.atan2(y, x) / math.atan(1) * 45


def _partial_form(name: str, site: Site, value: Real) -> Real:
    """The C library gives NaN outside a function's domain."""
    result = site.code.real(1.0) / value.apply("tan") if name == "cot" else value.apply(name)
    site.fail_if(result.is_nan() & ~value.is_nan())
    return result


function("atan2", [FLOAT8] * 2, FLOAT8, can_fail=False, compiled=library_form("atan2"))(math.atan2)

for each in (math.sin, math.cos, math.tan, _cot, math.asin, math.acos, math.acosh, _atanh):
    name = each.__name__.lstrip("_")
    function(name, [FLOAT8], FLOAT8, compiled=partial(_partial_form, name))(
        partial(_within_domain, each)
    )

for each in (math.atan, _sinh, _cosh, math.tanh, math.asinh):
    name = each.__name__.lstrip("_")
    function(name, [FLOAT8], FLOAT8, can_fail=False, compiled=library_form(name))(each)

for each in (_sind, _cosd, _tand, _cotd, _asind, _acosd):
    form = partial(_sine_form, each is _cosd) if each in (_sind, _cosd) else None
    function(each.__name__.lstrip("_"), [FLOAT8], FLOAT8, compiled=form)(
        partial(_within_domain, each)
    )

function("atand", [FLOAT8], FLOAT8, can_fail=False)(_atand)
