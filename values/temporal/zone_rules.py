"""Reading the two notations for a time zone's history: TZif files (RFC 8536) and POSIX rules.

The standard library's `zoneinfo` reads both, but it keeps the transitions to itself, and whole
columns are converted by searching them.
"""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from .gregorian import SECONDS_PER_DAY, month_length, to_days, weekday, year_start


class Period(NamedTuple):
    """What the clocks show between two transitions."""

    offset: int
    """Seconds east of Greenwich."""
    abbreviation: str
    is_daylight: bool = False


class ZoneTransition(NamedTuple):
    second: int
    period: Period


@dataclass(frozen=True, slots=True)
class Changeover:
    """A yearly date and a local time, such as `M3.2.0/2`."""

    date: str
    time: int

    def local_second(self, year: int) -> int:
        return self._day(year) * SECONDS_PER_DAY + self.time

    def _day(self, year: int) -> int:
        if self.date.startswith("M"):
            month, week, day = map(int, self.date[1:].split("."))
            first = to_days(year, month, 1)
            nth = (day - weekday(first)) % 7 + 7 * (week - 1)
            return first + (nth if nth < month_length(year, month) else nth - 7)
        if self.date.startswith("J"):
            day = int(self.date[1:])
            return to_days(year, 1, day) if day < 60 else to_days(year, 3, day - 59)
        return year_start(year) + int(self.date)


@dataclass(frozen=True, slots=True)
class DaylightRule:
    standard: Period
    daylight: Period
    start: Changeover
    end: Changeover

    def transitions(self, years: range) -> list[ZoneTransition]:
        yearly = (
            (self.start, self.standard, self.daylight),
            (self.end, self.daylight, self.standard),
        )
        found = [
            ZoneTransition(change.local_second(year) - before.offset, after)
            for year in years
            for change, before, after in yearly
        ]
        return sorted(found, key=lambda each: each.second)


@dataclass(frozen=True, slots=True)
class History:
    first: Period
    transitions: tuple[ZoneTransition, ...] = ()
    rule: DaylightRule | None = None
    """What holds after the last transition."""


_NAME = r"(<[^>]*>|[^\d,+<-]*)"
_OFFSET = r"([+-]?(?:16[0-7]|1[0-5]\d|0*\d?\d)(?::[0-5]?\d(?::[0-5]?\d)?)?)(?!\d)"
_CHANGEOVER = rf",(M(?:1[0-2]|[1-9])\.[1-5]\.[0-6]|J?\d{{1,3}})(?:/{_OFFSET})?"
_POSIX = re.compile(
    rf"{_NAME}{_OFFSET}(?:(?=[^\d,+:-]){_NAME}(?:{_OFFSET})?(?:{_CHANGEOVER}{_CHANGEOVER})?)?",
    re.ASCII,
)


def read_posix(text: str) -> History | None:
    """Read a rule such as `EST5EDT,M3.2.0,M11.1.0`, whose offsets count westward."""
    match = _POSIX.fullmatch(text)
    if match is None:
        return None
    name, offset, summer_name, summer_offset, start, start_time, end, end_time = match.groups()
    standard = Period(-_seconds(offset), name.strip("<>"))
    if not summer_name:
        return History(standard)
    east = -_seconds(summer_offset) if summer_offset else standard.offset + 3600
    rule = DaylightRule(
        standard,
        Period(east, summer_name.strip("<>"), is_daylight=True),
        Changeover(start or "M3.2.0", _seconds(start_time or "2")),
        Changeover(end or "M11.1.0", _seconds(end_time or "2")),
    )
    return History(standard, rule=rule)


def _seconds(clock: str) -> int:
    parts = clock.lstrip("+-").split(":")
    total = sum(int(part) * unit for part, unit in zip(parts, (3600, 60, 1), strict=False))
    return -total if clock.startswith("-") else total


_HEADER = struct.Struct(">20x6l")


def read_tzif(data: bytes) -> History:
    """Read the 64-bit block and the closing rule of a file of version 2 or later."""
    universal, standard, leaps, times, types, characters = _HEADER.unpack_from(data)
    at = _HEADER.size + 5 * times + 6 * types + characters + 8 * leaps + standard + universal
    *_, times, types, characters = _HEADER.unpack_from(data, at)
    block = struct.Struct(f">{times}q{times}s{6 * types}s{characters}s")
    *seconds, indexes, records, names = block.unpack_from(data, at + _HEADER.size)
    periods = [
        Period(offset, names[name : names.index(0, name)].decode(), is_daylight)
        for offset, is_daylight, name in struct.iter_unpack(">l?B", records)
    ]
    closing = read_posix(data.rsplit(b"\n", 2)[1].decode())
    transitions = map(ZoneTransition, seconds, (periods[index] for index in bytes(indexes)))
    return History(periods[0], tuple(transitions), closing.rule if closing else None)
