"""From a `Write` node and the rows of its input to a change of the table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ....catalog.objects import Event, Timing
from ....planner.plan.expressions import Column, Ref
from ....planner.plan.operators import Operation, Triggering, Write
from ....planner.plan.tree import memoized
from ....storage.arrays import (
    NO_INTEGERS,
    Integers,
    Mask,
    as_chunk,
    as_integers,
    as_mask,
    concatenate,
    take,
)
from ....storage.data import Data
from ....storage.segment import conformed
from ....values.columns import Chunk
from ....values.kernels import compute, from_numpy
from ...transactions.context import TransactionContext
from ...transactions.id_set import NO_IDS
from ...transactions.row_locks import RowLock
from ...transactions.state import State
from ...transactions.statement import StatementState
from .batch import Batch, rows_of
from .change import Change, Outcome, apply
from .family import apply_to_family, homes_of, lock_rows, outdated
from .triggers import Row, Triggers, unchanged
from .uniqueness import KeyTaken
from .violations import affected_twice, require_unchanged


@dataclass(frozen=True, slots=True)
class _Input:
    """Rows of a `Write`'s input."""

    node: Write
    rows: pa.Table

    def column(self, reference: Ref) -> Chunk:
        return as_chunk(self.rows.column(_positions(self.node)[reference.column]))

    def doing(self, operation: Operation) -> Mask:
        if self.node.action is None:
            return np.full(self.rows.num_rows, self.node.operation is operation)
        return as_mask(compute("equal", self.column(self.node.action), operation.value))

    def where(self, mask: Mask) -> "_Input":
        if mask.all():
            return self
        if not self.rows.num_columns:
            return _Input(self.node, self.rows.slice(0, int(mask.sum())))
        return _Input(self.node, self.rows.filter(from_numpy(mask)))

    def with_values(self, where: Mask, written: Batch) -> "_Input":
        """The same rows, of which those `where` that holds have the values that were `written`."""
        node = self.node
        if not node.triggering or not len(written):
            return self
        rows = Data.of_arrow([each.type for each in node.input.output], self.rows)
        vectors, places = list(rows.vectors), np.arange(rows.length)
        places[where] = rows.length + np.arange(len(written))
        for attribute, value in zip(node.table.columns, node.values, strict=True):
            both = concatenate([self.column(value), written.columns[attribute.id]], attribute.type)
            vectors[_positions(node)[value.column]] = take(both, places)
        return _Input(node, Data(rows.types, vectors, rows.length).table())

    def with_homes(self, ids: Integers, context: TransactionContext) -> "_Input":
        """The same rows, with the `tableoid` of those that exist."""
        home = self.node.triggering and self.node.triggering.home
        if home is None:
            return self
        found, known = homes_of(self.node.table, ids, context), self.column(home)
        column = from_numpy(np.where(found > 0, found, as_integers(known))).cast(known.type)
        at = _positions(self.node)[home.column]
        return _Input(self.node, self.rows.set_column(at, self.rows.field(at), column))


@memoized
def _positions(node: Write) -> dict[Column, int]:
    return {column: at for at, column in enumerate(node.input.output)}


Rechecker: TypeAlias = Callable[[Write, pa.Table, Mask], pa.Table]
"""Replaces the marked rows of a write's input by what it gives for them now."""


def insert(node: Write, rows: pa.Table, context: TransactionContext) -> pa.Table:
    """`write` for an INSERT without ON CONFLICT."""
    context.transaction.lock_for_writing(node.table)
    if not rows.num_rows:
        return rows
    source, ids = _Input(node, rows), context.transaction.store.new_row_ids(rows.num_rows)
    all = np.ones(len(ids), np.bool_)
    outcome = _apply(_change(source, ids, all, NO_INTEGERS), context)
    return (
        source.with_values(all, outcome.rows).with_homes(ids, context).where(outcome.written).rows
    )


def _apply(change: Change, context: TransactionContext) -> Outcome:
    return (apply_to_family if change.table.is_family else apply)(change, context)


def begin_write(node: Write, context: TransactionContext) -> None:
    """Fire the triggers before the statement. Those after it fire even if it changes no row."""
    if how := node.triggering:
        for event in how.events:
            Triggers(node.table, event, how.assigned, context).begin()


def _write_instead(source: _Input, how: Triggering, context: TransactionContext) -> pa.Table:
    node, count = source.node, source.rows.num_rows
    columns, done = node.table.columns, np.zeros(count, np.bool_)
    chains = {
        it: Triggers(node.table, it, (), context).chain(Timing.INSTEAD_OF) for it in how.events
    }
    olds, news = (
        rows_of(list(map(source.column, each)), columns, count) if each else [None] * count
        for each in (how.old, node.values)
    )
    actions = source.column(node.action).to_pylist() if node.action else [node.operation] * count
    rows: list[Row] = []
    for at, (event, old, new) in enumerate(zip(map(Event, actions), olds, news, strict=True)):
        context.check_cancelled()
        pair = None if event is Event.INSERT else old, None if event is Event.DELETE else new
        if (row := (chains[event] or unchanged)(*pair)) is not None:
            rows.append(row)
            done[at] = True
    if node.values:
        source = source.with_values(done, Batch.of_rows(np.flatnonzero(done), rows, columns))
    return source.where(done).rows


