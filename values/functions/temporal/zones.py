"""AT TIME ZONE and AT LOCAL, and arithmetic in a zone that is not the session's."""

from collections.abc import Iterator

from ...columns import Chunk
from ...datum import Interval
from ...temporal import intervals, timestamps
from ...temporal.abbreviations import Abbreviation
from ...temporal.moment_columns import INSTANT, LOCAL, mapped
from ...temporal.ranges import finite_timestamp, timestamp_infinity
from ...temporal.zone_names import interval_zone, named_clock, named_zone
from ...temporal.zones import Zone
from ...types import INTERVAL, TEXT, TIMESTAMP, TIMESTAMPTZ
from ..declare import CallSite, function, set_returning
from .options import IN_SESSION_ZONE, column_at, zone_of
from .series import series


def _clock(site: CallSite, zone: str | Interval) -> Zone | Abbreviation:
    if isinstance(zone, str):
        return named_clock(zone, site.environment.settings)
    return interval_zone(zone)


@column_at(2)
def _locals(site: CallSite, zone: str | Interval, instants: Chunk) -> Chunk | None:
    clock = _clock(site, zone)
    return mapped(instants, clock.to_locals, LOCAL) if isinstance(clock, Zone) else None


@column_at(2)
def _instants(site: CallSite, zone: str | Interval, locals_: Chunk) -> Chunk | None:
    clock = _clock(site, zone)
    return mapped(locals_, clock.to_instants, INSTANT) if isinstance(clock, Zone) else None


@function("timezone", (TEXT, TIMESTAMPTZ), TIMESTAMP, contextual=True, kernel=_locals)
@function("timezone", (INTERVAL, TIMESTAMPTZ), TIMESTAMP, contextual=True, kernel=_locals)
def local_in(site: CallSite, zone: str | Interval, instant: int) -> int:
    if timestamp_infinity(instant):
        return instant
    return finite_timestamp(_clock(site, zone).to_local(instant))


@function("timezone", (TEXT, TIMESTAMP), TIMESTAMPTZ, contextual=True, kernel=_instants)
@function("timezone", (INTERVAL, TIMESTAMP), TIMESTAMPTZ, contextual=True, kernel=_instants)
def instant_in(site: CallSite, zone: str | Interval, local: int) -> int:
    if timestamp_infinity(local):
        return local
    return finite_timestamp(_clock(site, zone).to_instant(local))


@function("timezone", (TIMESTAMPTZ,), TIMESTAMP, **IN_SESSION_ZONE)
def local_here(site: CallSite, instant: int) -> int:
    return timestamps.to_local(instant, zone_of(site))


@function("timezone", (TIMESTAMP,), TIMESTAMPTZ, **IN_SESSION_ZONE)
def instant_here(site: CallSite, local: int) -> int:
    return timestamps.to_instant(local, zone_of(site))


@function("date_add", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, **IN_SESSION_ZONE)
@function("date_add", (TIMESTAMPTZ, INTERVAL, TEXT), TIMESTAMPTZ, contextual=True)
def add_in(site: CallSite, instant: int, step: Interval, name: str | None = None) -> int:
    zone = zone_of(site) if name is None else named_zone(name, site.environment.settings)
    return timestamps.add(instant, step, zone)


@function("date_subtract", (TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, **IN_SESSION_ZONE)
@function("date_subtract", (TIMESTAMPTZ, INTERVAL, TEXT), TIMESTAMPTZ, contextual=True)
def subtract_in(site: CallSite, instant: int, step: Interval, name: str | None = None) -> int:
    return add_in(site, instant, intervals.negate(step), name)


@set_returning(
    "generate_series", (TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL, TEXT), TIMESTAMPTZ, contextual=True
)
def series_in(site: CallSite, start: int, stop: int, step: Interval, name: str) -> Iterator[int]:
    return series(start, stop, step, named_zone(name, site.environment.settings))
