"""Generated code for arithmetic on dates, times and intervals.

It is written for *ordinary* values, which lie so far from the ends of their range that nothing
overflows. Mostly a column's bounds prove that its values are. Any other is left to the definition.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...native.code import Code
from ...native.memory import Pinned
from ...native.registers import WORD, Bounds, Flag, Int, Real
from ...native.routines import routine
from ...native.strings import Text
from ..datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from ..temporal.abbreviations import find_abbreviation
from ..temporal.gregorian import DAY, SECOND, SECONDS_PER_DAY, from_days, month_length, to_days
from ..temporal.ranges import INTERVAL_INFINITY, INTERVAL_MINUS_INFINITY
from ..temporal.zone_names import named_clock
from ..temporal.zones import ERA, Zone, zone_names
from ..types import DATE, INT8, TEXT, TIMESTAMP, Type
from .forms import IntervalParts, Value
from .memo import remembered
from .site import Site

MOMENTS = Bounds(-(2**57), 2**60)
"""From about 2600 BC to AD 38500."""
COMMON_ERA = Bounds(to_days(2, 1, 1) * DAY, MOMENTS.high)
"""In any zone, these are written without BC."""
STEPS = (Bounds.signed(14), Bounds.signed(19), Bounds.signed(54))
"""About 700 years of months and of days, and 300 of microseconds: what a moment may move by."""
_SPANS = (Bounds.signed(18), Bounds.signed(23), Bounds.signed(59))
"""Over 9000 years of each, as it takes to get to 9999-12-31."""

_FIRST_BUCKET = -(2**53)
_BUCKET_BITS = 42
_BUCKETS = 6144
"""Stretches of 51 days from 1684 on, of which hardly any holds two changes of a zone's offset."""

_LISTED_TABLES: dict[bytes, Pinned] = {}


def is_infinite(value: Int, type: Type) -> Flag:
    infinity = DATE_INFINITY if type.is_a(DATE) else TIMESTAMP_INFINITY
    return (value == infinity) | (value == -infinity)


def within(site: Site, value: Int, bounds: Bounds) -> Int:
    site.decline_if(~value.between(*bounds))
    return value.assume(*bounds)


