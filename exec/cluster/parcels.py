"""Rows as bytes for another process, narrowed: Ray takes longer to move a byte than we to drop it.

Integers, and the types that are stored as such, go in the fewest bytes that hold the column's
values. Texts that repeat go as a dictionary.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import pyarrow as pa

from ...native.registers import Bounds
from ...storage.arrays import as_chunk
from ...storage.data import Data
from ...storage.summary import repeats_much
from ...values.columns import Chunk, Vector
from ...values.compiled.arrow import extremes, integers
from ...values.kernels import compute, recast, reinterpret
from .messages import Parcel

_NARROWED_FROM = 1 << 12

_arrow: Any = pa
_ALIGNED = _arrow.ipc.IpcReadOptions(
    ensure_alignment=_arrow.ipc.Alignment.DataTypeSpecific, use_threads=False
)


class _Content(NamedTuple):
    stream: pa.Buffer
    types: list[pa.DataType]
    """Those that the columns had."""


def parcel_of(data: Data) -> tuple[Parcel, int]:
    """And its size."""
    if not data.length or not data.vectors:
        return Parcel(data.length), 0
    columns = [as_chunk(each) for each in data.vectors]
    narrow = map(_narrowed, columns) if data.length >= _NARROWED_FROM else columns
    table, sink = Data(data.types, [*narrow], data.length).table(), _arrow.BufferOutputStream()
    with _arrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    stream = sink.getvalue()
    return Parcel(data.length, _Content(stream, [each.type for each in columns])), stream.size


def columns_in(parcel: Parcel, places: Sequence[int] | None = None) -> list[Vector]:
    """Those at some places, or all."""
    if parcel.error:
        raise parcel.error
    if parcel.content is None:
        return []
    stream, types = cast(_Content, parcel.content)
    columns = _arrow.ipc.open_stream(stream, options=_ALIGNED).read_all().columns
    wanted = range(len(types)) if places is None else places
    return [_widened(as_chunk(columns[at]), types[at]) for at in wanted]


def _narrowed(column: Chunk) -> Chunk:
    if repeats_much(column):
        return compute("dictionary_encode", column)
    if not _is_of_integers(column.type) or column.null_count == len(column):
        return column
    numbers = reinterpret(column, integers(column.type.bit_width))
    size = Bounds(*extremes(numbers)).signed_size
    return recast(numbers, integers(8 * size), safe=False)


def _widened(column: Chunk, type: pa.DataType) -> Chunk:
    if _is_of_integers(type) and column.type != type:
        return reinterpret(recast(column, integers(type.bit_width)), type)
    return recast(column, type)


def _is_of_integers(type: pa.DataType) -> bool:
    kinds = pa.types.is_signed_integer, pa.types.is_temporal, pa.types.is_decimal64
    return any(each(type) for each in kinds) and type.bit_width <= 64
