"""Times alternatives in turn, and checks that their answers agree."""

import math
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Protocol

from .figures import Figure, Timings

Rows = Sequence[Sequence[object]]
_NUMBER = Decimal | int | float


class Peer(Protocol):
    def run(self, statement: str) -> Rows: ...

    def load(self, table: str, csv: Path) -> None: ...


class Failure(Exception):
    """A part of the benchmark cannot be run, or its figures would not count."""


def take_turns(peers: Mapping[str, Peer], queries: Mapping[str, str], runs: int) -> Timings:
    """The run that compares the answers also warms the peers up."""
    found: dict[str, list[float]] = {}
    for name, query in queries.items():
        actions = [partial(peer.run, query) for peer in peers.values()]
        require_agreement(name, actions)
        found[name] = median_milliseconds(actions, runs)
    return Timings([*peers], found)


def time_once(name: str, peers: Sequence[Peer], query: str) -> list[float]:
    """The milliseconds of one run on each peer, whose answers must agree."""
    times: list[float] = []

    def run(peer: Peer) -> Rows:
        start = time.perf_counter()
        rows = peer.run(query)
        times.append((time.perf_counter() - start) * 1000)
        return rows

    require_agreement(name, [partial(run, each) for each in peers])
    return times


def medians(runs: Iterable[Sequence[float]]) -> list[float]:
    """Each peer's, from several results of `time_once`."""
    return [median(each) for each in zip(*runs, strict=True)]


def worst_figure(timings: Timings, at_most: float) -> Figure:
    """The query on which the first peer does worst beside the second."""
    name, times = max(timings.queries.items(), key=lambda each: each[1][0] / each[1][1])
    return Figure(f"its worst query, {name}", times[0], times[1], "ms", timings.peers[1], at_most)


def mean_figure(measure: str, timings: Timings, against: str, at_most: float) -> Figure:
    """The first peer's geometric mean beside that of another."""
    found = means(timings)
    return Figure(measure, found[0], found[timings.peers.index(against)], "ms", against, at_most)


def means(timings: Timings) -> list[float]:
    """Each peer's geometric mean."""
    return [geometric_mean(each) for each in zip(*timings.queries.values(), strict=True)]


def median_milliseconds(
    actions: Sequence[Callable[[], object]], runs: int, *, calls: int = 1
) -> list[float]:
    """The actions take turns, so that a slow moment of the machine falls on all alike."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(runs):
        for action, taken in zip(actions, times, strict=True):
            taken.extend(milliseconds(action) for _ in range(calls))
    return [median(each) for each in times]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def require_agreement(name: str, actions: Sequence[Callable[[], Rows]]) -> None:
    first, *others = (action() for action in actions)
    if not all(agree(first, each) for each in others):
        raise Failure(f"the answers to {name} differ")


def agree(ours: Rows, theirs: Rows) -> bool:
    """The same rows in any order. DuckDB divides in floats and does not pad char(n)."""
    left, right = (
        sorted(([*map(_unpadded, row)] for row in rows), key=_rough) for rows in (ours, theirs)
    )
    return len(left) == len(right) and all(
        len(a) == len(b) and all(map(_close, a, b)) for a, b in zip(left, right, strict=True)
    )


def _unpadded(value: object) -> object:
    """`concat` keeps the padding of its first argument, so there is also some before a comma."""
    return re.sub(r" +(?=,|$)", "", value) if isinstance(value, str) else value


def _rough(row: Sequence[object]) -> list[str]:
    return [f"{float(each):.9g}" if isinstance(each, _NUMBER) else str(each) for each in row]


def _close(a: object, b: object) -> bool:
    if not (isinstance(a, _NUMBER) and isinstance(b, _NUMBER)):
        return a == b
    # round(23 / 40.0, 2) is 0.58, but 0.57 of the nearest float.
    is_rounded = isinstance(a, Decimal) and isinstance(b, float) and a.as_tuple().exponent == -2
    return math.isclose(a, b, rel_tol=1e-12, abs_tol=0.0101 if is_rounded else 0)
