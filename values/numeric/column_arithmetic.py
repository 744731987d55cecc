"""Arithmetic and rounding of whole columns. Each gives None for values that it cannot hold."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import (
    Mask,
    Numbers,
    compute,
    fixed_width_column,
    from_numpy,
    recast,
    taken,
    to_numpy,
)
from .arithmetic import SIGNIFICANT_DIGITS
from .forms import (
    WIDE_DIGITS,
    as_decimals,
    decimal_type,
    fixed_scale,
    narrowed,
    scaled_integers,
    tagged,
    untagged,
)
from .text import render_numeric

_ROUND_MODES = {
    ROUND_HALF_UP: "half_towards_infinity",
    ROUND_DOWN: "towards_zero",
    ROUND_FLOOR: "down",
    ROUND_CEILING: "up",
}


def decimal_parts(column: Chunk) -> tuple[Chunk, Numbers] | None:
    """`untagged`, also of a general column whose values would fit another form."""
    decimals = as_decimals(column)
    return None if decimals is None else untagged(decimals)


def _widened(decimals: Chunk) -> Chunk:
    return recast(decimals, decimal_type(WIDE_DIGITS, fixed_scale(decimals)))


def with_scales(decimals: Chunk, scales: Numbers) -> Chunk:
    decimals = narrowed(decimals)
    return decimals if (scales == fixed_scale(decimals)).all() else tagged(decimals, scales)


def absolute_column(column: Chunk) -> Chunk | None:
    parts = decimal_parts(column)
    return parts and with_scales(compute("abs", _widened(parts[0])), parts[1])


def round_column(rounding: str, column: Chunk, scale: int = 0) -> Chunk | None:
    parts = decimal_parts(column)
    if parts is None or abs(scale) > WIDE_DIGITS:
        return None
    try:
        rounded = compute(
            "round", _widened(parts[0]), ndigits=scale, round_mode=_ROUND_MODES[rounding]
        )
        return narrowed(recast(rounded, decimal_type(WIDE_DIGITS, max(scale, 0))))
    except pa.ArrowInvalid:
        return None


def combine_columns(operation: str, left: Any, right: Any) -> Chunk | None:
    """Arrow's `add`, `subtract` or `multiply`, where an argument is a column or a constant."""
    length = len(right if isinstance(left, Decimal) else left)
    one, other = (decimal_parts(as_column(each, length)) for each in (left, right))
    if one is None or other is None:
        return None
    scales = (np.add if operation == "multiply" else np.maximum)(one[1], other[1])
    try:
        # Arrow refuses unless the largest result of these types fits in 76 digits.
        operands = (recast(each, pa.decimal256(37, fixed_scale(each))) for each, _ in (one, other))
        result = compute(operation, *operands)
        return None if fixed_scale(result) > WIDE_DIGITS else with_scales(_widened(result), scales)
    except pa.ArrowInvalid:
        return None


def as_column(argument: Any, length: int) -> Chunk:
    if not isinstance(argument, Decimal):
        return argument
    text = pa.array([render_numeric(argument)], pa.string())
    decimals = as_decimals(text)
    return taken(text if decimals is None else decimals, np.zeros(length, np.int32))


_POWERS_OF_TEN = 10 ** np.arange(19, dtype=np.int64)
LARGE_POWERS_OF_TEN = np.array([10**each for each in range(3 * WIDE_DIGITS)], object)


