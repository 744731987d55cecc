"""CREATE, ALTER and DROP DATABASE."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....catalog.checks import require_becoming, require_createdb, require_owner
from ....catalog.objects import Database, Schema
from ....catalog.privileges import open_schema_acl
from ....catalog.roles import Predefined
from ....planner.parse import syntax as s
from ....values.codecs import codec
from ....values.encodings import UTF8, client_encoding
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BOOL
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .collations import LOCALE_OPTIONS, with_locale
from .lookup import find_database, find_role
from .roles import connection_limit

_LIMITS = ("allow_connections", "connection_limit")
_RECORD = "import_record"
_AS_IT_IS_ANYWAY: Mapping[str, str] = {
    "template": "template[01]",
    "strategy": "wal_log|file_copy",
    "tablespace": "pg_default",
    "is_template": "false|off|0",
    "oid": "",
}
"""For each option, the values that describe every database here."""


def create_database(command: s.CreateDatabase, context: SessionContext) -> str:
    context.forbid_transaction_block("CREATE DATABASE")
    owner = find_role(_checked_owner(command.options) or s.SessionRole.CURRENT_USER, context)
    require_createdb("create", context)
    require_becoming(owner, context)
    require_free_database_name(command.name, context)
    transaction = context.transaction
    database = Database(oid=transaction.new_oid(), name=command.name, owner_oid=owner.oid)
    database = with_locale(database, command.options, context)
    transaction.put(_limited(database, command.options))
    transaction.put(
        Schema(
            oid=transaction.new_oid(),
            name="public",
            parent_oid=database.oid,
            owner_oid=Predefined.DATABASE_OWNER.value,
            comment="standard public schema",
            acl=open_schema_acl(Predefined.DATABASE_OWNER.value),
        )
    )
    return "CREATE DATABASE"


def alter_database(command: s.AlterDatabase, context: SessionContext) -> str:
    database = find_database(command.name, context)
    require_owner(database, context)
    for option in command.options:
        if option.name not in (*_LIMITS, *LOCALE_OPTIONS, "is_template", _RECORD):
            message = f'option "{option.name}" not recognized'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        if option.name == _RECORD:
            database = replace(database, import_record=str(option.value or ""))
    _checked_owner(tuple(each for each in command.options if each.name != _RECORD))
    database = _limited(database, command.options)
    if any(each.name in LOCALE_OPTIONS for each in command.options):
        database = _relocated(database, command.options, context)
    if not database.allow_connections and database.oid == context.session.database.oid:
        message = "cannot disallow connections for current database"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    context.transaction.put(database)
    return "ALTER DATABASE"


def _relocated(
    database: Database, options: Sequence[s.Option], context: SessionContext
) -> Database:
    """PostgreSQL has no such change. An import needs it, to give a database its source's locale."""
    changed, catalog = with_locale(database, options, context), context.catalog.catalog
    held = (it for schema in catalog.children(database.oid) for it in catalog.children(schema.oid))
    if changed.locale != database.locale and (first := next(held, None)):
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            f'cannot change the locale of database "{database.name}", which is not empty',
            detail=f'It holds "{first.name}".',
        )
    return changed


def _limited(database: Database, options: tuple[s.Option, ...]) -> Database:
    for option in options:
        if option.name == "connection_limit":
            database = replace(database, connection_limit=connection_limit(str(option.value or -1)))
        elif option.name == "allow_connections":
            database = replace(
                database, allow_connections=codec(BOOL).parse(str(option.value or 1))
            )
    return database


def drop_database(database: Database, context: SessionContext, *, force: bool) -> None:
    if database.oid == context.session.database.oid:
        raise SqlError(SqlState.OBJECT_IN_USE, "cannot drop the currently open database")
    require_unused(database, context, force=force)
    context.transaction.drop(database.oid)


def require_free_database_name(name: str, context: TransactionContext) -> None:
    if context.catalog.catalog.database(name):
        raise SqlError(SqlState.DUPLICATE_DATABASE, f'database "{name}" already exists')


def require_unused(database: Database, context: SessionContext, *, force: bool = False) -> None:
    if others := context.session.await_departures(database.oid, force=force):
        sessions = "is 1 other session" if others == 1 else f"are {others} other sessions"
        raise SqlError(
            SqlState.OBJECT_IN_USE,
            f'database "{database.name}" is being accessed by other users',
            detail=f"There {sessions} using the database.",
        )


def _checked_owner(options: tuple[s.Option, ...]) -> str | None:
    """The OWNER. Any other option must ask for what is so anyway."""
    given: dict[str, str | None] = {}
    for option in options:
        name, value = option.name, None if option.value is None else str(option.value)
        if name in given:
            message = "conflicting or redundant options"
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        if name not in ("owner", "encoding", *_LIMITS, *LOCALE_OPTIONS, *_AS_IT_IS_ANYWAY):
            message = f'option "{name}" not recognized'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        if value is not None and not _is_met(name, value):
            raise unsupported(f'a database with {name.upper()} "{value}"', option.position)
        given[name] = value
    return given.get("owner")


def _is_met(option: str, value: str) -> bool:
    if option == "encoding":
        return client_encoding(value) == UTF8
    return option in ("owner", *_LIMITS, *LOCALE_OPTIONS) or bool(
        re.fullmatch(_AS_IT_IS_ANYWAY[option], value, re.IGNORECASE)
    )
