"""Functions, aggregates and operators, from their declarations."""

from collections.abc import Callable

from ...catalog import objects
from ...catalog.objects import (
    BOOTSTRAP_ROLE_OID,
    PG_CATALOG_OID,
    AggregateDefinition,
    NameKind,
    StoredSql,
)
from ...planner.parse import parse_query
from ...planner.parse import syntax as s
from ...values.datum import Array, Datum
from ...values.functions.declare import Kind
from ..acls import acl_column
from ..definitions import NodeTree
from ..inventory import Inventory
from ..routines import ListedRoutine, operators, routines_by_name, setting_name
from ..rows import Cell, SystemRows, array, from_catalog, rows, vector
from .cluster import LANGUAGES


def _own(
    read: Callable[[objects.Routine], Datum], built_in: Datum
) -> Cell[tuple[int, ListedRoutine]]:
    """A column that is the same for all built-in functions."""
    return lambda it: read(it[1].stored) if it[1].stored else built_in


@from_catalog("pg_proc")
def procedures(db: Inventory) -> SystemRows:
    return rows(
        db.routines.items(),
        oid=lambda it: it[0],
        proname=lambda it: it[1].name,
        pronamespace=lambda it: it[1].schema_oid,
        proowner=_own(lambda it: it.owner_oid, BOOTSTRAP_ROLE_OID),
        prolang=_own(lambda it: LANGUAGES[it.language], LANGUAGES["internal"]),
        procost=_own(lambda it: 1.0 if it.aggregation else it.cost, 1.0),
        prorows=_own(lambda it: it.rows, 0.0),
        provariadic=lambda it: _variadic_type(it[1]),
        prokind=lambda it: it[1].kind_letter,
        prosecdef=_own(lambda it: it.security_definer, built_in=False),
        proleakproof=_own(lambda it: it.leakproof, built_in=False),
        proisstrict=lambda it: it[1].is_strict,
        proretset=lambda it: it[1].kind is Kind.SET_RETURNING,
        provolatile=lambda it: "isv"[it[1].volatility],
        proparallel=_own(lambda it: it.parallel[0], "s"),
        pronargs=lambda it: len(it[1].parameters),
        pronargdefaults=lambda it: len(it[1].function.defaults) if it[1].function else 0,
        prorettype=lambda it: db.declared_type(it[1].result).oid,
        proargtypes=lambda it: vector(db.declared_type(each).oid for each in it[1].parameters),
        proallargtypes=lambda it: (
            _modes(it[1]) and array(db.declared_type(each.type).oid for each in it[1].declared)
        ),
        proargmodes=lambda it: _modes(it[1]),
        proargnames=lambda it: _names(it[1]),
        prosrc=lambda it: it[1].source,
        prosqlbody=_own(lambda it: it.bound and NodeTree.QUERY.of(it.oid), None),
        proconfig=_own(lambda it: array(f"{setting_name(k)}={v}" for k, v in it.settings), None),
        proacl=lambda it: acl_column(it[1].stored, db),
    )


def _variadic_type(routine: ListedRoutine) -> int:
    function = routine.function
    return function.parameters[-1].oid if function and function.variadic else 0


def _modes(routine: ListedRoutine) -> Array | None:
    modes = [each.mode.value for each in routine.declared]
    return array(modes) if set(modes) - {"i"} else None


def _names(routine: ListedRoutine) -> Array | None:
    names = [each.name for each in routine.declared]
    return array(names) if any(names) else None


@from_catalog("pg_aggregate")
def aggregates(db: Inventory) -> SystemRows:
    def how(
        read: Callable[[AggregateDefinition], Datum], built_in: Datum
    ) -> Cell[tuple[int, ListedRoutine]]:
        return _own(lambda it: it.aggregation and read(it.aggregation), built_in)

    return rows(
        (each for each in db.routines.items() if each[1].kind_letter == "a"),
        aggfnoid=lambda it: it[0],
        aggkind=lambda it: "o" if it[1].kind is Kind.ORDERED_SET else "n",
        aggnumdirectargs=lambda it: it[1].function and it[1].function.direct_count,
        aggtransfn=how(lambda it: _called(it.step, db), 0),
        aggfinalfn=how(lambda it: _called(it.final, db) if it.final else 0, 0),
        aggfinalextra=how(lambda it: bool(it.final and "$2" in it.final.text), built_in=False),
        aggtranstype=how(lambda it: db.declared_type(it.state_type).oid, 0),
        agginitval=how(lambda it: it.initial, None),
        aggfinalmodify="r",
        aggmfinalmodify="r",
    )


def _called(query: StoredSql, db: Inventory) -> int:
    """The OID of the one function that `query` calls, or of a built-in namesake."""
    for name in query.names:
        if name.kind is NameKind.ROUTINE:
            return name.oid
    call = next(each for each in s.walk(parse_query(query.text)) if isinstance(each, s.Call))
    return routines_by_name(db.catalog.extensions)[call.name[-1]][0]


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
