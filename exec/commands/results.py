"""What a statement gives back: a command tag, rows, or the two directions of COPY."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from ...catalog.columns import ResultColumn

Batches: TypeAlias = Generator[pa.RecordBatch, None, None]


@dataclass(frozen=True, slots=True)
class Done:
    """The result of a statement that returns no rows."""

    tag: str


@dataclass(frozen=True, slots=True)
class RowStream:
    """A result whose work is done as `batches` is read. Closing that stops the work."""

    columns: tuple[ResultColumn, ...]
    batches: Batches
    command: str = "SELECT"
    counted: bool = True
    """The tag is `command` and the number of rows, rather than `command` alone."""
    binary: bool = False
    """The rows of a BINARY cursor, which even the simple protocol sends in that format."""

    def with_batches(self, batches: Batches) -> RowStream:
        return RowStream(self.columns, batches, self.command, self.counted, self.binary)

    def tag(self, count: int) -> str:
        return f"{self.command} {count}" if self.counted else self.command


@dataclass(frozen=True, slots=True)
class CopyIn:
    """COPY FROM STDIN, checked and ready for its data."""

    binary: bool
    column_count: int
    load: Callable[[Iterable[bytes]], int]
    """Takes the client's bytes, cut anywhere, and returns the number of rows. The iterable waits
    for the client, and raises `SqlError` if the client gives up or goes away."""


@dataclass(frozen=True, slots=True)
class CopyChunk:
    """Some output of COPY. Each value of `lines`, a binary array, is one CopyData message."""

    lines: pa.BinaryArray
    row_count: int
    """How many of the lines are rows, which a header or a trailer is not."""


@dataclass(frozen=True, slots=True)
class CopyOut:
    """COPY TO STDOUT, already in the encoding that the client asked for."""

    binary: bool
    column_count: int
    chunks: Generator[CopyChunk, None, None]


Result: TypeAlias = Done | RowStream | CopyIn | CopyOut


def stream(batches: Iterable[pa.RecordBatch]) -> Batches:
    """Batches that exist already, for `RowStream`."""
    yield from batches
