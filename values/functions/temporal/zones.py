"""AT TIME ZONE and AT LOCAL, and arithmetic in a zone that is not the session's."""

from collections.abc import Callable, Iterator
from functools import partial

from ....native.registers import Int
from ....native.strings import Text
from ...compiled.forms import IntervalParts
from ...compiled.site import Partial, Site, SiteFacts, only_if
from ...compiled.temporal import (
    mapped,
    offset_in,
    ordinary,
    to_instant,
    to_local,
)
from ...datum import Interval
from ...temporal import intervals, timestamps
from ...temporal.abbreviations import Abbreviation
from ...temporal.ranges import finite_timestamp, timestamp_infinity
from ...temporal.zone_names import interval_zone, named_clock, named_zone
from ...temporal.zones import Zone
from ...types import INTERVAL, TEXT, TIMESTAMP, TIMESTAMPTZ
from ..declare import CallSite, function, set_returning
from .arithmetic import moved
from .options import IN_SESSION_ZONE, known_zone, zone_of
from .series import series


def _clock(site: CallSite, zone: str | Interval) -> Zone | Abbreviation:
    if isinstance(zone, str):
        return named_clock(zone, zone_of(site))
    return interval_zone(zone)


def _convert(site: Site, zone: Zone | None, moment: Int) -> Int:
    convert = to_local if site.result.is_a(TIMESTAMP) else to_instant
    return mapped(site, moment, site.result, partial(convert, site, zone))


@only_if(lambda facts: facts.types[0].is_a(TEXT) or known_zone(facts, 0) is not None)
def _in_zone(site: Site, name: Text, moment: Int) -> Int:
    if zone := known_zone(site, 0):
        return _convert(site, zone, moment)
    is_local, moment = site.result.is_a(TIMESTAMPTZ), ordinary(site, moment, TIMESTAMP)
    offset = offset_in(site, name, moment, zone_of(site), is_local=is_local)
    return moment - offset if is_local else moment + offset


def _here(site: Site, moment: Int) -> Int:
    return _convert(site, zone_of(site), moment)


@function("timezone", (TEXT, TIMESTAMPTZ), TIMESTAMP, contextual=True, compiled=_in_zone)
@function("timezone", (INTERVAL, TIMESTAMPTZ), TIMESTAMP, contextual=True, compiled=_in_zone)
def local_in(site: CallSite, zone: str | Interval, instant: int) -> int:
    if timestamp_infinity(instant):
        return instant
    return finite_timestamp(_clock(site, zone).to_local(instant))


@function("timezone", (TEXT, TIMESTAMP), TIMESTAMPTZ, contextual=True, compiled=_in_zone)
@function("timezone", (INTERVAL, TIMESTAMP), TIMESTAMPTZ, contextual=True, compiled=_in_zone)
def instant_in(site: CallSite, zone: str | Interval, local: int) -> int:
    if timestamp_infinity(local):
        return local
    return finite_timestamp(_clock(site, zone).to_instant(local))


@function("timezone", (TIMESTAMPTZ,), TIMESTAMP, compiled=_here, **IN_SESSION_ZONE)
def local_here(site: CallSite, instant: int) -> int:
    return timestamps.to_local(instant, zone_of(site))


@function("timezone", (TIMESTAMP,), TIMESTAMPTZ, compiled=_here, **IN_SESSION_ZONE)
def instant_here(site: CallSite, local: int) -> int:
    return timestamps.to_instant(local, zone_of(site))


def _zone_to_shift_in(facts: SiteFacts) -> Zone | None:
    return zone_of(facts) if len(facts.types) == 2 else known_zone(facts, 2)


def _shift(sign: int, site: Site, instant: Int, step: IntervalParts, *_: Text) -> Int:
    return moved(site, instant, TIMESTAMPTZ, _zone_to_shift_in(site), step, at=1, sign=sign)


def _declare_shift(name: str, sign: int, definition: Callable[..., int]) -> None:
    form = Partial(lambda facts: _zone_to_shift_in(facts) is not None, partial(_shift, sign))
    declare = partial(function, name, result=TIMESTAMPTZ, compiled=form)
    declare((TIMESTAMPTZ, INTERVAL, TEXT), contextual=True)(definition)
    declare((TIMESTAMPTZ, INTERVAL), **IN_SESSION_ZONE)(definition)


def add_in(site: CallSite, instant: int, step: Interval, name: str | None = None) -> int:
    zone = zone_of(site) if name is None else named_zone(name, zone_of(site))
    return timestamps.add(instant, step, zone)


def subtract_in(site: CallSite, instant: int, step: Interval, name: str | None = None) -> int:
    return add_in(site, instant, intervals.negate(step), name)


_declare_shift("date_add", 1, add_in)
_declare_shift("date_subtract", -1, subtract_in)


@set_returning(
    "generate_series", (TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, TEXT), TIMESTAMPTZ, contextual=True
)
def series_in(site: CallSite, start: int, stop: int, step: Interval, name: str) -> Iterator[int]:
    return series(start, stop, step, named_zone(name, zone_of(site)))
