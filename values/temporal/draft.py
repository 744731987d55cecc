"""A date and time in the making: which field each number of the text fills."""

import re
from enum import IntFlag, auto

from .gregorian import DAY, SECOND, from_days, month_length, split_clock, to_days
from .ranges import INT32
from .refusals import Fault, Refusal, require
from .styles import Order
from .tokens import MONTH_NUMBERS, NOISE, Clock, read_fraction


class Part(IntFlag):
    """What a text may state only once."""

    NONE = 0
    YEAR = auto()
    MONTH = auto()
    DAY = auto()
    TIME = auto()
    ZONE = auto()
    DAYLIGHT = auto()
    WEEKDAY = auto()
    MERIDIEM = auto()
    ERA = auto()
    DATE = YEAR | MONTH | DAY


class Draft:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.seen = Part.NONE
        self.year = self.month = self.day = 0
        self.clock = Clock()
        self.before_christ = False
        self.afternoon = False
        self._month_is_named = False
        self._year_is_short = False
        self._day_counts_in_year = False
        self._known_day: int | None = None

    def claim(self, parts: Part) -> None:
        require(not self.seen & parts)
        self.seen |= parts

    def set_day(self, days: int) -> None:
        self.claim(Part.DATE)
        self._known_day = days
        self.year, self.month, self.day = from_days(days)

    def set_clock(self, clock: Clock) -> None:
        self.claim(Part.TIME)
        self.clock = clock

    def set_time(self, microseconds: int) -> None:
        self.set_clock(Clock(*split_clock(microseconds)))

    def name_month(self, month: int) -> None:
        """A number that was taken for the month turns out to be the day."""
        numbered = Part.MONTH in self.seen and not self._month_is_named
        if numbered and Part.DAY not in self.seen and 1 <= self.month <= 31:
            self.claim(Part.DAY)
            self.day = self.month
        else:
            self.claim(Part.MONTH)
        self.month, self._month_is_named = month, True

    def add_date(self, text: str) -> None:
        """A date in one token, such as `2024-03-01` or `1/mar/24`."""
        require(re.search(r"[a-z\d].?$", text))
        pieces: list[str] = re.findall(r"(\d+|[a-z]+).?", text)
        named = False
        for word in (piece for piece in pieces if piece.isalpha() and piece not in NOISE):
            require(word in MONTH_NUMBERS)
            self.claim(Part.MONTH)
            self.month, named = MONTH_NUMBERS[word], True
        for number in filter(str.isdigit, pieces):
            self._add_number(number, named)
        require(self.seen & ~Part.ZONE == Part.DATE)

    def add_number(self, text: str) -> None:
        self._add_number(text, self._month_is_named)

    def _add_number(self, text: str, month_is_named: bool) -> None:
        digits, point, decimals = text.partition(".")
        require(digits)
        value, known = int(digits), self.seen & Part.DATE
        require(value in INT32, Fault.FIELD)
        if known == Part.DATE or (point and len(digits) > 2):
            self.add_run(text)
            return
        if point:
            self.clock = Clock(microseconds=round(read_fraction(point + decimals) * SECOND))
        if known == Part.YEAR and len(text) == 3 and 1 <= value <= 366:
            self.claim(Part.MONTH | Part.DAY)
            self.month, self.day, self._day_counts_in_year = 1, value, True
        elif known == Part.YEAR | Part.MONTH and month_is_named and self._is_real_year(text):
            self.claim(Part.DAY)
            self.year, self.day, self._year_is_short = value, self.year, False
        else:
            self._fill(self._next_part(known, len(text), month_is_named), value, len(text))

    def _is_real_year(self, text: str) -> bool:
        """In `08 jan 1999` under YMD, the first number was not the year after all."""
        return self._year_is_short and len(text) >= 3

    def _next_part(self, known: Part, width: int, month_is_named: bool) -> Part:
        looks_like_year = width >= 3 or self.order is Order.YMD
        if not known:
            if looks_like_year:
                return Part.YEAR
            return Part.DAY if self.order is Order.DMY else Part.MONTH
        if known == Part.MONTH:
            return Part.YEAR if month_is_named and looks_like_year else Part.DAY
        require(known != Part.YEAR | Part.DAY)
        return Part.DATE ^ known if Part.MONTH in known else Part.MONTH

    def _fill(self, part: Part, value: int, width: int) -> None:
        self.claim(part)
        if part == Part.YEAR:
            self.year, self._year_is_short = value, width <= 2
        elif part == Part.MONTH:
            self.month = value
        else:
            self.day = value

    def add_run(self, text: str) -> None:
        """Fields run together: `20240301` while the date is incomplete, or else `123015`."""
        if Part.DATE in self.seen or len(text) < 6 or not text.isdigit():
            self.add_time_run(text)
            return
        self.claim(Part.DATE)
        self.year, self.month, self.day = int(text[:-4]), int(text[-4:-2]), int(text[-2:])
        self._year_is_short = len(text) == 6

    def add_time_run(self, text: str) -> None:
        match = re.fullmatch(r"(\d\d)(\d\d)(\d\d)?(\.\d*)?", text)
        if match is None:
            raise Refusal(Fault.FORMAT)
        fraction = round(read_fraction(match[4] or "") * SECOND)
        self.set_clock(Clock(int(match[1]), int(match[2]), int(match[3] or 0), fraction))

    def days(self) -> int | None:
        """The date, if it is complete. Whatever is there of it must be in range."""
        if self._known_day is not None:
            return self._known_day
        year = self._full_year() if Part.YEAR in self.seen else 0
        if self._day_counts_in_year:
            return to_days(year, 1, self.day)
        require(Part.MONTH not in self.seen or 1 <= self.month <= 12, Fault.MONTH_OR_DAY)
        require(Part.DAY not in self.seen or 1 <= self.day <= 31, Fault.MONTH_OR_DAY)
        if Part.DATE not in self.seen:
            return None
        require(self.day <= month_length(year, self.month), Fault.FIELD)
        return to_days(year, self.month, self.day)

    def _full_year(self) -> int:
        if self._year_is_short and not self.before_christ:
            return self.year + (2000 if self.year < 70 else 1900)
        require(self.year > 0, Fault.FIELD)
        return 1 - self.year if self.before_christ else self.year

    def time(self) -> int:
        if Part.MERIDIEM not in self.seen:
            return self.clock.length
        require(self.clock.hours <= 12, Fault.FIELD)
        return self.clock.length + (self.afternoon - (self.clock.hours == 12)) * DAY // 2
