"""The tables by which each kind of syntax finds its validator.

Expressions hold queries and queries hold expressions. Both call each other through this module,
so neither package imports the other's validators.
"""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

from ...values.errors import SqlError
from ..parse import syntax as s
from ..plan.expressions import Expr
from .names.scopes import ClauseScope, Scope
from .provenance import located
from .rows import OpenQuery

N = TypeVar("N", bound=s.Node)
S = TypeVar("S", bound=Scope)
R = TypeVar("R")


class Validators(Generic[S, R]):
    def __init__(self) -> None:
        self.by_kind: dict[type[s.Node], Callable[[s.Node, S], R]] = {}

    def __call__(self, kind: type[N]) -> Callable[[Callable[[N, S], R]], Callable[[N, S], R]]:
        def register(validator: Callable[[N, S], R]) -> Callable[[N, S], R]:
            self.by_kind[kind] = cast(Callable[[s.Node, S], R], validator)
            return validator

        return register


expression = Validators[ClauseScope, Expr]()
statement = Validators[Scope, OpenQuery]()


def validate_expression(node: s.Expression, scope: ClauseScope) -> Expr:
    """The typed expression. A bare string, NULL or parameter is still `unknown`."""
    try:
        value = located(expression.by_kind[type(node)](node, scope), node.position)
    except SqlError as error:
        error.at(node.position)
        raise
    if transcript := scope.context.transcript:
        transcript.note_expression(node, value, scope)
    return value


def validate_rows(node: s.Query | s.Write, scope: Scope) -> OpenQuery:
    return statement.by_kind[type(node)](node, scope)
