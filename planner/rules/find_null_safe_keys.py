"""Recognises the long way to write IS NOT DISTINCT FROM, which BI tools use in joins."""

from dataclasses import replace

from ...values.casts.lookup import find_cast
from ..facts import Facts
from ..plan.expressions import And, Cast, Compare, Comparison, Expr, IsNull, Or
from ..plan.operators import Filter, Join, Plan
from ..plan.properties import conjunction, conjuncts, is_volatile
from .declare import rule


@rule(Filter, Join)
def find_null_safe_keys(node: Filter | Join, facts: Facts) -> Plan | None:
    """Turn `a = b OR (a IS NULL AND b IS NULL)` into one comparison, which can be a join's key.

    Where just one of the two is NULL, the first is NULL and the second false. Both drop the row.
    """
    old = conjuncts(node.condition)
    new = [_null_safe(each) for each in old]
    if not any(new):
        return None
    return replace(node, condition=conjunction(a or b for a, b in zip(new, old, strict=True)))


def _null_safe(condition: Expr) -> Compare | None:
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
