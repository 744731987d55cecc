"""A cursor: a position in a result, and the spool of rows that it may scroll back to."""

import os
import sys
import tempfile
from bisect import bisect_right
from typing import IO

import numpy as np
import pyarrow as pa

from ...planner.parse.syntax import FetchDirection
from ...values.errors import SqlError, SqlState
from ..commands.results import Batches, stream

_MEMORY_BYTES = 16 * 2**20


class CursorSpool:
    def __init__(self) -> None:
        self.row_count = 0
        self._starts: list[int] = []
        self._batches: list[pa.RecordBatch | tuple[pa.Schema, int, int]] = []
        """Each batch, or its schema and its offset and size in the file."""
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._last_read: tuple[int, pa.RecordBatch] | None = None

    def append(self, batch: pa.RecordBatch) -> None:
        self._bytes += batch.nbytes
        self._batches.append(batch if self._bytes <= _MEMORY_BYTES else self._write(batch))
        self._last_read = (len(self._starts), batch)
        self._starts.append(self.row_count)
        self.row_count += batch.num_rows

    def batch_with(self, row: int) -> tuple[int, pa.RecordBatch]:
        """The batch that holds a row, and the number of its first. Rows count from 0."""
        index = bisect_right(self._starts, row) - 1
        if self._last_read is None or self._last_read[0] != index:
            self._last_read = (index, self._read(index))
        return self._starts[index], self._last_read[1]

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, batch: pa.RecordBatch) -> tuple[pa.Schema, int, int]:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        offset = self._file.seek(0, os.SEEK_END)
        return batch.schema, offset, self._file.write(batch.serialize().to_pybytes())

    def _read(self, index: int) -> pa.RecordBatch:
        kept = self._batches[index]
        if not isinstance(kept, tuple):
            return kept
        assert self._file is not None
        schema, offset, size = kept
        self._file.seek(offset)
        return pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), schema)


ALL = sys.maxsize


class Cursor:
    """`position` is 0 before the first row, `n` on row n, and one more after the last."""

    def __init__(self, source: Batches, *, scrollable: bool = False) -> None:
        self.position = 0
        self._source = source
        self._scrollable = scrollable
        self._spool = CursorSpool() if scrollable else None
        self._latest: tuple[int, pa.RecordBatch] | None = None
        self._pulled = 0
        self._exhausted = False

    @property
    def at_end(self) -> bool:
        return self.position > self._pulled

    def fetch(self, direction: FetchDirection, count: int) -> Batches:
        """The rows of a FETCH. The cursor moves as they are read."""
        match direction:
            case FetchDirection.FORWARD | FetchDirection.BACKWARD if count != 0:
                forwards = (direction is FetchDirection.FORWARD) == (count > 0)
                return self.forward(abs(count)) if forwards else self._backward(abs(count))
            case FetchDirection.ABSOLUTE if count < 0:
                self._require_scrollable()
                self._reach(ALL)
                return self._visit(self._pulled + 1 + count)
            case FetchDirection.ABSOLUTE:
                return self._visit(count)
            case _:
                return self._visit(self.position + count)

    def move(self, direction: FetchDirection, count: int) -> int:
        """How many rows the same FETCH would give."""
        if count == 0 and direction is not FetchDirection.ABSOLUTE:
            return int(0 < self.position <= self._pulled)
        return sum(batch.num_rows for batch in self.fetch(direction, count))

    def forward(self, count: int) -> Batches:
        while count > 0:
            if not self._reach(self.position + 1):
                self.position = self._pulled + 1
                return
            start, batch = self._batch_with(self.position)
            size = min(count, start + batch.num_rows - self.position)
            self.position += size
            count -= size
            is_whole = size == batch.num_rows
            yield batch if is_whole else batch.slice(self.position - size - start, size)

    def materialize(self) -> None:
        """Run the query to its end, so that the cursor can outlive its transaction."""
        if self._spool is None:
            self._spool = CursorSpool()
            if self._latest:
                # The rows that were passed are never asked for, so only their number is kept.
                self._spool.row_count, batch = self._latest
                self._spool.append(batch)
        self._reach(ALL)

    def close(self) -> None:
        self._source.close()
        if self._spool:
            self._spool.close()

    def _backward(self, count: int) -> Batches:
        self._require_scrollable()
        while count > 0:
            if self.position <= 1:
                self.position = 0
                return
            start, batch = self._batch_with(self.position - 2)
            size = min(count, self.position - 1 - start)
            self.position -= size
            count -= size
            yield _reversed(batch.slice(self.position - 1 - start, size))

    def _visit(self, row: int) -> Batches:
        """Go to one row, or to the end that it lies beyond."""
        if row < self.position or 0 < row == self.position <= self._pulled:
            self._require_scrollable()
        if row <= 0:
            self.position = 0
            return stream(())
        self.position = row - 1
        return self.forward(1)

    def _reach(self, row_count: int) -> bool:
        """Pull batches until there have been so many rows; false if there are fewer."""
        while self._pulled < row_count and not self._exhausted:
            batch = next(self._source, None)
            if batch is None:
                self._exhausted = True
            elif batch.num_rows:
                self._latest = (self._pulled, batch)
                self._pulled += batch.num_rows
                if self._spool:
                    self._spool.append(batch)
        return self._pulled >= row_count

    def _batch_with(self, row: int) -> tuple[int, pa.RecordBatch]:
        if self._spool:
            return self._spool.batch_with(row)
        assert self._latest is not None
        return self._latest

    def _require_scrollable(self) -> None:
        if not self._scrollable:
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                "cursor can only scan forward",
                hint="Declare it with SCROLL option to enable backward scan.",
            )


def _reversed(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not batch.num_columns:
        return batch
    return batch.take(np.arange(batch.num_rows - 1, -1, -1))
