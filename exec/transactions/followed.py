"""Keeps a subscription's tables for its follower alone, and marks what that makes."""

from dataclasses import replace

from ...catalog.incremental import view_behind
from ...catalog.objects import CatalogObject, Index, Subscription, Table
from ...values.errors import SqlError, SqlState
from .open_transaction import OpenTransaction


def require_writable(transaction: OpenTransaction, table: CatalogObject | None) -> None:
    if not isinstance(table, Table) or not table.subscription_oid:
        return
    subscription = transaction.snapshot.catalog.get(table.subscription_oid)
    if subscription and subscription.oid != transaction.backend.subscription_oid:
        raise SqlError(
            SqlState.READ_ONLY_SQL_TRANSACTION,
            f'cannot change "{table.name}", which subscription "{subscription.name}" follows',
            hint="Change it on the source. After DROP SUBSCRIPTION it is an ordinary table.",
        )


def admitted(
    transaction: OpenTransaction, old: CatalogObject | None, new: CatalogObject
) -> CatalogObject:
    """`new` as it is to be stored: what a follower creates is marked as its subscription's."""
    catalog = transaction.snapshot.catalog
    if follower := transaction.backend.subscription_oid:
        is_kept = isinstance(new, Table) and view_behind(new, catalog)
        if (old is None and not is_kept) or (old and old.subscription_oid == follower):
            new = replace(new, subscription_oid=follower)
        table = catalog.get(new.table_oid) if isinstance(new, Index) and old is None else None
        if table and table.subscription_oid != follower:
            raise SqlError(SqlState.DUPLICATE_TABLE, f'"{table.name}" is a local table')
    elif isinstance(new, Index) and new.unique and old is None:
        require_writable(transaction, catalog.get(new.table_oid))
    elif isinstance(new, Table):
        if isinstance(old, Table) and _structure(old) != _structure(new):
            require_writable(transaction, old)
        for oid in set(new.parents).difference(old.parents if isinstance(old, Table) else ()):
            require_writable(transaction, catalog.get(oid))
        # The follower's deletes would not honour such a key.
        for key in new.foreign_keys:
            if not (isinstance(old, Table) and key in old.foreign_keys):
                require_writable(transaction, catalog.get(key.target_oid))
    return new


def require_droppable(transaction: OpenTransaction, object: CatalogObject, asked_oid: int) -> None:
    require_writable(transaction, object)
    if isinstance(object, Subscription) and object.oid != asked_oid:
        raise SqlError(
            SqlState.OBJECT_IN_USE,
            f'the database is being used by logical replication subscription "{object.name}"',
            hint="Use DROP SUBSCRIPTION first.",
        )


def _structure(table: Table) -> object:
    """All but its owner, grants, policies, triggers and comments, which may be local.

    But no trigger may be set to fire on the follower's writes, because none does.
    """
    firing = [each.oid for each in table.triggers if each.firing in "AR"]
    columns = [(it.id, it.name, it.type, it.not_null, it.generated) for it in table.columns]
    constraints = [it.oid for it in (*table.keys, *table.checks, *table.foreign_keys)]
    return table.name, table.parent_oid, table.parents, columns, constraints, firing
