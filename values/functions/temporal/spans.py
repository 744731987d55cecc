"""Stretches of time: age, justify, date_bin and OVERLAPS."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ....native.code import Code
from ....native.registers import Flag, Int
from ....native.routines import routine
from ....native.strings import Text
from ...casts.members import converted
from ...compiled.forms import IntervalParts, Value
from ...compiled.site import Site
from ...compiled.temporal import (
    STEPS,
    mapped,
    ordinary,
    ordinary_span,
    span_between,
    span_length,
    to_local,
)
from ...datum import Interval
from ...errors import SqlError, SqlState, unsupported
from ...temporal import intervals, timestamps
from ...temporal.gregorian import DAY, from_days, month_length, toward_zero
from ...temporal.ranges import (
    INT64,
    finite_interval,
    finite_timestamp,
    interval_infinity,
    out_of_range,
    timestamp_infinity,
    timestamp_rank,
)
from ...temporal.zones import Zone
from ...types import BOOL, INTERVAL, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from ...volatility import Volatility
from ..declare import CallSite, function
from .arithmetic import moved, time_plus_interval, turned_clock
from .options import IN_SESSION_ZONE, zone_for, zone_of
from .present import current_date

_End = int | Interval | None
"""A period ends at a moment, or after a length of time."""

_MONTH_DAYS = 30


def _age(site: Site, left: Int, right: Int) -> IntervalParts:
    return span_between(site, left, right, partial(_finite_age, site))


def _finite_age(site: Site, left: Int, right: Int) -> IntervalParts:
    zone, sign = zone_for(site, site.types[0]), (left < right).pick(-1, 1)
    months, days, time = _fields_between(
        *(to_local(site, zone, it) for it in (left.max(right), left.min(right)))
    )
    most = (left.max(right) - left.min(right)).bounds.high // (28 * DAY) + 2
    return IntervalParts(
        months.assume(-1, most) * sign, days.assume(0, 31) * sign, time.assume(0, DAY) * sign
    )


@routine
def _fields_between(code: Code, later: Int, earlier: Int) -> tuple[Int, Int, Int]:
    year, month, day = from_days(later // DAY)
    first_year, first_month, first_day = from_days(earlier // DAY)
    time = later % DAY - earlier % DAY
    days, length = day - first_day + time // DAY, month_length(first_year, first_month)
    months = (year - first_year) * 12 + month - first_month + (days // length).min(0)
    return months, (days < 0).pick(days % length, days), time % DAY


@function("age", (TIMESTAMP, TIMESTAMP), INTERVAL, compiled=_age)
def age(left: int, right: int, zone: Zone | None = None) -> Interval:
    """Field by field. Days are borrowed from the month of the earlier one."""
    if timestamp_infinity(left) or timestamp_infinity(right):
        return timestamps.difference(left, right)
    if left < right:
        return intervals.negate(age(right, left, zone))
    later, earlier = (zone.to_local(each) if zone else each for each in (left, right))
    year, month, day = from_days(later // DAY)
    first_year, first_month, first_day = from_days(earlier // DAY)
    borrowed_day, time = divmod(later % DAY - earlier % DAY, DAY)
    months, days = (year - first_year) * 12 + month - first_month, day - first_day + borrowed_day
    borrowed_months, days = (
        divmod(days, month_length(first_year, first_month)) if days < 0 else (0, days)
    )
    return finite_interval(months + borrowed_months, days, time)


@function("age", (TIMESTAMPTZ, TIMESTAMPTZ), INTERVAL, compiled=_age, **IN_SESSION_ZONE)
def instant_age(site: CallSite, left: int, right: int) -> Interval:
    return age(left, right, zone_of(site))


def _age_today(site: Site, moment: Int) -> IntervalParts:
    today = converted(site, Value.of(TEXT, Text.static(site.code, b"today")), site.types[0].plain)
    return _age(site, today.data, moment)


@function("age", (TIMESTAMP,), INTERVAL, compiled=_age_today, **IN_SESSION_ZONE)
def age_today(site: CallSite, local: int) -> Interval:
    return age(current_date(site) * DAY, local)


@function("age", (TIMESTAMPTZ,), INTERVAL, compiled=_age_today, **IN_SESSION_ZONE)
def instant_age_today(site: CallSite, instant: int) -> Interval:
    return instant_age(site, zone_of(site).to_instant(current_date(site) * DAY), instant)


def _justify_hours(site: Site, value: IntervalParts) -> IntervalParts:
    value = ordinary_span(site, value, 0)
    time = value.days * DAY + value.microseconds
    return IntervalParts(value.months, time.quotient(DAY), time.remainder(DAY))


@function("justify_hours", (INTERVAL,), INTERVAL, compiled=_justify_hours)
def justify_hours(value: Interval) -> Interval:
    if interval_infinity(value):
        return value
    return finite_interval(value.months, *toward_zero(value.days * DAY + value.microseconds, DAY))


def _justify_days(site: Site, value: IntervalParts) -> IntervalParts:
    value = ordinary_span(site, value, 0)
    days = value.months * _MONTH_DAYS + value.days
    return IntervalParts(
        days.quotient(_MONTH_DAYS), days.remainder(_MONTH_DAYS), value.microseconds
    )


@function("justify_days", (INTERVAL,), INTERVAL, compiled=_justify_days)
def justify_days(value: Interval) -> Interval:
    if interval_infinity(value):
        return value
    months, days = toward_zero(value.months * _MONTH_DAYS + value.days, _MONTH_DAYS)
    return finite_interval(months, days, value.microseconds)


def _justify_interval(site: Site, value: IntervalParts) -> IntervalParts:
    value = ordinary_span(site, value, 0)
    days, time = span_length(value).quotient(DAY), span_length(value).remainder(DAY)
    return IntervalParts(days.quotient(_MONTH_DAYS), days.remainder(_MONTH_DAYS), time)


@function("justify_interval", (INTERVAL,), INTERVAL, compiled=_justify_interval)
def justify_interval(value: Interval) -> Interval:
    if interval_infinity(value):
        return value
    days, time = toward_zero(intervals.length(value), DAY)
    return finite_interval(*toward_zero(days, _MONTH_DAYS), time)


def _stride(stride: Interval, origin: int) -> int:
    if timestamp_infinity(origin):
        raise out_of_range("origin")
    if interval_infinity(stride):
        message = "timestamps cannot be binned into infinite intervals"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    if stride.months:
        raise unsupported("binning timestamps into intervals of months or years")
    if (length := intervals.length(stride)) not in INT64:
        raise out_of_range("interval")
    if length <= 0:
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "stride must be greater than zero")
    return length


def _bin(site: Site, stride: IntervalParts, moment: Int, origin: Int) -> Int:
    stride, origin = ordinary_span(site, stride, 0, STEPS), ordinary(site, origin, TIMESTAMP)
    site.decline_if((stride.months != 0) | (span_length(stride) <= 0))
    length = span_length(stride).max(1)
    return mapped(site, moment, TIMESTAMP, lambda it: it - (it - origin) % length)


@function("date_bin", (INTERVAL, TIMESTAMP, TIMESTAMP), TIMESTAMP, compiled=_bin)
@function("date_bin", (INTERVAL, TIMESTAMPTZ, TIMESTAMPTZ), TIMESTAMPTZ, compiled=_bin)
def date_bin(stride: Interval, moment: int, origin: int) -> int:
    if timestamp_infinity(moment):
        return moment
    length = _stride(stride, origin)
    if moment - origin not in INT64:
        raise out_of_range("interval")
    return finite_timestamp(moment - (moment - origin) % length)


def _ordered(start: int | None, end: int | None) -> tuple[int | None, int | None]:
    """A period's ends, the known or the earlier one first."""
    known = sorted(timestamp_rank(each) for each in (start, end) if each is not None)
    first, second, *_ = (*known, None, None)
    return first, second


