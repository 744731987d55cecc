"""The protocol's own cost: many rows to libpq, and the smallest query, beside buenavista.

buenavista serves DuckDB over PostgreSQL's protocol. No row is turned into Python values here.
"""

import argparse
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection

import duckdb
import psycopg
from psycopg import pq

from .measure import median_milliseconds
from .peers import Wire, howdah

SETUP = """
create table lines as
select n as id, (n % 1000)::int as quantity, (n % 99991 * 0.01)::numeric(10, 2) as price,
       date '2020-01-01' + (n % 2000)::int as day, 'a line of order ' || n % 5003 as note
from generate_series(1, {rows}::bigint) t (n)
"""
PINGS = 200


class _OlderDuckDB:
    """DuckDB 2 under the method names of version 1, which buenavista calls."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.fetch_record_batch = connection.to_arrow_reader

    def cursor(self) -> "_OlderDuckDB":
        return _OlderDuckDB(self._connection.cursor())

    def __getattr__(self, name: str) -> object:
        return getattr(self._connection, name)


def _serve_buenavista(parent: Connection) -> None:
    from buenavista.backends.duckdb import DuckDBConnection
    from buenavista.postgres import BuenaVistaServer

    server = BuenaVistaServer(("127.0.0.1", 0), DuckDBConnection(_OlderDuckDB(duckdb.connect())))
    parent.send(server.server_address[1])
    server.serve_forever()


@contextmanager
def buenavista() -> Iterator[Wire]:
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(target=_serve_buenavista, args=(theirs,))
    process.start()
    theirs.close()
    try:
        with psycopg.connect(host="127.0.0.1", port=ours.recv(), autocommit=True) as connection:
            yield Wire(connection)
    finally:
        process.terminate()
        process.join()


def receive(server: Wire, query: bytes, rows: int, times: int = 1) -> None:
    for _ in range(times):
        result = server.connection.pgconn.exec_(query)
        if result.status != pq.ExecStatus.TUPLES_OK or result.ntuples != rows:
            sys.exit(f"{query.decode()} gave {result.ntuples} rows: {result.error_message!r}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.transfer", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with howdah() as ours, buenavista() as theirs:
        for peer in (ours, theirs):
            peer.connection.pgconn.exec_(SETUP.format(rows=options.rows).encode())
        print(f"{'':24}{'Howdah ms':>11}{'buenavista ms':>15}{'ratio':>8}")
        for name, arguments in {
            f"{options.rows:,} rows as text": (b"select * from lines", options.rows),
            f"select 1, {PINGS} times": (b"select 1", 1, PINGS),
        }.items():
            actions = [partial(receive, peer, *arguments) for peer in (ours, theirs)]
            first, second = median_milliseconds(actions, options.runs)
            print(f"{name:24}{first:11.1f}{second:15.1f}{first / second:8.2f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
