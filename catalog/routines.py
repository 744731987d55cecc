"""Users' functions and procedures, in the form in which a plan calls any function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol, TypeAlias, cast

from ..values.datum import Datum
from ..values.environment import require_session
from ..values.functions.declare import CallSite, Function, Kind
from ..values.types import (
    ANYARRAY,
    ANYCOMPATIBLE,
    ANYCOMPATIBLEARRAY,
    ANYELEMENT,
    TRIGGER,
    Field,
    Type,
    array_of,
    record_of,
)
from ..values.volatility import Volatility
from .objects import (
    FIRST_USER_OID,
    PG_CATALOG_OID,
    CatalogObject,
    EnumType,
    Mode,
    Routine,
    RoutineKind,
    Table,
    Trigger,
    View,
    VirtualTable,
)

Lookup: TypeAlias = Callable[[int], CatalogObject | None]

_ELEMENTS = {ANYARRAY: ANYELEMENT, ANYCOMPATIBLEARRAY: ANYCOMPATIBLE}


class Invoker(Protocol):
    """A session's running statement, which can run others inside itself."""

    def invoke(self, call: "Invocation", site: CallSite, arguments: Sequence[Datum]) -> Datum: ...

    def before_insert(self, table: Table, row: Datum) -> Datum:
        """What the table's triggers make of a row, or None if they skip it."""
        ...


@dataclass(frozen=True, slots=True)
class Invocation:
    """The `definition` of a routine's `Function`."""

    routine: Routine
    volatility: Volatility
    """That of the `Function`, which may be more than the routine declares."""

    def __call__(self, site: CallSite, *arguments: Datum) -> Datum:
        require_session(site.environment)
        return cast(Invoker, site.environment).invoke(self, site, arguments)


@dataclass(frozen=True, slots=True)
class _BeforeInsert(Invocation):
    table: Table

    def __call__(self, site: CallSite, *arguments: Datum) -> Datum:
        return cast(Invoker, site.environment).before_insert(self.table, arguments[0])


def before_insert(table: Table, first: Routine) -> Function:
    """The call by which a plan fires a table's triggers, of which `first` is one's function."""
    row, definition = row_type(table), _BeforeInsert(first, Volatility.VOLATILE, table)
    return Function(
        Kind.SYNTAX, "$before_insert", (row,), row, definition, Volatility.VOLATILE, contextual=True
    )


VECTOR_TRIGGER = Routine(
    oid=3752,
    name="tsvector_update_trigger",
    parent_oid=PG_CATALOG_OID,
    kind=RoutineKind.FUNCTION,
    parameters=(),
    result=TRIGGER,
    language="internal",
)
REDUNDANT_UPDATES_TRIGGER = replace(
    VECTOR_TRIGGER, oid=1291, name="suppress_redundant_updates_trigger"
)
BUILT_IN_TRIGGERS = {each.oid: each for each in (VECTOR_TRIGGER, REDUNDANT_UPDATES_TRIGGER)}


def trigger_function(trigger: Trigger, lookup: Lookup) -> Routine:
    found = BUILT_IN_TRIGGERS.get(trigger.function_oid) or lookup(trigger.function_oid)
    assert isinstance(found, Routine)
    return found


def routine_of(function: Function) -> Routine | None:
    definition = function.definition
    return definition.routine if isinstance(definition, Invocation) else None


def row_type(relation: Table | View | VirtualTable) -> Type:
    return record_of(tuple(Field(it.name, it.type) for it in relation.columns), relation.oid)


def current_type(type: Type, lookup: Lookup) -> Type:
    """`type` with the labels that its enum, or the columns that its relation, has now."""
    if type.element:
        element = current_type(type.element, lookup)
        return type if element is type.element else replace(array_of(element), domain=type.domain)
    if not type.relation_oid and type.oid < FIRST_USER_OID:
        return type
    match lookup(type.relation_oid or type.oid):
        case EnumType() as enum:
            return replace(enum.type, domain=type.domain)
        case Table() | View() | VirtualTable() as relation:
            return replace(row_type(relation), domain=type.domain)
        case _:
            return type


def with_current_types(routine: Routine, lookup: Lookup) -> Routine:
    parameters = (replace(it, type=current_type(it.type, lookup)) for it in routine.parameters)
    return replace(
        routine, parameters=tuple(parameters), result=current_type(routine.result, lookup)
    )


def variadic_element(array: Type) -> Type | None:
    return _ELEMENTS.get(array) or array.element


@lru_cache(maxsize=4096)
def function_of(routine: Routine, schema: str) -> Function:
    """Its name has the schema, so that nothing takes it for the built-in function of that name."""
    inputs = routine.arguments
    types = [each.type for each in inputs]
    is_variadic = bool(inputs) and inputs[-1].mode is Mode.VARIADIC
    if is_variadic:
        types[-1] = variadic_element(types[-1]) or types[-1]
    kind = Kind.SET_RETURNING if routine.returns_set else Kind.SCALAR
    return Function(
        Kind.AGGREGATE if routine.kind is RoutineKind.AGGREGATE else kind,
        f"{schema}.{routine.name}",
        tuple(types),
        routine.result,
        Invocation(routine, routine.volatility),
        routine.volatility,
        strict=routine.strict,
        contextual=True,
        variadic=is_variadic,
        names=tuple(each.name for each in inputs),
        defaults=tuple(None for each in inputs if each.default),
        columns=routine.columns,
    )


@lru_cache(maxsize=4096)
def taking_declared(function: Function) -> Function:
    """A routine's function with its parameters as declared: a variadic one is an array."""
    routine = routine_of(function)
    if routine is None or not function.variadic:
        return function
    return replace(function, parameters=tuple(it.type for it in routine.arguments), variadic=False)


@lru_cache(maxsize=4096)
def as_volatile(function: Function, *, has_effects: bool) -> Function:
    """A routine's function, where its body shows that each call counts."""
    assert isinstance(function.definition, Invocation)
    definition = replace(function.definition, volatility=Volatility.VOLATILE)
    return replace(
        function, definition=definition, volatility=Volatility.VOLATILE, has_effects=has_effects
    )
