"""Time zones: finding one by name, and moving between its clocks and UTC."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from ..errors import SqlError, SqlState
from ..settings import Settings
from .gregorian import (
    DAYS_PER_ERA,
    SECOND,
    SECONDS_PER_DAY,
    Integers,
    from_days,
    split_clock,
    toward_zero,
)
from .interval_input import read_interval
from .zone_rules import History, Period, read_posix, read_tzif

ERA = DAYS_PER_ERA * SECONDS_PER_DAY
_LONGEST_OFFSET = 168 * 3600


class Zone:
    """A zone's transitions, spelled out for the 400 years after which its last rule repeats.

    Instants and local times are in microseconds, and offsets in seconds east of Greenwich.
    """

    def __init__(self, name: str, history: History) -> None:
        self.name = name
        transitions = list(history.transitions)
        self.repeats_from: int | None = None
        self.always_repeats = not transitions
        if history.rule:
            last = transitions[-1].second if transitions else 0
            year = from_days(last // SECONDS_PER_DAY)[0]
            later = history.rule.transitions(range(year, year + 404))
            transitions += [each for each in later if each.second > last]
            self.repeats_from = last + 2 * 365 * SECONDS_PER_DAY
        self.periods = [history.first, *(each.period for each in transitions)]
        self._starts = [each.second for each in transitions]
        # A local time that is skipped takes the offset before the change, and one that comes
        # twice the offset after it. Either way the new offset holds from its first local time.
        self._local_starts = [each.second + each.period.offset for each in transitions]
        self._offsets = np.array([each.offset for each in self.periods], np.int64) * SECOND
        self._distinct_periods = frozenset(self.periods)

    @property
    def is_fixed(self) -> bool:
        return len({each.offset for each in self._distinct_periods}) == 1

    def period_at(self, instant: int) -> Period:
        return self.periods[bisect_right(self._starts, self._fold(instant // SECOND))]

    def period_at_local(self, local: int) -> Period:
        return self.periods[bisect_right(self._local_starts, self._fold(local // SECOND))]

    def to_local(self, instant: int) -> int:
        return instant + self.period_at(instant).offset * SECOND

    def to_instant(self, local: int) -> int:
        return local - self.period_at_local(local).offset * SECOND

    def to_locals(self, instants: Integers) -> Integers:
        return instants + self._search(self._starts, instants)

    def to_instants(self, locals_: Integers) -> Integers:
        return locals_ - self._search(self._local_starts, locals_)

    def changes(self, *, is_local: bool) -> tuple[list[int], list[int]]:
        """The seconds at which the periods after the first start, and each period's microseconds
        east of Greenwich."""
        return self._local_starts if is_local else self._starts, self._offsets.tolist()

    def meanings(self, abbreviation: str) -> set[Period]:
        return {each for each in self._distinct_periods if each.abbreviation == abbreviation}

    def meaning(self, abbreviation: str, instant: int) -> Period:
        """What the abbreviation last stood for by then, or else what it first stood for."""
        now = bisect_right(self._starts, self._fold(instant // SECOND))
        order = (*self.periods[now::-1], *self.periods[now:])
        return next((each for each in order if each.abbreviation == abbreviation), order[0])

    def _fold(self, second: int) -> int:
        start = self.repeats_from
        if start is None or (second < start and not self.always_repeats):
            return second
        return start + (second - start) % ERA

    def _search(self, starts: list[int], moments: Integers) -> Integers:
        if not starts:
            return self._offsets
        seconds = moments // SECOND
        if (start := self.repeats_from) is not None:
            folded = start + (seconds - start) % ERA
            seconds = folded if self.always_repeats else np.minimum(seconds, folded)
        return self._offsets[np.searchsorted(starts, seconds, side="right")]


@cache
def zone_names() -> Mapping[str, str]:
    """The names in the IANA database, by their lower case."""
    names = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names}


@lru_cache(maxsize=128)
def find_zone(name: str) -> Zone | None:
    """The zone with this IANA name, in any case, or this POSIX rule."""
    if known := zone_names().get(name.lower()):
        file = resources.files("tzdata").joinpath("zoneinfo", *known.split("/"))
        return Zone(known, read_tzif(file.read_bytes()))
    history = read_posix(name.upper())
    return Zone(name.upper(), history) if history else None


def require_zone(name: str) -> Zone:
    if zone := find_zone(name):
        return zone
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'time zone "{name}" not recognized')


def session_zone(settings: Settings) -> Zone:
    return require_zone(settings["timezone"])


def offset_text(offset: int) -> str:
    """Such as `+05` or `-03:30`, with minutes and seconds only where they are needed."""
    hours, minutes, seconds, _ = split_clock(abs(offset) * SECOND)
    text = f"{'-' if offset < 0 else '+'}{hours:02}"
    if minutes or seconds:
        text += f":{minutes:02}"
    return f"{text}:{seconds:02}" if seconds else text


def zone_setting(value: str) -> str:
    """Check a value for the TimeZone setting, and spell it as SHOW does.

    It is a zone's name, a POSIX rule, a number of hours east, or `interval '...'`.
    """
    offset = _fixed_offset(value)
    if offset is None:
        if zone := find_zone(value):
            return zone.name
    elif abs(offset) < _LONGEST_OFFSET:
        east = offset_text(offset)
        return f"<{east}>{'+' if offset < 0 else '-'}{east[1:]}"
    message = f'invalid value for parameter "TimeZone": "{value}"'
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _fixed_offset(value: str) -> int | None:
    if re.fullmatch(r"\s*[+-]?(\d{1,9}\.?\d*|\.\d+)", value):
        return int(float(value) * 3600)
    if match := re.fullmatch(r"interval\s*'([^']*)'", value, re.IGNORECASE):
        months, days, microseconds = read_interval(match[1])
        return None if months or days else toward_zero(microseconds, SECOND)[0]
    return None
