"""Casts among dates, times, timestamps and intervals."""

from ..datum import Interval
from ..errors import SqlError, SqlState
from ..temporal import timestamps
from ..temporal.gregorian import DAY
from ..temporal.ranges import interval_infinity, timestamp_infinity
from ..temporal.zones import session_zone
from ..types import DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ
from ..volatility import Volatility
from .declare import CastContext, CastSite, cast

IMPLICIT, ASSIGNMENT = CastContext.IMPLICIT, CastContext.ASSIGNMENT
STABLE = Volatility.STABLE

cast(DATE, TIMESTAMP, IMPLICIT, lossless=True)(timestamps.midnight)
cast(TIMESTAMP, DATE, ASSIGNMENT, can_fail=False)(timestamps.date_of)


@cast(TIMESTAMP, TIMESTAMPTZ, IMPLICIT, volatility=STABLE, contextual=True)
def timestamp_to_instant(site: CastSite, local: int) -> int:
    return timestamps.to_instant(local, session_zone(site.environment.settings))


@cast(DATE, TIMESTAMPTZ, IMPLICIT, volatility=STABLE, contextual=True)
def date_to_instant(site: CastSite, date: int) -> int:
    return timestamp_to_instant(site, timestamps.midnight(date))


@cast(TIMESTAMPTZ, TIMESTAMP, ASSIGNMENT, volatility=STABLE, contextual=True)
def instant_to_timestamp(site: CastSite, instant: int) -> int:
    return timestamps.to_local(instant, session_zone(site.environment.settings))


def _local(site: CastSite, instant: int) -> int:
    """Unchecked, because the date and the time exist even just outside a timestamp's range."""
    zone = session_zone(site.environment.settings)
    return instant if timestamp_infinity(instant) else zone.to_local(instant)


@cast(TIMESTAMPTZ, DATE, ASSIGNMENT, volatility=STABLE, contextual=True)
def instant_to_date(site: CastSite, instant: int) -> int:
    return timestamps.date_of(_local(site, instant))


@cast(TIMESTAMP, TIME, ASSIGNMENT, can_fail=False)
def timestamp_to_time(local: int) -> int | None:
    return None if timestamp_infinity(local) else local % DAY


@cast(TIMESTAMPTZ, TIME, ASSIGNMENT, volatility=STABLE, contextual=True)
def instant_to_time(site: CastSite, instant: int) -> int | None:
    return timestamp_to_time(_local(site, instant))


@cast(TIME, INTERVAL, IMPLICIT, can_fail=False, lossless=True)
def time_to_interval(time: int) -> Interval:
    return Interval(0, 0, time)


@cast(INTERVAL, TIME, ASSIGNMENT)
def interval_to_time(value: Interval) -> int:
    if interval_infinity(value):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot convert infinite interval to time")
    return value.microseconds % DAY