def ordinary(site: Site, value: Int, type: Type) -> Int:
    """A timestamp, or the midnight of a date."""
    if type.is_a(DATE):
        return within(site, value, Bounds(MOMENTS.low // DAY + 1, MOMENTS.high // DAY)) * DAY
    return within(site, value, MOMENTS)


def mapped(site: Site, value: Int, type: Type, change: Callable[[Int], Int]) -> Int:
    """`change` takes an `ordinary` value. An infinity stays one, in the type of the result."""
    infinite = is_infinite(value, type)
    changed = change(ordinary(site, infinite.pick(0, value), type))
    if infinite.is_never:
        return changed
    infinity = DATE_INFINITY if site.result.is_a(DATE) else TIMESTAMP_INFINITY
    return infinite.pick((value > 0).pick(infinity, -infinity), changed)


def monotonic(compute: Callable[[Any], Any], value: Int) -> Int:
    """For a function that never decreases, and that takes numbers too: they give its bounds."""
    return compute(value).assume(*map(compute, value.bounds))


def day_of(local: Int) -> Int:
    return monotonic(lambda it: it // DAY, local)


def is_infinite_span(span: IntervalParts) -> Flag:
    above, below = (
        (span.months == it.months) & (span.days == it.days) & (span.microseconds == it.microseconds)
        for it in (INTERVAL_INFINITY, INTERVAL_MINUS_INFINITY)
    )
    return above | below


def span_between(
    site: Site, left: Int, right: Int, measure: Callable[[Int, Int], IntervalParts]
) -> IntervalParts:
    """`measure` takes two `ordinary` timestamps. To an infinity it is infinitely long."""
    infinite = is_infinite(left, TIMESTAMP) | is_infinite(right, TIMESTAMP)
    site.fail_if(infinite & (left == right))
    span = measure(*(ordinary(site, infinite.pick(0, it), TIMESTAMP) for it in (left, right)))
    if infinite.is_never:
        return span
    ends = map((left > right).pick, INTERVAL_INFINITY, INTERVAL_MINUS_INFINITY)
    return IntervalParts(*map(infinite.pick, ends, (span.months, span.days, span.microseconds)))


def known_span(site: Site, span: IntervalParts, position: int) -> IntervalParts:
    """The argument at `position`. Of a constant, the code knows each part's sign and magnitude."""
    if not isinstance(known := site.known(position), Interval):
        return span
    parts = zip((span.months, span.days, span.microseconds), known, strict=True)
    return IntervalParts(
        *(it.assume(*_magnitude(size)) if size else site.code.int(0) for it, size in parts)
    )


def modest_span(span: IntervalParts, limits: Sequence[Bounds]) -> tuple[Flag, IntervalParts]:
    """Whether it is within the limits, and the same with the bounds that it then has."""
    parts = list(zip((span.months, span.days, span.microseconds), limits, strict=True))
    months, days, time = (part.between(*bounds) for part, bounds in parts)
    return months & days & time, IntervalParts(*(part.assume(*bounds) for part, bounds in parts))


def ordinary_span(
    site: Site, span: IntervalParts, position: int, limits: Sequence[Bounds] = _SPANS
) -> IntervalParts:
    is_modest, modest = modest_span(known_span(site, span, position), limits)
    site.decline_if(~is_modest)
    return modest


def _magnitude(number: int) -> Bounds:
    most = (1 << max(number.bit_length(), 4)) - 1
    return Bounds(1, most) if number > 0 else Bounds(-most, -1)


def negated(span: IntervalParts) -> IntervalParts:
    return IntervalParts(-span.months, -span.days, -span.microseconds)


def span_length(span: IntervalParts) -> Int:
    return (span.months * 30 + span.days) * DAY + span.microseconds


def to_local(site: Site, zone: Zone | None, instant: Int) -> Int:
    return instant + _offset(site, zone, instant, is_local=False)


def to_instant(site: Site, zone: Zone | None, local: Int) -> Int:
    return local - _offset(site, zone, local, is_local=True)


def _offset(site: Site, zone: Zone | None, moment: Int, *, is_local: bool) -> Int | int:
    if zone is None:
        return 0
    if zone.is_fixed:
        return zone.to_local(0)
    table, bounds = _transitions(zone, is_local)
    return _look_up(site.constant(table), moment).assume(*bounds)


def offset_in(site: Site, name: Text, moment: Int, session: Zone, *, is_local: bool) -> Int:
    """For a zone that differs from row to row. Python is asked once for each name's table."""

    def table_of(name: str) -> int:
        clock = named_clock(name, session)
        # There are only so many of these, so their tables can be kept for good.
        is_listed = name.lower() in zone_names() or find_abbreviation(name, session)
        if not is_listed or not isinstance(clock, Zone):
            return 0
        table, _ = _transitions(clock, is_local)
        return _LISTED_TABLES.setdefault(table, Pinned(table)).address

    table = remembered(
        site, name, lambda: site.interpret(table_of, INT8, Value.of(TEXT, name)).data
    )
    site.decline_if(table == 0)
    return _look_up(table, moment).assume(-DAY, DAY)


def period_of(site: Site, zone: Zone, instant: Int) -> Int:
    """The place of the instant's period in `zone.periods`."""
    return _look_up(site.constant(_numbered(zone)), instant).assume(0, len(zone.periods) - 1)


@lru_cache(maxsize=8)
def _numbered(zone: Zone) -> bytes:
    return _table(zone, zone.changes(is_local=False)[0], range(len(zone.periods)))


@lru_cache(maxsize=64)
def _transitions(zone: Zone, is_local: bool) -> tuple[bytes, Bounds]:
    """The table of its offsets, and their bounds."""
    seconds, offsets = zone.changes(is_local=is_local)
    return _table(zone, seconds, offsets), Bounds(min(offsets), max(offsets))


def _table(zone: Zone, seconds: Sequence[int], words: Sequence[int]) -> bytes:
    """For `_look_up`, of a word for each period.

    It has three words on when the zone's rule repeats, then for each bucket the number of its first
    period, and then for each period its end and its word.
    """
    ends = np.array([*(max(each * SECOND, WORD.low) for each in seconds), WORD.high])
    firsts = ends.searchsorted(_FIRST_BUCKET + (np.arange(_BUCKETS) << _BUCKET_BITS))
    firsts[0] = 0
    start = (zone.repeats_from or 0) * SECOND
    low = start if zone.always_repeats else WORD.low
    high = WORD.high if zone.repeats_from is None else start + ERA * SECOND
    parts = np.array([start, low, high]), firsts.astype(np.uint16), np.stack([ends, words], 1)
    return b"".join(each.tobytes() for each in parts)


@routine
def _look_up(code: Code, table: Int, given: Int) -> Int:
    start, low, high = ((table + at).load() for at in (0, 8, 16))
    folded = code.variable(given)
    with code.when(~given.between(low, high), rarely=True):
        folded.value = start + (given - start) % (ERA * SECOND)
    moment = folded.value
    bucket = (moment - _FIRST_BUCKET >> _BUCKET_BITS).max(0).min(_BUCKETS - 1)
    first = table + (24 + 2 * _BUCKETS) + (table + 24 + bucket * 2).load(2) * 16
    period = code.variable(first + (moment >= first.load()).pick(16, 0))
    with code.loop() as loop:
        loop.leave(moment < period.value.load())
        period.value += 16
    return (period.value + 8).load()


def shifted(site: Site, moment: Int, step: IntervalParts, zone: Zone | None) -> Int:
    """`timestamps.add`, of ordinary values."""

    def moved(moment: Int, count: Int, days: Callable[[Int], Int]) -> Int:
        def move() -> list[Int]:
            local = to_local(site, zone, moment)
            return [to_instant(site, zone, local + days(local) * DAY)]

        if (moves := count != 0).is_never:
            return moment
        return moves.pick(site.code.provided(moves, move)[0], moment)

    def days_in_months(local: Int) -> Int:
        low, high = step.months.bounds
        return _days_in_months(local, step.months).assume(min(31 * low, 0), max(31 * high, 0))

    moment = moved(moment, step.months, days_in_months)
    return moved(moment, step.days, lambda _: step.days) + step.microseconds


@routine
def _days_in_months(code: Code, local: Int, months: Int) -> Int:
    year, month, day = from_days(local // DAY)
    month += months
    return to_days(year, month, day.min(month_length(year, month))) - local // DAY


@routine
def spilled(code: Code, months: Real, days: Real, time: Real) -> tuple[Int, Int, Int, Flag]:
    """The interval of these fractional parts, as `intervals` makes it, unless it is very long."""

    def whole(number: Real) -> Real:
        return number.apply("llvm.trunc.f64")

    def six_decimals(number: Real) -> Real:
        return (number * 1e6).apply("llvm.rint.f64") / 1e6

    with code.when(~((abs(months) < 2**31 - 1) & (abs(days) < 2**31 - 64) & (abs(time) < 9.2e18))):
        code.give(code.int(0), code.int(0), code.int(0), code.flag(False))
    more_days = six_decimals((months - whole(months)) * 30)
    seconds = six_decimals((days - whole(days) + more_days - whole(more_days)) * SECONDS_PER_DAY)
    whole_days = whole(seconds / SECONDS_PER_DAY)
    time += (seconds - whole_days * SECONDS_PER_DAY) * SECOND
    return (
        months.truncated(),
        (whole(days) + whole_days + whole(more_days)).truncated(),
        time.apply("llvm.rint.f64").truncated(),
        code.flag(True),
    )
