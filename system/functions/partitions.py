"""The functions that describe partitioned tables."""

from collections.abc import Iterator

from ...catalog.inheritance import children_of
from ...catalog.objects import Index, Table
from ...values.functions.declare import set_returning
from ...values.types import BOOL, INT4, OID, RECORD, REGCLASS, TEXT, Field
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import Inventory, inventory_of
from ..partition_constraints import partition_constraint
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


@catalog_function("pg_get_partition_constraintdef", (OID,), TEXT)
def constraint(context: SystemContext, oid: int) -> str | None:
    table = inventory_of(context).get(oid, Table)
    return table and partition_constraint(table, context)


@catalog_function(
    "pg_partition_ancestors",
    (REGCLASS,),
    REGCLASS,
    set_returning,
    columns=(Field("relid", REGCLASS),),
)
def ancestors(context: SystemContext, oid: int) -> list[int]:
    db = inventory_of(context)
    if parent := _parent(db, oid):
        return [oid, *ancestors(context, parent)]
    return [] if _is_leaf(db, oid) else [oid]


@catalog_function("pg_partition_root", (REGCLASS,), REGCLASS)
def root(context: SystemContext, oid: int) -> int | None:
    return next(reversed(ancestors(context, oid)), None)


@catalog_function("pg_partition_tree", (REGCLASS,), RECORD, set_returning, columns=_TREE_COLUMNS)
def tree(context: SystemContext, oid: int) -> Iterator[tuple[int, int | None, bool, int]]:
    db = inventory_of(context)
    pending = [(oid, 0)] if ancestors(context, oid) else []
    for member, level in pending:
        yield member, _parent(db, member) or None, _is_leaf(db, member), level
        table = db.get(member, Table)
        parts = children_of(table, db.reader) if table else db.index_parts.get(member, ())
        pending += ((each.oid, level + 1) for each in parts)


def _parent(db: Inventory, oid: int) -> int:
    """That of a partition or of its index, or else 0."""
    if index := db.get(oid, Index):
        return index.parent_index
    return table.parents[0] if (table := db.get(oid, Table)) and table.is_partition else 0


def _is_leaf(db: Inventory, oid: int) -> bool:
    index = db.get(oid, Index)
    return not ((table := db.get(index.table_oid if index else oid, Table)) and table.partitioning)
