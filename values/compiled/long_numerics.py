"""Arithmetic on numerics of more than 38 digits, such as the product of two quotients.

Each operand is read from its text into limbs of eight digits, and the result is written as text.
A routine gives up on the infinities, on NaN and on more than `_MOST_DIGITS`.
"""

from dataclasses import dataclass

from ...native.arenas import allocate
from ...native.code import Code
from ...native.lanes import Lanes
from ...native.registers import Flag, Int, Real
from ...native.routines import Wide, routine
from ...native.strings import Text, write_digits
from ..numeric.arithmetic import SIGNIFICANT_DIGITS
from .decimals import SPELLED, Varying, give_up_if, power_of_ten, rounds_outwards

_MOST_DIGITS = 200
_LIMB_DIGITS = 8
_BASE = 10**_LIMB_DIGITS
_MOST_LIMBS = 5 * _MOST_DIGITS // _LIMB_DIGITS
"""A dividend is the longest: its digits are followed by zeros for the scale and for the divisor."""


@dataclass(frozen=True, slots=True)
class _Operand:
    body: Text
    """Its text without the sign."""
    scale: Int
    is_negative: Flag

    @staticmethod
    def of(digits: Int, scale: Int) -> "_Operand":
        give_up_if(~scale.between(SPELLED, _MOST_DIGITS))
        text = Varying(digits, scale).print()
        give_up_if((text.length > _MOST_DIGITS) | (text.byte(text.length - 1) > ord("9")))
        is_negative = text.byte(0) == ord("-")
        body = text.slice(is_negative.as_int())
        point = body.search(lambda it: it.equal(ord(".")))
        return _Operand(body, (body.length - point - 1).max(0), is_negative)

    def at_scale(self, scale: Int) -> "_Limbs":
        """Its size times `10**scale`, rounded down."""
        limbs = self.body.code.local(8 * _MOST_LIMBS)
        return _Limbs(limbs, _read(limbs, self.body.address, self.body.length, scale - self.scale))


@dataclass(frozen=True, slots=True)
class _Limbs:
    """A word for each, the lowest first. They are followed by zeros."""

    address: Int
    count: Int

    def place(self, at: Int | int) -> Int:
        return self.address + self.address.code.int(at) * 8

    def __getitem__(self, at: Int | int) -> Int:
        return self.place(at).load()

    def __setitem__(self, at: Int | int, limb: Int) -> None:
        self.place(at).store(limb)

    def leading(self, top: Int, count: int) -> Real:
        """So many limbs from `top` down, as one number."""
        number = self[top].as_real()
        for below in range(1, count):
            number = number * float(_BASE) + self[top - below].as_real()
        return number


@routine
def _read(code: Code, limbs: Int, address: Int, length: Int, shift: Int) -> Int:
    """The digits times `10**shift`. It gives the number of limbs up to the last that is not 0."""
    code.fill(limbs, 0, 8 * _MOST_LIMBS)
    place, count = code.variable(shift), code.variable(0)
    with code.count(1, length + 1) as back:
        digit, at = (address + length - back).load(1) - ord("0"), place.value
        place.value += (digit >= 0).as_int()
        with code.when((digit > 0) & (at >= 0)):
            limb = limbs + (at >> 3) * 8
            limb.store(limb.load() + digit * power_of_ten((at & 7).assume(0, 7)))
            count.value = (at >> 3) + 1
    return count.value


@routine
def _carried(code: Code, limbs: Int, count: Int, sign: Int) -> Int:
    """Multiply by the sign, bring each limb into its range, and give what is carried out."""
    carry = code.variable(0)
    with code.count(limbs, limbs + 8 * count, 8) as limb:
        total = limb.load() * sign + carry.value
        carry.value = total // _BASE
        limb.store(total - carry.value * _BASE)
    return carry.value


@routine
def _written(code: Code, limbs: Int, used: Int, scale: Int, is_negative: Flag) -> tuple[Wide, Int]:
    """The limbs may be out of their range, and their total negative."""
    count = used.max(scale >> 3) + 2
    is_flipped = _carried(limbs, count, code.int(1)) < 0
    with code.when(is_flipped):
        _carried(limbs, count, code.int(-1))
    start = allocate(code, count * _LIMB_DIGITS + 2) + 2
    end = start + count * _LIMB_DIGITS
    with code.count(0, count) as at:
        write_digits(end - (at + 1) * _LIMB_DIGITS, (limbs + 8 * at).load(), code.int(_LIMB_DIGITS))
    first = code.variable(start + Text(start, end - scale - 1 - start).search(_is_not_zero))
    with code.when(scale > 0):
        with code.count(first.value, end - scale) as at:
            (at - 1).store(at.load(1), 1)
        (end - scale - 1).store(ord("."), 1)
        first.value -= 1
    (first.value - 1).store(ord("-"), 1)
    first.value -= (is_negative ^ is_flipped).as_int()
    result = Varying.parse(Text(first.value, end - first.value))
    return result.digits, result.scale


