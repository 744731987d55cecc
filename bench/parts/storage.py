"""What storage costs: an import, disk space, rows found by an index, and very wide tables."""

import random
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from .. import parcels, servers
from ..figures import Figure, Findings
from ..measure import median_milliseconds, milliseconds, require_agreement
from ..options import Options
from ..peers import Wire, connect, duck
from .importing import Imports

_EVENTS = """
create table events as
select n as id, md5((n * 7919 % {users})::text)::uuid as user_id, 'event ' || n % 8 as name,
       timestamptz '2024-01-01 00:00+00' + n * interval '1 second' as occurred_at
from generate_series(1, {rows}::bigint) t (n);
create index on events (user_id)
"""
_OF_ONE_USER = "select id, name, occurred_at from events where user_id = md5(%s)::uuid order by id"
_EVENTS_PER_USER = 30
_WIDE_ROWS = 20_000
_TURNS, _CALLS = 10, 50


class Loads(Imports):
    def beside_duckdb(self) -> Findings:
        """Both find the types themselves."""
        seconds, peak = self._import(self._size)
        with duck() as peer:
            load = f"create table t as from read_csv('{self._folder}/lineitem.csv'); checkpoint"
            theirs = milliseconds(partial(peer.run, load)) / 1000
        name = f"`howdah import` of {self._size / 1e9:g} GB of CSV"
        return Findings(
            [
                Figure(name, seconds, theirs, "s", "DuckDB", 2),
                Figure("its peak resident memory", peak / 2**30, 1, "GB", ""),
            ]
        )


class Storage:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options

    def disk(self) -> Findings:
        """With the indexes of the keys, on both sides."""
        with servers.howdah() as server, connect(server.dsn) as client, duck() as peer:
            for each in (client, peer):
                parcels.load(each, self._options.rows(parcels.PARCELS))
            client.run("vacuum")
            [(path,)] = peer.run("select path from duckdb_databases() where path is not null")
            sizes = server.disk_bytes() / 1e6, Path(str(path)).stat().st_size / 1e6
        return Findings([Figure("an application's disk space", *sizes, "MB", "DuckDB")])

    def index(self) -> Findings:
        """Each user's events are spread over the whole table."""
        rows = self._options.rows(30_000_000)
        users = max(rows // _EVENTS_PER_USER, 1)

        def events(peer: Wire, user: int | None = None) -> list[tuple[object, ...]]:
            name = str(random.randrange(users) if user is None else user)
            return peer.connection.execute(_OF_ONE_USER, [name], prepare=True).fetchall()

        with ExitStack() as stack:
            dsns = (
                stack.enter_context(servers.howdah()).dsn,
                stack.enter_context(servers.postgresql(self._options.postgresql)),
            )
            peers = [stack.enter_context(connect(each)) for each in dsns]
            for peer in peers:
                for each in (_EVENTS.format(rows=rows, users=users), "vacuum analyze"):
                    peer.run(each)
            require_agreement("a user's events", [partial(events, it, 0) for it in peers])
            actions = [partial(events, each) for each in peers]
            median_milliseconds(actions, _TURNS, calls=_CALLS)
            times = median_milliseconds(actions, _TURNS, calls=_CALLS)
        name = f"one user's events, by an index, in {rows:,}"
        return Findings([Figure(name, *times, "ms", "PostgreSQL", 3)])

    def wide(self) -> Findings:
        """Each run follows a restart, and a read of another table that warms the server up."""
        rows, times = self._options.rows(_WIDE_ROWS), {16: [], 160: [], 1600: []}
        with servers.howdah() as server:
            with connect(server.dsn) as client:
                for width in times:
                    columns = ", ".join(f"n + {at} as c{at}" for at in range(width))
                    series = f"generate_series(1, {rows}) t (n)"
                    client.run(f"create table t{width} as select {columns} from {series}")
                client.run("vacuum")
            for _ in range(self._options.runs):
                server.stop()
                server.start()
                with connect(server.dsn) as client:
                    for width, taken in times.items():
                        query = f"select * from t{width} limit 10"
                        taken.append(milliseconds(partial(client.run, query)))
        wide, narrow = median(times[1600]), median(times[160])
        return Findings([Figure("first read of 1,600 columns", wide, narrow, "ms", "160", 10)])
