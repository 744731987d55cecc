"""From the bytes of PostgreSQL's binary COPY format to typed blocks.

Where a row starts is known only from the row before it. So every place that looks like the start
of a row is followed to its end, all of them in step, and the true ones are those that link up.

As with text, whatever cannot be read in bulk is read again value by value, to find the fault.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...catalog.objects import Attribute, Table
from ...values.codecs.client import WireFormat
from ...values.columns import Chunk
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError
from ...values.kernels import binary_column, compute, from_numpy
from .block import BLOCK_BYTES, CopyBlock, gather, require_bearable, whereabouts
from .text_syntax import bad_format

SIGNATURE = b"PGCOPY\n\xff\r\n\0"
TRAILER = b"\xff\xff"
COUNT_SIZE = 2
LENGTH_SIZE = 4
NULL_LENGTH = -1


@dataclass(frozen=True, slots=True)
class SplitRows:
    fields: list[Chunk]
    """A binary column for each field."""
    row_count: int
    size: int


def split_rows(data: bytes, width: int) -> SplitRows | None:
    """The whole, well-formed rows at the start of `data`, if there is one."""
    if len(data) < COUNT_SIZE + LENGTH_SIZE:
        return None
    raw = np.frombuffer(data, np.uint8)
    # The four bytes at every position, as a length.
    lengths_at = np.ndarray[tuple[int], np.dtype[np.int32]](
        len(data) - LENGTH_SIZE + 1, np.dtype(">i4"), data, strides=(1,)
    )
    high, low = width.to_bytes(COUNT_SIZE)
    starts = np.flatnonzero((raw[:-1] == high) & (raw[1:] == low))
    starts, ends = _follow(starts, width, lengths_at)
    if not len(starts) or starts[0] != 0:
        return None
    linked = _linked(starts, ends)
    positions = starts[linked] + COUNT_SIZE
    fields: list[Chunk] = []
    for _ in range(width):
        lengths = lengths_at[positions].astype(np.intp)
        fields.append(_values(raw, positions + LENGTH_SIZE, lengths))
        positions += LENGTH_SIZE + np.maximum(lengths, 0)
    return SplitRows(fields, len(positions), int(positions[-1]))


def _follow(
    starts: NDArray[np.intp], width: int, lengths_at: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The `starts` from which `width` fields fit in the data, and where the last field ends."""
    ends = starts + COUNT_SIZE
    for _ in range(width):
        has_length = ends < len(lengths_at)
        starts, ends = starts[has_length], ends[has_length]
        lengths = lengths_at[ends]
        ends = ends + LENGTH_SIZE + np.maximum(lengths, 0)
        fits = (lengths >= NULL_LENGTH) & (ends < len(lengths_at) + LENGTH_SIZE)
        starts, ends = starts[fits], ends[fits]
    return starts, ends


def _linked(starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.intp]:
    """The first candidate, the one that starts where it ends, and so on: by doubling the stride."""
    nowhere = len(starts)
    following = np.searchsorted(starts, ends).clip(max=nowhere - 1)
    leap = np.append(np.where(starts[following] == ends, following, nowhere), nowhere)
    chain = np.zeros(1, np.intp)
    while chain[-1] != nowhere:
        chain, leap = np.concatenate([chain, leap[chain]]), leap[leap]
    return chain[chain != nowhere]


def _values(raw: NDArray[np.uint8], starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> Chunk:
    """Cut `raw` into gaps and values by turns, and take the values."""
    borders = np.column_stack([starts, starts + np.maximum(lengths, 0)]).ravel()
    sizes = np.diff(borders, prepend=0)
    pieces = binary_column(raw, sizes, from_numpy(sizes))
    odd = pa.array(np.arange(1, len(sizes), 2), pa.int64(), mask=lengths == NULL_LENGTH)
    return compute("take", pieces, odd)


class _Source:
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = parts
        self._data = b""
        self._position = 0
        self._is_complete = False

    def peek(self, size: int) -> bytes:
        """The next bytes, without taking them. There are fewer at the end of the input."""
        lacking = self._position + size - len(self._data)
        if lacking > 0 and not self._is_complete:
            more, self._is_complete = gather(self._parts, lacking)
            self._data, self._position = b"".join([self._data[self._position :], *more]), 0
        return self._data[self._position : self._position + size]

    def skip(self, size: int) -> None:
        self._position += size

    def take(self, size: int) -> bytes:
        data = self.peek(size)
        self.skip(len(data))
        return data

    def field(self) -> bytes | None:
        size = int.from_bytes(self._exactly(LENGTH_SIZE), signed=True)
        if size < NULL_LENGTH:
            raise bad_format("invalid field size")
        require_bearable(size)
        return None if size == NULL_LENGTH else self._exactly(size)

    def _exactly(self, size: int) -> bytes:
        if len(data := self.take(size)) < size:
            raise bad_format("unexpected EOF in COPY data")
        return data


class BinaryReader:
    def __init__(
        self, table: Table, columns: Sequence[Attribute], environment: Environment
    ) -> None:
        self._table = table
        self._columns = columns
        self._formats = [WireFormat(each.type, True, environment) for each in columns]
        self._rows_read = 0

    def blocks(self, data: Iterable[bytes]) -> Iterator[CopyBlock]:
        source = _Source(iter(data))
        _read_header(source)
        while self._has_row(source):
            columns, count = self._next_rows(source)
            yield CopyBlock(columns, np.arange(count) + self._rows_read + 1)
            self._rows_read += count

    def _next_rows(self, source: _Source) -> tuple[list[Chunk], int]:
        split = split_rows(source.peek(BLOCK_BYTES), len(self._columns))
        if split:
            with suppress(SqlError):
                pairs = zip(self._formats, split.fields, strict=True)
                columns = [each.read_column(fields) for each, fields in pairs]
                source.skip(split.size)
                return columns, split.row_count
        count = split.row_count if split else 1
        rows = [self._row(source, self._rows_read + at + 1) for at in range(count)]
        pairs = zip(self._formats, zip(*rows, strict=True), strict=True)
        return [each.codec.to_column(values) for each, values in pairs], count

    def _row(self, source: _Source, line: int) -> list[Datum]:
        source.skip(COUNT_SIZE)
        row: list[Datum] = []
        try:
            for each in self._formats:
                data = source.field()
                row.append(None if data is None else each.read(data))
        except SqlError as error:
            error.context = whereabouts(self._table.name, line, self._columns[len(row)].name)
            raise
        return row

    def _has_row(self, source: _Source) -> bool:
        start = source.peek(COUNT_SIZE)
        count = int.from_bytes(start, signed=True)
        if len(start) < COUNT_SIZE or source.peek(COUNT_SIZE + 1) == TRAILER:
            return False
        if count == len(self._columns):
            return True
        error = bad_format(
            "received copy data after EOF marker"
            if start == TRAILER
            else f"row field count is {count}, expected {len(self._columns)}"
        )
        error.context = whereabouts(self._table.name, self._rows_read + 1)
        raise error


def _read_header(source: _Source) -> None:
    if source.take(len(SIGNATURE)) != SIGNATURE:
        raise bad_format("COPY file signature not recognized")
    flags, size = source.take(4), source.take(4)
    if len(size) < 4 or size[0] & 0x80:
        raise bad_format("invalid COPY file header (missing length)")
    if any(flags[:2]):
        raise bad_format("unrecognized critical flags in COPY file header")
    if len(source.take(extension := int.from_bytes(size))) < extension:
        raise bad_format("invalid COPY file header (wrong length)")
