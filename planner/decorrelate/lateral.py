"""Removes the dependence of a join's right input on its left."""

from dataclasses import replace

from ..plan.build import filtered, selected
from ..plan.expressions import TRUE, Column
from ..plan.operators import (
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Plan,
    Project,
    ProjectSet,
    Sort,
    Values,
)
from ..plan.properties import free_columns, has_one_row, is_volatile, output_set
from .building import count_rows, cross, extend
from .empty import or_empty_value
from .laziness import with_guarded_filters
from .lift import lift
from .outer import Outer
from .push import as_projection, can_push


def unnest_lateral(join: Join) -> Plan:
    """The same rows without this lateral join, or `join` itself if it has to stay."""
    right = with_guarded_filters(join.right, output_set(join.left))
    always_matches = join.condition == TRUE and has_one_row(join.right)
    if join.kind is JoinKind.INNER or (join.kind is JoinKind.LEFT and always_matches):
        plan = filtered(_apply(join.left, right), [join.condition])
    else:
        plan = _joined(replace(join, right=right))
    core = plan.input if isinstance(plan, Filter) else plan
    if isinstance(core, Join) and core.left is join.left and core.right is right:
        return join
    return selected(plan, join.output)


def _apply(left: Plan, right: Plan) -> Plan:
    """Each row of `left` with the rows that `right` gives for it.

    An operator that works row by row can as well stand above the join, which needs no domain.
    """
    columns = frozenset(left.output)
    if free_columns(right).isdisjoint(columns) and not is_volatile(right):
        return cross(left, right)
    if lifted := lift(right, columns):
        return filtered(cross(left, lifted.plan), lifted.conditions)
    match right:
        case Project() | Filter() | ProjectSet() if _needs_its_reader(right.input, columns):
            return _joined(Join(JoinKind.INNER, left, right))
        case Project(input, bindings):
            return selected(extend(_apply(left, input), bindings), (*left.output, *right.output))
        case Filter(input) | ProjectSet(input):
            return replace(right, input=_apply(left, input))
        case Sort(input):
            return _apply(left, input)
        case Values():
            return _apply(left, as_projection(right))
        case Join(JoinKind.INNER | JoinKind.LEFT | JoinKind.SEMI | JoinKind.ANTI):
            return replace(right, left=_apply(left, right.left))
        case Aggregate(keys=(), grouping_sets=None):
            return _summarized(left, right)
        case _:
            return _joined(Join(JoinKind.INNER, left, right))


def _needs_its_reader(plan: Plan, outer: frozenset[Column]) -> bool:
    """It must run for each outer row, and only the operator above it says so."""
    return is_volatile(plan) and free_columns(plan).isdisjoint(outer) and not can_push(plan, outer)


def _joined(join: Join) -> Plan:
    outer = Outer(join.left)
    outer.join(join.kind, join.right, join.condition)
    return outer.shared.around(outer.plan)


def _summarized(left: Plan, aggregate: Aggregate) -> Plan:
    outer = Outer(left)
    calls = [Binding(each.column.renewed(), each.expression) for each in aggregate.calls]
    outer.summarize(aggregate.input, tuple(calls or [count_rows()]), TRUE)
    results = (
        Binding(call.column, or_empty_value(call, joined.column))
        for call, joined in zip(aggregate.calls, calls, strict=True)
    )
    return outer.shared.around(extend(outer.plan, results))
