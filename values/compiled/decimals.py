"""Numeric in registers: its two forms, and the way between them and text."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP

from ...native.arenas import allocate
from ...native.code import Code
from ...native.registers import Bounds, Flag, Int, Real
from ...native.routines import Wide, routine
from ...native.strings import Text, digit_count, write_digits
from ..numeric.binary import POSITIVE_KEY, ZERO_KEY

DIGITS = 38
"""What 128 bits hold."""
DIGIT_BOUNDS = Bounds(1 - 10**DIGITS, 10**DIGITS - 1)
SPELLED = -1
"""The scale of a `Varying` that refers to its text."""
GIVEN_UP = SPELLED - 1
"""The scale of a result that is left to Python."""
ROUNDINGS = (ROUND_HALF_UP, ROUND_DOWN, ROUND_FLOOR, ROUND_CEILING)

_POWERS_OF_TEN = [10**power for power in range(DIGITS + 1)]
WORD_DIGITS = 18


@dataclass(frozen=True, slots=True, eq=False)
class Fixed:
    """`digits / 10**scale`. Bounds on the digits prove that arithmetic cannot overflow."""

    digits: Int
    scale: int
    shown: Int
    """The display scale. The digits after it are zeros."""

    @staticmethod
    def of(digits: Int, scale: int = 0) -> Fixed:
        return Fixed(digits.fitted(), scale, digits.code.int(scale))

    def at_scale(self, scale: int) -> Fixed:
        """The scale is no smaller than its own, and `has_room` for it."""
        digits, _ = self.digits.exactly("*", 10 ** (scale - self.scale))
        return Fixed(digits, scale, self.shown)

    def has_room(self, scale: int) -> bool:
        return scaled(self.digits.bounds, scale - self.scale).within(DIGIT_BOUNDS)

    def varying(self) -> Varying:
        if self.shown.known == self.scale:
            return Varying(self.digits.wide(), self.shown)
        surplus = self.scale - self.shown
        if self.digits.bits == 64 and self.scale <= WORD_DIGITS:
            digits = self.digits.quotient(power_of_ten(surplus).narrow())
        else:
            size, _ = divide_unsigned(abs(self.digits.wide()), power_of_ten(surplus))
            digits = (self.digits < 0).pick(-size, size)
        return Varying(digits.wide(), self.shown)


@dataclass(frozen=True, slots=True, eq=False)
class Varying:
    """Any numeric: up to 38 digits and a display scale, or else `SPELLED` out, as NaN is."""

    digits: Int
    scale: Int

    @staticmethod
    def spelled(text: Text) -> Varying:
        digits = text.address.unsigned_wide() | text.length.unsigned_wide() << 64
        return Varying(digits, text.code.int(SPELLED))

    @staticmethod
    def parse(text: Text) -> Varying:
        """The text is as `print` makes it."""
        return Varying(*_parse(text.address, text.length))

    @property
    def is_spelled(self) -> Flag:
        return self.scale == SPELLED

    @property
    def spelling(self) -> Text:
        """Empty unless it `is_spelled`."""
        return Text(self.digits.narrow(), self.is_spelled.pick((self.digits >> 64).narrow(), 0))

    def is_nan(self) -> Flag:
        first = self.digits.code.provided(self.is_spelled, lambda: [self.spelling.byte(0)])[0]
        return first == ord("N")

    def varying(self) -> Varying:
        return self

    def print(self) -> Text:
        return Text(*_print(self.digits, self.scale))

    def key(self) -> Text:
        """The bytes of `numeric_key`, which are equal and ordered as the values are."""
        return Text(*_key(self.digits, self.scale))

    def compare(self, other: Varying) -> Int:
        """Negative, zero or positive."""
        return _compare(self.digits, self.scale, other.digits, other.scale)

    def at_scale(self, scale: Int | int) -> tuple[Int, Flag]:
        """Its digits at another scale, and whether those are exact and at most 38."""
        return _at_scale(self.digits, self.scale, self.scale.code.int(scale))


Numeric = Fixed | Varying


def scaled(bounds: Bounds, power: int) -> Bounds:
    return Bounds(bounds.low * 10**power, bounds.high * 10**power)


def power_of_ten(power: Int) -> Int:
    """From 0 to 38."""
    if power.known is not None:
        return power.code.int(10 ** max(power.known, 0))
    most = DIGITS if power.bounds.high > WORD_DIGITS else WORD_DIGITS
    return power.code.look_up(_POWERS_OF_TEN[: most + 1], power)


def shifted_left(digits: Int, power: Int) -> tuple[Int, Flag]:
    """`digits * 10**power`, and whether that has too many digits."""
    fits = abs(digits) < power_of_ten((DIGITS - power).max(0))
    return digits.wide() * power_of_ten(power.min(DIGITS)), ~fits


def give_up_if(condition: Flag) -> None:
    """Return from a routine that gives digits and a scale."""
    code = condition.code
    with code.when(condition, rarely=True):
        code.give(code.int(0).wide(), code.int(GIVEN_UP))


def rounds_outwards(rest: Int, unit: Int, is_negative: Flag, mode: Int) -> Flag:
    """Whether a quotient's size goes up by one. The mode is a place in `ROUNDINGS`."""
    is_directed = is_negative.select(*(mode == ROUNDINGS.index(it) for it in ROUNDINGS[2:]))
    return (mode == 0) & (rest >= unit - rest) | is_directed & (rest != 0)


