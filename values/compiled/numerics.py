"""Numeric's arithmetic as generated code.

`Fixed` operands give a `Fixed` result, with no checks, where their bounds prove that there is room.
All else goes to routines on `Varying`, and past 38 digits on to `long_numerics`. They handle NaN,
but mostly give up on the infinities. One that is given such an outcome gives up too, so a formula
needs just one test.
"""

import struct
from collections.abc import Callable
from decimal import ROUND_HALF_UP
from typing import cast

from ...native.code import Code
from ...native.registers import Flag, Int, Real
from ...native.routines import Wide, routine
from ...native.strings import Text, concatenated
from ..datum import Datum
from ..numeric.arithmetic import SIGNIFICANT_DIGITS
from ..numeric.scale import MAX_CHOSEN_SCALE, MAX_SCALE
from ..types import NUMERIC
from . import long_numerics
from .decimals import (
    DIGIT_BOUNDS,
    DIGITS,
    GIVEN_UP,
    ROUNDINGS,
    SPELLED,
    WORD_DIGITS,
    Fixed,
    Numeric,
    Varying,
    approximate,
    count_digits,
    divide_unsigned,
    give_up_if,
    power_of_ten,
    rounds_outwards,
    shifted_left,
)
from .forms import Value, chosen, provided
from .site import Site

_MOST_SQUARE_DIGITS = 50
"""A double's root of such a number has a square that is off by less than 2**127."""


def is_given_up(result: Numeric) -> Flag:
    return result.scale == GIVEN_UP if isinstance(result, Varying) else result.shown < 0


def or_declined(site: Site, result: Numeric) -> Numeric:
    site.decline_if(is_given_up(result))
    return result if isinstance(result, Fixed) else _settled(result)


def declining(operation: Callable[..., Numeric]) -> Callable[..., Numeric]:
    """The operation as a function's form."""

    def form(site: Site, *operands: Numeric) -> Numeric:
        return or_declined(site, operation(*operands))

    return form


def or_interpreted(
    site: Site, result: Numeric, definition: Callable[..., Datum], *operands: Numeric
) -> Numeric:
    """Like `or_declined`, for a step of an aggregate."""
    if isinstance(result, Fixed) or (is_left := is_given_up(result)).is_never:
        return result
    values = [Value.of(NUMERIC, each) for each in operands]
    exact = provided(is_left, lambda: site.interpret(definition, NUMERIC, *values))
    return chosen(NUMERIC, [(is_left, exact)], Value.of(NUMERIC, _settled(result))).data


def _settled(result: Varying) -> Varying:
    return Varying(result.digits, result.scale.assume(SPELLED, MAX_SCALE))


def give_nan_if(condition: Flag) -> None:
    code = condition.code
    with code.when(condition, rarely=True):
        nan = Varying.spelled(Text.static(code, b"NaN"))
        code.give(nan.digits, nan.scale)


def require_digits(first: Varying, second: Varying | None = None) -> None:
    """Return from the routine unless its operands are plain digits."""
    scales = first.scale | second.scale if second else first.scale
    with scales.code.when(scales < 0, rarely=True):
        give_nan_if(first.is_nan() | second.is_nan() if second else first.is_nan())
        give_up_if(scales.code.flag(True))


def on_varying(operation: Callable[..., tuple[Int, Int]], *operands: Numeric) -> Varying:
    """Call a routine that takes and gives digits and scales."""
    general = [each.varying() for each in operands]
    return Varying(*operation(*(part for it in general for part in (it.digits, it.scale))))


def _most(value: Fixed, scale: int) -> int:
    """A bound on the size of its digits at this scale."""
    low, high = value.digits.bounds
    return max(-low, high, 1) * 10 ** (scale - value.scale)


def _aligned(left: Numeric, right: Numeric) -> tuple[Fixed, Fixed] | None:
    """Both at one scale, if there is room for even their sum."""
    if isinstance(left, Fixed) and isinstance(right, Fixed):
        scale = max(left.scale, right.scale)
        if _most(left, scale) + _most(right, scale) <= DIGIT_BOUNDS.high:
            return left.at_scale(scale), right.at_scale(scale)
    return None


def _signed(size: Int, is_negative: Flag) -> Int:
    return is_negative.pick(-size, size)


def add(left: Numeric, right: Numeric) -> Numeric:
    if pair := _aligned(left, right):
        a, b = pair
        return Fixed(a.digits.exactly("+", b.digits)[0].fitted(), a.scale, a.shown.max(b.shown))
    return on_varying(_add_any, left, right)


