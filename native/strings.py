"""Generated code for runs of bytes. All of it may read into the padding after a buffer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from .arenas import MOST_BYTES, allocate, allocate_lasting
from .code import Code
from .lanes import Lanes
from .registers import Flag, Int
from .routines import routine

_MULTIPLIER = 0x9E3779B97F4A7C15
_DIGIT_PAIRS = "".join(f"{n:02}" for n in range(100)).encode()
_POWERS_OF_TEN = [10**n for n in range(19)]


@dataclass(frozen=True, slots=True, eq=False)
class Text:
    address: Int
    length: Int
    is_lasting: bool = False
    """Its bytes stay where they are until the statement ends, so an operator need not copy them."""

    @staticmethod
    def static(code: Code, data: bytes) -> Text:
        return Text(code.static(data), code.int(len(data)), is_lasting=True)

    @property
    def code(self) -> Code:
        return self.address.code

    @property
    def end(self) -> Int:
        return self.address + self.length

    def byte(self, at: Int | int) -> Int:
        return (self.address + at).load(1)

    def slice(self, start: Int | int, stop: Int | int | None = None) -> Text:
        length = (self.length if stop is None else self.code.int(stop)) - start
        return Text(self.address + start, length.assume(0, MOST_BYTES), self.is_lasting)

    def equals(self, other: Text) -> Flag:
        code = self.code

        def compare() -> list[Flag]:
            differs = Lanes.at(self.address).equal(Lanes.at(other.address)) + 1
            matched = differs.trailing_zeros()
            is_long = (matched == Lanes.COUNT) & (self.length > Lanes.COUNT)
            [order] = code.provided(is_long, lambda: [self.compare(other)])
            return [is_long.select(order == 0, matched >= self.length)]

        return code.provided(self.length == other.length, compare)[0] & (
            self.length == other.length
        )

    def starts_with(self, prefix: Text) -> Flag:
        return Text(self.address, self.length.min(prefix.length)).equals(prefix)

    def ends_with(self, suffix: Text) -> Flag:
        return self.slice((self.length - suffix.length).max(0)).equals(suffix)

    def compare(self, other: Text) -> Int:
        """Negative, zero or positive, by the order of the bytes."""
        return _compare(self.address, self.length, other.address, other.length)

    def find(self, needle: Text) -> Int:
        """Where the needle first starts, or -1."""
        found = _find(self.address, self.length, needle.address, needle.length)
        return found.assume(-1, MOST_BYTES)

    def search(self, matches: Callable[[Lanes], Int]) -> Int:
        """Where the first byte is whose bit `matches` sets, or else the length."""
        code = self.code
        found = code.variable(self.length)
        with code.block() as done, code.count(0, self.length, Lanes.COUNT) as start:
            hits = matches(Lanes.at(self.address + start)) & (1 << Lanes.COUNT) - 1
            with code.when(hits != 0):
                found.value = (start + hits.trailing_zeros()).min(self.length)
                done.leave()
        return found.value.assume(0, MOST_BYTES)

    def part(self, address: Int, length: Int) -> Text:
        """Some of its own bytes."""
        return Text(address, length.assume(0, MOST_BYTES), self.is_lasting)

    def hash(self) -> Int:
        return _hash(self.address, self.length)

    def copy_to(self, target: Int) -> None:
        _copy(target, self.address, self.length)

    def lasting(self) -> Text:
        if self.is_lasting:
            return self
        address = allocate_lasting(self.code, self.length)
        self.copy_to(address)
        return Text(address, self.length, is_lasting=True)


def concatenated(*texts: Text) -> Text:
    length = sum((each.length for each in texts[1:]), texts[0].length)
    cursor = address = allocate(length.code, length)
    for each in texts:
        each.copy_to(cursor)
        cursor += each.length
    return Text(address, length)


class Builder:
    """Text that grows in scratch memory. Its state is three words at `address`."""

    SIZE = 24

    def __init__(self, address: Int) -> None:
        self.address = address

    @staticmethod
    def new(code: Code) -> Builder:
        builder = Builder(code.local(Builder.SIZE))
        builder.clear()
        return builder

    def clear(self) -> None:
        self.address.store(self.address.code.static(b""))
        (self.address + 8).store(0, 16)

    @property
    def length(self) -> Int:
        return (self.address + 8).load().assume(0, MOST_BYTES)

    def extend(self, size: Int | int) -> Int:
        """Make it so many bytes longer, and return where those are."""
        code, length = self.address.code, self.length
        with code.when(length + size > (self.address + 16).load(), rarely=True):
            _grow(self.address, length + size)
        (self.address + 8).store(length + size)
        return self.address.load() + length

    def truncate(self, length: Int) -> None:
        (self.address + 8).store(length)

    def append(self, text: Text | bytes) -> None:
        if isinstance(text, Text):
            _append(self.address, text.address, text.length)
        else:
            code = self.address.code
            code.copy(self.extend(len(text)), code.static(text), len(text))

    def append_byte(self, byte: Int | int) -> None:
        self.extend(1).store(byte, 1)

    def text(self) -> Text:
        return Text(self.address.load(), self.length)


def is_among(byte: Int, choices: bytes) -> Flag:
    return reduce(Flag.__or__, (byte == each for each in choices))


def mix(word: Int) -> Int:
    """A hash of a word, each of whose bits depends on many of the word's."""
    product = word * word.code.word(_MULTIPLIER)
    return (product ^ product.unsigned_shift(32)) * word.code.word(_MULTIPLIER)


