"""DROP, of every kind of object."""

from ....catalog.checks import require_owner
from ....catalog.identities import identity_column
from ....catalog.objects import (
    CatalogObject,
    Database,
    Index,
    RangeType,
    Role,
    Schema,
    Sequence,
    Table,
)
from ....planner.parse import syntax as s
from ....planner.parse.syntax import ObjectKind
from ....values.errors import SqlError, SqlState, unsupported
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .databases import drop_database
from .dependencies import ObjectAddress, ObjectPart, describe, remove
from .lookup import excuse, find_object, is_absence, kind_of, with_article
from .members import key_of_index
from .roles import drop_role


def drop(command: s.Drop, context: SessionContext) -> str:
    tag = f"DROP {command.kind}"
    if command.kind is ObjectKind.DATABASE:
        context.forbid_transaction_block(tag)
    if command.concurrently:
        context.forbid_transaction_block(f"{tag} CONCURRENTLY")
        if command.cascade or len(command.names) > 1:
            raise unsupported(f"{tag} CONCURRENTLY with CASCADE or with several indexes")
    found = filter(None, (_find(command, name, context) for name in command.names))
    targets: list[ObjectAddress] = []
    for object in {each.oid: each for each in found}.values():
        match object:
            case Database():
                require_owner(object, context)
                drop_database(object, context, force=command.force)
            case Role():
                drop_role(object, context)
            case _:
                schema = context.catalog.catalog.get(object.parent_oid)
                if not (isinstance(schema, Schema) and context.authority.owns(schema)):
                    require_owner(object, context)
                _require_independent(object, context)
                targets.append(ObjectAddress(object.oid))
    remove(targets, context, cascade=command.cascade)
    return tag


def _find(command: s.Drop, name: s.ObjectName, context: SessionContext) -> CatalogObject | None:
    kind = command.kind
    try:
        object = find_object(kind, name, context)
    except SqlError as error:
        if error.state is SqlState.UNDEFINED_TABLE:
            state = SqlState.UNDEFINED_OBJECT if kind is ObjectKind.INDEX else error.state
            error = SqlError(state, f'{kind.lower()} "{name.last}" does not exist')
        excuse(error, command.if_exists and is_absence(error), context)
        return None
    actual = kind_of(object)
    is_type = (actual, kind) == (ObjectKind.DOMAIN, ObjectKind.TYPE)
    if kind not in (actual, ObjectKind.ROUTINE) and not is_type:
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE,
            f'"{object.name}" is not {with_article(kind)}',
            hint=f"Use DROP {actual} to remove {with_article(actual)}.",
        )
    return object


def _require_independent(object: CatalogObject, context: TransactionContext) -> None:
    """The index of a key and the sequence of an identity column go only with their owner."""
    owner = None
    if isinstance(object, Index):
        table = context.catalog.catalog.require(object.table_oid, Table)
        if key := key_of_index(table, object.oid):
            owner = ObjectAddress(table.oid, ObjectPart.CONSTRAINT, key.oid)
        if object.parent_index:
            owner = ObjectAddress(object.parent_index)
    elif (
        isinstance(object, Sequence)
        and object.owned_by
        and identity_column(object, context.catalog)
    ):
        owner = ObjectAddress(object.owned_by[0], ObjectPart.COLUMN, object.owned_by[1])
    elif isinstance(object, RangeType) and object.oid != object.range_oid:
        owner = ObjectAddress(object.range_oid)
    if owner:
        needed, needing = describe(ObjectAddress(object.oid), context), describe(owner, context)
        raise SqlError(
            SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
            f"cannot drop {needed} because {needing} requires it",
            hint=f"You can drop {needing} instead.",
        )
