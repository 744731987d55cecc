"""Checking SQL that the catalog will keep, and tying its names to ids."""

from collections.abc import Callable
from dataclasses import replace

from ....catalog.objects import WHOLE_ROW, Attribute, BoundName, NameKind, StoredSql, Table
from ....catalog.reader import CatalogReader
from ....values.environment import Environment
from ....values.errors import SqlError, SqlState
from ....values.volatility import Volatility
from ...parse import syntax as s
from ...plan.expressions import Column, Expr, Ref
from ...plan.properties import volatility
from ..context import Context, Findings
from ..dispatch import validate_expression, validate_rows
from ..names.clauses import Clause
from ..names.namespaces import RowNamespace, ScopeField, whole_of
from ..names.scopes import CatalogScope
from ..results import BoundExpression, BoundQuery
from ..types.coercion import as_boolean, assign, resolved
from ..types.overloads import is_polymorphic
from .names import RecordingResolver
from .reading import row_scope


def bind_query(
    source: s.Spelled[s.Query], catalog: CatalogReader, environment: Environment
) -> BoundQuery:
    """The query of a view or a materialized view."""
    resolver = RecordingResolver(catalog)
    context = Context(resolver, environment, findings=Findings(will_run=False))
    ctes = source.node.with_.ctes if source.node.with_ else ()
    if not all(isinstance(each.query, s.Query) for each in ctes):
        message = "views must not contain data-modifying statements in WITH"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    rows = validate_rows(source.node, CatalogScope(context))
    columns = rows.describe(rows.plan(context))
    return BoundQuery(resolver.stored(source.text), columns)


def bind_default(
    source: s.Spelled[s.Expression],
    column: Attribute,
    catalog: CatalogReader,
    environment: Environment,
) -> BoundExpression:
    def typed(value: Expr, context: Context) -> Expr:
        if is_polymorphic(column.type):
            return value
        return assign(value, column.type, column.name, context, "default expression")

    return _bind(source, None, Clause.DEFAULT, typed, catalog, environment)


def bind_generated(
    source: s.Spelled[s.Expression],
    column: Attribute,
    table: Table,
    catalog: CatalogReader,
    environment: Environment,
) -> BoundExpression:
    def typed(value: Expr, context: Context) -> Expr:
        value = assign(value, column.type, column.name, context, "generation expression")
        return _immutable(value, "generation expression is not immutable")

    bound = _bind(source, table, Clause.GENERATED, typed, catalog, environment)
    if WHOLE_ROW in bound.columns:
        message = "cannot use whole-row variable in column generation expression"
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message, source.node.position)
    for each in table.columns:
        if each.id in bound.columns and (each.generated or each.id == column.id):
            raise SqlError(
                SqlState.INVALID_OBJECT_DEFINITION,
                f'cannot use generated column "{each.name}" in column generation expression',
                source.node.position,
                detail="A generated column cannot reference another generated column.",
            )
    return bound


def bind_check(
    source: s.Spelled[s.Expression], table: Table, catalog: CatalogReader, environment: Environment
) -> BoundExpression:
    def typed(value: Expr, context: Context) -> Expr:
        return as_boolean(value, "CHECK", context)

    return _bind(source, table, Clause.CHECK, typed, catalog, environment)


def bind_policy(
    source: s.Spelled[s.Expression], table: Table, catalog: CatalogReader, environment: Environment
) -> StoredSql:
    def typed(value: Expr, context: Context) -> Expr:
        return as_boolean(value, "POLICY", context)

    stored = _bind(source, table, Clause.POLICY, typed, catalog, environment).stored
    own_name = BoundName(NameKind.RELATION, ("", table.name), table.oid)
    return replace(stored, names=(*stored.names, own_name))


def bind_index_expression(
    source: s.Spelled[s.Expression],
    table: Table,
    catalog: CatalogReader,
    environment: Environment,
    *,
    predicate: bool = False,
) -> BoundExpression:
    clause = Clause.INDEX_PREDICATE if predicate else Clause.INDEX

    def typed(value: Expr, context: Context) -> Expr:
        value = as_boolean(value, "WHERE", context) if predicate else resolved(value, context)
        return _immutable(value, f"functions in {clause.value} must be marked IMMUTABLE")

    return _bind(source, table, clause, typed, catalog, environment)


def _bind(
    source: s.Spelled[s.Expression],
    table: Table | None,
    clause: Clause,
    typed: Callable[[Expr, Context], Expr],
    catalog: CatalogReader,
    environment: Environment,
) -> BoundExpression:
    resolver = RecordingResolver(catalog)
    context = Context(resolver, environment, findings=Findings(will_run=False))
    attributes = table.columns if table else ()
    if table:
        resolver.note_relation((), table.oid, attributes)
    fields = {
        a.id: ScopeField(a.name, Ref(Column.new(a.name, a.type, None, a.collation)))
        for a in attributes
    }
    whole = table and whole_of(table, (it.expression for it in fields.values()))
    row = table and RowNamespace(table.name, list(fields.values()), table, whole=whole)
    value = typed(validate_expression(source.node, row_scope(row, clause, context)), context)
    used = tuple(id for id, each in fields.items() if each.used)
    used += (WHOLE_ROW,) if whole and any(each.used for each in whole.fields) else ()
    if table:
        resolver.note_columns(table.oid, used)
    return BoundExpression(resolver.stored(source.text), value.type, used)


def _immutable(value: Expr, message: str) -> Expr:
    if volatility(value) is not Volatility.IMMUTABLE:
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    return value
