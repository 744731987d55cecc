"""What a statement gets from its session, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

import pyarrow as pa

from ..catalog.authority import Authority
from ..catalog.objects import Database, Role
from ..planner.plan.operators import Plan
from ..planner.validate import ResultColumn, Validated
from ..values.datum import Datum
from ..values.environment import Environment
from ..values.errors import unsupported
from ..values.types import Type

if TYPE_CHECKING:
    from ..catalog.search import SnapshotReader
    from ..formats.external import External
    from ..planner.optimizer import Optimized
    from ..planner.parse.syntax import Execute, Query, Write
    from ..planner.stages import Staged
    from ..system.monitoring import Monitor, Tracker
    from .lower import Profile
    from .transactions.transaction import Transaction

Batches: TypeAlias = Generator[pa.RecordBatch, None, None]
OutputColumn: TypeAlias = ResultColumn


@dataclass(frozen=True, slots=True)
class Done:
    """The result of a statement that returns no rows."""

    tag: str


@dataclass(frozen=True, slots=True)
class Rows:
    """A result whose work is done as `batches` is read. Closing that stops the work."""

    columns: tuple[OutputColumn, ...]
    batches: Batches
    command: str = "SELECT"
    counted: bool = True
    """The tag is `command` and the number of rows, rather than `command` alone."""
    binary: bool = False
    """The rows of a BINARY cursor, which even the simple protocol sends in that format."""

    def with_batches(self, batches: Batches) -> Rows:
        return Rows(self.columns, batches, self.command, self.counted, self.binary)

    def tag(self, count: int) -> str:
        return f"{self.command} {count}" if self.counted else self.command


@dataclass(frozen=True, slots=True)
class CopyIn:
    """COPY FROM STDIN, checked and ready for its data."""

    binary: bool
    column_count: int
    load: Callable[[Iterable[bytes]], int]
    """Takes the client's bytes, cut anywhere, and returns the number of rows. The iterable waits
    for the client, and raises `SqlError` if the client gives up or goes away."""


@dataclass(frozen=True, slots=True)
class CopyChunk:
    """Some output of COPY. Each value of `lines`, a binary array, is one CopyData message."""

    lines: pa.BinaryArray
    row_count: int
    """How many of the lines are rows, which a header or a trailer is not."""


@dataclass(frozen=True, slots=True)
class CopyOut:
    """COPY TO STDOUT, already in the encoding that the client asked for."""

    binary: bool
    column_count: int
    chunks: Generator[CopyChunk, None, None]


Result: TypeAlias = Done | Rows | CopyIn | CopyOut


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


class SessionView(Protocol):
    """Who is connected, and what the system views show of that."""

    @property
    def pid(self) -> int: ...

    @property
    def database(self) -> Database: ...

    @property
    def role(self) -> Role: ...

    @property
    def session_role(self) -> Role: ...

    @property
    def authority(self) -> Authority:
        """What `role` may do now."""
        ...

    @property
    def tracker(self) -> Tracker: ...

    @property
    def monitor(self) -> Monitor: ...

    @property
    def external(self) -> External: ...

    def acting_as(self, role_oid: int) -> AbstractContextManager[None]: ...

    def prepared_statements(self) -> Iterable[PreparedInfo]: ...

    def open_cursors(self) -> Iterable[CursorInfo]: ...

    def activities(self) -> Iterable[Activity]:
        """One for each session of the server."""
        ...

    def await_departures(self, database_oid: int, *, force: bool) -> int:
        """Give the other sessions in a database a moment to end, and say how many have not.

        With `force` they are told to.
        """
        ...


class StatementContext(Environment, ABC):
    """One statement in its transaction. It is also that statement's `Environment`.

    If the statement raises, the session undoes whatever it did. A session's statements run one at
    a time, but not always on the same thread.
    """

    session: SessionView
    transaction: Transaction
    parameters: Sequence[Datum]
    parameter_types: Sequence[Type]

    @property
    def environment(self) -> Environment:
        return self

    def uncommitted_labels(self, enum: Type) -> set[str]:
        return {label for oid, label in self.transaction.added_labels if oid == enum.oid}

    @property
    @abstractmethod
    def catalog(self) -> SnapshotReader:
        """The statement's snapshot, with every catalog change of its transaction so far."""

    @abstractmethod
    def validate(self, statement: Query | Write) -> Validated:
        """Validate a query or a write against `catalog`, and send its notices."""

    @abstractmethod
    def optimize(self, plan: Plan, disabled: frozenset[str] | None = None) -> Optimized:
        """Rewrite `plan` without the `disabled` rules: by default, `howdah.disabled_rules`."""

    @abstractmethod
    def run(self, plan: Plan, profile: Profile | None = None) -> Batches:
        """Run an optimized plan with the statement's parameters, on the data as it is now.

        The work is done as the batches are read.
        """

    @abstractmethod
    def stages(self, plan: Plan) -> Staged | None:
        """What `run` would make of `plan`, if it would send that to a cluster."""

    @abstractmethod
    def bind(self, statement: Execute) -> tuple[Query | Write, StatementContext]:
        """The prepared statement that an EXECUTE names, and a context with its arguments."""

    @abstractmethod
    def searching_first(self, schema: str) -> StatementContext:
        """The same statement, with `schema` at the front of its search path."""

    @abstractmethod
    def forbid_transaction_block(self, command: str) -> None:
        """Raise 25001 unless the statement is the only one of its transaction."""

    @abstractmethod
    def forbid_read_only(self, command: str) -> None:
        """Raise 25006 if the transaction is read-only."""

    @property
    @abstractmethod
    def in_transaction_block(self) -> bool: ...


def context_of(environment: Environment) -> StatementContext:
    """The statement behind a contextual function's `CallSite.environment`."""
    if not isinstance(environment, StatementContext):
        raise unsupported("calling this function outside a session")
    return environment


def stream(batches: Iterable[pa.RecordBatch]) -> Batches:
    """Batches that exist already, for `Rows`."""
    yield from batches
