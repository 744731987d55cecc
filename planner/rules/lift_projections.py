"""Moves projections up and out of the way of the rules that look at adjacent operators."""

from dataclasses import replace

from ..facts import Facts
from ..plan.expressions import Ref
from ..plan.operators import Filter, Join, JoinKind, Plan, Project, Sort, Window
from ..plan.properties import free_columns, has_subquery, is_volatile, substitute
from .build import definitions, restored
from .declare import rule
from .merge_projections import is_free

_PADS_LEFT = (JoinKind.RIGHT, JoinKind.FULL)
_PADS_RIGHT = (JoinKind.LEFT, JoinKind.FULL)


@rule(Filter, Sort, Window, Join)
def lift_projections(node: Filter | Sort | Window | Join, facts: Facts) -> Plan | None:
    """Rename columns after an operator instead of before it.

    A projection that computes is lifted only from between two joins, so that they can be
    reordered. Nothing but a column is lifted from the padded side of an outer join: it would
    not turn NULL with its row.
    """
    if not isinstance(node, Join):
        below = node.input
        if isinstance(below, Project) and all(is_free(each.expression) for each in below.bindings):
            return _above(node, replace(node, input=below.input), below)
    elif isinstance(node.left, Project) and _leaves(node, node.left, node.kind in _PADS_LEFT):
        return _above(node, replace(node, left=node.left.input), node.left)
    elif isinstance(node.right, Project) and _leaves(node, node.right, node.kind in _PADS_RIGHT):
        return _above(node, replace(node, right=node.right.input), node.right)
    return None


def _leaves(join: Join, side: Project, padded: bool) -> bool:
    values = definitions(side)
    if padded:
        return all(
            isinstance(each, Ref) and each.column in side.input.output for each in values.values()
        )
    read = free_columns(join.condition) | free_columns(join.right)
    return all(
        is_free(each)
        or (
            isinstance(side.input, Join)
            and column not in read
            and not (is_volatile(each) or has_subquery(each))
        )
        for column, each in values.items()
    )


def _above(node: Plan, bypassed: Plan, project: Project) -> Plan:
    values = definitions(project)
    return restored(substitute(bypassed, values), node.output, values)
