"""CREATE, ALTER and DROP DATABASE."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ....catalog.checks import require_becoming, require_createdb, require_owner
from ....catalog.objects import Database, Schema
from ....catalog.privileges import open_schema_acl
from ....catalog.roles import Predefined
from ....planner.parse import syntax as s
from ....values.codecs import codec
from ....values.collations import Collation
from ....values.encodings import UTF8, client_encoding
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BOOL
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import find_database, find_role
from .roles import connection_limit

_LIMITS = ("allow_connections", "connection_limit")
_CODE_POINT_LOCALE = r"c|posix|c\.utf-?8"
_AS_IT_IS_ANYWAY: Mapping[str, str] = {
    "template": "template[01]",
    "locale": _CODE_POINT_LOCALE,
    "lc_collate": _CODE_POINT_LOCALE,
    "lc_ctype": _CODE_POINT_LOCALE,
    "builtin_locale": _CODE_POINT_LOCALE,
    "locale_provider": "builtin|libc",
    "strategy": "wal_log|file_copy",
    "tablespace": "pg_default",
    "is_template": "false|off|0",
    **dict.fromkeys(("icu_locale", "icu_rules", "collation_version", "oid"), ""),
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
    database = replace(database, collation=_collation(command.options))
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
        if option.name not in (*_LIMITS, "is_template"):
            message = f'option "{option.name}" not recognized'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
    _checked_owner(command.options)
    database = _limited(database, command.options)
    if not database.allow_connections and database.oid == context.session.database.oid:
        message = "cannot disallow connections for current database"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    context.transaction.put(database)
    return "ALTER DATABASE"


def _collation(options: tuple[s.Option, ...]) -> Collation:
    """The locale that says which characters are letters, as the provider picks it."""
    given = {each.name: str(each.value).lower() for each in options if each.value}
    own = "builtin_locale" if given.get("locale_provider") == "builtin" else "lc_ctype"
    locale = given.get("builtin_locale") or given.get(own) or given.get("locale")
    return Collation.C if locale in ("c", "posix") else Collation.PG_C_UTF8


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
        if name not in ("owner", "encoding", *_LIMITS, *_AS_IT_IS_ANYWAY):
            message = f'option "{name}" not recognized'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
        if value is not None and not _is_met(name, value):
            raise unsupported(f'a database with {name.upper()} "{value}"', option.position)
        given[name] = value
    return given.get("owner")


def _is_met(option: str, value: str) -> bool:
    if option == "encoding":
        return client_encoding(value) == UTF8
    return option in ("owner", *_LIMITS) or bool(
        re.fullmatch(_AS_IT_IS_ANYWAY[option], value, re.IGNORECASE)
    )
