"""One change to a table's rows, whether a statement asked for it or a foreign key's action."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, cast

import numpy as np

from ....catalog.objects import Event, Table, Timing, fires_before
from ....planner.plan.operators import OnConflict
from ....storage.arrays import NO_INTEGERS, Integers, Mask, are_same, joined, take
from ....storage.keys import KeyDefinition
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.errors import SqlError, unsupported
from ....values.types import BOOL
from ...transactions.context import TransactionContext
from ...transactions.row_locks import RowLock
from .batch import Batch
from .constraints import Constraints, Reference, Unique, constraints_of
from .expressions import row_completion
from .foreign_keys import check_children, check_when_due
from .routing import as_rows_of, belongs, require_belonging
from .row_checks import first_failure
from .triggers import Row, Triggers, is_replica, unchanged
from .uniqueness import add_rows, refuse_rings
from .violations import Violations, require_unchanged


class ActionContext(TransactionContext, Protocol):
    def react(self, reference: Reference, old: Batch, new: Batch | None) -> None:
        """`actions.react`, whose changes come back here."""


@dataclass(frozen=True, slots=True)
class Change:
    """The rows that it deletes or replaces are locked."""

    table: Table
    deleted: Integers
    written: Batch
    is_new: Mask
    """Which of `written` are inserted. The others replace the rows with their ids."""
    checks: Mapping[str, Chunk]
    on_conflict: OnConflict | None = None
    assigned: Collection[int] = ()
    """The columns that an update sets."""
    through: Table | None = None
    """The parent that the statement names, whose transition tables get the rows."""
    reroute: Callable[[Change], Outcome] | None = None
    """Inserts the updated rows that now belong in another partition."""
    successors: Batch | None = None
    """What the `deleted` rows become, if they only move to another partition."""

    @staticmethod
    def deleting(table: Table, ids: Integers) -> Change:
        return Change(table, ids, Batch(NO_INTEGERS, {}), np.zeros(0, np.bool_), {})

    def first(self, count: int) -> Change:
        written = self.written.take(np.arange(count))
        return Change(self.table, self.deleted, written, self.is_new[:count], {}, self.on_conflict)

    def where(self, mask: Mask) -> Change:
        """With only some of the `written` rows."""
        if mask.all():
            return self
        checks = {name: take(it, np.flatnonzero(mask)) for name, it in self.checks.items()}
        return replace(
            self, written=self.written.where(mask), is_new=self.is_new[mask], checks=checks
        )


@dataclass(frozen=True, slots=True)
class _Update:
    """The rows that a change replaces. Of the `old` ones it has only the columns of keys."""

    old: Batch
    new: Batch

    @staticmethod
    def of(change: Change, constraints: Constraints, context: TransactionContext) -> _Update | None:
        if change.is_new.all() or not (constraints.uniques or constraints.outgoing):
            return None
        new = change.written.where(~change.is_new)
        data = context.transaction.rows.latest(change.table)
        return _Update(Batch.read(data, new.ids, constraints.key_columns), new)

    def changes(self, key: KeyDefinition) -> Mask:
        """Where a column of `key` is not as it was, though it may be equal, as 1.0 is to 1.00."""
        changed = np.zeros(len(self.new), np.bool_)
        for attribute in key.attributes:
            old, new = self.old.columns[attribute.id], self.new.columns[attribute.id]
            form = codec(attribute.type)
            if not form.key_is_value:
                old, new = form.render_column(old), form.render_column(new)
            changed |= ~are_same(old, new)
        return changed


@dataclass(frozen=True, slots=True)
class Outcome:
    """Which of a change's rows were deleted and written, and the latter as they are stored."""

    deleted: Mask
    written: Mask
    rows: Batch


def apply(change: Change, context: TransactionContext) -> Outcome:
    """Carry out `change` with its row triggers, and queue what is due at the statement's end."""
    if fires_before(change.table, Event.INSERT, Event.UPDATE, Event.DELETE):
        return _with_before_triggers(change, context)
    return _place(change, context)


def _place(change: Change, context: TransactionContext) -> Outcome:
    """The rows are final, and may have left their partition's bound."""
    table, written = change.table, change.written
    everything = np.ones(len(change.deleted), np.bool_)
    if change.reroute is None or change.is_new.all():
        return Outcome(everything, _store_and_note(change, context), written)
    stays = change.is_new | belongs(table, written, context)
    done = np.zeros(len(written), np.bool_)
    done[stays] = _store_and_note(change.where(stays), context)
    if not stays.all():
        done[~stays], moved = _move(replace(change.where(~stays), deleted=NO_INTEGERS), context)
        written = written.patched(done & ~stays, moved, table.columns)
    return Outcome(everything, done, written)


