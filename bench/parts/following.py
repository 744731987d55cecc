"""Following a PostgreSQL: a backlog beside its own subscriber, then lag and queries under load."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeAlias

import psycopg
from psycopg.conninfo import make_conninfo

from ..figures import Figure, Findings
from ..measure import Failure, milliseconds
from ..options import Options
from ..servers import howdah, postgresql

_Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]

_TRANSACTIONS = 100_000
_PER_SECOND, _SECONDS = 500, 10
_PATIENCE_SECONDS = 60
_TABLES = """
CREATE TABLE orders (id int PRIMARY KEY, customer int, status text, total numeric(10, 2));
CREATE TABLE items (id int PRIMARY KEY, order_id int, quantity int);
CREATE TABLE clock (id int PRIMARY KEY, at float8)
"""
_ORDER = """
INSERT INTO orders VALUES ({0}, {0} % 1000, 'new', {0} % 977);
INSERT INTO items VALUES (2 * {0}, {0}, 1), (2 * {0} + 1, {0}, 2);
"""
_REPORT = b"""
SELECT customer, sum(total * quantity) FROM orders o JOIN items ON order_id = o.id
GROUP BY 1 ORDER BY 2 DESC LIMIT 10
"""


class Following:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        def connect(dsn: str) -> _Connection:
            return stack.enter_context(psycopg.connect(dsn, autocommit=True))

        self._count = int(_TRANSACTIONS * options.scale)
        settings = {"wal_level": "logical", "wal_retrieve_retry_interval": "10ms"}
        settings |= {"max_wal_senders": "10", "wal_writer_delay": "10ms"}
        dsn = stack.enter_context(postgresql(options.postgresql, settings))
        self._source = connect(dsn)
        self._source.execute("CREATE DATABASE peer")
        self._source.execute(f"{_TABLES}; CREATE PUBLICATION p FOR ALL TABLES".encode())
        self._source.execute("INSERT INTO clock VALUES (1, 0)")
        self._peer = connect(make_conninfo(dsn, dbname="peer"))
        self._peer.execute(_TABLES)
        self._ours = connect(stack.enter_context(howdah()).dsn)
        for slot, copy in (("ours", self._ours), ("peer", self._peer)):
            self._source.execute(
                "SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [slot]
            )
            copy.execute(
                f"CREATE SUBSCRIPTION s CONNECTION '{dsn}' PUBLICATION p"
                f" WITH (create_slot = false, slot_name = {slot})".encode()
            )
            _await(copy, "SELECT FROM pg_subscription_rel HAVING bool_and(srsubstate = 'r')")
            copy.execute("ALTER SUBSCRIPTION s DISABLE")

    def figures(self) -> Findings:
        self._source.execute("SET synchronous_commit = off")
        loop = f"FOR i IN 1..{self._count} LOOP {_ORDER.format('i')} COMMIT; END LOOP"
        self._source.execute(f"DO $$ BEGIN {loop}; END $$".encode())
        self._source.execute("UPDATE orders SET status = 'paid'; UPDATE clock SET at = 1")
        theirs = _catch_up(self._peer)
        self._peer.execute("ALTER SUBSCRIPTION s DISABLE")
        ours = _catch_up(self._ours)
        idle = statistics.median(self._time_report() for _ in range(50))
        lags, busy = self._under_load()
        self._ours.execute("ALTER SUBSCRIPTION s VERIFY")
        backlog = "following a backlog of 100,000 transactions"
        return Findings(
            [
                Figure(backlog, ours, theirs, "s", "PostgreSQL"),
                Figure("p95 lag at 500 a second", statistics.quantiles(lags, n=20)[-1], 1, "s", ""),
                Figure("a query meanwhile", statistics.median(busy), idle, "ms", "idle", 1.5),
            ]
        )

    def _under_load(self) -> tuple[list[float], list[float]]:
        """The ages of the copy in seconds, and the times of a query in milliseconds."""
        lags: list[float] = []
        times: list[float] = []
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(self._write)
            while not writing.done():
                [(written,)] = self._ours.execute("SELECT at FROM clock")
                if written > 1:
                    lags.append(time.time() - written)
                    times.append(self._time_report())
            writing.result()
        return lags, times

    def _write(self) -> None:
        start = time.time()
        for number in range(_PER_SECOND * _SECONDS):
            time.sleep(max(0, start + number / _PER_SECOND - time.time()))
            order = _ORDER.format(self._count + 1 + number)
            self._source.execute(f"{order} UPDATE clock SET at = {time.time()}".encode())
        if time.time() - start > 1.1 * _SECONDS:
            raise Failure(f"the source did not reach {_PER_SECOND} transactions a second")

    def _time_report(self) -> float:
        """After a pause, as a dashboard's queries come."""
        time.sleep(0.05)
        return milliseconds(lambda: self._ours.execute(_REPORT).fetchall())


def _catch_up(copy: _Connection) -> float:
    start = time.perf_counter()
    copy.execute("ALTER SUBSCRIPTION s ENABLE")
    _await(copy, "SELECT FROM clock WHERE at = 1")
    return time.perf_counter() - start


def _await(copy: _Connection, query: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not copy.execute(query.encode()).rowcount:
        if time.monotonic() > deadline:
            raise Failure(f"a subscriber never had a row for: {query}")
        time.sleep(0.02)
