"""Reading intervals: PostgreSQL's own form, the SQL standard's and ISO 8601's."""

import math
import re
from collections.abc import Sequence

from ..datum import Interval
from .errors import Fault, Refusal, require
from .gregorian import DAY, HOUR, MINUTE, SECOND, toward_zero
from .modifiers import interval_fields
from .ranges import INT32, INT64, infinite_interval, out_of_range
from .tokens import MomentToken, TokenKind, read_clock, read_fraction, tokenize
from .units import Unit, find_unit

_MICROSECONDS = {
    Unit.MICROSECOND: 1,
    Unit.MILLISECOND: 1000,
    Unit.SECOND: SECOND,
    Unit.MINUTE: MINUTE,
    Unit.HOUR: HOUR,
}
_DAYS = {Unit.DAY: 1, Unit.WEEK: 7}
_YEARS = {Unit.YEAR: 1, Unit.DECADE: 10, Unit.CENTURY: 100, Unit.MILLENNIUM: 1000}
_SECONDS_AND_LESS = (Unit.SECOND, Unit.MILLISECOND, Unit.MICROSECOND)


def read_interval(text: str, modifier: int = -1, *, sql_standard: bool = False) -> Interval:
    """The modifier says what a bare number counts. It is not applied to the result."""
    try:
        if text.startswith("P"):
            return _read_iso(text[1:]).interval()
        tokens = tokenize(text)
        if len(tokens) == 1 and tokens[0].text.lstrip("+-") == "infinity":
            return infinite_interval(-1 if tokens[0].text.startswith("-") else 1)
        return _Reader(interval_fields(modifier)).read(tokens, sql_standard).interval()
    except Refusal as refusal:
        fault = Fault.INTERVAL_FIELD if refusal.fault is Fault.FIELD else refusal.fault
        raise Refusal(fault).error("interval", text) from None


class _Total:
    """A sum of quantities. A fraction spills into the smaller units, at 30 days to a month."""

    def __init__(self) -> None:
        self.years = self.months = self.days = self.microseconds = 0

    def add(self, unit: Unit, whole: int, fraction: float = 0.0) -> None:
        if unit in _MICROSECONDS:
            self._add_microseconds(whole, fraction, _MICROSECONDS[unit])
        elif unit in _DAYS:
            self.days += whole * _DAYS[unit]
            self._add_days(fraction * _DAYS[unit])
        elif unit in _YEARS:
            self.years += whole * _YEARS[unit]
            self.months += round(fraction * _YEARS[unit] * 12)
        else:
            require(unit is Unit.MONTH)
            self.months += whole
            self._add_days(fraction * 30)
        self._check()

    def negate(self) -> None:
        self.years, self.months, self.days = -self.years, -self.months, -self.days
        self.microseconds = -self.microseconds
        self._check()

    def interval(self) -> Interval:
        months = self.years * 12 + self.months
        if months not in INT32:
            raise out_of_range("interval")
        return Interval(months, self.days, self.microseconds)

    def _add_days(self, days: float) -> None:
        self.days += int(days)
        self._add_microseconds(0, days - int(days), DAY)

    def _add_microseconds(self, whole: int, fraction: float, size: int) -> None:
        require(whole * size in INT64, Fault.FIELD)
        rest, spilled = math.modf(fraction * size)
        self.microseconds += whole * size + int(spilled) + round(rest)

    def _check(self) -> None:
        fits = all(field in INT32 for field in (self.years, self.months, self.days))
        require(fits and self.microseconds in INT64, Fault.FIELD)


_QUANTITY = re.compile(r"([+-]?)(\d*)(?:-(-?\d+|)|(\.\d*))?")


