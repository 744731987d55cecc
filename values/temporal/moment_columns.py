"""Arithmetic on whole columns of dates and timestamps that are far from the ends of their range.

There nothing is infinite and nothing overflows. Each function gives None for any other column.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..datum import Interval
from ..settings import Settings
from ..types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from .gregorian import DAY, Integers, from_days, month_length, to_days
from .vectors import column_like, integers
from .zones import Zone, session_zone

LOCAL = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")

_ORDINARY_DAYS = range(to_days(1, 1, 1), to_days(10_000, 1, 1))
_LONGEST_STEP = Interval(12_000, 365_000, 365_000 * DAY)
_ARROW_TYPES = {DATE: pa.date32(), TIME: pa.time64("us"), TIMESTAMP: LOCAL, TIMESTAMPTZ: INSTANT}


def ordinary(column: Chunk) -> Integers | None:
    """Timestamps in microseconds, or the midnights of dates, with 0 for NULL."""
    if not len(column):
        return None
    values = integers(column)
    unit = 1 if column.type.bit_width == 32 else DAY
    if any(int(end) // unit not in _ORDINARY_DAYS for end in (values.min(), values.max())):
        return None
    return values * DAY if unit == 1 else values


def mapped(column: Chunk, change: Callable[[Integers], Integers], to: pa.DataType) -> Chunk | None:
    values = ordinary(column)
    return None if values is None else column_like(column, change(values), to)


def by_day(days: Integers, compute: Callable[[Integers], Integers]) -> Integers:
    """A calendar takes many divisions, so it is worked out once for each day of the span."""
    first, last = int(days.min()), int(days.max())
    if last - first >= len(days):
        return compute(days)
    return compute(np.arange(first, last + 1))[days - first]


def shifted(column: Chunk, step: Interval, zone: Zone | None = None) -> Chunk | None:
    """`timestamps.add` for a column."""
    if any(abs(part) > most for part, most in zip(step, _LONGEST_STEP, strict=True)):
        return None

    def add(moments: Integers) -> Integers:
        for months, days in ((step.months, 0), (0, step.days)):
            if months or days:
                local = _add_months(zone.to_locals(moments) if zone else moments, months)
                moments = zone.to_instants(local + days * DAY) if zone else local + days * DAY
        return moments + step.microseconds

    return mapped(column, add, INSTANT if zone else LOCAL)


def _add_months(local: Integers, months: int) -> Integers:
    def distance(days: Integers) -> Integers:
        year, month, day = from_days(days)
        last = month_length(year, month + months)
        return to_days(year, month + months, np.minimum(day, last)) - days

    return local + by_day(local // DAY, distance) * DAY if months else local


def converted(column: Chunk, source: Type, target: Type, settings: Settings) -> Chunk | None:
    """The cast from a date or a timestamp to another, or to a time."""
    if not source.is_a(DATE, TIMESTAMP, TIMESTAMPTZ) or target not in _ARROW_TYPES:
        return None
    zone = session_zone(settings)

    def convert(moments: Integers) -> Integers:
        if source.is_a(TIMESTAMPTZ):
            return moments if target == TIMESTAMPTZ else from_local(zone.to_locals(moments))
        return from_local(moments)

    def from_local(local: Integers) -> Integers:
        if target == TIMESTAMPTZ:
            return zone.to_instants(local)
        return local // DAY if target == DATE else local % DAY if target == TIME else local

    return mapped(column, convert, _ARROW_TYPES[target])
