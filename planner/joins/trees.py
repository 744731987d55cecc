"""Candidate join trees over a graph, with their estimated rows and costs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

from ..plan.operators import Join, JoinKind, Values
from ..plan.properties import split_join_condition
from .costs import join_cost
from .estimates import Estimator
from .graph import Attachment, Condition, Input, JoinGraph
from .matching import common_values, key_selectivity, matches, padded
from .selectivity import selectivity
from .spread import MOST_ROWS, Estimate, Spread


@dataclass(frozen=True, slots=True)
class Pending:
    """An attached input that is not joined yet, and what joining it will do."""

    attachment: Attachment
    growth: float
    hashed: bool


@dataclass(frozen=True, slots=True)
class JoinedSet:
    """What holds for some inputs once they are joined, in whichever order."""

    inputs: int
    rows: float
    keys: Mapping[int, Spread]
    """The values of each key class that has a member here and one elsewhere, by its index."""
    neighbours: int
    """The inputs that a condition links to these."""
    key_neighbours: int
    pending: Pending | None = None

    def can_join(self, other: JoinedSet) -> bool:
        if self.pending:
            return not other.pending and not self.pending.attachment.required & ~other.inputs
        return not other.pending or other.can_join(self)


@dataclass(frozen=True, slots=True)
class JoinTree:
    joined: JoinedSet
    cost: float = 0.0
    sides: tuple[JoinTree, JoinTree] | None = None


def cost_of_joining(a: JoinTree, b: JoinTree, rows: float) -> float:
    streamed, held = (b.joined, a.joined) if is_held(a.joined, b.joined) else (a.joined, b.joined)
    pending = streamed.pending or held.pending
    hashed = pending.hashed if pending else bool(streamed.key_neighbours & held.inputs)
    return a.cost + b.cost + join_cost(streamed.rows, held.rows, rows, hashed=hashed)


def is_held(side: JoinedSet, other: JoinedSet) -> bool:
    """Whether `side` is the one that their join holds in memory: the smaller."""
    return side.rows < other.rows


def newly_applicable(condition: Condition, a: JoinedSet, b: JoinedSet) -> bool:
    """Whether the join of `a` and `b` is the first place where `condition` can apply."""
    return not condition.inputs & ~(a.inputs | b.inputs) and all(
        side.pending or condition.inputs & ~side.inputs for side in (a, b)
    )


class CostModel:
    """Estimates the sets of a graph's inputs."""

    def __init__(self, graph: JoinGraph, estimator: Estimator) -> None:
        self._graph = graph
        self._class_inputs = [each.inputs for each in graph.classes]
        self._estimates = [estimator.of(each.plan) for each in graph.inputs]
        self._pending = [self._plan_attachment(at, each) for at, each in enumerate(graph.inputs)]
        everything = reduce(_side_by_side, self._estimates)
        self._shares = [selectivity(each.expression, everything) for each in graph.conditions]

    def leaves(self) -> list[JoinTree]:
        return [JoinTree(self._leaf(at)) for at in range(len(self._graph.inputs))]

    def join(self, a: JoinedSet, b: JoinedSet) -> JoinedSet:
        inputs = a.inputs | b.inputs
        crossing = [index for index in a.keys if index in b.keys]
        if pending := a.pending or b.pending:
            rows = (b if a.pending else a).rows * pending.growth
        else:
            rows = a.rows * b.rows
        rows *= key_selectivity([(a.keys[index], b.keys[index]) for index in crossing])
        for condition, share in zip(self._graph.conditions, self._shares, strict=True):
            if newly_applicable(condition, a, b):
                rows *= share
        keys = {i: s for i, s in {**a.keys, **b.keys}.items() if self._class_inputs[i] & ~inputs}
        keys |= {i: common_values(a.keys[i], b.keys[i]) for i in crossing if i in keys}
        return JoinedSet(
            inputs,
            min(max(1, rows), MOST_ROWS),
            keys,
            a.neighbours | b.neighbours,
            a.key_neighbours | b.key_neighbours,
        )

    def _leaf(self, at: int) -> JoinedSet:
        bit, estimate = 1 << at, self._estimates[at]
        keys = {
            index: estimate.spread(each.members[bit])
            for index, each in enumerate(self._graph.classes)
            if bit in each.members
        }
        key_neighbours = neighbours = 0
        for index in keys:
            key_neighbours |= self._class_inputs[index]
        for linked in self._links():
            neighbours |= linked if linked & bit else 0
        pending = self._pending[at]
        return JoinedSet(
            bit, estimate.rows, keys, neighbours | key_neighbours, key_neighbours, pending
        )

    def _links(self) -> Iterator[int]:
        for condition in self._graph.conditions:
            if condition.is_link:
                yield condition.inputs
        for at, input in enumerate(self._graph.inputs):
            if input.attachment:
                required = input.attachment.required
                yield from (1 << at | 1 << i for i in range(at) if required >> i & 1)

    def _plan_attachment(self, at: int, input: Input) -> Pending | None:
        attachment = input.attachment
        if attachment is None:
            return None
        required = (each for i, each in enumerate(self._estimates) if attachment.required >> i & 1)
        left, right = reduce(_side_by_side, required, Estimate(1, {})), self._estimates[at]
        join = Join(
            attachment.kind, Values(tuple(left.columns), ()), input.plan, attachment.condition
        )
        found = matches(join, left, right)
        if attachment.kind is JoinKind.LEFT:
            self._estimates[at] = padded(right, found.left_share)
        growth = found.rows(attachment.kind, left.rows, right.rows) / left.rows
        return Pending(attachment, growth, bool(split_join_condition(join)[0]))


def _side_by_side(a: Estimate, b: Estimate) -> Estimate:
    return Estimate(max(a.rows, b.rows), {**a.columns, **b.columns})
