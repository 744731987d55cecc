"""Whole columns of intervals, as their three fields in numpy and as their text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ..columns import Chunk
from ..kernels import binary_column, compute, recast, reinterpret, to_numpy
from .compiled_text import LONGEST_INTERVAL, write_interval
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


def interval_texts(column: Chunk) -> Chunk | None:
    """In the style `postgres`; or None unless all are ordinary."""
    if (fields := ordinary_intervals(column)) is None:
        return None
    data, lengths = Output(LONGEST_INTERVAL * len(column)), Output(len(column), np.int32)
    rows = np.column_stack([*fields, to_numpy(compute("is_valid", column))])
    size = run_over(_write_intervals, len(column), rows, data, lengths)
    return reinterpret(binary_column(data.array[:size], lengths.array, column), pa.string())


@routine
def _write_intervals(code: Code, count: Int, rows: Int, data: Int, lengths: Int) -> Int:
    size = code.variable(0)
    with code.count(0, count) as row:
        months, days, time, is_valid = ((rows + 32 * row + at).load() for at in (0, 8, 16, 24))
        length = write_interval(data + size.value, months, days, time) * is_valid
        (lengths + 4 * row).store(length, 4)
        size.value += length
    return size.value
