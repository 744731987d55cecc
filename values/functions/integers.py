"""Arithmetic and bit operations on integers."""

import math
import operator as python
from collections.abc import Callable
from functools import partial
from itertools import product

from ...native.arenas import allocate
from ...native.code import Code
from ...native.registers import WORD, Bounds, Int
from ...native.routines import routine
from ...native.strings import Text
from ..compiled.site import Site, in_integer_range, same_data
from ..integers import division_by_zero, integer_range, out_of_range, wrapped
from ..types import INT4, INT8, INTEGERS, TEXT, Type
from .declare import function, operator


def _checking(operation: Callable[..., int], result: Type) -> Callable[..., int]:
    allowed = integer_range(result)
    lowest, highest = allowed[0], allowed[-1]

    def definition(*operands: int) -> int:
        value = operation(*operands)
        if not lowest <= value <= highest:
            raise out_of_range(result)
        return value

    return definition


def _quotient(left: int, right: int) -> int:
    if not right:
        raise division_by_zero()
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def _remainder(left: int, right: int) -> int:
    return left - right * _quotient(left, right)


def _shift(shift: Callable[[int, int], int], type: Type, value: int, count: int) -> int:
    """As the processor does it: only the low bits of the count are read."""
    return wrapped(shift(value, count % (64 if type is INT8 else 32)), type)


def _in_radix(form: str, type: Type, value: int) -> str:
    return format(value % 256**type.size, form)


def _radix_form(bits: int, site: Site, value: Int) -> Text:
    """Each digit stands for so many bits."""
    code, number = site.code, value if site.types[0].is_a(INT8) else value & 2**32 - 1
    count = (63 + bits - (number | 1).leading_zeros()) // bits
    target = allocate(code, count)
    with code.count(0, count) as place:
        digit = number.unsigned_shift(place * bits) & (1 << bits) - 1
        (target + count - 1 - place).store((code.static(b"0123456789abcdef") + digit).load(1), 1)
    return Text(target, count)


def arithmetic_form(sign: str, site: Site, left: Int, right: Int) -> Int:
    result, overflows = left.checked(sign, right)
    site.fail_if(overflows)
    return in_integer_range(site, result)


def _quotient_form(site: Site, left: Int, right: Int) -> Int:
    site.fail_if((right == 0) | (left == WORD.low) & (right == -1))
    return in_integer_range(site, left.quotient(right))


def _remainder_form(site: Site, left: Int, right: Int) -> Int:
    site.fail_if(right == 0)
    return left.remainder(((left == WORD.low) & (right == -1)).pick(1, right))


def _negation_form(site: Site, value: Int) -> Int:
    return arithmetic_form("-", site, site.code.int(0), value)


def _absolute_form(site: Site, value: Int) -> Int:
    site.fail_if(value == WORD.low)
    return in_integer_range(site, abs(value).assume(0, WORD.high))


def _bitwise_form(operation: Callable[..., Int], site: Site, *operands: Int) -> Int:
    return operation(*operands).assume(*Bounds.signed(8 * site.result.size))


def _shift_form(shift: Callable[[Int, Int], Int], site: Site, value: Int, count: Int) -> Int:
    bits = 8 * site.result.size
    shifted = shift(value, count & (63 if bits == 64 else 31))
    if shifted.bounds.within(Bounds.signed(bits)):
        return shifted
    return shifted << 64 - bits >> 64 - bits


@routine
def _euclid(code: Code, left: Int, right: Int) -> Int:
    """The greatest common divisor, without a sign."""
    a, b = code.variable(abs(left)), code.variable(abs(right))
    with code.loop() as loop:
        loop.leave(b.value == 0)
        a.value, b.value = b.value, a.value - a.value.unsigned_quotient(b.value) * b.value
    return a.value


def _gcd_form(site: Site, left: Int, right: Int) -> Int:
    return _absolute_form(site, _euclid(left, right))


def _lcm_form(site: Site, left: Int, right: Int) -> Int:
    divisor = _euclid(left, right)
    multiple, overflows = left.quotient((divisor == 0).pick(1, divisor)).checked("*", right)
    site.fail_if(overflows)
    return _absolute_form(site, multiple)


for left, right in product(INTEGERS, repeat=2):
    wider = left if left.size > right.size else right
    for symbol, operation in {"+": python.add, "-": python.sub, "*": python.mul}.items():
        form = partial(arithmetic_form, symbol)
        operator(symbol, [left, right], wider, compiled=form)(_checking(operation, wider))
    operator("/", [left, right], wider, compiled=_quotient_form)(_checking(_quotient, wider))

for each in INTEGERS:
    operator("%", [each, each], each, compiled=_remainder_form)(_remainder)
    function("mod", [each, each], each, compiled=_remainder_form)(_remainder)
    operator("+", [each], each, can_fail=False, compiled=same_data)(python.pos)
    operator("-", [each], each, compiled=_negation_form)(_checking(int.__neg__, each))
    operator("@", [each], each, compiled=_absolute_form)(_checking(int.__abs__, each))
    function("abs", [each], each, compiled=_absolute_form)(_checking(int.__abs__, each))
    form = partial(_bitwise_form, Int.__invert__)
    operator("~", [each], each, can_fail=False, compiled=form)(python.invert)
    for symbol, operation, compiled in (
        ("&", int.__and__, Int.__and__),
        ("|", int.__or__, Int.__or__),
        ("#", int.__xor__, Int.__xor__),
    ):
        form = partial(_bitwise_form, compiled)
        operator(symbol, [each, each], each, can_fail=False, compiled=form)(operation)
    for symbol, operation, compiled in (
        ("<<", int.__lshift__, Int.__lshift__),
        (">>", int.__rshift__, Int.__rshift__),
    ):
        form = partial(_shift_form, compiled)
        operator(symbol, [each, INT4], each, can_fail=False, compiled=form)(
            partial(_shift, operation, each)
        )

for each in (INT4, INT8):
    function("gcd", [each, each], each, compiled=_gcd_form)(_checking(math.gcd, each))
    function("lcm", [each, each], each, compiled=_lcm_form)(_checking(math.lcm, each))
    for name, radix, bits in (("to_bin", "b", 1), ("to_oct", "o", 3), ("to_hex", "x", 4)):
        form = partial(_radix_form, bits)
        function(name, [each], TEXT, can_fail=False, compiled=form)(partial(_in_radix, radix, each))
