"""Arithmetic and bit operations on integers."""

import math
import operator as python
from collections.abc import Callable
from functools import partial
from itertools import product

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


for left, right in product(INTEGERS, repeat=2):
    wider = left if left.size > right.size else right
    for symbol, operation in {
        "+": python.add,
        "-": python.sub,
        "*": python.mul,
        "/": _quotient,
    }.items():
        operator(symbol, [left, right], wider)(_checking(operation, wider))

for each in INTEGERS:
    operator("%", [each, each], each)(_remainder)
    function("mod", [each, each], each)(_remainder)
    operator("+", [each], each, can_fail=False)(python.pos)
    operator("-", [each], each)(_checking(int.__neg__, each))
    operator("@", [each], each)(_checking(int.__abs__, each))
    function("abs", [each], each)(_checking(int.__abs__, each))
    operator("~", [each], each, can_fail=False)(python.invert)
    operator("&", [each, each], each, can_fail=False)(int.__and__)
    operator("|", [each, each], each, can_fail=False)(int.__or__)
    operator("#", [each, each], each, can_fail=False)(int.__xor__)
    operator("<<", [each, INT4], each, can_fail=False)(partial(_shift, int.__lshift__, each))
    operator(">>", [each, INT4], each, can_fail=False)(partial(_shift, int.__rshift__, each))

for each in (INT4, INT8):
    function("gcd", [each, each], each)(_checking(math.gcd, each))
    function("lcm", [each, each], each)(_checking(math.lcm, each))
    for name, form in {"to_bin": "b", "to_oct": "o", "to_hex": "x"}.items():
        function(name, [each], TEXT, can_fail=False)(partial(_in_radix, form, each))
