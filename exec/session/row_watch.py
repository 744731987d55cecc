"""Tells which rows of a table a transaction has updated or deleted since some moment."""

from dataclasses import replace

import numpy as np

from ...catalog.objects import Table
from ...storage.arrays import Integers, Mask, distinct, is_among, joined
from ...storage.table_data import TableData
from ...values.errors import unsupported
from ..transactions import Transaction


class RowWatch:
    """It compares write sets, so a change that was rolled back to a savepoint does not count."""

    def __init__(self, transaction: Transaction, table: Table) -> None:
        self._transaction = transaction
        self._oid = table.oid
        self._before = transaction.changes.table(table.oid)
        if self._before.added.recent:
            # A row in memory may move when segments merge. In a file, only a change moves it.
            added = transaction.store.folder.settle(self._before.added, table)
            self._before = replace(self._before, added=added)
            transaction.changes = transaction.changes.with_table(table.oid, self._before)
        self._locks = [ids for (oid, _), ids in transaction.row_locks.items() if oid == table.oid]

    def changed(self, ids: Integers) -> Mask:
        """Which of these rows, all of which were there at the start, have changed."""
        now = self._transaction.changes.table(self._oid)
        if now is self._before:
            return np.zeros(len(ids), np.bool_)
        if now.truncations != self._before.truncations:
            raise unsupported("reading a locking cursor whose table was emptied or rewritten")
        segments = {each.segment for each in self._before.added.parts}
        unmoved = TableData(tuple(each for each in now.added.parts if each.segment in segments))
        was_own = _are_in(ids, self._before.added)
        return np.where(was_own, ~_are_in(ids, unmoved), now.deleted.contains(ids))

    def has_changed_locked_row(self) -> bool:
        """Whether any row has changed that was there, and locked, at the start."""
        ids = joined([each.ordered() for each in self._locks])
        was_there = _are_in(ids, self._before.added) | ~self._before.deleted.contains(ids)
        return bool(self.changed(ids[was_there]).any())


def _are_in(ids: Integers, data: TableData) -> Mask:
    return is_among(ids, distinct(joined([each.ids for each in data.locate(distinct(ids))])))
