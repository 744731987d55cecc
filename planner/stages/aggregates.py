"""Divides an aggregate among tasks."""

from dataclasses import replace

from ..plan.expressions import Expr, Ref
from ..plan.operators import Aggregate
from ..plan.properties import can_fail, free_columns
from .exchanges import Exchanges, Placed
from .partials import calls_of, is_splittable, split


def divide_aggregate(
    node: Aggregate, below: Placed, groups: float, exchanges: Exchanges
) -> Placed | None:
    """None if the server has to do it. `groups` is an estimate."""
    sets = node.grouping_sets or [range(len(node.keys))]
    common = [key for at, key in enumerate(node.keys) if all(at in each for each in sets)]
    keys = [each.expression for each in common if free_columns(each.expression)]
    has_few_groups = groups * exchanges.policy.tasks <= exchanges.policy.gathered_groups

    if not below.keeps_together(keys):
        distinct = _distinct_arguments(node)
        if is_splittable(node) and not distinct:
            return _in_two_steps(node, below, groups, exchanges, gathered=has_few_groups)
        # Few groups would leave most tasks idle.
        if is_splittable(node) and len(distinct) == 1 and (has_few_groups or not keys):
            [argument] = distinct
            if free_columns(argument) and not _is_guarded(node, argument):
                if not below.keeps_together([argument]):
                    below = exchanges.shuffle(below, [argument])
                return _in_two_steps(node, below, groups, exchanges, gathered=has_few_groups)
        if not keys:
            return None
        below = exchanges.shuffle(below, keys)
    return below.under(replace(node, input=below.plan), common)


def _distinct_arguments(node: Aggregate) -> set[Expr]:
    return {argument for call in calls_of(node) if call.distinct for argument in call.arguments}


def _is_guarded(node: Aggregate, argument: Expr) -> bool:
    """Whether a FILTER may be what keeps `argument` from failing."""
    return can_fail(argument) and any(call.filter for call in calls_of(node))


def _in_two_steps(
    node: Aggregate, below: Placed, groups: float, exchanges: Exchanges, *, gathered: bool
) -> Placed:
    parts = split(replace(node, input=below.plan))
    rows = min(groups * exchanges.policy.tasks, max(below.rows, groups))
    partial = Placed(parts.partial, rows, divided=True)
    if gathered or not node.keys:
        return Placed(parts.finish(exchanges.gather(partial).plan), groups)
    shuffled = exchanges.shuffle(partial, [Ref(each) for each in parts.keys])
    hashed_by = tuple(frozenset([each.column]) for each in node.keys)
    is_plain = node.grouping_sets is None
    return Placed(parts.finish(shuffled.plan), groups, True, hashed_by if is_plain else ())
