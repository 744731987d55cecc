"""Finding the set-returning calls in an expression, where they stay until its query is built."""

from collections.abc import Iterable
from typing import TypeGuard

from ....values.errors import SqlError, SqlState
from ....values.functions.declare import Kind
from ...plan.expressions import Call, Expr
from ...plan.tree import memoized
from ..names.scopes import ClauseScope
from ..provenance import position_of

LATERAL_HINT = "You might be able to move the set-returning function into a LATERAL FROM item."


def is_set_call(value: Expr) -> TypeGuard[Call]:
    return isinstance(value, Call) and value.function.kind is Kind.SET_RETURNING


@memoized
def set_call_depth(value: Expr) -> int:
    """How deep set-returning calls are nested in `value`; 0 if there is none."""
    return is_set_call(value) + max(map(set_call_depth, value.parts(Expr)), default=0)


def forbid_set_calls(
    values: Iterable[Expr],
    scope: ClauseScope,
    message: str,
    state: SqlState = SqlState.FEATURE_NOT_SUPPORTED,
) -> None:
    if scope.select.has_set_calls:
        for each in filter(set_call_depth, values):
            raise SqlError(state, message, position_of(each), hint=LATERAL_HINT)
