"""Numeric's four operations and remainder, with the display scales that PostgreSQL gives."""

from decimal import Decimal

from ..integers import division_by_zero
from .scale import (
    EXACT,
    MAX_CHOSEN_SCALE,
    MAX_SCALE,
    NAN,
    ZERO,
    normal,
    round_to,
    scale_of,
    unit,
)

SIGNIFICANT_DIGITS = 16
"""The least that an inexact result has, so that numeric is no worse than a double."""


def add(left: Decimal, right: Decimal) -> Decimal:
    return normal(EXACT.add(left, right))


def subtract(left: Decimal, right: Decimal) -> Decimal:
    return normal(EXACT.subtract(left, right))


def multiply(left: Decimal, right: Decimal) -> Decimal:
    product = normal(EXACT.multiply(left, right))
    return round_to(product, MAX_SCALE) if scale_of(product) > MAX_SCALE else product


def divide(left: Decimal, right: Decimal) -> Decimal:
    if not (right and left.is_finite() and right.is_finite()):
        return _special_quotient(left, right)
    return divide_to(left, right, quotient_scale(left, right))


def divide_to(left: Decimal, right: Decimal, scale: int) -> Decimal:
    """The quotient of finite values, rounded to `scale`."""
    cut = EXACT.divide_int(left.scaleb(scale + 1, EXACT), right).scaleb(-scale - 1, EXACT)
    return normal(EXACT.quantize(cut, unit(scale)))


def quotient_scale(left: Decimal, right: Decimal) -> int:
    """PostgreSQL estimates a quotient's size from the first digits in base 10000."""
    left_weight, left_digit = _first_digit(left)
    right_weight, right_digit = _first_digit(right)
    weight = left_weight - right_weight - (left_digit <= right_digit)
    scale = max(SIGNIFICANT_DIGITS - 4 * weight, scale_of(left), scale_of(right))
    return min(scale, MAX_CHOSEN_SCALE)


def _first_digit(value: Decimal) -> tuple[int, int]:
    if not value:
        return 0, 0
    weight = value.adjusted() >> 2
    return weight, abs(int(value.scaleb(-4 * weight, EXACT)))


def divide_whole(left: Decimal, right: Decimal) -> Decimal:
    """The quotient, cut towards zero."""
    if not (right and left.is_finite() and right.is_finite()):
        return _special_quotient(left, right)
    return normal(EXACT.divide_int(left, right))


def remainder(left: Decimal, right: Decimal) -> Decimal:
    if not right and not left.is_nan():
        raise division_by_zero()
    return normal(EXACT.remainder(left, right))


def _special_quotient(left: Decimal, right: Decimal) -> Decimal:
    if left.is_nan() or right.is_nan():
        return NAN
    if not right:
        raise division_by_zero()
    return ZERO if left.is_finite() else normal(EXACT.divide(left, right))
