"""extract and date_part: one field of a date, a time or an interval."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from ....native.registers import F, Flag, Int, N, Real
from ....native.strings import Text
from ...compiled.decimals import Fixed
from ...compiled.forms import IntervalParts
from ...compiled.site import Site, SiteFacts, only_if
from ...compiled.temporal import (
    day_of,
    is_infinite,
    monotonic,
    ordinary,
    ordinary_span,
    span_length,
    to_local,
)
from ...datum import Interval
from ...numeric import EXACT, divide
from ...temporal import gregorian, timestamps
from ...temporal.gregorian import (
    DAY,
    HOUR,
    JULIAN_EPOCH,
    MINUTE,
    SECOND,
    from_days,
    toward_zero,
)
from ...temporal.ranges import date_infinity, interval_infinity, timestamp_infinity
from ...temporal.units import Unit, find_unit, unrecognized_unit, unsupported_unit
from ...temporal.zoned_times import ZonedTime
from ...types import (
    BOOL,
    DATE,
    FLOAT8,
    INTERVAL,
    NUMERIC,
    TEXT,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    Type,
)
from ..declare import CallSite, function
from .options import IN_SESSION_ZONE, zone_for, zone_of


def _year(days: N) -> N:
    return from_days(days)[0]


def _without_zero(count: N) -> N:
    """1 BC is year -1, and the century before the first is -1."""
    return count + (count - 1 >> 63)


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
_OF_DAYS: Mapping[Unit, Callable[[Int], Int]] = _fields()
_MOST = {Unit.WEEK: 53, Unit.DOY: 366}

_OF_CLOCK: Mapping[Unit, tuple[Callable[[Int], Int], int]] = {
    Unit.HOUR: (lambda time: time.quotient(HOUR), 0),
    Unit.MINUTE: (lambda time: time.quotient(MINUTE).remainder(60), 0),
    Unit.SECOND: (lambda time: time.remainder(MINUTE), 6),
    Unit.MILLISECOND: (lambda time: time.remainder(MINUTE), 3),
    Unit.MICROSECOND: (lambda time: time.remainder(MINUTE), 0),
    Unit.EPOCH: (lambda time: time, 6),
}
"""Each field without its point, and its scale."""

_OF_SPAN: Mapping[Unit, Callable[[IntervalParts], Int]] = {
    Unit.DAY: lambda span: span.days,
    Unit.WEEK: lambda span: span.days.quotient(7),
    Unit.MONTH: lambda span: span.months.remainder(12),
    Unit.YEAR: lambda span: span.months.quotient(12),
}


def _known_unit(facts: SiteFacts) -> Unit | None:
    return find_unit(name) if isinstance(name := facts.known(0), str) else None


def _is_whole_day(facts: SiteFacts) -> bool:
    """`date_part` takes a date for its midnight, and `extract` does not."""
    return facts.types[1].is_a(DATE) and facts.result.is_a(NUMERIC)


def _is_compiled(facts: SiteFacts) -> bool:
    unit, type = _known_unit(facts), facts.types[1]
    if _is_whole_day(facts):
        return unit in _OF_DAYS
    if unit in _OF_CLOCK or type.is_a(TIME):
        return unit in _OF_CLOCK
    return unit in _OF_SPAN if type.is_a(INTERVAL) else unit in _OF_DAYS and unit is not Unit.JULIAN


@only_if(_is_compiled)
def _field(site: Site, _: Text, value: Int | IntervalParts) -> Fixed | Real:
    unit = _known_unit(site)
    assert unit
    if isinstance(value, IntervalParts):
        span = ordinary_span(site, value, 1)
        if unit is Unit.EPOCH and site.result.is_a(FLOAT8):
            parts = span.months.quotient(12), span.months.remainder(12), span.days
            return _float_length(*(it.as_real() for it in (*parts, span.microseconds)))
        digits, scale = _span_digits(unit, span)
    elif site.types[1].is_a(TIME):
        digits, scale = _clock_digits(unit, value)
    else:
        digits, scale = _moment_digits(site, unit, value)
    if site.result.is_a(NUMERIC):
        return Fixed.of(digits, scale)
    if unit in (Unit.SECOND, Unit.MILLISECOND):
        parts = digits.quotient(SECOND), digits.remainder(SECOND)
        return _float_seconds(unit, *(it.as_real() for it in parts))
    return digits.as_real() / 10**scale if scale else digits.as_real()


def _float_seconds(unit: Unit, whole: F, microseconds: F) -> F:
    if unit is Unit.SECOND:
        return whole + microseconds / 1e6
    return whole * 1e3 + microseconds / 1e3


def _float_length(years: F, months: F, days: F, microseconds: F) -> F:
    day = float(gregorian.SECONDS_PER_DAY)
    return microseconds / 1e6 + years * (365.25 * day) + months * (30 * day) + days * day


def _clock_digits(unit: Unit, time: Int) -> tuple[Int, int]:
    compute, scale = _OF_CLOCK[unit]
    return compute(time), scale


def _span_digits(unit: Unit, span: IntervalParts) -> tuple[Int, int]:
    if unit in _OF_SPAN:
        return _OF_SPAN[unit](span), 0
    if unit is not Unit.EPOCH:
        return _clock_digits(unit, span.microseconds)
    # A year has 365.25 days, which is 21 quarters of a day more than its months have.
    return span_length(span) + span.months.quotient(12) * (21 * DAY // 4), 6


def _moment_digits(site: Site, unit: Unit, value: Int) -> tuple[Int, int]:
    type = site.types[1]
    moment = ordinary(site, value, type)
    if unit is Unit.EPOCH and not _is_whole_day(site):
        return moment, 6
    local = to_local(site, zone_for(site, type), moment)
    if unit in _OF_CLOCK and unit is not Unit.EPOCH:
        return _clock_digits(unit, local % DAY)
    days = value.assume(*(it // DAY for it in local.bounds)) if type.is_a(DATE) else day_of(local)
    if unit in _GROWING:
        return monotonic(_OF_DAYS[unit], days), 0
    field = _OF_DAYS[unit](days)
    return field.assume(1, _MOST[unit]) if unit in _MOST else field, 0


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


@function("extract", (TEXT, DATE), NUMERIC, compiled=_field)
def date_field(name: str, date: int) -> Decimal | None:
    unit = _unit(name, DATE, OF_DATE)
    if sign := date_infinity(date):
        return _infinite(sign, unit in _GROWING)
    return Decimal(OF_DATE[unit](date))


@function("extract", (TEXT, TIME), NUMERIC, compiled=_field)
def time_field(name: str, time: int) -> Decimal:
    return _OF_TIME[_unit(name, TIME, _OF_TIME)](time)


@function("extract", (TEXT, TIMETZ), NUMERIC)
def zoned_time_field(name: str, datum: bytes) -> Decimal:
    unit, value = _unit(name, TIMETZ, _OF_TIME, _OF_OFFSET), ZonedTime.of(datum)
    if unit in _OF_OFFSET:
        return Decimal(_OF_OFFSET[unit](value.offset))
    return _OF_TIME[unit](value.utc if unit is Unit.EPOCH else value.time)


@function("extract", (TEXT, TIMESTAMP), NUMERIC, compiled=_field)
def timestamp_field(name: str, local: int) -> Decimal | None:
    if sign := timestamp_infinity(local):
        return _infinite(sign, _unit(name, TIMESTAMP, OF_DATE, _OF_TIME, _OF_OFFSET) in _GROWING)
    return _local_field(_unit(name, TIMESTAMP, OF_DATE, _OF_TIME), local)


@function("extract", (TEXT, TIMESTAMPTZ), NUMERIC, compiled=_field, **IN_SESSION_ZONE)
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


@function("extract", (TEXT, INTERVAL), NUMERIC, compiled=_field)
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
    def date_part(*arguments: Any) -> float | None:
        field = extract(*arguments)
        if field is None or not field.is_finite():
            return None if field is None else float(field)
        return _float_field(find_unit(arguments[-2]), arguments[-1], field)

    return date_part


def _float_field(unit: Unit | None, value: object, field: Decimal) -> float:
    """PostgreSQL adds up the parts as floats, which does not always give the nearest float."""
    match unit, value:
        case Unit.SECOND | Unit.MILLISECOND, _:
            microseconds = int(field.scaleb(6 if unit is Unit.SECOND else 3, EXACT))
            return _float_seconds(unit, *map(float, toward_zero(microseconds, SECOND)))
        case Unit.EPOCH, Interval(months, days, time):
            return _float_length(*map(float, (*toward_zero(months, 12), days, time)))
        case Unit.EPOCH, bytes(datum):
            return ZonedTime.of(datum).time / SECOND - ZonedTime.of(datum).offset
        case Unit.EPOCH, _:
            return float(field.scaleb(6, EXACT)) / SECOND
        case Unit.JULIAN, _:
            days, time = divmod(round(EXACT.multiply(field, DAY)), DAY)
            seconds = _float_seconds(Unit.SECOND, *map(float, divmod(time, SECOND)))
            return days + seconds / gregorian.SECONDS_PER_DAY
        case _:
            return float(field)


def _midnight_field(name: str, date: int) -> Decimal | None:
    return timestamp_field(name, timestamps.midnight(date))


function("date_part", (TEXT, DATE), FLOAT8, compiled=_field)(_as_float(_midnight_field))
function("date_part", (TEXT, TIME), FLOAT8, compiled=_field)(_as_float(time_field))
function("date_part", (TEXT, TIMETZ), FLOAT8)(_as_float(zoned_time_field))
function("date_part", (TEXT, TIMESTAMP), FLOAT8, compiled=_field)(_as_float(timestamp_field))
function("date_part", (TEXT, TIMESTAMPTZ), FLOAT8, compiled=_field, **IN_SESSION_ZONE)(
    _as_float(instant_field)
)
function("date_part", (TEXT, INTERVAL), FLOAT8, compiled=_field)(_as_float(interval_field))


def _is_finite(site: Site, value: Int) -> Flag:
    return ~is_infinite(value, site.types[0])


@function("isfinite", (DATE,), BOOL, can_fail=False, compiled=_is_finite)
def is_finite_date(date: int) -> bool:
    return not date_infinity(date)


@function("isfinite", (TIMESTAMP,), BOOL, can_fail=False, compiled=_is_finite)
@function("isfinite", (TIMESTAMPTZ,), BOOL, can_fail=False, compiled=_is_finite)
def is_finite_timestamp(moment: int) -> bool:
    return not timestamp_infinity(moment)


@function("isfinite", (INTERVAL,), BOOL, can_fail=False)
def is_finite_interval(value: Interval) -> bool:
    return not interval_infinity(value)
