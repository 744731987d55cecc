"""Functions between objects and their names: visibility, `format_type` and `to_reg*`."""

from functools import partial

from ...catalog.collations import collation_by_oid
from ...catalog.objects import Database, Domain, Relation, Schema, Sequence
from ...planner.deparse.names import is_visible, qualified_name, type_name
from ...values import types as t
from ...values.codecs import codec
from ...values.collations import DEFAULT
from ...values.collators import version_of
from ...values.errors import SqlError, SqlState
from ...values.text_search.words import CONFIGURATIONS
from ...values.types import Type
from ..context import SystemContext
from ..inventory import inventory_of
from ..object_names import is_routine_visible, object_name, object_oid
from ..routines import operators
from ..tables.operator_classes import listed_classes
from .declare import catalog_function

_WITH_MODIFIERS = (
    *(t.BPCHAR, t.VARCHAR, t.BIT, t.VARBIT, t.NUMERIC),
    *(t.TIME, t.TIMETZ, t.TIMESTAMP, t.TIMESTAMPTZ, t.INTERVAL),
)
_NOT_FOUND = (
    *(SqlState.UNDEFINED_TABLE, SqlState.UNDEFINED_OBJECT, SqlState.INVALID_SCHEMA_NAME),
    *(SqlState.UNDEFINED_FUNCTION, SqlState.AMBIGUOUS_FUNCTION, SqlState.INVALID_NAME),
    *(SqlState.INVALID_TEXT_REPRESENTATION, SqlState.NUMERIC_VALUE_OUT_OF_RANGE),
)


@catalog_function("format_type", (t.OID, t.INT4), t.TEXT, strict=False)
def format_type(context: SystemContext, oid: int | None, modifier: int | None) -> str | None:
    if oid is None:
        return None
    type = inventory_of(context).types.get(oid)
    if type is None:
        return "???" if oid else "-"
    if modifier is None or not (type.element or type).is_a(*_WITH_MODIFIERS):
        return object_name(t.REGTYPE, oid, context)
    return type_name(type.with_modifier(modifier), context.catalog)


@catalog_function("pg_get_userbyid", (t.OID,), t.NAME)
def role_name(context: SystemContext, oid: int) -> str:
    names = (role.name for role in inventory_of(context).roles if role.oid == oid)
    return next(names, f"unknown (OID={oid})")


@catalog_function("pg_table_is_visible", (t.OID,), t.BOOL)
def table_is_visible(context: SystemContext, oid: int) -> bool | None:
    relation = inventory_of(context).relation(oid)
    return relation and is_visible(relation, context.catalog)


@catalog_function("pg_type_is_visible", (t.OID,), t.BOOL)
def type_is_visible(context: SystemContext, oid: int) -> bool | None:
    type = inventory_of(context).types.get(oid)
    if type is None:
        return None
    home = inventory_of(context).type_home(type)
    if isinstance(home, Relation):
        return is_visible(home, context.catalog)
    if isinstance(home, Domain):
        return context.catalog.domain((home.name,)) == home
    found = context.catalog.type((type.name,))
    return found.is_a(type) if found else home is None


@catalog_function("pg_function_is_visible", (t.OID,), t.BOOL)
def function_is_visible(context: SystemContext, oid: int) -> bool | None:
    routine = inventory_of(context).routine(oid)
    return routine and is_routine_visible(routine, context)


@catalog_function("pg_ts_config_is_visible", (t.OID,), t.BOOL)
def configuration_is_visible(context: SystemContext, oid: int) -> bool | None:
    return oid in CONFIGURATIONS or None


@catalog_function("pg_operator_is_visible", (t.OID,), t.BOOL)
def operator_is_visible(context: SystemContext, oid: int) -> bool | None:
    return oid in operators() or None


@catalog_function("pg_collation_is_visible", (t.OID,), t.BOOL)
def collation_is_visible(context: SystemContext, oid: int) -> bool | None:
    found = collation_by_oid(oid, context.catalog)
    return found and context.catalog.collation((found.name,)) == found


@catalog_function("pg_collation_actual_version", (t.OID,), t.TEXT)
def collation_version(context: SystemContext, oid: int) -> str | None:
    if (found := collation_by_oid(oid, context.catalog)) is None:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f"collation with OID {oid} does not exist")
    return version_of(context.catalog.database.locale if found == DEFAULT else found.locale)


@catalog_function("pg_database_collation_actual_version", (t.OID,), t.TEXT)
def database_collation_version(context: SystemContext, oid: int) -> str | None:
    if not isinstance(database := context.catalog.catalog.get(oid), Database):
        raise SqlError(SqlState.UNDEFINED_OBJECT, f"database with OID {oid} does not exist")
    return version_of(database.locale)


@catalog_function("pg_opclass_is_visible", (t.OID,), t.BOOL)
def operator_class_is_visible(context: SystemContext, oid: int) -> bool | None:
    found = (each for each in listed_classes(inventory_of(context)) if each.oid == oid)
    return next((_is_on_path(each.schema_oid, context) for each in found), None)


@catalog_function("pg_opfamily_is_visible", (t.OID,), t.BOOL)
def operator_family_is_visible(context: SystemContext, oid: int) -> bool | None:
    found = (each for each in listed_classes(inventory_of(context)) if each.family_oid == oid)
    return next((_is_on_path(each.schema_oid, context) for each in found), None)


def _is_on_path(schema_oid: int, context: SystemContext) -> bool:
    return any(each.oid == schema_oid for each in context.catalog.path)


@catalog_function("pg_my_temp_schema", (), t.OID)
def my_temporary_schema(context: SystemContext) -> int:
    schema = context.catalog.temporary_schema
    return schema.oid if schema else 0


@catalog_function("pg_is_other_temp_schema", (t.OID,), t.BOOL)
def is_other_temporary_schema(context: SystemContext, oid: int) -> bool:
    schema = inventory_of(context).get(oid, Schema)
    return schema is not None and schema.temporary and oid != my_temporary_schema(context)


@catalog_function("pg_get_serial_sequence", (t.TEXT, t.TEXT), t.TEXT)
def serial_sequence(context: SystemContext, table_name: str, column_name: str) -> str | None:
    db = inventory_of(context)
    oid = object_oid(t.REGCLASS, table_name, context)
    columns = db.columns_of(relation) if (relation := db.relation(oid)) else ()
    column = next((it.attribute for it in columns if it.attribute.name == column_name), None)
    if column is None:
        message = f'column "{column_name}" of relation "{db.name(oid)}" does not exist'
        raise SqlError(SqlState.UNDEFINED_COLUMN, message)
    for each in db.catalog.dependents(oid):
        if isinstance(each, Sequence) and each.owned_by == (oid, column.id):
            return qualified_name(each, context.catalog)
    return None


def _to_oid(kind: Type, context: SystemContext, name: str) -> int | None:
    try:
        return codec(kind, context).parse(name)
    except SqlError as error:
        if error.state in _NOT_FOUND:
            return None
        raise


@catalog_function("to_regtypemod", (t.TEXT,), t.INT4)
def to_modifier(context: SystemContext, name: str) -> int | None:
    return _to_oid(t.REGTYPE, context, name) and context.type_named(name).modifier


for _kind in t.OBJECT_NAMES:
    catalog_function(f"to_{_kind.name}", (t.TEXT,), _kind)(partial(_to_oid, _kind))


@catalog_function("howdah_import_record", (), t.TEXT)
def import_record(context: SystemContext) -> str:
    return context.catalog.database.import_record
