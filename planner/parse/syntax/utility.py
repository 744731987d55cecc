"""Statements about the session: settings, transactions, cursors, EXPLAIN and COPY."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from ....values.errors import Notice
from .access import RoleSpec
from .base import Node, ObjectName, Option, Spelled
from .definitions import CreateTableAs, Definition, ObjectKind, RefreshMaterializedView
from .expressions import Expression, Literal, TypeName
from .queries import Execute, Query
from .routines import CallProcedure, Do
from .writes import Write


@dataclass(frozen=True, slots=True)
class Set(Node):
    """SET TIME ZONE, NAMES, SCHEMA, ROLE and SESSION AUTHORIZATION set their own settings."""

    name: str
    values: tuple[Literal, ...]
    """Strings (a word is one too) and numbers. Empty for DEFAULT."""
    local: bool = False


@dataclass(frozen=True, slots=True)
class Reset(Node):
    name: str | None
    """None for ALL."""


@dataclass(frozen=True, slots=True)
class AlterPresets(Node):
    """ALTER ROLE or ALTER DATABASE with SET or RESET. No `role` means all."""

    kind: ObjectKind
    role: RoleSpec | None
    database: str | None
    change: Set | Reset


@dataclass(frozen=True, slots=True)
class Show(Node):
    name: str | None
    """None for ALL."""


@dataclass(frozen=True, slots=True)
class TransactionModes(Node):
    """None is what was not said."""

    isolation: str | None = None
    """As `transaction_isolation` spells it, such as `read committed`."""
    read_only: bool | None = None
    deferrable: bool | None = None


@dataclass(frozen=True, slots=True)
class Begin(Node):
    modes: TransactionModes
    tag: str = "BEGIN"


@dataclass(frozen=True, slots=True)
class SetTransaction(Node):
    modes: TransactionModes
    session: bool = False
    """SET SESSION CHARACTERISTICS."""


@dataclass(frozen=True, slots=True)
class SetSnapshot(Node):
    """SET TRANSACTION SNAPSHOT."""

    name: str


@dataclass(frozen=True, slots=True)
class SetConstraints(Node):
    names: tuple[ObjectName, ...]
    """Empty for ALL."""
    deferred: bool


@dataclass(frozen=True, slots=True)
class Commit(Node):
    chain: bool = False


@dataclass(frozen=True, slots=True)
class Rollback(Node):
    chain: bool = False


@dataclass(frozen=True, slots=True)
class Savepoint(Node):
    name: str


@dataclass(frozen=True, slots=True)
class Release(Node):
    name: str


@dataclass(frozen=True, slots=True)
class RollbackTo(Node):
    name: str


@dataclass(frozen=True, slots=True)
class DeclareCursor(Node):
    name: str
    query: Query
    scroll: bool | None = None
    hold: bool = False
    binary: bool = False


class FetchDirection(StrEnum):
    FORWARD = "FORWARD"
    BACKWARD = "BACKWARD"
    ABSOLUTE = "ABSOLUTE"
    RELATIVE = "RELATIVE"


@dataclass(frozen=True, slots=True)
class Fetch(Node):
    """FETCH or MOVE. FIRST is ABSOLUTE 1, LAST is ABSOLUTE -1, and PRIOR is BACKWARD 1."""

    cursor: str
    direction: FetchDirection = FetchDirection.FORWARD
    count: int | None = 1
    """None for ALL. It may be negative in any direction."""
    move: bool = False


@dataclass(frozen=True, slots=True)
class CloseCursor(Node):
    name: str | None
    """None for ALL."""


@dataclass(frozen=True, slots=True)
class Prepare(Node):
    name: str
    statement: Spelled[Query | Write]
    types: tuple[TypeName, ...] = ()


@dataclass(frozen=True, slots=True)
class Deallocate(Node):
    name: str | None
    """None for ALL."""


class DiscardTarget(StrEnum):
    ALL = "ALL"
    PLANS = "PLANS"
    SEQUENCES = "SEQUENCES"
    TEMP = "TEMP"


@dataclass(frozen=True, slots=True)
class Discard(Node):
    target: DiscardTarget


@dataclass(frozen=True, slots=True)
class Listen(Node):
    channel: str


@dataclass(frozen=True, slots=True)
class Unlisten(Node):
    channel: str | None
    """None for `*`."""


@dataclass(frozen=True, slots=True)
class Notify(Node):
    channel: str
    payload: str = ""


@dataclass(frozen=True, slots=True)
class Lock(Node):
    tables: tuple[ObjectName, ...]
    mode: str = "ACCESS EXCLUSIVE"
    """One of the eight, in capitals."""
    nowait: bool = False


@dataclass(frozen=True, slots=True)
class Checkpoint(Node):
    pass


Explainable: TypeAlias = (
    Query | Write | Execute | DeclareCursor | CreateTableAs | RefreshMaterializedView
)


@dataclass(frozen=True, slots=True)
class Explain(Node):
    """`EXPLAIN ANALYZE VERBOSE` gives options too, and ANALYSE is `analyze`."""

    statement: Explainable
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class CopyFrom(Node):
    """The old options without parentheses are given in their new form: CSV is `format csv`."""

    table: ObjectName
    columns: tuple[str, ...] = ()
    file: str | None = None
    """None for STDIN."""
    options: tuple[Option, ...] = ()
    where: Spelled[Expression] | None = None


@dataclass(frozen=True, slots=True)
class CopyTo(Node):
    source: ObjectName | Query | Write
    columns: tuple[str, ...] = ()
    file: str | None = None
    """None for STDOUT."""
    options: tuple[Option, ...] = ()


Utility: TypeAlias = (
    Set
    | Reset
    | AlterPresets
    | Show
    | Begin
    | SetTransaction
    | SetSnapshot
    | SetConstraints
    | Commit
    | Rollback
    | Savepoint
    | Release
    | RollbackTo
    | DeclareCursor
    | Fetch
    | CloseCursor
    | Prepare
    | Execute
    | Deallocate
    | Discard
    | Listen
    | Unlisten
    | Notify
    | Lock
    | Checkpoint
    | Do
    | CallProcedure
    | Explain
    | CopyFrom
    | CopyTo
)

Command: TypeAlias = Query | Write | Definition | Utility


@dataclass(frozen=True, slots=True)
class Statement(Node):
    """One statement of a text. `position` is where it starts; all positions count in that text."""

    command: Command
    text: str
    """Without the semicolon."""
    parameter_count: int = 0
    """The highest `$n` in it."""
    notices: tuple[Notice, ...] = ()
    """About identifiers that were cut short."""
