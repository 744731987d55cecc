"""Cheaper plans for the question whether a plan has a row."""

from dataclasses import replace

from ...values.functions import overloads
from ...values.types import INT8
from ..plan.build import filtered
from ..plan.expressions import AggregateCall, Compare, Comparison, Expr, Literal, Ref
from ..plan.operators import Aggregate, Filter, Limit, Plan, Project, Sort
from ..plan.properties import conjuncts, free_columns, has_effects, is_volatile, output_set
from .building import named

_DECIDING_AGGREGATE = {
    Comparison.LT: "max",
    Comparison.LE: "max",
    Comparison.GT: "min",
    Comparison.GE: "min",
}


def for_existence(plan: Plan) -> Plan:
    """A plan that has a row exactly if `plan` has one."""
    match plan:
        case Project(input) | Sort(input):
            return for_existence(input)
        case Aggregate(input, keys, grouping_sets=None) if keys:
            return for_existence(input)
        case Limit(input, Literal(int(count)), None) if count > 0:
            return for_existence(input)
        case _ if has_effects(plan):
            return Limit(plan, Literal(1, INT8))
        case Filter() if not is_volatile(plan.condition):
            return _by_extreme(plan) or plan
        case _:
            return plan


def _by_extreme(plan: Filter) -> Plan | None:
    """`outer < inner` holds for some row if it does for the greatest, so no pairs are needed."""
    inside = output_set(plan.input)
    conditions = conjuncts(plan.condition)
    correlated = [each for each in conditions if not free_columns(each) <= inside]
    if len(correlated) != 1 or not isinstance(test := correlated[0], Compare):
        return None
    if not free_columns(test.left).isdisjoint(inside):
        test = Compare(test.operator.mirrored, test.right, test.left)
    if not (free_columns(test.left).isdisjoint(inside) and free_columns(test.right) <= inside):
        return None
    if not (call := _extreme(test.operator, test.right)):
        return None
    extreme = named(call.function.name, call)
    rows = filtered(plan.input, (each for each in conditions if each is not correlated[0]))
    return Filter(Aggregate(rows, (), (extreme,)), replace(test, right=Ref(extreme.column)))


def _extreme(operator: Comparison, value: Expr) -> AggregateCall | None:
    for function in overloads(_DECIDING_AGGREGATE.get(operator, "")):
        if function.parameters == (value.type.plain,):
            return AggregateCall(function, (value,), value.type.plain)
    return None