def add_short(left: Numeric, right: Numeric) -> Varying:
    """It gives up on more than 38 digits, so its result refers to no scratch memory."""
    return on_varying(_add, left, right)


def subtract(left: Numeric, right: Numeric) -> Numeric:
    return add(left, negate(right))


def multiply(left: Numeric, right: Numeric) -> Numeric:
    if isinstance(left, Fixed) and isinstance(right, Fixed):
        scale, most = left.scale + right.scale, _most(left, left.scale) * _most(right, right.scale)
        if scale <= DIGITS and most <= DIGIT_BOUNDS.high:
            digits, _ = left.digits.exactly("*", right.digits)
            return Fixed(digits, scale, left.shown + right.shown)
    return on_varying(_multiply_any, left, right)


def divide(left: Numeric, right: Numeric) -> Varying:
    if isinstance(left, Fixed) and isinstance(right, Fixed) and _are_words(left, right):
        code, least = left.digits.code, left.shown.max(right.shown)
        a, b = left.digits.narrow(), right.digits.narrow()
        return Varying(*_divide_words(a, code.int(left.scale), b, code.int(right.scale), least))
    return on_varying(_divide_any, left, right)


def _are_words(*operands: Fixed) -> bool:
    return all(_most(each, each.scale) < 10**WORD_DIGITS for each in operands)


def divide_whole(left: Numeric, right: Numeric) -> Varying:
    return on_varying(_divide_whole, left, right)


def remainder(left: Numeric, right: Numeric) -> Varying:
    return on_varying(_remainder, left, right)


def negate(value: Numeric) -> Numeric:
    if isinstance(value, Fixed):
        return Fixed(
            value.shown.code.int(0).exactly("-", value.digits)[0], value.scale, value.shown
        )
    return Varying(*_with_sign(value.digits, value.scale, value.scale.code.flag(True)))


def absolute(value: Numeric) -> Numeric:
    if isinstance(value, Fixed):
        digits = value.digits.max(cast(Fixed, negate(value)).digits)
        return Fixed(digits.assume(0, DIGIT_BOUNDS.high), value.scale, value.shown)
    return Varying(*_with_sign(value.digits, value.scale, value.scale.code.flag(False)))


def display_scale(site: Site, value: Numeric) -> Int:
    scale = value.shown if isinstance(value, Fixed) else value.scale
    site.decline_if(scale < 0)
    return scale.assume(0, MAX_SCALE).fitted()


def trimmed(value: Numeric) -> Varying:
    return on_varying(_trim, value)


def sign(value: Numeric) -> Numeric:
    whole = (value.digits > 0).as_int() - (value.digits < 0).as_int()
    if isinstance(value, Fixed):
        return Fixed.of(whole)
    is_plain = value.scale >= 0
    other = value.is_nan().pick(SPELLED, GIVEN_UP)
    return Varying(is_plain.pick(whole, value.digits).wide(), is_plain.pick(0, other))


def rounded(value: Numeric, scale: Int | int, rounding: str = ROUND_HALF_UP) -> Numeric:
    code = value.digits.code
    mode = code.int(ROUNDINGS.index(rounding))
    if isinstance(value, Fixed) and isinstance(scale, int) and 0 <= scale <= DIGITS:
        if scale < value.scale:
            return Fixed.of(_in_units(value.digits, code.int(value.scale - scale), mode), scale)
        if value.has_room(scale):
            return Fixed.of(value.at_scale(scale).digits, scale)
    own = value.varying()
    return Varying(*_round_any(own.digits, own.scale, code.int(scale), mode))


def rounded_quotient(left: Numeric, right: Numeric, scale: int, rounding: str) -> Fixed | None:
    """`rounded` of `divide` by one division of words, where that is sure to give the same.

    `divide` is off by less than half a part in 10**16. A ratio of integers is exactly at a point
    where rounding turns, or at least half a part in its dividend from there. A divisor of 0 gives
    any result.
    """
    if not (isinstance(left, Fixed) and isinstance(right, Fixed) and 0 <= scale <= WORD_DIGITS):
        return None
    common = max(left.scale - scale, right.scale)
    most = _most(left, common + scale)
    if most > 10**SIGNIFICANT_DIGITS or _most(right, common) >= 10**WORD_DIGITS:
        return None
    a, b = left.at_scale(common + scale).digits.narrow(), right.at_scale(common).digits.narrow()
    size, unit, is_negative = abs(a), abs(b).max(1), (a ^ b) < 0
    whole = size.quotient(unit)
    rest = size - whole * unit
    is_more = rounds_outwards(rest, unit, is_negative, a.code.int(ROUNDINGS.index(rounding)))
    return Fixed.of(_signed(whole + is_more.as_int(), is_negative).assume(-most, most), scale)


