"""extract and date_part: one field of a date, a time or an interval, by value and by column."""

from collections.abc import Callable, Mapping
from decimal import Decimal

import numpy as np
import pyarrow as pa

from ...columns import Chunk
from ...datum import Interval
from ...kernels import fixed_width_column, from_numpy
from ...numeric import EXACT, divide
from ...numeric.forms import NARROW_DIGITS, decimal_type
from ...temporal import gregorian, timestamps
from ...temporal.gregorian import (
    DAY,
    HOUR,
    JULIAN_EPOCH,
    MINUTE,
    SECOND,
    Integers,
    N,
    from_days,
    toward_zero,
)
from ...temporal.interval_columns import Intervals, cut_toward_zero, ordinary_intervals
from ...temporal.moment_columns import by_day, ordinary
from ...temporal.ranges import date_infinity, interval_infinity, timestamp_infinity
from ...temporal.units import Unit, find_unit, unrecognized_unit, unsupported_unit
from ...temporal.zones import Zone
from ...types import BOOL, DATE, FLOAT8, INTERVAL, NUMERIC, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from ..declare import CallSite, function
from ..vectorize import Kernel
from .options import IN_SESSION_ZONE, column_at, zone_of


def _year(days: N) -> N:
    return from_days(days)[0]


def _without_zero(count: N) -> N:
    """1 BC is year -1, and the century before the first is -1."""
    return count - (count <= 0)