def _move(change: Change, context: TransactionContext) -> tuple[Mask, Batch]:
    """Row triggers see a deletion and an insertion. The rows keep their ids, as if updated."""
    table, ids = change.table, change.written.ids
    assert change.reroute and change.through
    if change.on_conflict:
        raise unsupported("an ON CONFLICT that moves a row to another partition")
    context.transaction.rows.lock_latest(table, ids, RowLock.UPDATE)
    old = _stored(change, ids, context)
    done = apply(replace(Change.deleting(table, ids), successors=change.written), context).deleted
    leaving = replace(change.where(done), through=None)
    arrival = change.reroute(replace(leaving, is_new=np.ones(len(leaving.written), np.bool_)))
    new = arrival.rows.where(arrival.written)
    _record(change, Event.UPDATE, old and old.where(done), new, context)
    done[done.copy()] = arrival.written
    return done, new


def _stored(change: Change, ids: Integers, context: TransactionContext) -> Batch | None:
    """The rows as they are, if a trigger may ask for them."""
    table = change.table
    if not (len(ids) and (table.triggers or (change.through and change.through.triggers))):
        return None
    return Batch.read(context.transaction.rows.latest(table), ids, table.columns)


def _record(
    change: Change, event: Event, old: Batch | None, new: Batch | None, context: TransactionContext
) -> None:
    named = change.through or change.table
    if any(each.old_table or each.new_table for each in named.triggers):
        versions = (each and as_rows_of(named, each, change.table) for each in (old, new))
        Triggers(named, event, (), context).record(*versions)


def _store_and_note(change: Change, context: TransactionContext) -> Mask:
    table, written = change.table, change.written
    if not (table.triggers or (change.through and change.through.triggers)):
        return _store(change, context)
    deleted = _stored(change, change.deleted, context)
    replaced = _stored(change, written.ids[~change.is_new], context)
    done = _store(change, context)
    versions = {
        Event.INSERT: (None, written.where(change.is_new & done)),
        Event.UPDATE: (replaced, written.where(~change.is_new)),
        Event.DELETE: (deleted, None),
    }
    for event, (old, new) in versions.items():
        if old or new:
            _record(change, event, old, new, context)
            Triggers(table, event, change.assigned, context).after(old, new)
    return done


def _with_before_triggers(change: Change, context: TransactionContext) -> Outcome:
    """If a trigger may see what the statement has done to the earlier rows, they go one by one."""
    table, written = change.table, change.written
    before = _BeforeTriggers(change, context)
    deleted = np.zeros(len(change.deleted), np.bool_)
    for part in before.parts(len(deleted)):
        ids = change.deleted[part]
        olds = before.stored(ids)
        deleted[part] = [
            before.fire(Event.DELETE, id, old, None) is not None for id, old in olds.items()
        ]
        if len(ids := ids[deleted[part]]):
            removal = replace(Change.deleting(table, ids), successors=change.successors)
            _store_and_note(replace(removal, through=change.through), context)

    done, rows = np.zeros(len(written), np.bool_), written.rows(table.columns) if written else []
    complete = row_completion(table, context)

    def store(passed: Mapping[int, Mapping[str, Datum]]) -> None:
        if places := list(passed):
            checks = {
                name: codec(BOOL).to_column([each[name] for each in passed.values()])
                for name in passed[places[0]]
            }
            batch = Batch.of_rows(written.ids[places], [rows[at] for at in places], table.columns)
            kept = replace(change, deleted=NO_INTEGERS, written=batch, is_new=change.is_new[places])
            outcome = _place(replace(kept, checks=checks), context)
            done[places] = outcome.written
            if outcome.rows is not batch:
                for at, row in zip(places, outcome.rows.rows(table.columns), strict=True):
                    rows[at] = row

    for part in before.parts(len(rows)):
        olds = before.stored(written.ids[part][~change.is_new[part]])
        passed: dict[int, Mapping[str, Datum]] = {}
        try:
            for at in range(len(rows))[part]:
                id, event = (
                    int(written.ids[at]),
                    Event.INSERT if change.is_new[at] else Event.UPDATE,
                )
                if (row := before.fire(event, id, olds.get(id), rows[at])) is not None:
                    rows[at], passed[at] = complete(row)
        except SqlError:
            store(passed)  # If an earlier row breaks a constraint, that is the error to report.
            raise
        store(passed)
    return Outcome(deleted, done, Batch.of_rows(written.ids, rows, table.columns))


