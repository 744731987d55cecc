"""Casts among dates, times, timestamps and intervals."""

from ...native.arenas import allocate, allocate_lasting
from ...native.registers import WORD, Bounds, Int
from ...native.strings import Text
from ..compiled.forms import IntervalParts, general_form
from ..compiled.memo import remembered
from ..compiled.site import Site, SiteFacts, only_if
from ..compiled.temporal import (
    COMMON_ERA,
    day_of,
    mapped,
    ordinary,
    to_instant,
    to_local,
    within,
)
from ..datum import Interval
from ..errors import SqlError, SqlState
from ..temporal import timestamps
from ..temporal.compiled_input import NO_OFFSET, read_interval, read_usual, reading_options
from ..temporal.compiled_text import LONGEST_INTERVAL, write_interval, write_iso
from ..temporal.gregorian import DAY, POSTGRES_EPOCH, SECOND
from ..temporal.modifiers import MAX_PRECISION
from ..temporal.ranges import interval_infinity, timestamp_infinity
from ..temporal.styles import DateLayout, split_style
from ..temporal.zoned_times import ZonedTime
from ..temporal.zones import Zone, require_zone, session_zone
from ..types import DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ, Type
from ..volatility import Volatility
from .declare import FITTERS, PRINTERS, READERS, CastContext, CastSite, cast

IMPLICIT, ASSIGNMENT = CastContext.IMPLICIT, CastContext.ASSIGNMENT
STABLE = Volatility.STABLE


def _zone(facts: SiteFacts, type: Type) -> Zone | None:
    return require_zone(facts.setting("timezone")) if type.is_a(TIMESTAMPTZ) else None


def _convert(site: Site, value: Int) -> Int:
    """Through the local time."""
    [source], target = site.types, site.result

    def convert(moment: Int) -> Int:
        local = to_local(site, _zone(site, source), moment)
        if target.is_a(DATE, TIME):
            return day_of(local) if target.is_a(DATE) else local % DAY
        return to_instant(site, _zone(site, target), local)

    if target.is_a(TIME):
        return convert(ordinary(site, value, source))
    return mapped(site, value, source, convert)


cast(DATE, TIMESTAMP, IMPLICIT, lossless=True, compiled=_convert)(timestamps.midnight)
cast(TIMESTAMP, DATE, ASSIGNMENT, can_fail=False, compiled=_convert)(timestamps.date_of)


@cast(TIMESTAMP, TIMESTAMPTZ, IMPLICIT, volatility=STABLE, contextual=True, compiled=_convert)
def timestamp_to_instant(site: CastSite, local: int) -> int:
    return timestamps.to_instant(local, session_zone(site.environment.settings))


@cast(DATE, TIMESTAMPTZ, IMPLICIT, volatility=STABLE, contextual=True, compiled=_convert)
def date_to_instant(site: CastSite, date: int) -> int:
    return timestamp_to_instant(site, timestamps.midnight(date))


@cast(TIMESTAMPTZ, TIMESTAMP, ASSIGNMENT, volatility=STABLE, contextual=True, compiled=_convert)
def instant_to_timestamp(site: CastSite, instant: int) -> int:
    return timestamps.to_local(instant, session_zone(site.environment.settings))


def _local(site: CastSite, instant: int) -> int:
    """Unchecked, because the date and the time exist even just outside a timestamp's range."""
    zone = session_zone(site.environment.settings)
    return instant if timestamp_infinity(instant) else zone.to_local(instant)


@cast(TIMESTAMPTZ, DATE, ASSIGNMENT, volatility=STABLE, contextual=True, compiled=_convert)
def instant_to_date(site: CastSite, instant: int) -> int:
    return timestamps.date_of(_local(site, instant))


@cast(TIMESTAMP, TIME, ASSIGNMENT, can_fail=False, compiled=_convert)
def timestamp_to_time(local: int) -> int | None:
    return None if timestamp_infinity(local) else local % DAY


@cast(TIMESTAMPTZ, TIME, ASSIGNMENT, volatility=STABLE, contextual=True, compiled=_convert)
def instant_to_time(site: CastSite, instant: int) -> int | None:
    return timestamp_to_time(_local(site, instant))


@cast(TIMESTAMPTZ, TIMETZ, ASSIGNMENT, volatility=STABLE, contextual=True, can_fail=False)
def instant_to_zoned_time(site: CastSite, instant: int) -> bytes | None:
    if timestamp_infinity(instant):
        return None
    offset = session_zone(site.environment.settings).period_at(instant).offset
    return ZonedTime(instant, 0).at(offset).datum


@cast(TIME, TIMETZ, IMPLICIT, volatility=STABLE, contextual=True, can_fail=False)
def time_to_zoned_time(site: CastSite, time: int) -> bytes:
    """Adds the offset that the session's zone has at that time today."""
    zone = session_zone(site.environment.settings)
    today = zone.to_local(site.environment.transaction_time) // DAY
    return ZonedTime(time, zone.period_at_local(today * DAY + time).offset).datum


