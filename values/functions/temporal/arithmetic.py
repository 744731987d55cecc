"""The arithmetic operators of dates, times and intervals, and the aggregates built on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ....native.registers import WORD, Bounds, Flag, Int, Real
from ...compiled.forms import IntervalParts, Value, chosen, provided
from ...compiled.site import Compiled, Site
from ...compiled.states import MergingState
from ...compiled.temporal import (
    STEPS,
    is_infinite,
    is_infinite_span,
    mapped,
    negated,
    ordinary_span,
    shifted,
    span_between,
    spilled,
)
from ...datum import TIMESTAMP_INFINITY, Datum, Interval
from ...errors import SqlError, SqlState
from ...temporal import intervals, timestamps
from ...temporal.gregorian import DAY
from ...temporal.ranges import (
    DATES,
    INTERVAL_INFINITY,
    INTERVAL_MINUS_INFINITY,
    date_infinity,
    finite_date,
    finite_timestamp,
    interval_infinity,
    out_of_range,
)
from ...temporal.zones import Zone
from ...types import DATE, FLOAT8, INT4, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from ..declare import CallSite, aggregate, operator
from .options import IN_SESSION_ZONE, zone_for, zone_of

_INT32 = Bounds.signed(32)

Binary = TypeVar("Binary", bound=Callable[..., Datum])


def moved(
    site: Site,
    moment: Int,
    type: Type,
    zone: Zone | None,
    step: IntervalParts,
    *,
    at: int,
    sign: int,
) -> Int:
    """The step is the argument `at` that position."""
    step = ordinary_span(site, step, at, STEPS)
    step = step if sign > 0 else negated(step)
    return mapped(site, moment, type, lambda it: shifted(site, it, step, zone))


def _shift(sign: int, site: Site, moment: Int, step: IntervalParts) -> Int:
    at = 1 if site.types[1].is_a(INTERVAL) else 0
    type = site.types[1 - at]
    return moved(site, moment, type, zone_for(site, type), step, at=at, sign=sign)


_later, _earlier = partial(_shift, 1), partial(_shift, -1)


def _difference(site: Site, left: Int, right: Int) -> IntervalParts:
    def measure(end: Int, start: Int) -> IntervalParts:
        elapsed = end - start
        return IntervalParts(site.code.int(0), elapsed.quotient(DAY), elapsed.remainder(DAY))

    return span_between(site, left, right, measure)


def _combine(
    apply: Callable[[Int, Int], Int], site: Site, left: IntervalParts, right: IntervalParts
) -> IntervalParts:
    a, b = ordinary_span(site, left, 0), ordinary_span(site, right, 1)
    return IntervalParts(
        apply(a.months, b.months), apply(a.days, b.days), apply(a.microseconds, b.microseconds)
    )


def _negate(site: Site, value: IntervalParts) -> IntervalParts:
    return negated(ordinary_span(site, value, 0))


def _scale(
    apply: Callable[[Real, Real], Real], site: Site, value: IntervalParts, factor: Real
) -> IntervalParts:
    site.decline_if(is_infinite_span(value))
    result, fits = _scaled(apply, value, factor)
    site.decline_if(~fits)
    return result


def _scaled(
    apply: Callable[[Real, Real], Real], value: IntervalParts, factor: Real
) -> tuple[IntervalParts, Flag]:
    parts = value.months, value.days, value.microseconds
    months, days, time, fits = spilled(*(apply(each.as_real(), factor) for each in parts))
    return IntervalParts(months.assume(*_INT32), days.assume(*_INT32), time), fits


def _swapped(form: Callable[..., Any]) -> Compiled:
    def swapped(site: Site, second: object, first: object) -> Any:
        return form(site, first, second)

    return swapped


def _commutative(
    name: str, left: Type, right: Type, result: Type, compiled: Callable[..., Any]
) -> Callable[[Binary], Binary]:
    """Declare an operator with its operands in both orders."""

    def declare(definition: Binary) -> Binary:
        def swapped(second: Datum, first: Datum) -> Datum:
            return definition(first, second)

        operator(name, (right, left), result, compiled=_swapped(compiled))(swapped)
        return operator(name, (left, right), result, compiled=compiled)(definition)

    return declare


operator("+", (INTERVAL, INTERVAL), INTERVAL, compiled=partial(_combine, Int.__add__))(
    intervals.add
)
operator("-", (INTERVAL, INTERVAL), INTERVAL, compiled=partial(_combine, Int.__sub__))(
    intervals.subtract
)
operator("-", (INTERVAL,), INTERVAL, compiled=_negate)(intervals.negate)
operator("/", (INTERVAL, FLOAT8), INTERVAL, compiled=partial(_scale, Real.__truediv__))(
    intervals.divide
)
_commutative("*", INTERVAL, FLOAT8, INTERVAL, partial(_scale, Real.__mul__))(intervals.multiply)
_commutative("+", TIMESTAMP, INTERVAL, TIMESTAMP, _later)(timestamps.add)
operator("-", (TIMESTAMP, TIMESTAMP), INTERVAL, compiled=_difference)(timestamps.difference)
operator("-", (TIMESTAMPTZ, TIMESTAMPTZ), INTERVAL, compiled=_difference)(timestamps.difference)


def _add_days(sign: int, site: Site, date: Int, days: Int) -> Int:
    infinite, moved = is_infinite(date, DATE), date + days * sign
    site.fail_if(~infinite & ~moved.between(DATES[0], DATES[-1]))
    return infinite.pick(date, moved.assume(DATES[0], DATES[-1]))


@_commutative("+", DATE, INT4, DATE, partial(_add_days, 1))
def date_plus_days(date: int, days: int) -> int:
    return date if date_infinity(date) else finite_date(date + days)


@operator("-", (DATE, INT4), DATE, compiled=partial(_add_days, -1))
def date_minus_days(date: int, days: int) -> int:
    return date_plus_days(date, -days)


def _days_between(site: Site, left: Int, right: Int) -> Int:
    site.fail_if(is_infinite(left, DATE) | is_infinite(right, DATE))
    return (left - right).assume(*_INT32)


@operator("-", (DATE, DATE), INT4, compiled=_days_between)
def days_between(left: int, right: int) -> int:
    if date_infinity(left) or date_infinity(right):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates")
    return left - right


@_commutative("+", DATE, INTERVAL, TIMESTAMP, _later)
def date_plus_interval(date: int, step: Interval) -> int:
    return timestamps.add(timestamps.midnight(date), step)


@operator("-", (DATE, INTERVAL), TIMESTAMP, compiled=_earlier)
def date_minus_interval(date: int, step: Interval) -> int:
    return date_plus_interval(date, intervals.negate(step))


def at_time(site: Site, date: Int, time: Int) -> Int:
    return mapped(site, date, DATE, lambda midnight: midnight + time)


@_commutative("+", DATE, TIME, TIMESTAMP, at_time)
def date_plus_time(date: int, time: int) -> int:
    infinity = date_infinity(date) * TIMESTAMP_INFINITY
    return infinity or finite_timestamp(timestamps.midnight(date) + time)


def turned_clock(sign: int, site: Site, time: Int, step: IntervalParts) -> Int:
    site.decline_if(is_infinite_span(step))
    return (time + step.microseconds.remainder(DAY) * sign) % DAY


@_commutative("+", TIME, INTERVAL, TIME, partial(turned_clock, 1))
def time_plus_interval(time: int, step: Interval) -> int:
    if interval_infinity(step):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot add infinite interval to time")
    return (time + step.microseconds) % DAY


@operator("-", (TIME, INTERVAL), TIME, compiled=partial(turned_clock, -1))
def time_minus_interval(time: int, step: Interval) -> int:
    if interval_infinity(step):
        message = "cannot subtract infinite interval from time"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return (time - step.microseconds) % DAY


def _time_between(site: Site, left: Int, right: Int) -> IntervalParts:
    return IntervalParts(site.code.int(0), site.code.int(0), left - right)


@operator("-", (TIME, TIME), INTERVAL, can_fail=False, compiled=_time_between)
def time_between(left: int, right: int) -> Interval:
    return Interval(0, 0, left - right)


@operator("-", (TIMESTAMP, INTERVAL), TIMESTAMP, compiled=_earlier)
def timestamp_minus_interval(local: int, step: Interval) -> int:
    return timestamps.add(local, intervals.negate(step))


@operator("+", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, compiled=_later, **IN_SESSION_ZONE)
def instant_plus_interval(site: CallSite, instant: int, step: Interval) -> int:
    return timestamps.add(instant, step, zone_of(site))


@operator("+", (INTERVAL, TIMESTAMPTZ), TIMESTAMPTZ, compiled=_swapped(_later), **IN_SESSION_ZONE)
def interval_plus_instant(site: CallSite, step: Interval, instant: int) -> int:
    return instant_plus_interval(site, instant, step)


@operator("-", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, compiled=_earlier, **IN_SESSION_ZONE)
def instant_minus_interval(site: CallSite, instant: int, step: Interval) -> int:
    return instant_plus_interval(site, instant, intervals.negate(step))


class _Total(MergingState):
    """16 bytes each for the sums of the parts, and the counts of rows and of each infinity."""

    size = 96

    def add(self, site: Site, at: Int, *values: Value) -> None:
        value: IntervalParts = values[0].data
        parts = value.months, value.days, value.microseconds
        for offset, part in zip((0, 16, 32, 48), (*parts, 1), strict=True):
            _increase(at + offset, part)
        for offset, infinity in ((64, INTERVAL_INFINITY), (80, INTERVAL_MINUS_INFINITY)):
            months, days, time = (a == b for a, b in zip(parts, infinity, strict=True))
            if not (is_it := months & days & time).is_never:
                _increase(at + offset, is_it.as_int())

    def merge(self, site: Site, at: Int, later: Int) -> None:
        with site.code.count(0, self.size, 16) as offset:
            _increase(at + offset, (later + offset).load(16))

    def finish(self, site: Site, at: Int) -> Value:
        months, days, time = ((at + offset).load(16) for offset in (0, 16, 32))
        count, above, below = ((at + offset).load() for offset in (48, 64, 80))
        fits = months.between(*_INT32) & days.between(*_INT32) & time.between(*WORD)
        total = IntervalParts(
            months.narrow().assume(*_INT32), days.narrow().assume(*_INT32), time.narrow()
        )
        for infinity in (INTERVAL_INFINITY, INTERVAL_MINUS_INFINITY):
            fits &= (months != infinity[0]) | (days != infinity[1]) | (time != infinity[2])
        is_wrong = ((above > 0) & (below > 0)) | ((above + below == 0) & ~fits)
        site.raise_if(is_wrong, lambda: out_of_range("interval"))
        infinities = [
            (seen > 0, Value.of(INTERVAL, IntervalParts(*map(site.code.int, infinity))))
            for seen, infinity in ((above, INTERVAL_INFINITY), (below, INTERVAL_MINUS_INFINITY))
        ]
        finite = provided((above + below == 0) & (count > 0), lambda: self._of(site, total, count))
        return chosen(INTERVAL, infinities, finite).null_if(count == 0)

    def _of(self, site: Site, total: IntervalParts, count: Int) -> Value:
        return Value.of(INTERVAL, total)


class _Average(_Total):
    def _of(self, site: Site, total: IntervalParts, count: Int) -> Value:
        mean, fits = _scaled(Real.__truediv__, total, count.as_real())
        given = Value.of(INTERVAL, total), Value.of(FLOAT8, count.as_real())
        long = provided(~fits, lambda: site.interpret(intervals.divide, INTERVAL, *given))
        return chosen(INTERVAL, [(fits, Value.of(INTERVAL, mean))], long)


def _increase(at: Int, amount: Int | int) -> None:
    at.store(at.load(16) + amount, 16)


@aggregate("sum", (INTERVAL,), INTERVAL, compiled=_Total)
def sum_intervals(values: Sequence[Interval]) -> Interval | None:
    return intervals.total(values) if values else None


@aggregate("avg", (INTERVAL,), INTERVAL, compiled=_Average)
def average_intervals(values: Sequence[Interval]) -> Interval | None:
    return intervals.divide(intervals.total(values), float(len(values))) if values else None
