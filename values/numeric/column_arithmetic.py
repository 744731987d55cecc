"""Arithmetic and rounding of whole columns. Each gives None for values that it cannot hold."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import Numbers, compute, fixed_width_column, from_numpy, recast, taken, to_numpy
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
_POWERS_OF_TEN = 10 ** np.arange(19, dtype=np.int64)


def _parts(column: Chunk) -> tuple[Chunk, Numbers] | None:
    """`untagged`, also of a general column whose values would fit another form."""
    decimals = as_decimals(column)
    return None if decimals is None else untagged(decimals)


def _widened(decimals: Chunk) -> Chunk:
    return recast(decimals, decimal_type(WIDE_DIGITS, fixed_scale(decimals)))


def _with_scales(decimals: Chunk, scales: Numbers) -> Chunk:
    decimals = narrowed(decimals)
    return decimals if (scales == fixed_scale(decimals)).all() else tagged(decimals, scales)


def absolute_column(column: Chunk) -> Chunk | None:
    parts = _parts(column)
    return parts and _with_scales(compute("abs", _widened(parts[0])), parts[1])


def round_column(rounding: str, column: Chunk, scale: int = 0) -> Chunk | None:
    parts = _parts(column)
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
    one, other = (_parts(_repeated(each, length)) for each in (left, right))
    if one is None or other is None:
        return None
    scales = (np.add if operation == "multiply" else np.maximum)(one[1], other[1])
    try:
        # Arrow refuses unless the largest result of these types fits in 76 digits.
        operands = (recast(each, pa.decimal256(37, fixed_scale(each))) for each, _ in (one, other))
        result = compute(operation, *operands)
        return None if fixed_scale(result) > WIDE_DIGITS else _with_scales(_widened(result), scales)
    except pa.ArrowInvalid:
        return None


def _repeated(argument: Any, length: int) -> Chunk:
    if not isinstance(argument, Decimal):
        return argument
    text = pa.array([render_numeric(argument)], pa.string())
    decimals = as_decimals(text)
    return taken(text if decimals is None else decimals, np.zeros(length, np.int32))


class _Operand(NamedTuple):
    """Values as integers, `point` digits of which are after the point."""

    integers: Chunk
    point: int
    scales: Numbers

    def first_digits(self) -> tuple[Numbers, Numbers]:
        """Each value's weight and first digit in base 10000."""
        sizes = np.abs(to_numpy(self.integers, 1))
        powers = np.searchsorted(_POWERS_OF_TEN, sizes, side="right") - 1
        weights = np.where(sizes == 0, 0, (powers - self.point) >> 2)
        shifts = self.point + 4 * weights
        digits = sizes // _POWERS_OF_TEN[shifts.clip(0, 18)] * _POWERS_OF_TEN[(-shifts).clip(0, 3)]
        return weights, digits


def _operand(argument: Any, length: int) -> _Operand | None:
    parts = _parts(_repeated(argument, length))
    integers = parts and scaled_integers(parts[0])
    if parts is None or integers is None:
        return None
    return _Operand(integers, fixed_scale(parts[0]), parts[1])


def divide_columns(left: Any, right: Any) -> Chunk | None:
    """`divide`, where an argument is a column or a constant."""
    length = len(right if isinstance(left, Decimal) else left)
    dividend, divisor = _operand(left, length), _operand(right, length)
    if dividend is None or divisor is None or not length or not to_numpy(divisor.integers, 1).all():
        return None
    left_weights, left_digits = dividend.first_digits()
    right_weights, right_digits = divisor.first_digits()
    weights = left_weights - right_weights - (left_digits <= right_digits)
    scales = np.maximum(
        SIGNIFICANT_DIGITS - 4 * weights, np.maximum(dividend.scales, divisor.scales)
    )
    widest = int(scales.max())
    if widest + max(4 * int(weights.max()) + 5, 0) > WIDE_DIGITS:
        return None
    if scales.min() + divisor.point < dividend.point:
        return None
    return _with_scales(_quotients(dividend, divisor, scales, widest), scales)


def _quotients(dividend: _Operand, divisor: _Operand, scales: Numbers, widest: int) -> Chunk:
    """Each rounded to its own scale, as decimal128 of the `widest` scale: a long division."""
    numerators, denominators = to_numpy(dividend.integers), to_numpy(divisor.integers, 1)
    sizes = np.abs(denominators).astype(np.uint64)
    whole, remainders = np.divmod(np.abs(numerators).astype(np.uint64), sizes)
    quotients = _Wide(whole)
    step = min(_Wide.MAX_DIGITS, 19 - len(str(sizes.max())))
    for factors in _steps(scales + divisor.point - dividend.point, step):
        digits, remainders = np.divmod(remainders * factors, sizes)
        quotients.multiply_and_add(factors, digits)
    quotients.multiply_and_add(1, 2 * remainders >= sizes)
    for factors in _steps(widest - scales, _Wide.MAX_DIGITS):
        quotients.multiply_and_add(factors, 0)
    present = compute("bit_wise_or", dividend.integers, divisor.integers)
    unsigned = fixed_width_column(quotients.words(), decimal_type(WIDE_DIGITS, widest), present)
    negative = from_numpy((numerators < 0) != (denominators < 0))
    return compute("if_else", negative, compute("negate", unsigned), unsigned)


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

    def words(self) -> Numbers:
        return np.column_stack([limb.astype(np.uint32) for limb in self._limbs])
