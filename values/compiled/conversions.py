"""Generated code between decimal digits and floats, and from text to digits. All rounds exactly."""

import struct

from ...native.code import Code
from ...native.registers import Flag, Int, Real
from ...native.routines import Wide, routine
from ...native.strings import Text
from ..types import FLOAT4, Type
from .decimals import DIGITS, Fixed, Numeric, Varying, divide_unsigned, power_of_ten
from .numerics import give_nan_if, give_up_if

_MOST_SCALE = 30
"""126 bits divided by 5**30 leave more than a double holds."""
_EXACT_POWER = 22
"""The last power of ten that is a double."""
_LEAST_POWER = -18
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
    scale = code.int(value.scale)
    nearest = _to_float(value.digits, scale, code.flag(is_single))
    return nearest, (scale > _MOST_SCALE) | (scale < 0) & ~nearest.is_nan()


@routine
def _to_float(code: Code, digits: Wide, scale: Int, is_single: Flag) -> Real:
    """The last bit that is kept stands for all that are dropped, so only one step rounds."""
    with code.when((digits == 0) | ~scale.between(0, _MOST_SCALE)):
        code.give(Varying(digits, scale).is_nan().select(code.real(float("nan")), code.real(0.0)))
    size = abs(digits)
    with code.when((size <= 2**53) & (scale <= _EXACT_POWER) & ~is_single):
        code.give(digits.narrow().as_real() / _double_power(scale))
    raised = size.leading_zeros() - 1
    quotient, rest = divide_unsigned(size << raised, power_of_ten(scale) >> scale)
    dropped = 128 - quotient.leading_zeros() - is_single.pick(53, 56)
    kept = quotient >> dropped
    odd = kept.narrow() | ((rest != 0) | (kept << dropped != quotient)).as_int()
    result = odd.as_real() * (dropped - raised - scale + 1023 << 52).bits_as_real()
    result = is_single.select(result.single(), result)
    return (digits < 0).select(-result, result)


def _double_power(power: Int) -> Real:
    return (power.code.static(_DOUBLE_POWERS) + (power - _LEAST_POWER) * 8).load_real()


def from_float(value: Real, type: Type) -> Varying:
    """Rounded to the digits that its type is sure of. It gives up on extreme sizes."""
    return Varying(*_from_float(value, value.code.int(sure_digits(type))))


def shortest(value: Real, type: Type) -> Varying:
    """The fewest digits that read back as the value. It gives up where PostgreSQL writes `e`."""
    return Varying(*_shortest(value, value.code.flag(type.is_a(FLOAT4))))


def _magnitude(size: Real) -> Int:
    """The power of ten of its first digit."""
    guess = ((size.bits() >> 52) - 1023) * 1233 >> 12
    return guess + (size >= _double_power(guess + 1)).as_int()


def _nearest(size: Real, scale: Int) -> tuple[Int, Int]:
    """`size * 10**scale` rounded to even, and how far that is off.

    The error's unit is the double's last bit divided by 10**scale, if the scale is not negative.
    """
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
    return whole.value.narrow() + is_up.as_int(), below.min(above)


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
    give_up_if((size < _double_power(count - 1 - _EXACT_POWER)) | (size >= 1e36))
    scale = count - 1 - _magnitude(size)
    return _trimmed(value, _nearest(size, scale)[0], scale)


@routine
def _shortest(code: Code, value: Real, is_single: Flag) -> tuple[Wide, Int]:
    give_nan_if(value.is_nan())
    with code.when(value.bits() == 0):
        code.give(code.int(0).wide(), code.int(0))
    size, count = abs(value), is_single.pick(6, 15)
    give_up_if((size < 1e-4) | (size >= _double_power(count)))
    scale = code.variable(count - 1 - _magnitude(size))
    with code.loop():
        digits, error = _nearest(size, scale.value)
        # The neighbour below a power of two is nearer than the one above.
        give_up_if((size.bits() & 2**52 - 1 == 0) & (error != 0))
        with code.when(error * 2 < power_of_ten(scale.value) << is_single.pick(53 - 24, 0)):
            code.give(*_trimmed(value, digits, scale.value))
        scale.value += 1
    return code.int(0), code.int(0)


def read_plain(text: Text) -> Varying:
    """It gives up unless the text is digits, with perhaps a sign and a point."""
    return Varying(*_read_plain(text.address, text.length))


@routine
def _read_plain(code: Code, address: Int, length: Int) -> tuple[Wide, Int]:
    text = Text(address, length)
    give_up_if((length == 0) | (length > DIGITS))
    is_negative = text.byte(0) == ord("-")
    start = (is_negative | (text.byte(0) == ord("+"))).as_int()
    digits, point = code.variable(code.int(0).wide()), code.variable(-1)
    with code.count(start, length) as at, code.block() as turn:
        digit = text.byte(at) - ord("0")
        with code.when(~digit.below(10)):
            give_up_if((text.byte(at) != ord(".")) | (point.value >= 0) | (at == length - 1))
            point.value = at
            turn.leave()
        digits.value = digits.value * 10 + digit
    give_up_if(length == start)
    scale = (point.value < 0).pick(0, length - point.value - 1)
    return is_negative.pick(-digits.value, digits.value), scale
