"""Lowers a plan to a DataFrame, one operator at a time."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ....planner.plan import operators as plans
from ....planner.plan.expressions import Column
from ....planner.plan.lookup import key_lookup
from ....planner.plan.properties import conjunction, is_volatile
from ....storage.data import Data
from ....values.errors import SqlError, SqlState
from ..spill.held import rows_of_stream
from ..spill.sorting import in_order
from .aggregates import lower_aggregate
from .ctes import entered
from .formulas import lowered_on
from .joins import lower_join
from .rows import Order, Rows, watched
from .scans import lower_scan
from .scope import Scope
from .series import is_integer_series, lower_series
from .sets import lower_set_operation, lower_union
from .sieve import sifted
from .top import near_the_top
from .windows import lower_window

_MOST_SKIPPED = 2**62


def is_lowered(plan: plans.Plan) -> bool:
    """Whether DataFusion runs this operator. `pipeline.py` computes the others."""
    if isinstance(plan, plans.Filter) and key_lookup(plan):
        return False
    if isinstance(plan, plans.Limit) and _is_lazy(plan.input):
        return False
    return type(plan) in _LOWERINGS or is_integer_series(plan)


def _is_lazy(plan: plans.Plan) -> bool:
    """Whether a limit must stop `plan` early: it may never end, or lock the rows it gives."""
    if isinstance(plan, plans.Project | plans.Filter | plans.With):
        return _is_lazy(plan.input)
    return not is_lowered(plan)


def lower(plan: plans.Plan, scope: Scope) -> Rows:
    if not is_lowered(plan):
        return rows_of_stream(scope.stream(plan), plan.output, scope.engine)
    lowering = _LOWERINGS.get(type(plan), lower_series)
    if scope.profile is None or isinstance(plan, plans.Scan):
        return lowering(plan, scope)
    observe = scope.profile.start(plan)
    rows = lowering(plan, scope)
    observe(0)
    return watched(rows, observe, scope.engine)


def filtered(node: plans.Filter, rows: Rows, scope: Scope) -> Rows:
    return sifted(rows, node.condition, scope)


def projected(node: plans.Project, rows: Rows, scope: Scope) -> Rows:
    if rows.order and any(map(is_volatile, node.expressions)):
        rows = _materialized(rows, list(rows.values), scope)
    rows, values = lowered_on(rows, node.expressions, scope)
    rows = rows.project(dict(zip(node.output, values, strict=True)))
    # A volatile call has effects, so it must run even if nothing reads its result.
    effects = [rows.values[each.column] for each in node.bindings if is_volatile(each.expression)]
    return (
        rows.where(scope.engine.checkpoint(reading=[v.expr for v in effects])) if effects else rows
    )


def _filter(node: plans.Filter, scope: Scope) -> Rows:
    below = node.input
    if isinstance(below, plans.Filter) and scope.profile is None:
        # DataFusion would merge the two without letting the lower one guard the upper.
        both = conjunction([below.condition, node.condition])
        return _filter(plans.Filter(below.input, both), scope)
    if isinstance(below, plans.Scan):
        rows = lower_scan(below, scope, node.condition)
        return sifted(rows, node.condition, scope, at_scan=True)
    return filtered(node, scope.rows(below), scope)


def _project(node: plans.Project, scope: Scope) -> Rows:
    return projected(node, scope.rows(node.input), scope)


def _sort(node: plans.Sort, scope: Scope) -> Rows:
    rows = replace(scope.rows(node.input), order=())
    rows, values = lowered_on(rows, [key.expression for key in node.keys], scope)
    rows, values = rows.extend(values)
    order = tuple(
        Order(value, key.descending, key.nulls_first)
        for value, key in zip(values, node.keys, strict=True)
        if value.constant is None
    )
    return replace(rows, order=order).keep(node.output)


def limits_of(node: plans.Limit, scope: Scope) -> tuple[int, int]:
    """How many rows to skip, and how many to give at most."""
    offset, count = (each and scope.evaluate(each) for each in (node.offset, node.count))
    if isinstance(offset, int) and offset < 0:
        state = SqlState.INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE
        raise SqlError(state, "OFFSET must not be negative")
    if isinstance(count, int) and count < 0:
        raise SqlError(SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative")
    skipped = min(offset, _MOST_SKIPPED - 1) if isinstance(offset, int) else 0
    return skipped, min(count, _MOST_SKIPPED) if isinstance(count, int) else _MOST_SKIPPED


def _limit(node: plans.Limit, scope: Scope) -> Rows:
    offset, count = limits_of(node, scope)
    rows = scope.rows(node.input) if count else None
    # DataFusion panics on a sort that is to give no rows.
    if rows is None or 0 < rows.most <= offset:
        return scope.rows(plans.Values(node.output, ()))
    if rows.most == 0 or (offset == 0 and count >= rows.most):
        return rows
    if rows.order and not rows.fits(scope.engine, min(offset + count, rows.most)):
        if (held := rows.held(scope.engine)) is None:
            return _materialized(rows, node.output, scope, offset, count)
        if (rows := held).most <= offset:
            return scope.rows(plans.Values(node.output, ()))
    rows = near_the_top(rows, offset + count).sorted(scope.engine)
    count = min(count, rows.most - offset)
    return replace(rows, source=rows.frame.limit(count, offset), most=count).keep(node.output)


def _materialized(
    rows: Rows, columns: Sequence[Column], scope: Scope, offset: int = 0, count: int = _MOST_SKIPPED
) -> Rows:
    """Computed now, and lying in the order that was owed in one partition."""
    stream = limited(in_order(rows, columns, scope.engine), offset, count)
    return rows_of_stream(stream, columns, scope.engine, in_order=True)


def limited(stream: Generator[Data], offset: int, count: int) -> Generator[Data]:
    with closing(stream):
        while count and (data := next(stream, None)):
            taken = data.slice(min(offset, data.length), count)
            offset, count = max(offset - data.length, 0), count - taken.length
            if taken.length:
                yield taken


def _with(node: plans.With, scope: Scope) -> Rows:
    return entered(node, scope).rows(node.input)


_LOWERINGS: dict[type[plans.Plan], Callable[[Any, Scope], Rows]] = {
    plans.Scan: lower_scan,
    plans.Filter: _filter,
    plans.Project: _project,
    plans.Join: lower_join,
    plans.Aggregate: lower_aggregate,
    plans.Window: lower_window,
    plans.Sort: _sort,
    plans.Limit: _limit,
    plans.Union: lower_union,
    plans.SetOperation: lower_set_operation,
    plans.With: _with,
}
