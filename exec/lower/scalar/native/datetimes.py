"""Arithmetic on dates and timestamps whose bounds lie in the years 1 to 9999."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import pyarrow as pa

from .....planner.plan.expressions import Call
from .....values.datum import Interval
from .....values.types import DATE, FLOAT8, INT4, TIMESTAMP
from ...engine import Engine, cast, df, literal
from .. import exact
from ..value import Bounds, Value
from .table import native

_DAY = 86_400_000_000
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS = Bounds(date.min.toordinal() - _EPOCH, date.max.toordinal() - _EPOCH)
_MICROSECONDS = _DAYS.scaled(_DAY)

_DATE_FIELDS = {
    "year": Bounds(1, 9999),
    "quarter": Bounds(1, 4),
    "month": Bounds(1, 12),
    "day": Bounds(1, 31),
    "dow": Bounds(0, 6),
    "doy": Bounds(1, 366),
}
_TIME_FIELDS = {"hour": (3_600_000_000, 24), "minute": (60_000_000, 60)}


def _is_ordinary(value: Value) -> bool:
    if value.type.is_a(DATE):
        return value.bounds.within(_DAYS)
    return value.type.is_a(TIMESTAMP) and value.bounds.within(_MICROSECONDS)


def midnight_of(day: Value) -> Value | None:
    result = exact.times(day, _DAY) if _is_ordinary(day) else None
    return result and replace(result, type=TIMESTAMP)


def day_of(moment: Value) -> Value | None:
    if not _is_ordinary(moment):
        return None
    if moment.type.is_a(DATE):
        return moment
    # Counted from the year 1 nothing is negative, so cutting the quotient rounds it down.
    since_start = exact.as_width(moment, pa.int64()) - literal(_MICROSECONDS.low, pa.int64())
    days = since_start / literal(_DAY, pa.int64()) + literal(_DAYS.low, pa.int64())
    bounds = Bounds(moment.bounds.low // _DAY, moment.bounds.high // _DAY)
    return Value(cast(days, pa.int32()), DATE, pa.int32(), bounds)


@native("+", "-")
def shift(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if len(arguments) != 2 or not _is_ordinary(arguments[0]):
        return None
    start, other = arguments
    combine = exact.add if call.function.name == "+" else exact.subtract
    if call.type.is_a(INT4) and _is_ordinary(other):
        days = combine(start, other)
        return days and replace(days, type=INT4, scale=0)
    result, span = None, other.datum
    if call.type.is_a(DATE) and other.type.is_a(INT4):
        result = combine(start, other)
    elif call.type.is_a(TIMESTAMP) and isinstance(span, Interval) and not span.months:
        moment = midnight_of(start) if start.type.is_a(DATE) else start
        step = exact.integer(span.days * _DAY + span.microseconds, start)
        small = abs(span.days) <= _DAYS.high
        result = combine(moment, step) if moment and step and small else None
    return replace(result, type=call.type) if result and _is_ordinary(result) else None


@native("extract", "date_part")
def field(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    name, value = arguments[0].datum, arguments[1]
    day = day_of(value)
    if not isinstance(name, str) or day is None:
        return None
    name = name.lower()
    if name in _DATE_FIELDS:
        dates = cast(exact.as_width(day, pa.int32()), pa.date32())
        expr, bounds = df.date_part(name, dates), _DATE_FIELDS[name]
    elif name in _TIME_FIELDS and value.type.is_a(TIMESTAMP):
        unit, count = _TIME_FIELDS[name]
        since_start = exact.as_width(value, pa.int64()) - literal(_MICROSECONDS.low, pa.int64())
        units = since_start / literal(unit, pa.int64()) % literal(count, pa.int64())
        expr, bounds = cast(units, pa.int32()), Bounds(0, count - 1)
    else:
        return None
    if call.type.is_a(FLOAT8):
        return Value(cast(expr, pa.float64()), call.type, pa.float64())
    return Value(expr, call.type, pa.int32(), bounds, 0)
