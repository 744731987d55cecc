"""What an operator can reach while it is lowered: the session, CTEs and subqueries."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from ....planner.plan.evaluate import bind
from ....planner.plan.expressions import (
    Cast,
    Column,
    Expr,
    Literal,
    Parameter,
    Subquery,
    SubqueryKind,
)
from ....planner.plan.lookup import is_widening
from ....planner.plan.operators import Plan
from ....storage.data import Data
from ....storage.memory import Budget
from ....storage.tape import Stretch, Tape
from ....values.datum import Datum
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ...operators.runtime import Runtime
from ..engine import Engine
from ..profile import Profile
from ..scalar.lowering import Scalars
from ..scalar.value import Value
from .rows import Rows


class Spool:
    """A CTE's rows: computed once, and only as far as they are read."""

    def __init__(self, source: Iterator[Data], budget: Budget) -> None:
        self._source = source
        self._budget = budget
        self._read: list[Data | Stretch] = []
        self._size = 0
        self._tape: Tape | None = None
        self._failure: SqlError | None = None

    def __iter__(self) -> Iterator[Data]:
        position = 0
        while position < len(self._read) or self._advance():
            part = self._read[position]
            yield part if isinstance(part, Data) else part.data()
            position += 1

    def _keep(self, data: Data) -> None:
        self._size += data.nbytes
        if self._size > self._budget.operator:
            self._tape = self._tape or Tape(self._budget.folder)
        self._read.append(self._tape.append(data) if self._tape else data)

    def _advance(self) -> bool:
        # The first reader may have been a subquery whose error no row has reached yet.
        if self._failure:
            raise self._failure
        try:
            data = next(self._source, None)
        except SqlError as error:
            self._failure = error
            raise
        if data is not None:
            self._keep(data)
        return data is not None


@dataclass(frozen=True, slots=True)
class Scope:
    """An operator is run in one of two ways, which call each other through the scope: `rows` lowers
    it for more operators to be put on top, and `stream` computes it."""

    runtime: Runtime
    engine: Engine
    profile: Profile | None
    lower: Callable[[Plan, Scope], Rows]
    compute: Callable[[Plan, Scope], Generator[Data]]
    ctes: Mapping[int, Spool] = field(default_factory=dict[int, Spool])
    outcomes: dict[int, tuple[Subquery, Datum | SqlError]] = field(
        default_factory=dict[int, tuple[Subquery, Datum | SqlError]]
    )

    def rows(self, plan: Plan) -> Rows:
        return self.lower(plan, self)

    def stream(self, plan: Plan) -> Generator[Data]:
        return self.compute(plan, self)

    def collect(self, plan: Plan) -> Data:
        return Data.concat([column.type for column in plan.output], list(self.stream(plan)))

    def with_cte(self, cte_id: int, source: Iterator[Data]) -> Scope:
        spool = Spool(source, self.engine.budget)
        return replace(self, ctes={**self.ctes, cte_id: spool}, outcomes=dict(self.outcomes))

    def scalars(self, values: Mapping[Column, Value] | None = None) -> Scalars:
        return Scalars(self.engine, self.runtime.parameters, self._run_subquery, values or {})

    def evaluate(self, expression: Expr) -> Datum:
        match expression:
            case Literal(value):
                return value
            case Parameter(number):
                return self.runtime.parameters[number - 1]
            case Cast(operand, type) if is_widening(operand.type, type):
                return self.evaluate(operand)
            case _:
                return self.scalars().compile(expression)(())

    def _run_subquery(self, subquery: Subquery) -> Callable[[], Datum]:
        """Run it now, since DataFusion deadlocks on a query inside a query. Fail only if read."""
        if id(subquery) not in self.outcomes:
            try:
                self.outcomes[id(subquery)] = subquery, self._value_of(subquery)
            except SqlError as error:
                self.outcomes[id(subquery)] = subquery, error
        _, outcome = self.outcomes[id(subquery)]

        def read() -> Datum:
            if isinstance(outcome, SqlError):
                raise outcome
            return outcome

        return read

    def _value_of(self, subquery: Subquery) -> Datum:
        if subquery.kind is SubqueryKind.ARRAY:
            data = self.collect(subquery.plan)
            types = [data.types[0]] * data.length
            build = bind(builtin("$array"), types, subquery.type, self.engine.environment)
            return build(*data.column(0))
        with closing(self.stream(subquery.plan)) as stream:
            found = (data for data in stream if data.length)
            first = next(found, None)
            if subquery.kind is SubqueryKind.EXISTS:
                return first is not None
            if first and (first.length > 1 or next(found, None)):
                raise SqlError(
                    SqlState.CARDINALITY_VIOLATION,
                    "more than one row returned by a subquery used as an expression",
                )
            return first and first.column(0)[0]