def _fields() -> Mapping[Unit, Callable[[N], N]]:
    return {
        Unit.DAY: lambda days: from_days(days)[2],
        Unit.WEEK: gregorian.iso_week,
        Unit.MONTH: lambda days: from_days(days)[1],
        Unit.QUARTER: lambda days: (from_days(days)[1] + 2) // 3,
        Unit.YEAR: lambda days: _without_zero(_year(days)),
        Unit.DECADE: lambda days: _year(days) // 10,
        Unit.CENTURY: lambda days: _without_zero((_year(days) + 99) // 100),
        Unit.MILLENNIUM: lambda days: _without_zero((_year(days) + 999) // 1000),
        Unit.DOW: gregorian.weekday,
        Unit.DOY: gregorian.day_of_year,
        Unit.ISODOW: lambda days: gregorian.weekday(days - 1) + 1,
        Unit.ISOYEAR: lambda days: _without_zero(gregorian.iso_year(days)),
        Unit.JULIAN: lambda days: days + JULIAN_EPOCH,
        Unit.EPOCH: lambda days: days * gregorian.SECONDS_PER_DAY,
    }


OF_DATE: Mapping[Unit, Callable[[int], int]] = _fields()
OF_DATES: Mapping[Unit, Callable[[Integers], Integers]] = _fields()


_OF_CLOCK: Mapping[Unit | None, tuple[Callable[[Integers], Integers], int]] = {
    Unit.HOUR: (lambda local: local % DAY // HOUR, 0),
    Unit.MINUTE: (lambda local: local % HOUR // MINUTE, 0),
    Unit.SECOND: (lambda local: local % MINUTE, 6),
    Unit.MILLISECOND: (lambda local: local % MINUTE, 3),
    Unit.MICROSECOND: (lambda local: local % MINUTE, 0),
}
"""Each field without its point, and its scale."""

_OF_INTERVALS: Mapping[Unit | None, tuple[Callable[[Intervals], Integers], int]] = {
    Unit.YEAR: (lambda it: cut_toward_zero(it.months, 12)[0], 0),
    Unit.MONTH: (lambda it: cut_toward_zero(it.months, 12)[1], 0),
    Unit.DAY: (lambda it: it.days, 0),
    Unit.HOUR: (lambda it: cut_toward_zero(it.microseconds, HOUR)[0], 0),
    Unit.MINUTE: (lambda it: np.fmod(cut_toward_zero(it.microseconds, MINUTE)[0], 60), 0),
    Unit.SECOND: (lambda it: cut_toward_zero(it.microseconds, MINUTE)[1], 6),
    Unit.EPOCH: (lambda it: _epochs(it), 6),
}

_EXACT_IN_FLOAT = 2**53


def local_fields(result: Type) -> Kernel:
    def kernel(name: str, column: Chunk) -> Chunk | None:
        return _field_column(name, column, None, result)

    return column_at(1)(kernel)


def instant_fields(result: Type) -> Kernel:
    def kernel(site: CallSite, name: str, column: Chunk) -> Chunk | None:
        return _field_column(name, column, zone_of(site), result)

    return column_at(2)(kernel)


def interval_fields(result: Type) -> Kernel:
    def kernel(name: str, column: Chunk) -> Chunk | None:
        entry = _OF_INTERVALS.get(find_unit(name))
        if entry is None or (values := ordinary_intervals(column)) is None:
            return None
        compute, scale = entry
        return _numbers(compute(values), scale, column, result)

    return column_at(1)(kernel)


def _epochs(values: Intervals) -> Integers:
    years, months = cut_toward_zero(values.months, 12)
    return (years * 1461 + (months * 30 + values.days) * 4) * (DAY // 4) + values.microseconds


def _field_column(name: str, column: Chunk, zone: Zone | None, result: Type) -> Chunk | None:
    unit, moments = find_unit(name), ordinary(column)
    if unit is None or moments is None:
        return None
    is_date = pa.types.is_date(column.type)
    if unit is Unit.EPOCH:
        digits, scale = (moments // SECOND, 0) if is_date else (moments, 6)
    elif unit in OF_DATES and unit is not Unit.JULIAN:
        local = zone.to_locals(moments) if zone else moments
        digits, scale = by_day(local // DAY, OF_DATES[unit]), 0
    elif unit in _OF_CLOCK and not is_date:
        compute, scale = _OF_CLOCK[unit]
        digits = compute(zone.to_locals(moments) if zone else moments)
    else:
        return None
    return _numbers(digits, scale, column, result)


def _numbers(digits: Integers, scale: int, column: Chunk, result: Type) -> Chunk | None:
    if result.is_a(NUMERIC):
        return fixed_width_column(digits, decimal_type(NARROW_DIGITS, scale), column)
    if abs(digits).max() >= _EXACT_IN_FLOAT:
        return None
    return from_numpy(digits / 10**scale, column)


def _decimal(count: int, scale: int) -> Decimal:
    return EXACT.scaleb(count, -scale)


_OF_TIME: Mapping[Unit, Callable[[int], Decimal]] = {
    Unit.MICROSECOND: lambda time: Decimal(toward_zero(time, MINUTE)[1]),
    Unit.MILLISECOND: lambda time: _decimal(toward_zero(time, MINUTE)[1], 3),
    Unit.SECOND: lambda time: _decimal(toward_zero(time, MINUTE)[1], 6),
    Unit.MINUTE: lambda time: Decimal(toward_zero(toward_zero(time, HOUR)[1], MINUTE)[0]),
    Unit.HOUR: lambda time: Decimal(toward_zero(time, HOUR)[0]),
    Unit.EPOCH: lambda time: _decimal(time, 6),
}
_OF_OFFSET: Mapping[Unit, Callable[[int], int]] = {
    Unit.TIMEZONE: lambda offset: offset,
    Unit.TIMEZONE_HOUR: lambda offset: toward_zero(offset, 3600)[0],
    Unit.TIMEZONE_MINUTE: lambda offset: toward_zero(toward_zero(offset, 3600)[1], 60)[0],
}
_OF_INTERVAL: Mapping[Unit, Callable[[Interval], int]] = {
    Unit.DAY: lambda value: value.days,
    Unit.WEEK: lambda value: toward_zero(value.days, 7)[0],
    Unit.MONTH: lambda value: toward_zero(value.months, 12)[1],
    Unit.QUARTER: lambda value: (abs(value.months) % 12 // 3 + 1) * (-1 if value.months < 0 else 1),
    Unit.YEAR: lambda value: toward_zero(value.months, 12)[0],
    Unit.DECADE: lambda value: toward_zero(value.months, 120)[0],
    Unit.CENTURY: lambda value: toward_zero(value.months, 1200)[0],
    Unit.MILLENNIUM: lambda value: toward_zero(value.months, 12_000)[0],
}
_GROWING = {
    *(Unit.YEAR, Unit.DECADE, Unit.CENTURY, Unit.MILLENNIUM),
    *(Unit.ISOYEAR, Unit.JULIAN, Unit.EPOCH),
}
"""The fields that are infinite in an infinite value. Those that cycle are NULL in it."""


def _unit(name: str, type: Type, *tables: Mapping[Unit, object]) -> Unit:
    unit = find_unit(name)
    if unit is None:
        raise unrecognized_unit(name, type)
    if not any(unit in table for table in tables):
        raise unsupported_unit(name, type)
    return unit


def _infinite(sign: int, grows: bool) -> Decimal | None:
    return Decimal("Infinity").copy_sign(sign) if grows else None


@function("extract", (TEXT, DATE), NUMERIC, kernel=local_fields(NUMERIC))
def date_field(name: str, date: int) -> Decimal | None:
    unit = _unit(name, DATE, OF_DATE)
    if sign := date_infinity(date):
        return _infinite(sign, unit in _GROWING)
    return Decimal(OF_DATE[unit](date))


@function("extract", (TEXT, TIME), NUMERIC)
def time_field(name: str, time: int) -> Decimal:
    return _OF_TIME[_unit(name, TIME, _OF_TIME)](time)


@function("extract", (TEXT, TIMESTAMP), NUMERIC, kernel=local_fields(NUMERIC))
def timestamp_field(name: str, local: int) -> Decimal | None:
    if sign := timestamp_infinity(local):
        return _infinite(sign, _unit(name, TIMESTAMP, OF_DATE, _OF_TIME, _OF_OFFSET) in _GROWING)
    return _local_field(_unit(name, TIMESTAMP, OF_DATE, _OF_TIME), local)


@function(
    "extract", (TEXT, TIMESTAMPTZ), NUMERIC, kernel=instant_fields(NUMERIC), **IN_SESSION_ZONE
)
def instant_field(site: CallSite, name: str, instant: int) -> Decimal | None:
    unit = _unit(name, TIMESTAMPTZ, OF_DATE, _OF_TIME, _OF_OFFSET)
    if sign := timestamp_infinity(instant):
        return _infinite(sign, unit in _GROWING)
    offset = zone_of(site).period_at(instant).offset
    if unit in _OF_OFFSET:
        return Decimal(_OF_OFFSET[unit](offset))
    return _local_field(unit, instant if unit is Unit.EPOCH else instant + offset * SECOND)


def _local_field(unit: Unit, local: int) -> Decimal:
    days, time = divmod(local, DAY)
    if unit is Unit.EPOCH:
        return _decimal(local, 6)
    if unit is Unit.JULIAN:
        return EXACT.add(days + JULIAN_EPOCH, divide(Decimal(time), Decimal(DAY)))
    return _OF_TIME[unit](time) if unit in _OF_TIME else Decimal(OF_DATE[unit](days))


@function("extract", (TEXT, INTERVAL), NUMERIC, kernel=interval_fields(NUMERIC))
def interval_field(name: str, value: Interval) -> Decimal | None:
    unit = _unit(name, INTERVAL, _OF_INTERVAL, _OF_TIME)
    if sign := interval_infinity(value):
        return _infinite(sign, unit in _GROWING or unit in (Unit.DAY, Unit.HOUR))
    if unit is Unit.EPOCH:
        years, months = toward_zero(value.months, 12)
        quarter_days = years * 1461 + (months * 30 + value.days) * 4
        return _decimal(quarter_days * DAY // 4 + value.microseconds, 6)
    if unit in _OF_TIME:
        return _OF_TIME[unit](value.microseconds)
    return Decimal(_OF_INTERVAL[unit](value))


def _as_float(extract: Callable[..., Decimal | None]) -> Callable[..., float | None]:
    def date_part(*arguments: object) -> float | None:
        field = extract(*arguments)
        return None if field is None else float(field)

    return date_part


def _midnight_field(name: str, date: int) -> Decimal | None:
    return timestamp_field(name, timestamps.midnight(date))


function("date_part", (TEXT, DATE), FLOAT8, kernel=local_fields(FLOAT8))(_as_float(_midnight_field))
function("date_part", (TEXT, TIME), FLOAT8)(_as_float(time_field))
function("date_part", (TEXT, TIMESTAMP), FLOAT8, kernel=local_fields(FLOAT8))(
    _as_float(timestamp_field)
)
function(
    "date_part", (TEXT, TIMESTAMPTZ), FLOAT8, kernel=instant_fields(FLOAT8), **IN_SESSION_ZONE
)(_as_float(instant_field))
function("date_part", (TEXT, INTERVAL), FLOAT8, kernel=interval_fields(FLOAT8))(
    _as_float(interval_field)
)


@function("isfinite", (DATE,), BOOL, can_fail=False)
def is_finite_date(date: int) -> bool:
    return not date_infinity(date)


@function("isfinite", (TIMESTAMP,), BOOL, can_fail=False)
@function("isfinite", (TIMESTAMPTZ,), BOOL, can_fail=False)
def is_finite_timestamp(moment: int) -> bool:
    return not timestamp_infinity(moment)


@function("isfinite", (INTERVAL,), BOOL, can_fail=False)
def is_finite_interval(value: Interval) -> bool:
    return not interval_infinity(value)