def count_digits(size: Int) -> Int:
    """Counts the digits of a number from 0 to 10**38. Zero has one."""
    if size.bits == 64:
        return digit_count(size)
    guess = (128 - (size.wide() | 1).leading_zeros()) * 1233 >> 12
    return guess + ((size | 1) >= power_of_ten(guess)).as_int()


def approximate(size: Int) -> Real:
    """A double that is within a few of its last bits of a number that is not negative."""
    high, low = (size.wide() >> 64).narrow(), size.narrow()
    return high.as_real() * 2.0**64 + (
        low.unsigned_shift(32).as_real() * 2.0**32 + (low & 0xFFFFFFFF).as_real()
    )


@routine
def divide_unsigned(code: Code, dividend: Wide, divisor: Wide) -> tuple[Wide, Wide]:
    """The quotient and the remainder. Both operands are below 2**127.

    Each round takes off a multiple of the divisor that doubles estimate, and that is a little too
    small. So three rounds do, where the processor has no such division.
    """
    with code.when(divisor >> 32 | dividend >> 96 == 0):
        small, top = divisor.narrow(), (dividend >> 32).narrow()
        high = top.unsigned_quotient(small)
        lower = top - high * small << 32 | dividend.narrow() & 0xFFFFFFFF
        low = lower.unsigned_quotient(small)
        code.give(high.unsigned_wide() << 32 | low, (lower - low * small).wide())
    with code.when((dividend | divisor) >> 64 == 0):
        short = dividend.narrow().unsigned_quotient(divisor.narrow())
        code.give(short.unsigned_wide(), (dividend - short.unsigned_wide() * divisor).wide())
    inverse = code.real(1 - 2.0**-48) / approximate(divisor)
    quotient, rest = code.variable(code.int(0).wide()), code.variable(dividend)
    with code.loop() as loop:
        loop.leave(rest.value < divisor)
        estimate = approximate(rest.value) * inverse
        shift = ((estimate.bits() >> 52) - (1023 + 60)).max(0)
        leading = (estimate.bits() - (shift << 52)).bits_as_real().truncated().max(1)
        step = leading.wide() << shift
        quotient.value += step
        rest.value -= step * divisor
    return quotient.value, rest.value


@routine
def _at_scale(code: Code, digits: Wide, scale: Int, wanted: Int) -> tuple[Wide, Flag]:
    no = code.int(0).wide(), code.flag(False)
    with code.when(scale == SPELLED):
        text = Varying(digits, scale).spelling
        point, end = text.find(Text.static(code, b".")), code.variable(text.length)
        with code.when(point < 0):
            code.give(*no)
        with code.loop() as loop:
            loop.leave(text.byte(end.value - 1) != ord("0"))
            end.value -= 1
        short = Varying.parse(text.slice(0, end.value))
        with code.when(short.is_spelled):
            code.give(*no)
        code.give(*_at_scale(short.digits, short.scale, wanted))
    with code.when(wanted >= scale):
        more, is_too_long = shifted_left(digits, wanted - scale)
        code.give(more, ~is_too_long)
    size, rest = divide_unsigned(abs(digits), power_of_ten((scale - wanted).min(DIGITS)))
    return (digits < 0).pick(-size, size), rest == 0


