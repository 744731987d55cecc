"""Finding and locking the rows on the other side of a foreign key.

A child locks its parent's key, and whoever takes a key away locks it against that. So once the
locks are held, the latest committed state tells the truth, whatever the statement's snapshot is.
"""

from collections.abc import Callable, Iterator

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
from .constraints import Reference, constraints_of
from .violations import Violations


def check_when_due(
    reference: Reference,
    changed: Table,
    check: Callable[[Reference], None],
    context: TransactionContext,
) -> None:
    """Now, or else when the transaction stops deferring the key."""
    transaction, key = context.transaction, reference.key
    if not transaction.changes.deferral.defers(key):
        check(reference)
        return

    def check_later() -> None:
        # The table on the other side may have been altered, or dropped along with the key.
        context.check_cancelled()
        table = context.catalog.object(changed.oid)
        assert isinstance(table, Table), "a table with pending checks cannot be dropped"
        constraints = constraints_of(table, context)
        for each in (*constraints.outgoing, *constraints.incoming):
            if each.key.oid == key.oid:
                check(each)
                break

    deferral = transaction.changes.deferral.adding(key, changed.oid, check_later)
    transaction.changes = transaction.changes.with_deferral(deferral)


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
    share = RowLock.KEY_SHARE
    found = [_find_locked(*each, keys, share, transaction) for each in reference.children]
    if firsts := [each.wanted.min() for each in found if each]:
        raise Violations(context).still_referenced(
            reference, parents, int(keys.rows[min(firsts)]), is_restricted=is_restricted
        )


def find_children(
    reference: Reference, parents: Batch, mode: RowLock, context: TransactionContext
) -> Iterator[tuple[Table, Integers, Integers]]:
    """Lock the rows that refer to `parents`.

    Give each table that has some, with their ids, and each one's row in `parents`.
    """
    transaction, keys = context.transaction, parents.keys(reference.parent_key)
    transaction.lock_for_writing(reference.child)
    for child, definition in reference.children:
        transaction.lock_for_writing(child)
        found = _find_locked(child, definition, keys, mode, transaction)
        if transaction.isolation.keeps_snapshot:
            seen = transaction.snapshot.data(child.oid).find(definition, keys).ids
            revision = transaction.base.revision(child.oid)
            is_stale = revision and revision.is_outdated_for(seen)
            if is_stale or not is_among(found.ids, distinct(seen)).all():
                raise transaction.isolation.conflict()
        if found:
            yield child, found.ids, keys.rows[found.wanted]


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
