"""Puts the tables that a server is given at its start, or by its program, into the catalog."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ...catalog.objects import FIRST_DATABASE_OID, Provided, Table
from ...values.codecs.strings import clip_name
from ...values.errors import SqlError, SqlState
from ..transactions.backend import Backend
from ..transactions.transaction import Transaction, disconnect
from .engine import Engine

if TYPE_CHECKING:
    from ...formats.external import Provider


def provide(engine: Engine, schema_name: str, name: str, provider: Provider) -> None:
    """A table of the first database. It takes the place of one that was provided earlier, and
    keeps that one's grants and views if it has the same columns."""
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
        if old and [(each.name, each.type) for each in old.columns] == columns:
            table = replace(old, source=source)
        else:
            if old and (users := catalog.dependents(old.oid)):
                message = f'the columns of "{name}" have changed, and "{users[0].name}" needs them'
                raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
            if old:
                transaction.drop(old.oid)
            table = Table.over(source, provider.fields, transaction.new_oid())
            table = replace(table, name=name, parent_oid=schema.oid)
        transaction.put(table)
        providers[table.oid] = provider
    for oid in [each for each in providers if engine.store.catalog.get(each) is None]:
        del providers[oid]


def drop_unprovided(engine: Engine) -> None:
    """Those of an earlier start. One that a view needs stays, and says that it has no rows."""
    catalog = engine.store.catalog
    tables = (each for each in catalog.objects() if isinstance(each, Table))
    for table in [each for each in tables if isinstance(each.source, Provided)]:
        if table.oid not in engine.external.providers and not catalog.dependents(table.oid):
            with _transaction(engine) as transaction:
                transaction.drop(table.oid)


@contextmanager
def _transaction(engine: Engine) -> Generator[Transaction]:
    backend = Backend(engine.store, FIRST_DATABASE_OID, 0, engine.builtins)
    transaction = Transaction(backend)
    try:
        yield transaction
        transaction.commit()
    finally:
        transaction.rollback()
        disconnect(backend)
