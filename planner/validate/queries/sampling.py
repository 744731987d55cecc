"""TABLESAMPLE, as a condition on the row id."""

from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import BOOL, FLOAT4, FLOAT8, Type
from ...parse import syntax as s
from ...plan.expressions import Call, Expr, Ref, Subquery, SubqueryKind
from ...plan.operators import ONE_ROW
from ...plan.properties import is_volatile
from ..dispatch import validate_expression
from ..names.clauses import Clause
from ..names.scopes import SelectScope
from ..rows import OpenQuery, Target
from ..types.coercion import as_argument

_METHODS = ("bernoulli", "system")
_RANDOM = s.Call(("pg_catalog", "random"))


def sample_condition(node: s.Sample, row_id: Ref, select: SelectScope) -> Expr:
    """There are no pages to pick, so SYSTEM picks rows as BERNOULLI does."""
    if node.method.last not in _METHODS:
        message = f"tablesample method {node.method} does not exist"
        raise SqlError(SqlState.UNDEFINED_OBJECT, message, node.method.position)
    if len(node.arguments) != 1:
        raise SqlError(
            SqlState.INVALID_TABLESAMPLE_ARGUMENT,
            f"tablesample method {node.method} requires 1 argument, not {len(node.arguments)}",
            node.method.position,
        )
    percent = _argument(node.arguments[0], FLOAT4, "TABLESAMPLE", select)
    seed = _argument(node.seed or _RANDOM, FLOAT8, "REPEATABLE", select)
    return Call(builtin("$sample"), (row_id, percent, seed), BOOL)


def _argument(node: s.Expression, type: Type, construct: str, select: SelectScope) -> Expr:
    """A volatile one becomes a subquery, which is computed once for the whole scan."""
    context = select.context
    value = validate_expression(node, select.clause(Clause.TABLESAMPLE))
    value = as_argument(value, type, construct, context)
    if not is_volatile(value):
        return value
    plan = OpenQuery(ONE_ROW, (Target(construct.lower(), value),)).plan(context)
    return Subquery(SubqueryKind.SCALAR, plan, type)
