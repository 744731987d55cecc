"""Finds in an OR over several tables a weaker filter for each."""

from ..facts import Facts
from ..plan.build import filtered
from ..plan.expressions import And, Column, Expr, Or
from ..plan.operators import Join, JoinKind, Plan
from ..plan.properties import (
    can_fail,
    conjunction,
    conjuncts,
    disjunction,
    free_columns,
    has_subquery,
    is_volatile,
    output_set,
)
from .build import listed
from .declare import Rewritten, rule
from .place_join_conditions import FILTERS_LEFT, FILTERS_RIGHT


@rule(Join)
def derive_table_filters(node: Join, facts: Facts) -> Rewritten | None:
    """Filter a table by what each alternative of an OR in a join's condition asks of it.

    `(a1 AND b1) OR (a2 AND b2)` implies `a1 OR a2`. The whole condition is still tested after.
    """
    alternatives = [each for each in conjuncts(node.condition) if isinstance(each, Or)]
    if not alternatives:
        return None
    derived: list[Expr] = []

    def restricted(plan: Plan) -> Plan:
        if isinstance(plan, Join) and plan.kind is JoinKind.INNER:
            return plan.map_parts(Plan, restricted)
        own = [found for each in alternatives if (found := implied(each, output_set(plan)))]
        derived.extend(own)
        return filtered(plan, own)

    left = restricted(node.left) if node.kind in FILTERS_LEFT else node.left
    right = restricted(node.right) if node.kind in FILTERS_RIGHT else node.right
    if not derived:
        return None
    return Rewritten(Join(node.kind, left, right, node.condition), f"adds {listed(derived)}")


def implied(condition: Expr, columns: frozenset[Column]) -> Expr | None:
    """A condition on `columns` alone that is true whenever `condition` is."""
    if columns.isdisjoint(free_columns(condition)):
        return None
    match condition:
        case And(operands):
            parts = [found for each in operands if (found := implied(each, columns))]
            return conjunction(parts) if parts else None
        case Or(operands):
            parts = [found for each in operands if (found := implied(each, columns))]
            return disjunction(parts) if len(parts) == len(operands) else None
        case _:
            unsafe = can_fail(condition) or is_volatile(condition) or has_subquery(condition)
            return condition if free_columns(condition) <= columns and not unsafe else None
