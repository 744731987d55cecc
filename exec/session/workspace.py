"""What one call of a routine leaves for the next: its context, types and compiled expressions."""

from collections.abc import Callable
from typing import NamedTuple

from ...catalog.objects import type_home
from ...planner.parse import syntax as s
from ...planner.plan.evaluate import compile_expression
from ...planner.plan.expressions import Expr
from ...planner.plan.operators import ONE_ROW, Plan, Project
from ...planner.plan.properties import calls_routine, has_subquery
from ...planner.validate import Validated, resolve_declared_type
from ...values.datum import Datum
from ...values.types import Type
from ..programs import Request
from .execution import Execution


class _Formula:
    """An expression of parameters."""

    def __init__(self, value: Expr, context: Execution) -> None:
        self.type = value.type
        self._context = context
        self._calls_routine = calls_routine(value)
        self._parameters: list[Datum] = []
        self._compiled = compile_expression(value, (), context, self._parameters)

    def __call__(self, request: Request) -> Datum:
        parameters = self._parameters
        if not self._calls_routine:
            parameters[:] = request.values
            return self._compiled(())
        self._context.begin()
        # This may be a recursive call, made while the same expression waits for its result.
        waiting, parameters[:] = parameters[:], request.values
        try:
            return self._compiled(())
        finally:
            parameters[:] = waiting


class _Reading(NamedTuple):
    statement: s.Statement
    given: tuple[object, ...]
    formula: _Formula | None


class Workspace:
    """All that it keeps goes when the settings, the transaction or the catalog change."""

    def __init__(self, context: Execution) -> None:
        self.state = context.state
        self._context = context
        self._made_under: tuple[object, object, object] = (None, None, None)
        self._readings: dict[int, _Reading] = {}
        self._types: dict[int, tuple[s.Node, Type]] = {}

    @property
    def context(self) -> Execution:
        """As a statement would have it that began now."""
        context, state, settings = self._context, self.state, self.state.settings
        if context.transaction is not state.block.transaction or (
            context.settings is not settings and context.settings != settings
        ):
            self._context = context = Execution(state, context.programs, context.prepared)
        return context

    def evaluate(
        self, request: Request, validate: Callable[[Request], Validated]
    ) -> tuple[Datum, Type] | None:
        """The value of a query that is one expression and reads no table. None for any other."""
        statement, types = request.statement, request.types
        context, given = self._refreshed(), (request.variables, types, *map(type_home, types))
        reading = self._readings.get(id(statement))
        if reading is None or reading.given != given:
            validated = validate(request)
            value = _only_value(validated.plan)
            reading = _Reading(statement, given, value and _Formula(value, context))
            if validated.cacheable:
                self._readings[id(statement)] = reading
        formula = reading.formula
        return formula and (formula(request), formula.type)

    def declared_type(self, written: s.TypeName | s.TypeOf) -> Type:
        context = self._refreshed()
        if id(written) not in self._types:
            self._types[id(written)] = written, resolve_declared_type(written, context.catalog)
        return self._types[id(written)][1]

    def _refreshed(self) -> Execution:
        context, (before, objects, rights) = self.context, self._made_under
        now = context, context.transaction.snapshot.catalog, self.state.authority.catalog
        if now[0] is not before or now[1] is not objects or now[2] is not rights:
            self._made_under, self._readings, self._types = now, {}, {}
        return context


def _only_value(plan: Plan) -> Expr | None:
    match plan:
        case Project(input, (binding,)) if input == ONE_ROW:
            return None if has_subquery(binding.expression) else binding.expression
        case _:
            return None