def decimal_text(number: Int) -> Text:
    """An integer of 64 bits as it is printed."""
    address, length = _print_integer(number)
    return Text(address, length.assume(1, 20))


def digit_count(number: Int) -> Int:
    """Of a number from 0 to 2**63, which is taken as unsigned."""
    guess = ((64 - (number | 1).leading_zeros()) * 1233 >> 12).min(18)
    return guess + (~(number | 1).below(number.code.look_up(_POWERS_OF_TEN, guess))).as_int()


@routine
def write_digits(code: Code, target: Int, number: Int, count: Int) -> None:
    """The last `count` digits of an unsigned number, with leading zeros."""
    rest, left = code.variable(number), code.variable(count)
    with code.loop() as loop:
        loop.leave(left.value < 2)
        higher = rest.value.unsigned_quotient(100)
        left.value -= 2
        pair = code.static(_DIGIT_PAIRS) + (rest.value - higher * 100) * 2
        (target + left.value).store(pair.load(2), 2)
        rest.value = higher
    with code.when(left.value == 1):
        target.store(rest.value - rest.value.unsigned_quotient(10) * 10 + ord("0"), 1)


@routine
def _print_integer(code: Code, number: Int) -> tuple[Int, Int]:
    sign, count = (number < 0).as_int(), digit_count(abs(number))
    address = allocate(code, sign + count)
    address.store(ord("-"), 1)
    write_digits(address + sign, abs(number), count)
    return address, sign + count


@routine
def _copy(code: Code, target: Int, source: Int, length: Int) -> None:
    """Short texts are two moves that overlap, which is faster than a call of `memcpy`."""
    with code.when(length > 32):
        code.copy(target, source, length)
        code.give()
    for size in (16, 8, 4, 2, 1):
        with code.when(length >= size):
            first, last = source.load(size), (source + length - size).load(size)
            target.store(first, size)
            (target + length - size).store(last, size)
            code.give()


@routine
def _append(code: Code, builder: Int, address: Int, length: Int) -> None:
    _copy(Builder(builder).extend(length), address, length)


@routine
def _grow(code: Code, builder: Int, needed: Int) -> None:
    capacity = (needed * 2).min(MOST_BYTES).max(needed).max(96)
    address = allocate(code, capacity)
    _copy(address, builder.load(), (builder + 8).load())
    builder.store(address)
    (builder + 16).store(capacity)


@routine
def _compare(code: Code, left: Int, left_length: Int, right: Int, right_length: Int) -> Int:
    shorter = left_length.min(right_length)
    with code.count(0, shorter, Lanes.COUNT) as start:
        same = Lanes.at(left + start).equal(Lanes.at(right + start))
        at = start + (same + 1).trailing_zeros()
        with code.when((at < start + Lanes.COUNT) & (at < shorter)):
            code.give((left + at).load(1) - (right + at).load(1))
    return left_length - right_length


@routine
def _find(code: Code, text: Int, length: Int, needle: Int, size: Int) -> Int:
    """Only places where both the needle's first and last byte match are compared."""
    with code.when(size == 0):
        code.give(code.int(0))
    first, last, places = needle.load(1), (needle + size - 1).load(1), length - size + 1
    with code.count(0, places, Lanes.COUNT) as start:
        here = text + start
        hits = code.variable(Lanes.at(here).equal(first) & Lanes.at(here + size - 1).equal(last))
        with code.loop() as loop:
            at = start + hits.value.trailing_zeros()
            loop.leave((hits.value == 0) | (at >= places))
            with code.when(Text(text + at, size).equals(Text(needle, size))):
                code.give(at)
            code.poll(size >> 5)
            hits.value &= hits.value - 1
    return code.int(-1)


@routine
def _hash(code: Code, address: Int, length: Int) -> Int:
    def folded(a: Int, b: Int) -> Int:
        product = (a ^ code.word(0xA0761D6478BD642F)).unsigned_wide() * (
            b ^ code.word(0xE7037ED1A0B428DB)
        ).unsigned_wide()
        return product.narrow() ^ product.unsigned_shift(64).narrow()

    state = code.variable(length * code.word(_MULTIPLIER))
    with code.when(length <= 16):
        with code.when(length == 0):
            code.give(code.int(0))
        both = address.load(16) << (16 - length) * 8
        code.give(folded(both.narrow(), both.unsigned_shift(64).narrow() ^ state.value))
    with code.count(address, address + length - 16, 16) as at:
        state.value = folded(at.load(), (at + 8).load() ^ state.value)
    end = address + length
    return folded((end - 16).load(), (end - 8).load() ^ state.value)
