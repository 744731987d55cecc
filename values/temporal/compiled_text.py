"""Generated code that writes and reads dates and times in their ISO form."""

from ...native.arenas import allocate
from ...native.code import Block, Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import digit_count, is_among, write_digits
from .gregorian import DAY, HOUR, MINUTE, SECOND, from_days, month_length, to_days

NO_OFFSET = -1
"""No zone is a microsecond behind Greenwich."""


@routine
def write_iso(
    code: Code, local: Int, offset: Int, has_date: Flag, has_time: Flag, has_zone: Flag
) -> tuple[Int, Int]:
    start = allocate(code, len("38500-01-01 00:00:00.000001+100:00:01"))
    end = code.variable(start)

    def put(mark: str | Int, number: Int, digits: Int | int = 2) -> None:
        if not isinstance(mark, str) or mark:
            end.value.store(ord(mark) if isinstance(mark, str) else mark, 1)
            end.value += 1
        write_digits(end.value, number, code.int(digits))
        end.value += digits

    time = has_date.pick(local % DAY, local).assume(0, DAY)
    with code.when(has_date):
        year, month, day = from_days(local // DAY)
        put("", year, digit_count(year).max(4))
        put("-", month)
        put("-", day)
        end.value.store(ord(" "), 1)
        end.value += has_time.as_int()
    with code.when(has_time):
        put("", time // HOUR)
        put(":", time // MINUTE % 60)
        put(":", time // SECOND % 60)
        with code.when(time % SECOND != 0):
            put(".", time % SECOND, 6)
            with code.loop() as loop:
                loop.leave((end.value - 1).load(1) != ord("0"))
                end.value -= 1
    with code.when(has_zone):
        size = abs(offset)
        put((offset < 0).pick(ord("-"), ord("+")), size // HOUR, digit_count(size // HOUR).max(2))
        for unit, larger in ((MINUTE, HOUR), (SECOND, MINUTE)):
            with code.when(size % larger != 0):
                put(":", size // unit % 60)
    return start, end.value - start


class _Reader:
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

    def date(self) -> Int:
        year = self.number(4, 1, 9999)
        self.require(self.take(b"-"))
        month = self.number(2, 1, 12)
        self.require(self.take(b"-"))
        return to_days(year, month, self.number(2, 1, month_length(year, month)))

    def time(self) -> Int:
        code, hours = self._block.code, self.number(2, 0, 23)
        self.require(self.take(b":"))
        time = code.variable(hours * HOUR + self.number(2, 0, 59) * MINUTE)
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
        reader = _Reader(unusual, address, length)
        with code.block() as done:
            with code.when(has_date):
                local.value = reader.date() * DAY
                done.leave(~reader.take(b" T"))
            local.value += reader.time()
            offset.value = reader.offset()
        code.give(local.value, offset.value, reader.is_done)
    return code.int(0), code.int(0), code.flag(False)
