"""The statistics views. A counter that Howdah does not keep is NULL."""

from ...catalog.objects import Attribute, Index, Sequence, Table
from ...catalog.privileges import Privilege
from ...catalog.reader import ColumnStatistics
from ..context import SystemContext
from ..inventory import Inventory
from ..rows import Rows, from_catalog, from_session, rows
from .relations import row_count

_GROWS_WITH_TABLE = 0.1
"""Above this share of the rows, PostgreSQL gives the distinct values as minus the share."""


@from_session("pg_stat_all_tables", "pg_stat_user_tables")
def tables(db: Inventory, context: SystemContext) -> Rows:
    return rows(
        db.all_of(Table),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
        n_live_tup=lambda it: row_count(it, context),
    )


@from_catalog("pg_statio_all_tables", "pg_statio_user_tables")
def table_io(db: Inventory) -> Rows:
    return rows(
        db.all_of(Table),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
    )


@from_catalog(
    "pg_stat_all_indexes", "pg_stat_user_indexes", "pg_statio_all_indexes", "pg_statio_user_indexes"
)
def indexes(db: Inventory) -> Rows:
    return rows(
        db.all_of(Index),
        relid=lambda it: it.table_oid,
        indexrelid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: db.name(it.table_oid),
        indexrelname=lambda it: it.name,
    )


@from_catalog("pg_statio_all_sequences", "pg_statio_user_sequences")
def sequence_io(db: Inventory) -> Rows:
    return rows(
        db.all_of(Sequence),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
    )


@from_session("pg_stat_database")
def databases(db: Inventory, context: SystemContext) -> Rows:
    connected = [each.database.oid for each in context.session.activities()]
    return rows(
        db.databases,
        datid=lambda it: it.oid,
        datname=lambda it: it.name,
        numbackends=lambda it: connected.count(it.oid),
    )


@from_session("pg_stats")
def columns(db: Inventory, context: SystemContext) -> Rows:
    def known(table: Table, column: Attribute) -> ColumnStatistics:
        return context.catalog.statistics(table.oid).columns[column.id]

    def distinct(table: Table, column: Attribute) -> float:
        count = known(table, column).distinct_count
        share = min(count / row_count(table, context), 1.0)
        return -share if share > _GROWS_WITH_TABLE else float(count)

    def may_read(table: Table, column: Attribute) -> bool:
        return context.authority.allows_columns(table, Privilege.SELECT, [column.id])

    filled = (each for each in db.all_of(Table) if row_count(each, context))
    return rows(
        (
            (table, column)
            for table in filled
            for column in table.columns
            if may_read(table, column)
        ),
        schemaname=lambda it: db.schema_name(it[0]),
        tablename=lambda it: it[0].name,
        attname=lambda it: it[1].name,
        inherited=False,
        null_frac=lambda it: known(*it).null_count / row_count(it[0], context),
        n_distinct=lambda it: distinct(*it),
    )
