"""Reads a text by a template, as forgivingly as PostgreSQL does, and makes a moment of it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto

from ...errors import SqlError, SqlState
from .. import gregorian
from ..abbreviations import Abbreviation, find_abbreviation
from ..errors import Fault, Refusal
from ..gregorian import JULIAN_EPOCH, MONTHS, SECOND, WEEKDAYS, from_days, to_days, toward_zero
from ..ranges import INT32
from ..zone_rules import Period
from ..zones import Zone
from .pieces import ROMAN_MONTHS, TemplateField, TemplateText
from .writing import FRACTION_DIGITS

_ISO_FIELDS = frozenset(("IYYY", "IYY", "IY", "I", "IW", "ID", "IDDD"))
_GREGORIAN_FIELDS = frozenset(
    ("Y,YYY", "YYYY", "YYY", "YY", "Y", "MONTH", "MON", "MM", "RM", "WW", "W", "DDD", "DD", "D")
)
_SECOND_OF_TWO = 2


class DatePart(Enum):
    ERA = auto()
    CENTURY = auto()
    YEAR = auto()
    MONTH = auto()
    WEEK = auto()
    WEEK_OF_MONTH = auto()
    JULIAN_DAY = auto()
    DAY_OF_YEAR = auto()
    DAY = auto()
    WEEKDAY = auto()
    """From 1 for Sunday."""
    HALF_OF_DAY = auto()
    HOUR = auto()
    MINUTE = auto()
    SECOND = auto()
    SECOND_OF_DAY = auto()
    MILLISECOND = auto()
    MICROSECOND = auto()
    OFFSET_HOURS = auto()
    OFFSET_MINUTES = auto()


def bad_format(message: str, detail: str | None = None) -> SqlError:
    return SqlError(SqlState.INVALID_DATETIME_FORMAT, message, detail=detail)


class ParsedFields:
    """As in PostgreSQL, a field that is 0 counts as one that is not there."""

    def __init__(self, text: str) -> None:
        self.twelve_hours = False
        self.year_digits = 0
        self.precision: int | None = None
        self.offset_sign = 0
        self.abbreviation: Period | Abbreviation | None = None
        self._text = text
        self._slots: defaultdict[DatePart, int] = defaultdict(int)
        self._is_iso: bool | None = None

    def set(
        self, slot: DatePart, value: int, field: TemplateField, *, written: int | None = None
    ) -> None:
        """As in PostgreSQL, a repeated field is compared as `written`, before any adjustment."""
        if self._slots[slot] not in (0, value if written is None else written):
            raise bad_format(
                f'conflicting values for "{field.spelling}" field in formatting string',
                "This value contradicts a previous setting for the same field type.",
            )
        self._slots[slot] = value

    def use_calendar_of(self, name: str) -> None:
        if name in _ISO_FIELDS or name in _GREGORIAN_FIELDS:
            if self._is_iso not in (None, name in _ISO_FIELDS):
                detail = "Gregorian and ISO week date fields cannot be mixed in one template."
                raise bad_format("invalid combination of date conventions", detail)
            self._is_iso = name in _ISO_FIELDS

    def date_and_time(self) -> tuple[int, int]:
        hour, minute, second = self._clock()
        days = self._days()
        fraction = self._slots[DatePart.MILLISECOND] * 1000 + self._slots[DatePart.MICROSECOND]
        self._require(0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60)
        self._require(0 <= fraction < SECOND)
        hours, minutes = self._slots[DatePart.OFFSET_HOURS], self._slots[DatePart.OFFSET_MINUTES]
        self._require(0 <= hours < 16 and 0 <= minutes < 60, Fault.DISPLACEMENT)
        return days, ((hour * 60 + minute) * 60 + second) * SECOND + fraction

    def instant(self, local: int, session: Zone) -> int:
        if self.offset_sign:
            minutes = self._slots[DatePart.OFFSET_HOURS] * 60 + self._slots[DatePart.OFFSET_MINUTES]
            return local - self.offset_sign * minutes * 60 * SECOND
        if isinstance(self.abbreviation, Period):
            return local - self.abbreviation.offset * SECOND
        return (self.abbreviation or session).to_instant(local)

    def _clock(self) -> tuple[int, int, int]:
        slots = self._slots
        hour, rest = toward_zero(slots[DatePart.SECOND_OF_DAY], 3600)
        minute, second = toward_zero(rest, 60)
        hour = slots[DatePart.HOUR] or hour
        minute, second = slots[DatePart.MINUTE] or minute, slots[DatePart.SECOND] or second
        if self.twelve_hours or slots[DatePart.HALF_OF_DAY]:
            if not 1 <= hour <= 12:
                raise bad_format(f'hour "{hour}" is invalid for the 12-hour clock')
            hour = hour % 12 + (12 if slots[DatePart.HALF_OF_DAY] == _SECOND_OF_TWO else 0)
        return hour, minute, second

    def _year(self) -> int | None:
        sign = -1 if self._slots[DatePart.ERA] == _SECOND_OF_TWO else 1
        year, century = self._slots[DatePart.YEAR], self._slots[DatePart.CENTURY] * sign
        if century and (not year or self.year_digits <= 2):
            in_century = (toward_zero(year, 100)[1] or 100) if year else 1 if century > 0 else 100
            if century > 0:
                return (century - 1) * 100 + in_century
            return (century + 1) * 100 - in_century + 1
        return year * sign + (year * sign < 0) if year else None

    def _days(self) -> int:
        slots, year = self._slots, self._year()
        month, day, day_of_year = 1, 1, slots[DatePart.DAY_OF_YEAR]
        if slots[DatePart.JULIAN_DAY]:
            year, month, day = from_days(slots[DatePart.JULIAN_DAY] - JULIAN_EPOCH)
        if (week := slots[DatePart.WEEK]) and self._is_iso:
            since_monday = (slots[DatePart.WEEKDAY] - 2) % 7 if slots[DatePart.WEEKDAY] else 0
            monday = gregorian.iso_year_start(year or 0) + (week - 1) * 7
            year, month, day = from_days(monday + since_monday)
        elif week:
            day_of_year = (week - 1) * 7 + 1
        week_of_month = slots[DatePart.WEEK_OF_MONTH]
        day = (week_of_month - 1) * 7 + 1 if week_of_month else slots[DatePart.DAY] or day
        month = slots[DatePart.MONTH] or month
        if day_of_year and (month <= 1 or day <= 1):
            year, month, day = self._by_day_of_year(year or 0, month, day, day_of_year)
        self._require(1 <= month <= 12 and 1 <= day <= 31)
        if year is not None and (slots[DatePart.MONTH] or day_of_year):
            self._require(day <= gregorian.month_length(year, month))
        return to_days(year or 0, month, day)

    def _by_day_of_year(self, year: int, month: int, day: int, number: int) -> tuple[int, int, int]:
        if not year and self._slots[DatePart.ERA] != _SECOND_OF_TWO:
            raise bad_format("cannot calculate day of year without year information")
        if self._is_iso:
            return from_days(gregorian.iso_year_start(year) + number - 1)
        found_year, found_month, found_day = from_days(gregorian.year_start(year) + number - 1)
        self._require(found_year == year)
        return year, month if month > 1 else found_month, day if day > 1 else found_day

    def _require(self, condition: bool, fault: Fault = Fault.FIELD) -> None:
        if not condition:
            raise Refusal(fault).error("timestamp", self._text)


_SPACES = " \t\n\r\f\v"
_INTEGER = re.compile(r"\s*[+-]?\d{1,100}", re.ASCII)
_GROUPED_YEAR = re.compile(r"\s*([+-]?\d{1,100}),\s*(\d{1,3}|[+-]\d\d?)", re.ASCII)
_LONGEST_ABBREVIATION = 10

_NUMBERS = {
    "HH24": (DatePart.HOUR, 2),
    "HH12": (DatePart.HOUR, 2),
    "MI": (DatePart.MINUTE, 2),
    "SS": (DatePart.SECOND, 2),
    "SSSS": (DatePart.SECOND_OF_DAY, 4),
    "MM": (DatePart.MONTH, 2),
    "DD": (DatePart.DAY, 2),
    "DDD": (DatePart.DAY_OF_YEAR, 3),
    "IDDD": (DatePart.DAY_OF_YEAR, 3),
    "D": (DatePart.WEEKDAY, 1),
    "W": (DatePart.WEEK_OF_MONTH, 1),
    "WW": (DatePart.WEEK, 2),
    "IW": (DatePart.WEEK, 2),
    "CC": (DatePart.CENTURY, 2),
    "J": (DatePart.JULIAN_DAY, 1),
    "TZM": (DatePart.OFFSET_MINUTES, 2),
}
"""Where each plain number goes, and its digits when no separator follows it."""

_NAMES = {
    "MONTH": (DatePart.MONTH, MONTHS),
    "MON": (DatePart.MONTH, tuple(each[:3] for each in MONTHS)),
    "RM": (DatePart.MONTH, ROMAN_MONTHS),
    "DAY": (DatePart.WEEKDAY, WEEKDAYS),
    "DY": (DatePart.WEEKDAY, tuple(each[:3] for each in WEEKDAYS)),
    "PM": (DatePart.HALF_OF_DAY, ("AM", "PM")),
    "P.M.": (DatePart.HALF_OF_DAY, ("A.M.", "P.M.")),
    "BC": (DatePart.ERA, ("AD", "BC")),
    "B.C.": (DatePart.ERA, ("A.D.", "B.C.")),
}
_NOT_DIGITS = frozenset((*_NAMES, "FX", "TZ", "TZH", "OF"))


def read(text: str, pieces: Sequence[TemplateField | TemplateText], zone: Zone) -> ParsedFields:
    """Whatever is left over of either the text or the template is ignored."""
    reader = _Reader(text, zone)
    for index, piece in enumerate(pieces):
        if reader.at >= len(text):
            break
        following = pieces[index + 1] if index + 1 < len(pieces) else None
        if isinstance(piece, TemplateField):
            reader.field(piece, following)
        else:
            reader.between(piece, is_first=index == 0)
    return reader.findings


def read_exactly(
    text: str, pieces: Sequence[TemplateField | TemplateText], zone: Zone
) -> ParsedFields:
    """As the SQL standard has it: each character must match, and only spaces may be left over."""
    reader = _Reader(text, zone, exact=True)
    for piece, following in zip(pieces, (*pieces[1:], None), strict=False):
        if reader.at >= len(text):
            raise bad_format("input string is too short for datetime format")
        if isinstance(piece, TemplateField):
            reader.field(piece, following)
        elif text[reader.at] == piece.character:
            reader.at += 1
        else:
            raise bad_format(f'unmatched format character "{piece.character}"')
    if text[reader.at :].strip(_SPACES):
        raise bad_format("trailing characters remain in input string after datetime format")
    return reader.findings


class _Reader:
    def __init__(self, text: str, zone: Zone, *, exact: bool = False) -> None:
        self.findings = ParsedFields(text)
        self.at = 0
        self._text = text
        self._zone = zone
        self._exact = exact
        """FX was seen, so each character of the template takes exactly one of the text."""
        self._surplus = 0
        """How many more spaces and separators were skipped than the template has."""

    def between(self, piece: TemplateText, *, is_first: bool) -> None:
        if is_first:
            self._skip_spaces()
        if self._exact:
            self.at += 1
        elif not piece.quoted and _separates(piece.character):
            if _separates(self._peek()):
                self.at += 1
            else:
                self._surplus -= 1
        elif self._surplus > 0:
            self._surplus -= 1
        else:
            self.at += 1

    def field(self, field: TemplateField, following: TemplateField | TemplateText | None) -> None:
        self._exact |= field.name == "FX"
        self._skip_spaces()
        self.findings.use_calendar_of(field.name)
        if field.name in _NAMES:
            slot, names = _NAMES[field.name]
            number = self._name(field, names)
            self.findings.set(slot, number, field, written=number - (slot is DatePart.WEEKDAY))
        elif field.name in ("TZ", "TZH", "OF"):
            self._offset(field, following)
        elif field.name != "FX":
            self._numeric(field, following)
            self.at += 2 if field.ordinal and field.name != "TZM" else 0
        if not self._exact:
            self._surplus = 0
            self._skip_spaces()

    def _numeric(
        self, field: TemplateField, following: TemplateField | TemplateText | None
    ) -> None:
        name, findings = field.name, self.findings
        if name in _NUMBERS:
            slot, width = _NUMBERS[name]
            findings.set(slot, self._integer(field, following, width)[0], field)
            findings.twelve_hours |= name == "HH12"
            findings.offset_sign = findings.offset_sign or int(name == "TZM")
        elif name in FRACTION_DIGITS:
            number, length = self._integer(field, following, FRACTION_DIGITS[name])
            slot, digits = (DatePart.MILLISECOND, 3) if name == "MS" else (DatePart.MICROSECOND, 6)
            findings.set(slot, number * 10 ** max(digits - length, 0), field, written=number)
            if name.startswith("FF"):
                findings.precision = FRACTION_DIGITS[name]
        elif name == "ID":
            day = self._integer(field, following, 1)[0]
            findings.set(DatePart.WEEKDAY, day + 1 if day < 7 else 1, field, written=day)
        elif name == "Q":
            # A quarter does not say which of its days is meant.
            self._integer(field, following, 1)
        else:
            written, year = self._year(field, following)
            findings.set(DatePart.YEAR, year, field, written=written)
            findings.year_digits = min(len(name), 4)

    def _year(
        self, field: TemplateField, following: TemplateField | TemplateText | None
    ) -> tuple[int, int]:
        """The number that is written, and the year that it means."""
        if field.name == "Y,YYY":
            found = _GROUPED_YEAR.match(self._text, self.at)
            if found is None:
                raise self._invalid(field, self._text[self.at :])
            self.at = found.end()
            year = _in_range(int(found[1]) * 1000 + int(found[2]), field)
            return year, year
        year, length = self._integer(field, following, len(field.name))
        if len(field.name) == 4 or length >= 4 or year >= 1000:
            return year, year
        # A year without its first digits is the one nearest to 2020.
        missing = 2000 if year < 70 else 1900 if year < 100 else 2000 if year < 520 else 1000
        return year, year + missing

    def _integer(
        self, field: TemplateField, following: TemplateField | TemplateText | None, width: int
    ) -> tuple[int, int]:
        """The number, and how many characters it took."""
        start = self.at
        while self._peek() and self._peek() in _SPACES:
            self.at += 1
        is_open = field.unpadded or field.ordinal or not _starts_with_digit(following)
        window = self._text[self.at : self.at + width]
        if not is_open and len(window) < width:
            raise bad_format(
                f'source string too short for "{field.spelling}" formatting field',
                f"Field requires {width} characters, but only {len(window)} remain.",
            )
        found = _INTEGER.match(self._text, self.at, len(self._text) if is_open else self.at + width)
        if found is None or (not is_open and found[0] != window):
            raise self._invalid(field, window, "Value must be an integer.")
        self.at = found.end()
        return _in_range(int(found[0]), field), self.at - start

    def _name(self, field: TemplateField, names: Sequence[str]) -> int:
        """Which of the names comes next, counted from 1. Of I, II and III the longest wins."""
        for name in sorted(names, key=len, reverse=True):
            if self._text[self.at : self.at + len(name)].lower() == name.lower():
                self.at += len(name)
                return names.index(name) + 1
        word = re.split(r"\s", self._text[self.at :], maxsplit=1)[0]
        raise self._invalid(field, word, "The value is none of those that the field allows.")

    def _offset(self, field: TemplateField, following: TemplateField | TemplateText | None) -> None:
        if field.name == "TZ" and self._peek().isalpha():
            self._abbreviation(field)
            return
        if self._peek() in ("+", "-", " "):
            self.findings.offset_sign = -1 if self._peek() == "-" else 1
            self.at += 1
        else:
            # The minus may have been taken for a separator.
            was_minus = self._surplus > 0 and self._text[self.at - 1] == "-"
            self.findings.offset_sign = -1 if was_minus else 1
        self.findings.set(DatePart.OFFSET_HOURS, self._integer(field, following, 2)[0], field)
        if field.name != "TZH" and self._peek() == ":":
            self.at += 1
            self.findings.set(DatePart.OFFSET_MINUTES, self._integer(field, following, 2)[0], field)

    def _abbreviation(self, field: TemplateField) -> None:
        for length in range(min(_LONGEST_ABBREVIATION, len(self._text) - self.at), 0, -1):
            if found := find_abbreviation(self._text[self.at : self.at + length], self._zone):
                self.findings.abbreviation, self.findings.offset_sign = found, 0
                self.at += length
                return
        detail = "Time zone abbreviation is not recognized."
        raise self._invalid(field, self._text[self.at :], detail)

    def _peek(self) -> str:
        return self._text[self.at : self.at + 1]

    def _skip_spaces(self) -> None:
        while not self._exact and self._peek() and self._peek() in _SPACES:
            self.at += 1
            self._surplus += 1

    def _invalid(self, field: TemplateField, text: str, detail: str | None = None) -> SqlError:
        return bad_format(f'invalid value "{text}" for "{field.spelling}"', detail)


def _separates(character: str) -> bool:
    is_symbol = " " < character < "\x7f" and not character.isalnum()
    return is_symbol or (character != "" and character in _SPACES)


def _starts_with_digit(piece: TemplateField | TemplateText | None) -> bool:
    if isinstance(piece, TemplateField):
        return piece.name not in _NOT_DIGITS
    return piece is not None and piece.character in "0123456789"


def _in_range(number: int, field: TemplateField) -> int:
    if number not in INT32:
        message = f'value for "{field.spelling}" in source string is out of range'
        raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, message)
    return number
