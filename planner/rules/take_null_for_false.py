"""Unwraps the conditions that BI tools write to tell NULL from false, where nothing else does."""

from dataclasses import replace

from ...values.casts.lookup import find_cast
from ..facts import Facts
from ..plan.expressions import (
    And,
    Case,
    Cast,
    Coalesce,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Or,
    When,
)
from ..plan.operators import Filter, Join, Plan
from ..plan.properties import can_fail, conjunction, conjuncts, is_volatile
from .declare import rule


@rule(Filter, Join)
def take_null_for_false(node: Filter | Join, facts: Facts) -> Plan | None:
    """Simplify a condition to one that is true for the same rows, and may be a join's key.

    NULL and false both drop a row. But only false guards what follows it, and what is unwrapped may
    move, so nothing is unwrapped beside what can fail.
    """
    old = conjuncts(node.condition)
    new = [_null_safe(it) or (None if can_fail(node.condition) else _unwrapped(it)) for it in old]
    if not any(new):
        return None
    return replace(node, condition=conjunction(a or b for a, b in zip(new, old, strict=True)))


def _unwrapped(condition: Expr) -> Expr | None:
    match condition:
        case Coalesce((inner, Literal(False))) | Compare(
            Comparison.NOT_DISTINCT, inner, Literal(True)
        ):
            return inner
        case Compare(
            Comparison.EQ,
            Case((When(inner, Literal(int(then))),), Literal(int() | None as otherwise)),
            Literal(int(wanted)),
        ) if then == wanted != otherwise:
            return inner
        case _:
            return None


def _null_safe(condition: Expr) -> Compare | None:
    """`a = b OR (a IS NULL AND b IS NULL)` as one comparison."""
    match condition:
        case Or(
            (Compare(Comparison.EQ, left, right), And((IsNull(one), IsNull(other))))
            | (And((IsNull(one), IsNull(other))), Compare(Comparison.EQ, left, right))
        ) if not is_volatile(condition):
            is_same = {_uncast(one), _uncast(other)} == {_uncast(left), _uncast(right)}
            return Compare(Comparison.NOT_DISTINCT, left, right) if is_same else None
        case _:
            return None


def _uncast(value: Expr) -> Expr:
    """It is NULL just where the value is."""
    while isinstance(value, Cast) and find_cast(value.operand.type, value.type).lossless:
        value = value.operand
    return value
