"""Generated code between decimal digits and floats, and from text to digits. All rounds exactly."""

import struct
from typing import NamedTuple

from ...native.code import Code
from ...native.registers import Flag, Int, Real
from ...native.routines import Wide, routine
from ...native.scanner import Scanner
from ...native.strings import Text
from ..binary_powers import POWERS, binary_log, scaled_by_ten
from ..types import FLOAT4, Type
from .decimals import (
    DIGITS,
    Fixed,
    Numeric,
    Varying,
    divide_unsigned,
    give_up_if,
    power_of_ten,
    shifted_left,
)
from .numerics import give_nan_if

_MOST_SCALE = 30
"""126 bits divided by 5**30 leave more than a double holds."""
_EXACT_POWER = 22
"""The last power of ten that is a double."""
_LEAST_POWER = -307
"""Smaller doubles have fewer bits, and are left to Python."""
_LONGEST_TEXT = 1000
_DOUBLE_POWERS = struct.pack(
    f"{DIGITS - _LEAST_POWER}d", *(float(f"1e{it}") for it in range(_LEAST_POWER, DIGITS))
)


def sure_digits(type: Type) -> int:
    """So many decimal digits survive the way through a float."""
    return 6 if type.is_a(FLOAT4) else 15


def to_float(value: Numeric, type: Type) -> tuple[Real, Flag]:
    """The nearest float, and whether that is left to Python."""
    code, is_single = value.digits.code, type.is_a(FLOAT4)
    if isinstance(value, Fixed):
        most = 2**24 if is_single else 2**53
        is_exact = value.scale <= (10 if is_single else _EXACT_POWER)
        if is_exact and value.digits.bounds.low >= -most and value.digits.bounds.high <= most:
            quotient = value.digits.narrow().as_real() / 10.0**value.scale
            return quotient.single() if is_single else quotient, code.flag(False)
        return _to_float(value.digits, code.int(value.scale), code.flag(is_single))
    return _any_to_float(value.digits, value.scale, code.flag(is_single))


@routine
def _any_to_float(code: Code, digits: Wide, scale: Int, is_single: Flag) -> tuple[Real, Flag]:
    with code.when(scale >= 0):
        code.give(*_to_float(digits, scale, is_single))
    value = Varying(digits, scale)
    with code.when(value.is_nan()):
        code.give(code.real(float("nan")), code.flag(False))
    # The digits after the first 36 matter only near a tie, where the estimate is unsure anyway.
    text = value.spelling
    start = text.search(lambda it: (it - ord("1")).below(9))
    kept = text.slice(0, text.length.min(start + DIGITS - 2))
    short, point = Varying.parse(kept), text.search(lambda it: it.equal(ord(".")))
    with code.when((start == text.length) | short.is_spelled):
        code.give(code.real(0.0), code.flag(True))
    power = (point - kept.length).max(0) - short.scale
    return _estimated_float(short.digits, power, is_single)


@routine
def _to_float(code: Code, digits: Wide, scale: Int, is_single: Flag) -> tuple[Real, Flag]:
    """The last bit that is kept stands for all that are dropped, so only one step rounds."""
    with code.when(digits == 0):
        code.give(code.real(0.0), code.flag(False))
    with code.when(~scale.between(0, _MOST_SCALE)):
        code.give(*_estimated_float(digits, -scale, is_single))
    size = abs(digits)
    with code.when((size <= 2**53) & (scale <= _EXACT_POWER) & ~is_single):
        code.give(digits.narrow().as_real() / _double_power(scale), code.flag(False))
    raised = size.leading_zeros() - 1
    quotient, rest = divide_unsigned(size << raised, power_of_ten(scale) >> scale)
    dropped = 128 - quotient.leading_zeros() - is_single.pick(53, 56)
    kept = quotient >> dropped
    odd = kept.narrow() | ((rest != 0) | (kept << dropped != quotient)).as_int()
    result = odd.as_real() * (dropped - raised - scale + 1023 << 52).bits_as_real()
    result = is_single.select(result.single(), result)
    return (digits < 0).select(-result, result), code.flag(False)


def _estimated_float(digits: Int, power: Int, is_single: Flag) -> tuple[Real, Flag]:
    """`digits * 10**power`. It is unsure near a tie, and at the ends of the type's range."""
    size = abs(digits)
    is_far, raised = ~power.between(POWERS[0], POWERS[-1]), size.leading_zeros()
    power = is_far.pick(0, power)
    product = scaled_by_ten((size << raised).unsigned_shift(64).narrow(), power)
    # These 62 or 63 bits are off by less than 2.
    leading = product.unsigned_shift(65).narrow()
    unit = size.code.int(1) << 64 - leading.leading_zeros() - is_single.pick(24, 53)
    is_near_tie = abs((leading & unit - 1) - (unit >> 1)) <= 2
    rounded = is_single.select(leading.as_real().single(), leading.as_real()).bits()
    shift = binary_log(power) + 66 - raised
    exponent = (rounded >> 52) - 1023 + shift
    is_extreme = is_far | ~(abs(exponent) < is_single.pick(126, 1022))
    estimate = (rounded + (shift << 52)).bits_as_real()
    return (digits < 0).select(-estimate, estimate), is_near_tie | is_extreme


def _double_power(power: Int) -> Real:
    return (power.code.static(_DOUBLE_POWERS) + (power - _LEAST_POWER) * 8).load_real()


