"""Imports files. They are read here and sent with COPY, so the server needs no access to them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from enum import StrEnum

from ...catalog.objects import Files
from ...follow.client import Connection, flush
from ...formats.copy.writers import arrow_stream
from ...formats.fileset import FileSet, listing_of, with_format
from ...formats.listing import Listing
from ...formats.reader import Tell
from ...formats.tables import Options, tables_in
from ...planner.deparse.names import format_type
from ...planner.parse import parse_name, quote_identifier
from ...values import types as t
from ...values.errors import SqlError
from ...values.types import Field, Type
from ..failure import CommandError, tell
from ..progress import counted, progress

_COLUMNS = """
SELECT attname, atttypid::int8, atttypmod FROM pg_attribute
WHERE attrelid = to_regclass(%s) AND attnum > 0
"""
_READ_AS = {
    **{each.oid: each for each in (*t.INTEGERS, *t.FLOATS, t.NUMERIC, t.BOOL, t.DATE)},
    **{each.oid: each for each in (t.TIME, t.TIMESTAMP)},
    **{each.oid: t.TEXT for each in (t.TEXT, t.VARCHAR, t.BPCHAR)},
}
"""The types of a table's columns that guide the reading, so that nothing is rounded to fit them,
and an error has the file's line."""


class Existing(StrEnum):
    APPEND = "append"
    REPLACE = "replace"


def import_files(
    locations: Sequence[str],
    format: str | None,
    options: Options,
    table: str | None,
    existing: Existing | None,
    target: AbstractContextManager[Connection],
) -> list[str]:
    """What to tell the user. With `table`, all the files go into that one."""
    if table is None:
        found = tables_in(locations, format, options, tell, in_place=False)
        tables = {quote_identifier(name): files for name, files in found.items()}
    else:
        name = ".".join(map(quote_identifier, parse_name(table)))
        tables = {name: with_format(Files(tuple(locations), format or "", tuple(options)))}
        listing_of(tables[name])  # A mistyped path must not leave a new data directory behind.
    with target as connection, connection.transaction():
        return [_import(name, files, existing, connection) for name, files in tables.items()]


def _import(table: str, files: Files, existing: Existing | None, connection: Connection) -> str:
    known = {
        str(name): _read_as(int(str(oid)), int(str(modifier)))
        for name, oid, modifier in connection.execute(_COLUMNS, [table])
    }
    if known and existing is None:
        raise CommandError(f"the table {table} exists; give --append, --replace or another --table")
    if known and existing is Existing.REPLACE:
        connection.execute(f"DROP TABLE {table}".encode())
        known = {}
    listing = listing_of(files)
    # An attempt that fails leaves nothing of a new table, but may use up an old one's sequences.
    if not known:
        with suppress(SqlError), connection.transaction():
            return _load_in_one_pass(
                table, FileSet(files, listing, lambda _: None, presumes=True), connection
            )
    with progress(f"Reading {table}", _size(listing)) as advance:
        file_set = FileSet(files, listing, advance)
    fields, notes = file_set.describe({name: type for name, type in known.items() if type})
    for each in notes:
        tell(each)
    return _load(table, file_set, fields, connection, tell, creates=not known)


def _load_in_one_pass(table: str, file_set: FileSet, connection: Connection) -> str:
    """It fails if the first rows have given other types than all rows would, and for any fault."""
    said: list[str] = []
    outcome = _load(table, file_set, file_set.describe()[0], connection, said.append, creates=True)
    for each in (*file_set.describe()[1], *said):
        tell(each)
    return outcome


def _size(listing: Listing) -> int:
    return sum(each.size for each in listing.sources)


def _read_as(oid: int, modifier: int) -> Type | None:
    if (type := _READ_AS.get(oid)) and type.is_a(t.NUMERIC, t.TIME, t.TIMESTAMP):
        return type.with_modifier(modifier)
    return type


def _load(
    table: str,
    file_set: FileSet,
    fields: Sequence[Field],
    connection: Connection,
    tell: Tell,
    *,
    creates: bool,
) -> str:
    columns = ", ".join(f"{quote_identifier(it.name)} {format_type(it.type)}" for it in fields)
    if creates:
        connection.execute(f"CREATE TABLE {table} ({columns})".encode())
    names, size = ", ".join(quote_identifier(each.name) for each in fields), _size(file_set.listing)
    with connection.cursor() as cursor, progress(f"Loading {table}", size) as advance:
        with cursor.copy(f"COPY {table} ({names}) FROM STDIN (FORMAT arrow)".encode()) as copy:
            for data in file_set.batches(fields, advance, tell):
                copy.write(arrow_stream(data, fields))
                flush(connection)
        return f"Imported {counted(cursor.rowcount, 'row')} into {table} ({columns})."
