"""Skips the ORDER BY of a view or subquery whose rows are only summed up."""

from dataclasses import replace

from ..facts import Facts
from ..plan.operators import Aggregate, Filter, Plan, Project, Sort
from ..plan.properties import ignores_order, is_volatile
from .declare import Rewritten, rule


@rule(Aggregate)
def drop_unused_sorts(node: Aggregate, facts: Facts) -> Rewritten | None:
    """Drop a sort below aggregates that do not depend on the order of their input.

    `array_agg` and its kin show that order, and so does a volatile call such as `nextval`.
    """
    unsorted = _unsorted(node.input)
    if not unsorted or is_volatile(node):
        return None
    if not all(ignores_order(each.expression) for each in node.calls):
        return None
    return Rewritten(replace(node, input=unsorted), "no aggregate depends on the order")


def _unsorted(plan: Plan) -> Plan | None:
    match plan:
        case Sort(input):
            return input
        case Project(input) | Filter(input) if below := _unsorted(input):
            return replace(plan, input=below)
        case _:
            return None
