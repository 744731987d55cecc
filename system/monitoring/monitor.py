"""What a server has counted since it started."""

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ...planner.parse import syntax as s
from ...values.environment import clock
from ...values.errors import SqlState
from .following import FollowerStatus
from .statements import StatementStatistics

DURATION_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0)
"""In seconds."""
_ROW_COLUMNS: Mapping[type[s.Node], str] = {
    s.Query: "tup_returned",
    s.CopyTo: "tup_returned",
    s.Insert: "tup_inserted",
    s.CopyFrom: "tup_inserted",
    s.CreateTableAs: "tup_inserted",
    s.Update: "tup_updated",
    s.Delete: "tup_deleted",
}


@dataclass(frozen=True, slots=True)
class Totals:
    sessions: int
    statements: tuple[int, ...]
    """How many took up to each of `DURATION_BOUNDS` and more than the one before; then the rest."""
    seconds: float
    rows: int
    errors: dict[SqlState, int]


class DatabaseCounts:
    """By the columns of `pg_stat_database`. Rows are those of the statements' command tags."""

    def __init__(self) -> None:
        self.totals = Counter[str]()
        self.active_milliseconds = 0.0
        self._lock = threading.Lock()

    def add(self, column: str) -> None:
        with self._lock:
            self.totals[column] += 1

    def add_statement(self, command: s.Command, milliseconds: float, rows: int) -> None:
        with self._lock:
            self.active_milliseconds += milliseconds
            if column := _ROW_COLUMNS.get(type(command)):
                self.totals[column] += rows


class Monitor:
    def __init__(self) -> None:
        self.statements = StatementStatistics()
        self.followers: dict[int, FollowerStatus] = {}
        """By the subscription's OID."""
        self._lock = threading.Lock()
        self._sessions = 0
        self._durations = [0] * (len(DURATION_BOUNDS) + 1)
        self._seconds = 0.0
        self._rows = 0
        self._errors = Counter[SqlState]()
        self._databases: dict[int, DatabaseCounts] = {}
        self.start_time = clock()

    def counts_of(self, database_oid: int) -> DatabaseCounts:
        return self._databases.setdefault(database_oid, DatabaseCounts())

    def count_session(self) -> None:
        with self._lock:
            self._sessions += 1

    def count_statement(self, seconds: float, rows: int) -> None:
        with self._lock:
            self._durations[bisect_left(DURATION_BOUNDS, seconds)] += 1
            self._seconds += seconds
            self._rows += rows

    def count_error(self, state: SqlState) -> None:
        with self._lock:
            self._errors[state] += 1

    def totals(self) -> Totals:
        with self._lock:
            durations, errors = tuple(self._durations), dict(self._errors)
            return Totals(self._sessions, durations, self._seconds, self._rows, errors)
