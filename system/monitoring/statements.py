"""The calls, rows and times of each shape of statement: what `pg_stat_statements` shows."""

import heapq
import math
import threading
from copy import copy
from dataclasses import dataclass, field

from ...values.environment import clock
from .shapes import StatementShape

CAPACITY = 5000
_EVICTED_AT_ONCE = CAPACITY // 20


@dataclass(slots=True)
class Usage:
    """The counters of one statement shape, role and database. Times are in milliseconds."""

    role_oid: int
    database_oid: int
    shape: StatementShape
    example: str = ""
    """The first text that it had, if it is a query. Advice on views needs its constants."""
    since: int = field(default_factory=clock)
    extremes_since: int = field(default_factory=clock)
    calls: int = 0
    rows: int = 0
    mean: float = 0.0
    squared_deviations: float = 0.0
    least: float = math.inf
    most: float = 0.0
    weight: float = 0.0
    """The calls, of which the older count for less."""

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squared_deviations / self.calls)


class StatementStatistics:
    def __init__(self) -> None:
        self.evictions = 0
        self.reset_time = clock()
        self._lock = threading.Lock()
        self._usages: dict[tuple[int, int, int], Usage] = {}

    def record(
        self,
        role_oid: int,
        database_oid: int,
        shape: StatementShape,
        milliseconds: float,
        rows: int,
        example: str = "",
    ) -> None:
        key = (role_oid, database_oid, shape.id)
        with self._lock:
            if (usage := self._usages.get(key)) is None:
                self._make_room()
                usage = self._usages[key] = Usage(role_oid, database_oid, shape, example)
            usage.calls += 1
            usage.weight += 1
            usage.rows += rows
            # Welford's method, which does not lose a small deviation to rounding.
            step = milliseconds - usage.mean
            usage.mean += step / usage.calls
            usage.squared_deviations += step * (milliseconds - usage.mean)
            if milliseconds < usage.least:
                usage.least = milliseconds
            if milliseconds > usage.most:
                usage.most = milliseconds

    def usages(self) -> list[Usage]:
        with self._lock:
            return [copy(each) for each in self._usages.values()]

    def reset(self, role_oid: int, database_oid: int, shape_id: int, *, extremes_only: bool) -> int:
        """Forget what matches, where 0 matches anything. Returns the time."""
        now, wanted = clock(), (role_oid, database_oid, shape_id)
        with self._lock:
            for key, usage in list(self._usages.items()):
                if any(part not in (0, its) for part, its in zip(wanted, key, strict=True)):
                    continue
                if extremes_only:
                    usage.least, usage.most, usage.extremes_since = math.inf, 0.0, now
                else:
                    del self._usages[key]
            if not (any(wanted) or extremes_only):
                self.evictions, self.reset_time = 0, now
        return now

    def _make_room(self) -> None:
        usages = self._usages
        if len(usages) >= CAPACITY:
            for key in heapq.nsmallest(_EVICTED_AT_ONCE, usages, lambda it: usages[it].weight):
                del usages[key]
            for each in usages.values():
                each.weight *= 0.99
            self.evictions += 1
