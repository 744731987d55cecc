"""Rows in a temporary file, which has no name and so goes when nothing refers to it."""

import os
import tempfile
import weakref
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..catalog.reader import TableStatistics
from ..values.columns import Vector
from ..values.types import Type
from .data import Data
from .disk import reporting

_arrow: Any = pa


class Tape:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        with reporting("create a temporary file in", self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, data: Data) -> "Stretch":
        with reporting("write a temporary file in", self._folder):
            extents = [self._write(each) for each in data.vectors]
            self._file.flush()
        return Stretch(self, data.types, extents, data.length)

    def _write(self, vector: Vector) -> tuple[int, int]:
        table, sink = _arrow.table([vector], [""]), pa.BufferOutputStream()
        with _arrow.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return self._file.tell(), self._file.write(memoryview(sink.getvalue()))

    def read(self, start: int, size: int) -> Vector:
        with reporting("read a temporary file in", self._folder):
            content = os.pread(self._file.fileno(), size, start)
        return _arrow.ipc.open_stream(content).read_all().column(0)


class Stretch:
    """Some rows of a tape. As a piece to scan, its columns' ids are their places, from 1."""

    def __init__(
        self, tape: Tape, types: Sequence[Type], extents: Sequence[tuple[int, int]], length: int
    ) -> None:
        self._tape, self._types, self._extents = tape, types, extents
        self.statistics = TableStatistics(length, {})
        self.notes: dict[Hashable, object] = {}

    @property
    def nbytes(self) -> int:
        return sum(size for _, size in self._extents)

    def data(self) -> Data:
        vectors = [self._tape.read(*each) for each in self._extents]
        return Data(self._types, vectors, self.statistics.row_count)

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._tape.read(*self._extents[each - 1]) for each in attribute_ids]

    def recall(self, name: Hashable) -> None:
        return None

    def remember(self, name: Hashable, value: object, nbytes: int) -> None:
        """What would not fit in memory is not kept there either."""


def loads(stream: Iterable[Data], most_bytes: int) -> Iterator[Data]:
    """The same rows, in as few parts as each stay near `most_bytes`."""
    parts: list[Data] = []
    size = 0
    for data in stream:
        step = max(data.length * most_bytes // max(data.nbytes, 1), 1)
        for start in range(0, data.length, step):
            parts.append(data.slice(start, step))
            if (size := size + parts[-1].nbytes) >= most_bytes:
                load, parts, size = Data.concat(data.types, parts), [], 0
                yield load
    if parts:
        yield Data.concat(parts[0].types, parts)
