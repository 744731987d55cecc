"""What the server itself costs: many rows to libpq, and the smallest statements."""

import itertools
import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from psycopg import pq

from .. import servers
from ..figures import Figure, Findings
from ..measure import Failure, median_milliseconds, milliseconds
from ..options import Options
from ..peers import Wire, connect

_LINES = """
create table lines as
select n as id, (n % 1000)::int as quantity, (n % 99991 * 0.01)::numeric(10, 2) as price,
       date '2020-01-01' + (n % 2000)::int as day, 'a line of order ' || n % 5003 as note
from generate_series(1, {rows}::bigint) t (n)
"""
_ACCOUNTS = """
create table accounts (id bigint primary key, balance int not null, note text);
insert into accounts
select n, n % 1000, 'account ' || n from generate_series(1, {rows}::bigint) t (n)
"""
_TURNS, _CALLS = 10, 200


class Wires:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        dsns = (
            stack.enter_context(servers.howdah()).dsn,
            stack.enter_context(servers.postgresql(options.postgresql)),
        )
        self._peers = [stack.enter_context(connect(each)) for each in dsns]

    def transfer(self) -> Findings:
        """No row is turned into Python values. buenavista is slow enough for one run to tell."""
        rows, figures = self._options.rows(1_000_000), []
        self._fill(_LINES.format(rows=rows))
        with servers.buenavista() as dsn, connect(dsn) as buenavista:
            buenavista.connection.pgconn.exec_(_LINES.format(rows=rows).encode())
            # It has no binary form for numerics, so its text stands for both.
            slowly = milliseconds(partial(_receive, buenavista, rows, pq.Format.TEXT))
        for form in pq.Format:
            actions = [partial(_receive, peer, rows, form) for peer in self._peers]
            if not _same_bytes(*(action() for action in actions)):
                raise Failure(f"the rows differ in {form.name}")
            ours, theirs = median_milliseconds(actions, self._options.runs)
            name = f"{rows:,} rows to libpq, {form.name.lower()}"
            figures.append(Figure(name, ours, theirs, "ms", "PostgreSQL"))
            figures.append(Figure(name, ours, slowly, "ms", "buenavista, text", 0.1))
        return Findings(figures)

    def latency(self) -> Findings:
        rows = self._options.rows(10_000_000)
        self._fill(_ACCOUNTS.format(rows=rows))
        new_keys = itertools.count(rows + 1)

        def select_one(peer: Wire) -> bool:
            return peer.connection.execute("select 1", prepare=True).fetchall() == [(1,)]

        def look_up(peer: Wire) -> bool:
            key, query = random.randint(1, rows), "select * from accounts where id = %s"
            found = peer.connection.execute(query, [key], prepare=True).fetchall()
            return found == [(key, key % 1000, f"account {key}")]

        def insert(peer: Wire) -> bool:
            query = "insert into accounts values (%s, %s, %s)"
            values = [next(new_keys), 0, "new"]
            return peer.connection.execute(query, values, prepare=True).rowcount == 1

        return Findings(
            [
                Figure(name, *_latencies(name, call, self._peers), "ms", "PostgreSQL", target)
                for name, call, target in (
                    ("prepared `select 1`", select_one, 2.5),
                    (f"warm key lookup in {rows:,} rows", look_up, 3),
                    ("durable one-row insert", insert, 3),
                )
            ]
        )

    def _fill(self, statements: str) -> None:
        for peer in self._peers:
            for each in (statements, "vacuum analyze", "checkpoint"):
                peer.run(each)


def _receive(peer: Wire, rows: int, form: pq.Format) -> pq.abc.PGresult:
    result = peer.connection.pgconn.exec_params(b"select * from lines", [], result_format=form)
    if result.status != pq.ExecStatus.TUPLES_OK or result.ntuples != rows:
        raise Failure(f"{result.ntuples} rows came of {rows}: {result.error_message!r}")
    return result


def _same_bytes(*results: pq.abc.PGresult) -> bool:
    ours, theirs = (
        {tuple(it.get_value(row, at) for at in range(it.nfields)) for row in range(it.ntuples)}
        for it in results
    )
    return ours == theirs


def _latencies(name: str, call: Callable[[Wire], bool], peers: Sequence[Wire]) -> list[float]:
    """A turn is many calls, as from a client that has the server to itself. The first warms up."""

    def checked(peer: Wire) -> None:
        if not call(peer):
            raise Failure(f"{name} gave a wrong answer")

    actions = [partial(checked, peer) for peer in peers]
    median_milliseconds(actions, 1, calls=_CALLS)
    return median_milliseconds(actions, _TURNS, calls=_CALLS)
