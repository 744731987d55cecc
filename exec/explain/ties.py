"""Where SQL leaves a query's result open, and a form of the query that does not."""

from collections.abc import Iterator
from dataclasses import replace

from ...planner.facts.equality import has_one_form
from ...planner.plan.expressions import (
    AggregateCall,
    Cast,
    Expr,
    FrameUnit,
    Ref,
    SortKey,
    WindowCall,
)
from ...planner.plan.operators import (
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
from ...planner.plan.properties import children, map_children
from ...values.functions.declare import Kind
from ...values.types import BPCHAR, FLOATS, NUMERIC, TEXT, Type

_COLLECTORS = ("array_agg", "string_agg", "json_", "jsonb_", "any_value")
"""How the names of the aggregates start whose result shows the order of their input."""
_POSITIONAL = ("row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value")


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
    return tuple(key for column in plan.output for key in _total_order(Ref(column)))


def _total_order(value: Expr) -> list[SortKey]:
    forms = [] if has_one_form(value.type) else [SortKey(Cast(value, TEXT))]
    return [SortKey(value), *forms]


def _ignores_peers(call: WindowCall) -> bool:
    """Whether further keys would only settle its ties, and not also change its frame."""
    if call.function.kind is Kind.WINDOW:
        by_row = call.function.name in _POSITIONAL[:4]
        return by_row or (call.function.name in _POSITIONAL and call.frame.unit is FrameUnit.ROWS)
    return call.frame.unit is FrameUnit.ROWS


def _in_fixed_order(call: AggregateCall) -> AggregateCall:
    if call.distinct or not call.function.name.startswith(_COLLECTORS):
        return call
    settled = (key for argument in call.arguments for key in _total_order(argument))
    return replace(call, order=(*call.order, *settled))


def _nodes(node: Expr | Plan) -> Iterator[Expr | Plan]:
    yield node
    for child in children(node):
        yield from _nodes(child)


def _merged_types(node: Expr | Plan) -> list[Type]:
    match node:
        case AggregateCall() | WindowCall():
            chooses = node.function.name in ("min", "max") or getattr(node, "distinct", False)
            return [node.type] if chooses or node.type.is_a(*FLOATS) else []
        case Aggregate(keys=keys):
            return [each.column.type for each in keys]
        case SetOperation(columns) | RecursiveUnion(columns):
            return [each.type for each in columns]
        case _:
            return []


def _has_several_forms(type: Type) -> bool:
    return not has_one_form(type) and not (type.is_a(NUMERIC, BPCHAR) and type.modifier >= 0)
