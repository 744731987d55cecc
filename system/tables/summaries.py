"""The views that list relations by name: `pg_tables` and its kin."""

from ...catalog.objects import Index, Relation, Sequence, Table
from ...catalog.privileges import lettered
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import Inventory
from ..members import RelationKind, relation_kind
from ..rows import SystemRows, from_catalog, from_session, rows


def _of_kind(db: Inventory, kind: RelationKind) -> list[Relation]:
    return [each for each in db.relations if relation_kind(each) is kind]


@from_catalog("pg_tables")
def tables(db: Inventory) -> SystemRows:
    return rows(
        [*_of_kind(db, RelationKind.TABLE), *_of_kind(db, RelationKind.PARTITIONED)],
        schemaname=db.schema_name,
        tablename=lambda it: it.name,
        tableowner=lambda it: db.name(it.owner_oid),
        hasindexes=lambda it: it.oid in db.indexed,
        hasrules=False,
        hastriggers=lambda it: (
            it.oid in db.in_foreign_keys or (isinstance(it, Table) and bool(it.triggers))
        ),
        rowsecurity=lambda it: isinstance(it, Table) and it.row_security,
    )


@from_session("pg_views")
def views(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        _of_kind(db, RelationKind.VIEW),
        schemaname=db.schema_name,
        viewname=lambda it: it.name,
        viewowner=lambda it: db.name(it.owner_oid),
        definition=lambda it: Definitions(context).query(it.oid),
    )


@from_session("pg_matviews")
def materialized_views(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        (each for each in db.all_of(Table) if each.query),
        schemaname=db.schema_name,
        matviewname=lambda it: it.name,
        matviewowner=lambda it: db.name(it.owner_oid),
        hasindexes=lambda it: it.oid in db.indexed,
        ispopulated=lambda it: it.populated,
        definition=lambda it: Definitions(context).query(it.oid),
    )


@from_session("pg_indexes")
def indexes(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        db.all_of(Index),
        schemaname=db.schema_name,
        tablename=lambda it: db.name(it.table_oid),
        indexname=lambda it: it.name,
        indexdef=Definitions(context).index,
    )


@from_session("pg_sequences")
def sequences(db: Inventory, context: SystemContext) -> SystemRows:
    def last_value(sequence: Sequence) -> int | None:
        value, is_called = context.transaction.sequences.state(sequence)
        may_see = context.authority.held(sequence) & lettered("rU")
        return value if is_called and may_see else None

    return rows(
        db.all_of(Sequence),
        schemaname=db.schema_name,
        sequencename=lambda it: it.name,
        sequenceowner=lambda it: db.name(it.owner_oid),
        data_type=lambda it: it.type.oid,
        start_value=lambda it: it.start,
        min_value=lambda it: it.minimum,
        max_value=lambda it: it.maximum,
        increment_by=lambda it: it.increment,
        cycle=lambda it: it.cycle,
        cache_size=lambda it: it.cache,
        last_value=last_value,
    )
