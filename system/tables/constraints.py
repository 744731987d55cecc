"""Constraints, as `pg_constraint` and the standard's views show them."""

from collections.abc import Sequence

from ...catalog.objects import (
    WHOLE_ROW,
    Attribute,
    Check,
    Domain,
    ForeignKey,
    Index,
    Key,
    Relation,
    Table,
)
from ..context import SystemContext
from ..definitions import Definitions, NodeTree, action_text
from ..inventory import Inventory
from ..members import PG_TYPE_OID, ConstraintKind, TableConstraint
from ..rows import SystemRows, array, from_catalog, from_relations, from_session, rows
from .standard import yes_or_no

_KEYS = (ConstraintKind.PRIMARY_KEY, ConstraintKind.UNIQUE, ConstraintKind.FOREIGN_KEY)


@from_relations("pg_constraint")
def constraints(db: Inventory, relations: Sequence[Relation]) -> SystemRows:
    tables = [each for each in relations if isinstance(each, Table)]
    # Rows come by relation, and the domains' come with those of `pg_type`.
    domains = db.all_of(Domain) if any(each.oid == PG_TYPE_OID for each in relations) else []
    holders = [*tables, *(each.as_table for each in domains)]
    domain_oids = {each.oid for each in domains}
    return rows(
        (it for each in holders for it in db.constraints_of(each)),
        oid=lambda it: it.oid,
        conname=lambda it: it.name,
        connamespace=lambda it: it.table.parent_oid,
        contype=lambda it: it.kind,
        condeferrable=lambda it: _timing(it, db).deferrable,
        condeferred=lambda it: _timing(it, db).initially_deferred,
        conenforced=lambda it: it.enforced,
        convalidated=lambda it: it.valid,
        conrelid=lambda it: 0 if it.table.oid in domain_oids else it.table.oid,
        contypid=lambda it: it.table.oid if it.table.oid in domain_oids else 0,
        conindid=lambda it: _index_oid(it, db),
        confrelid=lambda it: it.foreign_key.target_oid if it.foreign_key else 0,
        confupdtype=lambda it: it.foreign_key.on_update if it.foreign_key else " ",
        confdeltype=lambda it: it.foreign_key.on_delete if it.foreign_key else " ",
        confmatchtype=lambda it: "sf"[it.foreign_key.match_full] if it.foreign_key else " ",
        conislocal=lambda it: not _origins(it, db) or (not it.table.is_partition and _is_local(it)),
        coninhcount=lambda it: len(_origins(it, db)),
        conparentid=lambda it: next(iter(_origins(it, db)), 0) if it.kind in _KEYS else 0,
        connoinherit=lambda it: not (_is_inheritable(it) or _spans_partitions(it, db)),
        conkey=lambda it: None if it.table.oid in domain_oids else array(it.columns),
        confkey=lambda it: it.foreign_key and array(it.foreign_key.target_columns),
        confdelsetcols=lambda it: it.foreign_key and array(it.foreign_key.on_delete_columns),
        conbin=lambda it: (
            NodeTree.CHECK.of(it.table.oid, it.oid) if it.kind is ConstraintKind.CHECK else None
        ),
    )


def _timing(constraint: TableConstraint, db: Inventory) -> TableConstraint | Index:
    """What says whether it can be deferred."""
    key = constraint.definition
    return db.require(key.index_oid, Index) if isinstance(key, Key) else constraint


def _is_local(constraint: TableConstraint) -> bool:
    own = constraint.definition
    return (
        own.not_null_local if isinstance(own, Attribute) else isinstance(own, Check) and own.local
    )


def _is_inheritable(constraint: TableConstraint) -> bool:
    own = constraint.definition
    return (
        own.not_null_inheritable
        if isinstance(own, Attribute)
        else isinstance(own, Check) and own.inheritable
    )


def _spans_partitions(constraint: TableConstraint, db: Inventory) -> bool:
    is_whole = constraint.foreign_key and constraint.table.partitioning
    return constraint.kind in _KEYS and bool(is_whole or _origins(constraint, db))


def _origins(constraint: TableConstraint, db: Inventory) -> list[int]:
    """The OIDs of the parents' constraints that it is a copy of."""
    table, own = constraint.table, constraint.definition

    def is_origin(other: TableConstraint) -> bool:
        if isinstance(own, Key) and isinstance(other.definition, Key):
            return db.require(own.index_oid, Index).parent_index == other.definition.index_oid
        is_handed_down = _is_inheritable(other) or (table.is_partition and other.kind in _KEYS)
        return is_handed_down and (other.kind, other.definition.name) == (constraint.kind, own.name)

    return [it.oid for each in db.parents(table) for it in db.constraints_of(each) if is_origin(it)]