class Scaled(NamedTuple):
    """Values as integers, `point` digits of which are after the point. NULL has 1."""

    numbers: Numbers
    """Python's integers, if some need more than 18 digits."""
    present: Mask
    point: int
    scales: Numbers

    @staticmethod
    def of(column: Chunk) -> "Scaled | None":
        if (parts := decimal_parts(column)) is None:
            return None
        decimals: Any = parts[0]
        present = to_numpy(compute("is_valid", decimals))
        if (integers := scaled_integers(decimals)) is not None:
            return Scaled(to_numpy(integers, 1), present, fixed_scale(decimals), parts[1])
        words = np.frombuffer(decimals.buffers()[1], "<i8", 2 * len(present), 16 * decimals.offset)
        numbers = words[1::2].astype(object) << 64 | words[::2].view("<u8").astype(object)
        return Scaled(np.where(present, numbers, 1), present, fixed_scale(decimals), parts[1])

    def column(self) -> Chunk:
        """The numbers must fit 38 digits."""
        numbers = self.numbers.astype(object, copy=False)
        words = [(each & 2**64 - 1).astype(np.uint64) for each in (numbers, numbers >> 64)]
        return _column(np.column_stack(words), self.present, self.point, self.scales)

    def first_digits(self) -> tuple[Numbers, Numbers]:
        """Each value's weight and first digit in base 10000."""
        tens = LARGE_POWERS_OF_TEN[:39] if self.numbers.dtype == object else _POWERS_OF_TEN
        sizes = np.abs(self.numbers)
        powers = np.searchsorted(tens, sizes, side="right") - 1
        weights = np.where(powers < 0, 0, (powers - self.point) >> 2)
        shifts = self.point + 4 * weights
        digits = (sizes // tens.take(shifts, mode="clip")).astype(np.int64)
        return weights, digits * _POWERS_OF_TEN[(-shifts).clip(0, 3)]


def divide_columns(left: Any, right: Any) -> Chunk | None:
    """`divide`, where an argument is a column or a constant. None for what 38 digits lack."""
    length = len(right if isinstance(left, Decimal) else left)
    dividend, divisor = (
        Scaled.of(as_column(it, length)) if length else None for it in (left, right)
    )
    return dividend and divisor and quotients(dividend, divisor)


def quotients(dividend: Scaled, divisor: Scaled) -> Chunk | None:
    present = dividend.present & divisor.present
    # NULL may be divided by zero.
    divisor = divisor._replace(numbers=np.where(present, divisor.numbers, 1))
    if not divisor.numbers.all():
        return None
    left_weights, left_digits = dividend.first_digits()
    right_weights, right_digits = divisor.first_digits()
    weights = (left_weights - right_weights - (left_digits <= right_digits)) * present
    scales = np.maximum(
        SIGNIFICANT_DIGITS - 4 * weights, np.maximum(dividend.scales, divisor.scales)
    )
    widest = int(scales.max())
    if widest + max(4 * int(weights.max()) + 5, 0) > WIDE_DIGITS:
        return None
    exponents = scales + divisor.point - dividend.point
    if exponents.min() >= 0 and dividend.numbers.dtype == divisor.numbers.dtype == np.int64:
        words = _long_division(dividend.numbers, divisor.numbers, exponents, widest - scales)
        return _column(words, present, widest, scales)
    numerators = np.abs(dividend.numbers) * LARGE_POWERS_OF_TEN[exponents.clip(0)]
    denominators = np.abs(divisor.numbers) * LARGE_POWERS_OF_TEN[(-exponents).clip(0)]
    sizes = (
        (numerators + (denominators >> 1)) // denominators * LARGE_POWERS_OF_TEN[widest - scales]
    )
    negative = (dividend.numbers < 0) != (divisor.numbers < 0)
    return Scaled(np.negative(sizes, out=sizes, where=negative), present, widest, scales).column()


def _column(words: Numbers, present: Mask, point: int, scales: Numbers) -> Chunk:
    nulls_of = compute("if_else", from_numpy(present), True, pa.scalar(None, pa.bool_()))
    decimals = fixed_width_column(words, decimal_type(WIDE_DIGITS, point), nulls_of)
    return with_scales(decimals, scales)


def _long_division(
    numerators: Numbers, denominators: Numbers, exponents: Numbers, paddings: Numbers
) -> Numbers:
    """The words of each rounded quotient with `exponents` more digits, and `paddings` zeros."""
    sizes = np.abs(denominators).astype(np.uint64)
    whole, remainders = np.divmod(np.abs(numerators).astype(np.uint64), sizes)
    results = _Wide(whole)
    step = min(_Wide.MAX_DIGITS, 19 - len(str(sizes.max())))
    for factors in _steps(exponents, step):
        digits, remainders = np.divmod(remainders * factors, sizes)
        results.multiply_and_add(factors, digits)
    results.multiply_and_add(1, 2 * remainders >= sizes)
    for factors in _steps(paddings, _Wide.MAX_DIGITS):
        results.multiply_and_add(factors, 0)
    results.negate((numerators < 0) != (denominators < 0))
    return results.words()


def _steps(exponents: Numbers, step: int) -> Iterator[Numbers]:
    """Powers of ten, none above the `step`th, that multiply to 10 to each of `exponents`."""
    for done in range(0, int(exponents.max()), step):
        yield _POWERS_OF_TEN[(exponents - done).clip(0, step)].astype(np.uint64)


class _Wide:
    """Unsigned integers of 128 bits, as four limbs of 32 with room for a carry."""

    MAX_DIGITS = 9
    """A limb times this power of ten still fits 64 bits."""

    def __init__(self, values: Numbers) -> None:
        self._limbs = [values & 0xFFFFFFFF, values >> 32, values * 0, values * 0]

    def multiply_and_add(self, factors: Numbers | int, carry: Numbers | int) -> None:
        for index, limb in enumerate(self._limbs):
            total = limb * factors + carry
            self._limbs[index], carry = total & 0xFFFFFFFF, total >> 32

    def negate(self, where: Mask) -> None:
        if where.any():
            self._limbs = [limb ^ where * np.uint64(0xFFFFFFFF) for limb in self._limbs]
            self.multiply_and_add(1, where)

    def words(self) -> Numbers:
        return np.column_stack([limb.astype(np.uint32) for limb in self._limbs])