def from_float(value: Real, type: Type) -> Varying:
    """Rounded to the digits that its type is sure of. It gives up on extreme sizes."""
    return Varying(*_from_float(value, value.code.int(sure_digits(type))))


def _magnitude(size: Real) -> Int:
    """The power of ten of its first digit."""
    guess = ((size.bits() >> 52) - 1023) * 315653 >> 20
    return guess + (size >= _double_power(guess + 1)).as_int()


def _nearest(size: Real, scale: Int) -> Int:
    """`size * 10**scale` rounded to even."""
    code, bits = size.code, size.bits()
    mantissa, exponent = (bits & 2**52 - 1 | 2**52).wide(), (bits >> 52) - 1075
    dividend = mantissa * power_of_ten(scale.max(0)) << exponent.max(0)
    divisor = power_of_ten((-scale).max(0)) << (-exponent).max(0)
    whole = code.variable(dividend >> (-exponent).max(0))
    with code.when(scale < 0):
        whole.value, _ = divide_unsigned(dividend, divisor)
    below = dividend - whole.value * divisor
    above = divisor - below
    is_up = below + (whole.value & 1) > above
    return whole.value.narrow() + is_up.as_int()


def _nearest_of_tiny(size: Real, scale: Int) -> Int:
    """`size * 10**scale` rounded. The routine gives up near a tie."""
    bits = size.bits()
    product = scaled_by_ten(bits & 2**52 - 1 | 2**52, scale)
    dropped = 63 + 1075 - (bits >> 52) - binary_log(scale)
    halves = [(product + error >> dropped - 1).narrow() + 1 >> 1 for error in (-2, 2)]
    give_up_if(halves[0] != halves[1])
    return halves[0]


def _trimmed(value: Real, digits: Int, scale: Int) -> tuple[Int, Int]:
    """With the value's sign, and without zeros at the end of its fraction."""
    code = value.code
    for count in (16, 8, 4, 2, 1):
        shorter = digits.unsigned_quotient(10**count)
        is_round = (scale >= count) & (shorter * 10**count == digits)
        digits, scale = is_round.pick(shorter, digits), scale - is_round.pick(count, 0)
    size = digits.wide() * power_of_ten((-scale).max(0))
    return (value < code.real(0.0)).pick(-size, size), scale.max(0)


@routine
def _from_float(code: Code, value: Real, count: Int) -> tuple[Wide, Int]:
    give_nan_if(value.is_nan())
    with code.when(value == 0.0):
        code.give(code.int(0).wide(), code.int(0))
    size = abs(value)
    give_up_if((size < 10.0**_LEAST_POWER) | (size >= 1e36))
    scale = count - 1 - _magnitude(size)
    with code.when(scale > _EXACT_POWER):
        code.give(*_trimmed(value, _nearest_of_tiny(size, scale), scale))
    return _trimmed(value, _nearest(size, scale), scale)


class Written(NamedTuple):
    """A number as a text has it: `digits / 10**scale`. The scale may be negative."""

    digits: Int
    scale: Int
    is_negative: Flag
    is_integer: Flag
    """It has no point and no exponent."""
    is_read: Flag
    """If not, the text is in a rare form, or wrong."""

    @staticmethod
    def read(text: Text) -> "Written":
        return Written(*_read(text.address, text.length))

    def as_float(self, type: Type) -> tuple[Real, Flag]:
        """The nearest float, and whether that is left to Python."""
        is_single = self.scale.code.flag(type.is_a(FLOAT4))
        size, is_given_up = _to_float(abs(self.digits), self.scale, is_single)
        return self.is_negative.select(-size, size), is_given_up | ~self.is_read

    def as_numeric(self) -> Varying:
        return Varying(*_with_zeros(self.digits, self.scale, self.is_read))


@routine
def _with_zeros(code: Code, digits: Wide, scale: Int, is_read: Flag) -> tuple[Wide, Int]:
    give_up_if(~is_read)
    with code.when(scale >= 0):
        code.give(digits, scale)
    more, is_too_long = shifted_left(digits, -scale)
    give_up_if(is_too_long)
    return more, code.int(0)


@routine
def _read(code: Code, address: Int, length: Int) -> tuple[Wide, Int, Flag, Flag, Flag]:
    digits, count = code.variable(code.int(0).wide()), code.variable(0)
    with code.block() as unusual:
        text = Scanner(unusual, address, length)

        def read_digits() -> Int:
            before = count.value
            with code.loop() as loop:
                loop.leave(~text.at_digit)
                text.require(digits.value < 10 ** (DIGITS - 1))
                digits.value = digits.value * 10 + text.number(1, 0, 9)
                count.value += 1
            return count.value - before

        text.require(length <= _LONGEST_TEXT)
        text.skip_spaces()
        sign = text.sign()
        read_digits()
        has_point = text.take(b".")
        scale = code.variable(read_digits())
        text.require(count.value > 0)
        with code.when(has_exponent := text.take(b"eE")):
            scale.value -= text.sign() * text.digits(3)[0]
        text.skip_spaces()
        signed = (sign < 0).pick(-digits.value, digits.value)
        code.give(signed, scale.value, sign < 0, ~(has_point | has_exponent), text.is_done)
    no = code.flag(False)
    return code.int(0), code.int(0), no, no, no
