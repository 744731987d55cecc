"""How a command reaches a data directory: as a client, whether or not a server is running on it."""

import argparse
import os
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ..catalog.objects import BOOTSTRAP_ROLE_OID
from ..follow.client import Connection, one_line
from ..server import Server, start
from ..server.address import advertised_address
from ..storage.directory import read_journal
from ..values.errors import SqlError, SqlState
from .credentials import PASSWORD_FILE
from .failure import CommandError
from .serve_options import data_directory, declare_data

EVERY_FILE = ("/", "s3://", "iceberg://")
"""A server inside a command has one user, who can read those files anyway."""
FRUGAL_MEMORY = 512 << 20

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_LISTEN = 10


def declare_target(parser: argparse.ArgumentParser) -> None:
    declare_data(parser)
    parser.add_argument("--database", metavar="NAME", help="the database (default: postgres)")
    parser.add_argument("--server", metavar="DSN", help="a running Howdah, in place of --data")


@contextmanager
def connected(
    arguments: argparse.Namespace, *, create: bool = False, memory: int | None = None
) -> Generator[Connection]:
    """A connection in autocommit. `create` allows a data directory that is not there yet."""
    with reached(arguments, create=create, memory=memory) as (dsn, _), client(dsn, "Howdah") as it:
        yield it


@contextmanager
def reached(
    arguments: argparse.Namespace, *, create: bool = False, memory: int | None = None
) -> Generator[tuple[str, Server | None]]:
    """The DSN. A directory that no server holds is served by this process, during the block."""
    if arguments.server:
        if arguments.data:
            raise CommandError("give --data or --server, not both")
        with reporting("--server is not a DSN: "):
            dsn = make_conninfo(arguments.server, dbname=arguments.database)
        yield dsn, None
        return
    data = data_directory(arguments)
    if not create:
        read_journal(data).close()
    found = _reach(data, memory)
    if isinstance(found, str):
        yield make_conninfo(found, dbname=arguments.database), None
        return
    with found:
        yield make_conninfo(found.dsn, dbname=arguments.database), found


@contextmanager
def client(dsn: str, whom: str) -> Generator[Connection, None, None]:
    """A connection in autocommit. What the server refuses in the block ends the command."""
    with reporting():
        connection = connect(dsn, whom)
        try:
            yield connection
        finally:
            connection.close()


def connect(dsn: str, whom: str) -> Connection:
    with reporting(f"cannot connect to {whom}: "):
        return open_connection(dsn)


def open_connection(dsn: str) -> Connection:
    given = conninfo_to_dict(dsn)
    return psycopg.connect(
        dsn,
        autocommit=True,
        prepare_threshold=None,
        client_encoding="UTF8",
        fallback_application_name="howdah",
        connect_timeout=given.get("connect_timeout", _SECONDS_TO_CONNECT),
    )


@contextmanager
def reporting(prefix: str = "") -> Generator[None, None, None]:
    try:
        yield
    except psycopg.Error as error:
        raise CommandError(prefix + one_line(error)) from None


def _reach(data: Path, memory: int | None) -> Server | str:
    deadline = time.monotonic() + _SECONDS_TO_LISTEN
    while True:
        try:
            return start(data, memory=memory, allow_files=EVERY_FILE, follow=False)
        except SqlError as error:
            if error.state is not SqlState.OBJECT_IN_USE:
                raise
            if dsn := _running_dsn(data):
                return dsn
            # The holder may be a server that is still starting, or one that is stopping.
            if time.monotonic() > deadline:
                raise CommandError(f"{error}; give its DSN with --server") from None
            time.sleep(0.2)


def _running_dsn(data: Path) -> str | None:
    address = advertised_address(data)
    if address is None:
        return None
    kept = data.absolute() / PASSWORD_FILE
    has_own = "PGPASSFILE" in os.environ or not kept.exists()
    return make_conninfo(
        host=address.host,
        port=address.port,
        dbname="postgres",
        user=_first_user(data),
        password=address.password or os.environ.get("HOWDAH_PASSWORD") or None,
        passfile=None if has_own else str(kept),
    )


def _first_user(data: Path) -> str:
    journal = read_journal(data)
    try:
        return next(each.name for each in journal.objects() if each.oid == BOOTSTRAP_ROLE_OID)
    finally:
        journal.close()
