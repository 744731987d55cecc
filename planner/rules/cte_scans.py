"""Finds and replaces the scans of one CTE, in subqueries too."""

from collections.abc import Callable, Sequence
from typing import cast

from ..plan.expressions import Expr
from ..plan.operators import CteScan, Plan, RecursiveUnion, With
from ..plan.properties import children, map_children, node_kinds
from ..plan.tree import Node, memoized


@memoized
def _open_scans(node: Node) -> Sequence[CteScan]:
    """The scans inside `node` of CTEs that are defined outside it."""
    if isinstance(node, CteScan):
        return [node]
    inside = [each for each in children(node) if CteScan in node_kinds(each)]
    own = node.cte_id if isinstance(node, With | RecursiveUnion) else None
    return [scan for each in inside for scan in _open_scans(each) if scan.cte_id != own]


def scans_of(cte_id: int, node: Expr | Plan) -> list[CteScan]:
    return [each for each in _open_scans(node) if each.cte_id == cte_id]


def map_scans(cte_id: int, plan: Plan, change: Callable[[CteScan], Plan]) -> Plan:
    def visit(node: Expr | Plan) -> Expr | Plan:
        if CteScan not in node_kinds(node) or not scans_of(cte_id, node):
            return node
        return change(node) if isinstance(node, CteScan) else map_children(node, visit)

    return cast(Plan, visit(plan))
