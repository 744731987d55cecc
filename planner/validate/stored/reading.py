"""A table's own expressions (defaults, checks, generated columns, index keys) over a given row."""

from collections.abc import Sequence
from dataclasses import replace

from ....catalog.domains import effective_default
from ....catalog.inheritance import with_shared_identity
from ....catalog.objects import Attribute, StoredSql, Table
from ....values.errors import SqlError
from ....values.functions import builtin
from ....values.types import Type
from ...plan.expressions import Call, Expr, Ref
from ...plan.tree import bottom_up
from ..building import null
from ..collation import declared
from ..context import Context
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.namespaces import RowNamespace, ScopeField, TableNamespace, whole_of
from ..names.scopes import CatalogScope, ClauseScope, SelectScope
from ..types.coercion import coerce, resolved
from .names import PinnedResolver, pinned_context, stored_expression


def row_scope(row: RowNamespace | None, clause: Clause, context: Context) -> ClauseScope:
    select = SelectScope(CatalogScope(context))
    return select.clause(clause, [select.add(row)] if row else [])


def expression_over(
    stored: StoredSql,
    table: Table,
    values: Sequence[Expr],
    type: Type | None,
    outer: Context,
    clause: Clause = Clause.CHECK,
) -> Expr:
    """`stored` for the row that has `values`, one per column of `table`; none for a default."""
    context = pinned_context(stored, outer)
    context = replace(context, role_oid=outer.role_oid, open_views=outer.open_views)
    assert isinstance(context.resolver, PinnedResolver)
    by_id = {it.id: _as_column(value, it) for it, value in zip(table.columns, values, strict=False)}
    fields = [
        ScopeField(each.name, by_id[each.id])
        for each in context.resolver.own_attributes(table.columns)
        if each.id in by_id
    ]
    whole = whole_of(table, by_id.values())
    row = RowNamespace(context.resolver.own_name(table), fields, table, whole=whole)
    try:
        value = validate_expression(stored_expression(stored), row_scope(row, clause, context))
        return coerce(value, type, context) if type else resolved(value, context)
    except SqlError as error:
        error.position = None  # It points into the stored text, and not into the statement's.
        raise


def define_virtual(rows: TableNamespace, context: Context) -> None:
    """Read through a parent, a virtual column is what the parent says it is."""
    for each in rows.redefined():
        assert each.generated and isinstance(rows.relation, Table)
        row = rows.current_row()
        rows.virtual[each.id] = expression_over(
            each.generated, rows.relation, row, each.type, context
        )


def _as_column(value: Expr, attribute: Attribute) -> Expr:
    """A value has the collation of the column that holds it, wherever it came from."""
    if isinstance(value, Ref):
        return Ref(replace(value.column, collation=attribute.collation))
    return declared(value, attribute.collation)


def default_of(attribute: Attribute, table: Table, context: Context) -> Expr:
    attribute = with_shared_identity(attribute, table, context.resolver.catalog)
    if (default := effective_default(attribute, context.resolver.catalog)) is None:
        return null(attribute.type)
    value = expression_over(default, table, (), attribute.type, context)
    return bottom_up(value, Expr, _as_identity) if attribute.identity else value


def _as_identity(expression: Expr) -> Expr:
    """Whoever may insert may draw from an identity column's sequence."""
    is_draw = isinstance(expression, Call) and expression.function.name == "nextval"
    return replace(expression, function=builtin("$nextval")) if is_draw else expression
