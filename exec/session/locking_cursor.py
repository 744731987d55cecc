"""A cursor with FOR UPDATE or FOR SHARE, which skips the rows that its transaction has changed.

Its plan returns the ids of the rows that it locks, after its own columns, and a watch on each
table says which of those ids have since been updated or deleted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pyarrow as pa

from ...catalog.objects import Table
from ...planner.plan import operators as plans
from ...planner.plan.expressions import Column
from ...planner.plan.operators import Binding, Plan
from ...planner.plan.tree import Node, descendants
from ...storage.arrays import Integers, Mask, as_integers, distinct, from_integers, is_among, joined
from ...storage.table_data import TableData
from ...values.columns import Chunk
from ...values.errors import SqlError, unsupported
from ..commands.results import Batches, RowStream
from ..transactions import Transaction
from .cursor import Cursor


@dataclass(frozen=True, slots=True)
class LockedIds:
    table: Table
    column: Column | None
    """None if the result's rows cannot be traced to the locked ones."""
    skippable: bool = False
    """To leave out a locked row is only to leave out the result's rows that have its id."""


def with_locked_ids(plan: Plan) -> tuple[Plan, list[LockedIds]]:
    """The new plan, and an entry for each of its `LockRows`."""
    carrying, traced = _carry(plan, is_top=True)
    columns = [each.column for each in traced if each.column]
    untraced = [
        LockedIds(each.table, None)
        for each in descendants(plan, Node)
        if isinstance(each, plans.LockRows) and each.row_id.column not in columns
    ]
    bindings = tuple(map(Binding.passing, (*plan.output, *columns)))
    return plans.Project(carrying, bindings), traced + untraced


def _carry(plan: Plan, *, is_top: bool = False) -> tuple[Plan, list[LockedIds]]:
    match plan:
        case plans.Project():
            input, locks = _carry(plan.input, is_top=is_top)
            ids = (each.column for each in locks if each.column and each.column not in plan.output)
            return plans.Project(input, (*plan.bindings, *map(Binding.passing, ids))), locks
        case plans.LockRows():
            input, locks = _carry(plan.input)
            own = LockedIds(plan.table, plan.row_id.column, skippable=True)
            return replace(plan, input=input), [*locks, own]
        case plans.Filter() | plans.With():
            input, locks = _carry(plan.input, is_top=is_top and isinstance(plan, plans.With))
            return replace(plan, input=input), locks
        case plans.Limit() if not is_top:
            return plan, []
        case plans.Limit() | plans.Sort() | plans.ProjectSet():
            input, locks = _carry(plan.input)
            return replace(plan, input=input), _unskippable(locks)
        case plans.Join(kind=plans.JoinKind.INNER):
            (left, ours), (right, theirs) = _carry(plan.left), _carry(plan.right)
            return replace(plan, left=left, right=right), _unskippable(ours + theirs)
        case _:
            return plan, []


def _unskippable(locks: list[LockedIds]) -> list[LockedIds]:
    return [replace(each, skippable=False) for each in locks]


class RowWatch:
    """Tells which rows the transaction has changed since. A rolled-back change does not count."""

    def __init__(self, transaction: Transaction, table: Table) -> None:
        if table.inherited:
            raise unsupported("a locking cursor on a table with partitions or children")
        self._transaction = transaction
        self._oid = table.oid
        self._before = transaction.changes.table(table.oid)
        if self._before.added.recent:
            # A row in memory may move when segments merge. In a file, only a change moves it.
            added = transaction.store.folder.settle(
                self._before.added, table, transaction.snapshot.catalog
            )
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


class LockingCursor(Cursor):
    """`rows` come from the plan of `with_locked_ids`. They are locked as they are fetched if all
    the locks are skippable, and are otherwise all read and locked already."""

    def __init__(
        self, rows: RowStream, locks: Sequence[LockedIds], transaction: Transaction
    ) -> None:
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
