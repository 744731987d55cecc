"""The `pg_get_*` functions, which give back the SQL of an object, and its comment."""

from ...catalog.objects import Index, IndexColumn
from ...planner.deparse.names import plain_type_name, qualified_name, relation_name
from ...planner.parse import quote_identifier, quote_literal
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import Function, Kind, Volatility
from ...values.types import BOOL, INT4, NAME, OID, PG_NODE_TREE, REGCLASS, TEXT, Category, Type
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import inventory_of
from ..members import CatalogAddress
from ..object_names import object_oid
from ..routines import Routine, routines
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
    routine = routines(context.catalog.extensions).get(oid)
    if routine is None:
        return None
    prefix = "SETOF " if routine.kind is Kind.SET_RETURNING else ""
    return prefix + plain_type_name(routine.result, context.catalog)


@catalog_function("pg_get_function_arguments", (OID,), TEXT)
def function_arguments(context: SystemContext, oid: int) -> str | None:
    routine = routines(context.catalog.extensions).get(oid)
    return routine and _arguments(routine, context, with_defaults=True)


@catalog_function("pg_get_function_identity_arguments", (OID,), TEXT)
def function_identity(context: SystemContext, oid: int) -> str | None:
    routine = routines(context.catalog.extensions).get(oid)
    return routine and _arguments(routine, context, with_defaults=False)


@catalog_function("pg_get_functiondef", (OID,), TEXT)
def function_definition(context: SystemContext, oid: int) -> str | None:
    """Every function is internal, also one that the host program has registered."""
    routine = routines(context.catalog.extensions).get(oid)
    if routine is None:
        return None
    if routine.kind in (Kind.AGGREGATE, Kind.ORDERED_SET):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{routine.name}" is an aggregate function')
    name = f"{inventory_of(context).name(routine.schema_oid)}.{quote_identifier(routine.name)}"
    declared = routine.function
    volatility = declared.volatility if declared else Volatility.IMMUTABLE
    traits = {
        "WINDOW": routine.kind is Kind.WINDOW,
        volatility.name: volatility is not Volatility.VOLATILE,
        "PARALLEL SAFE": True,
        "STRICT": declared is None or declared.strict,
    }
    return (
        f"CREATE OR REPLACE FUNCTION {name}({function_arguments(context, oid)})\n"
        f" RETURNS {function_result(context, oid)}\n LANGUAGE internal\n"
        f" {' '.join(word for word, holds in traits.items() if holds)}\n"
        f"AS $function${routine.name}$function$\n"
    )


def _arguments(routine: Routine, context: SystemContext, *, with_defaults: bool) -> str:
    arguments = [plain_type_name(each, context.catalog) for each in routine.parameters]
    function = routine.function
    if function is None:
        return ", ".join(arguments)
    for place, name in enumerate(function.names):
        arguments[place] = f"{quote_identifier(name)} {arguments[place]}"
    if function.variadic:
        arguments[-1] = f"VARIADIC {arguments[-1]}"
    for place, value in enumerate(
        function.defaults if with_defaults else (), -len(function.defaults)
    ):
        arguments[place] += f" DEFAULT {_constant(value, routine.parameters[place], context)}"
    for each in function.columns:
        type = plain_type_name(each.type, context.catalog)
        arguments.append(f"OUT {quote_identifier(each.name)} {type}")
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
    return next(filter(None, (comment(context, oid, each) for each in catalogs)), None)


@catalog_function("col_description", (OID, INT4), TEXT)
def column_comment(context: SystemContext, oid: int, column: int) -> str | None:
    return inventory_of(context).comments.get(CatalogAddress("pg_class", oid, column))
