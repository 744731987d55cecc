"""Keeps a volatile lateral subquery running for each row, whatever the other rules make of it.

`LATERAL (SELECT random(), t.id)` is the usual way to get a new value for each row of `t`. Once the
unread `t.id` is pruned, nothing would say that the subquery depends on that row.
"""

from dataclasses import replace

from ...values.functions import builtin
from ...values.types import BOOL
from ...values.volatility import Volatility
from ..facts import Facts
from ..plan.expressions import Call, Column, Expr, Ref
from ..plan.operators import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    ProjectSet,
    RecursiveUnion,
    Window,
    With,
)
from ..plan.properties import free_columns, is_volatile, output_set
from ..plan.tree import descendants
from .declare import rule


@rule(Join, essential=True)
def keep_lateral_calls(join: Join, facts: Facts) -> Plan | None:
    """Tie a volatile lateral subquery to the row that it names, by a condition that always holds.

    The condition is volatile too, so no rule moves it or drops it.
    """
    right = _tied(join.right, join.left)
    return None if right is join.right else replace(join, right=right)


def _tied(plan: Plan, left: Plan) -> Plan:
    read = free_columns(plan) & output_set(left) if is_volatile(plan) else None
    if not read or _passes_to_volatile_call(plan, read):
        return plan
    if _is_plain(plan):
        return plan.map_parts(Plan, lambda each: _tied(each, left))
    columns = tuple(Ref(each) for each in left.output if each in read)
    return Filter(plan, Call(builtin("$for_each_row"), columns, BOOL))


def _is_plain(plan: Plan) -> bool:
    """PostgreSQL merges such a subquery into the outer query. Then only what it reads counts."""
    if not isinstance(plan, Project):
        return isinstance(plan, Filter | Join | RecursiveUnion | With)
    computes = isinstance(plan.input, Aggregate | Limit | ProjectSet | Window)
    return not (computes or any(map(is_volatile, plan.expressions)))


def _passes_to_volatile_call(plan: Plan, outer: frozenset[Column]) -> bool:
    """No rule drops such a call, so it is tie enough."""
    expressions = (it for each in descendants(plan, Plan) for it in each.expressions)
    return any(
        isinstance(it, Call)
        and it.function.volatility is Volatility.VOLATILE
        and not free_columns(it).isdisjoint(outer)
        for each in expressions
        for it in descendants(each, Expr)
    )
