"""Tables that a query fills: CREATE TABLE AS, SELECT INTO and materialized views."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from .....catalog.checks import require
from .....catalog.objects import StoredSql, Table
from .....catalog.privileges import Privilege
from .....planner.parse import syntax as s
from .....planner.plan.operators import Plan
from .....planner.validate import bind_query, insert_from, read_query
from .....values.collators import version_of
from .....values.errors import SqlError, SqlState, unsupported
from ....transactions.context import TransactionContext
from ...authorization import authorize
from ...context import QueryContext
from ...views.creating import create_incremental
from ..attributes import result_attributes
from ..lookup import own_relation
from ..naming import is_free, schema_for
from .create import new_table

_SAFE_PATH = "pg_catalog, pg_temp"

Fill: TypeAlias = Callable[[Table, Plan, QueryContext], int]
"""Inserts the rows of a plan, and counts them. EXPLAIN ANALYZE has one that also watches."""


def fill(table: Table, source: Plan, context: QueryContext) -> int:
    plan = insert_from(table, table.columns, source, context.catalog, context, is_in_domains=True)
    return sum(batch.num_rows for batch in context.run(context.optimize(plan).plan))


def create_table_as(command: s.CreateTableAs, context: QueryContext, fill: Fill = fill) -> str:
    tag = "CREATE MATERIALIZED VIEW" if command.materialized else "CREATE TABLE AS"
    query, context = _query(command, context)
    stored = _definition(command, context)
    validated = context.validate(query)
    schema = schema_for(command.name, context, temporary=command.temporary)
    if not is_free(schema.oid, command.name.last, context, if_not_exists=command.if_not_exists):
        return tag
    columns = result_attributes(validated.columns or (), command.columns, context.catalog)
    table = new_table(command, schema, columns, context)
    table = replace(table, query=stored, populated=command.with_data or not stored)
    if command.incremental:
        _require_data(command)
        authorize(validated.accesses, context)
        create_incremental(table, dict(command.fixed_settings), context)
        return tag
    context.transaction.put(table)
    if command.with_data:
        authorize(validated.accesses, context)
        rows = _populate(table, context, fill) if stored else fill(table, validated.plan, context)
        return f"SELECT {rows}"
    return "SELECT 0" if isinstance(command.query, s.Execute) else tag


def refresh(command: s.RefreshMaterializedView, context: QueryContext, fill: Fill = fill) -> str:
    """Readers keep their snapshots and never wait, so every refresh is a concurrent one."""
    view = own_relation(command.name, context)
    require(view, context, Privilege.MAINTAIN)
    if not isinstance(view, Table) or view.query is None:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, f'"{view.name}" is not a materialized view')
    if view.is_incremental:
        _require_data(command)
        versions = tuple((locale, version_of(locale)) for locale, _ in view.locale_versions)
        if versions != view.locale_versions:
            context.transaction.put(view := replace(view, locale_versions=versions))
        context.transaction.truncate(view)  # That has it computed anew.
        return "REFRESH MATERIALIZED VIEW"
    if command.concurrently:
        _check_concurrently(view, context)
    if view.populated != command.with_data:
        view = replace(view, populated=command.with_data)
        context.transaction.put(view)
    context.transaction.truncate(view)
    if command.with_data:
        _populate(view, context, fill)
    return "REFRESH MATERIALIZED VIEW"


def _populate(view: Table, context: QueryContext, fill: Fill) -> int:
    """As its owner, and so that the caller's search path cannot steer the functions it calls."""
    assert view.query
    with context.session.acting_as(view.owner_oid, search_path=_SAFE_PATH):
        inner = context.with_search_path(_SAFE_PATH)
        validated = read_query(view.query, inner.catalog, inner)
        authorize(validated.accesses, inner)
        return fill(view, validated.plan, inner)


def _require_data(command: s.CreateTableAs | s.RefreshMaterializedView) -> None:
    if not command.with_data:
        raise unsupported("an incremental materialized view WITH NO DATA")


def _query(command: s.CreateTableAs, context: QueryContext) -> tuple[s.Query, QueryContext]:
    if isinstance(command.query, s.Spelled):
        return command.query.node, context
    prepared, bound = context.bind(command.query)
    if not isinstance(prepared, s.Query):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, "prepared statement is not a SELECT")
    return prepared, bound


def _definition(command: s.CreateTableAs, context: TransactionContext) -> StoredSql | None:
    """What a materialized view keeps of its query."""
    if not (command.materialized and isinstance(command.query, s.Spelled)):
        return None
    return bind_query(command.query, context.catalog, context).stored


def _check_concurrently(view: Table, context: TransactionContext) -> None:
    if not view.populated:
        message = "CONCURRENTLY cannot be used when the materialized view is not populated"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if not any(each.unique and each.plain_columns for each in context.catalog.indexes(view.oid)):
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            f'cannot refresh materialized view "{view.name}" concurrently',
            hint="Create a unique index with no WHERE clause on one or more columns of it.",
        )