class _Reader:
    """Reads from the right, where a unit comes before the number that it belongs to."""

    def __init__(self, fields: Sequence[str]) -> None:
        self.total = _Total()
        self.seen: set[Unit] = set()
        self.unit = Unit[fields[-1].upper()] if fields else Unit.SECOND
        self.minutes_first = tuple(fields) == ("minute", "second")
        self.awaits_number = False

    def read(self, tokens: list[MomentToken], sql_standard: bool) -> _Total:
        ago = bool(tokens) and tokens[-1].text == "ago"
        tokens = tokens[:-1] if ago else tokens
        signs = [token.text[0] for token in tokens if token.text[0] in "+-"]
        # In the standard's form, a lone leading minus stands for every field.
        all_negative = sql_standard and signs == ["-"] and tokens[0].text[0] == "-"
        for shape, text in reversed(tokens):
            if shape is TokenKind.WORD:
                self._read_unit(text)
                continue
            signed = f"-{text.lstrip('-')}" if all_negative else text
            if ":" in text:
                self._read_clock(signed, shape)
            else:
                self._read_quantity(signed)
            self.awaits_number = False
        require(self.seen and not self.awaits_number)
        if ago:
            self.total.negate()
        return self.total

    def _claim(self, *units: Unit) -> None:
        require(self.seen.isdisjoint(units))
        self.seen.update(units)

    def _read_unit(self, word: str) -> None:
        unit = find_unit(word)
        if unit is None or self.awaits_number:
            raise Refusal(Fault.FORMAT)
        self.unit, self.awaits_number = unit, True

    def _read_clock(self, text: str, shape: TokenKind) -> None:
        try:
            length = read_clock(text.lstrip("+-"), minutes_first=self.minutes_first).length
            require(length in INT64, Fault.FIELD)
        except Refusal:
            # PostgreSQL goes on to read a bad clock with a sign as a number, which it is not.
            require(shape is TokenKind.CLOCK)
            raise
        self.total.add(Unit.MICROSECOND, -length if text.startswith("-") else length)
        self._claim(Unit.HOUR, Unit.MINUTE, *_SECONDS_AND_LESS)
        self.unit = Unit.DAY

    def _read_quantity(self, text: str) -> None:
        match = _QUANTITY.match(text)
        assert match is not None, "every part of the pattern is optional"
        sign = -1 if match[1] == "-" else 1
        whole, fraction = int(match[2] or 0), read_fraction(match[4] or "")
        require(sign * whole in INT64, Fault.FIELD)
        if match[3] is not None:
            months = int(match[3] or 0)
            require(0 <= months < 12, Fault.FIELD)
            self.unit, whole = Unit.MONTH, whole * 12 + months
        require(match.end() == len(text))
        self.total.add(self.unit, sign * whole, sign * fraction)
        self._claim(*(_SECONDS_AND_LESS if fraction and self.unit is Unit.SECOND else [self.unit]))
        if self.unit is Unit.HOUR:
            self.unit = Unit.DAY


_ISO_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ISO_DATE = {"Y": Unit.YEAR, "M": Unit.MONTH, "D": Unit.DAY, "W": Unit.WEEK}
_ISO_TIME = {"H": Unit.HOUR, "M": Unit.MINUTE, "S": Unit.SECOND}


def _read_iso(text: str) -> _Total:
    require(text and text.isascii())
    total = _Total()
    date, _, time = text.partition("T")
    _read_iso_half(total, date, _ISO_DATE, "-", 8)
    _read_iso_half(total, time, _ISO_TIME, ":", 6)
    return total


def _read_iso_half(
    total: _Total, text: str, designators: dict[str, Unit], separator: str, width: int
) -> None:
    """With designators (`1Y2M3D`), run together (`00010203`) or separated (`1-2-3`)."""
    units = list(designators.values())[:3]
    number = f"({_ISO_NUMBER})"
    designated = f"{number}([{''.join(designators)}])"
    if re.fullmatch(f"(?:{designated})*+", text):
        for amount, letter in re.findall(designated, text):
            total.add(designators[letter], *_split_iso_number(amount))
    elif re.fullmatch(rf"-?\d{{{width}}}(\.\d*)?", text):
        whole, fraction = _split_iso_number(text)
        first, rest = toward_zero(whole, 10_000)
        for unit, amount in zip(units, (first, *toward_zero(rest, 100)), strict=True):
            total.add(unit, amount)
        total.add(Unit.DAY if Unit.DAY in units else Unit.MICROSECOND, 0, fraction)
    elif match := re.fullmatch(f"{number}(?:{separator}{number}(?:{separator}{number})?)?", text):
        for unit, amount in zip(units, match.groups("0"), strict=True):
            total.add(unit, *_split_iso_number(amount))
    else:
        raise Refusal(Fault.FORMAT)


def _split_iso_number(text: str) -> tuple[int, float]:
    value = float(text)
    require(math.isfinite(value))
    require(abs(value) <= 1e15, Fault.FIELD)
    return int(value), value - int(value)
