"""Moving set-returning calls out of expressions, into `ProjectSet`s."""

from collections.abc import Sequence

from ...plan.expressions import Column, Expr, Ref
from ...plan.operators import Plan, ProjectSet, SetCall
from ...plan.properties import is_volatile
from ..expressions.set_calls import is_set_call, set_call_depth


def with_set_calls(plan: Plan, values: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """Calls that are nested equally deep run side by side, and the innermost run first."""
    while any(map(set_call_depth, values)):
        calls: list[SetCall] = []
        values = [_without_innermost(each, calls) for each in values]
        plan = ProjectSet(plan, tuple(calls))
    return plan, list(values)


def _without_innermost(value: Expr, calls: list[SetCall]) -> Expr:
    if not set_call_depth(value):
        return value
    if not (is_set_call(value) and set_call_depth(value) == 1):
        return value.map_parts(Expr, lambda part: _without_innermost(part, calls))
    for each in calls:
        if each.call == value and not is_volatile(value):
            return Ref(each.columns[0])
    calls.append(SetCall((Column.new(value.function.name, value.type),), value))
    return Ref(calls[-1].columns[0])
