"""Reading dates, times and timestamps in all the forms that PostgreSQL accepts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from enum import IntFlag, auto
from typing import NamedTuple

from ..environment import Environment
from .abbreviations import Abbreviation, find_abbreviation, read_offset
from .errors import Fault, Refusal, require
from .gregorian import (
    DAY,
    HOUR,
    JULIAN_EPOCH,
    MINUTE,
    SECOND,
    from_days,
    month_length,
    split_clock,
    to_days,
)
from .ranges import INT32
from .styles import DateOrder, date_style
from .tokens import (
    JULIAN_NAMES,
    MONTH_NUMBERS,
    NOISE,
    WEEKDAY_NAMES,
    Clock,
    MomentToken,
    TokenKind,
    read_clock,
    read_fraction,
    tokenize,
)
from .zone_rules import Period
from .zoned_times import ZonedTime
from .zones import Zone, find_zone, require_zone, session_zone


class MomentPart(IntFlag):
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
    def __init__(self, order: DateOrder) -> None:
        self.order = order
        self.seen = MomentPart.NONE
        self.year = self.month = self.day = 0
        self.clock = Clock()
        self.before_christ = False
        self.afternoon = False
        self._month_is_named = False
        self._year_is_short = False
        self._day_counts_in_year = False
        self._known_day: int | None = None

    def claim(self, parts: MomentPart) -> None:
        require(not self.seen & parts)
        self.seen |= parts

    def set_day(self, days: int) -> None:
        self.claim(MomentPart.DATE)
        self._known_day = days
        self.year, self.month, self.day = from_days(days)

    def set_clock(self, clock: Clock) -> None:
        self.claim(MomentPart.TIME)
        self.clock = clock

    def set_time(self, microseconds: int) -> None:
        self.set_clock(Clock(*split_clock(microseconds)))

    def name_month(self, month: int) -> None:
        """A number that was taken for the month turns out to be the day."""
        numbered = MomentPart.MONTH in self.seen and not self._month_is_named
        if numbered and MomentPart.DAY not in self.seen and 1 <= self.month <= 31:
            self.claim(MomentPart.DAY)
            self.day = self.month
        else:
            self.claim(MomentPart.MONTH)
        self.month, self._month_is_named = month, True

    def add_date(self, text: str) -> None:
        """A date in one token, such as `2024-03-01` or `1/mar/24`."""
        require(re.search(r"[a-z\d].?$", text))
        pieces: list[str] = re.findall(r"(\d+|[a-z]+).?", text)
        named = False
        for word in (piece for piece in pieces if piece.isalpha() and piece not in NOISE):
            require(word in MONTH_NUMBERS)
            self.claim(MomentPart.MONTH)
            self.month, named = MONTH_NUMBERS[word], True
        for number in filter(str.isdigit, pieces):
            self._add_number(number, named)
        require(self.seen & ~MomentPart.ZONE == MomentPart.DATE)

    def add_number(self, text: str) -> None:
        self._add_number(text, self._month_is_named)

    def _add_number(self, text: str, month_is_named: bool) -> None:
        digits, point, decimals = text.partition(".")
        require(digits)
        value, known = int(digits), self.seen & MomentPart.DATE
        require(value in INT32, Fault.FIELD)
        if known == MomentPart.DATE or (point and len(digits) > 2):
            self.add_run(text)
            return
        if point:
            self.clock = Clock(microseconds=round(read_fraction(point + decimals) * SECOND))
        if known == MomentPart.YEAR and len(text) == 3 and 1 <= value <= 366:
            self.claim(MomentPart.MONTH | MomentPart.DAY)
            self.month, self.day, self._day_counts_in_year = 1, value, True
        elif (
            known == MomentPart.YEAR | MomentPart.MONTH
            and month_is_named
            and self._is_real_year(text)
        ):
            self.claim(MomentPart.DAY)
            self.year, self.day, self._year_is_short = value, self.year, False
        else:
            self._fill(self._next_part(known, len(text), month_is_named), value, len(text))

    def _is_real_year(self, text: str) -> bool:
        """In `08 jan 1999` under YMD, the first number was not the year after all."""
        return self._year_is_short and len(text) >= 3

    def _next_part(self, known: MomentPart, width: int, month_is_named: bool) -> MomentPart:
        looks_like_year = width >= 3 or self.order is DateOrder.YMD
        if not known:
            if looks_like_year:
                return MomentPart.YEAR
            return MomentPart.DAY if self.order is DateOrder.DMY else MomentPart.MONTH
        if known == MomentPart.MONTH:
            return MomentPart.YEAR if month_is_named and looks_like_year else MomentPart.DAY
        require(known != MomentPart.YEAR | MomentPart.DAY)
        return MomentPart.DATE ^ known if MomentPart.MONTH in known else MomentPart.MONTH

    def _fill(self, part: MomentPart, value: int, width: int) -> None:
        self.claim(part)
        if part == MomentPart.YEAR:
            self.year, self._year_is_short = value, width <= 2
        elif part == MomentPart.MONTH:
            self.month = value
        else:
            self.day = value

    def add_run(self, text: str) -> None:
        """Fields run together: `20240301` while the date is incomplete, or else `123015`."""
        if MomentPart.DATE in self.seen or len(text) < 6 or not text.isdigit():
            self.add_time_run(text)
            return
        self.claim(MomentPart.DATE)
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
        year = self._full_year() if MomentPart.YEAR in self.seen else 0
        if self._day_counts_in_year:
            return to_days(year, 1, self.day)
        require(MomentPart.MONTH not in self.seen or 1 <= self.month <= 12, Fault.MONTH_OR_DAY)
        require(MomentPart.DAY not in self.seen or 1 <= self.day <= 31, Fault.MONTH_OR_DAY)
        if MomentPart.DATE not in self.seen:
            return None
        require(self.day <= month_length(year, self.month), Fault.FIELD)
        return to_days(year, self.month, self.day)

    def _full_year(self) -> int:
        if self._year_is_short and not self.before_christ:
            return self.year + (2000 if self.year < 70 else 1900)
        require(self.year > 0, Fault.FIELD)
        return 1 - self.year if self.before_christ else self.year

    def time(self) -> int:
        if MomentPart.MERIDIEM not in self.seen:
            return self.clock.length
        require(self.clock.hours <= 12, Fault.FIELD)
        return self.clock.length + (self.afternoon - (self.clock.hours == 12)) * DAY // 2


_ISO_MOMENT = re.compile(
    r"(?:[1-9]\d\d\d|0[1-9]\d\d)-\d\d-\d\d"
    r"(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
    r"(?:Z|[+-](?:0\d|1[0-5])(?::?[0-5]\d)?)?)?",
    re.ASCII,
)
"""The forms that Python reads just as PostgreSQL does, whatever the settings."""

_INFINITIES = {"infinity": 1, "+infinity": 1, "-infinity": -1}
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


class Moment(NamedTuple):
    """A local date and time, with the zone that the text named or else the session's."""

    days: int
    time: int
    zone: Zone | Abbreviation | int
    infinity: int

    @property
    def local(self) -> int:
        return self.days * DAY + self.time

    @property
    def instant(self) -> int:
        if isinstance(self.zone, int):
            return self.local - self.zone * SECOND
        return self.zone.to_instant(self.local)


