"""Computes at planning time what depends on no row."""

from ...values.errors import SqlError, SqlState
from ...values.functions.declare import Kind
from ...values.volatility import Volatility
from ..facts import Facts
from ..plan.evaluate import evaluate
from ..plan.expressions import (
    Call,
    Case,
    Cast,
    Coalesce,
    Compare,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Quantified,
    When,
)
from ..plan.properties import children, is_routine_call, volatility
from .declare import rule


@rule(Call, Cast, Compare, Not, IsNull, InList, Quantified, Case, Coalesce)
def fold_constants(node: Expr, facts: Facts) -> Expr | None:
    """Replace an immutable expression of literals by its value.

    Stable functions and parameters are left, as the plan is cached. So is an expression that
    fails: `constant_errors.py` has raised what is due, and the rest is due only for a row.
    """
    if isinstance(node, Case):
        return _without_decided_arms(node)
    if isinstance(node, Coalesce):
        return _without_decided_operands(node)
    if is_routine_call(node) or (
        isinstance(node, Call) and node.function.kind is Kind.SET_RETURNING
    ):
        return None
    are_literals = all(isinstance(each, Literal) for each in children(node))
    if not are_literals or volatility(node) is not Volatility.IMMUTABLE:
        return None
    try:
        return Literal(evaluate(node, facts.environment), node.type)
    except SqlError as error:
        if error.state is SqlState.QUERY_CANCELED:
            raise
        return None


def _without_decided_arms(case: Case) -> Expr | None:
    arms: list[When] = []
    otherwise = case.otherwise
    for arm in case.arms:
        if not isinstance(arm.condition, Literal):
            arms.append(arm)
        elif arm.condition.value:
            otherwise = arm.result
            break
    if len(arms) == len(case.arms):
        return None
    return Case(tuple(arms), otherwise, case.type) if arms else otherwise


def _without_decided_operands(coalesce: Coalesce) -> Expr | None:
    operands: list[Expr] = []
    for each in coalesce.operands:
        if not isinstance(each, Literal):
            operands.append(each)
        elif each.value is not None:
            operands.append(each)
            break
    if len(operands) <= 1:
        return operands[0] if operands else Literal(None, coalesce.type)
    changed = len(operands) < len(coalesce.operands)
    return Coalesce(tuple(operands), coalesce.type) if changed else None
