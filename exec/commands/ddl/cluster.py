"""CLUSTER: storing a table's rows in the order of an index, so that scans skip most of them."""

from collections.abc import Iterator
from dataclasses import replace

from ....catalog.objects import ROW_ID, CatalogObject, Index, IndexColumn, Schema, Table
from ....planner.parse import syntax as s
from ....planner.plan.expressions import Expr, Ref, SortKey
from ....planner.plan.operators import Scan, Sort
from ....planner.validate import scan_table
from ....storage.arrays import from_integers
from ....storage.segment import Columns
from ....values.errors import SqlError, SqlState, unsupported
from ...transactions.context import TransactionContext
from ..context import QueryContext
from .lookup import find_relation
from .vacuum import may_maintain


def cluster(command: s.Cluster, context: QueryContext) -> str:
    if other := next((each for each in command.options if each.name != "verbose"), None):
        message = f'unrecognized CLUSTER option "{other.name}"'
        raise SqlError(SqlState.SYNTAX_ERROR, message, other.position)
    if command.table is None:
        context.forbid_transaction_block("CLUSTER")
        for table, index in list(_clustered_tables(context)):
            _sort(table, index, context)
        return "CLUSTER"
    table = find_relation(command.table, context)
    if not isinstance(table, Table):
        message = f'"{table.name}" is not a table or materialized view'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if not may_maintain(table, context):
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, f"permission denied for table {table.name}")
    if command.index:
        choose_order(table, command.index, context)
    index = _chosen_index(table, context)
    if index is None:
        message = f'there is no previously clustered index for table "{table.name}"'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    _sort(table, index, context)
    return "CLUSTER"


def choose_order(table: CatalogObject, name: str | None, context: TransactionContext) -> None:
    """Note the index that CLUSTER uses if it is given none."""
    indexes = context.catalog.indexes(table.oid)
    chosen = next((each for each in indexes if each.name == name), None)
    if name and not chosen:
        message = f'index "{name}" for table "{table.name}" does not exist'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    if chosen and (chosen.predicate or chosen.method not in ("btree", "gist")):
        kind = "partial" if chosen.predicate else chosen.method
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, f'cannot cluster on {kind} index "{name}"')
    for each in indexes:
        if each.clustered != (each is chosen):
            context.transaction.put(replace(each, clustered=each is chosen))


def _chosen_index(table: Table, context: TransactionContext) -> Index | None:
    return next((each for each in context.catalog.indexes(table.oid) if each.clustered), None)


def _clustered_tables(context: QueryContext) -> Iterator[tuple[Table, Index]]:
    catalog = context.catalog.catalog
    schemas = catalog.children(context.session.database.oid)
    for schema in (it for it in schemas if isinstance(it, Schema) and not it.temporary):
        for table in (it for it in catalog.children(schema.oid) if isinstance(it, Table)):
            if (index := _chosen_index(table, context)) and may_maintain(table, context):
                yield table, index


def _sort(table: Table, index: Index, context: QueryContext) -> None:
    transaction = context.transaction
    if index.method != "btree":
        raise unsupported(f"CLUSTER on a {index.method} index")
    for child in context.catalog.dependents(table.oid) if table.partitioning else ():
        for part in context.catalog.indexes(child.oid):
            if isinstance(child, Table) and part.parent_index == index.oid:
                _sort(child, part, context)
    transaction.changes.deferral.require_settled(table, "CLUSTER")
    transaction.put(table)  # This locks it, and makes sure that the snapshot has its latest rows.
    if not table.populated:
        return
    scan = scan_table(table)
    keys = [SortKey(_value(it, scan), it.descending, it.nulls_first) for it in index.columns]
    batches = context.run(context.optimize(Sort(scan, tuple(keys))).plan)

    def renumbered() -> Iterator[Columns]:
        """With ids in order, a row is found by its id without an index."""
        for batch in batches:
            ids = from_integers(transaction.store.new_row_ids(batch.num_rows))
            yield {**{id: batch[at] for at, id in enumerate(scan.attribute_ids)}, ROW_ID: ids}

    transaction.rewrite(table, renumbered())


def _value(part: IndexColumn, scan: Scan) -> Expr:
    if not isinstance(part.column, int):
        raise unsupported("CLUSTER on an index of expressions")
    return Ref(scan.columns[scan.attribute_ids.index(part.column)])
