"""The actions of foreign keys: what happens to the rows whose parent goes or changes its key."""

from collections.abc import Collection
from functools import partial

import numpy as np

from ....catalog.domains import effective_default
from ....catalog.objects import Event, ReferentialAction, Table, fires_before
from ....storage.arrays import NO_INTEGERS, take
from ....values.codecs import codec
from ....values.columns import Chunk
from ...transactions.context import TransactionContext
from ...transactions.row_locks import RowLock
from .batch import Batch
from .change import Change, apply, completed
from .constraints import Reference
from .expressions import compute, convert
from .family import apply_to_family
from .foreign_keys import check_when_due, find_children, refuse_children
from .routing import as_rows_of
from .triggers import Triggers


def react(reference: Reference, old: Batch, new: Batch | None, context: TransactionContext) -> None:
    """Do what the foreign key says about parents that were deleted, or given the `new` keys."""
    action = reference.key.on_update if new else reference.key.on_delete
    if action is ReferentialAction.RESTRICT:
        refuse_children(reference, old, context, is_restricted=True)
        return
    if action is ReferentialAction.NO_ACTION:
        check = partial(refuse_children, parents=old, context=context, is_restricted=False)
        check_when_due(reference, reference.parent, check, context)
        return
    statement = context.transaction.statement
    statement.acting_role_oid = reference.child.owner_oid
    try:
        _change_children(reference, action, old, new, context)
    finally:
        statement.acting_role_oid = None


def _change_children(
    reference: Reference,
    action: ReferentialAction,
    old: Batch,
    new: Batch | None,
    context: TransactionContext,
) -> None:
    is_deletion = action is ReferentialAction.CASCADE and new is None
    mode = RowLock.UPDATE if is_deletion else RowLock.NO_KEY_UPDATE
    assigned = (
        reference.key.columns if new else reference.key.on_delete_columns or reference.key.columns
    )
    if reference.child.triggers:
        event = Event.DELETE if is_deletion else Event.UPDATE
        Triggers(reference.child, event, assigned, context).begin()
    # All are found first, as an update may move a row to a partition that is still to come.
    table, found = reference.child, list(find_children(reference, old, mode, context))
    for home, ids, parents in found:
        if is_deletion:
            _apply(Change.deleting(table, ids), context)
            continue
        stored = Batch.read(context.transaction.rows.latest(home), ids, home.columns)
        children = as_rows_of(table, stored, home)
        values = _new_values(reference, action, children, new and new.take(parents), context)
        _update(table, children.with_columns(values), assigned, context)
    if found and action is ReferentialAction.SET_DEFAULT:
        # A default that equals the old key changes nothing, and so would not be checked.
        refuse_children(reference, old, context, is_restricted=False)


def _new_values(
    reference: Reference,
    action: ReferentialAction,
    children: Batch,
    parents: Batch | None,
    context: TransactionContext,
) -> dict[int, Chunk]:
    """`parents` has each child's parent with its new key, or is None if they were deleted."""
    key = reference.key
    values: dict[int, Chunk] = {}
    for ours, theirs in zip(
        reference.child_key.attributes, reference.parent_key.attributes, strict=True
    ):
        if parents is None and ours.id not in (key.on_delete_columns or key.columns):
            continue
        if parents and action is ReferentialAction.CASCADE:
            values[ours.id] = convert(parents.columns[theirs.id], theirs.type, ours.type, context)
        elif action is ReferentialAction.SET_DEFAULT and (
            default := effective_default(ours, context.catalog)
        ):
            values[ours.id] = compute(default, ours.type, reference.child, children, context)
        else:
            null = codec(ours.type).to_column([None])
            values[ours.id] = take(null, np.zeros(len(children), np.int64))
    return values


def _update(
    table: Table, rows: Batch, assigned: Collection[int], context: TransactionContext
) -> None:
    if is_provisional := fires_before(table, Event.UPDATE):
        rows = rows.with_nulls(each for each in table.columns if each.generated)
    change = Change(table, NO_INTEGERS, rows, np.zeros(len(rows), np.bool_), {}, assigned=assigned)
    _apply(change if is_provisional else completed(change, context), context)


def _apply(change: Change, context: TransactionContext) -> None:
    """A key is about a table's partitions, but not about the children that inherit from it."""
    (apply_to_family if change.table.partitioning else apply)(change, context)
