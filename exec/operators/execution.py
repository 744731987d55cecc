"""One run of a plan, and the streams of rows that its operators hand to each other.

A stream is a series of parts. A part is a few rows as Python values, which the next operator
interprets, or a pipeline that has not run yet, to which the next operator adds a step.
"""

from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ...native.memory import Account, Lease
from ...planner.plan.evaluate import Compiled, Row, compile_expression
from ...planner.plan.expressions import Column, Expr, Literal, Parameter, Subquery
from ...planner.plan.operators import Plan
from ...values.compiled.forms import Value
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError
from .profile import Profile
from .runtime import Runtime

if TYPE_CHECKING:
    from .pipeline import Emitter, Run, Worker

T = TypeVar("T")

FEW_ROWS = int(os.environ.get("HOWDAH_FEW_ROWS", "200"))
"""Up to here, the Python definitions are done before any code could be compiled."""

Columns: TypeAlias = Mapping[Column, Callable[[], Value]]
"""A row in generated code. A column is loaded where it is used, so a row that is dropped before
then never touches it."""


class Step(ABC):
    """A piece of a pipeline's code. Equal steps write the same code, so they hold no data."""

    @abstractmethod
    def emit(self, p: Emitter, row: Columns) -> AbstractContextManager[Columns]:
        """Write the code. What is written inside the context runs for each row that it gives."""


class Link:
    """A step in one run, with the data that its code works on."""

    fan_out = 1.0
    """About how many rows it looks at for each that it gets."""
    most_out = 1.0
    """It never gives more rows for each."""
    keeps_rows_apart = True
    """Dropping a row before it does no more than drop what it would have made of that row."""

    def __init__(self, step: Step) -> None:
        self._step = step

    @property
    def step(self) -> Step:
        return self._step

    def begin(self, published: Any, run: Run) -> None:
        """The code is written, and has `published` this."""

    def pause(self, worker: Worker) -> None:
        """The worker has ended a morsel, or given some of its rows."""

    def end_morsel(self, worker: Worker, number: int) -> None:
        pass


class Source(Link, ABC):
    """The start of a pipeline."""

    count: int
    """It gives no more rows than this."""

    @abstractmethod
    def morsels(self, rows: int) -> Sequence[Any]:
        """Its work, in order, in pieces of about so many rows."""

    @abstractmethod
    def words(self, morsel: Any, worker: Worker) -> Sequence[int]:
        """What its code reads with `Emitter.morsel_word`."""


@dataclass(frozen=True, slots=True)
class Pipeline:
    source: Source
    links: tuple[Link, ...] = ()

    def then(self, *links: Link | Step) -> Pipeline:
        more = (Link(each) if isinstance(each, Step) else each for each in links)
        return Pipeline(self.source, (*self.links, *more))

    @property
    def fan_out(self) -> float:
        return math.prod(each.fan_out for each in self.links)

    @property
    def work(self) -> float:
        """About how many rows it goes through."""
        return self.source.count * self.fan_out

    @property
    def most(self) -> float:
        return self.source.count and self.source.count * math.prod(it.most_out for it in self.links)


@dataclass(frozen=True, slots=True)
class Rows:
    """They can be read once, and are computed only as far as they are read."""

    rows: Iterable[Row]
    most: int


Part: TypeAlias = Rows | Pipeline
Stream: TypeAlias = Iterable[Part]


@dataclass(frozen=True, slots=True)
class Demand:
    """What an operator knows of how its rows will be used."""

    is_lazy: bool = False
    """They are passed on as they come, and the reader may stop early."""
    rows: int | None = None
    """The reader is likely to stop after so many."""
    filters: Sequence[tuple[Column, Any]] = ()
    """Join tables, each of which will drop any row whose value in the column it lacks."""

    @property
    def unfiltered(self) -> Demand:
        return replace(self, filters=()) if self.filters else self


WHOLE = Demand()


@dataclass(frozen=True, slots=True)
class Execution(ABC):
    runtime: Runtime
    account: Account
    profile: Profile | None
    programs: dict[Hashable, Any]
    """The code that earlier runs of this plan have written."""
    ctes: dict[int, Any] = field(default_factory=dict[int, Any])
    outer: Mapping[Column, Datum] = field(default_factory=dict[Column, Datum])
    """The row for which the right input of a lateral join runs."""
    invariants: dict[int, Any] | None = None
    """In a recursive query, the join tables that every round can use."""
    _known: dict[int, tuple[object, Any]] = field(default_factory=dict[int, Any], init=False)

    @abstractmethod
    def open(self, plan: Plan, demand: Demand = WHOLE) -> Stream: ...

    @abstractmethod
    def run_subquery(self, subquery: Subquery) -> Datum: ...

    @abstractmethod
    def reads_much(self, plan: Plan) -> bool:
        """Whether it scans a table of more than a few rows."""

    @property
    def environment(self) -> Environment:
        return self.runtime.environment

    def lease(self) -> Lease:
        return Lease(self.account)

    def evaluator(self, expression: Expr, columns: Sequence[Column] = ()) -> Compiled:
        """The expression by its Python definitions, for rows with these columns."""
        return compile_expression(
            expression,
            columns,
            self.environment,
            self.runtime.parameters,
            lambda subquery: lambda: self.value_of(subquery),
            self.outer,
        )

    def outcome(self, constant: Expr) -> Datum | SqlError:
        """Of an expression that reads no row. It is computed once."""
        if isinstance(constant, Literal):
            return constant.value
        if isinstance(constant, Parameter):
            return self.runtime.parameters[constant.number - 1]
        if id(constant) not in self._known:
            try:
                is_query = isinstance(constant, Subquery)
                value = self.run_subquery(constant) if is_query else self.evaluator(constant)(())
            except SqlError as error:
                self.environment.check_cancelled()
                value = error
            self._known[id(constant)] = constant, value
        return self._known[id(constant)][1]

    def prepared(self, owner: object, prepare: Callable[[Execution], T]) -> T:
        """What `prepare` makes, once for each owner."""
        if id(owner) not in self._known:
            self._known.setdefault(id(owner), (owner, prepare(self)))
        return self._known[id(owner)][1]

    def value_of(self, constant: Expr) -> Datum:
        if isinstance(outcome := self.outcome(constant), SqlError):
            raise outcome
        return outcome

    def watched(self, rows: Iterable[T]) -> Iterator[T]:
        """The same rows, with a look for a cancel now and then."""
        for count, row in enumerate(rows):
            if not count & 0xFF:
                self.environment.check_cancelled()
            yield row
