"""Puts the tables that a server is given at its start, or by its program, into the catalog."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from ...catalog.objects import BOOTSTRAP_ROLE_OID, FIRST_DATABASE_OID, Provided, Table
from ...values.codecs.strings import clip_name
from ...values.errors import SqlError, SqlState
from ..transactions.transaction import Transaction, separate_transaction
from .engine import Engine
from .file_columns import with_fields

if TYPE_CHECKING:
    from ...formats.external import Provider


def provide(
    engine: Engine, schema_name: str, name: str, provider: Provider, *, is_inferred: bool = False
) -> None:
    """A table of the first database. It takes the place of one that was provided earlier, and
    keeps that one's owner, grants and comments, and its views if it has the columns they use.

    The columns of files are inferred, and are found by name. A frame's are found by position.
    """
    providers = engine.external.providers
    if not name or clip_name(name) != name or "\0" in name:
        raise SqlError(SqlState.INVALID_NAME, f"{name!r} cannot name a table")
    with _transaction(engine) as transaction:
        catalog = transaction.snapshot.catalog
        if (schema := catalog.schema(FIRST_DATABASE_OID, schema_name)) is None:
            raise SqlError(SqlState.INVALID_SCHEMA_NAME, f'schema "{schema_name}" does not exist')
        old, source = catalog.relation(schema.oid, name), Provided(provider.description)
        if old and not (isinstance(old, Table) and isinstance(old.source, Provided)):
            raise SqlError(SqlState.DUPLICATE_TABLE, f'relation "{name}" already exists')
        columns = [(each.name, each.type) for each in provider.fields]
        if is_inferred and old and (old.policies or catalog.dependents(old.oid)):
            table = replace(with_fields(old, provider.fields, catalog), source=source)
        elif old and [(each.name, each.type) for each in old.columns] == columns:
            table = replace(old, source=source)
        else:
            if old and (users := catalog.dependents(old.oid)):
                message = f'the columns of "{name}" have changed, and "{users[0].name}" needs them'
                raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
            if old and old.policies:
                message = f'the columns of "{name}" have changed, and its policies need them'
                raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
            if old:
                transaction.drop(old.oid)
            table = Table.over(source, provider.fields, transaction.new_oid())
            table = replace(table, name=name, parent_oid=schema.oid)
            table = _in_place_of(old, table) if old else table
        transaction.put(replace(table, inferred=tuple(provider.fields) if is_inferred else ()))
        providers[table.oid] = provider
    for oid in [each for each in providers if engine.store.catalog.get(each) is None]:
        del providers[oid]


def _in_place_of(old: Table, new: Table) -> Table:
    before = {each.name: each for each in old.columns}
    columns = tuple(
        replace(each, acl=was.acl, comment=was.comment) if (was := before.get(each.name)) else each
        for each in new.columns
    )
    return replace(
        old, oid=new.oid, source=new.source, columns=columns, last_column_id=new.last_column_id
    )


def drop_unprovided(engine: Engine) -> None:
    """Drops the tables that only an earlier start provided, unless users have built on them."""
    catalog = engine.store.catalog
    tables = (each for each in catalog.objects() if isinstance(each, Table))
    for table in [each for each in tables if isinstance(each.source, Provided)]:
        is_needed = table.oid in engine.external.providers or catalog.dependents(table.oid)
        if not (is_needed or _is_customized(table)):
            with _transaction(engine) as transaction:
                transaction.drop(table.oid)


def _is_customized(table: Table) -> bool:
    """Whether it has anything that providing it anew would not bring back."""
    is_secured = table.row_security or bool(table.policies)
    return (
        is_secured
        or table.owner_oid != BOOTSTRAP_ROLE_OID
        or any(each.acl or each.comment for each in (table, *table.columns))
    )


def _transaction(engine: Engine) -> AbstractContextManager[Transaction]:
    return separate_transaction(engine.store, FIRST_DATABASE_OID, engine.builtins)
