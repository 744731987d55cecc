"""The `pg_get_*` functions, which give back the SQL of an object, and its comment."""

from ...catalog import objects
from ...catalog.objects import Index, IndexColumn, Mode, RoutineKind, RoutineParameter
from ...planner.deparse import show_body
from ...planner.deparse.names import plain_type_name, qualified_name, relation_name
from ...planner.parse import quote_identifier, quote_literal
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import Function, Kind, Volatility
from ...values.settings.definition import split_names
from ...values.types import BOOL, INT4, NAME, OID, PG_NODE_TREE, REGCLASS, TEXT, Category, Type
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import inventory_of
from ..members import CatalogAddress
from ..object_names import object_oid
from ..routines import ListedRoutine, setting_name
from .declare import catalog_function


@catalog_function("pg_get_expr", (PG_NODE_TREE, OID), TEXT)
@catalog_function("pg_get_expr", (PG_NODE_TREE, OID, BOOL), TEXT)
def expression(context: SystemContext, tree: str, _: int, pretty: bool = False) -> str | None:
    return Definitions(context, pretty).tree(tree)


@catalog_function("pg_get_viewdef", (OID,), TEXT)
@catalog_function("pg_get_viewdef", (OID, BOOL), TEXT)
def view(context: SystemContext, oid: int, pretty: bool = False) -> str | None:
    return Definitions(context, pretty).query(oid)


@catalog_function("pg_get_viewdef", (OID, INT4), TEXT)
def wrapped_view(context: SystemContext, oid: int, _width: int) -> str | None:
    return view(context, oid, pretty=True)


@catalog_function("pg_get_viewdef", (TEXT,), TEXT)
@catalog_function("pg_get_viewdef", (TEXT, BOOL), TEXT)
def named_view(context: SystemContext, name: str, pretty: bool = False) -> str | None:
    return view(context, object_oid(REGCLASS, name, context), pretty)


@catalog_function("pg_get_ruledef", (OID,), TEXT)
@catalog_function("pg_get_ruledef", (OID, BOOL), TEXT)
def rule(context: SystemContext, oid: int, pretty: bool = False) -> str | None:
    """The only rules are those that stand for the queries of views."""
    db = inventory_of(context)
    for each in db.with_queries:
        if db.member_oids.rule(each) == oid:
            name = (relation_name if pretty else qualified_name)(each, context.catalog)
            query = view(context, each.oid, pretty)
            return f'CREATE RULE "_RETURN" AS\n    ON SELECT TO {name} DO INSTEAD {query}'
    return None


@catalog_function("pg_get_constraintdef", (OID,), TEXT)
@catalog_function("pg_get_constraintdef", (OID, BOOL), TEXT)
def constraint(context: SystemContext, oid: int, pretty: bool = False) -> str | None:
    found = inventory_of(context).constraint(oid)
    return found and Definitions(context, pretty).constraint(found)


@catalog_function("pg_get_triggerdef", (OID,), TEXT)
@catalog_function("pg_get_triggerdef", (OID, BOOL), TEXT)
def trigger(context: SystemContext, oid: int, pretty: bool = False) -> str | None:
    found = (each for each in inventory_of(context).triggers if each[1].oid == oid)
    return next((Definitions(context, pretty).trigger(*each) for each in found), None)


@catalog_function("pg_get_indexdef", (OID,), TEXT)
@catalog_function("pg_get_indexdef", (OID, INT4, BOOL), TEXT)
def index(context: SystemContext, oid: int, place: int = 0, pretty: bool = False) -> str | None:
    found = inventory_of(context).get(oid, Index)
    if found is None:
        return None
    if place == 0:
        return Definitions(context, pretty).index(found)
    keys = (*found.columns, *map(IndexColumn, found.include))
    has_key = 0 < place <= len(keys)
    return Definitions(context, pretty).index_key(found, keys[place - 1]) if has_key else ""


@catalog_function("pg_get_function_result", (OID,), TEXT)
def function_result(context: SystemContext, oid: int) -> str | None:
    routine = inventory_of(context).routine(oid)
    if routine is None or _is_procedure(routine):
        return None
    if columns := [each for each in routine.declared if each.mode is Mode.TABLE]:
        return f"TABLE({', '.join(_parameter(each, routine, context) for each in columns)})"
    prefix = "SETOF " if routine.kind is Kind.SET_RETURNING else ""
    return prefix + plain_type_name(routine.result, context.catalog)


@catalog_function("pg_get_function_arguments", (OID,), TEXT)
def function_arguments(context: SystemContext, oid: int) -> str | None:
    routine = inventory_of(context).routine(oid)
    return routine and _arguments(routine, context, with_defaults=True)


@catalog_function("pg_get_function_identity_arguments", (OID,), TEXT)
def function_identity(context: SystemContext, oid: int) -> str | None:
    routine = inventory_of(context).routine(oid)
    return routine and _arguments(routine, context, with_defaults=False)


@catalog_function("pg_get_function_sqlbody", (OID,), TEXT)
def function_body(context: SystemContext, oid: int) -> str | None:
    routine = inventory_of(context).get(oid, objects.Routine)
    if routine is None or routine.bound is None:
        return None
    return show_body(routine, context.catalog, context)


