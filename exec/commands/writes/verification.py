"""Checking the rows that a table has already against a new constraint."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....catalog.objects import ROW_ID_ATTRIBUTE, Attribute, ForeignKey, Index, Table
from ....storage.arrays import CHUNK_ROWS
from ....storage.table_data import TableData
from ...transactions.context import TransactionContext
from .batch import Batch
from .constraints import Reference, Unique
from .expressions import index_definition
from .foreign_keys import refuse_orphans, with_parent
from .violations import Violations


def verify_index(index: Index, context: TransactionContext) -> None:
    """Raise 23505 if the index is unique and two rows share a key."""
    if not index.unique:
        return
    snapshot = context.transaction.snapshot
    table = snapshot.catalog.require(index.table_oid, Table)
    unique = Unique(table, index, index_definition(index, table, context.catalog))
    data = snapshot.data(table.oid)
    for batch in _batches(data, unique.definition.attributes, context):
        keys = batch.keys(unique.definition)
        # Repeats are looked for first, since each would be found as often as there are others.
        repeated = keys.repeated()
        if not len(repeated):
            counts = np.bincount(data.find(unique.definition, keys).wanted)
            repeated = (counts > 1).nonzero()[0]
        if len(repeated):
            raise Violations(context).not_unique(unique, keys, int(repeated[0]))


def verify_foreign_key(table: Table, key: ForeignKey, context: TransactionContext) -> None:
    """Raise 23503 if a row has no parent."""
    snapshot = context.transaction.snapshot
    reference = Reference.of(key, table, context.catalog)
    for batch in _batches(snapshot.data(table.oid), reference.child_key.attributes, context):
        keys = batch.keys(reference.child_key)
        orphans = keys.rows[~with_parent(reference, keys, lambda it: snapshot.data(it.oid))]
        refuse_orphans(reference, batch, orphans, Violations(context))


def _batches(
    data: TableData, attributes: Sequence[Attribute], context: TransactionContext
) -> Iterator[Batch]:
    for part in data.parts:
        columns = {each.id: part.read(each) for each in (ROW_ID_ATTRIBUTE, *attributes)}
        for start in range(0, part.row_count, CHUNK_ROWS):
            context.check_cancelled()
            yield Batch.of({id: each.slice(start, CHUNK_ROWS) for id, each in columns.items()})
