"""Reads the messages of `pgoutput` many at a time, and the rows in them a column at a time."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from ..storage.arrays import Integers, from_integers

Row: TypeAlias = bytes
"""Values in their text form, with `BETWEEN` them. That is UTF-8, so bytes from F8 up are free."""
BETWEEN, END, NULL = b"\xfe", b"\xfd", b"\xff"
UNCHANGED = b"\xfc"
"""A TOASTed value that an update left alone is not sent again."""

BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE, KEEPALIVE = b"BCRIUDTk"
BODY = 26
"""Where a message's fields start: after the XLogData around it, and its kind."""
_NEW, _TEXT = b"Nt"
_TAIL = BETWEEN + END + bytes(BODY)
"""It follows the last message, so that no number is read past the end."""
_LEAST_SIZES = np.full(256, np.iinfo(np.int64).max)
_LEAST_SIZES[list(b"BCRIUDTOYk")] = [*(BODY + it for it in (20, 25, 9, 7, 7, 7, 5, 9, 6)), 18]
_MARKS = np.zeros(256, np.uint8)
_MARKS[list(b"nu")] = list(NULL + UNCHANGED)


class ReplicaIdentity(NamedTuple):
    """How the updates and deletes of a relation say which row they mean."""

    width: int
    key: tuple[int, ...]
    """Positions of columns. Without any, only inserts come."""
    is_full: bool
    """The key is the whole row, which need not be unique."""


class Messages:
    """Its methods take the numbers of messages. Damage gives a ValueError or a LookupError."""

    def __init__(self, data: bytes, sizes: Sequence[int]) -> None:
        self._buffer = bytearray(data + _TAIL)
        self._bytes = np.frombuffer(self._buffer, np.uint8)
        self._words = np.ndarray(len(self._buffer) - 3, ">u4", self._buffer, strides=(1,))
        self.sizes = np.array(sizes, np.int64)
        self._starts = np.cumsum(self.sizes) - self.sizes
        is_keepalive = self._bytes[self._starts] == KEEPALIVE
        self.kinds = self._bytes[np.where(is_keepalive, self._starts, self._starts + BODY - 1)]
        if (self.sizes < _LEAST_SIZES[self.kinds]).any():
            raise ValueError("a message is cut short, or of no known kind")

    def of(self, *kinds: int) -> Integers:
        return np.flatnonzero(np.isin(self.kinds, kinds))

    def int32(self, numbers: Integers, offset: int) -> Integers:
        return self._words[self._starts[numbers] + offset].astype(np.int64)

    def int64(self, numbers: Integers, offset: int) -> Integers:
        return self.int32(numbers, offset) << 32 | self.int32(numbers, offset + 4)

    def identity(self, number: int) -> tuple[int, ReplicaIdentity]:
        """From a Relation message, with the relation's OID."""
        body = self._body(number)
        at = body.index(0, body.index(0, 4) + 1) + 1
        kind, width = struct.unpack_from("!cH", body, at)
        at += 3
        key: list[int] = []
        for column in range(width):
            if body[at] & 1:
                key.append(column)
            at = body.index(0, at + 1) + 9
        return int.from_bytes(body[:4]), ReplicaIdentity(width, tuple(key), kind == b"f")

    def truncated(self, number: int) -> tuple[int, ...]:
        body = self._body(number)
        return struct.unpack_from(f"!{int.from_bytes(body[:4])}I", body, 5)

    def rows(self, numbers: Integers, identity: ReplicaIdentity) -> tuple[Tuples, Tuples]:
        """The old and the new rows of one relation. A message with one row has it as both."""
        at, is_update = self._starts[numbers] + BODY + 4, self.kinds[numbers] == UPDATE
        has_two = is_update & (self._bytes[at] != _NEW)
        if (identity.is_full or not identity.key) and (has_two != is_update).any():
            raise ValueError("an update without a key has no old row")
        bounds, ends = self._values(at + 1, identity.width)
        old = new = Tuples(self._buffer, bounds)
        if has_two.any():
            new = Tuples(self._buffer, bounds.copy())
            new.bounds[has_two], ends[has_two] = self._values(ends[has_two] + 1, identity.width)
        if (ends != self._starts[numbers] + self.sizes[numbers]).any():
            raise ValueError("a row does not end with its message")
        return old, new

    def _values(self, at: Integers, width: int) -> tuple[Integers, Integers]:
        """The bounds of the values in each TupleData, and its end. A mark replaces n and u."""
        if (self._words[at] >> 16 != width).any():
            raise ValueError("a row has other columns than its relation")
        at, bounds = at + 2, np.empty((len(at), width, 2), np.int64)
        for column in range(width):
            is_text = self._bytes[at] == _TEXT
            bounds[:, column, 0] = start = at + 5 * is_text
            marked = at[~is_text]
            self._bytes[marked] = marks = _MARKS[self._bytes[marked]]
            if not marks.all():
                raise ValueError("a value is of no known kind")
            bounds[:, column, 1] = at = start + np.where(is_text, self._words[at + 1], 1)
        return bounds, at

    def _body(self, number: int) -> bytearray:
        start = self._starts[number]
        return self._buffer[start + BODY : start + self.sizes[number]]


@dataclass(frozen=True, slots=True)
class Tuples:
    buffer: bytearray
    bounds: Integers
    """By row and column, where the value starts and ends."""

    def pick(self, columns: Sequence[int]) -> list[Row]:
        """The rows in some of their columns, which are given in order."""
        if not columns:
            return [b""] * len(self.bounds)
        # Arrow joins them. Its strings are values and gaps in turn, and then the two separators.
        tail = len(self.buffer) - len(_TAIL)
        offsets = np.append(self.bounds[:, list(columns)], [tail, tail + 1, tail + 2])
        buffers = [None, pa.py_buffer(offsets.data), pa.py_buffer(self.buffer)]
        strings = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        order, step = np.arange(count := len(offsets) - 3), 2 * len(columns)
        order[1::2], order[step - 1 :: step] = count, count + 1
        joined = strings.take(from_integers(order)).buffers()[2]
        assert joined is not None
        *rows, _ = joined.to_pybytes().split(END)
        if len(rows) != len(self.bounds):
            raise ValueError("a value is not in UTF-8")
        return rows
