"""SET SCHEMA and OWNER TO. A table takes its indexes and its sequences along."""

from dataclasses import replace

from ....catalog.access import with_owner
from ....catalog.checks import require, require_becoming, require_createdb, require_creating
from ....catalog.objects import (
    CatalogObject,
    Index,
    RangeType,
    Role,
    Routine,
    Schema,
    Sequence,
    UserCollation,
    UserType,
)
from ....catalog.privileges import Privilege
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import WithColumns, find_altered, find_role, find_schema
from .naming import (
    is_free,
    require_free_collation_name,
    require_free_signature,
    require_free_type_name,
    require_user_schema,
)
from .sequences import owned_sequences


def set_schema(command: s.SetSchema, context: SessionContext) -> str:
    if object := find_altered(command.kind, command.name, context, if_exists=command.if_exists):
        _require_independent(object, "schema")
        is_temporary = command.schema == "pg_temp" or context.catalog.catalog.is_temporary(object)
        if is_temporary or (schema := find_schema(command.schema, context)).temporary:
            message = "cannot move objects into or out of temporary schemas"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        require_user_schema(schema, object.name)
        require_creating(schema, context)
        if schema.oid != object.parent_oid:
            for each in _with_belongings(object, context):
                _move(each, schema.oid, context)
    return f"ALTER {command.kind}"


def set_owner(command: s.SetOwner, context: SessionContext) -> str:
    if object := find_altered(command.kind, command.name, context, if_exists=command.if_exists):
        owner = find_role(command.owner, context)
        if owner.oid != object.owner_oid:
            _require_independent(object, "owner")
            require_giving(object, owner, context)
            for each in _with_belongings(object, context):
                context.transaction.put(with_owner(each, owner.oid))
    return f"ALTER {command.kind}"


def require_giving(object: CatalogObject, owner: Role, context: TransactionContext) -> None:
    """The object must be one that the new owner could have made."""
    require_becoming(owner, context)
    parent = context.catalog.object(object.parent_oid)
    if isinstance(parent, Schema):
        require_creating(parent, context, owner)
    elif parent:
        require(parent, context, Privilege.CREATE)
    else:
        require_createdb("change owner of", context)


def _move(object: CatalogObject, schema_oid: int, context: TransactionContext) -> None:
    if isinstance(object, Routine):
        require_free_signature(replace(object, parent_oid=schema_oid), context)
    elif isinstance(object, UserCollation):
        require_free_collation_name(schema_oid, object.name, context)
    elif not isinstance(object, UserType):
        is_free(schema_oid, object.name, context)
    if isinstance(object, UserType | WithColumns):
        require_free_type_name(schema_oid, object.name, context)
    context.transaction.put(replace(object, parent_oid=schema_oid))


def _with_belongings(object: CatalogObject, context: TransactionContext) -> list[CatalogObject]:
    if isinstance(object, RangeType):
        family = object.created.family[1:]
        return [context.catalog.catalog.require(each.oid, RangeType) for each in family]
    if not isinstance(object, WithColumns):
        return [object]
    return [object, *context.catalog.indexes(object.oid), *owned_sequences(object.oid, context)]


def _require_independent(object: CatalogObject, what: str) -> None:
    if isinstance(object, RangeType) and object.oid != object.range_oid:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot alter multirange type "{object.name}"')
    hint = f"Change the {what} of its table instead."
    if isinstance(object, Index):
        message = f'cannot change {what} of index "{object.name}"'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message, hint=hint)
    if isinstance(object, Sequence) and object.owned_by:
        message = f'cannot change {what} of owned sequence "{object.name}"'
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, hint=hint)
