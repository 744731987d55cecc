"""TPC-H: its load, and its queries warm, new, after a restart and at ten times the size."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median

from .. import servers
from ..datasets import Tpc
from ..figures import Figure, Findings, Timings
from ..measure import (
    Peer,
    mean_figure,
    median_milliseconds,
    medians,
    milliseconds,
    require_agreement,
    take_turns,
    time_once,
    worst_figure,
)
from ..options import Options
from ..peers import DuckDB, Wire, connect, duck, duck_on_parquet
from ..variants import Variants

# Every foreign key, and the dates that the queries select by.
_INDEXES = (
    "customer (c_nationkey)",
    "lineitem (l_partkey, l_suppkey)",
    "lineitem (l_shipdate)",
    "lineitem (l_suppkey)",
    "nation (n_regionkey)",
    "orders (o_custkey)",
    "orders (o_orderdate)",
    "partsupp (ps_suppkey)",
    "supplier (s_nationkey)",
)
_COLD_RUNS = 3


@dataclass(frozen=True, slots=True)
class _Copied:
    """What COPY of lineitem took, with the primary key in place."""

    seconds: float
    bytes: int


class Tpch:
    """A peer is started and loaded when the first part needs it."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._stack = stack
        self._data = options.tpc("tpch")

    def copy(self) -> Findings:
        (_, ours), (_, theirs) = self._howdah, self._postgresql
        name = "COPY of lineitem from CSV, with its key"
        return Findings(
            [
                Figure(name, ours.seconds, theirs.seconds, "s", "PostgreSQL", 0.5),
                Figure(
                    "its disk space", ours.bytes / 1e6, theirs.bytes / 1e6, "MB", "PostgreSQL", 0.25
                ),
            ]
        )

    def warm(self) -> Findings:
        with connect(self._howdah[0].dsn) as ours:
            peers = {"Howdah": ours, "DuckDB": self._duck, "PostgreSQL": self._indexed}
            timings = take_turns(peers, self._data.queries, self._options.runs)
        figures = [
            mean_figure("TPC-H, warm", timings, "DuckDB", 0.5),
            worst_figure(timings, 1),
            mean_figure("TPC-H, warm", timings, "PostgreSQL", 1 / 8),
        ]
        return Findings(figures, timings)

    def planning(self) -> Findings:
        """The first variant of a query warms the peers up, and each other is timed once."""
        found: dict[str, list[float]] = {}
        variants = Variants(self._duck)
        with connect(self._howdah[0].dsn) as ours:
            for name, query in self._data.queries.items():
                texts = (variants.of(query, n + 1) for n in range(self._options.runs + 1))
                _, *runs = (time_once(name, [ours, self._duck], each) for each in texts)
                found[name] = medians(runs)
        timings = Timings(["Howdah", "DuckDB"], found)
        name = "TPC-H, each text and constant new"
        return Findings([mean_figure(name, timings, "DuckDB", 0.7)], timings)

    def restart(self) -> Findings:
        """Both start with only the operating system's cache of files, and run each query once."""
        server, _ = self._howdah
        runs: dict[str, list[list[float]]] = {name: [] for name in self._data.queries}
        for _ in range(_COLD_RUNS):
            server.stop()
            server.start()
            with connect(server.dsn) as ours, duck_on_parquet(self._data) as theirs:
                for name, query in self._data.queries.items():
                    runs[name].append(time_once(name, [ours, theirs], query))
        found = {name: medians(each) for name, each in runs.items()}
        timings = Timings(["Howdah", "DuckDB on Parquet"], found)
        name = "TPC-H, first run after a restart"
        return Findings([mean_figure(name, timings, "DuckDB on Parquet", 1.5)], timings)

    def start(self) -> Findings:
        """From starting the process, through a login, to the answer of a join."""
        server, _ = self._howdah
        query = """select r_name, count(*) from region, nation, supplier
            where r_regionkey = n_regionkey and n_nationkey = s_nationkey group by 1"""

        def start_and_ask() -> None:
            server.start()
            with connect(server.dsn) as client:
                client.run(query)

        times: list[float] = []
        for _ in range(self._options.runs):
            server.stop()
            times.append(milliseconds(start_and_ask))
        return Findings([Figure("start to first answer", median(times) / 1000, 1.5, "s", "")])

    def scale(self) -> Findings:
        data, small = self._options.tpc("tpch", 10), self._howdah[0]
        found: dict[str, list[float]] = {}
        with (
            servers.howdah("--memory", "4GB") as large,
            connect(large.dsn) as on_large,
            connect(small.dsn) as on_small,
        ):
            load(on_large, data)
            for name, query in data.queries.items():
                actions = [partial(each.run, query) for each in (on_large, on_small)]
                with duck_on_parquet(data) as judge:
                    require_agreement(name, [actions[0], partial(judge.run, query)])
                on_small.run(query)
                found[name] = median_milliseconds(actions, min(self._options.runs, _COLD_RUNS))
            peak = large.peak_resident_bytes()
        timings = Timings(["scale 10", "scale 1"], found)
        figures = [
            mean_figure("TPC-H at scale 10, with `--memory 4GB`", timings, "scale 1", 12),
            Figure("its peak resident memory, loading included", peak / 2**30, 5, "GB", ""),
        ]
        return Findings(figures, timings)

    @cached_property
    def _howdah(self) -> tuple[servers.Howdah, _Copied]:
        server = self._stack.enter_context(servers.howdah())
        with connect(server.dsn) as client:
            seconds = _load_lineitem(client, self._data)
            copied = _Copied(seconds, server.disk_bytes())
            _load_others(client, self._data)
        return server, copied

    @cached_property
    def _postgresql(self) -> tuple[Wire, _Copied]:
        dsn = self._stack.enter_context(servers.postgresql(self._options.postgresql))
        client = self._stack.enter_context(connect(dsn))
        seconds = _load_lineitem(client, self._data)
        [[size]] = client.run("select pg_total_relation_size('lineitem')")
        return client, _Copied(seconds, size)

    @cached_property
    def _indexed(self) -> Wire:
        client, _ = self._postgresql
        _load_others(client, self._data)
        for statement in (
            *(f"create index on {it}" for it in _INDEXES),
            "vacuum analyze",
            "checkpoint",
        ):
            client.run(statement)
        return client

    @cached_property
    def _duck(self) -> DuckDB:
        database = self._stack.enter_context(duck())
        load(database, self._data)
        return database


def load(peer: Peer, data: Tpc) -> None:
    _load_lineitem(peer, data)
    _load_others(peer, data)


def _load_lineitem(peer: Peer, data: Tpc) -> float:
    """Create every table, and return the seconds that it took to fill the largest."""
    peer.run(data.schema)
    return milliseconds(partial(peer.load, "lineitem", data.csv("lineitem"))) / 1000


def _load_others(peer: Peer, data: Tpc) -> None:
    for table in data.tables:
        if table != "lineitem":
            peer.load(table, data.csv(table))
