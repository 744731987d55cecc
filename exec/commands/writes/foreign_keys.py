"""Finding and locking the rows on the other side of a foreign key.

A child locks its parent's key, and whoever takes a key away locks it against that. So once the
locks are held, the latest committed state tells the truth, whatever the statement's snapshot is.
"""

from collections.abc import Callable

import numpy as np

from ....catalog.objects import Table
from ....storage.arrays import Integers, Mask, distinct, is_among, null_mask
from ....storage.keys import KeyDefinition, Keys
from ....storage.table_data import Matches, TableData
from ...transactions.context import TransactionContext
from ...transactions.id_set import NO_IDS
from ...transactions.row_locks import RowLock
from ...transactions.transaction import Transaction
from .batch import Batch
from .constraints import Reference
from .violations import Violations


def check_children(reference: Reference, ids: Integers, context: TransactionContext) -> None:
    """Each of these rows that still exists must have its parent."""
    transaction = context.transaction
    data = transaction.rows.latest(reference.child)
    children = Batch.read(data, ids, reference.child_key.attributes)
    keys = children.keys(reference.child_key)
    has_parent = np.zeros(len(keys), np.bool_)
    for parent, definition in reference.parents:
        found = _find_locked(parent, definition, keys, RowLock.KEY_SHARE, transaction)
        has_parent[found.wanted] = True
    if transaction.isolation.keeps_snapshot:
        had_parent = with_parent(reference, keys, lambda it: transaction.snapshot.data(it.oid))
        if (had_parent & ~has_parent).any():
            raise transaction.isolation.conflict()
        has_parent &= had_parent
    refuse_orphans(reference, children, keys.rows[~has_parent], Violations(context))


def refuse_orphans(
    reference: Reference, children: Batch, orphans: Integers, violations: Violations
) -> None:
    """Raise for the first of `orphans`, or for an earlier row whose key is only partly NULL."""
    first = int(orphans[0]) if len(orphans) else len(children)
    if reference.key.match_full:
        leading, *others = (null_mask(children.columns[id])[:first] for id in reference.key.columns)
        if any((each != leading).any() for each in others):
            raise violations.partly_null(reference)
    if len(orphans):
        raise violations.no_parent(reference, children, first)


def refuse_children(
    reference: Reference, parents: Batch, context: TransactionContext, *, is_restricted: bool
) -> None:
    """Nothing may refer to these keys. Under NO ACTION, another row may have taken one over."""
    transaction = context.transaction
    keys = parents.keys(reference.parent_key)
    if not is_restricted:
        keys = keys.subset((~with_parent(reference, keys, transaction.rows.latest)).nonzero()[0])
    found = _find_locked(reference.child, reference.child_key, keys, RowLock.KEY_SHARE, transaction)
    if found:
        row = int(keys.rows[found.wanted.min()])
        raise Violations(context).still_referenced(
            reference, parents, row, is_restricted=is_restricted
        )


def find_children(
    reference: Reference, parents: Batch, mode: RowLock, context: TransactionContext
) -> tuple[Integers, Integers]:
    """Lock the rows that refer to `parents`. Give their ids, and each one's row in `parents`."""
    transaction, child = context.transaction, reference.child
    transaction.lock_for_writing(child)
    keys = parents.keys(reference.parent_key)
    found = _find_locked(child, reference.child_key, keys, mode, transaction)
    ids = found.ids
    if transaction.isolation.keeps_snapshot:
        seen = transaction.snapshot.data(child.oid).find(reference.child_key, keys).ids
        revision = transaction.base.revision(child.oid)
        if not is_among(ids, distinct(seen)).all() or (revision and revision.is_outdated_for(seen)):
            raise transaction.isolation.conflict()
    return ids, keys.rows[found.wanted]


def _find_locked(
    table: Table, definition: KeyDefinition, keys: Keys, mode: RowLock, transaction: Transaction
) -> Matches:
    """The rows that have `keys` in the latest state, once all of them are locked."""
    locked = NO_IDS
    while True:
        revision = transaction.store.state.revision(table.oid)
        found = transaction.rows.latest(table).find(definition, keys)
        ids = found.ids
        if locked.contains(ids).all():
            return found
        transaction.rows.lock_latest(table, ids, mode)
        if transaction.store.state.revision(table.oid) is revision:
            return found
        locked = locked.adding(ids)


def with_parent(reference: Reference, keys: Keys, data: Callable[[Table], TableData]) -> Mask:
    """Which of `keys` a row has, in the table that is referred to."""
    marked = np.zeros(len(keys), np.bool_)
    for parent, definition in reference.parents:
        marked[data(parent).find(definition, keys).wanted] = True
    return marked
