"""Writes a moment or an interval by a template."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ...datum import Interval
from ...errors import SqlError, SqlState, unsupported
from .. import gregorian
from ..gregorian import DAY, HOUR, JULIAN_EPOCH, MINUTE, MONTHS, SECOND, WEEKDAYS, toward_zero
from ..zone_rules import Period
from .pieces import ROMAN_MONTHS, TemplateField, TemplateText

FRACTION_DIGITS = {"MS": 3, "US": 6, **{f"FF{digits}": digits for digits in range(1, 7)}}
ZONE_FIELDS = frozenset(("TZ", "TZH", "TZM", "OF"))

_NEEDS_A_DATE = frozenset(("BC", "B.C.", "MONTH", "MON", "DAY", "DY", "D", "ID", *ZONE_FIELDS))
_NO_ZONE = Period(0, "")
_LONGEST_NAME = 9


@dataclass(frozen=True, slots=True)
class Fields:
    """A value taken apart. Those of an interval can be negative, and its hours are unbounded."""

    year: int
    month: int
    day: int
    time: int
    period: Period = _NO_ZONE
    is_interval: bool = False

    @classmethod
    def of_local(cls, local: int, period: Period = _NO_ZONE) -> Self:
        return cls(*gregorian.from_days(local // DAY), local % DAY, period)

    @classmethod
    def of_interval(cls, value: Interval) -> Self:
        return cls(*toward_zero(value.months, 12), value.days, value.microseconds, is_interval=True)

    @property
    def days(self) -> int:
        return gregorian.to_days(self.year, self.month, self.day)

    @property
    def hour(self) -> int:
        return toward_zero(self.time, HOUR)[0]

    @property
    def day_of_year(self) -> int:
        if self.is_interval:
            return (self.year * 12 + self.month) * 30 + self.day
        return gregorian.day_of_year(self.days)

    @property
    def century(self) -> int:
        if self.is_interval:
            return toward_zero(self.year, 100)[0]
        return (self.year + 99) // 100 if self.year > 0 else -(-self.year // 100) - 1

    def shown_year(self, name: str) -> int:
        year = gregorian.iso_year(self.days) if name.startswith("I") else self.year
        return year if self.is_interval or year > 0 else 1 - year


def write(pieces: Iterable[TemplateField | TemplateText], value: Fields) -> str:
    return "".join(
        [
            each.character if isinstance(each, TemplateText) else _field(each, value)
            for each in pieces
        ]
    )


def _field(field: TemplateField, value: Fields) -> str:
    if value.is_interval and field.name in _NEEDS_A_DATE:
        raise SqlError(
            SqlState.INVALID_DATETIME_FORMAT,
            "invalid format specification for an interval value",
            hint="Intervals are not tied to specific calendar dates.",
        )
    if value.is_interval and (field.name == "J" or field.name.startswith("I")):
        raise unsupported(f"the field {field.spelling} for an interval")
    if field.name in _WORDS:
        return _in_case_of(field.spelling, _WORDS[field.name](value, field.unpadded))
    number = _number(field, value)
    if field.ordinal is None or not number:
        return number
    endings = {} if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return number + _in_case_of(field.ordinal, endings.get(number[-1], "th"))


def _number(field: TemplateField, value: Fields) -> str:
    name = field.name
    if digits := FRACTION_DIGITS.get(name):
        fraction = toward_zero(toward_zero(value.time, SECOND)[1], 10 ** (6 - digits))[0]
        return f"{fraction:0{digits}}"
    if name == "Y,YYY":
        thousands, rest = toward_zero(value.shown_year(name), 1000)
        return f"{thousands},{rest:03}"
    if name == "Q" and not value.month:
        return ""
    if name in _NUMBERS:
        width, compute = _NUMBERS[name]
        number = compute(value)
    else:
        width, number = len(name), value.shown_year(name)
        number = number if width == 4 else toward_zero(number, 10**width)[1]
    if field.unpadded:
        return str(number)
    # The fields that count days and weeks give their sign no room of its own.
    signed = (value.hour if name == "HH12" else number) < 0 and name not in ("DD", "DDD", "WW")
    return f"{number:0{width + signed}}"


def _in_case_of(spelling: str, word: str) -> str:
    return word.upper() if spelling.isupper() else word.lower() if spelling.islower() else word


def _padded(word: str, unpadded: bool, width: int = _LONGEST_NAME) -> str:
    return word if unpadded else word.ljust(width)


def _roman_month(value: Fields, unpadded: bool) -> str:
    if not value.month and not value.year:
        return ""
    month = value.month or (12 if value.year >= 0 else 1)
    return _padded(ROMAN_MONTHS[month - 1 if month > 0 else month], unpadded, 4)


def _offset_hours(value: Fields, unpadded: bool = False) -> str:
    offset = value.period.offset
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:0{1 if unpadded else 2}}"


def _offset_minutes(value: Fields) -> str:
    return f"{abs(value.period.offset) % 3600 // 60:02}"


def _offset(value: Fields, unpadded: bool) -> str:
    minutes = f":{_offset_minutes(value)}" if value.period.offset % 3600 else ""
    return _offset_hours(value, unpadded) + minutes


def _is_afternoon(value: Fields) -> bool:
    return toward_zero(value.hour, 24)[1] >= 12


def _iso_day_of_year(days: int) -> int:
    return days - gregorian.iso_year_start(gregorian.iso_year(days)) + 1


_WORDS: Mapping[str, Callable[[Fields, bool], str]] = {
    "BC": lambda it, _: "AD" if it.year > 0 else "BC",
    "B.C.": lambda it, _: "A.D." if it.year > 0 else "B.C.",
    "PM": lambda it, _: "PM" if _is_afternoon(it) else "AM",
    "P.M.": lambda it, _: "P.M." if _is_afternoon(it) else "A.M.",
    "MONTH": lambda it, unpadded: _padded(MONTHS[it.month - 1], unpadded),
    "MON": lambda it, _: MONTHS[it.month - 1][:3],
    "DAY": lambda it, unpadded: _padded(WEEKDAYS[gregorian.weekday(it.days)], unpadded),
    "DY": lambda it, _: WEEKDAYS[gregorian.weekday(it.days)][:3],
    "RM": _roman_month,
    "TZ": lambda it, _: it.period.abbreviation,
    "TZH": lambda it, _: _offset_hours(it),
    "TZM": lambda it, _: _offset_minutes(it),
    "OF": _offset,
    "FX": lambda _, __: "",
}

_NUMBERS: Mapping[str, tuple[int, Callable[[Fields], int]]] = {
    "HH24": (2, lambda it: it.hour),
    "HH12": (2, lambda it: toward_zero(it.hour, 12)[1] or 12),
    "MI": (2, lambda it: toward_zero(toward_zero(it.time, HOUR)[1], MINUTE)[0]),
    "SS": (2, lambda it: toward_zero(toward_zero(it.time, MINUTE)[1], SECOND)[0]),
    "SSSS": (1, lambda it: toward_zero(it.time, SECOND)[0]),
    "MM": (2, lambda it: it.month),
    "DD": (2, lambda it: it.day),
    "DDD": (3, lambda it: it.day_of_year),
    "IDDD": (3, lambda it: _iso_day_of_year(it.days)),
    "D": (1, lambda it: gregorian.weekday(it.days) + 1),
    "ID": (1, lambda it: gregorian.weekday(it.days) or 7),
    "W": (1, lambda it: toward_zero(it.day - 1, 7)[0] + 1),
    "WW": (2, lambda it: toward_zero(it.day_of_year - 1, 7)[0] + 1),
    "IW": (2, lambda it: gregorian.iso_week(it.days)),
    "Q": (1, lambda it: toward_zero(it.month - 1, 3)[0] + 1),
    "CC": (2, lambda it: it.century),
    "J": (1, lambda it: it.days + JULIAN_EPOCH),
}
"""Each field's least number of digits, and its value. The years are not here."""
