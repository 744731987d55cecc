"""extract and date_part: one field of a date, a time or an interval."""

from collections.abc import Callable, Mapping
from decimal import Decimal

from ...datum import Interval
from ...numeric import EXACT, divide
from ...temporal import timestamps
from ...temporal.gregorian import DAY, HOUR, JULIAN_EPOCH, MINUTE, SECOND, toward_zero
from ...temporal.ranges import date_infinity, interval_infinity, timestamp_infinity
from ...temporal.units import Unit, find_unit, unrecognized_unit, unsupported_unit
from ...types import BOOL, DATE, FLOAT8, INTERVAL, NUMERIC, TEXT, TIME, TIMESTAMP, TIMESTAMPTZ, Type
from ..declare import CallSite, function
from .day_fields import OF_DATE
from .field_columns import instant_fields, interval_fields, local_fields
from .options import IN_SESSION_ZONE, zone_of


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
