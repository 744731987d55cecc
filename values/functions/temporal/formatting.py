"""to_char, to_date and to_timestamp: times as text, by a template."""

from ...columns import Chunk
from ...datum import Interval
from ...environment import clock
from ...temporal.gregorian import DAY, POSTGRES_EPOCH, SECOND
from ...temporal.modifiers import round_to_precision
from ...temporal.moment_columns import ordinary
from ...temporal.ranges import finite_date, finite_timestamp, interval_infinity, timestamp_infinity
from ...temporal.templates.columns import write_column
from ...temporal.templates.pieces import read_template
from ...temporal.templates.reading import read
from ...temporal.templates.writing import Fields, write
from ...temporal.zones import Zone
from ...types import DATE, INTERVAL, TEXT, TIMESTAMP, TIMESTAMPTZ
from ...volatility import Volatility
from ..declare import CallSite, function
from .options import IN_SESSION_ZONE, column_at, zone_of


def _texts(column: Chunk, template: str, zone: Zone | None = None) -> Chunk | None:
    moments, pieces = ordinary(column), read_template(template)
    if moments is None or not pieces:
        return None
    return write_column(pieces, zone.to_locals(moments) if zone else moments, column)


@column_at(1)
def _instant_texts(site: CallSite, column: Chunk, template: str) -> Chunk | None:
    return _texts(column, template, zone_of(site))


@function(
    "to_char", (TIMESTAMP, TEXT), TEXT, volatility=Volatility.STABLE, kernel=column_at(0)(_texts)
)
def timestamp_text(local: int, template: str) -> str | None:
    if not template or timestamp_infinity(local):
        return None
    return write(read_template(template), Fields.of_local(local))


@function("to_char", (TIMESTAMPTZ, TEXT), TEXT, kernel=_instant_texts, **IN_SESSION_ZONE)
def instant_text(site: CallSite, instant: int, template: str) -> str | None:
    if not template or timestamp_infinity(instant):
        return None
    period = zone_of(site).period_at(instant)
    return write(read_template(template), Fields.of_local(instant + period.offset * SECOND, period))


@function("to_char", (INTERVAL, TEXT), TEXT, volatility=Volatility.STABLE)
def interval_text(value: Interval, template: str) -> str | None:
    if not template or interval_infinity(value):
        return None
    return write(read_template(template), Fields.of_interval(value))


@function("timeofday", (), TEXT, volatility=Volatility.VOLATILE, contextual=True)
def time_of_day(site: CallSite) -> str | None:
    return instant_text(site, clock(), "Dy Mon DD HH24:MI:SS.US YYYY TZ")


@function("to_date", (TEXT, TEXT), DATE, **IN_SESSION_ZONE)
def read_date(site: CallSite, text: str, template: str) -> int:
    days, _ = read(text, read_template(template), zone_of(site)).date_and_time()
    return finite_date(days)


@function("to_timestamp", (TEXT, TEXT), TIMESTAMPTZ, **IN_SESSION_ZONE)
def read_instant(site: CallSite, text: str, template: str) -> int:
    zone = zone_of(site)
    findings = read(text, read_template(template), zone)
    days, time = findings.date_and_time()
    instant = finite_timestamp(findings.instant(days * DAY + time, zone))
    if findings.precision is None:
        return instant
    # As in a cast, a half goes away from the year 2000.
    origin = POSTGRES_EPOCH * DAY
    return origin + round_to_precision(instant - origin, findings.precision)
