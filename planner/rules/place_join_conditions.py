"""Moves the conjuncts of a join's condition that test one side only to that side."""

from ..facts import Facts
from ..plan.build import filtered
from ..plan.expressions import Expr
from ..plan.operators import Join, JoinKind, Plan
from ..plan.properties import conjunction, conjuncts, free_columns, output_set
from .declare import rule
from .push_filters import movable, without

FILTERS_LEFT = (
    JoinKind.INNER,
    JoinKind.SEMI,
    JoinKind.RIGHT,
    JoinKind.RIGHT_SEMI,
    JoinKind.RIGHT_ANTI,
)
FILTERS_RIGHT = (JoinKind.INNER, JoinKind.SEMI, JoinKind.RIGHT_SEMI, JoinKind.LEFT, JoinKind.ANTI)
"""The joins in which a row of that side counts for nothing unless it finds a match."""


@rule(Join, essential=True)
def place_join_conditions(node: Join, facts: Facts) -> Plan | None:
    """Filter a join's input by the parts of the condition that read only that input.

    A row that fails them matches nothing. So it can go early, except from a side whose rows
    without a match are kept.
    """
    conditions = conjuncts(node.condition)
    left, right = output_set(node.left), output_set(node.right)
    to_left: list[Expr] = []
    to_right: list[Expr] = []
    for each in movable(conditions, left | right) if conditions else ():
        if node.kind in FILTERS_LEFT and free_columns(each) <= left:
            to_left.append(each)
        elif node.kind in FILTERS_RIGHT and free_columns(each) <= right:
            to_right.append(each)
    if not to_left and not to_right:
        return None
    remaining = conjunction(without(conditions, to_left + to_right))
    return Join(node.kind, filtered(node.left, to_left), filtered(node.right, to_right), remaining)
