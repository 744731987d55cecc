"""Removes the left joins to lookup tables that a query takes no column from."""

from typing import cast

from ..facts import Facts
from ..plan.expressions import Column, Expr
from ..plan.operators import Join, JoinKind, Plan, Scan
from ..plan.properties import (
    is_volatile,
    map_children,
    node_kinds,
    output_set,
)
from ..plan.tree import descendants
from .declare import Rewritten, rule
from .needed import needed_below


@rule(Plan)
def drop_unused_joins(plan: Plan, facts: Facts) -> Rewritten | None:
    """Drop a left join whose right side is not read and matches each row at most once.

    Such a join gives each left row exactly once, with a match or without.
    """
    dropped: list[Plan] = []

    def visit(node: Expr | Plan, needed: frozenset[Column]) -> Expr | Plan:
        if Join not in node_kinds(node):
            return node
        if isinstance(node, Join) and _is_unused(node, needed, facts):
            dropped.append(node.right)
            return visit(node.left, needed)
        below = needed_below(node, needed)
        return map_children(node, lambda child: visit(child, below))

    pruned = cast(Plan, visit(plan, output_set(plan)))
    if not dropped:
        return None
    scans = [each for side in dropped for each in descendants(side, Plan) if isinstance(each, Scan)]
    names = ", ".join(each.alias for each in scans) or "a subquery"
    return Rewritten(pruned, f"nothing is read from {names}")


def _is_unused(join: Join, needed: frozenset[Column], facts: Facts) -> bool:
    return (
        join.kind is JoinKind.LEFT
        and needed.isdisjoint(output_set(join.right))
        and facts.matches_once(join.condition, join.right)
        and not (is_volatile(join.right) or is_volatile(join.condition))
    )