@cast(TIMETZ, TIME, ASSIGNMENT, can_fail=False)
def zoned_time_to_time(value: bytes) -> int:
    return ZonedTime.of(value).time


def _time_to_interval(site: Site, time: Int) -> IntervalParts:
    return IntervalParts(site.code.int(0), site.code.int(0), time)


@cast(TIME, INTERVAL, IMPLICIT, can_fail=False, lossless=True, compiled=_time_to_interval)
def time_to_interval(time: int) -> Interval:
    return Interval(0, 0, time)


@cast(INTERVAL, TIME, ASSIGNMENT)
def interval_to_time(value: Interval) -> int:
    if interval_infinity(value):
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, "cannot convert infinite interval to time")
    return value.microseconds % DAY


def _fit(site: Site, value: Int) -> Int:
    step: int = 10 ** max(MAX_PRECISION - site.result.modifier, 0)
    origin = 0 if site.result.is_a(TIME) else POSTGRES_EPOCH * DAY

    def rounded(moment: Int) -> Int:
        half = (moment < origin).pick(-(step // 2), step // 2)
        return ((moment - origin + half).quotient(step) * step + origin).assume(
            moment.bounds.low - step, moment.bounds.high + step
        )

    if site.result.is_a(TIME):
        return rounded(value).assume(0, DAY)
    return mapped(site, value, site.result, rounded)


@only_if(lambda facts: facts.setting("datestyle").startswith(DateLayout.ISO))
def _print(site: Site, value: Int) -> Text:
    [type], code = site.types, site.code
    moment = value if type.is_a(TIME) else within(site, ordinary(site, value, type), COMMON_ERA)
    local = to_local(site, _zone(site, type), moment)
    parts = (
        code.flag(it) for it in (not type.is_a(TIME), not type.is_a(DATE), type.is_a(TIMESTAMPTZ))
    )
    return Text(*write_iso(local, local - moment, *parts))


def _print_zoned_time(site: Site, datum: Text) -> Text:
    utc, west = ((datum.address + at).load().byte_swapped() ^ WORD.low for at in (0, 8))
    offset = -west.assume(-DAY // SECOND, DAY // SECOND) * SECOND
    parts = map(site.code.flag, (False, True, True))
    return Text(*write_iso(utc.assume(-DAY, 2 * DAY) + offset, offset, *parts))


@only_if(lambda facts: facts.setting("intervalstyle") == "postgres")
def _print_interval(site: Site, span: IntervalParts) -> Text:
    target = allocate(site.code, LONGEST_INTERVAL)
    length = write_interval(target, span.months, span.days, span.microseconds)
    return Text(target, length.assume(1, LONGEST_INTERVAL))


def _read(site: Site, text: Text) -> Int:
    code, type = site.code, site.result
    order = split_style(site.setting("datestyle")).order
    options = code.int(reading_options(type, order, _zone(site, type)))
    local, offset, is_usual = read_usual(text.address, text.length, options)
    if type.is_a(TIMESTAMPTZ):
        is_local = offset == NO_OFFSET
        [instant] = code.provided(is_local, lambda: [to_instant(site, _zone(site, type), local)])
        usual = is_local.pick(instant, local - offset)
    else:
        usual = day_of(local) if type.is_a(DATE) else local
    # A column in another form has it in every row, and mostly has few values.
    [other] = code.provided(
        ~is_usual, lambda: [remembered(site, text, lambda: site.by_definition().data)]
    )
    bounds = general_form(type).bounds[0]
    assert bounds
    return is_usual.pick(usual, other).assume(*bounds)


@only_if(lambda facts: facts.setting("intervalstyle") != "sql_standard")
def _read_interval(site: Site, text: Text) -> IntervalParts:
    def kept() -> Int:
        place, parts = allocate_lasting(site.code, 24), site.by_definition().data
        for at, part in enumerate((parts.months, parts.days, parts.microseconds)):
            (place + 8 * at).store(part)
        return place

    def other() -> list[Int]:
        place = remembered(site, text, kept)
        return [(place + at).load() for at in (0, 8, 16)]

    *usual, is_usual = read_interval(text.address, text.length)
    months, days, time = map(is_usual.pick, usual, site.code.provided(~is_usual, other))
    return IntervalParts(months.assume(*Bounds.signed(32)), days.assume(*Bounds.signed(32)), time)


for each in (TIME, TIMESTAMP, TIMESTAMPTZ):
    FITTERS[each.oid] = _fit
for each in (DATE, TIME, TIMESTAMP, TIMESTAMPTZ):
    PRINTERS[each.oid], READERS[each.oid] = _print, _read
PRINTERS[TIMETZ.oid] = _print_zoned_time
PRINTERS[INTERVAL.oid], READERS[INTERVAL.oid] = _print_interval, _read_interval
