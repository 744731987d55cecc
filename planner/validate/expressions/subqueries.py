"""Subqueries as expressions: scalar, EXISTS, ARRAY, IN, ANY and ALL."""

from ....values.errors import SqlError, SqlState
from ....values.types import BOOL
from ...parse import syntax as s
from ...plan.expressions import Expr, Not, Ref, Subquery, SubqueryKind
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..provenance import written_as
from ..rows import OpenQuery
from ..types.names import array_type
from .operators import compare_rows
from .references import value_list
from .subplans import check_width, subquery_rows


@expression(s.ScalarQuery)
def scalar(node: s.ScalarQuery, scope: ClauseScope) -> Expr:
    rows = _one_column(node.query, scope)
    scope.select.subquery_labels[node.position] = rows.targets[0].name
    plan = rows.plan(scope.context)
    return written_as(Subquery(SubqueryKind.SCALAR, plan, plan.output[0].type), node)


@expression(s.ArrayQuery)
def array(node: s.ArrayQuery, scope: ClauseScope) -> Expr:
    plan = _one_column(node.query, scope).plan(scope.context)
    return written_as(Subquery(SubqueryKind.ARRAY, plan, array_type(plan.output[0].type)), node)


@expression(s.Exists)
def exists(node: s.Exists, scope: ClauseScope) -> Expr:
    rows = subquery_rows(node.query, scope)
    rows.plan(scope.context)  # The select list is not computed, but it types its parameters.
    return written_as(Subquery(SubqueryKind.EXISTS, rows.source, BOOL), node)


@expression(s.QuantifiedQuery)
def quantified(node: s.QuantifiedQuery, scope: ClauseScope) -> Expr:
    rows = subquery_rows(node.query, scope)
    plan = rows.plan(scope.context)
    if isinstance(node.left, s.Row):
        left = value_list(node.left.fields, scope)
    else:
        left = [validate_expression(node.left, scope)]
    check_width(rows, len(left))
    test = compare_rows(node.operator, left, [*map(Ref, plan.output)], scope.context)
    some = Subquery(SubqueryKind.ANY, plan, BOOL, Not(test) if node.all else test)
    return Not(written_as(some, node)) if node.all else written_as(some, node)


def _one_column(query: s.Query, scope: ClauseScope) -> OpenQuery:
    rows = subquery_rows(query, scope)
    if len(rows.targets) != 1:
        raise SqlError(SqlState.SYNTAX_ERROR, "subquery must return only one column")
    return rows
