"""Starts a plan: on a cluster, in its turn if it is heavy, or else at once."""

from contextlib import closing
from itertools import islice

from ...catalog.objects import Table
from ...planner.plan.expressions import Expr
from ...planner.plan.lookup import key_lookup
from ...planner.plan.operators import (
    Aggregate,
    Filter,
    Join,
    Plan,
    Scan,
    SetOperation,
    Sort,
    Window,
)
from ...planner.plan.properties import children, is_volatile, node_kinds
from ...planner.plan.tree import memoized
from .. import lower
from ..context import Batches, StatementContext
from ..memory import Admission
from .plan_runtime import PlanRuntime

HEAVY_ROWS = 1_000_000
_HOLDING = frozenset([Aggregate, Join, Sort, Window, SetOperation])


def run_plan(
    plan: Plan, context: StatementContext, admission: Admission, profile: lower.Profile | None
) -> Batches:
    batches = lower.run(plan, PlanRuntime(context), profile)
    # What may wait for a lock must not keep a turn from the one that holds it.
    if _HOLDING.isdisjoint(node_kinds(plan)) or is_volatile(plan):
        return batches
    if rows_read(plan, context) < HEAVY_ROWS:
        return batches
    return _in_turn(batches, context, admission)


def _in_turn(batches: Batches, context: StatementContext, admission: Admission) -> Batches:
    """Most of the work comes before the first row, and after that the client sets the pace."""
    with closing(batches):
        waiting = context.session.tracker.waiting("IPC", "QueryQueue")
        with admission.turn(context.check_cancelled, waiting):
            first = list(islice(batches, 1))
        yield from first
        yield from batches


def rows_read(plan: Plan, context: StatementContext) -> int:
    return sum(context.catalog.statistics(each.oid).row_count for each in _scanned(plan))


@memoized
def _scanned(node: Plan | Expr) -> list[Table]:
    if isinstance(node, Scan):
        return [node.relation] if isinstance(node.relation, Table) else []
    if isinstance(node, Filter) and key_lookup(node):
        return []
    return [table for each in children(node) for table in _scanned(each)]
