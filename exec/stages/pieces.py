"""The pieces that a task reads: its share of a table, and the batches of other tasks."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import pyarrow as pa

from ...catalog.reader import TableStatistics
from ...values.columns import Vector
from ..runtime import KeepingPiece, Piece


@dataclass(frozen=True, slots=True)
class Span:
    """Rows `start` to `stop` of the piece at `position`."""

    position: int
    start: int
    stop: int


def spans(row_counts: Sequence[int], task: int, tasks: int) -> list[Span]:
    """One task's share of pieces of these sizes.

    They are dealt in turn, so a task keeps its pieces while the table grows, and a range of the
    table is spread over all tasks. Those of the last, incomplete round are divided by rows.
    """
    dealt = len(row_counts) - len(row_counts) % tasks
    found = [Span(at, 0, row_counts[at]) for at in range(task, dealt, tasks)]
    rest = sum(row_counts[dealt:])
    start, stop = rest * task // tasks, rest * (task + 1) // tasks
    for at in range(dealt, len(row_counts)):
        found.append(Span(at, max(start, 0), min(stop, row_counts[at])))
        start, stop = start - row_counts[at], stop - row_counts[at]
    return [each for each in found if each.start < each.stop]


def share(pieces: Sequence[Piece], task: int, tasks: int) -> list[Piece]:
    mine = spans([each.statistics.row_count for each in pieces], task, tasks)
    return [sliced(pieces[each.position], each.start, each.stop) for each in mine]


def sliced(piece: Piece, start: int, stop: int) -> Piece:
    if stop - start == piece.statistics.row_count:
        return piece
    return (_KeepingSlice if hasattr(piece, "recall") else _Slice)(piece, start, stop)


class _Slice:
    def __init__(self, whole: Piece, start: int, stop: int) -> None:
        self._whole = whole
        self._range = (start, stop)
        self.statistics = replace(whole.statistics, row_count=stop - start)

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        start, stop = self._range
        columns = self._whole.read(attribute_ids, keep=keep)
        return [each.slice(start, stop - start) for each in columns]


class _KeepingSlice(_Slice):
    @property
    def notes(self) -> dict[Hashable, object]:
        notes = cast(KeepingPiece, self._whole).notes.setdefault(self._range, {})
        return cast(dict[Hashable, object], notes)

    def recall(self, name: Hashable) -> object | None:
        return cast(KeepingPiece, self._whole).recall((self._range, name))

    def remember(self, name: Hashable, value: object, nbytes: int) -> None:
        cast(KeepingPiece, self._whole).remember((self._range, name), value, nbytes)


class BatchPiece:
    """Some of a stage's output. A column's id is its place, from 1."""

    def __init__(self, batch: pa.RecordBatch | pa.Table) -> None:
        self._batch: Any = batch
        self.statistics = TableStatistics(batch.num_rows, {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._batch.column(each - 1) for each in attribute_ids]
