"""The statistics views. A counter that Howdah does not keep for a relation is NULL.

Those of the whole server are 0 instead, as exporters skip a row that has a NULL.
"""

from collections.abc import Callable
from functools import partial

from ...catalog.objects import Attribute, Database, Index, Sequence, Table
from ...catalog.privileges import Privilege
from ...catalog.reader import ColumnStatistics
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.types import FLOAT8, INT8, NUMERIC, Type
from ..builtins import catalog_table
from ..context import SystemContext
from ..inventory import Inventory
from ..rows import Cell, SystemRows, from_catalog, from_session, rows
from .relations import row_count

_GROWS_WITH_TABLE = 0.1
"""Above this share of the rows, PostgreSQL gives the distinct values as minus the share."""


def _counted(db: Inventory) -> list[Table]:
    return [each for each in db.all_of(Table) if not each.is_type]


@from_session("pg_stat_all_tables", "pg_stat_user_tables")
def tables(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        _counted(db),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
        n_live_tup=lambda it: row_count(it, context),
    )


@from_catalog("pg_statio_all_tables", "pg_statio_user_tables")
def table_io(db: Inventory) -> SystemRows:
    return rows(
        _counted(db),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
    )


@from_catalog(
    "pg_stat_all_indexes", "pg_stat_user_indexes", "pg_statio_all_indexes", "pg_statio_user_indexes"
)
def indexes(db: Inventory) -> SystemRows:
    return rows(
        db.all_of(Index),
        relid=lambda it: it.table_oid,
        indexrelid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: db.name(it.table_oid),
        indexrelname=lambda it: it.name,
    )


@from_catalog("pg_statio_all_sequences", "pg_statio_user_sequences")
def sequence_io(db: Inventory) -> SystemRows:
    return rows(
        db.all_of(Sequence),
        relid=lambda it: it.oid,
        schemaname=db.schema_name,
        relname=lambda it: it.name,
    )


@from_session("pg_stat_database")
def databases(db: Inventory, context: SystemContext) -> SystemRows:
    connected = [each.database.oid for each in context.session.activities()]
    monitor = context.session.monitor

    def total(column: str) -> Cell[Database]:
        return lambda it: monitor.counts_of(it.oid).totals[column]

    cells: dict[str, Cell[Database]] = {
        **_zeros("pg_stat_database"),
        **{it.name: total(it.name) for it in _columns("pg_stat_database", INT8)},
        "datid": lambda it: it.oid,
        "datname": lambda it: it.name,
        "numbackends": lambda it: connected.count(it.oid),
        "active_time": lambda it: monitor.counts_of(it.oid).active_milliseconds,
        "stats_reset": monitor.start_time,
    }
    return rows(db.databases, **cells)


@from_catalog("pg_stat_database_conflicts")
def recovery_conflicts(db: Inventory) -> SystemRows:
    zeros = _zeros("pg_stat_database_conflicts")
    return rows(db.databases, datid=lambda it: it.oid, datname=lambda it: it.name, **zeros)


def _idle_process(view: str, db: Inventory, context: SystemContext) -> SystemRows:
    """The one row about a background process of PostgreSQL's, whose work nothing does here."""
    return rows([view], stats_reset=context.session.monitor.start_time, **_zeros(view))


for _view in ("pg_stat_archiver", "pg_stat_bgwriter", "pg_stat_checkpointer", "pg_stat_wal"):
    from_session(_view)(partial(_idle_process, _view))


def _columns(view: str, *types: Type) -> list[Attribute]:
    return [each for each in catalog_table(view).columns if each.type.is_a(*types)]


def _zeros(view: str) -> dict[str, Callable[[object], Datum]]:
    def zero(type: Type) -> Callable[[object], Datum]:
        return lambda _: codec(type).parse("0")

    return {each.name: zero(each.type) for each in _columns(view, INT8, FLOAT8, NUMERIC)}


@from_session("pg_stats")
def columns(db: Inventory, context: SystemContext) -> SystemRows:
    def known(table: Table, column: Attribute) -> ColumnStatistics:
        return context.catalog.statistics(table.oid).columns[column.id]

    def distinct(table: Table, column: Attribute) -> float:
        count = known(table, column).distinct_count
        share = min(count / row_count(table, context), 1.0)
        return -share if share > _GROWS_WITH_TABLE else float(count)

    def may_read(table: Table, column: Attribute) -> bool:
        return context.authority.allows_columns(table, Privilege.SELECT, [column.id])

    unguarded = (each for each in db.all_of(Table) if context.authority.policies(each) is None)
    filled = (each for each in unguarded if row_count(each, context))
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
