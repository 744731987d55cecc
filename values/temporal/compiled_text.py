"""Generated code that writes dates, times and intervals in their usual forms."""

from ...native.arenas import allocate
from ...native.code import Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import digit_count, write_digits
from .gregorian import DAY, HOUR, MINUTE, SECOND, from_days
from .ranges import INTERVAL_INFINITY, INTERVAL_MINUS_INFINITY

LONGEST_INTERVAL = len("-178956970 years -10 mons -2147483648 days -2562047788:00:54.775807")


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
    """Its length in the style `postgres`."""
    out, follows_minus = _Writer(target), code.variable(code.flag(False))
    for name, it in (("infinity", INTERVAL_INFINITY), ("-infinity", INTERVAL_MINUS_INFINITY)):
        with code.when((months == it.months) & (days == it.days) & (time == it.microseconds)):
            out.mark(name)
            code.give(code.int(len(name)))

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
        # The least integer has no opposite. Its last digit is one more than that of the next.
        out.time(abs(time.max(1 - 2**63)).assume(0, 2**63 - 1))
        last = out.end.value - 1
        last.store(last.load(1) + (time == -(2**63)).as_int(), 1)
    return out.end.value - target
