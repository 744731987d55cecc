"""`howdah advise`: the incremental views that would save a running server most time."""

import argparse
from dataclasses import dataclass, field
from typing import Any

import psycopg

from ..follow.client import Connection
from .target import connected, declare_target

_MEASURED = 20
"""Measuring a view runs its query."""
_LEAST_GAIN = 4
"""A view is worth keeping if its tables have so many times its rows."""


@dataclass(slots=True)
class _View:
    query: str
    table_rows: int
    times: dict[str, float] = field(default_factory=dict[str, float])
    """The milliseconds that each statement which it would answer has taken so far."""
    rows: int = 0

    def saving(self, answered: set[str]) -> float:
        spent = sum(time for statement, time in self.times.items() if statement not in answered)
        return spent * (1 - self.rows / max(1, self.table_rows))


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--views", type=int, default=3, metavar="N", help="at most (default: 3)")
    declare_target(parser)


def run(arguments: argparse.Namespace) -> int:
    with connected(arguments) as connection:
        views = [each for each in _candidates(connection) if _is_worthwhile(each, connection)]
        listing = connection.execute("select relname from pg_class")
        taken = {str(name) for (name,) in listing}
    names = (name for at in range(1, len(taken) + 2) if (name := f"advised_{at}") not in taken)
    answered: set[str] = set()
    for _ in range(arguments.views):
        best = max(views, key=lambda it: it.saving(answered), default=None)
        if best is None or not best.saving(answered):
            break
        _print(best, next(names), answered)
        answered.update(best.times)
    if not answered:
        print("-- No view would speed up the queries that this server has run since it started.")
    return 0


def _candidates(connection: Connection) -> list[_View]:
    views: dict[str, _View] = {}
    listing = "select definition, table_rows, query, total_exec_time from howdah_advice()"
    rows: list[Any] = connection.execute(listing).fetchall()
    for query, table_rows, statement, time in rows:
        times = views.setdefault(query, _View(query, table_rows)).times
        times[statement] = times.get(statement, 0) + time
    return sorted(views.values(), key=lambda it: -it.saving(set()))[:_MEASURED]


def _is_worthwhile(view: _View, connection: Connection) -> bool:
    """Counts its rows, with a statement that later advice will not take for a query."""
    try:
        cursor = connection.execute(f"explain (analyze, format json) {view.query}".encode())
    except psycopg.DataError:
        return False
    answer: Any = cursor.fetchone()
    view.rows = int(answer[0][0]["Plan"]["Actual Rows"])
    return 0 < view.rows * _LEAST_GAIN <= view.table_rows


def _print(view: _View, name: str, answered: set[str]) -> None:
    print(f"-- {view.rows:,} rows in place of {view.table_rows:,}.", end=" ")
    print(f"It would have saved about {view.saving(answered):,.0f} ms of:")
    for statement in view.times:
        print(f"--   {' '.join(statement.split())}")
    print(f"CREATE INCREMENTAL MATERIALIZED VIEW {name} AS\n{view.query};\n")
