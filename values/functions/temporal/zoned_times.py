"""Functions and operators of time with time zone."""

from collections.abc import Callable
from functools import partial

from ...datum import TIMESTAMP_INFINITY, Interval
from ...temporal.gregorian import DAY, SECOND
from ...temporal.ranges import date_infinity, finite_timestamp, out_of_range
from ...temporal.zone_names import interval_zone, named_clock
from ...temporal.zoned_times import ZonedTime
from ...types import BOOL, DATE, INTERVAL, TEXT, TIMESTAMPTZ, TIMETZ
from ..declare import CallSite, function, operator
from .arithmetic import time_minus_interval, time_plus_interval
from .options import IN_SESSION_ZONE, zone_of
from .series import time_in_range
from .spans import overlaps


@function("current_time", (), TIMETZ, can_fail=False, **IN_SESSION_ZONE)
def current_time(site: CallSite) -> bytes:
    return in_session_zone(site, ZonedTime(site.environment.transaction_time % DAY, 0).datum)


@function("timezone", (TIMETZ,), TIMETZ, can_fail=False, **IN_SESSION_ZONE)
def in_session_zone(site: CallSite, value: bytes) -> bytes:
    offset = zone_of(site).period_at(site.environment.transaction_time).offset
    return ZonedTime.of(value).at(offset).datum


@function("timezone", (TEXT, TIMETZ), TIMETZ, **IN_SESSION_ZONE)
def in_named_zone(site: CallSite, name: str, value: bytes) -> bytes:
    """A time has no date, so the zone's present offset counts."""
    now = site.environment.transaction_time
    offset = (named_clock(name, zone_of(site)).to_local(now) - now) // SECOND
    return ZonedTime.of(value).at(offset).datum


@function("timezone", (INTERVAL, TIMETZ), TIMETZ)
def at_offset(zone: Interval, value: bytes) -> bytes:
    if abs(zone.microseconds) >= 2**31 * SECOND and not zone.months:
        raise out_of_range("interval")
    return ZonedTime.of(value).at(interval_zone(zone).period_at(0).offset).datum


def _moved(move: Callable[[int, Interval], int], value: bytes, step: Interval) -> bytes:
    time, offset = ZonedTime.of(value)
    return ZonedTime(move(time, step), offset).datum


operator("+", (TIMETZ, INTERVAL), TIMETZ)(partial(_moved, time_plus_interval))
operator("-", (TIMETZ, INTERVAL), TIMETZ)(partial(_moved, time_minus_interval))


@operator("+", (INTERVAL, TIMETZ), TIMETZ)
def interval_plus_time(step: Interval, value: bytes) -> bytes:
    return _moved(time_plus_interval, value, step)


@operator("+", (DATE, TIMETZ), TIMESTAMPTZ)
@function("timestamptz", (DATE, TIMETZ), TIMESTAMPTZ)
def on_date(date: int, value: bytes) -> int:
    infinity = date_infinity(date) * TIMESTAMP_INFINITY
    return infinity or finite_timestamp(date * DAY + ZonedTime.of(value).utc)


@operator("+", (TIMETZ, DATE), TIMESTAMPTZ)
def time_plus_date(value: bytes, date: int) -> int:
    return on_date(date, value)


@function("overlaps", (TIMETZ,) * 4, BOOL, strict=False, can_fail=False)
def periods_overlap(*ends: bytes | None) -> bool | None:
    ranks = {each: rank for rank, each in enumerate(sorted(filter(None, ends)))}
    return overlaps(*(None if each is None else ranks[each] for each in ends))


@function("in_range", (TIMETZ, TIMETZ, INTERVAL, BOOL, BOOL), BOOL)
def zoned_in_range(value: bytes, base: bytes, step: Interval, subtract: bool, less: bool) -> bool:
    """The bound has the base's offset, which decides between equal moments."""
    own, other = ZonedTime.of(value), ZonedTime.of(base)
    tie = (own.offset < other.offset) - (own.offset > other.offset)
    doubled = step._replace(microseconds=2 * step.microseconds)
    return time_in_range(2 * own.utc + tie, 2 * other.utc, doubled, subtract, less)
