"""Keeps a volatile correlated subquery running for each row, whatever the other rules make of it.

`LATERAL (SELECT random(), t.id)` is the usual way to get a new value for each row of `t`. Once the
unread `t.id` is pruned, nothing would say that the subquery depends on that row.
"""

from dataclasses import replace

from ...values.functions import builtin
from ...values.types import BOOL
from ...values.volatility import Volatility
from ..facts import Facts
from ..plan.expressions import Call, Column, Expr, Ref, Subquery, SubqueryKind
from ..plan.operators import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    ProjectSet,
    Sort,
    Window,
)
from ..plan.properties import computed_by, free_columns, is_volatile, output_set
from ..plan.tree import descendants
from .declare import rule


@rule(Join, essential=True)
def keep_lateral_calls(join: Join, facts: Facts) -> Plan | None:
    """Tie a volatile subquery to the outer row that it names, by a condition that always holds.

    The condition is volatile too, so no rule moves it or drops it.
    """
    right = _tied(join.right, output_set(join.left))
    return None if right is join.right else replace(join, right=right)


@rule(Subquery, essential=True, name=keep_lateral_calls.name)
def keep_subquery_calls(node: Subquery, facts: Facts) -> Expr | None:
    """This comes after pruning: in PostgreSQL, an unread column does not tie such a subquery."""
    is_value = node.kind in (SubqueryKind.SCALAR, SubqueryKind.ARRAY)
    loose = is_value and _loosely_read(node.plan, free_columns(node.plan))
    return replace(node, plan=_tied_inside(node.plan, loose)) if loose else None


def _tied(plan: Plan, outer: frozenset[Column]) -> Plan:
    if not (loose := _loosely_read(plan, outer)):
        return plan
    if _is_plain(plan):
        return plan.map_parts(Plan, lambda each: _tied(each, outer))
    return _for_each_row(plan, loose)


def _tied_inside(plan: Plan, outer: frozenset[Column]) -> Plan:
    """The select list and the order stay on top, where decorrelation looks for them."""
    if isinstance(plan, Project | Sort):
        return replace(plan, input=_tied_inside(plan.input, outer))
    return _for_each_row(plan, outer)


def _for_each_row(plan: Plan, outer: frozenset[Column]) -> Plan:
    columns = tuple(map(Ref, sorted(outer, key=lambda each: each.id)))
    return Filter(plan, Call(builtin("$for_each_row"), columns, BOOL))


def _loosely_read(plan: Plan, outer: frozenset[Column]) -> frozenset[Column]:
    """The outer columns of a volatile plan, if a rule might take them all away."""
    read = free_columns(plan) & outer if is_volatile(plan) else frozenset[Column]()
    return frozenset() if read and _passes_to_volatile_call(plan, read) else read


def _is_plain(plan: Plan) -> bool:
    """PostgreSQL merges such a subquery into the outer query. Then only what it reads counts."""
    if not isinstance(plan, Project):
        return isinstance(plan, Filter | Join)
    computes = isinstance(plan.input, Aggregate | Limit | ProjectSet | Window)
    return not (computes or any(map(is_volatile, plan.expressions)))


def _passes_to_volatile_call(plan: Plan, outer: frozenset[Column]) -> bool:
    """No rule drops such a call, so it is tie enough."""
    return any(
        isinstance(it, Call)
        and it.function.volatility is Volatility.VOLATILE
        and not free_columns(it).isdisjoint(outer)
        for it in computed_by(descendants(plan, Plan))
    )
