"""Clients of the systems that a benchmark compares, which load the same CSV files into each."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg
from psycopg import sql

from . import servers
from .datasets import Tpc
from .measure import Rows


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
def duck(threads: int | None = None) -> Iterator[DuckDB]:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(f"{folder}/bench.db") as database:
        database.execute("set enable_progress_bar = false")
        if threads:
            database.execute(f"set threads = {threads}")
        yield DuckDB(database)


@contextmanager
def duck_on_parquet(data: Tpc) -> Iterator[DuckDB]:
    with duckdb.connect() as database:
        for table in data.tables:
            database.read_parquet(str(data.parquet(table))).create_view(table)
        yield DuckDB(database)


@contextmanager
def connect(dsn: str) -> Iterator[Wire]:
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield Wire(connection)


@contextmanager
def howdah(threads: int | None = None) -> Iterator[Wire]:
    """A client of a new server with default options."""
    with servers.howdah(threads=threads) as server, connect(server.dsn) as client:
        yield client
