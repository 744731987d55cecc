"""One run of a plan, and the streams of rows that its operators hand to each other.

A stream is a series of parts. A part is a few rows as Python values, which the next operator
interprets, or a pipeline that has not run yet, to which the next operator adds a step.
"""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from ...planner.plan.evaluate import Row
from ...planner.plan.expressions import Column
from ...planner.plan.operators import Plan
from ...planner.plan.properties import has_effects
from .evaluation import Evaluation
from .pipeline import Link, Pipeline

FEW_ROWS = int(os.environ.get("HOWDAH_FEW_ROWS", "200"))
"""Up to here, the Python definitions are done before any code could be compiled."""


@dataclass(frozen=True, slots=True)
class Rows:
    """They can be read once, and are computed only as far as they are read."""

    rows: Iterable[Row]
    most: int


Part: TypeAlias = Rows | Pipeline
Stream: TypeAlias = Iterable[Part]
Offer: TypeAlias = tuple[Column, Callable[[Any, Column], Link | None]]
"""A join above drops the rows whose value in a column its table lacks. Given the scan that has the
column, the function has that drop them sooner."""


@dataclass(frozen=True, slots=True)
class Demand:
    """What an operator knows of how its rows will be used."""

    is_lazy: bool = False
    """They are passed on as they come, and the reader may stop early."""
    rows: int | None = None
    """The reader is likely to stop after so many."""
    filters: Sequence[Offer] = ()
    is_row_by_row: bool = False
    """What Python computes for a row must wait until the reader is done with the one before."""
    unread: frozenset[Column] = frozenset()
    """A `ProjectSet` may give NULL for these. Only the projection just above it names any."""

    @property
    def unfiltered(self) -> Demand:
        return replace(self, filters=()) if self.filters else self

    def streamed(self, input: Plan) -> Demand:
        """For an input that is read in batches, unless it has effects and the reader may stop."""
        return Demand(is_lazy=True, rows=self.rows if has_effects(input) else None)


WHOLE = Demand()


@dataclass(frozen=True, slots=True)
class PlanExecution(Evaluation):
    ctes: dict[int, Any] = field(default_factory=dict[int, Any])
    invariants: dict[int, Any] | None = None
    """In a recursive query, the join tables that every round can use."""

    def close(self) -> None:
        self.ctes.clear()
        Evaluation.close(self)

    @abstractmethod
    def open(self, plan: Plan, demand: Demand = WHOLE) -> Stream: ...

    @abstractmethod
    def reads_much(self, plan: Plan) -> bool:
        """Whether it scans a table of more than a few rows."""
