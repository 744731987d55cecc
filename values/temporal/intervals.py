"""Arithmetic on intervals."""

import math
from collections.abc import Callable, Sequence

from ..datum import Interval
from ..errors import SqlError, SqlState
from .gregorian import DAY, HOUR, MINUTE, SECOND, SECONDS_PER_DAY, toward_zero
from .modifiers import interval_fields, interval_precision, round_to_precision
from .ranges import finite_interval, infinite_interval, interval_infinity, out_of_range


def length(value: Interval) -> int:
    """In microseconds, at 30 days to a month. Intervals are equal and ordered by this."""
    return (value.months * 30 + value.days) * DAY + value.microseconds


def negate(value: Interval) -> Interval:
    if sign := interval_infinity(value):
        return infinite_interval(-sign)
    return finite_interval(-value.months, -value.days, -value.microseconds)


def add(left: Interval, right: Interval) -> Interval:
    return total((left, right))


def subtract(left: Interval, right: Interval) -> Interval:
    if interval_infinity(right):
        return add(left, negate(right))
    if interval_infinity(left):
        return left
    return finite_interval(*(first - second for first, second in zip(left, right, strict=True)))


def total(values: Sequence[Interval]) -> Interval:
    """The sum of at least one interval."""
    if signs := set(map(interval_infinity, values)) - {0}:
        if len(signs) > 1:
            raise out_of_range("interval")
        return infinite_interval(signs.pop())
    return finite_interval(*map(sum, zip(*values, strict=True)))


def multiply(value: Interval, factor: float) -> Interval:
    if math.isnan(factor):
        raise out_of_range("interval")
    if interval_infinity(value) or math.isinf(factor):
        if not factor or not length(value):
            raise out_of_range("interval")
        return infinite_interval(length(value) * math.copysign(1, factor))
    return _scale(value, lambda field: field * factor)


def divide(value: Interval, divisor: float) -> Interval:
    if divisor == 0:
        raise SqlError(SqlState.DIVISION_BY_ZERO, "division by zero")
    sign = interval_infinity(value)
    if math.isnan(divisor) or (sign and math.isinf(divisor)):
        raise out_of_range("interval")
    return infinite_interval(sign * divisor) if sign else _scale(value, lambda each: each / divisor)


def _scale(value: Interval, apply: Callable[[int], float]) -> Interval:
    """Fractions of months spill into days, and of days into time, but nothing carries upward."""
    months, days, microseconds = map(apply, value)
    if not all(map(math.isfinite, (months, days, microseconds))):
        raise out_of_range("interval")
    spilled_days = _six_decimals((months - int(months)) * 30)
    seconds = _six_decimals((days - int(days) + spilled_days - int(spilled_days)) * SECONDS_PER_DAY)
    whole_days = int(seconds / SECONDS_PER_DAY)
    seconds -= whole_days * SECONDS_PER_DAY
    return finite_interval(
        int(months),
        int(days) + whole_days + int(spilled_days),
        round(microseconds + seconds * SECOND),
    )


def _six_decimals(number: float) -> float:
    return round(number * 1e6) / 1e6


def fit(value: Interval, modifier: int) -> Interval:
    """Drop what is finer than the modifier's last field, and round the seconds."""
    if modifier < 0 or interval_infinity(value):
        return value
    months, days, microseconds = value
    match interval_fields(modifier)[-1:]:
        case ("year",):
            return Interval(months - toward_zero(months, 12)[1], 0, 0)
        case ("month",):
            return Interval(months, 0, 0)
        case ("day",):
            microseconds = 0
        case ("hour",):
            microseconds -= toward_zero(microseconds, HOUR)[1]
        case ("minute",):
            microseconds -= toward_zero(microseconds, MINUTE)[1]
        case _:
            if (precision := interval_precision(modifier)) is not None:
                microseconds = round_to_precision(microseconds, precision)
    return finite_interval(months, days, microseconds)
