"""Stepping through time by an interval: generate_series, and the bounds of RANGE frames."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial

from ....native.registers import WORD, Bounds, Flag, Int
from ...compiled.forms import IntervalParts, Value
from ...compiled.site import Site
from ...compiled.temporal import (
    MOMENTS,
    STEPS,
    is_infinite_span,
    known_span,
    modest_span,
    ordinary,
    ordinary_span,
    shifted,
    span_length,
)
from ...datum import Interval
from ...errors import SqlError, SqlState
from ...temporal import intervals, timestamps
from ...temporal.gregorian import DAY
from ...temporal.ranges import interval_infinity, timestamp_infinity, timestamp_rank
from ...temporal.zones import Zone
from ...types import BOOL, DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ
from ..declare import CallSite, function, set_returning
from .options import IN_SESSION_ZONE, zone_for, zone_of


@contextmanager
def _series(site: Site, start: Int, stop: Int, step: IntervalParts) -> Generator[list[Int]]:
    code, zone, step = site.code, zone_for(site, site.result), known_span(site, step, 2)
    direction = (step.months * 30 + step.days).wide() * DAY + step.microseconds
    site.fail_if((direction == 0) | is_infinite_span(step))
    is_modest, modest = modest_span(step, STEPS)
    parts = step.months, step.days, step.microseconds
    rises = all(each.bounds.low >= 0 for each in parts)
    bounds = Bounds(start.bounds.low, stop.bounds.high) if rises else WORD
    following = code.variable(start)
    with site.repeat() as loop:
        current = following.value
        loop.leave((direction > 0).select(current > stop, current < stop))
        current = current.assume(*bounds)
        is_ordinary = is_modest & current.between(*MOMENTS)
        with code.when(is_ordinary):
            following.value = shifted(site, current.assume(*MOMENTS), modest, zone)
        if not is_ordinary.is_always:
            with code.when(~is_ordinary, rarely=True):
                add, given = partial(timestamps.add, zone=zone), Value.of(site.result, current)
                following.value = site.interpret(
                    add, site.result, given, Value.of(INTERVAL, step)
                ).data
        yield [current]


@set_returning("generate_series", (TIMESTAMP, TIMESTAMP, INTERVAL), TIMESTAMP, compiled=_series)
def series(start: int, stop: int, step: Interval, zone: Zone | None = None) -> Iterator[int]:
    direction = intervals.length(step)
    if not direction:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "step size cannot equal zero")
    if interval_infinity(step):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "step size cannot be infinite")
    while (timestamp_rank(stop) - timestamp_rank(start)) * direction >= 0:
        yield start
        start = timestamps.add(start, step, zone)


@set_returning(
    "generate_series",
    (TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL),
    TIMESTAMPTZ,
    compiled=_series,
    **IN_SESSION_ZONE,
)
def instant_series(site: CallSite, start: int, stop: int, step: Interval) -> Iterator[int]:
    return series(start, stop, step, zone_of(site))


def _in_range(
    site: Site, value: Int, base: Int, offset: IntervalParts, subtract: Flag, less: Flag
) -> Flag:
    type, offset = site.types[0], ordinary_span(site, offset, 2, STEPS)
    sign = subtract.pick(-1, 1)
    if type.is_a(TIME):
        site.fail_if(offset.microseconds < 0)
        bound = base + offset.microseconds * sign
    else:
        value, base = ordinary(site, value, type), ordinary(site, base, type)
        site.fail_if(span_length(offset) < 0)
        step = IntervalParts(offset.months * sign, offset.days * sign, offset.microseconds * sign)
        bound = shifted(site, base, step, zone_for(site, type))
    return less.select(value <= bound, value >= bound)


@function("in_range", (TIMESTAMP, TIMESTAMP, INTERVAL, BOOL, BOOL), BOOL, compiled=_in_range)
def timestamp_in_range(
    value: int, base: int, offset: Interval, subtract: bool, less: bool, zone: Zone | None = None
) -> bool:
    """Whether `value` is on the `less` side of `base` moved by `offset`, or at it."""
    step = _step(offset, subtract)
    if timestamp_infinity(base) * interval_infinity(step) < 0:
        return True
    return _reaches(timestamp_rank(value), timestamp_rank(timestamps.add(base, step, zone)), less)


@function(
    "in_range",
    (TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, BOOL, BOOL),
    BOOL,
    compiled=_in_range,
    **IN_SESSION_ZONE,
)
def instant_in_range(
    site: CallSite, value: int, base: int, offset: Interval, subtract: bool, less: bool
) -> bool:
    zone = zone_of(site)
    return timestamp_in_range(value, base, offset, subtract, less, zone)


@function("in_range", (DATE, DATE, INTERVAL, BOOL, BOOL), BOOL, compiled=_in_range)
def date_in_range(value: int, base: int, offset: Interval, subtract: bool, less: bool) -> bool:
    value, base = timestamps.midnight(value), timestamps.midnight(base)
    return timestamp_in_range(value, base, offset, subtract, less)


@function("in_range", (TIME, TIME, INTERVAL, BOOL, BOOL), BOOL, compiled=_in_range)
def time_in_range(value: int, base: int, offset: Interval, subtract: bool, less: bool) -> bool:
    """Months and days are ignored, and the bound does not wrap at midnight."""
    _refuse_negative(offset.microseconds)
    return _reaches(value, base + (-1 if subtract else 1) * offset.microseconds, less)


@function("in_range", (INTERVAL, INTERVAL, INTERVAL, BOOL, BOOL), BOOL)
def interval_in_range(
    value: Interval, base: Interval, offset: Interval, subtract: bool, less: bool
) -> bool:
    step = _step(offset, subtract)
    if interval_infinity(base) * interval_infinity(step) < 0:
        return True
    return _reaches(intervals.length(value), intervals.length(intervals.add(base, step)), less)


def _step(offset: Interval, subtract: bool) -> Interval:
    _refuse_negative(intervals.length(offset))
    return intervals.negate(offset) if subtract else offset


def _refuse_negative(size: int) -> None:
    if size < 0:
        message = "invalid preceding or following size in window function"
        raise SqlError(SqlState.INVALID_PRECEDING_OR_FOLLOWING_SIZE, message)


def _reaches(value: int, bound: int, less: bool) -> bool:
    return value <= bound if less else value >= bound
