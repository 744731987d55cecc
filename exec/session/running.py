"""Starts a plan: on a cluster, in its turn if it is heavy, or else at once."""

from __future__ import annotations

from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from ...catalog.objects import Table
from ...planner.plan.expressions import Expr
from ...planner.plan.lookup import key_lookup
from ...planner.plan.operators import (
    Aggregate,
    Filter,
    Join,
    LockRows,
    Plan,
    Scan,
    SetOperation,
    Sort,
    Window,
    Write,
    is_scratch,
)
from ...planner.plan.properties import children, is_volatile, node_kinds
from ...planner.plan.tree import memoized
from ...storage.memory import Admission
from ...values.errors import SqlError, SqlState
from .. import operators
from ..commands.results import Batches
from ..commands.writes import begin_write
from ..transactions import LockMode
from .plan_runtime import PlanContext, PlanRuntime
from .state import Instance

if TYPE_CHECKING:
    from ...planner.stages import Staged

HEAVY_ROWS = 1_000_000
DISTRIBUTED_ROWS = 10_000_000
"""The server reads fewer in about the time that it takes to hand out the tasks."""
_HOLDING = frozenset([Aggregate, Join, Sort, Window, SetOperation])


def run_plan(
    plan: Plan, context: PlanContext, engine: Instance, profile: operators.Profile | None
) -> Batches:
    if targets := _targets(plan):
        context.transaction.lock_targets(
            (it.table, LockMode.ROW_EXCLUSIVE if isinstance(it, Write) else LockMode.ROW_SHARE)
            for it in targets
        )
    if (staged := stages_of(plan, context, engine)) and engine.cluster:
        from .distribution import distributed

        batches = distributed(staged, context, engine.cluster, profile)
    else:
        batches = operators.run(plan, PlanRuntime(context), profile)
    # The plan has its snapshot by now, so it does not see what these triggers do.
    for each in targets:
        if isinstance(each, Write):
            begin_write(each, context)
    # What may wait for a lock must not keep a turn from the one that holds it.
    if _HOLDING.isdisjoint(node_kinds(plan)) or is_volatile(plan):
        return batches
    # Nor may a statement wait for the turn that the one around it has.
    if context.transaction.outer_statements or rows_read(plan, context) < HEAVY_ROWS:
        return batches
    return _in_turn(batches, context, engine.admission)


def stages_of(plan: Plan, context: PlanContext, engine: Instance) -> Staged | None:
    """The plan's stages for the cluster, or None if the server runs all of it."""
    mode = context.settings["howdah.distribute"]
    if mode == "never" or (mode == "auto" and engine.cluster is None) or not _scanned(plan):
        return None
    if engine.cluster is None:
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            "howdah.distribute is always, but no Ray cluster is reachable",
            hint="Start the server with --ray.",
        )
    if mode == "auto" and rows_read(plan, context) < DISTRIBUTED_ROWS:
        return None
    from .distribution import planned_stages

    return planned_stages(plan, context, engine.cluster)


def _in_turn(batches: Batches, context: PlanContext, admission: Admission) -> Batches:
    """Most of the work comes before the first row, and after that the client sets the pace."""
    with closing(batches):
        waiting = context.session.tracker.waiting("IPC", "QueryQueue")
        with admission.turn(context.check_cancelled, waiting):
            first = list(islice(batches, 1))
        yield from first
        yield from batches


def rows_read(plan: Plan, context: PlanContext) -> int:
    return sum(context.catalog.statistics(each.oid).row_count for each in _scanned(plan))


@memoized
def _scanned(node: Plan | Expr) -> list[Table]:
    if isinstance(node, Scan):
        return [node.relation] if isinstance(node.relation, Table) else []
    if isinstance(node, Filter) and key_lookup(node):
        return []
    return [table for each in children(node) for table in _scanned(each)]


@memoized
def _targets(node: Plan | Expr) -> list[Write | LockRows]:
    """The operators in `node` that write or lock a table's rows."""
    if node_kinds(node).isdisjoint([Write, LockRows]):
        return []
    inner = [target for each in children(node) for target in _targets(each)]
    if not isinstance(node, Write | LockRows) or is_scratch(node.table):
        return inner
    return [*inner, node]
