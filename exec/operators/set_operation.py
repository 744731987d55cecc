"""UNION ALL passes its branches on. INTERSECT and EXCEPT count each row on either side."""

from dataclasses import replace

from ...planner.physical import HashAggregate
from ...planner.plan import operators as plans
from ...planner.plan.expressions import (
    AggregateCall,
    Call,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Not,
    Ref,
)
from ...planner.plan.operators import Binding, Plan
from ...planner.plan.properties import conjunction
from ...planner.plan.tree import memoized
from ...values.functions import builtin, overloads
from ...values.types import BOOL, INT8
from .compute import Compute
from .execution import Demand, PlanExecution, Rows, Stream


def union(node: plans.Union, execution: PlanExecution, demand: Demand) -> Stream:
    for branch, renaming in zip(node.branches, _renamings(node), strict=True):
        sources = renaming.sources or {}
        filters = [
            (sources[column], table) for column, table in demand.filters if column in sources
        ]
        for part in execution.open(branch, replace(demand, filters=filters)):
            yield part if isinstance(part, Rows) else part.then(renaming)


@memoized
def _renamings(node: plans.Union) -> list[Compute]:
    return [Compute.renaming(node.columns, each.output) for each in node.branches]


def set_operation(node: plans.SetOperation, execution: PlanExecution, demand: Demand) -> Stream:
    return execution.open(_by_counting(node), demand.unfiltered)


@memoized
def _by_counting(node: plans.SetOperation) -> Plan:
    def tagged(side: Plan, *, is_left: bool) -> Plan:
        tag = Binding(Column.new("", BOOL), Literal(is_left, BOOL))
        return plans.Project(side, (*map(Binding.passing, side.output), tag))

    both = plans.Union(
        (*(each.renewed() for each in node.columns), Column.new("", BOOL)),
        (tagged(node.left, is_left=True), tagged(node.right, is_left=False)),
    )
    *values, is_left = map(Ref, both.columns)
    counts = tuple(
        Binding(
            Column.new("", INT8),
            AggregateCall(
                next(it for it in overloads("count") if not it.parameters), (), INT8, filter=side
            ),
        )
        for side in (is_left, Not(is_left))
    )
    plan: Plan = HashAggregate(both, tuple(map(Binding, node.columns, values)), counts)
    left, right = (Ref(each.column) for each in counts)
    zero, is_except = Literal(0, INT8), node.operator is plans.SetOperator.EXCEPT
    if node.keeps_duplicates:
        function = builtin("-", INT8, INT8) if is_except else builtin("$least")
        ends: tuple[Expr, ...] = Literal(1, INT8), Call(function, (left, right), INT8)
        series = Call(builtin("generate_series", INT8, INT8), ends, INT8)
        plan = plans.ProjectSet(plan, (plans.SetCall((Column.new("", INT8),), series),))
    else:
        on_right = Compare(Comparison.EQ if is_except else Comparison.GT, right, zero)
        plan = plans.Filter(plan, conjunction([Compare(Comparison.GT, left, zero), on_right]))
    return plans.Project(plan, tuple(map(Binding.passing, node.columns)))
