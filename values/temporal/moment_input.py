"""Reading dates, times and timestamps in all the forms that PostgreSQL accepts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..environment import Environment
from .abbreviations import Abbreviation, find_abbreviation, read_offset
from .draft import Draft, Part
from .gregorian import DAY, JULIAN_EPOCH, SECOND
from .ranges import INT32
from .refusals import Fault, Refusal, require
from .styles import date_style
from .tokens import (
    JULIAN_NAMES,
    MONTH_NUMBERS,
    NOISE,
    WEEKDAY_NAMES,
    Shape,
    Token,
    read_clock,
    read_fraction,
    tokenize,
)
from .zone_rules import Period
from .zones import Zone, find_zone, require_zone, session_zone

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
    try:
        return _MomentReader(tokenize(text), environment).moment()
    except Refusal as refusal:
        raise refusal.error(type_name, text) from None


def read_time(text: str, environment: Environment) -> int:
    try:
        return _TimeReader(tokenize(text), environment).time()
    except Refusal as refusal:
        raise refusal.error("time", text) from None


class _MomentReader:
    def __init__(self, tokens: Sequence[Token], environment: Environment) -> None:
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

    def read_token(self, token: Token) -> None:
        match token.shape:
            case Shape.CLOCK:
                clock = read_clock(token.text)
                require(clock.length <= DAY, Fault.FIELD)
                self.draft.set_clock(clock)
            case Shape.SIGNED:
                self.set_zone(read_offset(token.text))
            case Shape.COMPOUND if self.is_date(token):
                self.draft.add_date(token.text)
            case Shape.COMPOUND if token.text[0].isdigit():
                self.read_run_and_offset(token.text)
            case Shape.COMPOUND:
                self.set_zone(require_zone(token.text))
            case Shape.NUMBER:
                self.read_number(token)
            case Shape.WORD:
                self.read_word(token.text)

    def is_date(self, token: Token) -> bool:
        return Part.MONTH | Part.DAY not in self.draft.seen

    def set_zone(self, zone: Zone | Abbreviation | int) -> None:
        self.draft.claim(Part.ZONE)
        self.zone = zone

    def read_number(self, token: Token) -> None:
        text, seen = token.text, self.draft.seen
        if "." in text and not seen & Part.DATE:
            self.draft.add_date(text)
        elif text.find(".") > 2 or (len(text) >= 6 and not (seen & Part.DATE and seen & Part.TIME)):
            self.draft.add_run(text)
        else:
            self.draft.add_number(text)

    def read_run_and_offset(self, text: str) -> None:
        """Such as `123015-08`."""
        run, minus, offset = text.partition("-")
        require(Part.TIME not in self.draft.seen)
        self.set_zone(read_offset(minus + offset))
        self.draft.add_time_run(run)

    def read_marked_time(self, token: Token) -> None:
        """What follows ISO 8601's `T`."""
        require(self.may_mark_time())
        match token.shape:
            case Shape.CLOCK:
                self.read_token(token)
            case Shape.COMPOUND:
                self.read_run_and_offset(token.text)
            case _:
                self.draft.add_time_run(token.text)

    def may_mark_time(self) -> bool:
        return Part.DATE in self.draft.seen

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
                draft.claim(Part.DAYLIGHT)
            self.set_zone(meaning.offset if isinstance(meaning, Period) else meaning)
        elif word in ("am", "pm"):
            draft.claim(Part.MERIDIEM)
            draft.afternoon = word == "pm"
        elif word in ("ad", "bc"):
            draft.claim(Part.ERA)
            draft.before_christ = word == "bc"
        elif word == "dst":
            draft.claim(Part.DAYLIGHT)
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
            self.draft.claim(Part.WEEKDAY)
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
    """A date may come first and a zone after; both are checked, then dropped."""

    def time(self) -> int:
        self.read_tokens()
        days, time, clock = self.draft.days(), self.draft.time(), self.draft.clock
        require(time <= DAY and clock.minutes < 60 and clock.seconds <= 60, Fault.FIELD)
        require(Part.TIME in self.draft.seen)
        if days is None:
            require(not self.draft.seen & Part.DATE)
            named = Part.ZONE in self.draft.seen
            require(not (named and isinstance(self.zone, Zone)) or self.zone.is_fixed)
        return time

    def is_date(self, token: Token) -> bool:
        if token is not self.tokens[0] or len(self.tokens) < 2:
            return False
        return self.tokens[-1].shape is Shape.COMPOUND or self.tokens[1].shape is Shape.CLOCK

    def may_mark_time(self) -> bool:
        return True

    def read_number(self, token: Token) -> None:
        if "." in token.text and self.is_date(token) and self.tokens[-1].shape is Shape.COMPOUND:
            self.draft.add_date(token.text)
        else:
            self.draft.add_time_run(token.text)

    def read_calendar_word(self, word: str) -> bool:
        if word == "now":
            self.draft.set_time(self.local_now() % DAY)
        return word == "now"
