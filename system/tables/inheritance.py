"""Parents, children and partitions."""

from ...catalog.inheritance import children_of
from ...catalog.objects import Index, Table
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, rows, vector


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
