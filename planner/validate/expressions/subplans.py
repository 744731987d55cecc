"""The query inside a subquery expression."""

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr, Subquery, SubqueryKind
from ..building import anonymous_row
from ..dispatch import validate_rows
from ..names.scopes import ClauseScope
from ..provenance import written_as
from ..rows import OpenQuery, Target
from ..types.coercion import resolved


def subquery_rows(query: s.Query, scope: ClauseScope) -> OpenQuery:
    if not scope.clause.allows_subqueries:
        message = f"cannot use subquery in {scope.clause.value}"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    return validate_rows(query, scope)


def check_width(rows: OpenQuery, width: int) -> None:
    if len(rows.targets) != width:
        problem = "many" if len(rows.targets) > width else "few"
        raise SqlError(SqlState.SYNTAX_ERROR, f"subquery has too {problem} columns")


def row_subquery(node: s.ScalarQuery, width: int, scope: ClauseScope) -> Expr:
    """A subquery of at most one row, as a value of a row type."""
    rows = subquery_rows(node.query, scope)
    check_width(rows, width)
    row = anonymous_row([resolved(each, scope.context) for each in rows.values])
    plan = OpenQuery(rows.source, (Target("row", row),)).plan(scope.context)
    return written_as(Subquery(SubqueryKind.SCALAR, plan, row.type), node)
