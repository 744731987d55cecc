"""The fields that a template found in a text, and the moment that they add up to."""

from collections import defaultdict
from enum import Enum, auto

from ...errors import SqlError, SqlState
from .. import gregorian
from ..abbreviations import Abbreviation
from ..gregorian import JULIAN_EPOCH, SECOND, from_days, to_days, toward_zero
from ..refusals import Fault, Refusal
from ..zone_rules import Period
from ..zones import Zone
from .pieces import Field

_ISO_FIELDS = frozenset(("IYYY", "IYY", "IY", "I", "IW", "ID", "IDDD"))
_GREGORIAN_FIELDS = frozenset(
    ("Y,YYY", "YYYY", "YYY", "YY", "Y", "MONTH", "MON", "MM", "RM", "WW", "W", "DDD", "DD", "D")
)
_SECOND_OF_TWO = 2


class Slot(Enum):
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


class Findings:
    """As in PostgreSQL, a field that is 0 counts as one that is not there."""

    def __init__(self, text: str) -> None:
        self.twelve_hours = False
        self.year_digits = 0
        self.precision: int | None = None
        self.offset_sign = 0
        self.abbreviation: Period | Abbreviation | None = None
        self._text = text
        self._slots: defaultdict[Slot, int] = defaultdict(int)
        self._is_iso: bool | None = None

    def set(self, slot: Slot, value: int, field: Field, *, written: int | None = None) -> None:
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
        fraction = self._slots[Slot.MILLISECOND] * 1000 + self._slots[Slot.MICROSECOND]
        self._require(0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60)
        self._require(0 <= fraction < SECOND)
        hours, minutes = self._slots[Slot.OFFSET_HOURS], self._slots[Slot.OFFSET_MINUTES]
        self._require(0 <= hours < 16 and 0 <= minutes < 60, Fault.DISPLACEMENT)
        return days, ((hour * 60 + minute) * 60 + second) * SECOND + fraction

    def instant(self, local: int, session: Zone) -> int:
        if self.offset_sign:
            minutes = self._slots[Slot.OFFSET_HOURS] * 60 + self._slots[Slot.OFFSET_MINUTES]
            return local - self.offset_sign * minutes * 60 * SECOND
        if isinstance(self.abbreviation, Period):
            return local - self.abbreviation.offset * SECOND
        return (self.abbreviation or session).to_instant(local)

    def _clock(self) -> tuple[int, int, int]:
        slots = self._slots
        hour, rest = toward_zero(slots[Slot.SECOND_OF_DAY], 3600)
        minute, second = toward_zero(rest, 60)
        hour = slots[Slot.HOUR] or hour
        minute, second = slots[Slot.MINUTE] or minute, slots[Slot.SECOND] or second
        if self.twelve_hours or slots[Slot.HALF_OF_DAY]:
            if not 1 <= hour <= 12:
                raise bad_format(f'hour "{hour}" is invalid for the 12-hour clock')
            hour = hour % 12 + (12 if slots[Slot.HALF_OF_DAY] == _SECOND_OF_TWO else 0)
        return hour, minute, second

    def _year(self) -> int | None:
        sign = -1 if self._slots[Slot.ERA] == _SECOND_OF_TWO else 1
        year, century = self._slots[Slot.YEAR], self._slots[Slot.CENTURY] * sign
        if century and (not year or self.year_digits <= 2):
            in_century = (toward_zero(year, 100)[1] or 100) if year else 1 if century > 0 else 100
            if century > 0:
                return (century - 1) * 100 + in_century
            return (century + 1) * 100 - in_century + 1
        return year * sign + (year * sign < 0) if year else None

    def _days(self) -> int:
        slots, year = self._slots, self._year()
        month, day, day_of_year = 1, 1, slots[Slot.DAY_OF_YEAR]
        if slots[Slot.JULIAN_DAY]:
            year, month, day = from_days(slots[Slot.JULIAN_DAY] - JULIAN_EPOCH)
        if (week := slots[Slot.WEEK]) and self._is_iso:
            since_monday = (slots[Slot.WEEKDAY] - 2) % 7 if slots[Slot.WEEKDAY] else 0
            monday = gregorian.iso_year_start(year or 0) + (week - 1) * 7
            year, month, day = from_days(monday + since_monday)
        elif week:
            day_of_year = (week - 1) * 7 + 1
        week_of_month = slots[Slot.WEEK_OF_MONTH]
        day = (week_of_month - 1) * 7 + 1 if week_of_month else slots[Slot.DAY] or day
        month = slots[Slot.MONTH] or month
        if day_of_year and (month <= 1 or day <= 1):
            year, month, day = self._by_day_of_year(year or 0, month, day, day_of_year)
        self._require(1 <= month <= 12 and 1 <= day <= 31)
        if year is not None and (slots[Slot.MONTH] or day_of_year):
            self._require(day <= gregorian.month_length(year, month))
        return to_days(year or 0, month, day)

    def _by_day_of_year(self, year: int, month: int, day: int, number: int) -> tuple[int, int, int]:
        if not year and self._slots[Slot.ERA] != _SECOND_OF_TWO:
            raise bad_format("cannot calculate day of year without year information")
        if self._is_iso:
            return from_days(gregorian.iso_year_start(year) + number - 1)
        found_year, found_month, found_day = from_days(gregorian.year_start(year) + number - 1)
        self._require(found_year == year)
        return year, month if month > 1 else found_month, day if day > 1 else found_day

    def _require(self, condition: bool, fault: Fault = Fault.FIELD) -> None:
        if not condition:
            raise Refusal(fault).error("timestamp", self._text)
