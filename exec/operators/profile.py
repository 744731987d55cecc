"""What each operator really did, for EXPLAIN ANALYZE."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...planner.plan.operators import Plan

if TYPE_CHECKING:
    from ...planner.explain.gathers import Exchanged
    from ...planner.stages import Staged


@dataclass(slots=True)
class Actual:
    """Sums over all loops. Times run from the operator's start, so they include its inputs'.

    The operators of one pipeline run together, so they end at the same time.
    """

    rows: int = 0
    loops: int = 0
    startup_milliseconds: float = 0.0
    milliseconds: float = 0.0
    memory: int = 0
    """The bytes that it held in its largest loop, with those that it `spilled`."""
    spilled: int = 0

    def add(self, other: Actual) -> None:
        self.rows += other.rows
        self.loops += other.loops
        self.startup_milliseconds += other.startup_milliseconds
        self.milliseconds += other.milliseconds
        self.memory, self.spilled = max(self.memory, other.memory), max(self.spilled, other.spilled)


@dataclass(slots=True)
class Profile:
    staged: Staged | None = None
    """What ran in place of the plan, if that went to a cluster."""
    exchanged: dict[int, Exchanged] = field(default_factory=dict[int, "Exchanged"])
    compile_seconds: float = 0.0
    programs: set[object] = field(default_factory=set[object])
    interpreted: set[str] = field(default_factory=set[str])
    """The functions for which compiled pipelines have called Python."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    _actuals: dict[int, tuple[Plan, Actual]] = field(default_factory=dict[int, tuple[Plan, Actual]])

    def actual(self, node: Plan) -> Actual | None:
        """None if `node`, of the physical plan, never ran."""
        entry = self._actuals.get(id(node))
        return entry[1] if entry else None

    def of(self, node: Plan) -> Actual:
        return self._actuals.setdefault(id(node), (node, Actual()))[1]

    def note(self, program: object, interpreted: Iterable[str]) -> None:
        self.programs.add(program)
        self.interpreted.update(interpreted)

    def holds(self, node: Plan, memory: int, spilled: int) -> None:
        self.of(node).add(Actual(memory=memory, spilled=spilled))
