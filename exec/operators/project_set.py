"""Set-returning functions. Those with compiled forms are a loop in the pipeline."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import Any, cast

from ...native.code import Block, Code
from ...native.registers import Bounds
from ...native.strings import Builder, Text
from ...planner.plan import operators as plans
from ...planner.plan.evaluate import bind
from ...planner.plan.expressions import Column
from ...planner.plan.properties import has_effects, is_volatile
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.forms import Form, Value, provided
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
_ACTED_SINGLY = 1000
"""For a cursor or SELECT INTO, which does not say how many rows it will take."""


@dataclass(frozen=True, slots=True, eq=False)
class _Unnest(Step):
    node: plans.ProjectSet

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        node, expressions = self.node, Expressions(p, row)
        calls = [_SetCall(each, expressions) for each in node.calls]
        number = p.code.variable(0)
        with _side_by_side(p, calls) if calls[1:] else calls[0].results(CodeSite) as made:
            number.value += 1
            if node.ordinality:
                made[node.ordinality] = Value.of(INT8, number.value.assume(1, 2**62))
            yield {**row, **{column: fixed(value) for column, value in made.items()}}


class _SetCall:
    """A call whose arguments have been computed."""

    def __init__(self, part: plans.SetCall, expressions: Expressions) -> None:
        self._columns, self._call = part.columns, part.call
        self._facts = expressions.facts(part.call, part.call.arguments)
        self._values = list(map(expressions.value, part.call.arguments))

    @contextmanager
    def results(self, kind: type[CodeSite]) -> Generator[dict[Column, Value]]:
        call, facts, values, code = self._call, self._facts, self._values, self._facts.p.code
        form, is_strict = form_for(call.function.compiled, facts), call.function.strict
        types = facts.types
        assert form

        def definition(execution: Evaluation, data: Sequence[Datum]) -> None:
            results: Any = bind(call.function, types, call.type, execution.environment)(*data)
            for _ in execution.watched(results):
                pass

        with code.when(~any_null(values) if is_strict else code.flag(True)):
            given = [as_argument(keys.present(each) if is_strict else each) for each in values]
            arguments = (each.data if is_strict else each for each in given)
            with form(kind(facts, definition, given), *arguments) as results, code.scope():
                yield {
                    column: it.relabelled(column.type)
                    if isinstance(it, Value)
                    else Value.of(column.type, it)
                    for column, it in zip(self._columns, results, strict=True)
                }


class _KeepingSite(CodeSite):
    """What a turn of its loop makes stays in scratch memory."""

    @contextmanager
    def repeat(self) -> Generator[Block]:
        with self.code.loop() as loop, self.code.scope():
            self.code.poll()
            yield loop


def _listed(code: Code, call: _SetCall) -> tuple[Text, dict[Column, Form]]:
    """The words of all its results, and the form of each column."""
    out = Builder.new(code)
    with call.results(_KeepingSite) as made:
        for word in (word for each in made.values() for word in each.words()):
            out.extend(8).store(word)
    return out.text(), {column: value.form for column, value in made.items()}


@contextmanager
def _side_by_side(p: Emitter, calls: Sequence[_SetCall]) -> Generator[dict[Column, Value]]:
    code, lists = p.code, [_listed(p.code, each) for each in calls]
    turn = code.variable(0)
    with p.stages.repeat() as loop:
        code.poll()
        made, has_any = dict[Column, Value](), code.flag(False)
        for words, forms in lists:
            offset = turn.value * (8 * sum(each.word_count for each in forms.values()))
            is_within = offset < words.length
            loaded = ((words.address + offset + at).load() for at in count(0, 8))
            for column, form in forms.items():
                made[column] = provided(is_within, partial(form.from_words, loaded)).null_if(
                    ~is_within
                )
            has_any |= is_within
        loop.leave(~has_any)
        turn.value += 1
        yield made


def _has_form(part: plans.SetCall) -> bool:
    function = part.call.function
    gives_each_column = len(part.columns) == max(len(function.columns), 1)
    takes_rows_apart = interpreter.spreads(part) and not function.columns
    is_compiled = function.kind is Kind.SET_RETURNING and function.compiled is not None
    return is_compiled and gives_each_column and not takes_rows_apart


@memoized
def _unnest(node: plans.ProjectSet) -> _Unnest | None:
    # Only a series can give far more than its arguments hold, and so too much to be listed.
    names = [each.call.function.name for each in node.calls]
    is_vast = len(names) > 1 and "generate_series" in names
    return _Unnest(node) if all(map(_has_form, node.calls)) and not is_vast else None


def _compiled_step(node: plans.ProjectSet, execution: PlanExecution) -> _Unnest | None:
    """None if a call has no compiled form, or none for these constants."""
    step = _unnest(node)
    for call in (each.call for each in node.calls):
        if step and isinstance(call.function.compiled, Partial):
            row: Any = dict.fromkeys(node.input.output)
            facts = Expressions(Emitter(execution), row).facts(call, call.arguments)
            if not call.function.compiled.applies(facts):
                return None
    return step


@dataclass(frozen=True, slots=True)
class _SeriesStep(Step):
    column: Column
    bounds: tuple[int, int]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        first, step, size = map(p.morsel_word, range(3))
        with p.stages.rows(0, size) as number:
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
    unread, demand = demand.unread, replace(demand, unread=frozenset())
    for part in execution.open(node.input, demand.unfiltered):
        if step and is_at_hand(part) and not any(is_volatile(it.call) for it in node.calls):
            # A few rows may still give many, so the definition is tried only so far.
            rows = list(rows_of([part], columns, execution))
            part = Rows(rows, len(rows))
            firsts = list(
                islice(interpreter.project_set(node, rows, execution, unread), limits.FEW_ROWS + 1)
            )
            if len(firsts) <= limits.FEW_ROWS:
                yield Rows(firsts, len(firsts))
                continue
        elif not step or is_at_hand(part):
            results = interpreter.project_set(
                node, rows_of([part], columns, execution, demand), execution, unread
            )
            if demand.is_lazy and any(has_effects(each.call) for each in node.calls):
                singly = islice(results, _ACTED_SINGLY if demand.rows is None else None)
                yield from (Rows([each], 1) for each in execution.watched(singly))
            yield from from_rows(results, node.output, execution, demand)
            continue
        for pipeline in as_pipelines([part], columns, execution):
            link = Link(step)
            link.most_out = math.inf
            link.fan_out = max(_USUAL_RESULTS, _MANY_RESULTS / pipeline.source.count)
            yield pipeline.then(link)
