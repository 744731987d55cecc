"""Writes one call of an aggregate: its FILTER, its arguments and its state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from ...native.registers import Int
from ...planner.plan.evaluate import Row
from ...planner.plan.expressions import (
    AggregateCall,
    Case,
    Column,
    Expr,
    Frame,
    Literal,
    Ref,
    When,
    WindowCall,
)
from ...planner.plan.properties import can_fail
from ...values.compiled import keys
from ...values.compiled.forms import Form, Value
from ...values.compiled.site import Site, form_for
from ...values.compiled.states import AggregateState, Aggregation, MergingState
from ...values.datum import Datum
from ...values.functions.declare import Kind
from ...values.types import BOOL, INT8
from .calls import CallFacts, CodeSite, interpret
from .compute import Inputs
from .evaluation import Evaluation
from .expressions import any_null
from .interpreter import aggregate_definition
from .pipeline import Emitter


@dataclass(frozen=True, slots=True, eq=False)
class Aggregated:
    """A call whose arguments have been computed as columns."""

    output: Column
    call: AggregateCall | WindowCall
    arguments: tuple[Column, ...]
    filter: Column | None

    @staticmethod
    def of(
        output: Column, call: AggregateCall | WindowCall, arguments: Sequence[Expr], inputs: Inputs
    ) -> Aggregated:
        condition = call.filter and inputs.column(call.filter)
        columns = (inputs.column(unless_filtered(each, condition)) for each in arguments)
        return Aggregated(output, call, tuple(columns), condition)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.arguments, *filter(None, [self.filter]))

    @property
    def is_distinct(self) -> bool:
        return isinstance(self.call, AggregateCall) and self.call.distinct

    @property
    def frame(self) -> Frame:
        assert isinstance(self.call, WindowCall)
        return self.call.frame

    def facts(self, p: Emitter) -> CallFacts:
        given = self.call.arguments
        types = [each.type for each in given]
        if self.call.function.kind is Kind.ORDERED_SET:
            types += (each.type for each in self.arguments)
        constants = [each if isinstance(each, Literal) else None for each in given]
        return CallFacts(p, types, self.call.type, constants)


def unless_filtered(argument: Expr, condition: Column | None) -> Expr:
    """A row that the FILTER drops must not raise an error."""
    if condition is None or not can_fail(argument):
        return argument
    return Case((When(Ref(condition), argument),), Literal(None, argument.type), argument.type)


class Accumulator:
    """It holds nothing of the code that it first wrote, so other pipelines can use it too."""

    def __init__(
        self, p: Emitter, call: Aggregated, forms: Sequence[Form], *, is_never_empty: bool
    ) -> None:
        self.call = call
        function = call.call.function
        if function.strict:
            is_never_empty = is_never_empty and not any(each.nullable for each in forms)
        known = Aggregation(
            function.name, forms, call.output.type, is_never_empty and not call.filter
        )
        compiled = None if function.kind is Kind.ORDERED_SET else function.compiled
        make = cast(
            "Callable[[Aggregation], AggregateState] | None", form_for(compiled, call.facts(p))
        )
        self.state = make(known) if make else None
        self.size = -(-self.state.size // 8) * 8 if self.state else 8
        if not make:
            p.written.interpreted.add(function.name)
        self._makings = call, make, tuple(forms), known.is_never_empty

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Accumulator) and self._makings == other._makings

    def __hash__(self) -> int:
        return hash(self.call)

    @property
    def merges(self) -> bool:
        return isinstance(self.state, MergingState)

    def _site(self, p: Emitter) -> Site:
        return CodeSite(self.call.facts(p))

    def start(self, at: Int) -> None:
        at.code.fill(at, 0, self.size)

    def add(self, p: Emitter, at: Int, load: Callable[[Column], Value]) -> None:
        call, code = self.call, p.code
        values = [load(each) for each in call.arguments]
        is_added = load(call.filter).is_true if call.filter else code.flag(True)
        if call.call.function.strict and values:
            is_added &= ~any_null(values)
            values = list(map(keys.present, values))
        with code.when(is_added):
            if self.state:
                self.state.add(self._site(p), at, *values)
            else:
                interpret(p, self._keep_row, BOOL, [Value.of(INT8, at), *values])

    def merge(self, p: Emitter, at: Int, later: Int) -> None:
        cast(MergingState, self.state).merge(self._site(p), at, later)

    def finish(self, p: Emitter, at: Int, direct: Sequence[Value] = ()) -> Value:
        type = self.call.output.type
        if self.state:
            return self.state.finish(self._site(p), at).relabelled(type)
        return interpret(p, self._by_definition, type, [Value.of(INT8, at), *direct])

    # Without a compiled form, Python keeps the rows under the address of the state.

    def _rows(self, execution: Evaluation) -> dict[Datum, list[Row]]:
        return execution.prepared(self, lambda _: dict[Datum, list[Row]]())

    def _keep_row(self, execution: Evaluation, data: Sequence[Datum]) -> None:
        self._rows(execution).setdefault(data[0], []).append(data[1:])

    def _by_definition(self, execution: Evaluation, data: Sequence[Datum]) -> Datum:
        definition = aggregate_definition(self.call.call, execution.environment)
        return definition(data[1:], self._rows(execution).pop(data[0], []))
