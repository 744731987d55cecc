"""Numeric's powers and logarithms as generated code, with the scales of `numeric.powers`.

They are worked out in pairs of doubles, which hold about 31 digits. A routine gives up unless a
bound on its error proves which way the result rounds.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal

from ...native.code import Code
from ...native.registers import Flag, Int, Real
from ...native.routines import Wide, routine
from ..numeric.arithmetic import SIGNIFICANT_DIGITS
from ..numeric.powers import LOG10_E
from ..numeric.scale import MAX_CHOSEN_SCALE
from ..types import FLOAT8
from .conversions import to_float
from .decimals import (
    DIGITS,
    Fixed,
    Numeric,
    Varying,
    count_digits,
    divide_unsigned,
    give_up_if,
    power_of_ten,
)
from .numerics import on_varying, require_digits, rounded, weight_of

_PRECISE = Context(prec=40)
_ERROR = 1e-29
"""Of a logarithm, and relatively of an exponential, for each unit of the exponent's size."""
_NEAR_A_TIE = 1e-6
"""The definitions round twice, which shows only this close to a half of the last place."""
_MOST_EXPONENT = 70.0
_STEPS = 256
"""Of the table of powers between 1 and 2."""
_TERMS = 10
"""Of Taylor's series, within half such a step."""


@dataclass(frozen=True, slots=True, eq=False)
class _Pair:
    """A double-double: `low` is less than the last bit of `high`."""

    high: Real
    low: Real

    @staticmethod
    def of(value: Real) -> _Pair:
        return _Pair(value, value.code.real(0.0))

    @staticmethod
    def constant(code: Code, value: Decimal) -> _Pair:
        return _Pair(*map(code.real, _split(value)))

    @staticmethod
    def look_up(table: Iterable[Decimal], index: Int) -> _Pair:
        data = b"".join(struct.pack("dd", *_split(each)) for each in table)
        entry = index.code.static(data) + index * 16
        return _Pair(entry.load_real(), (entry + 8).load_real())

    @staticmethod
    def sum(a: Real, b: Real) -> _Pair:
        total = a + b
        share = total - a
        return _Pair(total, (a - (total - share)) + (b - share))

    def __neg__(self) -> _Pair:
        return _Pair(-self.high, -self.low)

    def __add__(self, other: _Pair) -> _Pair:
        total = _Pair.sum(self.high, other.high)
        return _Pair.sum(total.high, total.low + (self.low + other.low))

    def __mul__(self, other: _Pair) -> _Pair:
        product = self.high * other.high
        lost = self.high.apply("llvm.fma.f64", other.high, -product)
        return _Pair.sum(product, lost + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: _Pair) -> _Pair:
        first = self.high / other.high
        return _Pair.sum(first, (self + other * _Pair.of(-first)).high / other.high)


def _split(value: Decimal) -> tuple[float, float]:
    return float(value), float(_PRECISE.subtract(value, Decimal(float(value))))


def _ten_to(power: Int) -> _Pair:
    return _Pair.look_up((Decimal(f"1e{it}") for it in range(-DIGITS, DIGITS + 1)), power + DIGITS)


def _as_pair(digits: Int, scale: Int) -> _Pair:
    give_up_if(scale > DIGITS)
    parts = digits >> 86, digits >> 43 & 2**43 - 1, digits & 2**43 - 1
    high, middle, low = (each.narrow().as_real() for each in parts)
    return (_Pair.sum(high * 2.0**86, middle * 2.0**43) + _Pair.of(low)) * _ten_to(-scale)


def _rounded(value: _Pair, error: Real, scale: Int) -> tuple[Int, Int]:
    give_up_if(scale > DIGITS)
    unit = _ten_to(scale)
    scaled = value * unit
    top = (scaled.high * 2.0**-50).apply("llvm.trunc.f64")
    rest = scaled.high - top * 2.0**50
    middle = rest.apply("llvm.floor.f64")
    fraction = rest - middle + scaled.low
    last = fraction.apply("llvm.rint.f64")
    give_up_if(~(abs(fraction - last) + error * unit.high < 0.5 - _NEAR_A_TIE))
    return (top.truncated().wide() << 50) + middle.truncated() + last.truncated(), scale


def _error(exponent: Real) -> Real:
    return (abs(exponent) + 1.0) * _ERROR


