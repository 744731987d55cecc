"""Moves each conjunct of a filter as near to the scans as it may go."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from ..facts import Facts
from ..facts.equality import ignores_form
from ..plan.build import filtered
from ..plan.expressions import Column, Expr, Literal, Ref, Subquery
from ..plan.operators import (
    Aggregate,
    Filter,
    Join,
    JoinKind,
    Limit,
    LockRows,
    Plan,
    Project,
    ProjectSet,
    RecheckQuery,
    SetOperation,
    Sort,
    Unary,
    Union,
    Window,
    With,
)
from ..plan.properties import (
    can_fail,
    children,
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    is_leakproof,
    is_volatile,
    output_set,
    substitute,
)
from ..plan.tree import Node, memoized
from .build import definitions
from .declare import rule

_Sink: TypeAlias = tuple[Callable[[Expr], bool], Callable[[Sequence[Expr]], Plan]]
"""Which conjuncts an operator lets through, and the operator with those below it."""

_MOST_GROWTH = 200
"""In nodes. Without it, stacked projections that each read a column twice double a condition."""


@rule(Filter, essential=True)
def push_filters(node: Filter, facts: Facts) -> Plan | None:
    """Move conditions below the operators that do not change their outcome.

    A condition passes an aggregate or a window only if it keeps or drops whole groups, and passes
    no limit, but for a security barrier if it is leakproof. As in PostgreSQL, one that can fail is
    guarded by the conditions on its own table, which come first, but not by a join.
    """
    input, conditions = node.input, conjuncts(node.condition)
    if isinstance(input, Filter):
        return filtered(input.input, [input.condition, *conditions])
    if not conditions:
        return input
    if sink := _sink(input):
        admits, with_below = sink
        candidates = movable(conditions, output_set(input))
        if below := [each for each in candidates if admits(each)]:
            return filtered(with_below(below), without(conditions, below))
    ordered = sorted(conditions, key=lambda each: can_fail(each) or is_volatile(each))
    return None if ordered == conditions else filtered(input, ordered)


def movable(conditions: Sequence[Expr], columns: frozenset[Column]) -> list[Expr]:
    """The conditions that need not stay where they were written.

    A volatile one is due once for each row there. Correlations wait for decorrelation, and so
    does whatever can fail beside one, as it may be the guard.
    """
    local = [each for each in conditions if free_columns(each) <= columns]
    guarded = len(local) < len(conditions)
    return [
        each
        for each in local
        if not (is_volatile(each) or _awaits_decorrelation(each) or (guarded and can_fail(each)))
    ]


def without(conditions: Iterable[Expr], moved: Iterable[Expr]) -> list[Expr]:
    gone = set(map(id, moved))
    return [each for each in conditions if id(each) not in gone]


def _awaits_decorrelation(node: Node) -> bool:
    if isinstance(node, Subquery):
        return node.test is not None or bool(free_columns(node))
    return has_subquery(node) and any(map(_awaits_decorrelation, children(node)))


def _sink(input: Plan) -> _Sink | None:
    match input:
        case Join(JoinKind.INNER):
            return _anything, lambda below: replace(
                input, condition=conjunction([input.condition, *below])
            )
        case Join(JoinKind.LEFT | JoinKind.SEMI | JoinKind.ANTI, left):
            return _within(left), lambda below: replace(input, left=filtered(left, below))
        case Join(JoinKind.RIGHT | JoinKind.RIGHT_SEMI | JoinKind.RIGHT_ANTI, right=right):
            return _within(right), lambda below: replace(input, right=filtered(right, below))
        case Project():
            return _through_definitions(input, definitions(input), _anything)
        case Aggregate(keys=keys, grouping_sets=None) if keys:
            values = {each.column: each.expression for each in keys}
            return _through_definitions(input, values, _on_whole_groups(values))
        case Window(partition=partition):
            keys = [each.column for each in partition if isinstance(each, Ref)]
            return _through_definitions(input, {}, _on_whole_groups(keys))
        case Sort() | ProjectSet() | With():
            return _through_definitions(input, {}, _within(input.input))
        case Limit(is_barrier=True):
            return _through_definitions(input, {}, is_leakproof)
        case LockRows():
            return lambda each: not has_subquery(each), lambda below: _below_lock(input, below)
        case Union():
            return lambda each: not has_subquery(each), lambda below: _into_branches(input, below)
        case SetOperation():
            return _on_equal_rows, lambda below: _into_branches(input, below)
        case _:
            return None


def _anything(condition: Expr) -> bool:
    return True


def _within(plan: Plan) -> Callable[[Expr], bool]:
    return lambda condition: free_columns(condition) <= output_set(plan)


def _on_whole_groups(keys: Iterable[Column]) -> Callable[[Expr], bool]:
    columns = frozenset(keys)
    return lambda condition: free_columns(condition) <= columns and ignores_form(condition)


def _on_equal_rows(condition: Expr) -> bool:
    return ignores_form(condition) and not (can_fail(condition) or has_subquery(condition))


def _through_definitions(
    node: Unary, values: dict[Column, Expr], allows: Callable[[Expr], bool]
) -> _Sink:
    def admits(condition: Expr) -> bool:
        read = [values[each] for each in free_columns(condition) if each in values]
        if not allows(condition) or any(is_volatile(each) or has_subquery(each) for each in read):
            return False
        if all(isinstance(each, Ref | Literal) for each in read):
            return True
        return _size(substitute(condition, values)) <= _size(condition) + _MOST_GROWTH

    def with_below(below: Sequence[Expr]) -> Plan:
        return replace(node, input=filtered(node.input, [substitute(c, values) for c in below]))

    return admits, with_below


def _below_lock(node: LockRows, conditions: Sequence[Expr]) -> Plan:
    """Moves conditions below a lock, and into its recheck, which a changed row must pass."""
    if recheck := node.recheck:
        plan = recheck.query.plan
        own = dict(zip(recheck.columns, map(Ref, plan.output[1:]), strict=True))
        query = RecheckQuery(filtered(plan, [substitute(each, own) for each in conditions]))
        node = replace(node, recheck=replace(recheck, query=query))
    return replace(node, input=filtered(node.input, conditions))


def _into_branches(node: Union | SetOperation, conditions: Sequence[Expr]) -> Plan:
    def in_branch(branch: Plan) -> Plan:
        own = dict(zip(node.columns, map(Ref, branch.output), strict=True))
        return filtered(branch, [substitute(each, own) for each in conditions])

    return node.map_parts(Plan, in_branch)


@memoized
def _size(node: Node) -> int:
    return 1 + sum(map(_size, children(node)))
