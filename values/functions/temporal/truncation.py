"""date_trunc: the start of the unit of time that holds a value."""

from dataclasses import replace
from functools import partial

from ....native.registers import Int, N
from ....native.strings import Text
from ...compiled.forms import IntervalParts
from ...compiled.site import Site, SiteFacts, only_if
from ...compiled.temporal import (
    is_infinite_span,
    mapped,
    monotonic,
    to_instant,
    to_local,
)
from ...datum import Interval
from ...temporal.gregorian import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    from_days,
    to_days,
    toward_zero,
    week_start,
)
from ...temporal.ranges import finite_timestamp, interval_infinity, timestamp_infinity
from ...temporal.units import ONLY_EXTRACTED, Unit, find_unit, unrecognized_unit, unsupported_unit
from ...temporal.zone_names import named_zone
from ...temporal.zones import Zone
from ...types import INTERVAL, TEXT, TIMESTAMP, TIMESTAMPTZ, Type
from ..declare import CallSite, function
from .options import IN_SESSION_ZONE, known_zone, zone_for, zone_of

_MICROSECONDS = {
    Unit.MICROSECOND: 1,
    Unit.MILLISECOND: 1000,
    Unit.SECOND: SECOND,
    Unit.MINUTE: MINUTE,
    Unit.HOUR: HOUR,
}
_MONTHS = {
    Unit.MONTH: 1,
    Unit.QUARTER: 3,
    Unit.YEAR: 12,
    Unit.DECADE: 120,
    Unit.CENTURY: 1200,
    Unit.MILLENNIUM: 12_000,
}
_TRUNCATED = {*_MICROSECONDS, Unit.DAY, Unit.WEEK, *_MONTHS}


def _unit(name: str, type: Type) -> Unit:
    unit = find_unit(name)
    if unit is None or unit in ONLY_EXTRACTED:
        raise unrecognized_unit(name, type)
    if unit not in _TRUNCATED or (unit is Unit.WEEK and type.is_a(INTERVAL)):
        raise unsupported_unit(name, type)
    return unit


def _start(unit: Unit, local: N) -> N:
    if unit is Unit.WEEK:
        return week_start(local // DAY) * DAY
    if unit not in _MONTHS:
        return local - local % _MICROSECONDS.get(unit, DAY)
    year, month, day = from_days(local // DAY)
    if unit is Unit.MONTH:
        return (local // DAY - day + 1) * DAY
    # Centuries and millennia are counted from the year 1, and decades from the year 0.
    first_year = 1 if unit in (Unit.CENTURY, Unit.MILLENNIUM) else 0
    elapsed = ((year - first_year) * 12 + month - 1) % _MONTHS[unit]
    return to_days(year, month - elapsed, 1) * DAY


def _is_compiled(facts: SiteFacts) -> bool:
    name = facts.known(0)
    has_zone = len(facts.types) < 3 or known_zone(facts, 2) is not None
    return has_zone and isinstance(name, str) and find_unit(name) in _TRUNCATED


@only_if(_is_compiled)
def _truncate(site: Site, _: Text, moment: Int, zone_name: Text | None = None) -> Int:
    unit = _unit(str(site.known(0)), site.result)
    zone = known_zone(site, 2) if zone_name else zone_for(site, site.result)

    def truncate(instant: Int) -> Int:
        local = to_local(site, zone, instant)
        if unit in _MICROSECONDS:
            return instant - local % _MICROSECONDS[unit]
        return to_instant(site, zone, monotonic(partial(_start, unit), local))

    return mapped(site, moment, site.result, truncate)


def _zone(site: CallSite, name: str | None) -> Zone:
    return zone_of(site) if name is None else named_zone(name, zone_of(site))


@function("date_trunc", (TEXT, TIMESTAMP), TIMESTAMP, compiled=_truncate)
def truncate_timestamp(name: str, local: int) -> int:
    unit = _unit(name, TIMESTAMP)
    return local if timestamp_infinity(local) else finite_timestamp(_start(unit, local))


@function("date_trunc", (TEXT, TIMESTAMPTZ), TIMESTAMPTZ, compiled=_truncate, **IN_SESSION_ZONE)
@function("date_trunc", (TEXT, TIMESTAMPTZ, TEXT), TIMESTAMPTZ, compiled=_truncate, contextual=True)
def truncate_instant(site: CallSite, name: str, instant: int, zone_name: str | None = None) -> int:
    zone, unit = _zone(site, zone_name), _unit(name, TIMESTAMPTZ)
    if timestamp_infinity(instant):
        return instant
    local = zone.to_local(instant)
    start = _start(unit, local)
    # Below a day the offset stays, so that the hour that comes twice is two different hours.
    offset_kept = unit in _MICROSECONDS
    return finite_timestamp(instant - (local - start) if offset_kept else zone.to_instant(start))


@only_if(lambda facts: _is_compiled(facts) and find_unit(str(facts.known(0))) is not Unit.WEEK)
def _truncate_span(site: Site, _: Text, span: IntervalParts) -> IntervalParts:
    unit, zero = _unit(str(site.known(0)), INTERVAL), site.code.int(0)
    site.decline_if(is_infinite_span(span))
    if unit in _MONTHS:
        return IntervalParts(span.months.quotient(_MONTHS[unit]) * _MONTHS[unit], zero, zero)
    step = _MICROSECONDS.get(unit, 0)
    return replace(span, microseconds=span.microseconds.quotient(step) * step if step else zero)


@function("date_trunc", (TEXT, INTERVAL), INTERVAL, compiled=_truncate_span)
def truncate_interval(name: str, value: Interval) -> Interval:
    unit = _unit(name, INTERVAL)
    months, days, microseconds = value
    if interval_infinity(value):
        return value
    if unit in _MONTHS:
        return Interval(months - toward_zero(months, _MONTHS[unit])[1], 0, 0)
    if unit is Unit.DAY:
        return Interval(months, days, 0)
    return Interval(months, days, microseconds - toward_zero(microseconds, _MICROSECONDS[unit])[1])
