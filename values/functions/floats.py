"""Arithmetic, rounding, powers and logarithms of floats."""

import math
import operator as python
from collections.abc import Callable
from functools import partial, reduce
from itertools import product

from ...native.registers import Flag, Real
from ..compiled.site import Site, same_data
from ..floats import narrowed, overflow, underflow
from ..integers import division_by_zero
from ..numeric.powers import complex_power, invalid_logarithm, negative_root, zero_to_negative
from ..types import FLOAT4, FLOAT8, FLOATS
from .declare import function, operator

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


def _unless_lost(site: Site, result: Real, *operands: Real) -> Real:
    """It fails if it is infinite or zero, though no operand is."""
    with site.code.when((abs(result) == math.inf) | (result == 0.0), rarely=True):
        site.fail_if(reduce(Flag.__and__, (it.is_finite() & (it != 0.0) for it in operands)))
    return result


def _rounded(site: Site, result: Real) -> Real:
    return result.single() if site.result.is_a(FLOAT4) else result


def _sum_form(operation: Callable[[Real, Real], Real], site: Site, left: Real, right: Real) -> Real:
    result = _rounded(site, operation(left, right))
    with site.code.when(~result.is_finite(), rarely=True):
        site.fail_if(left.is_finite() & right.is_finite())
    return result


def _product_form(site: Site, left: Real, right: Real) -> Real:
    return _unless_lost(site, _rounded(site, left * right), left, right)


def _quotient_form(site: Site, left: Real, right: Real) -> Real:
    site.fail_if((right == 0.0) & ~left.is_nan())
    return _unless_lost(site, _rounded(site, left / right), left, right)


def library_form(name: str) -> Callable[..., Real]:
    """For a function of the C library, or of LLVM, that cannot fail. Python calls the same one."""

    def form(site: Site, first: Real, *others: Real) -> Real:
        return first.apply(name, *others)

    return form


for symbol, operation, form in (
    ("+", add, partial(_sum_form, python.add)),
    ("-", subtract, partial(_sum_form, python.sub)),
    ("*", multiply, _product_form),
    ("/", divide, _quotient_form),
):
    for pair in product(FLOATS, repeat=2):
        if FLOAT8 in pair:
            operator(symbol, pair, FLOAT8, compiled=form)(operation)
        else:
            operator(symbol, pair, FLOAT4, compiled=form)(partial(_on_reals, operation))


def _negation_form(site: Site, value: Real) -> Real:
    return -value


for each in FLOATS:
    operator("+", [each], each, can_fail=False, compiled=same_data)(python.pos)
    operator("-", [each], each, can_fail=False, compiled=_negation_form)(python.neg)
    operator("@", [each], each, can_fail=False, compiled=library_form("llvm.fabs.f64"))(abs)
    function("abs", [each], each, can_fail=False, compiled=library_form("llvm.fabs.f64"))(abs)


def _whole(rounding: Callable[[float], int], value: float) -> float:
    return math.copysign(rounding(value), value) if math.isfinite(value) else value


for name, rounding, intrinsic in (
    ("round", round, "rint"),
    ("trunc", math.trunc, "trunc"),
    ("floor", math.floor, "floor"),
    ("ceil", math.ceil, "ceil"),
    ("ceiling", math.ceil, "ceil"),
):
    form = library_form(f"llvm.{intrinsic}.f64")
    function(name, [FLOAT8], FLOAT8, can_fail=False, compiled=form)(partial(_whole, rounding))


def _sign_form(site: Site, value: Real) -> Real:
    return ((value > 0.0).as_int() - (value < 0.0).as_int()).as_real()


@function("sign", [FLOAT8], FLOAT8, can_fail=False, compiled=_sign_form)
def sign(value: float) -> float:
    return float((value > 0) - (value < 0))


def _root_form(site: Site, value: Real) -> Real:
    site.fail_if(value < 0.0)
    return value.apply("llvm.sqrt.f64")


@operator("|/", [FLOAT8], FLOAT8, compiled=_root_form)
@function("sqrt", [FLOAT8], FLOAT8, compiled=_root_form)
def square_root(value: float) -> float:
    if value < 0:
        raise negative_root()
    return math.sqrt(value)


operator("||/", [FLOAT8], FLOAT8, can_fail=False, compiled=library_form("cbrt"))(math.cbrt)
function("cbrt", [FLOAT8], FLOAT8, can_fail=False, compiled=library_form("cbrt"))(math.cbrt)


def power(base: float, exponent: float) -> float:
    if base == 0 and exponent < 0:
        raise zero_to_negative()
    if base < 0 and math.isfinite(exponent) and not exponent.is_integer():
        raise complex_power()
    result = _in_range(math.pow, base, exponent)
    if not result and base and math.isfinite(base) and math.isfinite(exponent):
        raise underflow()
    return result


def _power_form(site: Site, base: Real, exponent: Real) -> Real:
    is_fraction = exponent.apply("llvm.floor.f64") < exponent
    site.fail_if((base == 0.0) & (exponent < 0.0) | (base < 0.0) & is_fraction)
    return _unless_lost(site, base.apply("pow", exponent), base, exponent)


for declare, name in ((operator, "^"), (function, "pow"), (function, "power")):
    declare(name, [FLOAT8, FLOAT8], FLOAT8, compiled=_power_form)(power)


def _exponential_form(site: Site, value: Real) -> Real:
    return _unless_lost(site, value.apply("exp"), value)


@function("exp", [FLOAT8], FLOAT8, compiled=_exponential_form)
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


def _logarithm_form(name: str, site: Site, value: Real) -> Real:
    site.fail_if(value <= 0.0)
    return value.apply(name)


for name, logarithm in {"ln": math.log, "log": math.log10, "log10": math.log10}.items():
    form = partial(_logarithm_form, logarithm.__name__)
    function(name, [FLOAT8], FLOAT8, compiled=form)(partial(_logarithm, logarithm))

function("erf", [FLOAT8], FLOAT8, can_fail=False, compiled=library_form("erf"))(math.erf)
function("erfc", [FLOAT8], FLOAT8, can_fail=False, compiled=library_form("erfc"))(math.erfc)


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


def _angle_form(convert: Callable[[Site, Real, Real], Real], site: Site, angle: Real) -> Real:
    return convert(site, angle, site.code.real(_RADIANS_PER_DEGREE))


@function("degrees", [FLOAT8], FLOAT8, compiled=partial(_angle_form, _quotient_form))
def degrees(angle: float) -> float:
    return divide(angle, _RADIANS_PER_DEGREE)


@function("radians", [FLOAT8], FLOAT8, compiled=partial(_angle_form, _product_form))
def radians(angle: float) -> float:
    return multiply(angle, _RADIANS_PER_DEGREE)
