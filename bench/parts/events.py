"""The dashboard: its queries beside DuckDB, and many clients at once."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from statistics import quantiles

import psycopg

from .. import servers
from ..dashboard import QUERIES, SCHEMA, generated
from ..figures import Figure, Findings
from ..measure import Failure, Rows, agree, mean_figure, milliseconds, take_turns
from ..options import Options
from ..peers import connect, duck

_CLIENTS = 16
_SMALL_TABLE = """create table small as
    select n % 10 as kind, n::bigint as amount from generate_series(1, 10000) n"""
_SMALL_AGGREGATE = "select kind, count(*), sum(amount) from small group by 1"
_PAUSE_SECONDS = 0.02
# No two arguments are alike, and the function has nothing but its definition in Python.
_FALLBACK = "select max(to_char(happened, 'FMDay, DDth FMMonth YYYY HH24:MI:SS')) from events"
_FALLBACK_SECONDS = 10


class Events:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._csv = generated(options.rows(10_000_000))
        self._dsn = stack.enter_context(servers.howdah()).dsn
        self._ours = stack.enter_context(connect(self._dsn))
        self._ours.run(SCHEMA)
        self._ours.load("events", self._csv)

    def warm(self) -> Findings:
        with duck() as theirs:
            theirs.run(SCHEMA)
            theirs.load("events", self._csv)
            peers = {"Howdah": self._ours, "DuckDB": theirs}
            timings = take_turns(peers, QUERIES, self._options.runs)
        return Findings([mean_figure("the dashboard, warm", timings, "DuckDB", 0.7)], timings)

    def clients(self) -> Findings:
        """One client runs before the many and after them, and the small aggregate beside each."""
        self._ours.run(_SMALL_TABLE)
        answers = {name: self._ours.run(query) for name, query in QUERIES.items()}
        one = [partial(self._browse, answers, 0, rounds=2)]
        many = [partial(self._browse, answers, first) for first in range(_CLIENTS)]
        before, _ = self._probe_beside(one)
        together, beside_many = self._probe_beside(many)
        after, _ = self._probe_beside(one)
        _, beside_python = self._probe_beside([self._fall_back] * 2)
        name = f"{_CLIENTS} dashboard clients at once, time per query"
        each, alone = together / _CLIENTS / len(QUERIES), (before + after) / 4 / len(QUERIES)
        return Findings(
            [
                Figure(name, each, alone, "ms", "one client"),
                Figure(
                    "a small aggregate beside them, 99th percentile", beside_many, 100, "ms", ""
                ),
                Figure("the same beside two queries in Python", beside_python, 200, "ms", ""),
            ]
        )

    def _browse(self, answers: dict[str, Rows], first: int, rounds: int = 1) -> None:
        names = [*QUERIES] * rounds
        first %= len(names)
        with connect(self._dsn) as client:
            for name in names[first:] + names[:first]:
                if not agree(client.run(QUERIES[name]), answers[name]):
                    raise Failure(f"{name} has another answer among other clients")

    def _fall_back(self) -> None:
        with connect(self._dsn) as client, suppress(psycopg.errors.QueryCanceled):
            client.run(f"set statement_timeout = '{_FALLBACK_SECONDS}s'")
            end = time.monotonic() + _FALLBACK_SECONDS
            while time.monotonic() < end:
                client.run(_FALLBACK)

    def _probe_beside(self, clients: Sequence[Callable[[], None]]) -> tuple[float, float]:
        """The milliseconds until all `clients` are done, and the probe's 99th percentile."""
        done = threading.Event()

        def probe() -> list[float]:
            times: list[float] = []
            while not done.wait(_PAUSE_SECONDS) or len(times) < 2:
                times.append(milliseconds(partial(self._ours.run, _SMALL_AGGREGATE)))
            return times

        with ThreadPoolExecutor(len(clients) + 1) as threads:
            probing = threads.submit(probe)
            try:
                taken = milliseconds(lambda: list(threads.map(lambda run: run(), clients)))
            finally:
                done.set()
        return taken, quantiles(probing.result(), n=100, method="inclusive")[-1]
