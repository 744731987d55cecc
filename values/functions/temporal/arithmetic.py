"""The arithmetic operators of dates, times and intervals, and the aggregates built on them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from ...columns import Chunk
from ...datum import TIMESTAMP_INFINITY, Datum, Interval
from ...errors import SqlError, SqlState
from ...kernels import compute
from ...temporal import intervals, timestamps
from ...temporal.gregorian import DAY, Integers
from ...temporal.interval_columns import elapsed_column
from ...temporal.moment_columns import ordinary, shifted
from ...temporal.ranges import date_infinity, finite_date, finite_timestamp, interval_infinity
from ...types import DATE, FLOAT8, INT4, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from ..declare import CallSite, aggregate, operator
from ..vectorize import Kernel, as_column
from .options import IN_SESSION_ZONE, column_at, zone_of

Binary = TypeVar("Binary", bound=Callable[..., Datum])


@column_at(0)
def _later(column: Chunk, step: Interval) -> Chunk | None:
    return shifted(column, step)


@column_at(0)
def _earlier(column: Chunk, step: Interval) -> Chunk | None:
    return shifted(column, _opposite(step))


@column_at(1)
def _later_instants(site: CallSite, column: Chunk, step: Interval) -> Chunk | None:
    return shifted(column, step, zone_of(site))


@column_at(1)
def _earlier_instants(site: CallSite, column: Chunk, step: Interval) -> Chunk | None:
    return shifted(column, _opposite(step), zone_of(site))


def _differences(left: object, right: object) -> Chunk | None:
    """Either may be a constant."""
    columns = [column for each in (left, right) if (column := as_column(each)) is not None]
    if not columns:
        return None
    later, earlier = _moments(left), _moments(right)
    if later is None or earlier is None:
        return None
    return elapsed_column(later - earlier, compute("subtract", columns[0], columns[-1]))


def _moments(argument: object) -> Integers | None:
    if (column := as_column(argument)) is not None:
        return ordinary(column)
    is_ordinary = isinstance(argument, int) and abs(argument) < 2**62
    return np.array([argument], np.int64) if is_ordinary else None


def _opposite(step: Interval) -> Interval:
    """Unchecked, because a kernel leaves a long step to the definition."""
    return Interval(*(-part for part in step))


def _commutative(
    name: str, left: Type, right: Type, result: Type, kernel: Kernel | None = None
) -> Callable[[Binary], Binary]:
    """Declare an operator with its operands in both orders."""

    def declare(definition: Binary) -> Binary:
        def swapped(second: Datum, first: Datum) -> Datum:
            return definition(first, second)

        operator(name, (right, left), result)(swapped)
        return operator(name, (left, right), result, kernel=kernel)(definition)

    return declare


operator("+", (INTERVAL, INTERVAL), INTERVAL)(intervals.add)
operator("-", (INTERVAL, INTERVAL), INTERVAL)(intervals.subtract)
operator("-", (INTERVAL,), INTERVAL)(intervals.negate)
operator("/", (INTERVAL, FLOAT8), INTERVAL)(intervals.divide)
_commutative("*", INTERVAL, FLOAT8, INTERVAL)(intervals.multiply)
_commutative("+", TIMESTAMP, INTERVAL, TIMESTAMP, _later)(timestamps.add)
operator("-", (TIMESTAMP, TIMESTAMP), INTERVAL, kernel=_differences)(timestamps.difference)
operator("-", (TIMESTAMPTZ, TIMESTAMPTZ), INTERVAL, kernel=_differences)(timestamps.difference)


@_commutative("+", DATE, INT4, DATE)
def date_plus_days(date: int, days: int) -> int:
    return date if date_infinity(date) else finite_date(date + days)


@operator("-", (DATE, INT4), DATE)
def date_minus_days(date: int, days: int) -> int:
    return date_plus_days(date, -days)


@operator("-", (DATE, DATE), INT4)
def days_between(left: int, right: int) -> int:
    if date_infinity(left) or date_infinity(right):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates")
    return left - right


@_commutative("+", DATE, INTERVAL, TIMESTAMP, _later)
def date_plus_interval(date: int, step: Interval) -> int:
    return timestamps.add(timestamps.midnight(date), step)


@operator("-", (DATE, INTERVAL), TIMESTAMP, kernel=_earlier)
def date_minus_interval(date: int, step: Interval) -> int:
    return date_plus_interval(date, intervals.negate(step))


@_commutative("+", DATE, TIME, TIMESTAMP)
def date_plus_time(date: int, time: int) -> int:
    infinity = date_infinity(date) * TIMESTAMP_INFINITY
    return infinity or finite_timestamp(timestamps.midnight(date) + time)


@_commutative("+", TIME, INTERVAL, TIME)
def time_plus_interval(time: int, step: Interval) -> int:
    if interval_infinity(step):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot add infinite interval to time")
    return (time + step.microseconds) % DAY


@operator("-", (TIME, INTERVAL), TIME)
def time_minus_interval(time: int, step: Interval) -> int:
    if interval_infinity(step):
        message = "cannot subtract infinite interval from time"
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return (time - step.microseconds) % DAY


@operator("-", (TIME, TIME), INTERVAL, can_fail=False)
def time_between(left: int, right: int) -> Interval:
    return Interval(0, 0, left - right)


@operator("-", (TIMESTAMP, INTERVAL), TIMESTAMP, kernel=_earlier)
def timestamp_minus_interval(local: int, step: Interval) -> int:
    return timestamps.add(local, intervals.negate(step))


@operator("+", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, kernel=_later_instants, **IN_SESSION_ZONE)
def instant_plus_interval(site: CallSite, instant: int, step: Interval) -> int:
    return timestamps.add(instant, step, zone_of(site))


@operator("+", (INTERVAL, TIMESTAMPTZ), TIMESTAMPTZ, **IN_SESSION_ZONE)
def interval_plus_instant(site: CallSite, step: Interval, instant: int) -> int:
    return instant_plus_interval(site, instant, step)


@operator("-", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, kernel=_earlier_instants, **IN_SESSION_ZONE)
def instant_minus_interval(site: CallSite, instant: int, step: Interval) -> int:
    return instant_plus_interval(site, instant, intervals.negate(step))


@aggregate("sum", (INTERVAL,), INTERVAL)
def sum_intervals(values: Sequence[Interval]) -> Interval | None:
    return intervals.total(values) if values else None


@aggregate("avg", (INTERVAL,), INTERVAL)
def average_intervals(values: Sequence[Interval]) -> Interval | None:
    return intervals.divide(intervals.total(values), len(values)) if values else None
