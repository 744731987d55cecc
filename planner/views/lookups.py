"""Has a plan that joins a few rows to a table read only that table's rows with their keys.

It is what makes the cost follow the change. Each join keeps its condition, so a lookup may give
more rows than match, or all of them.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from operator import is_

from ...catalog.objects import Table
from ...values.functions.declare import Function
from ..plan.copy import renew
from ..plan.expressions import Call, Cast, Column, Compare, Comparison, Expr, Literal, Ref
from ..plan.operators import (
    Binding,
    Filter,
    Join,
    JoinKind,
    Plan,
    Project,
    Scan,
    Unary,
    Union,
    new_scratch_oid,
)
from ..plan.properties import free_columns, is_lateral, output_set, split_join_condition, substitute
from ..rules.build import definitions

_SYMMETRIC = (JoinKind.INNER, JoinKind.SEMI)
_LED_BY_LEFT = (*_SYMMETRIC, JoinKind.LEFT, JoinKind.ANTI)


@dataclass(frozen=True, slots=True)
class DeltaLookup:
    oid: int
    """Of the scratch table that is to hold the rows."""
    scan: Scan
    keys: tuple[Expr, ...]
    """Over the scan's columns."""
    matches_nulls: bool
    probe: Plan
    """Gives the wanted keys. It may read the tables of earlier lookups."""


def with_lookups(plan: Plan, small: Collection[int]) -> tuple[Plan, list[DeltaLookup]]:
    """`small` has the OIDs of the tables that hold a change."""
    planner = _Planner(set(small))
    return planner.visit(plan), planner.lookups


class _Planner:
    def __init__(self, small: set[int]) -> None:
        self._small = small
        self.lookups: list[DeltaLookup] = []

    def visit(self, plan: Plan) -> Plan:
        plan = plan.map_parts(Plan, self.visit)
        if not isinstance(plan, Join) or free_columns(plan) or is_lateral(plan):
            return plan
        keys = split_join_condition(plan)[0]
        if plan.kind in _LED_BY_LEFT and self._is_small(plan.left):
            return replace(plan, right=self._led(plan.right, keys, plan.left))
        if plan.kind in _SYMMETRIC and self._is_small(plan.right):
            swapped = [replace(each, left=each.right, right=each.left) for each in keys]
            return replace(plan, left=self._led(plan.left, swapped, plan.right))
        return plan

    def _led(self, plan: Plan, keys: Sequence[Compare], leader: Plan) -> Plan:
        narrowed = self._narrowed(plan, keys, leader)
        return plan if narrowed is plan else self.visit(narrowed)

    def _is_small(self, plan: Plan) -> bool:
        match plan:
            case Scan():
                return plan.relation.oid in self._small
            case Unary() | Union() | Join():
                return all(map(self._is_small, plan.inputs))
            case _:
                return False

    def _narrowed(self, plan: Plan, keys: Sequence[Compare], leader: Plan) -> Plan:
        """Each of `keys` has on its left what `leader` gives, and on its right what `plan` must."""
        keys = [it for it in keys if free_columns(it.right) <= output_set(plan)]
        if not keys or self._is_small(plan):
            return plan
        match plan:
            case Scan():
                return self._looked_up(plan, [it for it in keys if _is_cheap(it.right)], leader)
            case Project(input):
                below = [replace(it, right=substitute(it.right, definitions(plan))) for it in keys]
                return plan.map_parts(Plan, lambda _: self._narrowed(input, below, leader))
            case Filter(input):
                return plan.map_parts(Plan, lambda _: self._narrowed(input, keys, leader))
            case Union(columns, branches):
                parts = tuple(
                    self._narrowed(each, _renamed(keys, columns, each.output), leader)
                    for each in branches
                )
                return plan if all(map(is_, parts, branches)) else replace(plan, branches=parts)
            case Join(kind, left, right) if kind in _LED_BY_LEFT:
                if (narrowed := self._narrowed(left, keys, leader)) is not left:
                    return replace(plan, left=narrowed)
                narrowed = self._narrowed(right, keys, leader) if kind is JoinKind.INNER else right
                return plan if narrowed is right else replace(plan, right=narrowed)
            case _:
                return plan

    def _looked_up(self, scan: Scan, keys: Sequence[Compare], leader: Plan) -> Plan:
        if not keys or not isinstance(scan.relation, Table):
            return scan
        wanted = tuple(Binding(Column.new("key", it.left.type), it.left) for it in keys)
        matches_nulls = any(each.operator is Comparison.NOT_DISTINCT for each in keys)
        held = tuple(each.right for each in keys)
        lookup = DeltaLookup(
            new_scratch_oid(), scan, held, matches_nulls, renew(Project(leader, wanted))
        )
        self.lookups.append(lookup)
        self._small.add(lookup.oid)
        return replace(scan, relation=replace(scan.relation, oid=lookup.oid))


def _renamed(
    keys: Sequence[Compare], old: Sequence[Column], new: Sequence[Column]
) -> list[Compare]:
    names = dict(zip(old, map(Ref, new), strict=True))
    return [replace(each, right=substitute(each.right, names)) for each in keys]


def _is_cheap(key: Expr) -> bool:
    """Whether an index of it costs about what one of a column does."""
    match key:
        case Ref() | Cast(Ref()) | Call(Function(name="date_trunc"), (Literal(), Ref())):
            return True
        case _:
            return False