@routine
def _exp(code: Code, high: Real, low: Real) -> tuple[Real, Real]:
    step = _PRECISE.divide(_PRECISE.ln(2), _STEPS)
    steps = (high / float(step)).apply("llvm.rint.f64")
    rest = _Pair(high, low) + _Pair.constant(code, step) * _Pair.of(-steps)
    series = _Pair.of(code.real(0.0))
    for term in reversed(range(_TERMS)):
        series = series * rest + _Pair.constant(code, _PRECISE.divide(1, math.factorial(term)))
    table = (_PRECISE.exp(_PRECISE.multiply(step, each)) for each in range(_STEPS))
    result = series * _Pair.look_up(table, steps.truncated() % _STEPS)
    doubling = (steps.truncated() // _STEPS + 1023 << 52).bits_as_real()
    return result.high * doubling, result.low * doubling


def _ln(value: _Pair) -> _Pair:
    """The double's logarithm, and two terms of the series for what that leaves."""
    first = _Pair.of(value.high.apply("log"))
    rest = value * _Pair(*_exp(-first.high, first.low)) + _Pair.of(first.low - 1.0)
    return first + _Pair(rest.high, rest.low - rest.high * rest.high * 0.5)


def _leading_digits(size: Int, scale: Int, count: int) -> tuple[Real, Real]:
    """Up to `count` digits in base 10000 as one number, and the power of ten of its unit."""
    place = 4 * (weight_of(size, scale) - count + 1)
    after = scale + place
    digits = divide_unsigned(size, power_of_ten(after.max(0)))[0] * power_of_ten((-after).max(0))
    digits = digits.narrow()
    for _ in range(count - 1):
        is_round = digits.remainder(10000) == 0
        digits, place = is_round.pick(digits.quotient(10000), digits), place + is_round.pick(4, 0)
    return digits.as_real(), place.as_real()


@routine
def _logarithm_magnitude(code: Code, digits: Wide, scale: Int) -> Int:
    excess = abs(digits - power_of_ten(scale))
    with code.when(excess <= (scale > 0).pick(power_of_ten((scale - 1).max(0)), 0)):
        code.give((excess == 0).pick(0, count_digits(excess) - 1 - scale))
    leading, place = _leading_digits(digits, scale, 2)
    return abs(leading.apply("log") + place * math.log(10)).apply("log10").truncated()


@routine
def _exponential(code: Code, digits: Wide, scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(digits, scale))
    value, (nearest, is_left) = _as_pair(digits, scale), to_float(Varying(digits, scale), FLOAT8)
    give_up_if(is_left | (abs(nearest) > _MOST_EXPONENT))
    result = _Pair(*_exp(value.high, value.low))
    shown = (SIGNIFICANT_DIGITS - (nearest * LOG10_E).truncated()).max(scale)
    return _rounded(result, _error(nearest) * result.high, shown)


@routine
def _natural_logarithm(code: Code, digits: Wide, scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(digits, scale))
    give_up_if(digits <= 0)
    result = _ln(_as_pair(digits, scale))
    shown = (SIGNIFICANT_DIGITS - _logarithm_magnitude(digits, scale)).max(scale)
    return _rounded(result, _error(result.high), shown)


@routine
def _logarithm(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(a, a_scale), Varying(b, b_scale))
    give_up_if((a <= 0) | (b <= 0))
    below, above = _ln(_as_pair(a, a_scale)), _ln(_as_pair(b, b_scale))
    give_up_if(abs(below.high) < 1e-15)
    result = above / below
    error = (_error(above.high) + _error(below.high) * abs(result.high)) / abs(below.high)
    magnitude = _logarithm_magnitude(b, b_scale) - _logarithm_magnitude(a, a_scale)
    return _rounded(result, error, (SIGNIFICANT_DIGITS - magnitude).max(a_scale).max(b_scale))


@routine
def _power(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    give_up_if(~a_scale.between(0, DIGITS) | ~b_scale.between(0, DIGITS))
    whole, fraction = divide_unsigned(abs(b), power_of_ten(b_scale))
    is_whole, least = fraction == 0, a_scale.max(b_scale)
    give_up_if((whole >= 2**31) | (a < 0) & ~is_whole | (a == 0) & (b <= 0))
    with code.when(a == 0):
        code.give(a, is_whole.pick(least, 0).max(SIGNIFICANT_DIGITS))
    magnitude = code.variable(code.real(0.0))

    def shown() -> Int:
        return (SIGNIFICANT_DIGITS - magnitude.value.truncated()).max(least)

    with code.when(is_whole):
        leading, place = _leading_digits(abs(a), a_scale, 4)
        times = (b < 0).pick(-whole, whole).narrow()
        magnitude.value = times.as_real() * (leading.apply("log10") + place)
        with code.when((times >= 0) & (count_digits(abs(a)) * times <= DIGITS)):
            digits = code.variable(code.int(1).wide())
            with code.count(0, times):
                digits.value *= a
            give_up_if(shown() > MAX_CHOSEN_SCALE)
            exact = rounded(Varying(digits.value, a_scale * times), shown()).varying()
            code.give(exact.digits, exact.scale)
    logarithm, exponent = _ln(_as_pair(abs(a), a_scale)), _as_pair(b, b_scale)
    product = logarithm * exponent
    give_up_if(abs(product.high) > _MOST_EXPONENT)
    with code.when(~is_whole):
        magnitude.value = product.high * LOG10_E
        give_up_if(_is_borderline(magnitude.value, exponent.high))
    result = _Pair(*_exp(product.high, product.low))
    error = (_error(logarithm.high) * abs(exponent.high) + _error(product.high)) * result.high
    size, scale = _rounded(result, error, shown())
    return ((a < 0) & (whole & 1 == 1)).pick(-size, size), scale


def _is_borderline(magnitude: Real, exponent: Real) -> Flag:
    """PostgreSQL's estimate, which has 8 digits, might lie on the other side of an integer."""
    slack = (abs(exponent) + 1.0) * 1e-6
    return (magnitude - slack).truncated() != (magnitude + slack).truncated()


def exponential(value: Numeric) -> Varying:
    return on_varying(_exponential, value)


def natural_logarithm(value: Numeric) -> Varying:
    return on_varying(_natural_logarithm, value)


def logarithm(base: Numeric, value: Numeric) -> Varying:
    return on_varying(_logarithm, base, value)


def common_logarithm(value: Numeric) -> Varying:
    return logarithm(Fixed.of(value.digits.code.int(10)), value)


def power(base: Numeric, exponent: Numeric) -> Varying:
    return on_varying(_power, base, exponent)