def _is_not_zero(lanes: Lanes) -> Int:
    return ~lanes.equal(ord("0"))


@routine
def add(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    left, right = _Operand.of(a, a_scale), _Operand.of(b, b_scale)
    scale, sign = left.scale.max(right.scale), (left.is_negative ^ right.is_negative).pick(-1, 1)
    total, other = left.at_scale(scale), right.at_scale(scale)
    with code.count(0, other.count) as at:
        total[at] += other[at] * sign
    return _written(total.address, total.count.max(other.count), scale, left.is_negative)


@routine
def multiply(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    left, right = _Operand.of(a, a_scale), _Operand.of(b, b_scale)
    first, second = left.at_scale(left.scale), right.at_scale(right.scale)
    product = _Limbs(code.local(8 * _MOST_LIMBS), first.count + second.count)
    code.fill(product.address, 0, 8 * _MOST_LIMBS)
    with code.count(0, first.count) as i, code.count(0, second.count) as j:
        product[i + j] += first[i] * second[j]
    is_negative = left.is_negative ^ right.is_negative
    return _written(product.address, product.count, left.scale + right.scale, is_negative)


@routine
def rounded(code: Code, digits: Wide, scale: Int, wanted: Int, mode: Int) -> tuple[Wide, Int]:
    """The mode is a place in `ROUNDINGS`."""
    value = _Operand.of(digits, scale)
    give_up_if(~wanted.between(0, _MOST_DIGITS))
    kept, body = value.at_scale(wanted), value.body
    dropped = body.slice(body.length - (value.scale - wanted).max(0))
    # What is dropped, in quarters of the last digit, is as good as exact for rounding.
    is_half = (dropped.length > 0) & (dropped.byte(0) >= ord("5"))
    rest = is_half.pick(2, (dropped.search(_is_not_zero) < dropped.length).as_int())
    kept[0] += rounds_outwards(rest, code.int(4), value.is_negative, mode).as_int()
    return _written(kept.address, kept.count, wanted, value.is_negative)


def _first_digit(value: _Operand) -> tuple[Int, Int]:
    """Its weight and its value, in base 10000."""
    scale = value.scale + 7 & -8
    limbs = value.at_scale(scale)
    top = limbs[(limbs.count - 1).max(0)]
    weight = 2 * (limbs.count - 1) + (top >= 10000).as_int() - (scale >> 2)
    return (top == 0).pick(0, weight), (top >= 10000).pick(top // 10000, top)


@routine
def divide(code: Code, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> tuple[Wide, Int]:
    """Long division to one more place than is kept.

    Doubles estimate each limb of the quotient from the leading limbs, and never too low.
    """
    left, right = _Operand.of(a, a_scale), _Operand.of(b, b_scale)
    (a_weight, a_first), (b_weight, b_first) = _first_digit(left), _first_digit(right)
    weight = a_weight - b_weight - (a_first <= b_first).as_int()
    scale = (SIGNIFICANT_DIGITS - 4 * weight).max(left.scale).max(right.scale)
    give_up_if((b_first == 0) | (scale >= _MOST_DIGITS))
    shift = right.scale + 2 * _LIMB_DIGITS  # So that the divisor has three limbs.
    rest, divisor = left.at_scale(scale + 1 + shift), right.at_scale(shift)
    size = divisor.count
    quotient = _Limbs(code.local(8 * _MOST_LIMBS), (rest.count - size + 1).max(0))
    code.fill(quotient.address, 0, 8 * _MOST_LIMBS)
    inverse = code.real(1 + 1e-14) / divisor.leading(size - 1, 3)
    with code.count(1, quotient.count + 1) as back:
        at = quotient.count - back
        step = code.variable(((rest.leading(at + size, 4) + 1.0) * inverse).truncated())
        with code.loop() as loop:
            quotient[at] += step.value
            with code.count(0, size) as each:
                rest[at + each] -= divisor[each] * step.value
            rest[at + size] += _carried(rest.place(at), size, code.int(1))
            loop.leave(rest[at + size] >= 0)
            step.value = -1
    is_negative = left.is_negative ^ right.is_negative
    digits, places = _written(quotient.address, quotient.count, scale + 1, is_negative)
    return rounded(digits, places, scale, code.int(0))
