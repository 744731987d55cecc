"""Arithmetic on timestamps, and conversions among dates, local times and instants."""

from ..datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from ..errors import SqlError, SqlState
from .gregorian import DAY, from_days, month_length, to_days, toward_zero
from .ranges import (
    TIMESTAMPS,
    date_infinity,
    finite_interval,
    finite_timestamp,
    infinite_interval,
    interval_infinity,
    out_of_range,
    timestamp_infinity,
)
from .zones import Zone


def midnight(date: int) -> int:
    if sign := date_infinity(date):
        return sign * TIMESTAMP_INFINITY
    if date * DAY not in TIMESTAMPS:
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "date out of range for timestamp")
    return date * DAY


def date_of(local: int) -> int:
    return timestamp_infinity(local) * DATE_INFINITY or local // DAY


def to_local(instant: int, zone: Zone) -> int:
    return instant if timestamp_infinity(instant) else finite_timestamp(zone.to_local(instant))


def to_instant(local: int, zone: Zone) -> int:
    return local if timestamp_infinity(local) else finite_timestamp(zone.to_instant(local))


def add(moment: int, step: Interval, zone: Zone | None = None) -> int:
    """Months and then days move the calendar, that of `zone` for an instant; then time passes."""
    sign, step_sign = timestamp_infinity(moment), interval_infinity(step)
    if sign * step_sign < 0:
        raise out_of_range("timestamp")
    if sign or step_sign:
        return (sign or step_sign) * TIMESTAMP_INFINITY
    for months, days in ((step.months, 0), (0, step.days)):
        if months or days:
            local = _add_months(zone.to_local(moment) if zone else moment, months) + days * DAY
            moment = finite_timestamp(zone.to_instant(local) if zone else local)
    return finite_timestamp(moment + step.microseconds)


def _add_months(local: int, months: int) -> int:
    """A day that the new month lacks becomes its last."""
    days, time = divmod(local, DAY)
    year, month, day = from_days(days)
    month += months
    return to_days(year, month, min(day, month_length(year, month))) * DAY + time


def difference(left: int, right: int) -> Interval:
    """The interval between two timestamps, as days of 24 hours and the time left over."""
    left_sign, right_sign = timestamp_infinity(left), timestamp_infinity(right)
    if left_sign or right_sign:
        if left_sign == right_sign:
            raise out_of_range("interval")
        return infinite_interval(left_sign - right_sign)
    elapsed = finite_interval(0, 0, left - right).microseconds
    return Interval(0, *toward_zero(elapsed, DAY))
