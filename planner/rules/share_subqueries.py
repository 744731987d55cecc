"""Runs equal uncorrelated subqueries once, in expressions and in FROM."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar, cast

from ..facts import Facts
from ..facts.canonical import canonical_query
from ..plan.copy import renew
from ..plan.expressions import Expr, Subquery, new_id
from ..plan.operators import Aggregate, CteScan, LockRows, Plan, Scan, With, Write
from ..plan.properties import children, free_columns, is_volatile, map_children, node_kinds
from .declare import Rewritten, rule
from .share_equal_expressions import share_equal_expressions

Q = TypeVar("Q", Subquery, Aggregate)


@rule(Plan, name=share_equal_expressions.name)
def share_subqueries(plan: Plan, facts: Facts) -> Rewritten | None:
    """Make equal subqueries one object, which the executor runs once.

    Without correlations or volatile calls, they give the same result on one snapshot.
    """
    groups = _equal_groups(plan, Subquery, lambda _: True)
    if not groups:
        return None
    originals = {id(copy): first for first, *copies in groups for copy in copies}
    return Rewritten(_replaced(plan, Subquery, originals), "runs equal subqueries once")


@rule(Plan, name=share_equal_expressions.name)
def share_groupings(plan: Plan, facts: Facts) -> Rewritten | None:
    """Compute equal aggregations once, as a CTE. A summary view that is read twice gives these.

    Other equal subplans are left, as keeping their rows may cost more than making them again.
    """
    if not node_kinds(plan).isdisjoint([Write, LockRows]):
        return None
    shared = plan
    while groups := _equal_groups(shared, Aggregate, _stands_alone):
        first, cte_id = groups[0][0], new_id()
        places = tuple(range(len(first.output)))
        scans = {id(e): CteScan(e.output, cte_id, "shared", places, "shared") for e in groups[0]}
        shared = With(_replaced(shared, Aggregate, scans), cte_id, "shared", renew(first))
    return None if shared is plan else Rewritten(shared, "runs equal aggregations once")


def _stands_alone(grouping: Aggregate) -> bool:
    """Whether it reads tables, and can move to the top of the plan, above every CTE."""
    return Scan in node_kinds(grouping) and CteScan not in node_kinds(grouping)


def _equal_groups(root: Plan, kind: type[Q], suits: Callable[[Q], bool]) -> list[list[Q]]:
    """The sets of two or more distinct objects that are equal queries, outermost first."""
    found: dict[int, Q] = {}
    pending: list[Expr | Plan] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, kind) and suits(node) and not (free_columns(node) or is_volatile(node)):
            found[id(node)] = node
        pending += [each for each in reversed(children(node)) if kind in node_kinds(each)]
    # Spelling out a query is costly, so only those that look alike get that far.
    alike = _repeats(found.values(), lambda each: (node_kinds(each), len(children(each))))
    return [group for each in alike for group in _repeats(each, canonical_query)]


def _repeats(queries: Iterable[Q], key: Callable[[Q], object]) -> list[list[Q]]:
    groups: defaultdict[object, list[Q]] = defaultdict(list)
    for each in queries:
        groups[key(each)].append(each)
    return [each for each in groups.values() if len(each) > 1]


def _replaced(root: Plan, kind: type[Q], replacements: Mapping[int, Expr | Plan]) -> Plan:
    """Replaces nodes by their `id`. What was one object in several places stays one."""
    rewritten: dict[int, Expr | Plan] = {}

    def visit(node: Expr | Plan) -> Expr | Plan:
        if kind not in node_kinds(node):
            return node
        node = replacements.get(id(node), node)
        if id(node) not in rewritten:
            rewritten[id(node)] = map_children(node, visit)
        return rewritten[id(node)]

    return cast(Plan, visit(root))
