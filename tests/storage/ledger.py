"""A table of (key, note) driven through transactions directly, with no SQL in between."""

import pyarrow as pa

from howdah.catalog.objects import (
    FIRST_DATABASE_OID,
    PUBLIC_SCHEMA_OID,
    ROW_ID,
    Attribute,
    Table,
)
from howdah.catalog.state import Catalog
from howdah.exec.transactions import Backend, RowLock
from howdah.exec.transactions.transaction import Transaction
from howdah.values.types import INT8, TEXT

COLUMNS = (Attribute(1, "key", INT8), Attribute(2, "note", TEXT))


def begin(store, **options):
    return Transaction(Backend(store, FIRST_DATABASE_OID, 1, Catalog.of([])), **options)


def create(store, name="ledger", columns=COLUMNS):
    transaction = begin(store)
    table = Table(
        oid=transaction.new_oid(),
        name=name,
        parent_oid=PUBLIC_SCHEMA_OID,
        columns=columns,
        last_column_id=len(columns),
    )
    transaction.put(table)
    transaction.commit()
    return table


def find(store, name="ledger"):
    return store.catalog.relation(PUBLIC_SCHEMA_OID, name)


def insert(transaction, table, rows):
    """`rows` maps keys to notes."""
    transaction.lock_for_writing(table)
    ids = transaction.store.new_row_ids(len(rows))
    keys, notes = pa.array(rows, pa.int64()), pa.array(rows.values(), pa.string())
    transaction.rows.add(table, {ROW_ID: pa.array(ids), 1: keys, 2: notes})
    transaction.rows.spill(table)


def delete(transaction, table, keys):
    transaction.lock_for_writing(table)
    rows = read(transaction.snapshot.pieces(table), [ROW_ID, 1])
    ids = pa.array([id for id, key in rows if key in keys], pa.int64()).to_numpy()
    transaction.rows.lock_latest(table, ids, RowLock.UPDATE)
    if transaction.rows.outdated(table, ids, transaction.base).any():
        raise transaction.isolation.conflict()
    transaction.rows.remove(table, ids)


def commit(store, table, rows=None, deleting=()):
    transaction = begin(store)
    try:
        if deleting:
            delete(transaction, table, set(deleting))
        if rows:
            insert(transaction, table, rows)
        transaction.commit()
    finally:
        transaction.rollback()


def read(pieces, column_ids=(1, 2)):
    return [
        row
        for piece in pieces
        for row in zip(*(column.to_pylist() for column in piece.read(column_ids)), strict=True)
    ]


def content(store, table):
    rows = read(begin(store).snapshot.pieces(table))
    assert len(rows) == len(dict(rows))
    return dict(rows)


def numbered(start, stop):
    return {key: f"note {key}" for key in range(start, stop)}


def files(store):
    return sorted(path.name for path in store.folder.place.path.iterdir())
