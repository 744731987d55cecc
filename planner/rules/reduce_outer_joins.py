"""Turns outer joins into inner ones where a later condition drops the padded rows."""

from collections.abc import Sequence
from dataclasses import replace

from ..facts import Facts
from ..facts.nulls import rejects_nulls
from ..plan.expressions import Column, Compare, Comparison, Expr
from ..plan.operators import Aggregate, Filter, Join, JoinKind, Plan
from ..plan.properties import can_fail, conjuncts, free_columns, is_volatile, node_kinds, output_set
from ..plan.tree import memoized
from .declare import Rewritten, rule
from .place_join_conditions import FILTERS_LEFT, FILTERS_RIGHT

_PADDED_SIDES = {
    JoinKind.INNER: (False, False),
    JoinKind.LEFT: (False, True),
    JoinKind.RIGHT: (True, False),
    JoinKind.FULL: (True, True),
}
_KINDS = {padded: kind for kind, padded in _PADDED_SIDES.items()}


@rule(Filter, Join)
def reduce_outer_joins(node: Filter | Join, facts: Facts) -> Rewritten | None:
    """Stop padding the side of an outer join whose NULLs a condition above rejects.

    The padded rows would all be dropped. A test that they can pass, such as IS NULL or
    IS NOT TRUE, rejects nothing.
    """
    conditions = conjuncts(node.condition)
    changes: list[str] = []
    if isinstance(node, Filter):
        inputs = {"input": _reduced(node.input, conditions, changes)}
    else:
        left = conditions if node.kind in FILTERS_LEFT else []
        right = conditions if node.kind in FILTERS_RIGHT else []
        inputs = {
            "left": _reduced(node.left, left, changes),
            "right": _reduced(node.right, right, changes),
        }
    return Rewritten(replace(node, **inputs), "; ".join(changes)) if changes else None


@memoized
def _padded_columns(plan: Plan) -> frozenset[Column]:
    match plan:
        case Filter(input):
            return _padded_columns(input)
        case Join(kind, left, right):
            pads_left, pads_right = _PADDED_SIDES.get(kind, (False, False))
            from_left = output_set(left) if pads_left else _padded_columns(left)
            return from_left | (output_set(right) if pads_right else _padded_columns(right))
        case _:
            return frozenset()


def _reduced(plan: Plan, conditions: Sequence[Expr], changes: list[str]) -> Plan:
    padded = _padded_columns(plan)
    conditions = [each for each in conditions if not padded.isdisjoint(free_columns(each))]
    if not conditions:
        return plan
    if isinstance(plan, Join) and plan.kind in _PADDED_SIDES:
        pads_left, pads_right = _PADDED_SIDES[plan.kind]
        kind = _KINDS[
            pads_left and not _drops_padding(conditions, plan.left),
            pads_right and not _drops_padding(conditions, plan.right),
        ]
        if kind is not plan.kind:
            changes.append(f"a {plan.kind.lower()} join becomes {kind.lower()}")
            plan = replace(plan, kind=kind)
    return plan.map_parts(Plan, lambda each: _reduced(each, conditions, changes))


def _drops_padding(conditions: Sequence[Expr], side: Plan) -> bool:
    columns = output_set(side)
    if Aggregate in node_kinds(side) and any(_could_fail_early(c, columns) for c in conditions):
        return False
    return any(rejects_nulls(each, columns) and not is_volatile(each) for each in conditions)


def _could_fail_early(condition: Expr, side: frozenset[Column]) -> bool:
    """Whether an inner join would compute something that can fail for rows without a match.

    A decorrelated subquery is an outer join to groups. Those that no row asks for must not raise.
    """
    is_key = isinstance(condition, Compare) and condition.operator is Comparison.EQ
    pieces = condition.parts(Expr) if is_key else [condition]
    return any(can_fail(each) and free_columns(each) <= side for each in pieces)