def write(node: Write, rows: pa.Table, context: TransactionContext, recheck: Rechecker) -> pa.Table:
    """Carry out `node` for `rows`, its input's columns by position, and return those written.

    Foreign keys wait for `finish_statement`.
    """
    if node.triggering and node.triggering.is_instead:
        return _write_instead(_Input(node, rows), node.triggering, context)
    if not rows.num_rows or (node.operation is Operation.INSERT and node.on_conflict is None):
        return insert(node, rows, context)
    transaction = context.transaction
    transaction.lock_for_writing(node.table)
    source, seen = _Input(node, rows), transaction.base
    while True:
        stale = _lock(source, seen, context)
        if not stale.any():
            before = transaction.changes, transaction.statement.copy()
            try:
                return _write_locked(source, context)
            except KeyTaken:
                transaction.changes, transaction.statement = before
                stale = source.doing(Operation.INSERT)
        # The rows that stay are locked, so nothing that is committed from here on concerns them.
        seen = transaction.store.state
        source = _Input(node, recheck(node, source.rows, stale))
        if not source.rows.num_rows:
            return source.rows


def _lock(source: _Input, seen: State, context: TransactionContext) -> Mask:
    """Lock the stored rows that `source` names, and tell which have changed since `seen`."""
    node, stale = source.node, np.zeros(source.rows.num_rows, np.bool_)
    stored = ~source.doing(Operation.INSERT)
    if node.row_id is None or not stored.any():
        return stale
    ids, deletes = as_integers(source.column(node.row_id)), source.doing(Operation.DELETE)
    for mask, mode in ((stored & ~deletes, RowLock.NO_KEY_UPDATE), (deletes, RowLock.UPDATE)):
        if mask.any():
            lock_rows(node.table, ids[mask], mode, context)
    stale[stored] = outdated(node.table, ids[stored], seen, context)
    return stale


def _write_locked(source: _Input, context: TransactionContext) -> pa.Table:
    node, transaction = source.node, context.transaction
    ids = np.empty(source.rows.num_rows, np.int64)
    inserts = source.doing(Operation.INSERT)
    writes, deletes = inserts, np.zeros_like(inserts)
    if node.row_id is not None and not inserts.all():
        ids = as_integers(source.column(node.row_id)).copy()
        updates, deletes = source.doing(Operation.UPDATE), source.doing(Operation.DELETE)
        firsts = _first_mentions(node, ids, updates | deletes, transaction.statement)
        updates, deletes = updates & firsts, deletes & firsts
        writes = inserts | updates
        require_unchanged(node.table, ids[updates | deletes], transaction.statement.changed_inside)
    ids[inserts] = transaction.store.new_row_ids(int(inserts.sum()))

    done = deletes.copy()
    change = _change(source.where(writes), ids[writes], inserts[writes], ids[deletes])
    source = source.with_homes(ids, context)  # For the rows that are about to go.
    outcome = _apply(change, context)
    done[deletes], done[writes] = outcome.deleted, outcome.written
    return source.with_values(writes, outcome.rows).with_homes(ids, context).where(done).rows


def finish_statement(context: TransactionContext) -> None:
    """Do the foreign keys' work for the statement's writes, and fire the triggers after them."""
    statement = context.transaction.statement
    while True:
        while statement.deferred:
            context.check_cancelled()
            statement.deferred.popleft()()
        due = [(key, each.end) for key, each in statement.transitions.items() if each.end]
        if not due:
            return
        # Of the events of one table, the last to begin ends first.
        key, end = [each for each in due if each[0][0] == due[0][0][0]][-1]
        statement.transitions[key] = replace(statement.transitions[key], end=None)
        end()


def _change(source: _Input, ids: Integers, is_new: Mask, deleted: Integers) -> Change:
    node = source.node
    if not len(ids):
        return Change(node.table, deleted, Batch(NO_INTEGERS, {}), is_new, {})
    pairs = zip(node.table.columns, node.values, strict=True)
    columns = {it.id: as_chunk(conformed(source.column(value), it)) for it, value in pairs}
    checks = {each.name: source.column(each.holds) for each in node.checks}
    return Change(
        node.table,
        deleted,
        Batch(ids, columns),
        is_new,
        checks,
        node.on_conflict,
        node.triggering.assigned if node.triggering else (),
    )


def _first_mentions(node: Write, ids: Integers, among: Mask, statement: StatementState) -> Mask:
    """Which rows are the first of the statement to name their row id."""
    positions = among.nonzero()[0]
    touched = statement.touched.get(node.table.oid, NO_IDS)
    firsts = np.zeros(len(ids), np.bool_)
    if len(positions) > 1:
        positions = positions[np.unique(ids[positions], return_index=True)[1]]
    firsts[positions] = ~touched.contains(ids[positions])
    if (node.operation is Operation.MERGE or node.on_conflict) and (firsts != among).any():
        raise affected_twice(is_merge=node.operation is Operation.MERGE)
    statement.touched[node.table.oid] = touched.adding(ids[firsts])
    return firsts
