"""A join whose right input reads the left's row, where decorrelation could not undo that."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row
from ...planner.plan.properties import free_columns, is_volatile
from . import interpreter
from .execution import Demand, PlanExecution, Stream
from .streams import from_rows, rows_of

_MOST_REMEMBERED = 1 << 16
"""Rows of the right input, which are kept for left rows that give it the same values."""


def lateral_join(node: plans.Join, execution: PlanExecution, demand: Demand) -> Stream:
    lefts = execution.open(node.left, demand.unfiltered)
    rows = _joined(node, rows_of(lefts, node.left.output, execution, demand), execution)
    return from_rows(rows, node.output, execution, demand)


def _joined(node: plans.Join, lefts: Iterable[Row], execution: PlanExecution) -> Iterator[Row]:
    columns = node.left.output
    read = {each: at for at, each in enumerate(columns) if each in free_columns(node.right)}
    holds = execution.evaluator(node.condition, columns + node.right.output)
    stops_early = node.kind in (plans.JoinKind.SEMI, plans.JoinKind.ANTI)
    demand = Demand(is_lazy=True, rows=1 if stops_early else None)
    remembered: dict[str, list[Row]] = {}
    room = 0 if is_volatile(node.right) or stops_early else _MOST_REMEMBERED
    for left in lefts:
        execution.environment.check_cancelled()
        outer = {column: left[at] for column, at in read.items()}
        # Values that are equal may still be told apart, as 1.0 and 1.00 are.
        name = repr(list(outer.values()))
        rights: Iterable[Row] | None = remembered.get(name)
        if rights is None:
            inner = replace(
                execution,
                outer={**execution.outer, **outer},
                ctes=dict(execution.ctes),
                invariants=None,
            )
            rights = rows_of(inner.open(node.right, demand), node.right.output, inner, demand)
            firsts = list(islice(rights, max(room, 0)))
            if len(firsts) < room:
                remembered[name] = firsts
            room -= len(firsts) + 1
            rights = chain(firsts, rights)
        yield from interpreter.joined(node, left, (it for it in rights if holds((*left, *it))))
