"""Arithmetic and rounding of whole columns. Each gives None for values that it cannot hold."""

from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import Numbers, compute, recast, taken
from .forms import (
    WIDE_DIGITS,
    as_decimals,
    decimal_type,
    fixed_scale,
    narrowed,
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
