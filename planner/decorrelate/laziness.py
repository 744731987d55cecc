"""A subquery that runs for each row does only what that row needs. These keep its joins as lazy."""

from dataclasses import replace
from itertools import starmap

from ...values.types import INT8
from ..plan.copy import renew
from ..plan.expressions import TRUE, Case, Column, Expr, Literal, When
from ..plan.operators import Filter, Limit, Plan
from ..plan.properties import (
    can_fail,
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    is_volatile,
)
from .building import only_if


def with_guarded_filters(plan: Plan, outer: frozenset[Column]) -> Plan:
    """Ties each condition that can fail to the correlated conditions beside it.

    In `k = outer.k AND 10 / v > 1` the division would otherwise move below the join to the outer
    side, and fail for rows that no outer row asks for.
    """
    if free_columns(plan).isdisjoint(outer) or not can_fail(plan):
        return plan
    plan = plan.map_parts(Plan, lambda input: with_guarded_filters(input, outer))
    if not isinstance(plan, Filter):
        return plan
    conditions = conjuncts(plan.condition)
    simple = [each for each in conditions if not (has_subquery(each) or is_volatile(each))]
    correlated = [each for each in simple if not free_columns(each).isdisjoint(outer)]

    def guarded(at: int, condition: Expr) -> Expr:
        if not can_fail(condition) or condition in correlated or condition not in simple:
            return condition
        guards = (each for each in correlated if each in conditions[:at] or not can_fail(each))
        return only_if(conjunction(guards), condition)

    return replace(plan, condition=conjunction(starmap(guarded, enumerate(conditions))))


def skipped_unless(condition: Expr, plan: Plan) -> Plan:
    """`plan`, or no rows without starting it. `condition` reads none of its columns."""
    if condition == TRUE:
        return plan
    every_row = When(renew(condition), Literal(None, INT8))
    return Limit(plan, Case((every_row,), Literal(0, INT8), INT8))
