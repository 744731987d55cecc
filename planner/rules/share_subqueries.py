"""Runs equal uncorrelated subqueries once."""

from typing import cast

from ..facts import Facts
from ..facts.canonical import identity
from ..plan.expressions import Expr, Subquery
from ..plan.operators import Plan
from ..plan.properties import children, free_columns, has_subquery, map_children
from .declare import Rewritten, rule
from .share_equal_expressions import share_equal_expressions


@rule(Plan, name=share_equal_expressions.name)
def share_subqueries(plan: Plan, facts: Facts) -> Rewritten | None:
    """Make equal subqueries one object, which the executor runs once.

    Without correlations or volatile calls, they give the same result on one snapshot.
    """
    found = _closed_subqueries(plan)
    if len(found) < 2:
        return None
    first: dict[object, Subquery] = {}
    originals = {id(each): first.setdefault(identity(each), each) for each in found}
    if all(originals[id(each)] is each for each in found):
        return None
    rewritten: dict[int, Expr | Plan] = {}

    def visit(node: Expr | Plan) -> Expr | Plan:
        if not has_subquery(node):
            return node
        node = originals.get(id(node), node)
        if id(node) not in rewritten:
            rewritten[id(node)] = map_children(node, visit)
        return rewritten[id(node)]

    return Rewritten(cast(Plan, visit(plan)), "runs equal subqueries once")


def _closed_subqueries(node: Expr | Plan) -> list[Subquery]:
    if not has_subquery(node):
        return []
    inside = [subquery for each in children(node) for subquery in _closed_subqueries(each)]
    return [node, *inside] if isinstance(node, Subquery) and not free_columns(node) else inside
