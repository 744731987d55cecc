"""CREATE SCHEMA."""

from ....catalog.checks import require, require_becoming
from ....catalog.objects import Schema
from ....catalog.privileges import Creatable, Privilege
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState, unsupported
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .defaults import initial_acl
from .lookup import excuse, find_role

_ELEMENT_ORDER = (s.CreateSequence, s.CreateTable, s.CreateView, s.CreateIndex)


def create_schema(command: s.CreateSchema, context: SessionContext) -> Schema | None:
    """The schema without its elements, or None if it was there already."""
    owner = find_role(command.owner or s.SessionRole.CURRENT_USER, context)
    require(context.catalog.database, context, Privilege.CREATE)
    require_becoming(owner, context)
    name = command.name or owner.name
    if not is_free_schema_name(name, context, if_not_exists=command.if_not_exists):
        return None
    schema = Schema(
        oid=context.transaction.new_oid(),
        name=name,
        parent_oid=context.session.database.oid,
        owner_oid=owner.oid,
        acl=initial_acl(Creatable.SCHEMA, None, owner.oid, context),
    )
    context.transaction.put(schema)
    return schema


def is_free_schema_name(
    name: str, context: TransactionContext, *, if_not_exists: bool = False
) -> bool:
    if name.startswith("pg_"):
        raise SqlError(
            SqlState.RESERVED_NAME,
            f'unacceptable schema name "{name}"',
            detail='The prefix "pg_" is reserved for system schemas.',
        )
    if context.catalog.schema(name) is None:
        return True
    error = SqlError(SqlState.DUPLICATE_SCHEMA, f'schema "{name}" already exists')
    excuse(error, if_not_exists, context)
    return False


def elements_in_order(command: s.CreateSchema, schema: Schema) -> list[s.Definition]:
    """Each kind of element comes after the kinds that it can refer to."""
    for element in command.elements:
        if not isinstance(element, _ELEMENT_ORDER):
            raise unsupported("this statement inside CREATE SCHEMA", element.position)
        name = element.table if isinstance(element, s.CreateIndex) else element.name
        if name.parts[-2:-1] not in ((), (schema.name,)):
            raise SqlError(
                SqlState.INVALID_SCHEMA_DEFINITION,
                f"CREATE specifies a schema ({name.parts[-2]}) "
                f"different from the one being created ({schema.name})",
            )
        if not isinstance(element, s.CreateIndex) and element.temporary:
            message = "cannot create temporary relation in non-temporary schema"
            raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, name.position)
    return [each for kind in _ELEMENT_ORDER for each in command.elements if isinstance(each, kind)]
