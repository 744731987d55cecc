"""A change to a table that has partitions or children, shared out among those with the rows.

A row's id is unique in the whole store, so it tells which member of the family has the row.
"""

from dataclasses import replace

import numpy as np

from ....catalog.inheritance import holders_of, ids_in
from ....catalog.objects import Event, Index, Table, fires_before
from ....planner.plan.operators import OnConflict
from ....storage.arrays import Integers, Mask, as_chunk, concatenate, joined, take
from ....values.errors import unsupported
from ....values.kernels import compute, from_numpy
from ...transactions.context import TransactionContext
from .batch import Batch
from .change import Change, Outcome, apply, completed
from .routing import as_rows_of, destinations, require_belonging


def homes_of(table: Table, ids: Integers, context: TransactionContext) -> Integers:
    """The OID of the member that has each row now, or 0 if the row is gone."""
    homes, ordered = np.zeros(len(ids), np.int64), np.unique(ids)
    for member in holders_of(table, context.catalog) if len(ids) else ():
        if found := context.transaction.rows.latest(member).locate(ordered):
            homes[np.isin(ids, joined([each.ids for each in found]))] = member.oid
    return homes


def apply_to_family(change: Change, context: TransactionContext) -> Outcome:
    """A row whose new key belongs in another partition is deleted, and inserted there."""
    table, written = change.table, change.written
    if any(each.old_table or each.new_table for each in table.triggers):
        raise unsupported("a transition table on a table with partitions or children")
    gone_from, homes = (homes_of(table, ids, context) for ids in (change.deleted, written.ids))
    require_belonging(table, written, context)
    if table.partitioning:
        targets = destinations(table, written, context)
    else:
        targets = np.where(change.is_new, table.oid, homes)
    moves = ~change.is_new & (targets != homes)
    if change.on_conflict and moves.any():
        raise unsupported("an ON CONFLICT that moves a row to another partition")
    ids = written.ids.copy()
    ids[moves] = context.transaction.store.new_row_ids(int(moves.sum()))
    concerned = {*np.unique(joined([gone_from, homes, targets])).tolist()}
    members = [each for each in holders_of(table, context.catalog) if each.oid in concerned]
    if moves.any() and any(each.triggers for each in members):
        raise unsupported("moving a row between partitions that have triggers")

    deleted, done = np.zeros(len(change.deleted), np.bool_), np.zeros(len(written), np.bool_)
    stored: list[tuple[Mask, Batch]] = []
    for member in members:
        context.transaction.lock_for_writing(member)
        leaves, comes = gone_from == member.oid, targets == member.oid
        rows = _rows_for(member, Batch(ids, written.columns).where(comes), change, context)
        own = replace(
            change,
            table=member,
            deleted=joined([change.deleted[leaves], written.ids[moves & (homes == member.oid)]]),
            written=rows,
            is_new=(change.is_new | moves)[comes],
            checks={
                it: compute("filter", of, from_numpy(comes)) for it, of in change.checks.items()
            },
            on_conflict=change.on_conflict and _on_conflict(member, change, context),
            assigned=[new for old, new in ids_in(member, table).items() if old in change.assigned],
        )
        # BEFORE triggers are followed by their own completion.
        is_ready = _is_alike(member, table) or fires_before(member, *Event)
        outcome = apply(own if is_ready else completed(own, context), context)
        deleted[leaves], done[comes] = outcome.deleted[: leaves.sum()], outcome.written
        if comes.any():
            stored.append((comes, as_rows_of(table, outcome.rows, member)))
    is_as_given = all(_is_alike(each, table) and not each.triggers for each in members)
    return Outcome(
        deleted, done, written if is_as_given or not stored else _gathered(stored, change)
    )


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


def _gathered(stored: list[tuple[Mask, Batch]], change: Change) -> Batch:
    """The members' rows, back in the change's order."""
    order = joined([np.flatnonzero(mask) for mask, _ in stored]).argsort()
    columns = {
        each.id: take(
            as_chunk(concatenate([it.columns[each.id] for _, it in stored], each.type)), order
        )
        for each in change.table.columns
    }
    return Batch(change.written.ids, columns)
