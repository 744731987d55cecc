"""Parents, children and partitions."""

from ...catalog.inheritance import children_of
from ...catalog.objects import Attribute, Index, IndexColumn, Partitioning, Strategy, Table
from .. import type_facts
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, rows, vector
from .operator_classes import class_oid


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

    def keys(table: Table, how: Partitioning) -> list[Attribute]:
        return [db.key_column(0, IndexColumn(each), table) for each in how.keys]

    return rows(
        ((each, each.partitioning) for each in db.all_of(Table) if each.partitioning),
        partrelid=lambda it: it[0].oid,
        partstrat=lambda it: it[1].strategy,
        partnatts=lambda it: len(it[1].keys),
        partdefid=lambda it: default(it[0]),
        partattrs=lambda it: vector(key if isinstance(key, int) else 0 for key in it[1].keys),
        partclass=lambda it: vector(
            class_oid("hash" if it[1].strategy is Strategy.HASH else "btree", None, key.type)
            for key in keys(*it)
        ),
        partcollation=lambda it: vector(
            type_facts.collation(key.type, key.collation) for key in keys(*it)
        ),
    )
