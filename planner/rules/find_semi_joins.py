"""Keeps a join from repeating rows whose repeats are thrown away later."""

from dataclasses import replace
from typing import cast

from ..facts import Facts
from ..plan.expressions import Column, Expr, Subquery, SubqueryKind
from ..plan.operators import (
    Aggregate,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Plan,
    Project,
    SetOperation,
    Sort,
    Union,
    With,
)
from ..plan.properties import (
    ignores_duplicates,
    is_lateral,
    is_volatile,
    map_children,
    node_kinds,
    output_set,
)
from .build import listed
from .declare import Rewritten, rule
from .needed import needed_below


@rule(Plan)
def find_semi_joins(plan: Plan, facts: Facts) -> Rewritten | None:
    """Make a semi join of an inner join with an unread side, where duplicates do not count.

    Both give the same set of rows. How often each comes does not matter under DISTINCT, EXISTS,
    IN, or aggregates that ignore duplicates, if only operators on single rows lie between.
    """
    if Join not in node_kinds(plan):
        return None
    finder = _Finder(facts)
    changed = cast(Plan, finder.visit(plan, output_set(plan), counts=True))
    conditions = listed(each.condition for each in finder.found)
    return Rewritten(changed, f"one match is enough for {conditions}") if finder.found else None


class _Finder:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._counted_ctes: set[int] = set()
        self.found: list[Join] = []

    def visit(self, node: Expr | Plan, needed: frozenset[Column], *, counts: bool) -> Expr | Plan:
        """`counts` says whether it matters how often a row of `node` comes."""
        if node_kinds(node).isdisjoint([Join, CteScan]):
            return node
        if isinstance(node, CteScan) and counts:
            self._counted_ctes.add(node.cte_id)
        if isinstance(node, With):
            input = self.visit(node.input, needed, counts=counts)
            is_counted = node.cte_id in self._counted_ctes
            body = self.visit(node.body, output_set(node.body), counts=is_counted)
            return map_children(node, lambda child: input if child is node.input else body)
        if isinstance(node, Join) and not counts and (kind := self._semi_kind(node, needed)):
            node = replace(node, kind=kind)
            self.found.append(node)
        below, parent = needed_below(node, needed), node
        return map_children(
            node, lambda child: self.visit(child, below, counts=_counts(child, parent, counts))
        )

    def _semi_kind(self, join: Join, needed: frozenset[Column]) -> JoinKind | None:
        if join.kind is not JoinKind.INNER or is_lateral(join) or is_volatile(join):
            return None
        for side, kind in (join.right, JoinKind.SEMI), (join.left, JoinKind.RIGHT_SEMI):
            is_unread = needed.isdisjoint(output_set(side))
            if is_unread and not self._facts.matches_once(join.condition, side):
                return kind
        return None


def _counts(child: Expr | Plan, parent: Expr | Plan, parent_counts: bool) -> bool:
    if is_volatile(parent):
        return True
    match parent:
        case Aggregate(calls=calls):
            return not all(ignores_duplicates(each.expression) for each in calls)
        case Subquery(kind):
            return kind not in (SubqueryKind.EXISTS, SubqueryKind.ANY)
        case SetOperation(keeps_duplicates=False):
            return False
        case Join(JoinKind.SEMI | JoinKind.ANTI) if child is parent.right:
            return False
        case Join(JoinKind.RIGHT_SEMI | JoinKind.RIGHT_ANTI) if child is parent.left:
            return False
        case Join() | Filter() | Project() | Sort() | Union():
            return parent_counts
        case _:
            return True