def square_root(value: Numeric, scale: Int | None = None) -> Varying:
    """To a scale that is at least its own, or else to the one that `sqrt` chooses."""
    own = value.varying()
    if scale is None:
        weight = weight_of(abs(own.digits), own.scale)
        scale = (SIGNIFICANT_DIGITS - 1 - 2 * weight).max(own.scale)
    return Varying(*_square_root(own.digits, own.scale, scale))


def _in_units(digits: Int, power: Int, mode: Int) -> Int:
    """`digits / 10**power`, rounded."""
    unit, size, is_negative = power_of_ten(power), abs(digits), digits < 0
    if size.bits == unit.bits == 64 and size.bounds.low >= 0:
        whole, rest = size.quotient(unit), size.remainder(unit)
    else:
        whole, rest = divide_unsigned(abs(digits.wide()), unit)
    is_more = rounds_outwards(rest, unit, is_negative, mode)
    low, high = digits.bounds
    least = max(unit.bounds.low, 1)
    return _signed(whole + is_more.as_int(), is_negative).assume(low // least, -(-high // least))


@routine
def _with_sign(code: Code, digits: Wide, scale: Int, flips: Flag) -> tuple[Wide, Int]:
    """Its opposite, or else its size."""
    value = Varying(digits, scale)
    with code.when(value.is_spelled & ~value.is_nan(), rarely=True):
        text = value.spelling
        is_negative = text.byte(0) == ord("-")
        signed = concatenated(Text.static(code, b"-"), text.slice(is_negative.as_int()))
        code.give(Varying.spelled(signed.slice((is_negative | ~flips).as_int())).digits, scale)
    return ((scale >= 0) & (flips | (digits < 0))).pick(-digits, digits), scale


def _or_long(
    short: Callable[..., tuple[Int, Int]], long: Callable[..., tuple[Int, Int]], *operands: Int
) -> tuple[Int, Int]:
    digits, scale = short(*operands)
    with scale.code.when(scale == GIVEN_UP, rarely=True):
        scale.code.give(*long(*operands))
    return digits, scale


@routine
def _add_any(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    return _or_long(_add, long_numerics.add, a, a_scale, b, b_scale)


@routine
def _multiply_any(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    return _or_long(_multiply, long_numerics.multiply, a, a_scale, b, b_scale)


@routine
def _divide_any(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    return _or_long(_divide, long_numerics.divide, a, a_scale, b, b_scale)


@routine
def _round_any(code: Code, digits: Wide, scale: Int, wanted: Int, mode: Int) -> tuple[Wide, Int]:
    return _or_long(_round, long_numerics.rounded, digits, scale, wanted, mode)


def _at_one_scale(left: Varying, right: Varying) -> tuple[Int, Int, Int]:
    """For a routine: the digits of both, and their scale."""
    require_digits(left, right)
    code, scale = left.scale.code, left.scale.max(right.scale)
    digits = code.variable(left.digits), code.variable(right.digits)
    # The left is often a running sum, whose scale soon stops growing. A branch on the right's would
    # be mispredicted.
    for each, own in zip(digits, (left, right), strict=True):
        with code.when(own.scale < scale if own is left else code.flag(True)):
            each.value, is_too_long = shifted_left(own.digits, scale - own.scale)
            give_up_if(is_too_long)
    return digits[0].value, digits[1].value, scale


def _give_infinity(*terms: Varying) -> None:
    """Return from the routine if each term is plain digits or one and the same infinity."""
    code = terms[0].scale.code
    for name in (b"Infinity", b"-Infinity"):
        text = Text.static(code, name)
        left, right = ((it.scale >= 0) | it.spelling.equals(text) for it in terms)
        with code.when(left & right):
            code.give(Varying.spelled(text).digits, code.int(SPELLED))


@routine
def _add(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    shift = a_scale - b_scale
    # A running sum and a short number: their product with a power of ten needs no test.
    is_short = (b_scale >= 0) & shift.below(WORD_DIGITS + 1) & (b == b.narrow().wide())
    with code.when(is_short):
        total = a + b.narrow().wide() * power_of_ten(shift.assume(0, WORD_DIGITS)).wide()
        give_up_if(~total.between(*DIGIT_BOUNDS))
        code.give(total, a_scale)
    with code.when(a_scale | b_scale < 0, rarely=True):
        _give_infinity(Varying(a, a_scale), Varying(b, b_scale))
    a, b, scale = _at_one_scale(Varying(a, a_scale), Varying(b, b_scale))
    total, overflows = a.checked("+", b)
    give_up_if(overflows | ~total.between(*DIGIT_BOUNDS))
    return total, scale


@routine
def _multiply(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(a, a_scale), Varying(b, b_scale))
    scale = a_scale + b_scale
    give_up_if(scale > MAX_SCALE)
    with code.when((a.narrow().wide() == a) & (b.narrow().wide() == b)):
        code.give(a.narrow().wide() * b.narrow().wide(), scale)
    product, overflows = a.checked("*", b)
    give_up_if(overflows | ~product.between(*DIGIT_BOUNDS))
    return product, scale


def weight_of(size: Int, scale: Int) -> Int:
    """The power of 10000 of the first digit in that base."""
    return (size == 0).pick(0, count_digits(size) - 1 - scale >> 2)


def _first_digit(size: Int, scale: Int) -> tuple[Int, Int]:
    """Its weight and its value, in base 10000."""
    if size.bounds.high < 10**13:  # Moved left to fill four such digits, it is still a word.
        filled, weight = size * power_of_ten(-scale & 3), 3 - (scale + 3 >> 2)
        for count in (2, 1):
            has_room = filled < 10000 ** (4 - count)
            filled = has_room.pick(filled * 10000**count, filled).assume(0, 10**16)
            weight -= has_room.as_int() * count
        return (size == 0).pick(0, weight), filled // 10**12
    weight = weight_of(size, scale)
    after = (scale + 4 * weight).min(DIGITS)
    if size.bits == 64:
        first = size.quotient(power_of_ten(after.max(0).min(WORD_DIGITS)))
    else:
        first = divide_unsigned(size, power_of_ten(after.max(0)))[0].narrow()
    return weight, first * power_of_ten((-after).max(0).assume(0, 3))


def _quotient_scale(a: Int, a_scale: Int, b: Int, b_scale: Int, least: Int) -> Int:
    (a_weight, a_first), (b_weight, b_first) = _first_digit(a, a_scale), _first_digit(b, b_scale)
    weight = a_weight - b_weight - (a_first <= b_first).as_int()
    scale = (SIGNIFICANT_DIGITS - 4 * weight).max(least)
    give_up_if(scale > MAX_CHOSEN_SCALE)
    return scale


@routine
def _divide_words(
    code: Code, a: Int, a_scale: Int, b: Int, b_scale: Int, least: Int
) -> tuple[Wide, Int]:
    """Each has at most 18 digits, and `least` is the greater of their display scales."""
    give_up_if(b == 0)
    top, bottom = (abs(each).assume(0, 10**WORD_DIGITS) for each in (a, b))
    with code.when((top < 1 << 42) & (bottom < 1 << 36)):
        scale = _quotient_scale(
            top.assume(0, 1 << 42), a_scale, bottom.assume(0, 1 << 36), b_scale, least
        )
        power = scale + b_scale - a_scale
        with code.when(power.below(DIGITS + 1)):
            inverse = code.real(1.0) / bottom.as_real()
            # The power is known last, so all else is multiplied before it.
            share = top.as_real() * (2.0**-24 * (1 - 2.0**-49)) * inverse
            estimate = share * _real_power_of_ten(power)
            with code.when(estimate < 2.0**48):
                size = _refined(estimate, top * power_of_ten(power).narrow(), bottom, inverse)
                code.give(_signed(size, (a ^ b) < 0), scale)
    scale = _quotient_scale(top, a_scale, bottom, b_scale, least)
    power = scale + b_scale - a_scale
    with code.when((power < 0) | (power + count_digits(top) >= DIGITS), rarely=True):
        code.give(*_divide_to(a.wide(), b.wide(), power, scale))
    size, _ = divide_unsigned(top * power_of_ten(power) + (bottom >> 1), bottom)
    return _signed(size, (a ^ b) < 0), scale


def _real_power_of_ten(power: Int) -> Real:
    table = struct.pack(f"{DIGITS + 1}d", *(10**each for each in range(DIGITS + 1)))
    return (power.code.static(table) + power * 8).load_real()


def _refined(estimate: Real, dividend: Int, divisor: Int, inverse: Real) -> Int:
    """The rounded quotient, without the processor's slow division of integers.

    The estimate is in units of 2**24, and a little too small. Less that multiple of the divisor,
    the dividend is below 2**62. So its lowest 64 bits are enough, and a double divides what is left
    to within one.
    """
    high = estimate.truncated()
    rest = dividend - (high << 24) * divisor + (divisor >> 1)
    low = (rest.as_real() * inverse).truncated()
    left = rest - low * divisor
    return (high.wide() << 24) + (low + (left >= divisor).as_int() - (left < 0).as_int())


@routine
def _divide(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(a, a_scale), Varying(b, b_scale))
    least = a_scale.max(b_scale)
    with code.when(abs(a) | abs(b) < 10**WORD_DIGITS):
        code.give(*_divide_words(a.narrow(), a_scale, b.narrow(), b_scale, least))
    give_up_if(b == 0)
    scale = _quotient_scale(abs(a), a_scale, abs(b), b_scale, least)
    return _divide_to(a, b, scale + b_scale - a_scale, scale)


@routine
def _divide_to(code: Code, a: Wide, b: Wide, power: Int, scale: Int) -> tuple[Wide, Int]:
    """`a * 10**power / b` by long division, as many digits at a time as the rest has room for."""
    divisor, is_too_long = shifted_left(abs(b), (-power).max(0))
    give_up_if(is_too_long)
    quotient, rest = code.variable(code.int(0).wide()), code.variable(abs(a))
    missing = code.variable(power.max(0))
    with code.loop() as loop:
        step = missing.value.min(DIGITS - count_digits(rest.value))
        give_up_if((step == 0) & (missing.value > 0) & (rest.value < divisor))
        more, rest.value = divide_unsigned(rest.value * power_of_ten(step), divisor)
        shifted, is_too_long = shifted_left(quotient.value, step)
        give_up_if(is_too_long)
        quotient.value = shifted + more
        missing.value -= step
        loop.leave(missing.value == 0)
    size = quotient.value + (rest.value >= divisor - rest.value).as_int()
    give_up_if(size > DIGIT_BOUNDS.high)
    return _signed(size, (a ^ b) < 0), scale


@routine
def _divide_whole(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    a, b, _ = _at_one_scale(Varying(a, a_scale), Varying(b, b_scale))
    give_up_if(b == 0)
    return _signed(divide_unsigned(abs(a), abs(b))[0], (a ^ b) < 0), code.int(0)


@routine
def _remainder(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    a, b, scale = _at_one_scale(Varying(a, a_scale), Varying(b, b_scale))
    give_up_if(b == 0)
    return _signed(divide_unsigned(abs(a), abs(b))[1], a < 0), scale


@routine
def _round(code: Code, digits: Wide, scale: Int, wanted: Int, mode: Int) -> tuple[Wide, Int]:
    require_digits(Varying(digits, scale))
    give_up_if((wanted > MAX_SCALE) | (scale - wanted > DIGITS))
    kept, shown = code.variable(digits), wanted.max(0)
    with code.when(wanted < scale):
        kept.value = _in_units(digits, scale - wanted, mode)
    result, is_too_long = shifted_left(kept.value, shown - wanted.min(scale))
    give_up_if(is_too_long)
    return result, shown


@routine
def _trim(code: Code, digits: Wide, scale: Int) -> tuple[Wide, Int]:
    require_digits(Varying(digits, scale))
    size, shown = code.variable(abs(digits)), code.variable(scale)
    with code.loop() as loop:
        tenth, rest = divide_unsigned(size.value, code.int(10).wide())
        loop.leave((shown.value == 0) | (rest != 0))
        size.value, shown.value = tenth, shown.value - 1
    return _signed(size.value, digits < 0), shown.value


@routine
def _square_root(code: Code, digits: Wide, scale: Int, wanted: Int) -> tuple[Wide, Int]:
    """Newton's steps from a double's root. The square wraps around, but its error is exact."""
    require_digits(Varying(digits, scale))
    power = 2 * wanted - scale
    give_up_if((digits < 0) | (power > DIGITS))
    give_up_if(count_digits(digits) + power > _MOST_SQUARE_DIGITS)
    unit = power_of_ten(power)
    square, estimate = digits * unit, approximate(digits) * approximate(unit)
    estimate = estimate.apply("llvm.sqrt.f64")
    shift = (estimate < 2.0**62).pick(0, 30)
    leading = (estimate / (code.int(1) << shift).as_real()).truncated()
    root = code.variable(leading.wide() << shift)
    with code.loop() as loop:
        error = square - root.value * root.value
        loop.leave((error == 0) | (error > -root.value) & (error <= root.value))
        step = (approximate(abs(error)) / (estimate * 2.0)).truncated().max(1)
        root.value += _signed(step, error < 0)
    return root.value, wanted
