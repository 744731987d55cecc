"""Dates, times and intervals from their fields."""

import math
from functools import partial
from typing import Any

from ....native.code import Code
from ....native.registers import Bounds, Flag, Int, Real
from ....native.routines import routine
from ...compiled.forms import IntervalParts
from ...compiled.site import Site
from ...compiled.temporal import to_instant, within
from ...datum import TIMESTAMP_INFINITY, Interval
from ...errors import SqlError, SqlState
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
from ...temporal.ranges import (
    DATES,
    INT32,
    finite_date,
    finite_interval,
    finite_timestamp,
    out_of_range,
)
from ...temporal.zone_names import fixed_zone, named_clock
from ...temporal.zones import Zone
from ...types import DATE, FLOAT8, INT4, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ
from ..declare import CallSite, function
from .arithmetic import at_time, date_plus_time
from .options import IN_SESSION_ZONE, zone_of

_ORDINARY_SECONDS = 1e11
_MOMENT = (INT4, INT4, INT4, INT4, INT4, FLOAT8)
_MOMENT_NAMES = ("year", "month", "mday", "hour", "min", "sec")


def _make_date(site: Site, year: Int, month: Int, day: Int) -> Int:
    date, is_valid = _date_of_fields(year, month, day)
    site.fail_if(~is_valid)
    return date.assume(DATES[0], DATES[-1])


@routine
def _date_of_fields(code: Code, year: Int, month: Int, day: Int) -> tuple[Int, Flag]:
    counted = year + (year < 0).as_int()
    date = to_days(counted, month, day)
    is_valid = (year != 0) & month.between(1, 12) & day.between(1, month_length(counted, month))
    return date, is_valid & date.between(DATES[0], DATES[-1])


@function(
    "make_date", (INT4, INT4, INT4), DATE, names=("year", "month", "day"), compiled=_make_date
)
def make_date(year: int, month: int, day: int) -> int:
    """The year -1 is 1 BC."""
    counted = year + (year < 0)
    if not (year and 1 <= month <= 12 and 1 <= day <= month_length(counted, month)):
        message = f"date field value out of range: {year}-{month:02}-{day:02}"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return finite_date(to_days(counted, month, day))


def _make_time(site: Site, hour: Int, minute: Int, second: Real) -> Int:
    site.decline_if(~(hour.below(24) & minute.below(60) & (second >= 0.0) & (second < 60.0)))
    fraction = (second * SECOND).apply("llvm.rint.f64").truncated()
    return (hour * HOUR + minute * MINUTE + fraction).assume(0, DAY)


@function(
    "make_time", (INT4, INT4, FLOAT8), TIME, names=("hour", "min", "sec"), compiled=_make_time
)
def make_time(hour: int, minute: int, second: float) -> int:
    fraction = round(second * SECOND) if abs(second) < 61 else -1
    time = hour * HOUR + minute * MINUTE + fraction
    if not (hour >= 0 and 0 <= minute < 60 and 0 <= fraction <= MINUTE and time <= DAY):
        message = f"time field value out of range: {hour}:{minute:02}:{second:02g}"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return time


def _make_timestamp(
    site: Site, year: Int, month: Int, day: Int, hour: Int, minute: Int, second: Real
) -> Int:
    site.decline_if(~year.between(1, 9999))
    date = _make_date(site, year, month, day).assume(to_days(1, 1, 1), to_days(9999, 12, 31))
    return date * DAY + _make_time(site, hour, minute, second)


@function("make_timestamp", _MOMENT, TIMESTAMP, names=_MOMENT_NAMES, compiled=_make_timestamp)
def make_timestamp(year: int, month: int, day: int, hour: int, minute: int, second: float) -> int:
    return finite_timestamp(make_date(year, month, day) * DAY + make_time(hour, minute, second))


def _make_instant(site: Site, *fields: Any) -> Int:
    return to_instant(site, zone_of(site), _make_timestamp(site, *fields))


@function(
    "make_timestamptz",
    _MOMENT,
    TIMESTAMPTZ,
    names=_MOMENT_NAMES,
    compiled=_make_instant,
    **IN_SESSION_ZONE,
)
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
    return named_clock(zone, zone_of(site))


def _make_interval(
    site: Site,
    years: Int,
    months: Int,
    weeks: Int,
    days: Int,
    hours: Int,
    minutes: Int,
    seconds: Real,
) -> IntervalParts:
    site.decline_if(~(abs(seconds) < _ORDINARY_SECONDS))
    modest = partial(within, site, bounds=Bounds.signed(27))
    time = (
        modest(hours) * HOUR
        + minutes * MINUTE
        + (seconds * SECOND).apply("llvm.rint.f64").truncated()
    )
    return IntervalParts(
        modest(years) * 12 + modest(months), modest(weeks) * 7 + modest(days), time
    )


@function(
    "make_interval",
    (INT4, INT4, INT4, INT4, INT4, INT4, FLOAT8),
    INTERVAL,
    names=("years", "months", "weeks", "days", "hours", "mins", "secs"),
    defaults=(0, 0, 0, 0, 0, 0, 0.0),
    compiled=_make_interval,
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


function("timestamp", (DATE, TIME), TIMESTAMP, compiled=at_time)(date_plus_time)


@function("timestamptz", (DATE, TIME), TIMESTAMPTZ, **IN_SESSION_ZONE)
def instant_of(site: CallSite, date: int, time: int) -> int:
    return timestamps.to_instant(date_plus_time(date, time), zone_of(site))


_EPOCH_SECONDS = POSTGRES_EPOCH * SECONDS_PER_DAY


def _from_epoch(site: Site, seconds: Real) -> Int:
    site.decline_if(~(abs(seconds) < _ORDINARY_SECONDS))
    since_2000 = ((seconds - _EPOCH_SECONDS) * SECOND).apply("llvm.rint.f64").truncated()
    return since_2000 + _EPOCH_SECONDS * SECOND


@function("to_timestamp", (FLOAT8,), TIMESTAMPTZ, compiled=_from_epoch)
def from_epoch(seconds: float) -> int:
    if math.isinf(seconds):
        return TIMESTAMP_INFINITY if seconds > 0 else -TIMESTAMP_INFINITY
    if not abs(seconds) < 2**63:
        raise out_of_range("timestamp")
    # PostgreSQL rounds the distance from the year 2000, which decides the last digit.
    return finite_timestamp(round((seconds - _EPOCH_SECONDS) * SECOND) + _EPOCH_SECONDS * SECOND)
