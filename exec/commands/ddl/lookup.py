"""Finding the object that a statement names, or saying why it will not do."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ....catalog import objects
from ....catalog.checks import require_owner
from ....catalog.objects import (
    Attribute,
    CatalogObject,
    Database,
    Domain,
    EnumType,
    Index,
    InstalledExtension,
    Mode,
    RangeType,
    Relation,
    Role,
    Routine,
    Schema,
    Table,
    UserCollation,
    View,
    VirtualTable,
    is_users,
    refuse_composite,
    type_identity,
)
from ....planner.parse import syntax as s
from ....planner.parse.syntax import ObjectKind
from ....planner.validate import resolve_declared_type
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ....values.types import Type
from ...transactions.context import TransactionContext
from ..context import SessionContext

WithColumns: TypeAlias = Table | View


_KINDS: Mapping[type[CatalogObject], ObjectKind] = {
    Database: ObjectKind.DATABASE,
    Schema: ObjectKind.SCHEMA,
    Table: ObjectKind.TABLE,
    VirtualTable: ObjectKind.TABLE,
    View: ObjectKind.VIEW,
    objects.Sequence: ObjectKind.SEQUENCE,
    Index: ObjectKind.INDEX,
    EnumType: ObjectKind.TYPE,
    RangeType: ObjectKind.TYPE,
    Domain: ObjectKind.DOMAIN,
    InstalledExtension: ObjectKind.EXTENSION,
    UserCollation: ObjectKind.COLLATION,
    Role: ObjectKind.ROLE,
}
_ABSENCES = frozenset(
    {
        SqlState.UNDEFINED_TABLE,
        SqlState.UNDEFINED_OBJECT,
        SqlState.UNDEFINED_FUNCTION,
        SqlState.INVALID_SCHEMA_NAME,
        SqlState.INVALID_CATALOG_NAME,
    }
)


def kind_of(object: CatalogObject) -> ObjectKind:
    if isinstance(object, Routine):
        return ObjectKind[object.kind.name]
    if isinstance(object, Table) and object.is_type:
        return ObjectKind.TYPE
    is_materialized = isinstance(object, Table) and object.query
    return ObjectKind.MATERIALIZED_VIEW if is_materialized else _KINDS[type(object)]


def current(table: Table, context: TransactionContext) -> Table:
    """`table` with the changes made to it since it was looked up."""
    return context.catalog.catalog.require(table.oid, Table)


def find_object(kind: ObjectKind, name: s.ObjectName, context: SessionContext) -> CatalogObject:
    """An object that may be changed. A relation may turn out to be of another kind."""
    match kind:
        case ObjectKind.DATABASE:
            return find_database(name.last, context)
        case ObjectKind.SCHEMA:
            return _changeable_schema(find_schema(name.last, context))
        case ObjectKind.ROLE:
            return find_role(name.last, context)
        case ObjectKind.TYPE | ObjectKind.DOMAIN:
            if domain := context.catalog.domain(name.parts):
                return domain
            type = context.catalog.type(name.parts)
            if type and isinstance(found := context.catalog.object(type.oid), RangeType):
                return found
            return _composite_named(name, context) or find_enum(name, context)
        case ObjectKind.COLLATION:
            return _find_collation(name, context)
        case ObjectKind.EXTENSION:
            if installed := context.catalog.installed(name.last):
                return installed
            if name.last == "plpgsql":
                raise unsupported("changing the extension plpgsql")
            raise SqlError(SqlState.UNDEFINED_OBJECT, f'extension "{name}" does not exist')
        case ObjectKind.COLUMN if composite := _composite_named(name, context):
            return composite
        case _ if isinstance(name, s.RoutineName):
            return find_routine(kind, name, context)
        case _:
            return own_relation(name, context)


def _composite_named(name: s.ObjectName, context: SessionContext) -> Table | None:
    relation = context.catalog.relation(name.parts)
    return relation if isinstance(relation, Table) and relation.is_type else None


def find_if_exists(
    kind: ObjectKind, name: s.ObjectName, context: SessionContext, *, if_exists: bool
) -> CatalogObject | None:
    try:
        return find_object(kind, name, context)
    except SqlError as error:
        excuse(error, if_exists and is_absence(error), context)
        return None


def find_altered(
    kind: ObjectKind, name: s.ObjectName, context: SessionContext, *, if_exists: bool
) -> CatalogObject | None:
    """The object of an ALTER. For old scripts' sake, ALTER TABLE takes any relation."""
    found = find_if_exists(kind, name, context, if_exists=if_exists)
    if found and kind is not ObjectKind.TABLE:
        require_kind(found, kind)
    if found:
        require_owner(found, context)
    return found


def is_absence(error: SqlError) -> bool:
    return error.state in _ABSENCES


def excuse(error: SqlError, is_excused: bool, context: TransactionContext) -> None:
    """Raise `error`, unless the statement has the IF [NOT] EXISTS that makes it a notice."""
    if not is_excused:
        raise error
    state = error.state if "DUPLICATE" in error.state.name else SqlState.SUCCESSFUL_COMPLETION
    context.notify(Notice(f"{error.message}, skipping", state))


def require_kind(object: CatalogObject, kind: ObjectKind) -> None:
    if not is_of_kind(object, kind):
        raise wrong_kind(object, with_article(kind))


def is_of_kind(object: CatalogObject, kind: ObjectKind) -> bool:
    """A routine is any of the three, an aggregate is a function too, and a domain a type."""
    actual = kind_of(object)
    if kind is ObjectKind.ROUTINE:
        return isinstance(object, Routine)
    wider = {ObjectKind.AGGREGATE: ObjectKind.FUNCTION, ObjectKind.DOMAIN: ObjectKind.TYPE}
    return kind in (actual, wider.get(actual))