def overlaps(*ends: int | None) -> bool | None:
    """NULL only if the missing ends could make it either."""
    (start, end), (other_start, other_end) = _ordered(*ends[:2]), _ordered(*ends[2:])
    if start is None or other_start is None:
        return None
    earlier_end = end if start < other_start else other_end
    if start != other_start and earlier_end is not None and max(start, other_start) < earlier_end:
        return True
    return None if end is None or other_end is None else start == other_start


class _Period(NamedTuple):
    start: Int
    end: Int
    """It is the start, if either end is missing."""
    lacks_one: Flag
    lacks_both: Flag


def _period(site: Site, position: int, first: Value, second: Value) -> _Period:
    type, a, lacks_b = first.type, first.null.pick(0, first.data), second.null
    if second.type.is_a(INTERVAL):
        lacks_b |= first.null
        [b] = site.code.provided(~lacks_b, lambda: [_end_after(site, a, second.data, position + 1)])
    else:
        b = second.data
    a, b = first.null.pick(lacks_b.pick(0, b), a), lacks_b.pick(a, b)
    a, b = (it if type.is_a(TIME) else mapped(site, it, type, lambda it: it) for it in (a, b))
    return _Period(a.min(b), a.max(b), first.null | lacks_b, first.null & lacks_b)


def _end_after(site: Site, start: Int, length: IntervalParts, at: int) -> Int:
    if (type := site.types[0]).is_a(TIME):
        return turned_clock(1, site, start, length)
    return moved(site, start, type, zone_for(site, type), length, at=at, sign=1)


def _overlap(site: Site, *ends: Value) -> Value:
    one, other = _period(site, 0, *ends[:2]), _period(site, 2, *ends[2:])
    is_within = (one.start < other.start) & (other.start < one.end)
    is_within |= (other.start < one.start) & (one.start < other.end)
    null = one.lacks_both | other.lacks_both | ~is_within & (one.lacks_one | other.lacks_one)
    return Value(BOOL, is_within | (one.start == other.start), null)


def _declare_overlaps(type: Type, add: Callable[[CallSite, int, Interval], int]) -> None:
    def end_of(site: CallSite, start: int | None, end: _End) -> int | None:
        if not isinstance(end, Interval):
            return end
        return None if start is None else add(site, start, end)

    def definition(site: CallSite, a: int | None, b: _End, c: int | None, d: _End) -> bool | None:
        return overlaps(a, end_of(site, a, b), c, end_of(site, c, d))

    for first in (type, INTERVAL):
        for second in (type, INTERVAL):
            in_zone = type == TIMESTAMPTZ and INTERVAL in (first, second)
            function(
                "overlaps",
                (type, first, type, second),
                BOOL,
                strict=False,
                contextual=True,
                volatility=Volatility.STABLE if in_zone else Volatility.IMMUTABLE,
                compiled=_overlap,
            )(definition)


_declare_overlaps(TIME, lambda _, time, step: time_plus_interval(time, step))
_declare_overlaps(TIMESTAMP, lambda _, local, step: timestamps.add(local, step))
_declare_overlaps(TIMESTAMPTZ, lambda site, at, step: timestamps.add(at, step, zone_of(site)))
