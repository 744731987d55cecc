"""Moving between Arrow columns and numpy, and cutting columns into chunks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.kernels import compute, nulls, to_numpy
from ..values.types import Type

Integers: TypeAlias = NDArray[np.int64]
"""Row ids, or positions of rows."""
Mask: TypeAlias = NDArray[np.bool_]

CHUNK_ROWS = 1 << 16

_arrow: Any = pa
_WIDTHS = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}

NO_INTEGERS: Integers = np.empty(0, np.int64)


def chunks_of(column: Vector) -> list[Chunk]:
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def chunked(chunks: Sequence[Chunk], form: pa.DataType) -> Vector:
    return _arrow.chunked_array(chunks, form)


def as_chunk(column: Vector) -> Chunk:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return chunks_of(column)[0]
    chunks = chunks_of(column)
    return pa.concat_arrays(chunks) if chunks else nulls(0, column.type)


def as_integers(column: Vector) -> Integers:
    """A column of fixed width as the integers that its bits spell. A NULL gives any number."""
    chunk = as_chunk(column)
    data = chunk.buffers()[1]
    if data is None or not len(chunk):
        return np.zeros(len(chunk), np.int64)
    width = chunk.type.byte_width
    values = np.frombuffer(memoryview(data), _WIDTHS[width], len(chunk), chunk.offset * width)
    return values.astype(np.int64, copy=False)


def from_integers(values: Integers) -> Chunk:
    data = _arrow.py_buffer(np.ascontiguousarray(values, np.int64))
    return _arrow.Array.from_buffers(pa.int64(), len(values), [None, data])


def as_mask(column: Vector) -> Mask:
    """A mask of the rows in which a boolean column is true."""
    return to_numpy(as_chunk(column), False)


def null_mask(column: Vector) -> Mask:
    return as_mask(column.is_null()) if column.null_count else np.zeros(len(column), np.bool_)


def are_same(ours: Chunk, theirs: Chunk) -> Mask:
    """Arrow's equality pair by pair, except that NULL is the same as NULL."""
    if ours.equals(theirs):
        return np.ones(len(ours), np.bool_)
    return as_mask(compute("equal", ours, theirs)) | (null_mask(ours) & null_mask(theirs))


def joined(arrays: Sequence[Integers]) -> Integers:
    return arrays[0] if len(arrays) == 1 else np.concatenate([NO_INTEGERS, *arrays])


def distinct(values: Integers) -> Integers:
    """The values in order, each once."""
    if len(values) < 2:
        return values
    ordered = np.sort(values)
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]


def is_among(values: Integers, ordered: Integers) -> Mask:
    """Which of `values` are in the sorted array `ordered`."""
    if not len(ordered):
        return np.zeros(len(values), np.bool_)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def take(column: Vector, positions: Integers) -> Chunk:
    """The values at `positions`. Arrow's own `take` would first copy all chunks into one."""
    if len(positions) == 1:  # A copy, since a slice would keep its whole chunk in memory.
        return pa.concat_arrays(chunks_of(column.slice(positions.item(), 1)))
    chunks = chunks_of(column)
    if len(chunks) < 2 or not len(positions) or len(positions) > len(column) // 8:
        return as_chunk(column.take(from_integers(positions)))
    order = positions.argsort()
    starts = np.cumsum([0, *map(len, chunks)])
    groups = np.split(positions[order], positions[order].searchsorted(starts[1:-1]))
    taken = [
        chunk.take(from_integers(group - start))
        for chunk, start, group in zip(chunks, starts, groups, strict=False)
        if len(group)
    ]
    return pa.concat_arrays(taken).take(from_integers(order.argsort()))


def concatenate(columns: Sequence[Vector], type: Type) -> Vector:
    """These columns end to end, in one form, in chunks of about `CHUNK_ROWS`."""
    chunks = [chunk for column in columns for chunk in chunks_of(column)]
    if not chunks:
        return codec(type).to_column([])
    if len(chunks) > 1:
        chunks = list(codec(type).unify(chunks))
        if sum(map(len, chunks)) <= CHUNK_ROWS:
            return pa.concat_arrays(chunks)
    even = list(_even_out(chunks))
    return even[0] if len(even) == 1 else chunked(even, chunks[0].type)


def _even_out(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    small: list[Chunk] = []
    count = 0
    for chunk in chunks:
        for start in range(0, len(chunk), CHUNK_ROWS):
            part = chunk.slice(start, CHUNK_ROWS) if len(chunk) > CHUNK_ROWS else chunk
            if count + len(part) > CHUNK_ROWS:
                yield pa.concat_arrays(small) if len(small) > 1 else small[0]
                small, count = [], 0
            small.append(part)
            count += len(part)
    if small:
        yield pa.concat_arrays(small) if len(small) > 1 else small[0]
