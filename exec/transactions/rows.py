"""A transaction's hold on rows: locking, removing and adding them, beside other writers."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count

import numpy as np

from ...catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Table
from ...storage.arrays import Integers, Mask
from ...storage.files import SEGMENT_ROWS, FileSegment, Manifest
from ...storage.keys import Keys
from ...storage.segment import Columns, MemorySegment, conformed
from ...storage.table_data import LiveSegment, TableData
from ...values.errors import SqlError, SqlState
from .changes import TableChanges
from .id_set import NO_IDS
from .locks import LockMode
from .open_transaction import OpenTransaction
from .row_locks import ConcurrentWriter, RowLock, RowRequest, first_obstacle, held_against
from .state import State

_tickets = count(1)


class Wait(Enum):
    BLOCK = auto()
    NOWAIT = auto()
    SKIP_LOCKED = auto()


@dataclass(frozen=True, slots=True)
class RowWriter:
    transaction: OpenTransaction

    def latest(self, table: Table) -> TableData:
        """What is committed by now, with the transaction's changes. Constraints are about this."""
        return self.transaction.changes.data(self.transaction.store.state, table.oid)

    def latch(self, table: Table) -> threading.Lock:
        """Held from reading `other_writers` to claiming rows or keys, and never while waiting."""
        self.transaction.store.writers.add(self.transaction)
        return self.transaction.store.latch(table.oid)

    def other_writers(self, table: Table) -> list[ConcurrentWriter]:
        """Ask for these before `latest`: one that commits in between is then seen in either."""
        others = (it for it in tuple(self.transaction.store.writers) if it is not self.transaction)
        return [ConcurrentWriter.of(each, table.oid) for each in others]

    def wait_for(self, other_writer: ConcurrentWriter) -> None:
        transaction = self.transaction
        owner = transaction.owner
        transaction.store.locks.wait_for(
            owner, other_writer.owner, other_writer.epoch, transaction.wait_policy
        )

    def outdated(self, table: Table, ids: Integers, seen: State) -> Mask:
        """Which rows have changed since `seen`. Only READ COMMITTED can go on if any has."""
        revision = seen.revision(table.oid)
        outdated = revision.outdated(ids) if revision else np.zeros(len(ids), np.bool_)
        if self.transaction.isolation.keeps_snapshot and outdated.any():
            raise self.transaction.isolation.conflict()
        return outdated

    def lock_latest(
        self, table: Table, ids: Integers, mode: RowLock, wait: Wait = Wait.BLOCK
    ) -> Mask:
        """Lock rows in whatever state they are. By then they may be changed, or gone."""
        self.transaction.lock(table.oid, LockMode.ROW_SHARE)
        if wait is Wait.BLOCK:
            self._lock_in_turn(table, ids, mode)
            return np.ones(len(ids), np.bool_)
        with self.latch(table):
            free = ~held_against(self.other_writers(table), ids, mode)
            if wait is Wait.NOWAIT and not free.all():
                message = f'could not obtain lock on row in relation "{table.name}"'
                raise SqlError(SqlState.LOCK_NOT_AVAILABLE, message)
            self._take(table, ids[free], mode)
        return free

    def remove(self, table: Table, ids: Integers) -> None:
        """Delete rows that are locked."""
        for outer in self.transaction.outer_statements:
            if table.oid in outer.targets:
                outer.changed_inside.append((table.oid, ids))
        self._change(table, self.transaction.changes.table(table.oid).deleting(ids))

    def add(self, table: Table, columns: Columns, keys: Iterable[Keys] = ()) -> None:
        """Add rows, with their ids. Each is new, or the next version of one that was removed."""
        if len(columns[ROW_ID]):
            attributes = (ROW_ID_ATTRIBUTE, *table.columns)
            segment = MemorySegment(
                {it.id: conformed(columns[it.id], it) for it in attributes}, keys
            )
            own = self.transaction.changes.table(table.oid)
            self._change(table, replace(own, added=own.added.appended(segment, table)))

    def adopt(self, table: Table, manifests: Iterable[Manifest]) -> None:
        """Add the new rows of files that another process has written to the store's folder."""
        segments = [FileSegment(each, self.transaction.store.folder) for each in manifests]
        for each in segments:
            each.retire()
        own = self.transaction.changes.table(table.oid)
        added = own.added.followed_by(TableData(tuple(map(LiveSegment, segments))))
        self._change(table, replace(own, added=added))

    def spill(self, table: Table) -> None:
        """Move added rows to a file once they fill one, so that any load fits in memory."""
        own = self.transaction.changes.table(table.oid)
        segments = [each.segment for each in own.added.recent]
        if (
            sum(each.row_count for each in segments) >= SEGMENT_ROWS
            or sum(each.nbytes for each in segments) >= self.transaction.store.folder.segment_bytes
        ):
            catalog = self.transaction.changes.catalog(self.transaction.base)
            added = self.transaction.store.folder.settle(own.added, table, catalog)
            self._change(table, replace(own, added=added))

    def _lock_in_turn(self, table: Table, ids: Integers, mode: RowLock) -> None:
        transaction, locks = self.transaction, self.transaction.store.locks
        owner, ticket, is_queueing = transaction.owner, next(_tickets), True
        try:
            while True:
                with self.latch(table):
                    others, turn = self.other_writers(table), ticket if is_queueing else 0
                    found = first_obstacle(ids, mode, turn, others, transaction)
                    if found is None:
                        return self._take(table, ids, mode)
                    wanted = NO_IDS.adding(ids[: found.position + 1])
                    transaction.row_request = RowRequest(ticket, table.oid, mode, wanted)
                if found.is_holder:
                    self.wait_for(found.writer)
                else:
                    other, policy = found.writer, transaction.wait_policy
                    is_queueing = locks.wait_behind(owner, other.owner, other.epoch, policy)
        finally:
            if transaction.row_request:
                transaction.row_request = None
                locks.release(owner, ())

    def _take(self, table: Table, ids: Integers, mode: RowLock) -> None:
        locks = self.transaction.row_locks
        ours = locks.get((table.oid, mode), NO_IDS).adding(ids)
        self.transaction.row_locks = {**locks, (table.oid, mode): ours}

    def _change(self, table: Table, changes: TableChanges) -> None:
        self.transaction.changes = self.transaction.changes.with_table(table.oid, changes)
