"""Where SQL leaves a query's result open, and a form of the query that does not."""

from collections.abc import Iterator
from dataclasses import replace

from ....planner.facts.equality import has_one_form
from ....planner.plan.expressions import (
    AggregateCall,
    Cast,
    Expr,
    FrameUnit,
    Ref,
    SortKey,
    WindowCall,
)
from ....planner.plan.operators import (
    Aggregate,
    Filter,
    Limit,
    LockRows,
    Plan,
    Project,
    ProjectSet,
    RecursiveUnion,
    SetOperation,
    Sort,
    Window,
    With,
)
from ....planner.plan.properties import children, map_children
from ....values.types import BPCHAR, FLOATS, NUMERIC, TEXT, Type

_COLLECTORS = ("array_agg", "string_agg", "json_", "jsonb_", "any_value")
"""How the names of the aggregates start whose result shows the order of their input."""
_BY_POSITION = ("row_number", "ntile", "lag", "lead")
_BY_PEERS = ("rank", "dense_rank", "percent_rank", "cume_dist")


def top_sort(plan: Plan) -> Sort | None:
    """The sort that gives `plan` its order."""
    while isinstance(plan, Project | Filter | Limit | LockRows | ProjectSet | With):
        plan = plan.input
    return plan if isinstance(plan, Sort) else None


def without_ties(node: Plan) -> Plan:
    """The plan with every column added to each order that can show in its result."""
    plan = map_children(node, _inside)
    match plan:
        case Sort(input, keys):
            return Sort(input, (*keys, *_all_columns(input)))
        case Limit(input) if top_sort(input) is None and input.output:
            return replace(plan, input=Sort(input, _all_columns(input)))
        case Window(input, order=order) if all(map(_ignores_peers, plan.parts(WindowCall))):
            return replace(plan, order=(*order, *_all_columns(input)))
        case Aggregate():
            return plan.map_parts(AggregateCall, _in_fixed_order)
        case _:
            return plan


def may_round_or_choose(plan: Plan) -> bool:
    """Whether it sums floats in some order, or keeps one of some equal values such as 1.0, 1.00."""
    return any(_has_several_forms(each) for node in _nodes(plan) for each in _merged_types(node))


def _inside(node: Expr | Plan) -> Expr | Plan:
    return without_ties(node) if isinstance(node, Plan) else map_children(node, _inside)


def _all_columns(plan: Plan) -> tuple[SortKey, ...]:
    return tuple(_total_order(Ref(column)) for column in plan.output)


def _total_order(value: Expr) -> SortKey:
    """A key under which only identical values tie, also for a type that has no order."""
    return SortKey(value if has_one_form(value.type) else Cast(value, TEXT))


def _ignores_peers(call: WindowCall) -> bool:
    """Whether further keys would only settle its ties, and not also change its frame."""
    name = call.function.name
    return name in _BY_POSITION or (name not in _BY_PEERS and call.frame.unit is FrameUnit.ROWS)


def _in_fixed_order(call: AggregateCall) -> AggregateCall:
    if call.distinct or not call.function.name.startswith(_COLLECTORS):
        return call
    return replace(call, order=(*call.order, *map(_total_order, call.arguments)))


def _nodes(node: Expr | Plan) -> Iterator[Expr | Plan]:
    yield node
    for child in children(node):
        yield from _nodes(child)


def _merged_types(node: Expr | Plan) -> list[Type]:
    match node:
        case AggregateCall(distinct=True):
            return [node.type]
        case AggregateCall(function) | WindowCall(function):
            return [node.type] if function.name in ("min", "max") or node.type.is_a(*FLOATS) else []
        case Aggregate(keys=keys):
            return [each.column.type for each in keys]
        case SetOperation(columns) | RecursiveUnion(columns):
            return [each.type for each in columns]
        case _:
            return []


def _has_several_forms(type: Type) -> bool:
    return not has_one_form(type) and not (type.is_a(NUMERIC, BPCHAR) and type.modifier >= 0)
