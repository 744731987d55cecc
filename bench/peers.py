"""Starts the systems that a benchmark compares, and loads the same CSV files into each."""

import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import environ
from pathlib import Path
from typing import Protocol

import duckdb
import psycopg
from psycopg import sql

Rows = Sequence[Sequence[object]]


class Peer(Protocol):
    def run(self, statement: str) -> Rows: ...

    def load(self, table: str, csv: Path) -> None: ...


@dataclass(frozen=True)
class Wire:
    """A server, through psycopg."""

    connection: psycopg.Connection

    def run(self, statement: str) -> Rows:
        cursor = self.connection.execute(statement.encode(), prepare=False)
        return cursor.fetchall() if cursor.description else []

    def load(self, table: str, csv: Path) -> None:
        command = sql.SQL("copy {} from stdin (format csv, header)").format(sql.Identifier(table))
        with self.connection.cursor().copy(command) as copy, csv.open("rb") as file:
            while block := file.read(1 << 18):
                copy.write(block)


@dataclass(frozen=True)
class DuckDB:
    """DuckDB in this process, on its own tables."""

    connection: duckdb.DuckDBPyConnection

    def run(self, statement: str) -> Rows:
        return self.connection.execute(statement).fetchall()

    def load(self, table: str, csv: Path) -> None:
        self.connection.execute(f"copy {table} from ? (format csv, header)", [str(csv)])
        self.connection.execute("checkpoint")


@contextmanager
def duck() -> Iterator[DuckDB]:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(f"{folder}/bench.db") as database:
        yield DuckDB(database)


@contextmanager
def howdah() -> Iterator[Wire]:
    """A server of its own, with default options, on an empty directory."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    password = secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("howdah")
        server = subprocess.Popen(
            [program, "serve", "--data", f"{folder}/data", "--port", str(port)],
            env=environ | {"HOWDAH_PASSWORD": password},
            stdout=subprocess.DEVNULL,
        )
        try:
            dsn = f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
            with _connect(dsn, server) as connection:
                yield Wire(connection)
        finally:
            server.terminate()
            server.wait()


def _connect(dsn: str, server: subprocess.Popen[bytes]) -> psycopg.Connection:
    while server.poll() is None:
        try:
            return psycopg.connect(dsn, autocommit=True)
        except psycopg.OperationalError:
            time.sleep(0.1)
    sys.exit("howdah did not start")
