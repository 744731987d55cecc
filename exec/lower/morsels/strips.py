"""Columns as the morsels hold them: integers in numpy, and everything else in Arrow.

In numpy, the lowest value of the width stands for NULL. So one gather moves both, and NULL lies
outside every range without a test of its own.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ....values.columns import Chunk, Vector
from ....values.kernels import Mask, Numbers, to_numpy

Strip: TypeAlias = Numbers | Chunk

DTYPES: dict[pa.DataType, np.dtype[Any]] = {
    pa.int16(): np.dtype(np.int16),
    pa.int32(): np.dtype(np.int32),
    pa.int64(): np.dtype(np.int64),
}
_ARROWS = {dtype: arrow for arrow, dtype in DTYPES.items()}

_arrow: Any = pa


def null_of(numbers: Numbers | np.dtype[Any]) -> int:
    return -(1 << 8 * numbers.itemsize - 1)


def strip_of(vector: Vector, *, numeric: bool) -> Strip:
    loose: Any = vector
    chunks: list[Chunk] = loose.chunks if isinstance(vector, pa.ChunkedArray) else [loose]
    chunks = chunks or [_arrow.array([], vector.type)]
    if not numeric:
        return concatenated(chunks)
    return concatenated([to_numpy(each, null_of(DTYPES[each.type])) for each in chunks])


def chunk_of(strip: Strip, *, nullable: bool) -> Chunk:
    if not isinstance(strip, np.ndarray):
        return strip
    validity = None
    if nullable and not (valid := strip != null_of(strip)).all():
        validity = _arrow.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [validity, _arrow.py_buffer(np.ascontiguousarray(strip))]
    return _arrow.Array.from_buffers(_ARROWS[strip.dtype], len(strip), buffers)


def taken(strip: Strip, positions: Numbers) -> Strip:
    if isinstance(strip, np.ndarray):
        # Clipping is the mode without a check, and no position needs it.
        return strip.take(positions, mode="clip")
    return _arrow.compute.take(strip, chunk_of(positions, nullable=False), boundscheck=False)


def looked_up(table: Mask, positions: Numbers) -> Mask:
    """numpy would first widen the positions. They must all be in the table."""
    cells = _arrow.Array.from_buffers(pa.uint8(), len(table), [None, _arrow.py_buffer(table)])
    found: Any = taken(cells, positions)
    return np.frombuffer(found.buffers()[1], np.bool_, len(positions))


def concatenated(strips: Sequence[Any]) -> Any:
    if len(strips) == 1:
        return strips[0]
    return (np.concatenate if isinstance(strips[0], np.ndarray) else _arrow.concat_arrays)(strips)


def after_null(strip: Strip) -> Strip:
    """A NULL, and then `strip`."""
    if isinstance(strip, np.ndarray):
        return concatenated([np.array([null_of(strip)], strip.dtype), strip])
    return concatenated([_arrow.nulls(1, strip.type), strip])


def widened(numbers: Numbers, dtype: np.dtype[Any], *, nullable: bool) -> Numbers:
    if numbers.dtype == dtype:
        return numbers
    wide = numbers.astype(dtype)
    if nullable:
        np.copyto(wide, null_of(dtype), where=numbers == null_of(numbers))
    return wide
