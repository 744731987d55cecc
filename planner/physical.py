"""The physical plan: the logical one, with each operator as the method that carries it out.

The executor runs this tree and EXPLAIN prints it. It rests on no data, so it is cached with the
plan. What does rest on data is chosen as each operator starts: the forms of values, an array or a
hash table, and whether a few rows are interpreted.
"""

from dataclasses import dataclass, fields, replace
from typing import TypeVar

from ..values.compiled.keys import needs_surrogate
from ..values.compiled.states import merges
from ..values.functions import builtin
from ..values.types import BYTEA
from .plan.alike_scans import with_scans_merged
from .plan.expressions import AggregateCall, Call, Expr
from .plan.lookup import key_lookup
from .plan.operators import Aggregate, Filter, Join, Limit, Plan, Project, Sort, Union, Window
from .plan.properties import (
    free_columns,
    has_subquery,
    is_lateral,
    map_children,
    split_join_condition,
)
from .plan.tree import memoized

P = TypeVar("P", bound=Plan)


@dataclass(frozen=True, slots=True)
class IndexScan(Filter):
    """Finds rows by a key or an index: see `key_lookup`."""


@dataclass(frozen=True, slots=True)
class HashJoin(Join):
    pass


@dataclass(frozen=True, slots=True)
class NestedLoop(Join):
    """Holds the right input, and goes through all of it for each row of the left."""


@dataclass(frozen=True, slots=True)
class LateralJoin(Join):
    """Runs the right input again for each distinct row that it reads of the left."""


@dataclass(frozen=True, slots=True)
class HashAggregate(Aggregate):
    """Keeps a state for each group and call."""


@dataclass(frozen=True, slots=True)
class GroupAggregate(Aggregate):
    """Sorts the rows into groups, because some call needs each group's rows together."""


@dataclass(frozen=True, slots=True)
class TopN(Sort):
    """A sort of which no more is read than this limit lets through."""

    count: Expr
    offset: Expr | None


@memoized
def physical(plan: Plan) -> Plan:
    plan = with_scans_merged(plan) if isinstance(plan, Union) else plan
    node = map_children(plan, _physical_child)
    match node:
        case Filter() if key_lookup(node):
            return _as(IndexScan, node)
        case Join() if is_lateral(node):
            return _as(LateralJoin, node)
        case Join():
            return _as(HashJoin if split_join_condition(node)[0] else NestedLoop, node)
        case Aggregate():
            is_hashed = all(map(_has_state, node.parts(AggregateCall)))
            return _as(HashAggregate if is_hashed else GroupAggregate, node)
        case Limit(input, Expr() as count, offset):
            return replace(node, input=_limited(input, count, offset))
        case Window(reuses_sort=True) if _reads_shared_window(node):
            return replace(node, reuses_sort=False)
        case _:
            return node


def keyed(expression: Expr, *, ordered: bool = False) -> Expr:
    """An expression that generated code can hash, or order, in place of this one."""
    if not needs_surrogate(expression.type, ordered=ordered):
        return expression
    return Call(builtin("$key"), (expression,), BYTEA)


def sharing_a_sort(top: Window) -> list[Window]:
    """The windows that run in one pass with this one, from the one that sorts."""
    below = top.input
    return [*sharing_a_sort(below), top] if top.reuses_sort and isinstance(below, Window) else [top]


def _physical_child(child: Expr | Plan) -> Expr | Plan:
    if isinstance(child, Plan):
        return physical(child)
    return _with_physical_subqueries(child) if has_subquery(child) else child


@memoized
def _with_physical_subqueries(expression: Expr) -> Expr:
    return map_children(expression, _physical_child)


def _as(method: type[P], node: Plan, *more: object) -> P:
    return method(*(getattr(node, each.name) for each in fields(node) if each.init), *more)


def _has_state(call: AggregateCall) -> bool:
    return not call.order and merges(call.function.compiled)


def _limited(plan: Plan, count: Expr, offset: Expr | None) -> Plan:
    if isinstance(plan, Project):
        return replace(plan, input=_limited(plan.input, count, offset))
    return _as(TopN, plan, count, offset) if type(plan) is Sort else plan


def _reads_shared_window(node: Window) -> bool:
    results = {each.column for window in sharing_a_sort(node)[:-1] for each in window.calls}
    return any(not results.isdisjoint(free_columns(each)) for each in node.expressions)
