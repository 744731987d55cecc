"""The partitions, peers and frames of a window's sorted rows, each as a range of positions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....planner.plan.expressions import Edge, FrameUnit
from ....values.kernels import Numbers
from .strips import null_of
from .tallies import run_starts


class Spans(NamedTuple):
    """A range for each row."""

    starts: Numbers
    stops: Numbers

    def sums(self, numbers: Numbers) -> Numbers:
        totals = np.zeros(len(numbers) + 1, np.int64)
        np.cumsum(numbers.astype(np.int64, copy=False), out=totals[1:])
        return totals.take(self.stops) - totals.take(self.starts)

    def maxima(self, numbers: Numbers) -> Numbers:
        """Two stretches of a power of two cover each range. Each power takes a pass."""
        results, lengths = np.full_like(numbers, null_of(numbers)), self.stops - self.starts
        for power in range(int(lengths.max(initial=0)).bit_length()):
            size = 1 << power
            rows = (lengths >> power == 1).nonzero()[0]
            ends = numbers.take(self.starts.take(rows)), numbers.take(self.stops.take(rows) - size)
            results[rows] = np.maximum(*ends)
            numbers = np.maximum(numbers[:-size], numbers[size:])
        return results


class Stretches:
    """The stretches of rows with equal keys."""

    def __init__(self, keys: Numbers) -> None:
        self.edges = np.append(run_starts(keys), len(keys))

    @cached_property
    def numbers(self) -> Numbers:
        """For each row, that of its stretch."""
        steps = np.zeros(self.edges[-1], np.int64)
        steps[self.edges[1:-1]] = 1
        return steps.cumsum()

    @cached_property
    def starts(self) -> Numbers:
        return self.edges.take(self.numbers)

    @cached_property
    def stops(self) -> Numbers:
        return self.edges[1:].take(self.numbers)


def frame_edge(
    unit: FrameUnit, edge: Edge, offset: int, is_end: bool, parts: Stretches, peers: Stretches
) -> Numbers:
    """Where each row's frame starts, or stops. RANGE must have no offset."""
    if edge in (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING):
        return parts.starts if edge is Edge.UNBOUNDED_PRECEDING else parts.stops
    length = int(parts.edges[-1])
    step = min(offset, length) * (-1 if edge is Edge.PRECEDING else 1) + is_end
    if unit is FrameUnit.ROWS:
        positions = np.arange(step, length + step)
    else:
        positions = peers.edges.take(peers.numbers + step, mode="clip")
    return positions if edge is Edge.CURRENT_ROW else positions.clip(parts.starts, parts.stops)
