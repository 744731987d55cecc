"""A bulk insert whose segments the workers write, so that its rows never reach the server.

Row ids have no gaps, so they are handed out only when each task's rows have been counted. A second
task on each worker then turns those rows into files, and the statement's transaction takes these.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...catalog.objects import ROW_ID, Table
from ...storage.data import Data
from ...storage.files import SEGMENT_ROWS, FileSegment, Manifest, SegmentFolder
from ...storage.piece import Piece
from ...storage.segment import conformed
from ...storage.tape import loads
from ...values.environment import Environment
from ...values.kernels import from_numpy


@dataclass(frozen=True, slots=True)
class Storing:
    """The work of such a second task."""

    table: Table
    attribute_ids: Sequence[int]
    """For each column of the table, that of the task's input."""
    first_id: int
    segment_bytes: int

    def run(
        self, pieces: Iterable[Piece], folder: SegmentFolder, environment: Environment
    ) -> list[Manifest]:
        """If it fails, its files go again."""
        next_id, segments = self.first_id, list[FileSegment]()
        for data in self._segments(pieces):
            environment.check_cancelled()
            pairs = zip(self.table.columns, data.vectors, strict=True)
            columns = {each.id: conformed(vector, each) for each, vector in pairs}
            columns[ROW_ID] = from_numpy(np.arange(next_id, next_id := next_id + data.length))
            segments.append(folder.write(columns, self.table))
        for each in segments:
            each.retain()
        return [each.manifest for each in segments]

    def _segments(self, pieces: Iterable[Piece]) -> Iterator[Data]:
        types = [each.type for each in self.table.columns]
        rows = (Data(types, it.read(self.attribute_ids), it.statistics.row_count) for it in pieces)
        for data in loads(rows, self.segment_bytes):
            size = -(-data.length // -(-data.length // SEGMENT_ROWS))
            yield from (data.slice(start, size) for start in range(0, data.length, size))
