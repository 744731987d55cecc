"""to_char, to_date and to_timestamp: times as text, by a template."""

from ....native.registers import Bounds, Int
from ....native.strings import Text
from ...compiled.forms import IntervalParts
from ...compiled.memo import remembered
from ...compiled.site import Site, SiteFacts, only_if
from ...compiled.temporal import (
    COMMON_ERA,
    MOMENTS,
    to_instant,
    within,
)
from ...compiled.time_templates import (
    can_read,
    can_write,
    can_write_span,
    has_short_names,
    read_local,
    written,
    written_span,
)
from ...datum import Interval
from ...environment import clock
from ...temporal.gregorian import DAY, POSTGRES_EPOCH, SECOND
from ...temporal.modifiers import round_to_precision
from ...temporal.ranges import (
    DATES,
    finite_date,
    finite_timestamp,
    interval_infinity,
    timestamp_infinity,
)
from ...temporal.templates.pieces import read_template
from ...temporal.templates.reading import read
from ...temporal.templates.writing import Fields, write
from ...types import DATE, INTERVAL, TEXT, TIMESTAMP, TIMESTAMPTZ
from ...volatility import Volatility
from ..declare import CallSite, function
from .options import IN_SESSION_ZONE, zone_for, zone_of


def _is_writable(facts: SiteFacts) -> bool:
    pieces = read_template(str(facts.known(1) or ""))
    return can_write(pieces) and has_short_names(zone_for(facts, facts.types[0]))


@only_if(_is_writable)
def _write(site: Site, moment: Int, _: Text) -> Text:
    pieces, zone = read_template(str(site.known(1))), zone_for(site, site.types[0])
    return written(site, pieces, within(site, moment, COMMON_ERA), zone)


@function("to_char", (TIMESTAMP, TEXT), TEXT, volatility=Volatility.STABLE, compiled=_write)
def timestamp_text(local: int, template: str) -> str | None:
    if not template or timestamp_infinity(local):
        return None
    return write(read_template(template), Fields.of_local(local))


@function("to_char", (TIMESTAMPTZ, TEXT), TEXT, compiled=_write, **IN_SESSION_ZONE)
def instant_text(site: CallSite, instant: int, template: str) -> str | None:
    if not template or timestamp_infinity(instant):
        return None
    period = zone_of(site).period_at(instant)
    return write(read_template(template), Fields.of_local(instant + period.offset * SECOND, period))


@only_if(lambda facts: can_write_span(read_template(str(facts.known(1) or ""))))
def _write_span(site: Site, span: IntervalParts, _: Text) -> Text:
    days = within(site, span.days, Bounds(0, 2**31 - 2))
    time = within(site, span.microseconds, Bounds(0, 2**63 - 2))
    return written_span(site, read_template(str(site.known(1))), days, time)


@function("to_char", (INTERVAL, TEXT), TEXT, volatility=Volatility.STABLE, compiled=_write_span)
def interval_text(value: Interval, template: str) -> str | None:
    if not template or interval_infinity(value):
        return None
    return write(read_template(template), Fields.of_interval(value))


@function("timeofday", (), TEXT, volatility=Volatility.VOLATILE, contextual=True)
def time_of_day(site: CallSite) -> str | None:
    return instant_text(site, clock(), "Dy Mon DD HH24:MI:SS.US YYYY TZ")


@only_if(lambda facts: facts.known(1) is not None)
def _read(site: Site, text: Text, _: Text) -> Int:
    code, pieces, is_date = site.code, read_template(str(site.known(1))), site.result.is_a(DATE)
    result = code.variable(0)
    with code.block() as done:
        if can_read(pieces):
            with code.block() as unusual:
                local = read_local(unusual, pieces, text).assume(*MOMENTS)
                zone = zone_for(site, site.result)
                result.value = local // DAY if is_date else to_instant(site, zone, local)
                done.leave()
        result.value = remembered(site, text, lambda: site.by_definition().data)
    return result.value.assume(DATES[0], DATES[-1]) if is_date else result.value


@function("to_date", (TEXT, TEXT), DATE, compiled=_read, **IN_SESSION_ZONE)
def read_date(site: CallSite, text: str, template: str) -> int:
    days, _ = read(text, read_template(template), zone_of(site)).date_and_time()
    return finite_date(days)


@function("to_timestamp", (TEXT, TEXT), TIMESTAMPTZ, compiled=_read, **IN_SESSION_ZONE)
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
