"""From the bytes of PostgreSQL's binary COPY format to typed blocks."""

import struct
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...catalog.objects import Attribute, Table
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.errors import SqlError
from ..context import StatementContext
from .block import Block, gather, whereabouts
from .text_syntax import bad_format

SIGNATURE = b"PGCOPY\n\xff\r\n\0"
TRAILER = b"\xff\xff"

_INT32 = struct.Struct(">i")
_REFILL_BYTES = 2**21


class BinaryReader:
    def __init__(
        self, table: Table, columns: Sequence[Attribute], context: StatementContext
    ) -> None:
        self._table = table
        self._columns = columns
        self._codecs = [codec(each.type, context) for each in columns]
        self._line = 0

    def blocks(self, data: Iterable[bytes]) -> Iterator[Block]:
        source = _Source(iter(data))
        _read_header(source)
        rows: list[list[Datum]] = []
        refills = source.refills
        while (row := self._next_row(source)) is not None:
            rows.append(row)
            if source.refills != refills:
                yield self._block(rows, self._line)
                rows, refills = [], source.refills
        if rows:
            yield self._block(rows, self._line - 1)

    def _block(self, rows: list[list[Datum]], last_line: int) -> Block:
        pairs = zip(self._codecs, zip(*rows, strict=True), strict=True)
        lines = np.arange(last_line - len(rows), last_line) + 1
        return Block([codec.to_column(values) for codec, values in pairs], lines)

    def _next_row(self, source: "_Source") -> list[Datum] | None:
        self._line += 1
        row: list[Datum] = []
        try:
            if not self._has_row(source):
                return None
        except SqlError as error:
            error.context = whereabouts(self._table.name, self._line)
            raise
        try:
            for each in self._codecs:
                data = source.field()
                row.append(None if data is None else each.unpack(data))
        except SqlError as error:
            error.context = whereabouts(self._table.name, self._line, self._columns[len(row)].name)
            raise
        return row

    def _has_row(self, source: "_Source") -> bool:
        start = source.take(2)
        if start == TRAILER and source.take(1):
            raise bad_format("received copy data after EOF marker")
        if start == TRAILER or len(start) < 2:
            return False
        if (count := int.from_bytes(start, signed=True)) != len(self._columns):
            raise bad_format(f"row field count is {count}, expected {len(self._columns)}")
        return True


class _Source:
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = parts
        self._data = b""
        self._position = 0
        self.refills = 0

    def take(self, size: int) -> bytes:
        """So many bytes, or fewer at the end of the input."""
        if self._position + size > len(self._data):
            more, _ = gather(self._parts, max(size, _REFILL_BYTES))
            self._data, self._position = b"".join([self._data[self._position :], *more]), 0
            self.refills += 1
        start = self._position
        self._position = start + size
        return self._data[start : self._position]

    def field(self) -> bytes | None:
        (size,) = _INT32.unpack(self._exactly(_INT32.size))
        if size < -1:
            raise bad_format("invalid field size")
        return None if size == -1 else self._exactly(size)

    def _exactly(self, size: int) -> bytes:
        if len(data := self.take(size)) < size:
            raise bad_format("unexpected EOF in COPY data")
        return data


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
