"""The views of `information_schema` on routines, and on what they use and are used by."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from ...catalog.access import acl_of
from ...catalog.objects import (
    BOOTSTRAP_ROLE_OID,
    CatalogObject,
    Check,
    Mode,
    NameKind,
    Routine,
    RoutineParameter,
    Sequence,
    StoredSql,
    View,
)
from ...catalog.privileges import FUNCTION
from ...values.types import Type
from ...values.volatility import Volatility
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import Inventory
from ..routines import ListedRoutine
from ..rows import Cell, SystemRows, from_catalog, from_session, rows
from .standard import relations_used, type_cells, yes_or_no

T = TypeVar("T")

_MODE_NAMES = {Mode.OUT: "OUT", Mode.TABLE: "OUT", Mode.INOUT: "INOUT"}


def specific_name(oid: int, routine: ListedRoutine) -> str:
    return f"{routine.name}_{oid}"


def _specific(db: Inventory, oid: Callable[[T], int], role: str = "specific") -> dict[str, Cell[T]]:
    return {
        f"{role}_catalog": db.database.name,
        f"{role}_schema": lambda it: db.name(db.routines[oid(it)].schema_oid),
        f"{role}_name": lambda it: specific_name(oid(it), db.routines[oid(it)]),
    }


def _named(db: Inventory, oid: Callable[[T], int]) -> dict[str, Cell[T]]:
    """By its specific name, and by its plain one."""
    return {
        **_specific(db, oid),
        **_specific(db, oid, "routine"),
        "routine_name": lambda it: db.routines[oid(it)].name,
    }


def _first(row: tuple[int, *tuple[object, ...]]) -> int:
    return row[0]


@from_catalog("routines")
def routines(db: Inventory) -> SystemRows:
    def language(row: tuple[int, ListedRoutine]) -> str:
        return row[1].stored.language.upper() if row[1].stored else "INTERNAL"

    def result(row: tuple[int, ListedRoutine]) -> Type:
        return db.declared_type(row[1].result)

    def unless_procedure(cell: Cell[tuple[int, ListedRoutine]]) -> Cell[tuple[int, ListedRoutine]]:
        return lambda it: None if it[1].kind_letter == "p" else cell(it) if callable(cell) else cell

    of_result: dict[str, Cell[tuple[int, ListedRoutine]]] = {
        **type_cells("type_udt", db, result),
        "dtd_identifier": "0",
        "is_null_call": lambda it: yes_or_no(it[1].is_strict),
    }
    return rows(
        db.routines.items(),
        **_named(db, _first),
        **{name: unless_procedure(cell) for name, cell in of_result.items()},
        routine_type=lambda it: {"f": "FUNCTION", "p": "PROCEDURE"}.get(it[1].kind_letter),
        routine_body=lambda it: "SQL" if language(it) == "SQL" else "EXTERNAL",
        external_language=language,
        parameter_style="GENERAL",
        is_deterministic=lambda it: yes_or_no(it[1].volatility is Volatility.IMMUTABLE),
        sql_data_access="MODIFIES",
        schema_level_routine="YES",
        max_dynamic_result_sets=0,
        security_type=lambda it: (
            "DEFINER" if it[1].stored and it[1].stored.security_definer else "INVOKER"
        ),
        as_locator="NO",
        is_udt_dependent="NO",
    )


def _is_owned(routine: ListedRoutine, context: SystemContext) -> bool:
    owner_oid = routine.stored.owner_oid if routine.stored else BOOTSTRAP_ROLE_OID
    return context.authority.has_privileges_of(owner_oid)


@from_session("routines")
def routine_sources(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        db.routines.values(),
        routine_definition=lambda it: it.source if _is_owned(it, context) else None,
    )


@from_catalog("routine_privileges", "role_routine_grants")
def routine_privileges(db: Inventory) -> SystemRows:
    usual = FUNCTION.default_acl(BOOTSTRAP_ROLE_OID)
    return rows(
        (
            (oid, grant)
            for oid, routine in db.routines.items()
            for grant in (acl_of(routine.stored) if routine.stored else usual)
        ),
        **_named(db, _first),
        grantor=lambda it: db.name(it[1].grantor_oid),
        grantee=lambda it: db.name(it[1].grantee_oid) if it[1].grantee_oid else "PUBLIC",
        privilege_type="EXECUTE",
        is_grantable=lambda it: yes_or_no(
            bool(it[1].options) or it[1].grantee_oid == it[1].grantor_oid
        ),
    )


class _Parameter(NamedTuple):
    routine_oid: int
    place: int
    declared: RoutineParameter


def _parameters(db: Inventory) -> Iterator[_Parameter]:
    for oid, routine in db.routines.items():
        yield from (_Parameter(oid, *each) for each in enumerate(routine.declared, 1))


@from_catalog("parameters")
def parameters(db: Inventory) -> SystemRows:
    def type(parameter: _Parameter) -> Type:
        return db.declared_type(parameter.declared.type)

    return rows(
        _parameters(db),
        **_specific(db, _first),
        **type_cells("udt", db, type),
        ordinal_position=lambda it: it.place,
        parameter_mode=lambda it: _MODE_NAMES.get(it.declared.mode, "IN"),
        is_result="NO",
        as_locator="NO",
        parameter_name=lambda it: it.declared.name or None,
        dtd_identifier=lambda it: str(it.place),
    )


@from_session("parameters")
def parameter_defaults(db: Inventory, context: SystemContext) -> SystemRows:
    def default(parameter: _Parameter) -> str | None:
        is_shown = _is_owned(db.routines[parameter.routine_oid], context)
        return Definitions(context).parameter_default(parameter.declared) if is_shown else None

    return rows(_parameters(db), parameter_default=default)


def _bodies(db: Inventory) -> list[tuple[Routine, StoredSql]]:
    """Of a body in a string nothing is known."""
    return [(each, each.bound) for each in db.all_of(Routine) if each.bound]


def _called(db: Inventory, users: Iterable[tuple[T, StoredSql]]) -> list[tuple[int, T]]:
    return [
        (oid, user)
        for user, stored in users
        for oid in dict.fromkeys(it.oid for it in stored.names if it.kind is NameKind.ROUTINE)
        if oid in db.routines
    ]


@from_catalog("routine_table_usage")
def tables_used(db: Inventory) -> SystemRows:
    used = ((user.oid, relation) for user, relation, _ in relations_used(db, _bodies(db)))
    return rows(used, **_named(db, _first)).naming("table", db, lambda it: it[1])


@from_catalog("routine_column_usage")
def columns_used(db: Inventory) -> SystemRows:
    return rows(
        ((user.oid, it) for user, _, columns in relations_used(db, _bodies(db)) for it in columns),
        **_named(db, _first),
        column_name=lambda it: it[1].attribute.name,
    ).naming("table", db, lambda it: it[1].relation)


@from_catalog("routine_sequence_usage")
def sequences_used(db: Inventory) -> SystemRows:
    used: list[tuple[int, CatalogObject]] = [
        (routine.oid, sequence)
        for routine, body in _bodies(db)
        for oid in dict.fromkeys(each.oid for each in body.names)
        if (sequence := db.get(oid, Sequence))
    ]
    return rows(used, **_named(db, _first)).naming("sequence", db, lambda it: it[1])


@from_catalog("routine_routine_usage")
def routines_used(db: Inventory) -> SystemRows:
    def caller(row: tuple[int, Routine]) -> int:
        return row[1].oid

    return rows(
        _called(db, _bodies(db)), **_specific(db, caller), **_specific(db, _first, "routine")
    )


@from_catalog("view_routine_usage")
def routines_in_views(db: Inventory) -> SystemRows:
    used = _called(db, ((each, each.query) for each in db.all_of(View)))
    return rows(used, **_specific(db, _first)).naming("table", db, lambda it: it[1])


@from_catalog("check_constraint_routine_usage")
def routines_in_checks(db: Inventory) -> SystemRows:
    constraints = (*db.constraints, *db.domain_constraints)
    checks = (
        (it, it.definition.condition) for it in constraints if isinstance(it.definition, Check)
    )
    named = rows(_called(db, checks), **_specific(db, _first))
    return named.naming("constraint", db, lambda it: it[1])
