"""Divides an aggregate among tasks."""

from collections.abc import Sequence
from dataclasses import replace

from ...values.types import INTEGERS
from ..joins.spread import Estimate
from ..plan.expressions import Expr, Ref
from ..plan.operators import Aggregate
from ..plan.properties import can_fail, free_columns
from .exchanges import Exchanges, Placed
from .partials import calls_of, is_splittable, split

_VALUES_PER_TASK = 1000
"""So many values of one key spread the groups as evenly as all the keys would."""


def divide_aggregate(
    node: Aggregate, below: Placed, groups: Estimate, exchanges: Exchanges
) -> Placed | None:
    """The aggregate divided among tasks, or None if the server has to compute it."""
    sets = node.grouping_sets or [range(len(node.keys))]
    common = [key for at, key in enumerate(node.keys) if all(at in each for each in sets)]
    keys = [each.expression for each in common if free_columns(each.expression)]
    has_few_groups = groups.rows * exchanges.policy.tasks <= exchanges.policy.gathered_groups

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
    node: Aggregate, below: Placed, groups: Estimate, exchanges: Exchanges, *, gathered: bool
) -> Placed:
    parts = split(replace(node, input=below.plan))
    rows = min(groups.rows * exchanges.policy.tasks, max(below.rows, groups.rows))
    partial = Placed(parts.partial, rows, divided=True)
    if gathered or not node.keys:
        return Placed(parts.finish(exchanges.gather(partial).plan), groups.rows)
    if node.grouping_sets is not None:
        shuffled = exchanges.shuffle(partial, [*map(Ref, parts.keys)])
        return Placed(parts.finish(shuffled.plan), groups.rows, divided=True)
    chosen = _spreading(node, groups, exchanges.policy.tasks)
    shuffled = exchanges.shuffle(partial, [Ref(parts.keys[at]) for at in chosen])
    hashed_by = tuple(frozenset([node.keys[at].column]) for at in chosen)
    return Placed(parts.finish(shuffled.plan), groups.rows, True, hashed_by)


def _spreading(node: Aggregate, groups: Estimate, tasks: int) -> Sequence[int]:
    """The places of the keys to hash. One integer is much cheaper than several strings."""
    counts = {
        at: groups.spread(Ref(each.column)).distinct
        for at, each in enumerate(node.keys)
        if each.column.type.is_a(*INTEGERS) and isinstance(each.expression, Ref)
    }
    best = max(counts, key=counts.__getitem__, default=None)
    is_enough = best is not None and counts[best] >= _VALUES_PER_TASK * tasks
    return [best] if best is not None and is_enough else range(len(node.keys))
