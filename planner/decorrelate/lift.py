"""The easy case: a subquery whose correlations are all in filters that can move to its top."""

from dataclasses import dataclass, replace

from ..plan.build import filtered
from ..plan.expressions import Column, Compare, Comparison, Expr
from ..plan.operators import Filter, Join, JoinKind, Plan, Project, Sort
from ..plan.properties import (
    can_fail,
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    is_volatile,
    output_set,
)
from .building import passing_also


@dataclass(frozen=True, slots=True)
class Equality:
    """A condition that compares a value of the outer side with one of the subquery."""

    operator: Comparison
    outer: Expr
    inner: Expr


@dataclass(frozen=True, slots=True)
class Lifted:
    """An uncorrelated plan, and the conditions on which to join it to the outer side."""

    plan: Plan
    conditions: tuple[Expr, ...] = ()

    def split(self) -> tuple[list[Equality], list[Expr]]:
        """The equalities among the conditions, and the rest."""
        inside = frozenset(self.plan.output)
        found = [_as_equality(each, inside) for each in self.conditions]
        rest = [each for each, equality in zip(self.conditions, found, strict=True) if not equality]
        return list(filter(None, found)), rest


def lift(plan: Plan, outer: frozenset[Column]) -> Lifted | None:
    """Take out of `plan` the conditions that read `outer`, if nothing else in it does.

    A volatile plan is refused, as it must run anew for each outer row. So is one in which only
    those conditions connect some tables, as it would be left with their cross product.
    """
    lifted = None if is_volatile(plan) else _lift(plan, outer)
    if lifted is None or len(lifted.conditions) < 2:
        return lifted
    read = free_columns(conjunction(lifted.conditions))
    return lifted if sum(bool(read & each) for each in _connected(lifted.plan)) < 2 else None


def _connected(plan: Plan) -> list[frozenset[Column]]:
    """The columns in `plan`, grouped by the tables that its conditions join."""
    match plan:
        case Filter(_, condition) | Join(condition=condition):
            links = [*map(free_columns, conjuncts(condition))]
        case Project(_, bindings):
            links = [free_columns(each.expression) | {each.column} for each in bindings]
        case _:
            return [output_set(plan)]
    groups = [group for each in plan.inputs for group in _connected(each)]
    for link in links:
        joined = link.union(*(each for each in groups if each & link))
        groups = [*(each for each in groups if not each & link), joined]
    return groups


def _lift(plan: Plan, outer: frozenset[Column]) -> Lifted | None:
    if free_columns(plan).isdisjoint(outer):
        return Lifted(plan)
    match plan:
        case Filter(input, condition):
            below = _lift(input, outer)
            return below and _with_conditions(below, conjuncts(condition), outer)
        case Project(input, bindings):
            # Below the lifted conditions, a binding would also meet the rows that they reject.
            if any(can_fail(each) or _reads(each.expression, outer) for each in bindings):
                return None
            below = _lift(input, outer)
            return below and _projected(plan, below)
        case Sort(input):
            return _lift(input, outer)
        case Join():
            return _joined(plan, outer)
        case _:
            return None


def _with_conditions(
    below: Lifted, conditions: list[Expr], outer: frozenset[Column]
) -> Lifted | None:
    lifted = list(below.conditions)
    staying: list[Expr] = []
    for each in conditions:
        if _reads(each, outer) and has_subquery(each):
            return None
        (lifted if _reads(each, outer) else staying).append(each)
    return Lifted(filtered(below.plan, staying), tuple(lifted))


def _projected(project: Project, below: Lifted) -> Lifted:
    read = free_columns(conjunction(below.conditions))
    needed = [column for column in below.plan.output if column in read]
    return Lifted(passing_also(project, below.plan, needed), below.conditions)


def _joined(join: Join, outer: frozenset[Column]) -> Lifted | None:
    left = _lift(join.left, outer)
    if left is None:
        return None
    if join.kind is JoinKind.INNER:
        right = _lift(join.right, outer)
        if right is None:
            return None
        both = Lifted(Join(join.kind, left.plan, right.plan), left.conditions + right.conditions)
        return _with_conditions(both, conjuncts(join.condition), outer)
    keeps_left = join.kind in (JoinKind.LEFT, JoinKind.SEMI, JoinKind.ANTI)
    if not keeps_left or _reads(join.right, outer) or _reads(join.condition, outer):
        return None
    return Lifted(replace(join, left=left.plan), left.conditions)


def _reads(node: Expr | Plan, columns: frozenset[Column]) -> bool:
    return not free_columns(node).isdisjoint(columns)


def _as_equality(condition: Expr, inside: frozenset[Column]) -> Equality | None:
    match condition:
        case Compare(Comparison.EQ | Comparison.NOT_DISTINCT as operator, left, right):
            for outer, inner in ((left, right), (right, left)):
                is_inner = _reads(inner, inside) and free_columns(inner) <= inside
                if is_inner and not _reads(outer, inside):
                    return Equality(operator, outer, inner)
            return None
        case _:
            return None
