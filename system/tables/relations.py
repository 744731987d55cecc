"""Relations and their parts: columns, defaults, indexes, sequences and the rules of views."""

import math
from collections.abc import Iterable
from typing import TypeGuard

from ...catalog.objects import Index, IndexColumn, Relation, Sequence, Table, View
from .. import type_facts
from ..acls import acl_column, acl_items
from ..context import SystemContext
from ..definitions import NodeTree
from ..inventory import Inventory
from ..members import (
    RelationColumn,
    RelationKind,
    index_expressions,
    relation_kind,
    stored_options,
    stored_query,
)
from ..rows import SystemRows, array, from_catalog, from_relations, from_session, rows, vector
from .cluster import ACCESS_METHODS
from .operator_classes import class_oid

_PAGE_BYTES = 8192
_STORED_KINDS = (RelationKind.TABLE, RelationKind.MATERIALIZED_VIEW)


@from_relations("pg_class")
def classes(db: Inventory, relations: Iterable[Relation]) -> SystemRows:
    return rows(
        relations,
        oid=lambda it: it.oid,
        relname=lambda it: it.name,
        relnamespace=lambda it: it.parent_oid,
        reltype=lambda it: db.member_oids.row_type(it) if isinstance(it, Table | View) else 0,
        relowner=lambda it: it.owner_oid,
        relam=_access_method,
        relfilenode=lambda it: 0 if relation_kind(it) is RelationKind.VIEW else it.oid,
        relhasindex=lambda it: it.oid in db.indexed,
        relpersistence=lambda it: "t" if db.catalog.is_temporary(it) else "p",
        relkind=lambda it: "I" if _is_partitioned_index(it, db) else relation_kind(it),
        relhassubclass=lambda it: (
            it.inherited if isinstance(it, Table) else it.oid in db.index_parts
        ),
        relispartition=lambda it: bool(
            it.parent_index if isinstance(it, Index) else isinstance(it, Table) and it.is_partition
        ),
        relpartbound=lambda it: (
            NodeTree.BOUND.of(it.oid) if isinstance(it, Table) and it.is_partition else None
        ),
        relnatts=db.column_count,
        relchecks=lambda it: len(it.checks) if isinstance(it, Table) else 0,
        relhasrules=lambda it: stored_query(it) is not None,
        # PostgreSQL's foreign keys are triggers, and clients look for keys only where this is set.
        relhastriggers=lambda it: (
            it.oid in db.in_foreign_keys or (isinstance(it, Table | View) and bool(it.triggers))
        ),
        relrowsecurity=lambda it: isinstance(it, Table) and it.row_security,
        relforcerowsecurity=lambda it: isinstance(it, Table) and it.forces_row_security,
        relispopulated=lambda it: not isinstance(it, Table) or it.populated,
        relreplident=lambda it: (
            it.replica_identity if isinstance(it, Table) and not it.is_type else "n"
        ),
        relacl=lambda it: acl_column(it, db),
        reloptions=lambda it: array(stored_options(it)),
    )


@from_session("pg_class")
def class_sizes(db: Inventory, context: SystemContext) -> SystemRows:
    size = context.transaction.snapshot.size
    return rows(
        db.relations,
        relpages=lambda it: math.ceil(size(it.oid) / _PAGE_BYTES) if isinstance(it, Table) else 0,
        relfrozenxid=lambda it: context.transaction.id % 2**32 if _is_stored(it) else 0,
        relminmxid=lambda it: int(_is_stored(it)),
        reltuples=lambda it: float(row_count(it, context) if _is_stored(it) else -1),
    )


def _is_partitioned_index(relation: Relation, db: Inventory) -> bool:
    return isinstance(relation, Index) and bool(db.require(relation.table_oid, Table).partitioning)


def _is_stored(relation: object) -> TypeGuard[Table]:
    return isinstance(relation, Table) and relation.source is None


def row_count(table: Table, context: SystemContext) -> int:
    """Counts only stored rows, so that listing the tables opens no file."""
    return context.transaction.snapshot.statistics(table.oid).row_count


def _access_method(relation: Relation) -> int:
    if isinstance(relation, Index):
        return ACCESS_METHODS.get(relation.method, 0)
    return ACCESS_METHODS["heap"] if relation_kind(relation) in _STORED_KINDS else 0


