"""Dates, times and intervals from their fields."""

import math

import numpy as np

from ...columns import Chunk
from ...datum import TIMESTAMP_INFINITY, Interval
from ...errors import SqlError, SqlState
from ...kernels import to_numpy
from ...temporal import timestamps
from ...temporal.abbreviations import Abbreviation, read_offset
from ...temporal.errors import Fault, Refusal
from ...temporal.gregorian import (
    DAY,
    HOUR,
    MINUTE,
    POSTGRES_EPOCH,
    SECOND,
    SECONDS_PER_DAY,
    month_length,
    to_days,
)
from ...temporal.moment_columns import INSTANT
from ...temporal.ranges import INT32, finite_date, finite_interval, finite_timestamp, out_of_range
from ...temporal.vectors import column_like
from ...temporal.zone_names import fixed_zone, named_clock
from ...temporal.zones import Zone
from ...types import DATE, FLOAT8, INT4, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ
from ..declare import CallSite, function
from .arithmetic import date_plus_time
from .options import IN_SESSION_ZONE, column_at, zone_of

_MOMENT = (INT4, INT4, INT4, INT4, INT4, FLOAT8)
_MOMENT_NAMES = ("year", "month", "mday", "hour", "min", "sec")


@function("make_date", (INT4, INT4, INT4), DATE, names=("year", "month", "day"))
def make_date(year: int, month: int, day: int) -> int:
    """The year -1 is 1 BC."""
    counted = year + (year < 0)
    if not (year and 1 <= month <= 12 and 1 <= day <= month_length(counted, month)):
        message = f"date field value out of range: {year}-{month:02}-{day:02}"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return finite_date(to_days(counted, month, day))


@function("make_time", (INT4, INT4, FLOAT8), TIME, names=("hour", "min", "sec"))
def make_time(hour: int, minute: int, second: float) -> int:
    fraction = round(second * SECOND) if abs(second) < 61 else -1
    time = hour * HOUR + minute * MINUTE + fraction
    if not (hour >= 0 and 0 <= minute < 60 and 0 <= fraction <= MINUTE and time <= DAY):
        message = f"time field value out of range: {hour}:{minute:02}:{second:02g}"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return time


@function("make_timestamp", _MOMENT, TIMESTAMP, names=_MOMENT_NAMES)
def make_timestamp(year: int, month: int, day: int, hour: int, minute: int, second: float) -> int:
    return finite_timestamp(make_date(year, month, day) * DAY + make_time(hour, minute, second))


@function("make_timestamptz", _MOMENT, TIMESTAMPTZ, names=_MOMENT_NAMES, **IN_SESSION_ZONE)
@function(
    "make_timestamptz",
    (*_MOMENT, TEXT),
    TIMESTAMPTZ,
    names=(*_MOMENT_NAMES, "timezone"),
    **IN_SESSION_ZONE,
)
def make_instant(
    site: CallSite,
    year: int,
    month: int,
    day: int,
    hour: int,
    minute: int,
    second: float,
    zone: str | None = None,
) -> int:
    local = make_timestamp(year, month, day, hour, minute, second)
    clock = zone_of(site) if zone is None else _written_zone(site, zone)
    return finite_timestamp(clock.to_instant(local))


def _written_zone(site: CallSite, zone: str) -> Zone | Abbreviation:
    """As in a literal, `+2` is east of Greenwich; for AT TIME ZONE it is a POSIX rule, and west."""
    if zone[:1].isdigit():
        message = f'invalid input syntax for type numeric time zone: "{zone}"'
        hint = 'Numeric time zones must have "-" or "+" as first character.'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, hint=hint)
    try:
        return fixed_zone(read_offset(zone))
    except Refusal as refusal:
        if refusal.fault is Fault.DISPLACEMENT:
            message = f'numeric time zone "{zone}" out of range'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message) from None
    return named_clock(zone, site.environment.settings)


@function(
    "make_interval",
    (INT4, INT4, INT4, INT4, INT4, INT4, FLOAT8),
    INTERVAL,
    names=("years", "months", "weeks", "days", "hours", "mins", "secs"),
    defaults=(0, 0, 0, 0, 0, 0, 0.0),
)
def make_interval(
    years: int, months: int, weeks: int, days: int, hours: int, minutes: int, seconds: float
) -> Interval:
    if not math.isfinite(seconds) or years * 12 not in INT32 or weeks * 7 not in INT32:
        raise out_of_range("interval")
    if math.isinf(seconds * SECOND):
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")
    time = hours * HOUR + minutes * MINUTE + round(seconds * SECOND)
    return finite_interval(years * 12 + months, weeks * 7 + days, time)


function("timestamp", (DATE, TIME), TIMESTAMP)(date_plus_time)


@function("timestamptz", (DATE, TIME), TIMESTAMPTZ, **IN_SESSION_ZONE)
def instant_of(site: CallSite, date: int, time: int) -> int:
    return timestamps.to_instant(date_plus_time(date, time), zone_of(site))


_EPOCH_SECONDS = POSTGRES_EPOCH * SECONDS_PER_DAY
_ORDINARY_SECONDS = 5e10


@column_at(0)
def _from_epochs(column: Chunk) -> Chunk | None:
    seconds = to_numpy(column)
    if not (np.abs(seconds) < _ORDINARY_SECONDS).all():
        return None
    since_2000 = np.rint((seconds - _EPOCH_SECONDS) * SECOND).astype(np.int64)
    return column_like(column, since_2000 + _EPOCH_SECONDS * SECOND, INSTANT)


@function("to_timestamp", (FLOAT8,), TIMESTAMPTZ, kernel=_from_epochs)
def from_epoch(seconds: float) -> int:
    if math.isinf(seconds):
        return TIMESTAMP_INFINITY if seconds > 0 else -TIMESTAMP_INFINITY
    if not abs(seconds) < 2**63:
        raise out_of_range("timestamp")
    # PostgreSQL rounds the distance from the year 2000, which decides the last digit.
    return finite_timestamp(round((seconds - _EPOCH_SECONDS) * SECOND) + _EPOCH_SECONDS * SECOND)