def _index_oid(constraint: TableConstraint, db: Inventory) -> int:
    match constraint.definition:
        case Key(index_oid=oid):
            return oid
        case ForeignKey() as key:
            return db.referenced_index(key)
        case _:
            return 0


@from_catalog("table_constraints")
def table_constraints(db: Inventory) -> SystemRows:
    return (
        rows(
            db.constraints,
            constraint_type=lambda it: (
                it.kind.name.replace("_", " ") if it.kind in _KEYS else "CHECK"
            ),
            is_deferrable=lambda it: yes_or_no(_timing(it, db).deferrable),
            initially_deferred=lambda it: yes_or_no(_timing(it, db).initially_deferred),
            enforced=lambda it: yes_or_no(it.enforced),
            nulls_distinct=_nulls_distinct,
        )
        .naming("constraint", db, lambda it: it)
        .naming("table", db, lambda it: it.table)
    )


def _nulls_distinct(constraint: TableConstraint) -> str | None:
    key = constraint.definition
    return yes_or_no(key.nulls_distinct) if isinstance(key, Key) and not key.primary else None


@from_catalog("key_column_usage")
def key_column_usage(db: Inventory) -> SystemRows:
    keys = (each for each in db.constraints if each.kind in _KEYS)
    return (
        rows(
            ((key, place) for key in keys for place in range(len(key.columns))),
            column_name=lambda it: it[0].table.column(it[0].columns[it[1]]).name,
            ordinal_position=lambda it: it[1] + 1,
            position_in_unique_constraint=lambda it: _place_in_target(it[0].foreign_key, it[1], db),
        )
        .naming("constraint", db, lambda it: it[0])
        .naming("table", db, lambda it: it[0].table)
    )


def _place_in_target(key: ForeignKey | None, place: int, db: Inventory) -> int | None:
    index = key and db.get(db.referenced_index(key), Index)
    if key is None or index is None:
        return None
    return [each.column for each in index.columns].index(key.target_columns[place]) + 1


@from_catalog("referential_constraints")
def referential_constraints(db: Inventory) -> SystemRows:
    def target(constraint: TableConstraint) -> Key | None:
        return db.keys_by_index.get(_index_oid(constraint, db))

    return rows(
        (each for each in db.constraints if each.foreign_key),
        unique_constraint_catalog=lambda it: target(it) and db.database.name,
        unique_constraint_schema=lambda it: target(it) and db.schema_name(_used_table(it, db)),
        unique_constraint_name=lambda it: (key := target(it)) and key.name,
        match_option=lambda it: "FULL" if it.foreign_key and it.foreign_key.match_full else "NONE",
        update_rule=lambda it: it.foreign_key and action_text(it.foreign_key.on_update),
        delete_rule=lambda it: it.foreign_key and action_text(it.foreign_key.on_delete),
    ).naming("constraint", db, lambda it: it)


def _used_table(constraint: TableConstraint, db: Inventory) -> Table:
    key = constraint.foreign_key
    return db.require(key.target_oid, Table) if key else constraint.table


@from_catalog("constraint_table_usage")
def constraint_table_usage(db: Inventory) -> SystemRows:
    return (
        rows(
            (each for each in db.constraints if each.kind in _KEYS),
        )
        .naming("constraint", db, lambda it: it)
        .naming("table", db, lambda it: _used_table(it, db))
    )


@from_catalog("constraint_column_usage")
def constraint_column_usage(db: Inventory) -> SystemRows:
    return (
        rows(
            (
                (each, id)
                for each in db.constraints
                for id in (each.foreign_key.target_columns if each.foreign_key else each.columns)
                if id != WHOLE_ROW
            ),
            column_name=lambda it: _used_table(it[0], db).column(it[1]).name,
        )
        .naming("constraint", db, lambda it: it[0])
        .naming("table", db, lambda it: _used_table(it[0], db))
    )


@from_session("check_constraints")
def check_constraints(db: Inventory, context: SystemContext) -> SystemRows:
    every = (*db.constraints, *db.domain_constraints)
    return rows(
        (each for each in every if isinstance(each.definition, Check | Attribute)),
        check_clause=Definitions(context).condition,
    ).naming("constraint", db, lambda it: it)
