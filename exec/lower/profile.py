"""What each operator really did, for EXPLAIN ANALYZE."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...planner.plan.operators import Plan

if TYPE_CHECKING:
    from ...planner.explain.gathers import Exchanged
    from ...planner.stages import Staged


@dataclass(slots=True)
class Actual:
    """Sums over all loops. Times run from the operator's start, so they include its inputs'."""

    rows: int = 0
    loops: int = 0
    startup_milliseconds: float = 0.0
    milliseconds: float = 0.0


class Profile:
    def __init__(self) -> None:
        self._actuals: dict[int, tuple[Plan, Actual]] = {}
        self._lock = threading.Lock()
        self.staged: Staged | None = None
        """What ran in place of the plan, if that went to a cluster."""
        self.exchanged: dict[int, Exchanged] = {}

    def actual(self, node: Plan) -> Actual | None:
        """None if `node` never ran."""
        entry = self._actuals.get(id(node))
        return entry[1] if entry else None

    def add(self, node: Plan, loops: Actual) -> None:
        """Count what a worker measured."""
        _, actual = self._actuals.setdefault(id(node), (node, Actual()))
        actual.rows += loops.rows
        actual.loops += loops.loops
        actual.startup_milliseconds += loops.startup_milliseconds
        actual.milliseconds += loops.milliseconds

    def start(self, node: Plan) -> Callable[[int], None]:
        """Begin a loop of `node`. What this returns is told the length of each batch."""
        _, actual = self._actuals.setdefault(id(node), (node, Actual()))
        actual.loops += 1
        last, first = time.perf_counter(), True

        def observe(rows: int) -> None:
            nonlocal last, first
            with self._lock:
                now = time.perf_counter()
                actual.rows += rows
                actual.milliseconds += (now - last) * 1000
                if first:
                    actual.startup_milliseconds += (now - last) * 1000
                last, first = now, False

        return observe
