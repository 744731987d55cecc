"""CREATE EXTENSION. The code is built in: this puts its names into a schema."""

from ....catalog.checks import require
from ....catalog.objects import InstalledExtension
from ....catalog.privileges import Privilege
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState, unsupported
from ....values.extensions import AVAILABLE
from ....values.locales import Alphabet
from ..context import SessionContext
from .lookup import excuse
from .naming import require_free_type_name, schema_for


def create_extension(command: s.CreateExtension, context: SessionContext) -> str:
    name, database = command.name, context.catalog.database
    if name == "plpgsql" or context.catalog.installed(name):
        error = SqlError(SqlState.DUPLICATE_OBJECT, f'extension "{name}" already exists')
        excuse(error, command.if_not_exists, context)
        return "CREATE EXTENSION"
    if (available := AVAILABLE.get(name)) is None:
        error = unsupported(f'the extension "{name}"', command.position)
        error.hint = f"These are built in: {', '.join(AVAILABLE)}."
        raise error
    if available.knows_letters and database.locale.alphabet is Alphabet.ASCII:
        raise unsupported(f"{name} in a database whose locale is C")
    if command.schema == "pg_catalog":
        raise unsupported("an extension in pg_catalog")
    require(database, context, Privilege.CREATE)
    schema = schema_for(
        s.ObjectName((command.schema, name) if command.schema else (name,)), context
    )
    if schema.temporary:
        raise unsupported("an extension in a temporary schema")
    for type in available.types:
        require_free_type_name(schema.oid, type.name, context)
    context.transaction.put(
        InstalledExtension(
            oid=context.transaction.new_oid(),
            name=name,
            parent_oid=schema.oid,
            owner_oid=context.session.role.oid,
            comment=available.summary,
        )
    )
    return "CREATE EXTENSION"
