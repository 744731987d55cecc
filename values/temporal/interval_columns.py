"""Whole columns of intervals, from their text in Arrow to their three fields in numpy."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..kernels import compute, recast, to_numpy
from .gregorian import Integers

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
