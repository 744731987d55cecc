"""What the system views and functions need from the statement that reads them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, cast

from ..catalog.authority import Authority
from ..catalog.objects import Database, Role, Sequence
from ..catalog.reader import TableStatistics
from ..catalog.search import SnapshotReader
from ..values.environment import Environment, require_session
from ..values.types import Type
from .monitoring import Monitor, Tracker


@dataclass(frozen=True, slots=True)
class PreparedInfo:
    """A row of `pg_prepared_statements`."""

    name: str
    text: str
    prepare_time: int
    parameter_types: tuple[Type, ...]
    result_types: tuple[Type, ...] | None
    from_sql: bool


@dataclass(frozen=True, slots=True)
class CursorInfo:
    """A row of `pg_cursors`."""

    name: str
    text: str
    holdable: bool
    binary: bool
    scrollable: bool
    creation_time: int


@dataclass(frozen=True, slots=True)
class Activity:
    """A row of `pg_stat_activity`. Times are timestamptz."""

    pid: int
    database: Database
    role: Role
    application_name: str
    backend_start: int
    transaction_start: int | None
    query_start: int | None
    state: str
    query: str
    wait: tuple[str, str] | None
    """The kind of thing that it waits for, and the thing."""
    tracker: Tracker


@dataclass(frozen=True, slots=True)
class LockInfo:
    """A row of `pg_locks`."""

    target: int | tuple[int, tuple[int, ...]]
    """An object's OID, or an advisory lock's database and key."""
    mode: str
    process_id: int
    granted: bool


class SessionView(Protocol):
    """The reading session, and the server around it."""

    @property
    def role(self) -> Role: ...

    @property
    def monitor(self) -> Monitor: ...

    def prepared_statements(self) -> Iterable[PreparedInfo]: ...

    def open_cursors(self) -> Iterable[CursorInfo]: ...

    def activities(self) -> Iterable[Activity]:
        """A row of `pg_stat_activity` for each session of the server."""
        ...

    def locks(self) -> Iterable[LockInfo]:
        """The locks that any session holds or waits for."""
        ...


class SnapshotView(Protocol):
    def statistics(self, oid: int) -> TableStatistics: ...

    def size(self, table_oid: int) -> int: ...


class SequencesView(Protocol):
    def state(self, sequence: Sequence) -> tuple[int, bool]: ...


class TransactionView(Protocol):
    """The reading transaction. Nothing can be written through it."""

    @property
    def id(self) -> int: ...

    @property
    def snapshot(self) -> SnapshotView: ...

    @property
    def sequences(self) -> SequencesView: ...


class SystemContext(Environment, Protocol):
    @property
    def catalog(self) -> SnapshotReader: ...

    @property
    def authority(self) -> Authority: ...

    @property
    def session(self) -> SessionView: ...

    @property
    def transaction(self) -> TransactionView: ...


def context_of(environment: Environment) -> SystemContext:
    """The statement behind a contextual function's `CallSite.environment`."""
    require_session(environment)
    return cast(SystemContext, environment)