class _BeforeTriggers:
    def __init__(self, change: Change, context: TransactionContext) -> None:
        self._table, self._context = change.table, context
        triggers = [Triggers(change.table, each, change.assigned, context) for each in Event]
        self._chains = {each.event: each.chain(Timing.BEFORE) for each in triggers}
        if change.on_conflict and change.on_conflict.updates:
            self._chains[Event.INSERT] = None  # The plan has fired those.
        is_single = len(change.written) + len(change.deleted) == 1
        self._one_by_one = is_single or any(each.may_read_tables() for each in triggers)
        self._changes_before = len(context.transaction.statement.changed_inside)

    def parts(self, count: int) -> Iterator[slice]:
        size = 1 if self._one_by_one else max(count, 1)
        return (slice(start, start + size) for start in range(0, count, size))

    def stored(self, ids: Integers) -> dict[int, Row]:
        if not len(ids):
            return {}
        self._require_unchanged(ids)
        table = self._table
        batch = Batch.read(self._context.transaction.rows.latest(table), ids, table.columns)
        return dict(zip(ids.tolist(), batch.rows(table.columns), strict=True))

    def fire(self, event: Event, id: int, old: Row | None, new: Row | None) -> Row | None:
        self._context.check_cancelled()
        row = (self._chains[event] or unchanged)(old, new)
        if self._one_by_one and old is not None and row is not None:
            self._require_unchanged(np.array([id]))
        return row

    def _require_unchanged(self, ids: Integers) -> None:
        changed = self._context.transaction.statement.changed_inside
        require_unchanged(self._table, ids, changed[self._changes_before :])


def _store(change: Change, context: TransactionContext) -> Mask:
    """Change the rows, queue their foreign keys' work, and tell which were written."""
    table, written, rows = change.table, change.written, context.transaction.rows
    if len(written) and (
        failure := first_failure(table, written, change.checks, Violations(context))
    ):
        # Rows are judged in order, so an earlier one that breaks a key is the one to report.
        _store(change.first(failure.row), context)
        raise failure.error

    require_belonging(table, written, context)
    constraints = constraints_of(table, context)
    update = _Update.of(change, constraints, context)
    if (constraints.incoming or constraints.outgoing) and not is_replica(context):
        _queue_foreign_keys(change, update, constraints, context)
    uniques = constraints.uniques
    if update:
        rekeyed = _lock_rekeyed(update, uniques, context)
        for unique in (each for each in rekeyed if not each.index.deferrable):
            refuse_rings(unique, update.old, update.new, Violations(context))
        if not change.is_new.any():
            uniques = rekeyed
    if len(removed := joined([change.deleted, written.ids[~change.is_new]])):
        rows.remove(table, removed)
    if not len(written):
        return change.is_new
    added = add_rows(table, uniques, written, change.is_new, change.on_conflict, context)
    rows.spill(table)
    return added


def _lock_rekeyed(
    update: _Update, uniques: Sequence[Unique], context: TransactionContext
) -> list[Unique]:
    """The keys that change. If one could be referred to, its row is locked as for a deletion."""
    rekeyed: list[Unique] = []
    for unique in uniques:
        if (changed := update.changes(unique.definition)).any():
            rekeyed.append(unique)
            if unique.index.plain_columns:
                ids = update.old.ids[changed]
                context.transaction.rows.lock_latest(unique.table, ids, RowLock.UPDATE)
    return rekeyed


def _queue_foreign_keys(
    change: Change, update: _Update | None, constraints: Constraints, context: TransactionContext
) -> None:
    table, rows = change.table, context.transaction.rows
    queue, react = context.transaction.statement.deferred, cast(ActionContext, context).react
    if constraints.incoming and len(change.deleted):
        deleted = Batch.read(rows.latest(table), change.deleted, constraints.key_columns)
        moved = change.successors
        moved = moved and moved.where(np.isin(moved.ids, deleted.ids))
        for reference in constraints.incoming:
            # To a key that refers to the partitioned table, a row that moves is only updated.
            new = moved if reference.key.target_oid != table.oid else None
            queue.append(partial(react, reference, deleted, new))
    for reference in constraints.incoming:
        if update and (moved := update.changes(reference.parent_key)).any():
            old, new = update.old.where(moved), update.new.where(moved)
            queue.append(partial(react, reference, old, new))
    for reference in constraints.outgoing:
        ids = change.written.ids[change.is_new]
        if update:
            ids = joined([ids, update.new.ids[update.changes(reference.child_key)]])
        if len(ids):
            check = partial(check_children, ids=ids, context=context)
            queue.append(partial(check_when_due, reference, table, check, context))


def completed(change: Change, context: TransactionContext) -> Change:
    """With its generated columns and the results of its checks, where no plan computed them."""
    table, rows = change.table, change.written
    derives = table.checks or any(it.generated or it.type.has_domain for it in table.columns)
    if not (derives and len(rows)):
        return replace(change, checks={})
    results = list(map(row_completion(table, context), rows.rows(table.columns)))
    checks = {
        name: codec(BOOL).to_column([it[name] for _, it in results]) for name in results[0][1]
    }
    rows = Batch.of_rows(rows.ids, [row for row, _ in results], table.columns)
    return replace(change, written=rows, checks=checks)
