"""The modes of row locks, what others can see of a writer's claims, and who must wait for whom."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ...storage.arrays import Integers, Mask
from ...storage.keys import KeyDefinition, Keys
from .changes import Changes, TableChanges
from .id_set import IdSet
from .locks import Owner


class RowLock(IntEnum):
    """From weakest to strongest. Two conflict if their values add up to 3 or more."""

    KEY_SHARE = 0
    SHARE = 1
    NO_KEY_UPDATE = 2
    UPDATE = 3

    def conflicts_with(self, other: RowLock) -> bool:
        return self + other >= RowLock.UPDATE


RowLocks: TypeAlias = Mapping[tuple[int, RowLock], IdSet]
"""By table and mode."""


class RowRequest(NamedTuple):
    """The rows of a waiter, up to the first that it cannot have. Later comers queue behind it.

    It holds none of them yet, so writers that list their rows in different orders do not deadlock.
    """

    ticket: int
    table_oid: int
    mode: RowLock
    ids: IdSet


class Claimant(Protocol):
    """An open transaction that has claimed rows or keys. Any thread may read these."""

    row_locks: RowLocks
    row_request: RowRequest | None

    @property
    def owner(self) -> Owner: ...

    def restorable_changes(self) -> list[Changes]: ...


@dataclass(frozen=True, slots=True)
class ConcurrentWriter:
    """What an open transaction has done to one table, and which of its rows it waits for."""

    owner: Owner
    epoch: int
    table_oid: int
    locks: Mapping[RowLock, IdSet]
    request: RowRequest | None
    outcomes: Iterable[TableChanges]
    """Its changes now, and at each point that it can roll back to."""

    @staticmethod
    def of(transaction: Claimant, table_oid: int) -> ConcurrentWriter:
        owner = transaction.owner
        epoch = owner.epoch  # Read first, so that a release from here on ends a wait at once.
        tables = (each.tables.get(table_oid) for each in transaction.restorable_changes())
        outcomes = {id(each): each for each in tables if each}.values()
        request = transaction.row_request
        request = request if request and request.table_oid == table_oid else None
        locks = {mode: it for (oid, mode), it in transaction.row_locks.items() if oid == table_oid}
        return ConcurrentWriter(owner, epoch, table_oid, locks, request, outcomes)

    def holds(self, ids: Integers, mode: RowLock) -> Mask:
        """Which of these rows it has locked against `mode`."""
        held = np.zeros(len(ids), np.bool_)
        for other, locked in self.locks.items():
            if mode.conflicts_with(other):
                held |= locked.contains(ids)
        return held

    def may_add(self, definition: KeyDefinition, keys: Keys) -> bool:
        return any(each.added.find(definition, keys) for each in self.outcomes)

    def may_remove(self, ids: Integers) -> Mask:
        removed = np.zeros(len(ids), np.bool_)
        for each in self.outcomes:
            removed |= each.deleted.contains(ids)
        return removed


class Obstacle(NamedTuple):
    position: int
    writer: ConcurrentWriter
    is_holder: bool
    """Or else it only waits for the row too."""


def first_obstacle(
    ids: Integers, mode: RowLock, ticket: int, others: Sequence[ConcurrentWriter], asker: Claimant
) -> Obstacle | None:
    """At the first row that is not free: the last waiter before `ticket`, or else a holder."""
    first: Obstacle | None = None
    for writer, mask, is_holder in chain(
        ((each, mask, False) for each, mask in _awaited(ids, mode, ticket, others, asker)),
        ((each, each.holds(ids, mode), True) for each in others if each.locks),
    ):
        if mask[: first.position if first else None].any():
            first = Obstacle(int(mask.argmax()), writer, is_holder)
            if first.position == 0:
                break
    return first


def _awaited(
    ids: Integers, mode: RowLock, ticket: int, others: Sequence[ConcurrentWriter], asker: Claimant
) -> Iterator[tuple[ConcurrentWriter, Mask]]:
    """The earlier waiters, from the last, each with the rows in which it goes first."""
    queue = {
        it.ticket: (each, it.ids)
        for each in others
        if (it := each.request) and it.ticket < ticket and mode.conflicts_with(it.mode)
    }
    if queue:
        # As in PostgreSQL, who holds a row, or can share it with its holders, passes the queue.
        queued = held_against(others, ids, mode) | ~held_against(others, ids, RowLock.UPDATE)
        queued &= ~ConcurrentWriter.of(asker, others[0].table_oid).holds(ids, RowLock.UPDATE)
        for _, (each, wanted) in sorted(queue.items(), reverse=True):
            yield each, wanted.contains(ids) & queued


def held_against(writers: Iterable[ConcurrentWriter], ids: Integers, mode: RowLock) -> Mask:
    held = np.zeros(len(ids), np.bool_)
    for each in writers:
        if each.locks:
            held |= each.holds(ids, mode)
    return held
