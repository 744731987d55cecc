"""Set-returning functions. One call with a compiled form is a loop in the pipeline."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from ...native.registers import Bounds
from ...planner.plan import operators as plans
from ...planner.plan.evaluate import bind
from ...planner.plan.expressions import Column
from ...planner.plan.properties import is_volatile
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.forms import Value
from ...values.compiled.site import Partial, form_for
from ...values.datum import Datum
from ...values.functions.declare import Kind
from ...values.types import INT8, INTEGERS
from . import execution as limits
from . import interpreter
from .calls import CodeSite
from .compute import fixed
from .evaluation import Evaluation
from .execution import Demand, PlanExecution, Rows, Stream
from .expressions import Expressions, any_null, as_argument
from .pipeline import Columns, Emitter, Link, Pipeline, Source, Step, Worker
from .streams import as_pipelines, from_rows, is_at_hand, rows_of

_USUAL_RESULTS = 4
_MANY_RESULTS = 1 << 14
"""A guess for a few rows that have given more than a few."""


@dataclass(frozen=True, slots=True, eq=False)
class _Unnest(Step):
    node: plans.ProjectSet

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, [part], expressions = p.code, self.node.calls, Expressions(p, row)
        call, facts = part.call, expressions.facts(part.call, part.call.arguments)
        values = list(map(expressions.value, call.arguments))
        form, is_strict = form_for(call.function.compiled, facts), call.function.strict
        assert form

        def definition(execution: Evaluation, data: Sequence[Datum]) -> None:
            results: Any = bind(call.function, facts.types, call.type, execution.environment)(*data)
            for _ in execution.watched(results):
                pass

        with code.when(~any_null(values) if is_strict else code.flag(True)):
            given = [as_argument(keys.present(each) if is_strict else each) for each in values]
            number = code.variable(0)
            site = CodeSite(facts, definition, given)
            arguments = (each.data if is_strict else each for each in given)
            with form(site, *arguments) as results, code.scope():
                number.value += 1
                made = {
                    column: fixed(
                        it.relabelled(column.type)
                        if isinstance(it, Value)
                        else Value.of(column.type, it)
                    )
                    for column, it in zip(part.columns, results, strict=True)
                }
                if self.node.ordinality:
                    made[self.node.ordinality] = fixed(
                        Value.of(INT8, number.value.assume(1, 2**62))
                    )
                yield {**row, **made}


@memoized
def _unnest(node: plans.ProjectSet) -> _Unnest | None:
    part = node.calls[0]
    function = part.call.function
    if len(node.calls) > 1 or function.kind is not Kind.SET_RETURNING:
        return None
    gives_each_column = len(part.columns) == max(len(function.columns), 1)
    takes_rows_apart = interpreter.spreads(part) and not function.columns
    is_compiled = function.compiled and gives_each_column and not takes_rows_apart
    return _Unnest(node) if is_compiled else None


def _compiled_step(node: plans.ProjectSet, execution: PlanExecution) -> _Unnest | None:
    """None if the call has no compiled form, or none for these constants."""
    call, step = node.calls[0].call, _unnest(node)
    if step is None or not isinstance(call.function.compiled, Partial):
        return step
    row: Any = dict.fromkeys(node.input.output)
    facts = Expressions(Emitter(execution), row).facts(call, call.arguments)
    return step if call.function.compiled.applies(facts) else None


@dataclass(frozen=True, slots=True)
class _SeriesStep(Step):
    column: Column
    bounds: tuple[int, int]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        first, step, count = map(p.morsel_word, range(3))
        with p.stages.rows(0, count) as number:
            yield {
                self.column: fixed(
                    Value.of(self.column.type, (first + number * step).assume(*self.bounds))
                )
            }


class _Series(Source):
    """A series of integers in FROM, which threads can share."""

    def __init__(self, column: Column, values: range) -> None:
        ends = values[0], values[-1]
        super().__init__(_SeriesStep(column, Bounds(min(ends), max(ends)).rounded()))
        self.count = (values[-1] - values[0]) // values.step + 1
        self._values = values
        self._rows = 1

    def morsels(self, rows: int) -> Sequence[int]:
        self._rows = rows
        return range(0, min(self.count, 2**62), rows)

    def words(self, morsel: int, worker: Worker) -> Sequence[int]:
        return self._values[morsel], self._values.step, min(self._rows, self.count - morsel)


def _series(node: plans.ProjectSet, execution: PlanExecution) -> range | None:
    call = node.calls[0].call
    if node.input != plans.ONE_ROW or len(node.calls) > 1 or node.ordinality:
        return None
    if (
        call.function.name != "generate_series"
        or not call.type.is_a(*INTEGERS)
        or is_volatile(call)
    ):
        return None
    start, stop, step = (*cast(list[Any], [*map(execution.value_of, call.arguments)]), 1)[:3]
    if None in (start, stop) or not step:
        return None
    values = range(start, stop + (1 if step > 0 else -1), step)
    return values if values[limits.FEW_ROWS :] else None


def project_set(node: plans.ProjectSet, execution: PlanExecution, demand: Demand) -> Stream:
    if values := _series(node, execution):
        yield Pipeline(_Series(node.calls[0].columns[0], values))
        return
    columns, step = node.input.output, _compiled_step(node, execution)
    for part in execution.open(node.input, demand.unfiltered):
        if step and is_at_hand(part) and not is_volatile(node.calls[0].call):
            # A few rows may still give many, so the definition is tried only so far.
            rows = list(rows_of([part], columns, execution))
            part = Rows(rows, len(rows))
            firsts = list(
                islice(interpreter.project_set(node, rows, execution), limits.FEW_ROWS + 1)
            )
            if len(firsts) <= limits.FEW_ROWS:
                yield Rows(firsts, len(firsts))
                continue
        elif not step or is_at_hand(part):
            results = interpreter.project_set(
                node, rows_of([part], columns, execution, demand), execution
            )
            yield from from_rows(results, node.output, execution, demand)
            continue
        for pipeline in as_pipelines([part], columns, execution):
            link = Link(step)
            link.most_out = math.inf
            link.fan_out = max(_USUAL_RESULTS, _MANY_RESULTS / pipeline.source.count)
            yield pipeline.then(link)
