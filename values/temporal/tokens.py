"""Splitting the text of a date, a time or an interval into its fields."""

import re
from enum import Enum, auto
from typing import NamedTuple

from .errors import Fault, Refusal, require
from .gregorian import HOUR, MINUTE, MONTHS, SECOND, WEEKDAYS

MONTH_NUMBERS = {"sept": 9} | {
    name.lower(): number for number, month in enumerate(MONTHS, 1) for name in (month, month[:3])
}
WEEKDAY_NAMES = {"tues", "weds", "thur", "thurs"} | {
    name.lower() for day in WEEKDAYS for name in (day, day[:3])
}
JULIAN_NAMES = {"j", "jd", "julian"}
NOISE = {"at", "on"}

_KEYWORDS = {
    *(*MONTH_NUMBERS, *WEEKDAY_NAMES, *JULIAN_NAMES, *NOISE),
    *("ad", "bc", "am", "pm", "dst", "t", "y", "m", "d", "h", "mm", "s"),
    *("allballs", "epoch", "infinity", "now", "today", "tomorrow", "yesterday"),
}
_MOST_FIELDS = 25
_MOST_CHARACTERS = 256


class TokenKind(Enum):
    CLOCK = auto()
    """Such as `12:30:15.5`."""
    COMPOUND = auto()
    """Such as `2024-03-01`, `1-mar-24` or `europe/oslo`."""
    NUMBER = auto()
    SIGNED = auto()
    """A number or a clock behind a sign."""
    WORD = auto()


class MomentToken(NamedTuple):
    shape: TokenKind
    text: str


_TOKEN = re.compile(
    r"""
      (?P<CLOCK> \d+:[\d:.]* )
    | (?P<COMPOUND> \d+(?: -\d+(?:-[\d-]*)? | /\d+(?:/[\d/]*)? | \.\d+\.[\d.]*
                         | -[a-z\d-]* | /[a-z\d/]* | \.(?!\d)[a-z\d.]* ) )
    | (?P<NUMBER> \d+(?:\.\d+)? | \.\d* )
    | (?P<SIGNED> [+-]\s*\d[\d:.-]* )
    | (?P<WORD> (?:[+-]\s*)?[a-z]+ )
    | [\s!-*,/:-@\[-`{-~]+
    """,
    re.VERBOSE | re.ASCII,
)
_COMPOUND_TAIL = re.compile(r"[-/.+\d][-/.+_:a-z\d]*", re.ASCII)


def tokenize(text: str) -> list[MomentToken]:
    require(text.isascii())
    text, at = text.lower(), 0
    tokens: list[MomentToken] = []
    while at < len(text):
        match = _TOKEN.match(text, at)
        if match is None:
            raise Refusal(Fault.FORMAT)
        at = match.end()
        if match.lastgroup is None:
            continue
        token = MomentToken(TokenKind[match.lastgroup], "".join(match[0].split()))
        tail = _COMPOUND_TAIL.match(text, at) if token.text.isalpha() else None
        # A digit or a plus ends a keyword, as in `t1230`, but continues a zone, as in `gmt+2`.
        if tail and (tail[0][0] in "-/." or token.text not in _KEYWORDS):
            token, at = MomentToken(TokenKind.COMPOUND, token.text + tail[0]), tail.end()
        tokens.append(token)
        require(len(tokens) <= _MOST_FIELDS)
    require(sum(len(token.text) + 1 for token in tokens) <= _MOST_CHARACTERS)
    return tokens


class Clock(NamedTuple):
    hours: int = 0
    minutes: int = 0
    seconds: int = 0
    microseconds: int = 0

    @property
    def length(self) -> int:
        return self.hours * HOUR + self.minutes * MINUTE + self.seconds * SECOND + self.microseconds


_CLOCK = re.compile(r"(\d+):(\d*)(?::(\d*))?(\.\d*)?")


def read_clock(text: str, *, minutes_first: bool = False) -> Clock:
    """Two parts are hours and minutes, unless they have a fraction or are `minutes_first`."""
    match = _CLOCK.fullmatch(text)
    if match is None:
        raise Refusal(Fault.FORMAT)
    parts = [int(part or 0) for part in match.group(1, 2, 3)]
    if match[3] is None and (match[4] or minutes_first):
        parts = [0, *parts[:2]]
    require(parts[1] < 60 and parts[2] <= 60, Fault.FIELD)
    return Clock(*parts, microseconds=round(read_fraction(match[4] or "") * SECOND))


def read_fraction(text: str) -> float:
    """The value of a point and its digits, or of nothing."""
    require(re.fullmatch(r"(\.\d*)?", text))
    return float(f"0{text}")
