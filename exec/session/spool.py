"""Keeps the rows that a cursor may come back to, on disk once there are many."""

import os
import tempfile
from bisect import bisect_right
from typing import IO

import pyarrow as pa

_MEMORY_BYTES = 16 * 2**20


class Spool:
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
