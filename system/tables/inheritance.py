"""Parents, children and partitions, in their tables and functions."""

from collections.abc import Iterator

from ...catalog.inheritance import children_of
from ...catalog.objects import Index, Table
from ...values.functions.declare import set_returning
from ...values.types import BOOL, INT4, OID, RECORD, REGCLASS, TEXT, Field
from ..context import SystemContext
from ..definitions import Definitions
from ..functions.declare import catalog_function
from ..inventory import Inventory, inventory_of
from ..rows import SystemRows, from_catalog, rows, vector

_TREE_COLUMNS = (
    Field("relid", REGCLASS),
    Field("parentrelid", REGCLASS),
    Field("isleaf", BOOL),
    Field("level", INT4),
)


@from_catalog("pg_inherits")
def links(db: Inventory) -> SystemRows:
    tables = ((it.oid, oid, n) for it in db.all_of(Table) for n, oid in enumerate(it.parents, 1))
    indexes = ((it.oid, it.parent_index, 1) for it in db.all_of(Index) if it.parent_index)
    return rows(
        (*tables, *indexes),
        inhrelid=lambda it: it[0],
        inhparent=lambda it: it[1],
        inhseqno=lambda it: it[2],
    )


@from_catalog("pg_partitioned_table")
def partitioned_tables(db: Inventory) -> SystemRows:
    def default(table: Table) -> int:
        return next((it.oid for it in children_of(table, db.reader) if it.bound is None), 0)

    return rows(
        ((each, each.partitioning) for each in db.all_of(Table) if each.partitioning),
        partrelid=lambda it: it[0].oid,
        partstrat=lambda it: it[1].strategy,
        partnatts=lambda it: len(it[1].keys),
        partdefid=lambda it: default(it[0]),
        partattrs=lambda it: vector(key if isinstance(key, int) else 0 for key in it[1].keys),
    )


@catalog_function("pg_get_partkeydef", (OID,), TEXT)
def partition_key(context: SystemContext, oid: int) -> str | None:
    table = inventory_of(context).get(oid, Table)
    return table and Definitions(context).partition_key(table)


@catalog_function(
    "pg_partition_ancestors",
    (REGCLASS,),
    REGCLASS,
    set_returning,
    columns=(Field("relid", REGCLASS),),
)
def ancestors(context: SystemContext, oid: int) -> list[int]:
    table = inventory_of(context).get(oid, Table)
    if table and table.is_partition:
        return [oid, *ancestors(context, table.parents[0])]
    return [oid] if table and table.partitioning else []


@catalog_function("pg_partition_root", (REGCLASS,), REGCLASS)
def root(context: SystemContext, oid: int) -> int | None:
    return next(reversed(ancestors(context, oid)), None)


@catalog_function("pg_partition_tree", (REGCLASS,), RECORD, set_returning, columns=_TREE_COLUMNS)
def tree(context: SystemContext, oid: int) -> Iterator[tuple[int, int | None, bool, int]]:
    db = inventory_of(context)
    pending = [(db.require(oid, Table), 0)] if ancestors(context, oid) else []
    for table, level in pending:
        yield table.oid, next(iter(table.parents), None), not table.partitioning, level
        pending += ((each, level + 1) for each in children_of(table, db.reader))
