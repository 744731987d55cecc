"""Times alternatives in turn, and checks that their answers agree."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial

from .peers import Peer, Rows


def compare(ours: Peer, theirs: Peer, queries: Mapping[str, str], runs: int) -> bool:
    """Print a line for each query, and say whether all answers agreed."""
    print(f"{'query':14}{'Howdah ms':>11}{'DuckDB ms':>11}{'ratio':>8}")
    timings: list[list[float]] = []
    all_agree = True
    for name, query in queries.items():
        actions = [partial(peer.run, query) for peer in (ours, theirs)]
        same = agree(*(action() for action in actions))
        all_agree &= same
        timings.append(median_milliseconds(actions, runs))
        _print_line(name, *timings[-1], note="" if same else "  THE ANSWERS DIFFER")
    means = [statistics.geometric_mean(each) for each in zip(*timings, strict=True)]
    _print_line("geomean", *means, note="")
    return all_agree


def _print_line(name: str, ours: float, theirs: float, *, note: str) -> None:
    print(f"{name:14}{ours:11.1f}{theirs:11.1f}{ours / theirs:8.2f}{note}", flush=True)


def median_milliseconds(actions: Sequence[Callable[[], object]], runs: int) -> list[float]:
    """The actions take turns, so that a slow moment of the machine falls on all alike."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(runs):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append((time.perf_counter() - start) * 1000)
    return [statistics.median(each) for each in times]


def agree(ours: Rows, theirs: Rows) -> bool:
    """The same rows in any order. DuckDB divides in floats and does not pad char(n)."""
    left, right = (
        sorted(([*map(_plain, row)] for row in rows), key=_rough) for rows in (ours, theirs)
    )
    return len(left) == len(right) and all(
        len(a) == len(b) and all(map(_close, a, b)) for a, b in zip(left, right, strict=True)
    )


def _plain(value: object) -> object:
    if isinstance(value, Decimal | int | float):
        return float(value)
    return value.rstrip(" ") if isinstance(value, str) else value


def _rough(row: Sequence[object]) -> list[str]:
    return [f"{each:.9g}" if isinstance(each, float) else str(each) for each in row]


def _close(a: object, b: object) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-12)
    return a == b
