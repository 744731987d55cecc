"""Generated code that reads dates, times and intervals in the forms that programs write.

Any other text is left to `moment_input` and `interval_input`, which are the definitions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, each_string, run_over
from ...native.code import Code
from ...native.registers import Flag, Int, Real
from ...native.routines import NativeRoutine, routine
from ...native.scanner import Scanner
from ..columns import Chunk
from ..kernels import byte_lengths, recast, string_bytes
from ..types import TIME, Type
from .abbreviations import find_abbreviation
from .gregorian import DAY, HOUR, MINUTE, SECOND, Integers, month_length, to_days
from .styles import DateOrder
from .zones import Period, Zone

NO_OFFSET = -1
"""No zone is a microsecond behind Greenwich."""
_HAS_DATE, _MONTH_FIRST, _DAY_FIRST, _KNOWS_UTC = 1, 2, 4, 8
_FRACTION_DIGITS = 15
"""So many are exact in a double."""


class _Unit(NamedTuple):
    rank: int
    """Units come from the largest down."""
    months: int = 0
    days: int = 0
    time: int = 0


_UNITS = {
    "year": _Unit(1, months=12),
    "mon": _Unit(2, months=1),
    "month": _Unit(2, months=1),
    "week": _Unit(3, days=7),
    "day": _Unit(4, days=1),
    "hour": _Unit(5, time=HOUR),
    "min": _Unit(6, time=MINUTE),
    "minute": _Unit(6, time=MINUTE),
    "sec": _Unit(7, time=SECOND),
    "second": _Unit(7, time=SECOND),
    "millisecond": _Unit(7, time=1000),
}


def reading_options(type: Type, order: DateOrder, zone: Zone | None) -> int:
    """For `read_usual`. In a zone such as `UTC+3`, the word UTC stands for that zone."""
    utc = zone and find_abbreviation("utc", zone)
    knows_utc = not utc or (isinstance(utc, Period) and utc.offset == 0)
    first = {DateOrder.MDY: _MONTH_FIRST, DateOrder.DMY: _DAY_FIRST}.get(order, 0)
    return _HAS_DATE * (not type.is_a(TIME)) | first | _KNOWS_UTC * knows_utc


class _MomentScanner(Scanner):
    def date(self, options: Int) -> Int:
        """Three numbers, of which the first or the last is a year of four digits."""
        first, width = self.digits(4)
        mark = self.byte
        self.require(self.take(b"-/."))
        second, _ = self.digits(2)
        self.require(self.byte == mark)
        self.take(b"-/.")
        third, last_width = self.digits(4)
        starts_with_year = (width == 4) & (last_width <= 2)
        has_order = options & (_MONTH_FIRST | _DAY_FIRST) != 0
        self.require(starts_with_year | (width <= 2) & (last_width == 4) & has_order)
        is_month_first = ~starts_with_year & (options & _MONTH_FIRST != 0)
        year, month = starts_with_year.pick(first, third), is_month_first.pick(first, second)
        day = starts_with_year.pick(third, is_month_first.pick(second, first))
        self.require((year > 0) & month.between(1, 12))
        self.require(day.between(1, month_length(year, month)))
        return to_days(year, month, day)

    def time(self) -> Int:
        code, (hours, _) = self.block.code, self.digits(2)
        self.require(self.take(b":") & (hours < 24))
        time = code.variable(hours * HOUR + self.minutes())
        self.skip_spaces()
        with code.when((self.byte | 0x20 == ord("a")) | (self.byte | 0x20 == ord("p"))):
            is_late = self.name(("am", "pm")) == 2
            self.require((hours <= 12) & (self.is_done | (self.byte == ord(" "))))
            self.skip_spaces()
            time.value += (is_late.as_int() - (hours == 12).as_int()) * (12 * HOUR)
        return time.value

    def minutes(self) -> Int:
        """With the seconds that may follow, in microseconds."""
        code = self.block.code
        time = code.variable(self.number(2, 0, 59) * MINUTE)
        with code.when(self.take(b":")):
            time.value += self.number(2, 0, 59) * SECOND
            with code.when(self.take(b".")):
                part = (self.fraction() * float(SECOND)).apply("llvm.rint.f64").truncated()
                self.require(part < SECOND)
                time.value += part
        return time.value

    def fraction(self) -> Real:
        """Of the digits after a point."""
        code = self.block.code
        digits, unit = code.variable(self.number(1, 0, 9)), code.variable(10)
        with code.loop() as loop:
            loop.leave(~self.at_digit)
            self.require(unit.value < 10**_FRACTION_DIGITS)
            digits.value, unit.value = digits.value * 10 + self.number(1, 0, 9), unit.value * 10
        return digits.value.as_real() / unit.value.as_real()

    def offset(self, options: Int) -> Int:
        code = self.block.code
        offset = code.variable(NO_OFFSET)
        with code.block() as done:
            done.leave(self.is_done)
            offset.value = 0
            done.leave(self.take(b"Z"))
            with code.when(self.byte == ord("U")):
                self.name(["utc"])
                self.require(options & _KNOWS_UTC != 0)
                done.leave()
            self.require(~self.at_digit)
            sign = self.sign()
            offset.value = self.number(2, 0, 15) * HOUR * sign
            done.leave(self.is_done)
            self.take(b":")
            offset.value += self.number(2, 0, 59) * MINUTE * sign
        return offset.value


@routine
def read_usual(code: Code, address: Int, length: Int, options: Int) -> tuple[Int, Int, Flag]:
    """The local time and the offset of a text, and whether it is in a usual form."""
    local, offset = code.variable(0), code.variable(NO_OFFSET)
    with code.block() as unusual:
        reader = _MomentScanner(unusual, address, length)
        with code.block() as done:
            with code.when(options & _HAS_DATE != 0):
                local.value = reader.date(options) * DAY
                done.leave(~reader.take(b" T"))
            local.value += reader.time()
            offset.value = reader.offset(options)
        code.give(local.value, offset.value, reader.is_done)
    return code.int(0), code.int(0), code.flag(False)


@routine
def read_interval(code: Code, address: Int, length: Int) -> tuple[Int, Int, Int, Flag]:
    """The months, days and time of a text, and whether it is counts of units and then a clock."""
    months, days, time, last_rank = (code.variable(0) for _ in range(4))
    with code.block() as unusual:
        reader = _MomentScanner(unusual, address, length)
        with code.loop():
            sign, (count, _) = reader.sign(), reader.digits(9)
            with code.when(reader.take(b":")):
                reader.require(last_rank.value <= _UNITS["day"].rank)
                clock = sign * (count * HOUR + reader.minutes())
                code.give(months.value, days.value, clock, reader.is_done)
            [fraction] = code.provided(reader.take(b"."), lambda: [reader.fraction()])
            reader.require(reader.take(b" "))
            place = reader.name(list(_UNITS)) - 1
            reader.take(b"s")
            sizes = zip(*_UNITS.values(), strict=True)
            rank, in_months, in_days, in_time = (code.look_up(each, place) for each in sizes)
            reader.require(rank > last_rank.value)
            reader.require((in_time > 0) | (count < 10**8) & (fraction == 0.0))
            last_rank.value = rank
            months.value += sign * count * in_months
            days.value += sign * count * in_days
            exact = fraction * in_time.as_real()
            part = exact.truncated() + (exact - exact.truncated().as_real() > 0.5).as_int()
            time.value += sign * (count * in_time + part)
            with code.when(reader.is_done):
                code.give(months.value, days.value, time.value, code.flag(True))
            reader.require(reader.take(b" "))
    return code.int(0), code.int(0), code.int(0), code.flag(False)


def read_moments(texts: Chunk, options: int) -> Integers:
    """The three results of `read_usual`, each as a row with a number for each text."""
    return _read_column(texts, _read_moments, 3, options)


def read_intervals(texts: Chunk) -> Integers:
    """The same for the four of `read_interval`."""
    return _read_column(texts, _read_intervals, 4)


def _read_column(
    texts: Chunk, reader: NativeRoutine[..., None], width: int, *options: int
) -> Integers:
    texts = recast(texts, pa.string())
    results, lengths = Output(width * len(texts), np.int64), byte_lengths(texts).astype(np.int32)
    run_over(reader, len(texts), string_bytes(texts), lengths, results, *options)
    return results.array.reshape(width, -1)


def _store(results: Int, count: Int, row: Int, words: Sequence[Int | Flag]) -> None:
    for at, each in enumerate(words):
        (results + 8 * (at * count + row)).store(each.as_int() if isinstance(each, Flag) else each)


@routine
def _read_moments(
    code: Code, count: Int, data: Int, lengths: Int, results: Int, options: Int
) -> None:
    with each_string(count, data, lengths) as (row, text):
        _store(results, count, row, read_usual(text.address, text.length, options))


@routine
def _read_intervals(code: Code, count: Int, data: Int, lengths: Int, results: Int) -> None:
    with each_string(count, data, lengths) as (row, text):
        _store(results, count, row, read_interval(text.address, text.length))
