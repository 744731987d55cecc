"""Turns Arrow batches into DataRow and CopyData messages, a column at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...values.columns import Chunk
from ...values.kernels import Numbers, compute, string_bytes, to_numpy
from .backend import message
from .formats import Format

_FEW_ROWS = 12
"""Up to here, the fixed cost of the kernels is more than that of a loop."""

_SLICE_BYTES = 2**20
_SLICE_ROWS = 2**15
_NULL = (-1).to_bytes(4, signed=True)


def data_rows(batch: pa.RecordBatch, formats: Sequence[Format]) -> Iterator[bytes]:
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
    return _join([_headers(b"d", _lengths(lines) + 4), lines])


def _encode_by_value(batch: pa.RecordBatch, formats: Sequence[Format]) -> bytes:
    columns = [
        [_NULL if data is None else len(data).to_bytes(4) + data for data in each.write_all(column)]
        for each, column in zip(formats, _columns(batch), strict=True)
    ]
    width = len(formats).to_bytes(2)
    return b"".join([message(b"D", width + b"".join(row)) for row in zip(*columns, strict=True)])


def _encode_by_column(batch: pa.RecordBatch, formats: Sequence[Format]) -> bytes:
    sizes = np.full(batch.num_rows, 6 + 4 * len(formats), np.int32)
    parts: list[Chunk] = []
    for each, column in zip(formats, _columns(batch), strict=True):
        values = each.write_column(column)
        lengths = _lengths(values)
        sizes += np.maximum(lengths, 0)
        parts += (_fixed_width(lengths.astype(">i4")), values)
    return _join([_headers(b"D", sizes, len(formats).to_bytes(2)), *parts])


def _columns(batch: pa.RecordBatch) -> list[Chunk]:
    return [batch.column(index) for index in range(batch.num_columns)]


def _lengths(values: Chunk) -> Numbers:
    """In bytes, and -1 for NULL."""
    return to_numpy(compute("binary_length", values), for_null=-1)


def _headers(kind: bytes, sizes: Numbers, suffix: bytes = b"") -> Chunk:
    headers = np.tile(np.frombuffer(kind + bytes(4) + suffix, np.uint8), (len(sizes), 1))
    headers[:, 1:5] = sizes.astype(">i4").view(np.uint8).reshape(-1, 4)
    return _fixed_width(headers)


def _fixed_width(items: Numbers) -> Chunk:
    """A binary array of the bytes of each item."""
    count = len(items)
    offsets = np.arange(count + 1, dtype=np.int32) * (items.nbytes // count)
    buffers: list[Any] = [None, pa.py_buffer(offsets.data), pa.py_buffer(items.data)]
    return cast(Any, pa.Array).from_buffers(pa.binary(), count, buffers)


def _join(parts: Sequence[Chunk]) -> bytes:
    """Row after row, the parts of each side by side."""
    rows = compute("binary_join_element_wise", *parts, b"", null_handling="replace")
    return string_bytes(rows).tobytes()
