"""Whole columns of intervals, between their text in Arrow and their three fields in numpy."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import compute, from_numpy, recast, to_numpy
from .gregorian import DAY, Integers

_LIMITS = (12_000, 365_000, 2**58)


class Intervals(NamedTuple):
    months: Integers
    days: Integers
    microseconds: Integers


def ordinary_intervals(column: Chunk) -> Intervals | None:
    """With 0 for NULL; or None if a field is so large that arithmetic could overflow."""
    if not len(column):
        return None
    words = compute("split_pattern", compute("coalesce", column, "0 0 0"), pattern=" ")
    fields = to_numpy(recast(compute("list_flatten", words), pa.int64())).reshape(-1, 3)
    limits = np.array(_LIMITS)
    return Intervals(*fields.T) if ((-limits <= fields) & (fields <= limits)).all() else None


def elapsed_column(microseconds: Integers, nulls_of: Chunk) -> Chunk:
    """Lengths of time as intervals of whole days and the rest."""
    days, rest = cut_toward_zero(microseconds, DAY)
    texts = (recast(from_numpy(each, nulls_of), pa.string()) for each in (days, rest))
    return compute("binary_join_element_wise", "0", *texts, " ")


def cut_toward_zero(dividends: Integers, divisor: int) -> tuple[Integers, Integers]:
    """`gregorian.toward_zero` for a column."""
    rest = np.fmod(dividends, divisor)
    return (dividends - rest) // divisor, rest