def wrong_kind(object: CatalogObject, wanted: str) -> SqlError:
    return SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{object.name}" is not {wanted}')


def not_for_kind(message: str, object: CatalogObject) -> SqlError:
    plural = "indexes" if isinstance(object, Index) else f"{kind_of(object).lower()}s"
    detail = f"This operation is not supported for {plural}."
    return SqlError(SqlState.WRONG_OBJECT_TYPE, message, detail=detail)


def with_article(kind: ObjectKind) -> str:
    return f"{'an' if kind[0] in 'AEI' else 'a'} {kind.lower()}"


def find_relation(name: s.ObjectName, context: TransactionContext) -> Relation:
    if relation := context.catalog.relation(name.parts):
        refuse_composite(relation)
        return relation
    _require_qualifier(name, context)
    raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{name}" does not exist')


def own_relation(name: s.ObjectName, context: TransactionContext) -> Relation:
    """A relation that is neither built in nor another session's."""
    relation = find_relation(name, context)
    if context.catalog.catalog.get(relation.oid) is None:
        message = f'permission denied: "{relation.name}" is a system catalog'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    if isinstance(relation, Table):
        context.transaction.backend.check_access(relation)
    return relation


def find_enum(name: s.ObjectName, context: TransactionContext) -> EnumType:
    type = context.catalog.type(name.parts)
    if type is None:
        _require_qualifier(name, context)
        if isinstance(relation := context.catalog.relation(name.parts), WithColumns):
            message = f"{relation.name} is the row type of {with_article(kind_of(relation))}"
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'type "{name}" does not exist')
    if isinstance(enum := context.catalog.object(type.oid), EnumType):
        return enum
    if not is_users(type.oid):
        message = f"permission denied: {type.sql_name} is a built-in type"
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    raise SqlError(SqlState.WRONG_OBJECT_TYPE, f"{type.sql_name} is not an enum")


def _find_collation(name: s.ObjectName, context: TransactionContext) -> UserCollation:
    _require_qualifier(name, context)
    if (found := context.catalog.collation(name.parts)) is None:
        message = f'collation "{name}" for encoding "UTF8" does not exist'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    if isinstance(own := context.catalog.object(found.oid), UserCollation):
        return own
    message = f'permission denied: "{found.name}" is a built-in collation'
    raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)


def find_routine(kind: ObjectKind, name: s.RoutineName, context: TransactionContext) -> Routine:
    _require_qualifier(name, context)
    found, spelled = context.catalog.routines(name.parts), str(name)
    if name.parameters is None:
        found = [each for each in found if is_of_kind(each, kind)]
    else:
        inputs = (each for each in name.parameters if each.mode is not Mode.OUT)
        types = [resolve_declared_type(each.type, context.catalog) for each in inputs]
        spelled += f"({', '.join(each.sql_name for each in types)})"
        is_bare = all(each.mode is None for each in name.parameters)
        found = [each for each in found if _takes(each, types, or_with_outputs=is_bare)]
    # One in an earlier schema hides those with its signature.
    visible = list({each.signature: each for each in reversed(found)}.values())
    if len(visible) > 1:
        hint = f"Specify the argument list to select the {kind.lower()} unambiguously."
        message = f'{kind.lower()} name "{name}" is not unique'
        raise SqlError(SqlState.AMBIGUOUS_FUNCTION, message, hint=hint)
    if visible:
        return visible[0]
    if context.catalog.functions(name.parts) and not context.catalog.routines(name.parts):
        raise unsupported("changing a built-in function")
    raise SqlError(SqlState.UNDEFINED_FUNCTION, f"{kind.lower()} {spelled} does not exist")


def _takes(routine: Routine, types: Sequence[Type], *, or_with_outputs: bool) -> bool:
    """A procedure can also be named by all its parameters, as the standard has it."""
    wanted = tuple(map(type_identity, types))
    listed = tuple(type_identity(each.type) for each in routine.arguments)
    return wanted == routine.signature or (or_with_outputs and wanted == listed)


def find_schema(name: str, context: TransactionContext) -> Schema:
    if schema := context.catalog.schema(name):
        return schema
    raise SqlError(SqlState.INVALID_SCHEMA_NAME, f'schema "{name}" does not exist')


def find_database(name: str, context: TransactionContext) -> Database:
    if database := context.catalog.catalog.database(name):
        return database
    raise SqlError(SqlState.INVALID_CATALOG_NAME, f'database "{name}" does not exist')


def find_role(role: s.RoleSpec, context: SessionContext) -> Role:
    catalog = context.catalog.catalog
    if isinstance(role, s.SessionRole) and role is not s.SessionRole.PUBLIC:
        session = context.session
        role = (session.session_role if role is s.SessionRole.SESSION_USER else session.role).name
    if found := catalog.role(role):
        return found
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'role "{role}" does not exist')


def column_named(columns: Sequence[Attribute], name: str) -> Attribute | None:
    return next((each for each in columns if each.name == name), None)


def find_column(relation: WithColumns | VirtualTable, name: str) -> Attribute:
    if column := column_named(relation.columns, name):
        return column
    raise no_column(relation, name)


def no_column(relation: CatalogObject, name: str) -> SqlError:
    message = f'column "{name}" of relation "{relation.name}" does not exist'
    return SqlError(SqlState.UNDEFINED_COLUMN, message)


def _require_qualifier(name: s.ObjectName, context: TransactionContext) -> None:
    if len(name.parts) > 1 and name.parts[-2] != "pg_temp":
        find_schema(name.parts[-2], context)


def _changeable_schema(schema: Schema) -> Schema:
    if not schema.parent_oid or schema.temporary:
        message = f'permission denied: "{schema.name}" is a system schema'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return schema