def read_moment(text: str, type_name: str, environment: Environment) -> Moment:
    if _ISO_MOMENT.fullmatch(text):
        with suppress(ValueError):  # The reader says what is wrong with the day.
            return _moment_of(datetime.fromisoformat(text), environment)
    try:
        return _MomentReader(tokenize(text), environment).moment()
    except Refusal as refusal:
        raise refusal.error(type_name, text) from None


def _moment_of(given: datetime, environment: Environment) -> Moment:
    time = given.hour * HOUR + given.minute * MINUTE + given.second * SECOND + given.microsecond
    offset = given.utcoffset()
    zone = session_zone(environment.settings) if offset is None else int(offset.total_seconds())
    return Moment(to_days(given.year, given.month, given.day), time, zone, 0)


def read_time(text: str, type_name: str, environment: Environment) -> ZonedTime:
    try:
        return _TimeReader(tokenize(text), environment).time()
    except Refusal as refusal:
        raise refusal.error(type_name, text) from None


class _MomentReader:
    def __init__(self, tokens: Sequence[MomentToken], environment: Environment) -> None:
        self.tokens = tokens
        self.environment = environment
        self.session = session_zone(environment.settings)
        self.draft = Draft(date_style(environment.settings).order)
        self.zone: Zone | Abbreviation | int = self.session
        self.daylight_saving = False
        self.infinity = 0

    def moment(self) -> Moment:
        self.read_tokens()
        days, time = self.draft.days(), self.draft.time()
        if days is None:
            raise Refusal(Fault.FORMAT)
        return Moment(days, time, self.zone, self.infinity)

    def read_tokens(self) -> None:
        tokens = iter(self.tokens)
        for token in tokens:
            if token.text == "t":
                self.read_marked_time(next(tokens, token))
            elif token.text in JULIAN_NAMES:
                self.read_julian_day(next(tokens, token).text)
            else:
                self.read_token(token)
        if self.daylight_saving:
            if not isinstance(self.zone, int):
                raise Refusal(Fault.FORMAT)
            self.zone += 3600

    def read_token(self, token: MomentToken) -> None:
        match token.shape:
            case TokenKind.CLOCK:
                clock = read_clock(token.text)
                require(clock.length <= DAY, Fault.FIELD)
                self.draft.set_clock(clock)
            case TokenKind.SIGNED:
                self.set_zone(read_offset(token.text))
            case TokenKind.COMPOUND if self.is_date(token):
                self.draft.add_date(token.text)
            case TokenKind.COMPOUND if token.text[0].isdigit():
                self.read_run_and_offset(token.text)
            case TokenKind.COMPOUND:
                self.set_zone(require_zone(token.text))
            case TokenKind.NUMBER:
                self.read_number(token)
            case TokenKind.WORD:
                self.read_word(token.text)

    def is_date(self, token: MomentToken) -> bool:
        return MomentPart.MONTH | MomentPart.DAY not in self.draft.seen

    def set_zone(self, zone: Zone | Abbreviation | int) -> None:
        self.draft.claim(MomentPart.ZONE)
        self.zone = zone

    def read_number(self, token: MomentToken) -> None:
        text, seen = token.text, self.draft.seen
        if "." in text and not seen & MomentPart.DATE:
            self.draft.add_date(text)
        elif text.find(".") > 2 or (
            len(text) >= 6 and not (seen & MomentPart.DATE and seen & MomentPart.TIME)
        ):
            self.draft.add_run(text)
        else:
            self.draft.add_number(text)

    def read_run_and_offset(self, text: str) -> None:
        """Such as `123015-08`."""
        run, minus, offset = text.partition("-")
        require(MomentPart.TIME not in self.draft.seen)
        self.set_zone(read_offset(minus + offset))
        self.draft.add_time_run(run)

    def read_marked_time(self, token: MomentToken) -> None:
        """What follows ISO 8601's `T`."""
        require(self.may_mark_time())
        match token.shape:
            case TokenKind.CLOCK:
                self.read_token(token)
            case TokenKind.COMPOUND:
                self.read_run_and_offset(token.text)
            case _:
                self.draft.add_time_run(token.text)

    def may_mark_time(self) -> bool:
        return MomentPart.DATE in self.draft.seen

    def read_julian_day(self, text: str) -> None:
        match = re.fullmatch(r"(\d+)(?:(\.\d+)|(-.*))?", text)
        if match is None:
            raise Refusal(Fault.FORMAT)
        require(int(match[1]) in INT32, Fault.FIELD)
        self.draft.set_day(int(match[1]) - JULIAN_EPOCH)
        if match[2] or match[3]:
            self.draft.set_time(int(read_fraction(match[2] or "") * DAY))
        if match[3]:
            self.set_zone(read_offset(match[3]))

    def read_word(self, word: str) -> None:
        draft = self.draft
        if meaning := find_abbreviation(word, self.session):
            if isinstance(meaning, Period) and meaning.is_daylight:
                draft.claim(MomentPart.DAYLIGHT)
            self.set_zone(meaning.offset if isinstance(meaning, Period) else meaning)
        elif word in ("am", "pm"):
            draft.claim(MomentPart.MERIDIEM)
            draft.afternoon = word == "pm"
        elif word in ("ad", "bc"):
            draft.claim(MomentPart.ERA)
            draft.before_christ = word == "bc"
        elif word == "dst":
            draft.claim(MomentPart.DAYLIGHT)
            self.daylight_saving = True
        elif word == "allballs":
            draft.set_time(0)
            self.set_zone(0)
        elif word not in NOISE and not self.read_calendar_word(word):
            zone = find_zone(word)
            if zone is None:
                raise Refusal(Fault.FORMAT)
            self.set_zone(zone)

    def read_calendar_word(self, word: str) -> bool:
        if word in MONTH_NUMBERS:
            self.draft.name_month(MONTH_NUMBERS[word])
        elif word in WEEKDAY_NAMES:
            self.draft.claim(MomentPart.WEEKDAY)
        elif word in _DAYS_FROM_TODAY:
            self.draft.set_day(self.local_now() // DAY + _DAYS_FROM_TODAY[word])
        elif word == "now":
            self.set_moment(self.local_now(), self.environment.transaction_time)
        elif word == "epoch" or word in _INFINITIES:
            self.set_moment(0, 0)
            self.infinity = _INFINITIES.get(word, 0)
        else:
            return False
        return True

    def set_moment(self, local: int, instant: int) -> None:
        self.draft.set_day(local // DAY)
        self.draft.set_time(local % DAY)
        self.set_zone((local - instant) // SECOND)

    def local_now(self) -> int:
        return self.session.to_local(self.environment.transaction_time)


class _TimeReader(_MomentReader):
    """A date may come first and a zone after; the date, or else today, decides the offset."""

    def time(self) -> ZonedTime:
        self.read_tokens()
        days, time, clock = self.draft.days(), self.draft.time(), self.draft.clock
        require(time <= DAY and clock.minutes < 60 and clock.seconds <= 60, Fault.FIELD)
        require(MomentPart.TIME in self.draft.seen)
        if days is None:
            require(not self.draft.seen & MomentPart.DATE)
            named = MomentPart.ZONE in self.draft.seen
            require(not (named and isinstance(self.zone, Zone)) or self.zone.is_fixed)
            days = self.local_now() // DAY
        moment = Moment(days, time, self.zone, 0)
        return ZonedTime(time, (moment.local - moment.instant) // SECOND)

    def is_date(self, token: MomentToken) -> bool:
        if token is not self.tokens[0] or len(self.tokens) < 2:
            return False
        return (
            self.tokens[-1].shape is TokenKind.COMPOUND or self.tokens[1].shape is TokenKind.CLOCK
        )

    def may_mark_time(self) -> bool:
        return True

    def read_number(self, token: MomentToken) -> None:
        if (
            "." in token.text
            and self.is_date(token)
            and self.tokens[-1].shape is TokenKind.COMPOUND
        ):
            self.draft.add_date(token.text)
        else:
            self.draft.add_time_run(token.text)

    def read_calendar_word(self, word: str) -> bool:
        if word == "now":
            self.draft.set_time(self.local_now() % DAY)
        return word == "now"