@catalog_function("pg_get_functiondef", (OID,), TEXT)
def function_definition(context: SystemContext, oid: int) -> str | None:
    """A function that the host program has registered is internal, as the built-in ones are."""
    routine = inventory_of(context).routine(oid)
    if routine is None:
        return None
    if routine.kind in (Kind.AGGREGATE, Kind.ORDERED_SET):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{routine.name}" is an aggregate function')
    schema, stored = inventory_of(context).name(routine.schema_oid), routine.stored
    name = f"{quote_identifier(schema)}.{quote_identifier(routine.name)}"
    kind = "procedure" if _is_procedure(routine) else "function"
    lines = [f"CREATE OR REPLACE {kind.upper()} {name}({function_arguments(context, oid)})"]
    if result := function_result(context, oid):
        lines.append(f" RETURNS {result}")
    lines.append(f" LANGUAGE {stored.language if stored else 'internal'}")
    if traits := _traits(routine):
        lines.append(f" {' '.join(traits)}")
    for setting, value in stored.settings if stored else ():
        items = split_names(value) if setting == "search_path" else [value]
        shown = ", ".join(map(quote_literal, items or [""]))
        lines.append(f" SET {quote_identifier(setting_name(setting))} TO {shown}")
    source = stored.body if stored else routine.name
    while f"${kind}" in source:
        kind += "x"
    lines.append(function_body(context, oid) or f"AS ${kind}${source}${kind}$")
    return "\n".join(lines) + "\n"


def _is_procedure(routine: ListedRoutine) -> bool:
    return routine.stored is not None and routine.stored.kind is RoutineKind.PROCEDURE


def _traits(routine: ListedRoutine) -> list[str]:
    declared, stored = routine.function, routine.stored
    volatility = declared.volatility if declared else Volatility.IMMUTABLE
    parallel = stored.parallel if stored else "safe"
    traits = {
        "WINDOW": routine.kind is Kind.WINDOW,
        volatility.name: volatility is not Volatility.VOLATILE,
        f"PARALLEL {parallel.upper()}": parallel != "unsafe",
        "STRICT": declared is None or declared.strict,
    }
    if stored:
        traits |= {
            "SECURITY DEFINER": stored.security_definer,
            "LEAKPROOF": stored.leakproof,
            f"COST {stored.cost:g}": stored.cost != 100,
            f"ROWS {stored.rows:g}": stored.rows not in (0, 1000),
        }
    return [word for word, holds in traits.items() if holds]


def _parameter(parameter: RoutineParameter, routine: ListedRoutine, context: SystemContext) -> str:
    is_implied = parameter.mode is Mode.TABLE or (
        parameter.mode is Mode.IN and not _is_procedure(routine)
    )
    name = parameter.name and quote_identifier(parameter.name)
    words = ["" if is_implied else parameter.mode.name, name]
    return " ".join([*filter(None, words), plain_type_name(parameter.type, context.catalog)])


def _arguments(routine: ListedRoutine, context: SystemContext, *, with_defaults: bool) -> str:
    declared = [each for each in routine.declared if each.mode is not Mode.TABLE]
    arguments = [_parameter(each, routine, context) for each in declared]
    function = routine.function
    if function is None:
        return ", ".join(arguments)
    for place, each in enumerate(declared if with_defaults else ()):
        if shown := Definitions(context).parameter_default(each):
            arguments[place] += f" DEFAULT {shown}"
    values = function.defaults if with_defaults and not routine.stored else ()
    for place, value in enumerate(values, len(routine.parameters) - len(values)):
        arguments[place] += f" DEFAULT {_constant(value, routine.parameters[place], context)}"
    return _joined(arguments, function)


def _joined(arguments: list[str], function: Function) -> str:
    if function.kind is not Kind.ORDERED_SET:
        return ", ".join(arguments)
    direct, ordered = arguments[: function.direct_count], arguments[function.direct_count :]
    return f"{', '.join(direct)} ORDER BY {', '.join(ordered)}".lstrip()


def _constant(value: Datum, type: Type, context: SystemContext) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = "NULL" if value is None else codec(type).render(value)
    if value is None or type.category is Category.NUMERIC:
        return text
    return f"{quote_literal(text)}::{plain_type_name(type, context.catalog)}"


@catalog_function("obj_description", (OID, NAME), TEXT)
@catalog_function("shobj_description", (OID, NAME), TEXT)
def comment(context: SystemContext, oid: int, catalog: str) -> str | None:
    return inventory_of(context).comments.get(CatalogAddress(catalog, oid))


@catalog_function("obj_description", (OID,), TEXT)
def any_comment(context: SystemContext, oid: int) -> str | None:
    catalogs = ("pg_class", "pg_namespace", "pg_type", "pg_constraint", "pg_proc")
    catalogs += ("pg_trigger", "pg_policy", "pg_collation", "pg_extension")
    return next(filter(None, (comment(context, oid, each) for each in catalogs)), None)


@catalog_function("col_description", (OID, INT4), TEXT)
def column_comment(context: SystemContext, oid: int, column: int) -> str | None:
    return inventory_of(context).comments.get(CatalogAddress("pg_class", oid, column))


@catalog_function("pg_get_replica_identity_index", (REGCLASS,), REGCLASS)
def replica_identity_index(context: SystemContext, oid: int) -> int | None:
    indexes = inventory_of(context).all_of(Index)
    return next((it.oid for it in indexes if it.table_oid == oid and it.is_replica_identity), None)
