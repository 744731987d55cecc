"""Generated code that writes and reads dates, times and intervals in their usual forms."""

from collections.abc import Sequence

from ...native.arenas import allocate
from ...native.code import Block, Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import digit_count, is_among, write_digits
from .gregorian import DAY, HOUR, MINUTE, SECOND, from_days, month_length, to_days

NO_OFFSET = -1
"""No zone is a microsecond behind Greenwich."""
LONGEST_INTERVAL = len("-178956970 years -10 mons -2147483648 days -2562047788:00:54.775807")
_SMALL = int.from_bytes(b"\x20" * 16)
"""The bit that makes a letter a small one, in each byte."""


class _Writer:
    """The end of a text that has room to grow."""

    def __init__(self, start: Int) -> None:
        self._code = start.code
        self.end = start.code.variable(start)

    def mark(self, mark: str, condition: Flag | None = None) -> None:
        self._code.copy(self.end.value, self._code.static(mark.encode()), len(mark))
        self.end.value += len(mark) if condition is None else condition.pick(len(mark), 0)

    def number(self, number: Int, digits: Int | int = 2) -> None:
        write_digits(self.end.value, number, self._code.int(digits))
        self.end.value += digits

    def time(self, time: Int) -> None:
        self.number(time // HOUR, digit_count(time // HOUR).max(2))
        for unit in (MINUTE, SECOND):
            self.mark(":")
            self.number(time // unit % 60)
        with self._code.when(time % SECOND != 0):
            self.mark(".")
            self.number(time % SECOND, 6)
            with self._code.loop() as loop:
                loop.leave((self.end.value - 1).load(1) != ord("0"))
                self.end.value -= 1


@routine
def write_iso(
    code: Code, local: Int, offset: Int, has_date: Flag, has_time: Flag, has_zone: Flag
) -> tuple[Int, Int]:
    start = allocate(code, len("38500-01-01 00:00:00.000001+100:00:01"))
    out = _Writer(start)
    with code.when(has_date):
        year, month, day = from_days(local // DAY)
        out.number(year, digit_count(year).max(4))
        for each in (month, day):
            out.mark("-")
            out.number(each)
        out.mark(" ", has_time)
    with code.when(has_time):
        out.time(has_date.pick(local % DAY, local).assume(0, DAY))
    with code.when(has_zone):
        size = abs(offset)
        out.mark("-", offset < 0)
        out.mark("+", offset >= 0)
        out.number(size // HOUR, digit_count(size // HOUR).max(2))
        for unit, larger in ((MINUTE, HOUR), (SECOND, MINUTE)):
            with code.when(size % larger != 0):
                out.mark(":")
                out.number(size // unit % 60)
    return start, out.end.value - start


@routine
def write_interval(code: Code, target: Int, months: Int, days: Int, time: Int) -> Int:
    """Its length in the style `postgres`. The time is not the least integer."""
    out, follows_minus = _Writer(target), code.variable(code.flag(False))

    def sign(field: Int) -> None:
        out.mark(" ", out.end.value > target)
        out.mark("-", field < 0)
        out.mark("+", (field > 0) & follows_minus.value)
        follows_minus.value = field < 0

    counts = {" year": months.quotient(12), " mon": months.remainder(12), " day": days}
    for unit, count in counts.items():
        with code.when(count != 0):
            sign(count)
            out.number(abs(count), digit_count(abs(count)))
            out.mark(unit)
            out.mark("s", count != 1)
    with code.when((time != 0) | (out.end.value == target)):
        sign(time)
        out.time(abs(time).assume(0, 2**63 - 1))
    return out.end.value - target


class MomentScanner:
    """A place in a text. Whatever is not as expected there leaves the block."""

    def __init__(self, block: Block, address: Int, length: Int) -> None:
        self._block, self._end = block, address + length
        self._at = block.code.variable(address)

    @property
    def is_done(self) -> Flag:
        return self._at.value == self._end

    @property
    def byte(self) -> Int:
        return (self._at.value < self._end).pick(self._at.value.load(1), 0)

    def take(self, marks: bytes) -> Flag:
        is_there = is_among(self.byte, marks)
        self._at.value += is_there.as_int()
        return is_there

    def require(self, condition: Flag) -> None:
        self._block.leave(~condition)

    def number(self, digits: int, low: int, high: Int | int) -> Int:
        number = self._block.code.int(0)
        for _ in range(digits):
            digit = self.byte - ord("0")
            self.require(digit.below(10))
            self._at.value += 1
            number = number * 10 + digit
        self.require(number.between(low, high))
        return number

    def digits(self, most: int) -> tuple[Int, Int]:
        """A number of one to `most` digits, and how many it has."""
        start, number = self._at.value, self.number(1, 0, 9)
        for _ in range(most - 1):
            digit = self.byte - ord("0")
            number = digit.below(10).pick(number * 10 + digit, number)
            self._at.value += digit.below(10).as_int()
        self.require(~(self.byte - ord("0")).below(10))
        return number, self._at.value - start

    def name(self, names: Sequence[str]) -> Int:
        """Which of these words comes next, in either case, counted from 1."""
        start, code = self._at.value, self._block.code
        small, found, size = start.load(16) | _SMALL, code.int(0), code.int(0)
        for number, name in enumerate(names, 1):
            wanted = int.from_bytes(name.lower().encode(), "little")
            is_it = small & 256 ** len(name) - 1 == wanted
            found, size = is_it.pick(number, found), is_it.pick(len(name), size)
        self._at.value += size
        self.require((found > 0) & (self._at.value <= self._end))
        return found

    def date(self) -> Int:
        year = self.number(4, 1, 9999)
        self.require(self.take(b"-"))
        month = self.number(2, 1, 12)
        self.require(self.take(b"-"))
        return to_days(year, month, self.number(2, 1, month_length(year, month)))

    def time(self) -> Int:
        hours = self.number(2, 0, 23)
        self.require(self.take(b":"))
        return hours * HOUR + self.minutes()

    def minutes(self) -> Int:
        """With the seconds that may follow, in microseconds."""
        code = self._block.code
        time = code.variable(self.number(2, 0, 59) * MINUTE)
        with code.when(self.take(b":")):
            time.value += self.number(2, 0, 59) * SECOND
            with code.when(self.take(b".")), code.block() as fraction:
                for place in reversed(range(6)):
                    time.value += self.number(1, 0, 9) * 10**place
                    fraction.leave(~(self.byte - ord("0")).below(10))
        return time.value

    def offset(self) -> Int:
        code, sign = self._block.code, (self.byte == ord("-")).pick(-1, 1)
        offset = code.variable(NO_OFFSET)
        with code.block() as done:
            done.leave(self.is_done)
            offset.value = 0
            done.leave(self.take(b"Z"))
            self.require(self.take(b"+-"))
            offset.value = self.number(2, 0, 15) * HOUR * sign
            done.leave(self.is_done)
            self.take(b":")
            offset.value += self.number(2, 0, 59) * MINUTE * sign
        return offset.value


@routine
def read_iso(code: Code, address: Int, length: Int, has_date: Flag) -> tuple[Int, Int, Flag]:
    """The local time and the offset of a text in the usual form, and whether it is in that."""
    local, offset = code.variable(0), code.variable(NO_OFFSET)
    with code.block() as unusual:
        reader = MomentScanner(unusual, address, length)
        with code.block() as done:
            with code.when(has_date):
                local.value = reader.date() * DAY
                done.leave(~reader.take(b" T"))
            local.value += reader.time()
            offset.value = reader.offset()
        code.give(local.value, offset.value, reader.is_done)
    return code.int(0), code.int(0), code.flag(False)


@routine
def read_interval(code: Code, address: Int, length: Int) -> tuple[Int, Int, Int, Flag]:
    """The months, days and time of a text in the style `postgres`, and whether it is in that."""
    months, days, last_unit = (code.variable(0) for _ in range(3))
    with code.block() as unusual:
        reader = MomentScanner(unusual, address, length)
        with code.loop():
            sign = (reader.byte == ord("-")).pick(-1, 1)
            reader.take(b"+-")
            count = reader.digits(7)[0]
            with code.when(reader.take(b":")):
                time = sign * (count * HOUR + reader.minutes())
                code.give(months.value, days.value, time, reader.is_done)
            reader.require(reader.take(b" "))
            unit = reader.name(("year", "mon", "day"))
            reader.require(unit > last_unit.value)
            reader.take(b"s")
            last_unit.value = unit
            months.value += sign * count * code.look_up((0, 12, 1, 0), unit)
            days.value += (unit == 3).pick(sign * count, 0)
            with code.when(reader.is_done):
                code.give(months.value, days.value, code.int(0), code.flag(True))
            reader.require(reader.take(b" "))
    return code.int(0), code.int(0), code.int(0), code.flag(False)