@routine
def _parse(code: Code, address: Int, length: Int) -> tuple[Wide, Int]:
    text = Text(address, length)
    is_negative = text.byte(0) == ord("-")
    digits, scale = code.variable(code.int(0).wide()), code.variable(0)
    with code.count(is_negative.as_int(), length) as at, code.block() as turn:
        digit = text.byte(at) - ord("0")
        with code.when(digit == ord(".") - ord("0")):
            scale.value = length - at - 1
            turn.leave()
        with code.when(~digit.below(10) | (digits.value >= 10 ** (DIGITS - 1))):
            spelled = Varying.spelled(text)
            code.give(spelled.digits, spelled.scale)
        digits.value = digits.value * 10 + digit
    return is_negative.pick(-digits.value, digits.value), scale.value


@routine
def _print(code: Code, digits: Wide, scale: Int) -> tuple[Int, Int]:
    with code.when(scale == SPELLED):
        text = Varying(digits, scale).spelling
        code.give(text.address, text.length)
    sign, size = (digits < 0).as_int(), abs(digits)
    count = count_digits(size).max(scale + 1)
    address = allocate(code, sign + count + 1)
    address.store(ord("-"), 1)
    first, rest, left = address + sign, code.variable(size), code.variable(count)
    with code.loop() as loop:
        loop.leave(rest.value >> 63 == 0)
        rest.value, low = divide_unsigned(rest.value, code.int(10**WORD_DIGITS))
        left.value -= WORD_DIGITS
        write_digits(first + left.value, low.narrow(), code.int(WORD_DIGITS))
    write_digits(first, rest.value.narrow(), left.value)
    with code.count(0, scale) as back:
        (first + count - back).store((first + count - back - 1).load(1), 1)
    (first + count - scale).store(ord("."), 1)
    return address, sign + count + (scale > 0).as_int()


@routine
def _key(code: Code, digits: Wide, scale: Int) -> tuple[Int, Int]:
    text = Varying(digits, scale).print()
    is_negative = text.byte(0) == ord("-")
    body = text.slice(is_negative.as_int())
    key, flip = allocate(code, body.length + 5), is_negative.pick(0xFF, 0)
    with code.when(body.byte(0) > ord("9")):
        key.store(is_negative.pick(0, (body.byte(0) == ord("N")).pick(0xFF, 0xFE)), 1)
        code.give(key, code.int(1))
    used, kept, place = code.variable(4), code.variable(4), code.variable(POSITIVE_KEY - 1)
    is_fraction = code.variable(code.flag(False))
    with code.count(0, body.length) as at, code.block() as turn:
        byte = body.byte(at)
        with code.when(byte == ord(".")):
            is_fraction.value = code.flag(True)
            turn.leave()
        with code.when((byte == ord("0")) & (used.value == 4)):
            place.value -= is_fraction.value.as_int()
            turn.leave()
        place.value += (~is_fraction.value).as_int()
        (key + used.value).store(byte ^ flip, 1)
        used.value += 1
        kept.value = (byte == ord("0")).pick(kept.value, used.value)
    with code.when(kept.value == 4):
        key.store(ZERO_KEY[0], 1)
        code.give(key, code.int(1))
    key.store(is_negative.pick(~place.value, place.value).byte_swapped() >> 32, 4)
    (key + kept.value).store(flip, 1)
    return key, kept.value + 1


@routine
def _compare(code: Code, left: Wide, left_scale: Int, right: Wide, right_scale: Int) -> Int:
    with code.when((left_scale != SPELLED) & (right_scale != SPELLED)):
        scale = left_scale.max(right_scale)
        a, a_overflows = shifted_left(left, scale - left_scale)
        b, b_overflows = shifted_left(right, scale - right_scale)
        with code.when(~(a_overflows | b_overflows)):
            code.give((a > b).as_int() - (a < b).as_int())
    return Varying(left, left_scale).key().compare(Varying(right, right_scale).key())
