"""Generated code that reads a text from left to right."""

from collections.abc import Sequence

from .code import Block
from .registers import Flag, Int
from .strings import is_among

_SMALL = int.from_bytes(b"\x20" * 16)
"""The bit that makes a letter a small one, in each byte."""


class Scanner:
    """A place in a text. Whatever is not as expected there leaves the block."""

    def __init__(self, block: Block, address: Int, length: Int) -> None:
        self.block, self._end = block, address + length
        self._at = block.code.variable(address)

    @property
    def is_done(self) -> Flag:
        return self._at.value == self._end

    @property
    def byte(self) -> Int:
        return (self._at.value < self._end).pick(self._at.value.load(1), 0)

    @property
    def at_digit(self) -> Flag:
        return (self.byte - ord("0")).below(10)

    def take(self, marks: bytes) -> Flag:
        is_there = is_among(self.byte, marks)
        self._at.value += is_there.as_int()
        return is_there

    def skip_spaces(self) -> None:
        with self.block.code.loop() as loop:
            loop.leave(~self.take(b" "))

    def sign(self) -> Int:
        """-1 after a minus. Else 1, with or without a plus."""
        sign = (self.byte == ord("-")).pick(-1, 1)
        self.take(b"+-")
        return sign

    def require(self, condition: Flag) -> None:
        self.block.leave(~condition)

    def number(self, digits: int, low: int, high: Int | int) -> Int:
        number = self.block.code.int(0)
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
        self.require(~self.at_digit)
        return number, self._at.value - start

    def name(self, names: Sequence[str]) -> Int:
        """Which of these words comes next, in either case, counted from 1."""
        start, code = self._at.value, self.block.code
        small, found, size = start.load(16) | _SMALL, code.int(0), code.int(0)
        for number, name in enumerate(names, 1):
            wanted = int.from_bytes(name.lower().encode(), "little")
            is_it = small & 256 ** len(name) - 1 == wanted
            found, size = is_it.pick(number, found), is_it.pick(len(name), size)
        self._at.value += size
        self.require((found > 0) & (self._at.value <= self._end))
        return found
