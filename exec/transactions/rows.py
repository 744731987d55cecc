"""A transaction's hold on rows: locking, removing and adding them, beside other writers."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ...catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Table
from ...storage.arrays import Integers, Mask
from ...storage.files import SEGMENT_ROWS, FileSegment, Manifest
from ...storage.keys import KeyDefinition, Keys
from ...storage.segment import Columns, MemorySegment, conformed
from ...storage.table_data import LiveSegment, TableData
from ...values.errors import SqlError, SqlState
from .changes import TableChanges
from .id_set import NO_IDS
from .locks import LockMode, Owner
from .open_transaction import OpenTransaction
from .row_locks import Claimant, RowLock, RowLocks
from .state import State


class Wait(Enum):
    BLOCK = auto()
    NOWAIT = auto()
    SKIP_LOCKED = auto()


@dataclass(frozen=True, slots=True)
class ConcurrentWriter:
    """What another open transaction has done to one table."""

    owner: Owner
    epoch: int
    table_oid: int
    locks: RowLocks
    outcomes: Iterable[TableChanges]
    """Its changes now, and at each point that it can roll back to."""

    def holds(self, ids: Integers, mode: RowLock) -> Mask:
        """Which of these rows it has locked against `mode`."""
        held = np.zeros(len(ids), np.bool_)
        for other in RowLock:
            if mode + other >= RowLock.UPDATE and (self.table_oid, other) in self.locks:
                held |= self.locks[self.table_oid, other].contains(ids)
        return held

    def may_add(self, definition: KeyDefinition, keys: Keys) -> bool:
        return any(each.added.find(definition, keys) for each in self.outcomes)

    def may_remove(self, ids: Integers) -> bool:
        return any(each.deleted.contains(ids).any() for each in self.outcomes)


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
        return [_concurrent_writer(each, table.oid) for each in others]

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
        while True:
            with self.latch(table):
                held = [
                    (other_writer, other_writer.holds(ids, mode))
                    for other_writer in self.other_writers(table)
                ]
                blocker = next((other_writer for other_writer, mask in held if mask.any()), None)
                if blocker is None or wait is Wait.SKIP_LOCKED:
                    return self._take(table, ids, mode, [mask for _, mask in held])
            if wait is Wait.NOWAIT:
                message = f'could not obtain lock on row in relation "{table.name}"'
                raise SqlError(SqlState.LOCK_NOT_AVAILABLE, message)
            self.wait_for(blocker)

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

    def _take(self, table: Table, ids: Integers, mode: RowLock, held: Iterable[Mask]) -> Mask:
        free = np.ones(len(ids), np.bool_)
        for mask in held:
            free &= ~mask
        locks = self.transaction.row_locks
        ours = locks.get((table.oid, mode), NO_IDS).adding(ids[free])
        self.transaction.row_locks = {**locks, (table.oid, mode): ours}
        return free

    def _change(self, table: Table, changes: TableChanges) -> None:
        self.transaction.changes = self.transaction.changes.with_table(table.oid, changes)


def _concurrent_writer(transaction: Claimant, table_oid: int) -> ConcurrentWriter:
    owner = transaction.owner
    epoch = owner.epoch  # Read first, so that a release from here on ends a wait at once.
    tables = (each.tables.get(table_oid) for each in transaction.restorable_changes())
    outcomes = {id(each): each for each in tables if each}.values()
    return ConcurrentWriter(owner, epoch, table_oid, transaction.row_locks, outcomes)
