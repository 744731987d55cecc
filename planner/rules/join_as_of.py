"""As-of joins: the latest row at or before each row's time, and the like."""

from collections.abc import Sequence
from dataclasses import replace

from ..facts import Facts
from ..plan.expressions import AggregateCall, Expr, Ref, SortKey, WindowCall
from ..plan.operators import Aggregate, Binding, Join, JoinKind, Plan, Project, Window
from ..plan.properties import free_columns, is_lateral, is_volatile, output_set
from ..plan.ranges import range_search
from .declare import Rewritten, rule


@rule(Window, Aggregate)
def join_as_of(node: Window | Aggregate, facts: Facts) -> Rewritten | None:
    """Give each row of a join only its first match, where only each group's first row is used.

    If a row of one input decides the group, then none of its matches but the first, in the order
    that the group is ranked by, can be the group's first.
    """
    if isinstance(node, Window):
        is_first = node.limit == 1 and all(
            it.function.name == "row_number" for it in node.parts(WindowCall)
        )
        groups, order = node.partition, node.order if is_first else ()
    else:
        groups, order = [each.expression for each in node.keys], _extreme_order(node)
    if not order or is_volatile(node) or (input := _nearest(node.input, groups, order)) is None:
        return None
    return Rewritten(replace(node, input=input), "each row gets only its nearest match")


def _extreme_order(node: Aggregate) -> tuple[SortKey, ...]:
    match node.parts(AggregateCall):
        case [AggregateCall(function, (argument,), filter=None)] if function.name in ("min", "max"):
            return (SortKey(argument, descending=function.name == "max"),)
        case _:
            return ()


def _nearest(plan: Plan, groups: Sequence[Expr], order: tuple[SortKey, ...]) -> Plan | None:
    if isinstance(plan, Project) and all(it.expression == Ref(it.column) for it in plan.bindings):
        input = _nearest(plan.input, groups, order)
        return input and replace(plan, input=input)
    if not isinstance(plan, Join) or plan.nearest or is_lateral(plan):
        return None
    mirrored = {JoinKind.INNER: JoinKind.INNER, JoinKind.RIGHT: JoinKind.LEFT}.get(plan.kind)
    joins = [plan] if plan.kind in (JoinKind.INNER, JoinKind.LEFT) else []
    joins += [Join(mirrored, plan.right, plan.left, plan.condition)] if mirrored else []
    for join in joins:
        left, right = output_set(join.left), output_set(join.right)
        is_grouped_by_left = all(free_columns(each).isdisjoint(right) for each in groups)
        if is_grouped_by_left and all(free_columns(each).isdisjoint(left) for each in order):
            nearest = replace(join, nearest=order, searches=True)
            if range_search(nearest):
                return (
                    nearest
                    if join is plan
                    else Project(nearest, tuple(map(Binding.passing, plan.output)))
                )
    return None
