"""Turns Arrow batches into DataRow and CopyData messages, a column at a time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...values.codecs.client import WireFormat
from ...values.columns import Chunk
from ...values.kernels import Numbers, compute, concatenated, from_numpy, string_bytes, to_numpy
from .backend import message

_FEW_ROWS = 12
"""Up to here, the fixed cost of the kernels is more than that of a loop."""

_SLICE_BYTES = 2**20
_SLICE_ROWS = 2**14
_NULL = (-1).to_bytes(4, signed=True)


def data_rows(batch: pa.RecordBatch, formats: Sequence[WireFormat]) -> Iterator[bytes]:
    """The batch's messages, in pieces that are small enough to wait for the socket between."""
    count = batch.num_rows
    if not formats:
        yield message(b"D", bytes(2)) * count
    elif count <= _FEW_ROWS:
        yield _encode_by_value(batch, formats)
    else:
        step = max(1, min(_SLICE_ROWS, count * _SLICE_BYTES // (batch.nbytes + 1)))
        for start in range(0, count, step):
            yield _encode_by_column(batch.slice(start, step), formats)


def copy_data(lines: pa.BinaryArray) -> bytes:
    if not len(lines):
        return b""
    return _join([_fixed_width([b"d", (_lengths(lines) + 4).astype(">i4")], len(lines)), lines])


def _encode_by_value(batch: pa.RecordBatch, formats: Sequence[WireFormat]) -> bytes:
    columns = [
        [_NULL if data is None else len(data).to_bytes(4) + data for data in each.write_all(column)]
        for each, column in zip(formats, _columns(batch), strict=True)
    ]
    width = len(formats).to_bytes(2)
    return b"".join([message(b"D", width + b"".join(row)) for row in zip(*columns, strict=True)])


def _encode_by_column(batch: pa.RecordBatch, formats: Sequence[WireFormat]) -> bytes:
    """Joining costs by the part, so what has one width in every row is put side by side first."""
    count = batch.num_rows
    columns = [it.write_column(column) for it, column in zip(formats, _columns(batch), strict=True)]
    lengths = [_lengths(each) for each in columns]
    sizes = sum((np.maximum(it, 0) for it in lengths), np.int32(6 + 4 * len(formats)))
    fixed: list[bytes | Numbers] = [b"D", np.asarray(sizes, ">i4"), len(formats).to_bytes(2)]
    parts: list[Chunk] = []
    for values, each in zip(columns, lengths, strict=True):
        fixed.append(each.astype(">i4"))
        if (width := int(each.min())) > 0 and width == each.max():
            fixed.append(string_bytes(values).view(f"V{width}"))
        else:
            parts += (_fixed_width(fixed, count), values)
            fixed = []
    return _join([*parts, _fixed_width(fixed, count)] if fixed else parts)


def _columns(batch: pa.RecordBatch) -> list[Chunk]:
    return [batch.column(index) for index in range(batch.num_columns)]


def _lengths(values: Chunk) -> Numbers:
    """The length of each value in bytes, and -1 for NULL."""
    return to_numpy(compute("binary_length", values), for_null=-1)


def _fixed_width(fields: Sequence[bytes | Numbers], count: int) -> Chunk:
    """A binary array of the bytes of `fields` side by side. Each is a column or a constant."""
    arrays = [np.frombuffer(it, f"V{len(it)}") if isinstance(it, bytes) else it for it in fields]
    items = np.empty(count, [("", each.dtype) for each in arrays])
    for name, each in zip(items.dtype.names or (), arrays, strict=True):
        items[name] = each
    offsets = np.arange(0, (count + 1) * items.itemsize, items.itemsize, dtype=np.int32)
    buffers: list[Any] = [None, pa.py_buffer(offsets.data), pa.py_buffer(items.view(np.uint8).data)]
    return cast(Any, pa.Array).from_buffers(pa.binary(), count, buffers)


def _join(parts: Sequence[Chunk]) -> bytes:
    """Row after row, the parts of each side by side."""
    order = _row_by_row(len(parts[0]), len(parts))
    return string_bytes(compute("take", concatenated(parts), order, boundscheck=False)).tobytes()


@lru_cache(8)
def _row_by_row(rows: int, parts: int) -> Chunk:
    return from_numpy(np.arange(rows * parts, dtype=np.int32).reshape(parts, rows).T.ravel())
