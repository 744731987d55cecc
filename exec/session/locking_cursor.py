"""A cursor with FOR UPDATE or FOR SHARE, which skips the rows that its transaction has changed."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from ...storage.arrays import as_integers, from_integers
from ...values.columns import Chunk
from ...values.errors import SqlError, unsupported
from ..commands.results import Batches, Rows
from ..transactions import Transaction
from .cursor import Cursor
from .locked_ids import LockedIds
from .row_watch import RowWatch


class LockingCursor(Cursor):
    """`rows` come from the plan of `with_locked_ids`, and are all read and locked already."""

    def __init__(self, rows: Rows, locks: Sequence[LockedIds], transaction: Transaction) -> None:
        super().__init__(self._unchanged(rows.batches))
        self._width = len(rows.columns)
        self._watches = [(each, RowWatch(transaction, each.table)) for each in locks]
        self._goal = 0

    def forward(self, count: int) -> Batches:
        self._goal = self.position + count
        return super().forward(count)

    def _unchanged(self, batches: Batches) -> Batches:
        """No row is judged before it is asked for, since until then it may change."""
        # Before the first row, those that an OFFSET passes over count too.
        self._require_untouched([watch for lock, watch in self._watches if not lock.skippable])
        untraced = [watch for lock, watch in self._watches if lock.column is None]
        for batch in batches:
            while batch.num_rows:
                self._require_untouched(untraced)
                size = min(self._goal - self._pulled, batch.num_rows)
                yield self._without_changed(batch.slice(0, size))
                batch = batch.slice(size)

    def _without_changed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        kept = np.ones(batch.num_rows, np.bool_)
        traced = ((lock, watch) for lock, watch in self._watches if lock.column)
        for place, (lock, watch) in enumerate(traced, self._width):
            changed = watch.changed(as_integers(cast("Chunk", batch.column(place))))
            if changed.any() and not lock.skippable:
                raise _cannot_skip()
            kept &= ~changed
        if not kept.all():
            batch = batch.take(from_integers(np.flatnonzero(kept)))
        return batch.select(list(range(self._width)))

    @staticmethod
    def _require_untouched(watches: Sequence[RowWatch]) -> None:
        if any(each.has_changed_locked_row() for each in watches):
            raise _cannot_skip()


def _cannot_skip() -> SqlError:
    return unsupported(
        "changing a row that a cursor has yet to fetch, and locks under LIMIT, OFFSET or an "
        "outer query,"
    )
