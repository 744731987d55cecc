"""What psql and JDBC wait for in a database of many tables: Howdah beside PostgreSQL."""

import argparse
import os
import secrets
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg

from .peers import Wire, howdah

_TYPES = ("int not null", "text default 'none'", "numeric(9, 2)", "timestamptz", "varchar(40)")
_COLUMNS = ", ".join(f"c{n} {_TYPES[n % len(_TYPES)]}" for n in range(19))
_DEBIAN_DRIVER = Path("/usr/share/java/postgresql.jar")


@dataclass(frozen=True)
class Timed:
    milliseconds: float
    answer: str


Step = Callable[[Wire], Timed]


@contextmanager
def postgresql(dsn: str) -> Iterator[Wire]:
    name = f"bench_{secrets.token_hex(4)}"
    with psycopg.connect(dsn, autocommit=True) as admin:
        admin.execute(f"create database {name}".encode())
        try:
            with psycopg.connect(dsn, dbname=name, autocommit=True) as connection:
                yield Wire(connection)
        finally:
            admin.execute(f"drop database {name} with (force)".encode())


def create_tables(peer: Wire, count: int) -> None:
    for n in range(count):
        peer.run(f"create table t{n} (id serial primary key, {_COLUMNS})")
    peer.run("analyze")


def _run(peer: Wire, command: Sequence[str | Path]) -> str:
    info = peer.connection.info
    target = {
        "PGHOST": info.host,
        "PGPORT": str(info.port),
        "PGDATABASE": info.dbname,
        "PGUSER": info.user,
        "PGPASSWORD": info.password,
    }
    return subprocess.check_output(command, env=os.environ | target, text=True)


def psql(command: str, peer: Wire) -> Timed:
    """The time includes starting psql and logging in."""
    start = time.perf_counter()
    answer = _run(peer, ["psql", "--no-psqlrc", "--command", command])
    return Timed((time.perf_counter() - start) * 1000, answer)


def get_columns(driver: Path, peer: Wire) -> Timed:
    info = peer.connection.info
    url = f"jdbc:postgresql://{info.host}:{info.port}/{info.dbname}"
    source = Path(__file__).with_name("GetColumns.java")
    milliseconds, count = _run(peer, ["java", "--class-path", driver, source, url]).split()
    return Timed(float(milliseconds), count)


def after_ddl(step: Step, peer: Wire) -> Timed:
    peer.run("alter table t0 drop column if exists added, add column added int")
    return step(peer)


def steps(driver: Path) -> Iterator[tuple[str, Step]]:
    if shutil.which("psql"):
        yield from ((command, partial(psql, command)) for command in (r"\d t0", r"\dt"))
    else:
        print("psql is left out: it is not on PATH")
    if shutil.which("java") and driver.exists():
        yield "getColumns", partial(get_columns, driver)
    else:
        print(f"JDBC is left out: it needs a JDK and {driver}")


def compare(name: str, step: Step, peers: Sequence[Wire], runs: int) -> bool:
    """Print a line, and say whether the answers agreed. The servers take turns."""
    rounds = [[step(peer) for peer in peers] for _ in range(runs)]
    ours, theirs = (
        statistics.median(each.milliseconds for each in timings)
        for timings in zip(*rounds, strict=True)
    )
    same = all(a.answer == b.answer for a, b in rounds)
    note = "" if same else "  THE ANSWERS DIFFER"
    print(f"{name:24}{ours:11.1f}{theirs:15.1f}{ours / theirs:8.2f}{note}", flush=True)
    return same


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.catalogs", description=__doc__)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--driver", type=Path, default=_DEBIAN_DRIVER, help="pgJDBC's jar")
    options = parser.parse_args()
    if "HOWDAH_ORACLE" not in os.environ:
        parser.error("set HOWDAH_ORACLE to the DSN of a PostgreSQL 18 server")
    with howdah() as ours, postgresql(os.environ["HOWDAH_ORACLE"]) as theirs:
        peers = (ours, theirs)
        for peer in peers:
            create_tables(peer, options.tables)
        print(f"{options.tables:,} tables of 20 columns, the median of {options.runs} runs")
        print(f"{'':24}{'Howdah ms':>11}{'PostgreSQL ms':>15}{'ratio':>8}")
        agreed = [
            compare(name + when, variant, peers, runs)
            for name, step in steps(options.driver)
            for when, variant, runs in (
                (" first time", step, 1),
                (" again", step, options.runs),
                (" after DDL", partial(after_ddl, step), options.runs),
            )
        ]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
