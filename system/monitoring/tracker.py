"""Follows one session: who is at the other end, what it is doing, and what that cost."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from ...catalog.objects import Database, Role
from ...planner.parse.syntax import Query, Statement
from ...values.errors import SqlError, SqlState
from ...values.settings import Settings
from .log import Fields, is_logging, log, log_error
from .monitor import Monitor
from .peer import Peer
from .shapes import LONGEST_TEXT, shape_of


class Tracked(Protocol):
    @property
    def pid(self) -> int: ...

    @property
    def database(self) -> Database: ...

    @property
    def login_role(self) -> Role: ...

    @property
    def role(self) -> Role: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def query(self) -> str: ...


@dataclass(slots=True)
class CopyProgress:
    """A row of `pg_stat_progress_copy`."""

    command: str
    type: str
    table_oid: int
    bytes_processed: int = 0
    bytes_total: int = 0
    rows_processed: int = 0
    rows_excluded: int = 0
    rows_skipped: int = 0

    def of(self, data: Iterable[bytes]) -> Iterator[bytes]:
        """Count `data` as it passes."""
        for part in data:
            self.bytes_processed += len(part)
            yield part


class Tracker:
    """Only the session's thread writes to it. Other threads read single fields."""

    def __init__(self, monitor: Monitor, session: Tracked) -> None:
        self.monitor = monitor
        self.peer: Peer | None = None
        self.statement: Statement | None = None
        """The one that started last."""
        self.idle_since = 0
        self.wait: tuple[str, str] | None = None
        self.copy: CopyProgress | None = None
        self._session = session
        self.counts = monitor.counts_of(session.database.oid)
        self.counts.add("sessions")
        monitor.count_session()

    @contextmanager
    def waiting(self, kind: str, event: str) -> Generator[None, None, None]:
        """Show a wait as the `wait_event_type` and `wait_event` of `pg_stat_activity`."""
        self.wait = (kind, event)
        try:
            yield
        finally:
            self.wait = None

    def finished(self, statement: Statement, seconds: float, rows: int) -> None:
        session, milliseconds = self._session, seconds * 1000
        self.copy = None
        self.monitor.count_statement(seconds, rows)
        is_example = isinstance(statement.command, Query) and len(statement.text) <= LONGEST_TEXT
        self.monitor.statements.record(
            session.role.oid,
            session.database.oid,
            shape_of(statement),
            milliseconds,
            rows,
            statement.text if is_example else "",
        )
        self.counts.add_statement(statement.command, milliseconds, rows)
        settings = session.settings
        threshold = settings.milliseconds("log_min_duration_statement")
        if (is_slow := 0 <= threshold <= milliseconds) or settings.flag("log_duration"):
            more = {"duration_ms": round(milliseconds, 3), "rows": rows}
            self.log(f"duration: {milliseconds:.3f} ms", statement.text if is_slow else None, more)

    def failed(self, error: SqlError, severity: str = "ERROR") -> None:
        self.copy = None
        self.monitor.count_error(error.state)
        if error.state is SqlState.DEADLOCK_DETECTED:
            self.counts.add("deadlocks")
        settings = self._session.settings
        levels = {settings["log_min_error_statement"], settings["log_min_messages"]}
        is_wanted = severity == "FATAL" or levels.isdisjoint(("log", "fatal", "panic"))
        if (is_wanted and is_logging()) or error.state is SqlState.INTERNAL_ERROR:
            log_error(error, severity, self.fields(), self._session.query)

    def log(self, message: str, statement: str | None, more: Fields | None = None) -> None:
        if self._session.settings["log_min_messages"] not in ("fatal", "panic"):
            log(message, {**self.fields(), **(more or {})}, statement)

    def fields(self) -> Fields:
        session, peer = self._session, self.peer
        return {
            "pid": session.pid,
            "user": session.login_role.name,
            "dbname": session.database.name,
            "remote_host": peer and peer.address,
            "remote_port": peer and peer.port,
            "application_name": session.settings["application_name"],
        }
