"""Numeric's roots, powers and logarithms.

Each result is correctly rounded. Its display scale is PostgreSQL's, which comes from an estimate
of the result's size, so the estimates here are as rough as PostgreSQL's and in the same way.
"""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from ..errors import SqlError, SqlState
from ..integers import division_by_zero
from .arithmetic import SIGNIFICANT_DIGITS
from .scale import (
    EXACT,
    INFINITY,
    MAX_CHOSEN_SCALE,
    MAX_WHOLE_DIGITS,
    NAN,
    ONE,
    ZERO,
    normal,
    round_to,
    scale_of,
    too_large,
)

LOG10_E = 0.434294481903252
_MAX_EXPONENTIAL = 6000
_GUARD_DIGITS = 12


def negative_root() -> SqlError:
    message = "cannot take square root of a negative number"
    return SqlError(SqlState.INVALID_ARGUMENT_FOR_POWER_FUNCTION, message)


def zero_to_negative() -> SqlError:
    message = "zero raised to a negative power is undefined"
    return SqlError(SqlState.INVALID_ARGUMENT_FOR_POWER_FUNCTION, message)


def complex_power() -> SqlError:
    message = "a negative number raised to a non-integer power yields a complex result"
    return SqlError(SqlState.INVALID_ARGUMENT_FOR_POWER_FUNCTION, message)


def invalid_logarithm(*, of_zero: bool) -> SqlError:
    message = f"cannot take logarithm of {'zero' if of_zero else 'a negative number'}"
    return SqlError(SqlState.INVALID_ARGUMENT_FOR_LOGARITHM, message)


def _result_scale(magnitude: float, *operands: Decimal) -> int:
    """The display scale of a result near 10 to the power of `magnitude`."""
    return min(max(SIGNIFICANT_DIGITS - int(magnitude), *map(scale_of, operands)), MAX_CHOSEN_SCALE)


def _context(magnitude: float, scale: int) -> Context:
    """Enough digits to round such a result to `scale`."""
    digits = max(int(magnitude) + scale, 0) + _GUARD_DIGITS
    return Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])


def square_root(value: Decimal) -> Decimal:
    if not value.is_nan() and value < 0:
        raise negative_root()
    if not value.is_finite():
        return value
    weight = value.adjusted() >> 2 if value else 0
    return square_root_to(value, _result_scale(2 * weight + 1, value))


def square_root_to(value: Decimal, scale: int) -> Decimal:
    root = math.isqrt(int(EXACT.scaleb(value, 2 * scale + 2)))
    return round_to(EXACT.scaleb(root, -scale - 1), scale)


def exponential(value: Decimal) -> Decimal:
    if not value.is_finite():
        return ZERO if value.is_signed() else value
    if value >= _MAX_EXPONENTIAL:
        raise too_large()
    if value <= -_MAX_EXPONENTIAL:
        return round_to(ZERO, MAX_CHOSEN_SCALE)
    magnitude = float(value) * LOG10_E
    scale = _result_scale(magnitude, value)
    return round_to(_context(magnitude, scale).exp(value), scale)


def natural_logarithm(value: Decimal) -> Decimal:
    if value.is_nan():
        return NAN
    if value <= 0:
        raise invalid_logarithm(of_zero=not value)
    if value.is_infinite():
        return value
    magnitude = _logarithm_magnitude(value)
    scale = _result_scale(magnitude, value)
    return round_to(_context(magnitude, scale).ln(value), scale)


def logarithm(base: Decimal, value: Decimal) -> Decimal:
    if base.is_nan() or value.is_nan():
        return NAN
    if base <= 0 or value <= 0:
        raise invalid_logarithm(of_zero=not base or (base > 0 and not value))
    if base.is_infinite():
        return NAN if value.is_infinite() else ZERO
    if value.is_infinite():
        return value
    if base == 1:
        raise division_by_zero()
    magnitude = _logarithm_magnitude(value) - _logarithm_magnitude(base)
    scale = _result_scale(magnitude, base, value)
    context = _context(magnitude, scale)
    return round_to(context.divide(context.ln(value), context.ln(base)), scale)


def _logarithm_magnitude(value: Decimal) -> int:
    """Roughly, the power of ten of the first digit of `ln(value)`."""
    if Decimal("0.9") <= value <= Decimal("1.1"):
        excess = EXACT.subtract(value, ONE)
        return excess.adjusted() if excess else 0
    digits, exponent = _leading_digits(value, 2)
    return int(math.log10(abs(math.log(digits) + exponent * math.log(10))))


def _leading_digits(value: Decimal, count: int) -> tuple[int, int]:
    """Up to `count` digits in base 10000 as one number, and the power of ten of its unit."""
    exponent = 4 * ((value.adjusted() >> 2) - count + 1)
    digits = abs(int(EXACT.scaleb(value, -exponent)))
    while digits % 10000 == 0:
        digits, exponent = digits // 10000, exponent + 4
    return digits, exponent


def power(base: Decimal, exponent: Decimal) -> Decimal:
    if base.is_nan() or exponent.is_nan():
        return ONE if base == 1 or exponent == 0 else NAN
    whole = exponent == EXACT.to_integral_value(exponent)
    if not base and exponent < 0:
        raise zero_to_negative()
    if base < 0 and not whole:
        raise complex_power()
    if base.is_infinite() or exponent.is_infinite():
        return _infinite_power(base, exponent)
    if whole and -(2**31) <= exponent < 2**31:
        return _integer_power(base, exponent)
    return _real_power(base, exponent) if base else round_to(ZERO, SIGNIFICANT_DIGITS)


def _infinite_power(base: Decimal, exponent: Decimal) -> Decimal:
    if not exponent or base.copy_abs() == 1:
        return ONE
    if (base.copy_abs() > 1) != (exponent > 0):
        return ZERO
    odd = exponent.is_finite() and EXACT.remainder(exponent, 2) != 0
    return INFINITY.copy_negate() if base < 0 and odd else INFINITY


def _integer_power(base: Decimal, exponent: Decimal) -> Decimal:
    digits, place = _leading_digits(base, 4) if base else (1, 0)
    magnitude = int(exponent) * (math.log10(digits) + place)
    if magnitude > MAX_WHOLE_DIGITS:
        raise too_large()
    if magnitude + 1 < -MAX_CHOSEN_SCALE:
        return round_to(ZERO, MAX_CHOSEN_SCALE)
    scale = _result_scale(magnitude, base, exponent)
    return round_to(_context(magnitude, scale).power(base, exponent) if exponent else ONE, scale)


def _real_power(base: Decimal, exponent: Decimal) -> Decimal:
    size = base.copy_abs()
    rough_scale = max(8 - _logarithm_magnitude(size), 0)
    rough_logarithm = round_to(logarithm := _context(0, 16).ln(size), rough_scale)
    estimate = float(round_to(EXACT.multiply(rough_logarithm, exponent), rough_scale))
    # The estimate settles the scale, as in PostgreSQL, but is too rough to test the limit.
    if (product := EXACT.multiply(logarithm, exponent)) >= _MAX_EXPONENTIAL:
        raise too_large()
    if product <= -_MAX_EXPONENTIAL:
        return round_to(ZERO, MAX_CHOSEN_SCALE)
    scale = _result_scale(estimate * LOG10_E, base, exponent)
    context = _context(estimate * LOG10_E, scale)
    result = round_to(context.exp(context.multiply(context.ln(size), exponent)), scale)
    return normal(result.copy_negate()) if base < 0 and EXACT.remainder(exponent, 2) else result
