"""A plan as EXPLAIN shows it: a tree of steps with PostgreSQL's names, in no format yet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TypeAlias

Value: TypeAlias = str | int | bool | Decimal | Sequence["Value"] | Mapping[str, "Value"]
"""What the structured formats can hold. A `Decimal` keeps its number of places."""
Group: TypeAlias = Mapping[str, Value]


@dataclass(frozen=True, slots=True)
class Forecast:
    """Costs include those of the steps below."""

    startup_cost: float
    total_cost: float
    rows: float
    width: int


@dataclass(frozen=True, slots=True)
class Measurement:
    """The mean of a step's loops, in milliseconds and rows."""

    startup_time: float = 0.0
    total_time: float = 0.0
    rows: float = 0.0
    loops: int = 0
    memory: int = 0
    """The most bytes that it held, with those that it `spilled`."""
    spilled: int = 0


@dataclass(frozen=True, slots=True)
class ExplainNode:
    node_type: str
    forecast: Forecast
    measurement: Measurement
    output: tuple[str, ...]
    title: str | None = None
    """Its line in the text format, if that is more than `node_type`."""
    identity: Group = field(default_factory=dict[str, Value])
    """What `title` says, for the other formats."""
    details: Group = field(default_factory=dict[str, Value])
    children: tuple[ExplainNode, ...] = ()
    relationship: str | None = None
    subplan_name: str | None = None

    def serving_as(self, relationship: str, subplan_name: str | None = None) -> ExplainNode:
        return replace(self, relationship=relationship, subplan_name=subplan_name)

    def with_subplans(self, subplans: Sequence[ExplainNode]) -> ExplainNode:
        cost = sum(each.forecast.total_cost for each in subplans)
        forecast = replace(
            self.forecast,
            startup_cost=self.forecast.startup_cost + cost,
            total_cost=self.forecast.total_cost + cost,
        )
        return replace(self, forecast=forecast, children=(*subplans, *self.children))


def fixed(number: float, places: int) -> Decimal:
    return Decimal(f"{number:.{places}f}")
