"""The syntax tree of PL/pgSQL. Each variable is known by its slot, a place in the call's frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from ....values.errors import SqlError
from .base import Name
from .expressions import TypeName
from .routines import TypeOf
from .utility import FetchDirection, Statement


@dataclass(frozen=True, slots=True, eq=False)
class Sql:
    """A statement inside a program. An expression is the SELECT of it."""

    statement: Statement | SqlError
    """What Howdah does not support is an error only when it is reached."""
    slots: tuple[int, ...] = ()
    """The variables that it may read, which are its parameters in this order."""
    names: tuple[tuple[Name, int], ...] = ()
    """The number of the parameter behind each name. `$1` is a name too."""


@dataclass(frozen=True, slots=True)
class Variable:
    slot: int
    name: str
    type: TypeName | TypeOf | None = None
    """None for one that takes the type of what it is given."""
    like: int | None = None
    """The variable whose type `%TYPE` asks for."""
    default: Sql | None = None
    constant: bool = False
    not_null: bool = False
    cursor: CursorQuery | None = None
    collation: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class CursorQuery:
    parameters: tuple[Variable, ...]
    query: Sql
    scroll: bool | None


@dataclass(frozen=True, slots=True)
class Target:
    """A variable, or a field or an element of it."""

    variable: Variable
    fields: tuple[str, ...] = ()
    """Each is one of the row before it."""
    subscripts: tuple[tuple[Sql | None, Sql | None, bool], ...] = ()
    """The lower and the upper bound, and whether it is a slice."""


@dataclass(frozen=True, slots=True)
class Dynamic:
    """EXECUTE ... USING."""

    text: Sql
    arguments: tuple[Sql, ...] = ()


@dataclass(frozen=True, slots=True)
class Into:
    targets: tuple[Target, ...]
    strict: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    line: int = field(default=0, kw_only=True)


Steps: TypeAlias = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Handler:
    conditions: tuple[str, ...]
    """SQLSTATEs, or `others`."""
    body: Steps


@dataclass(frozen=True, slots=True)
class Block(Step):
    label: str | None
    variables: tuple[Variable, ...]
    body: Steps
    handlers: tuple[Handler, ...] = ()
    error_slots: tuple[int, ...] = ()
    """Those of SQLSTATE and SQLERRM."""


@dataclass(frozen=True, slots=True)
class Assign(Step):
    target: Target
    value: Sql


@dataclass(frozen=True, slots=True)
class If(Step):
    arms: tuple[tuple[Sql, Steps], ...]
    otherwise: Steps | None
    """None for a CASE without ELSE, where to get here is an error."""
    subject: Assign | None = None
    """What a simple CASE compares."""


@dataclass(frozen=True, slots=True)
class Loop(Step):
    label: str | None
    body: Steps
    over: Sql | Range | Rows | Elements | CursorRows | None
    """For WHILE, its condition."""


@dataclass(frozen=True, slots=True)
class Range:
    variable: Variable
    first: Sql
    last: Sql
    step: Sql | None
    reverse: bool


@dataclass(frozen=True, slots=True)
class Rows:
    targets: tuple[Target, ...]
    query: Sql | Dynamic


@dataclass(frozen=True, slots=True)
class Elements:
    targets: tuple[Target, ...]
    array: Sql
    slice: int


@dataclass(frozen=True, slots=True)
class CursorRows:
    variable: Variable
    opening: Open


@dataclass(frozen=True, slots=True)
class Exit(Step):
    continues: bool
    label: str | None
    condition: Sql | None


@dataclass(frozen=True, slots=True)
class Return(Step):
    value: Sql | None


@dataclass(frozen=True, slots=True)
class ReturnNext(Step):
    value: Sql | None


@dataclass(frozen=True, slots=True)
class ReturnQuery(Step):
    query: Sql | Dynamic


@dataclass(frozen=True, slots=True)
class Raise(Step):
    """With nothing but its level, it raises again the error that is being handled."""

    level: str
    condition: str | None = None
    """A name or a SQLSTATE."""
    format: str | None = None
    arguments: tuple[Sql, ...] = ()
    options: tuple[tuple[str, Sql], ...] = ()


@dataclass(frozen=True, slots=True)
class Assert(Step):
    condition: Sql
    message: Sql | None


@dataclass(frozen=True, slots=True)
class Run(Step):
    statement: Sql | Dynamic
    into: Into | None = None
    discards: bool = False
    """It is a PERFORM."""


@dataclass(frozen=True, slots=True)
class CallProcedure(Step):
    call: Sql
    variables: tuple[Variable, ...]
    """One for each of the statement's slots, as any may be given an output."""


@dataclass(frozen=True, slots=True)
class GetDiagnostics(Step):
    is_stacked: bool
    items: tuple[tuple[Target, str], ...]


@dataclass(frozen=True, slots=True)
class Open(Step):
    cursor: Variable
    query: Sql | Dynamic
    scroll: bool | None = None
    arguments: tuple[tuple[Variable, Sql], ...] = ()


@dataclass(frozen=True, slots=True)
class Fetch(Step):
    cursor: Variable
    direction: FetchDirection
    count: Sql | int | None
    """None for ALL."""
    into: Into | None
    """None for MOVE."""


@dataclass(frozen=True, slots=True)
class Close(Step):
    cursor: Variable


@dataclass(frozen=True, slots=True)
class EndTransaction(Step):
    commits: bool
    chain: bool


@dataclass(frozen=True, slots=True)
class Program:
    """The first slots are those of the names that it was given, and then come FOUND and `$0`."""

    block: Block
    slot_count: int
    conflict: str
    """What a name means that is both a variable and a column: `#variable_conflict`."""
