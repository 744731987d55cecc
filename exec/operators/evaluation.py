"""What one run of a plan computes with: its memory, its code, and the values of its constants."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...native.memory import Account, Lease
from ...planner.plan.evaluate import Compiled, compile_expression
from ...planner.plan.expressions import Column, Expr, Literal, Parameter, Subquery
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError
from .profile import Profile
from .runtime import Runtime

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Evaluation(ABC):
    runtime: Runtime
    parameters: Sequence[Datum]
    account: Account
    profile: Profile | None
    programs: dict[Hashable, Any]
    """The code that earlier runs of this plan have written."""
    outer: Mapping[Column, Datum] = field(default_factory=dict[Column, Datum])
    """The row for which the right input of a lateral join runs."""
    _known: dict[int, tuple[object, Any]] = field(default_factory=dict[int, Any], init=False)

    @abstractmethod
    def run_subquery(self, subquery: Subquery) -> Datum: ...

    @property
    def environment(self) -> Environment:
        return self.runtime.environment

    def close(self) -> None:
        """What is held refers back to this, so it would otherwise wait for the collector."""
        self._known.clear()
        self.account.close()

    def lease(self) -> Lease:
        return Lease(self.account)

    def evaluator(self, expression: Expr, columns: Sequence[Column] = ()) -> Compiled:
        """The expression by its Python definitions, for rows with these columns."""
        return compile_expression(
            expression,
            columns,
            self.environment,
            self.parameters,
            lambda subquery: lambda: self.value_of(subquery),
            self.outer,
        )

    def outcome(self, constant: Expr) -> Datum | SqlError:
        """Of an expression that reads no row. It is computed once."""
        if isinstance(constant, Literal):
            return constant.value
        if isinstance(constant, Parameter):
            return self.parameters[constant.number - 1]
        if id(constant) not in self._known:
            try:
                is_query = isinstance(constant, Subquery)
                value = self.run_subquery(constant) if is_query else self.evaluator(constant)(())
            except SqlError as error:
                self.environment.check_cancelled()
                value = error
            self._known[id(constant)] = constant, value
        return self._known[id(constant)][1]

    def prepared(self, owner: object, prepare: Callable[[Evaluation], T]) -> T:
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
