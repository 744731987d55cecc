"""Generated code that multiplies by any power of ten that a double can need, in binary."""

from fractions import Fraction
from functools import cache

from ..native.registers import Int, N

POWERS = range(-345, 340)


def binary_log(power_of_ten: N) -> N:
    """Rounded down."""
    return power_of_ten * 1741647 >> 19


def scaled_by_ten(factor: Int, power: Int) -> Int:
    """`factor * 10**power * 2**(63 - binary_log(power))`, to within 1. Both are unsigned.

    The factor has 64 bits, and the result 128.
    """
    entry = factor.code.static(_leading_bits()) + (power - POWERS.start) * 16
    low, high = ((entry + at).load().unsigned_wide() * factor.unsigned_wide() for at in (0, 8))
    return high + low.unsigned_shift(64)


@cache
def _leading_bits() -> bytes:
    """The first 128 of each power, rounded up."""
    scaled = (Fraction(10) ** it * Fraction(2) ** (127 - binary_log(it)) for it in POWERS)
    return b"".join((-(-each // 1)).to_bytes(16, "little") for each in scaled)