@from_relations("pg_attribute")
def attributes(db: Inventory, relations: Iterable[Relation]) -> SystemRows:
    return rows(
        (column for each in relations for column in db.columns_of(each)),
        attrelid=lambda it: it.relation.oid,
        attname=lambda it: it.attribute.name,
        atttypid=lambda it: 0 if it.dropped else db.declared_type(it.attribute.type).oid,
        attlen=lambda it: it.attribute.type.size,
        attnum=lambda it: it.attribute.id,
        atttypmod=lambda it: db.declared_type(it.attribute.type).modifier,
        attndims=lambda it: int(db.declared_type(it.attribute.type).element is not None),
        attbyval=lambda it: type_facts.by_value(it.attribute.type),
        attalign=lambda it: type_facts.alignment(it.attribute.type),
        attstorage=lambda it: type_facts.storage(it.attribute.type),
        attnotnull=lambda it: it.attribute.refuses_null,
        atthasdef=lambda it: it.expression is not None,
        attidentity=lambda it: it.attribute.identity or "",
        attgenerated=lambda it: "sv"[it.attribute.virtual] if it.attribute.generated else "",
        attisdropped=lambda it: it.dropped,
        attislocal=lambda it: (
            it.attribute.local and not (isinstance(it.relation, Table) and it.relation.is_partition)
        ),
        attinhcount=lambda it: sum(
            of.name == it.attribute.name
            for parent in db.parents(it.relation)
            for of in parent.columns
        ),
        attcollation=lambda it: type_facts.collation(it.attribute.type, it.attribute.collation),
        attacl=lambda it: acl_items(it.attribute.acl, db) if it.attribute.acl else None,
    )


@from_relations("pg_attrdef")
def defaults(db: Inventory, relations: Iterable[Relation]) -> SystemRows:
    columns = (
        RelationColumn(relation, each)
        for relation in relations
        if isinstance(relation, Table | View)
        for each in relation.columns
        if each.default or each.generated
    )
    return rows(
        (each for each in columns if each.expression),
        oid=lambda it: db.member_oids.default(it.relation, it.attribute),
        adrelid=lambda it: it.relation.oid,
        adnum=lambda it: it.attribute.id,
        adbin=lambda it: NodeTree.DEFAULT.of(it.relation.oid, it.attribute.id),
    )


@from_relations("pg_index")
def indexes(db: Inventory, relations: Iterable[Relation]) -> SystemRows:
    return rows(
        (each for each in relations if isinstance(each, Index)),
        indexrelid=lambda it: it.oid,
        indrelid=lambda it: it.table_oid,
        indnatts=db.column_count,
        indnkeyatts=lambda it: len(it.columns),
        indisunique=lambda it: it.unique,
        indnullsnotdistinct=lambda it: not it.nulls_distinct,
        indisprimary=lambda it: it.oid in db.keys_by_index and db.keys_by_index[it.oid].primary,
        indisclustered=lambda it: it.clustered,
        indisreplident=lambda it: it.is_replica_identity,
        indimmediate=lambda it: not it.deferrable,
        indisvalid=db.is_complete,
        indisready=True,
        indislive=True,
        indkey=lambda it: vector(
            key.column if isinstance(key.column, int) else 0
            for key in (*it.columns, *map(IndexColumn, it.include))
        ),
        indcollation=lambda it: vector(
            type_facts.collation(each.attribute.type, each.attribute.collation)
            for each in db.columns_of(it)[: len(it.columns)]
        ),
        indclass=lambda it: vector(
            class_oid(it.method, key.operator_class, column.attribute.type)
            for key, column in zip(it.columns, db.columns_of(it), strict=False)
        ),
        indoption=lambda it: vector(key.descending + 2 * key.nulls_first for key in it.columns),
        indexprs=lambda it: NodeTree.KEYS.of(it.oid) if any(index_expressions(it)) else None,
        indpred=lambda it: it.predicate and NodeTree.PREDICATE.of(it.oid),
    )


@from_catalog("pg_sequence")
def sequences(db: Inventory) -> SystemRows:
    return rows(
        db.all_of(Sequence),
        seqrelid=lambda it: it.oid,
        seqtypid=lambda it: it.type.oid,
        seqstart=lambda it: it.start,
        seqincrement=lambda it: it.increment,
        seqmax=lambda it: it.maximum,
        seqmin=lambda it: it.minimum,
        seqcache=lambda it: it.cache,
        seqcycle=lambda it: it.cycle,
    )


@from_catalog("pg_rewrite")
def view_rules(db: Inventory) -> SystemRows:
    return rows(
        db.with_queries,
        oid=db.member_oids.rule,
        rulename="_RETURN",
        ev_class=lambda it: it.oid,
        ev_type="1",
        ev_enabled="O",
        is_instead=True,
        ev_qual="<>",
        ev_action=lambda it: NodeTree.QUERY.of(it.oid),
    )
