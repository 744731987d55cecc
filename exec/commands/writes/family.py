"""A change to a table that has partitions or children, shared out among those with the rows.

A row's id is unique in the whole store, so it tells which member of the family has the row.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from ....catalog.inheritance import holders_of, ids_in
from ....catalog.objects import Event, Index, Table, Timing, fires_before
from ....planner.plan.operators import OnConflict
from ....storage.arrays import Integers, Mask, joined
from ....values.errors import unsupported
from ...transactions.context import TransactionContext
from ...transactions.row_locks import RowLock
from ...transactions.rows import Wait
from ...transactions.state import State
from .batch import Batch
from .change import Change, Outcome, apply, completed
from .routing import as_rows_of, belongs, destinations, require_belonging
from .triggers import Row, Triggers


def homes_of(table: Table, ids: Integers, context: TransactionContext) -> Integers:
    """The OID of the member that has each row now, or 0 if the row is gone."""
    homes, ordered = np.zeros(len(ids), np.int64), np.unique(ids)
    for member in holders_of(table, context.catalog) if len(ids) else ():
        if found := context.transaction.rows.latest(member).locate(ordered):
            homes[np.isin(ids, joined([each.ids for each in found]))] = member.oid
    return homes


def lock_rows(
    table: Table, ids: Integers, mode: RowLock, context: TransactionContext, wait: Wait = Wait.BLOCK
) -> Mask:
    """`lock_latest` in whichever member has each row. One may move while it is waited for."""
    rows = context.transaction.rows
    if not table.is_family:
        return rows.lock_latest(table, ids, mode, wait)
    locked, homes = np.ones(len(ids), np.bool_), np.zeros(len(ids), np.int64)
    while (has_moved := (now := homes_of(table, ids, context)) != homes).any():
        for member in holders_of(table, context.catalog):
            if (own := has_moved & (now == member.oid)).any():
                locked[own] = rows.lock_latest(member, ids[own], mode, wait)
        homes = now
    return locked


def outdated(table: Table, ids: Integers, seen: State, context: TransactionContext) -> Mask:
    """Which rows have changed since `seen`, in whichever member they were."""
    members = holders_of(table, context.catalog) if table.is_family else [table]
    masks = (context.transaction.rows.outdated(each, ids, seen) for each in members)
    return reduce(np.logical_or, masks, np.zeros(len(ids), np.bool_))


def before_insert(table: Table, row: Row, context: TransactionContext) -> Row | None:
    """What the triggers of the partition that takes `row`, or of a plain table, make of it."""
    if not table.partitioning:
        chain = Triggers(table, Event.INSERT, (), context).chain(Timing.BEFORE)
        return chain(None, row) if chain else row
    batch = Batch.of_rows(np.zeros(1, np.int64), [row], table.columns)
    member = context.catalog.catalog.require(int(_destinations(table, batch, context)[0]), Table)
    [own] = as_rows_of(member, batch, table).rows(member.columns)
    if (made := before_insert(member, own, context)) is None:
        return None
    batch = Batch.of_rows(batch.ids, [made], member.columns)
    if not belongs(member, batch, context).all():
        raise unsupported("moving a row to another partition in a BEFORE trigger")
    return as_rows_of(table, batch, member).rows(table.columns)[0]


def apply_to_family(change: Change, context: TransactionContext) -> Outcome:
    table, written = change.table, change.written
    homes = np.zeros(len(written), np.int64)
    homes[~change.is_new] = homes_of(table, written.ids[~change.is_new], context)
    homes[change.is_new] = _destinations(table, written.where(change.is_new), context)

    def reroute(moving: Change) -> Outcome:
        rows = as_rows_of(table, moving.written, moving.table)
        return _share_out(moving, table, _destinations(table, rows, context), context)

    change = replace(change, through=table, reroute=reroute if table.partitioning else None)
    return _share_out(change, table, homes, context)


def _destinations(table: Table, rows: Batch, context: TransactionContext) -> Integers:
    require_belonging(table, rows, context)
    return destinations(table, rows, context)


def _share_out(
    change: Change, root: Table, homes: Integers, context: TransactionContext
) -> Outcome:
    """Write each row to the member of `root` that `homes` names for it."""
    table, gone_from = change.table, homes_of(root, change.deleted, context)
    concerned = {*np.unique(joined([gone_from, homes])).tolist()}
    deleted, done = np.zeros(len(change.deleted), np.bool_), np.zeros(len(homes), np.bool_)
    stored = change.written
    for member in (each for each in holders_of(root, context.catalog) if each.oid in concerned):
        context.transaction.lock_for_writing(member)
        context.transaction.statement.targets |= {member.oid}
        leaves, comes = gone_from == member.oid, homes == member.oid
        own = change.where(comes)
        own = replace(
            own,
            table=member,
            deleted=change.deleted[leaves],
            written=(rows := _rows_for(member, own.written, change, context)),
            on_conflict=change.on_conflict and _on_conflict(member, change, context),
            assigned=[new for old, new in ids_in(member, table).items() if old in change.assigned],
        )
        # BEFORE triggers are followed by their own completion.
        is_ready = _is_alike(member, table) or fires_before(
            member, Event.INSERT, Event.UPDATE, Event.DELETE
        )
        outcome = apply(own if is_ready else completed(own, context), context)
        deleted[leaves], done[comes] = outcome.deleted, outcome.written
        if comes.any() and outcome.rows is not rows:
            stored = stored.patched(comes, as_rows_of(table, outcome.rows, member), table.columns)
    return Outcome(deleted, done, stored)


def _rows_for(member: Table, rows: Batch, change: Change, context: TransactionContext) -> Batch:
    """A child's own columns keep their values."""
    rows = as_rows_of(member, rows, change.table)
    others = [each for each in member.columns if each.id not in rows.columns]
    if not (others and len(rows)):
        return rows
    data = context.transaction.rows.latest(member)
    return Batch.read(data, rows.ids, others).with_columns(rows.columns)


def _is_alike(member: Table, table: Table) -> bool:
    """Whether the plan, which knows only `table`, has computed all that `member` derives."""

    def derived(of: Table) -> tuple[set[str], dict[str, str]]:
        generated = {it.name: it.generated.text for it in of.columns if it.generated}
        return {each.name for each in of.checks if each.enforced}, generated

    is_complete = member.oid == table.oid or not fires_before(table, Event.INSERT, Event.UPDATE)
    return is_complete and derived(member) == derived(table)


def _on_conflict(member: Table, change: Change, context: TransactionContext) -> OnConflict:
    how, catalog = change.on_conflict, context.catalog
    assert how
    before = [
        {it.name for it in each.triggers if it.is_before and it.for_each_row}
        for each in (member, change.table)
    ]
    if how.updates and before[0] != before[1]:
        raise unsupported("ON CONFLICT DO UPDATE with a BEFORE trigger on one partition")

    def is_arbiter(index: object) -> bool:
        if not isinstance(index, Index):
            return False
        return index.oid in how.arbiter_oids or is_arbiter(catalog.object(index.parent_index))

    indexes = catalog.indexes(member.oid)
    arbiters = (it.oid for it in indexes if is_arbiter(it) or (how.takes_any and it.unique))
    return replace(how, arbiter_oids=tuple(arbiters))
