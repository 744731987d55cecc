"""Statements that define and call functions, procedures and triggers."""

from __future__ import annotations

from dataclasses import dataclass

from ....catalog.objects import Event, Mode, Timing
from .base import Name, Node, ObjectName, Spelled
from .expressions import Call, Expression, Literal, TypeName
from .queries import Query, Select, Target


@dataclass(frozen=True, slots=True)
class TypeOf(Node):
    """`name%TYPE`, or `name%ROWTYPE` if `is_row`."""

    name: Name
    is_row: bool = False
    is_array: bool = False


@dataclass(frozen=True, slots=True)
class RoutineParameter(Node):
    name: str
    """Empty if it has none."""
    type: TypeName | TypeOf
    mode: Mode | None = None
    default: Spelled[Expression] | None = None


@dataclass(frozen=True, slots=True)
class RoutineName(ObjectName):
    parameters: tuple[RoutineParameter, ...] | None = None
    """None if no list was written."""


@dataclass(frozen=True, slots=True)
class RoutineSetting(Node):
    """SET or RESET. No name stands for ALL, no values for DEFAULT, and None for FROM CURRENT."""

    name: str | None
    values: tuple[Literal, ...] | None = ()


@dataclass(frozen=True, slots=True)
class RoutineOptions(Node):
    """Each is None unless it was written."""

    language: str | None = None
    body: str | None = None
    volatility: str | None = None
    strict: bool | None = None
    security_definer: bool | None = None
    leakproof: bool | None = None
    parallel: str | None = None
    cost: float | None = None
    rows: float | None = None
    settings: tuple[RoutineSetting, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateRoutine(Node):
    name: ObjectName
    is_procedure: bool
    or_replace: bool
    parameters: tuple[RoutineParameter, ...]
    """With the columns of RETURNS TABLE."""
    result: TypeName | TypeOf | None
    returns_set: bool
    options: RoutineOptions
    standard_body: str | None = None
    """`RETURN ...` or `BEGIN ATOMIC ... END`, as written."""
    script: str = ""
    """The statements that the standard body stands for."""


@dataclass(frozen=True, slots=True)
class CreateAggregate(Node):
    name: ObjectName
    or_replace: bool
    parameters: tuple[RoutineParameter, ...]
    state_type: TypeName | TypeOf
    step: ObjectName
    final: ObjectName | None = None
    final_extra: bool = False
    initial: str | None = None


@dataclass(frozen=True, slots=True)
class Do(Node):
    body: str
    language: str = "plpgsql"


@dataclass(frozen=True, slots=True)
class CallProcedure(Node):
    call: Call

    @property
    def query(self) -> Query:
        """The query whose one value is the call, which is how the validator reads it."""
        return Query(Select((Target(self.call),)))


@dataclass(frozen=True, slots=True)
class CreateTrigger(Node):
    name: str
    table: ObjectName
    timing: Timing
    events: tuple[Event, ...]
    columns: tuple[str, ...]
    for_each_row: bool
    when: Spelled[Expression] | None
    function: ObjectName
    arguments: tuple[str, ...]
    transitions: tuple[tuple[str, str], ...]
    """`old` or `new`, and the table's name."""
    or_replace: bool
    is_constraint: bool
    deferrable: bool
    initially_deferred: bool


@dataclass(frozen=True, slots=True)
class RenameTrigger(Node):
    name: str
    table: ObjectName
    new_name: str


@dataclass(frozen=True, slots=True)
class DropTrigger(Node):
    name: str
    table: ObjectName
    if_exists: bool
