"""Subqueries that are the only link between the inputs of a join.

As a filter above the join, such a subquery would meet every pair of rows. So its result is
computed first, and becomes the join's key.
"""

from dataclasses import replace
from functools import reduce

from ..plan.build import filtered, selected
from ..plan.expressions import TRUE, Compare, Comparison, Expr, Ref, Subquery, SubqueryKind
from ..plan.operators import Aggregate, Filter, Join, JoinKind, Plan
from ..plan.properties import (
    conjunction,
    conjuncts,
    free_columns,
    is_lateral,
    is_volatile,
    output_set,
    split_join_condition,
)
from .building import cross, named
from .existence import for_existence
from .expressions import SubqueryRemover, needs_join
from .lift import lift
from .outer import Outer

_MAY_BE_LATERAL = (JoinKind.INNER, JoinKind.LEFT, JoinKind.SEMI, JoinKind.ANTI)


def with_subquery_as_key(plan: Filter | Join) -> Plan | None:
    """None unless some join that this is, or filters, lacks a key that a subquery can give it."""
    for join in () if is_volatile(plan.condition) else _joins_without_keys(plan):
        conditions = conjuncts(join.condition)
        for each in conditions:
            if needs_join(each, join.inputs):
                others = conjunction(it for it in conditions if it is not each)
                rest = replace(join, condition=others)
                if linked := _by_value(rest, each) or _by_rows(rest, each):
                    return selected(linked, plan.output)
    return None


def _joins_without_keys(plan: Filter | Join) -> list[Join]:
    """Ways to write `plan` as one. Inner joins are cut between inputs that no equalities link."""
    if isinstance(plan, Join) and not _is_inner(plan):
        keys = (it for it in split_join_condition(plan)[0] if not needs_join(it, plan.inputs))
        return [] if is_lateral(plan) or any(keys) else [plan]
    inputs, conditions = _flattened(plan.input if isinstance(plan, Filter) else plan)
    conditions += conjuncts(plan.condition) if isinstance(plan, Filter) else ()
    plain = [each for each in conditions if not needs_join(each, inputs)]
    groups = [[each] for each in inputs]
    for each in plain:
        if isinstance(each, Compare) and each.operator in (Comparison.EQ, Comparison.NOT_DISTINCT):
            linked = [group for group in groups if _reads(each, *group)]
            groups = [group for group in groups if not _reads(each, *group)]
            groups += [[input for group in linked for input in group]] if linked else []
    if len(groups) < 2 or any(map(is_volatile, conditions)):
        return []

    def cut_off(group: list[Plan]) -> Join:
        others = [input for each in groups if each is not group for input in each]
        own = [each for each in plain if not _reads(each, *others)]
        theirs = [each for each in plain if _reads(each, *others) and not _reads(each, *group)]
        left, right = filtered(reduce(cross, group), own), filtered(reduce(cross, others), theirs)
        between = (each for each in conditions if each not in (*own, *theirs))
        return Join(JoinKind.INNER, left, right, conjunction(between))

    return list(map(cut_off, groups))


def _is_inner(join: Join) -> bool:
    return join.kind is JoinKind.INNER and not is_lateral(join)


def _flattened(plan: Plan) -> tuple[list[Plan], list[Expr]]:
    """The inputs of a tree of inner joins, and its conditions."""
    if not (isinstance(plan, Join) and _is_inner(plan)):
        return [plan], []
    (lefts, earlier), (rights, later) = map(_flattened, plan.inputs)
    return [*lefts, *rights], [*earlier, *later, *conjuncts(plan.condition)]


def _reads(node: Expr | Plan, *inputs: Plan) -> bool:
    return any(not free_columns(node).isdisjoint(output_set(each)) for each in inputs)


def _by_value(join: Join, condition: Expr) -> Plan | None:
    """For `b.id = (SELECT ... a.x ...)`. The subquery is joined to the input that it reads.

    As for a hash key in PostgreSQL, the join's other conditions do not guard it.
    """
    keys, _ = split_join_condition(replace(join, condition=condition))
    if not keys:
        return None
    [key], left, right = keys, Outer(join.left), Outer(join.right)
    sides = SubqueryRemover(left).remove(key.left), SubqueryRemover(right).remove(key.right)
    conditions = conjunction([Compare(key.operator, *sides), join.condition])
    keyed = Join(join.kind, left.plan, right.plan, conditions)
    return left.shared.around(right.shared.around(keyed))


def _by_rows(join: Join, condition: Expr) -> Plan | None:
    """For IN and EXISTS. A pair of rows matches at most one of the subquery's distinct keys."""
    left, right = join.inputs
    if not (join.kind in _MAY_BE_LATERAL and _reads(condition, left)):
        return None
    match condition:
        case Subquery(SubqueryKind.EXISTS, plan):
            rows = for_existence(plan)
        case Subquery(SubqueryKind.ANY, plan, test=test):
            rows = filtered(plan, [test or TRUE])
        case _:
            return None
    lifted = lift(rows, output_set(left) | output_set(right)) or lift(rows, output_set(right))
    if lifted is None:
        return None
    equalities, rest = lifted.split()
    has_key = any(_reads(it.outer, right) and not _reads(it.outer, left) for it in equalities)
    if not has_key or _reads(conjunction(rest), lifted.plan):
        return None
    keys = tuple(named("key", each.inner) for each in equalities)
    matches = (
        Compare(each.operator, each.outer, Ref(key.column))
        for each, key in zip(equalities, keys, strict=True)
    )
    both = cross(Aggregate(lifted.plan, keys), right)
    return Join(join.kind, left, both, conjunction([*matches, *rest, join.condition]))
