"""Whole columns of intervals, as their three fields in numpy and as their text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ..columns import Chunk
from ..kernels import (
    binary_column,
    byte_lengths,
    compute,
    from_numpy,
    recast,
    reinterpret,
    string_bytes,
    to_numpy,
)
from .compiled_text import LONGEST_INTERVAL, write_interval
from .gregorian import Integers

_LIMITS = (12_000, 365_000, 2**58)
_BINARY = np.dtype([("microseconds", ">i8"), ("days", ">i4"), ("months", ">i4")])


class Intervals(NamedTuple):
    months: Integers
    days: Integers
    microseconds: Integers


def _fields(column: Chunk) -> Integers:
    """A row of three for each interval, with 0 for NULL."""
    words = compute("split_pattern", compute("coalesce", column, "0 0 0"), pattern=" ")
    return to_numpy(recast(compute("list_flatten", words), pa.int64())).reshape(-1, 3)


def ordinary_intervals(column: Chunk) -> Intervals | None:
    """With 0 for NULL; or None if a field is so large that arithmetic could overflow."""
    if not len(column):
        return None
    fields, limits = _fields(column), np.array(_LIMITS)
    return Intervals(*fields.T) if ((-limits <= fields) & (fields <= limits)).all() else None


def interval_texts(column: Chunk) -> Chunk:
    """In the style `postgres`."""
    data, lengths = Output(LONGEST_INTERVAL * len(column)), Output(len(column), np.int32)
    rows = np.column_stack([_fields(column), to_numpy(compute("is_valid", column))])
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


def to_binaries(column: Chunk) -> Chunk:
    packed = np.empty(len(column), _BINARY)
    for name, field in zip(Intervals._fields, _fields(column).T, strict=True):
        packed[name] = field
    return binary_column(packed.view(np.uint8), np.full(len(column), _BINARY.itemsize), column)


def from_binaries(binaries: Chunk) -> Chunk | None:
    """None if one has the wrong size."""
    whole = compute("coalesce", binaries, bytes(_BINARY.itemsize))
    if (byte_lengths(whole) != _BINARY.itemsize).any():
        return None
    fields = string_bytes(whole).view(_BINARY)
    return interval_column(
        Intervals(*(fields[it].astype(np.int64) for it in Intervals._fields)), binaries
    )


def interval_column(fields: Intervals, nulls_of: Chunk) -> Chunk:
    texts = (recast(from_numpy(each, nulls_of), pa.string()) for each in fields)
    return compute("binary_join_element_wise", *texts, " ")
