"""Functions, aggregates and operators, from their declarations."""

from ...catalog.objects import BOOTSTRAP_ROLE_OID, PG_CATALOG_OID
from ...values.datum import Array
from ...values.functions.declare import Kind
from ...values.types import Field
from ..inventory import Inventory
from ..routines import Routine, operators, routines
from ..rows import SystemRows, array, from_catalog, rows, vector
from .cluster import INTERNAL_LANGUAGE_OID
from .standard import standard_type_name, yes_or_no

_KINDS = {Kind.AGGREGATE: "a", Kind.ORDERED_SET: "a", Kind.WINDOW: "w"}


@from_catalog("pg_proc")
def procedures(db: Inventory) -> SystemRows:
    by_oid = routines(db.catalog.extensions)
    return rows(
        by_oid.items(),
        oid=lambda it: it[0],
        proname=lambda it: it[1].name,
        pronamespace=lambda it: it[1].schema_oid,
        proowner=BOOTSTRAP_ROLE_OID,
        prolang=INTERNAL_LANGUAGE_OID,
        procost=1.0,
        provariadic=lambda it: _variadic_type(it[1]),
        prokind=lambda it: _KINDS.get(it[1].kind, "f"),
        proisstrict=lambda it: it[1].function is None or it[1].function.strict,
        proretset=lambda it: it[1].kind is Kind.SET_RETURNING,
        provolatile=lambda it: "isv"[it[1].function.volatility if it[1].function else 0],
        proparallel="s",
        pronargs=lambda it: len(it[1].parameters),
        pronargdefaults=lambda it: len(it[1].function.defaults) if it[1].function else 0,
        prorettype=lambda it: it[1].result.oid,
        proargtypes=lambda it: vector(each.oid for each in it[1].parameters),
        proallargtypes=lambda it: _all_types(it[1]),
        proargmodes=lambda it: _modes(it[1]),
        proargnames=lambda it: _names(it[1]),
        prosrc=lambda it: it[1].name,
    )


def _variadic_type(routine: Routine) -> int:
    function = routine.function
    return function.parameters[-1].oid if function and function.variadic else 0


def _outputs(routine: Routine) -> tuple[Field, ...]:
    return routine.function.columns if routine.function else ()


def _all_types(routine: Routine) -> Array | None:
    types = (*routine.parameters, *(each.type for each in _outputs(routine)))
    return _modes(routine) and array(each.oid for each in types)


def _modes(routine: Routine) -> Array | None:
    modes = "i" * len(routine.parameters)
    if _variadic_type(routine):
        modes = f"{modes[1:]}v"
    modes += "o" * len(_outputs(routine))
    return array(modes) if modes.strip("i") else None


def _names(routine: Routine) -> Array | None:
    inputs = routine.function.names if routine.function else ()
    outputs = [each.name for each in _outputs(routine)]
    return array(
        [*(inputs or [""] * len(routine.parameters)), *outputs] if inputs or outputs else ()
    )


@from_catalog("pg_aggregate")
def aggregates(db: Inventory) -> SystemRows:
    return rows(
        (
            each
            for each in routines(db.catalog.extensions).items()
            if _KINDS.get(each[1].kind) == "a"
        ),
        aggfnoid=lambda it: it[0],
        aggkind=lambda it: "o" if it[1].kind is Kind.ORDERED_SET else "n",
        aggnumdirectargs=lambda it: it[1].function and it[1].function.direct_count,
        aggfinalmodify="r",
        aggmfinalmodify="r",
    )


@from_catalog("pg_operator")
def operator_rows(db: Inventory) -> SystemRows:
    return rows(
        operators().items(),
        oid=lambda it: it[0],
        oprname=lambda it: it[1].name,
        oprnamespace=PG_CATALOG_OID,
        oprowner=BOOTSTRAP_ROLE_OID,
        oprkind=lambda it: "b" if len(it[1].parameters) == 2 else "l",
        oprleft=lambda it: it[1].parameters[0].oid if len(it[1].parameters) == 2 else 0,
        oprright=lambda it: it[1].parameters[-1].oid,
        oprresult=lambda it: it[1].result.oid,
    )


@from_catalog("routines")
def standard_routines(db: Inventory) -> SystemRows:
    return rows(
        routines(db.catalog.extensions).items(),
        specific_catalog=db.database.name,
        specific_schema=lambda it: db.name(it[1].schema_oid),
        specific_name=lambda it: f"{it[1].name}_{it[0]}",
        routine_catalog=db.database.name,
        routine_schema=lambda it: db.name(it[1].schema_oid),
        routine_name=lambda it: it[1].name,
        routine_type=lambda it: None if it[1].kind in _KINDS else "FUNCTION",
        data_type=lambda it: standard_type_name(it[1].result),
        type_udt_catalog=db.database.name,
        type_udt_schema="pg_catalog",
        type_udt_name=lambda it: it[1].result.name,
        routine_body="EXTERNAL",
        external_language="INTERNAL",
        parameter_style="GENERAL",
        security_type="INVOKER",
    )


@from_catalog("routine_privileges", "role_routine_grants")
def routine_privileges(db: Inventory) -> SystemRows:
    owner = db.name(BOOTSTRAP_ROLE_OID)
    return rows(
        (
            (*each, grantee)
            for each in routines(db.catalog.extensions).items()
            for grantee in ("PUBLIC", owner)
        ),
        grantor=owner,
        grantee=lambda it: it[2],
        specific_catalog=db.database.name,
        specific_schema=lambda it: db.name(it[1].schema_oid),
        specific_name=lambda it: f"{it[1].name}_{it[0]}",
        routine_catalog=db.database.name,
        routine_schema=lambda it: db.name(it[1].schema_oid),
        routine_name=lambda it: it[1].name,
        privilege_type="EXECUTE",
        is_grantable=lambda it: yes_or_no(it[2] == owner),
    )


@from_catalog("parameters")
def standard_parameters(db: Inventory) -> SystemRows:
    by_oid = routines(db.catalog.extensions)
    return rows(
        (
            (oid, place, type)
            for oid, routine in by_oid.items()
            for place, type in enumerate(
                (*routine.parameters, *(each.type for each in _outputs(routine)))
            )
        ),
        specific_catalog=db.database.name,
        specific_schema=lambda it: db.name(by_oid[it[0]].schema_oid),
        specific_name=lambda it: f"{by_oid[it[0]].name}_{it[0]}",
        ordinal_position=lambda it: it[1] + 1,
        parameter_mode=lambda it: "IN" if it[1] < len(by_oid[it[0]].parameters) else "OUT",
        is_result="NO",
        as_locator="NO",
        parameter_name=lambda it: (
            ((names := _names(by_oid[it[0]])) and names.elements[it[1]]) or None
        ),
        data_type=lambda it: standard_type_name(it[2]),
        udt_catalog=db.database.name,
        udt_schema="pg_catalog",
        udt_name=lambda it: it[2].name,
    )
