"""The functions that describe partitioned tables."""

from collections.abc import Iterator

from ...catalog.inheritance import children_of
from ...catalog.objects import Table
from ...values.functions.declare import set_returning
from ...values.types import BOOL, INT4, OID, RECORD, REGCLASS, TEXT, Field
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import inventory_of
from .declare import catalog_function

_TREE_COLUMNS = (
    Field("relid", REGCLASS),
    Field("parentrelid", REGCLASS),
    Field("isleaf", BOOL),
    Field("level", INT4),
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
