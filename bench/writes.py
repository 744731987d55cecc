"""One-row statements: their cost as a table grows, and what many of them leave behind."""

import argparse
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.server import ServerOptions, running

from .measure import median_milliseconds

_COPY_ROWS = 50_000
_RUNS = 300


@contextmanager
def served() -> Iterator[tuple[Store, psycopg.Connection]]:
    """A server in this process, so that its files can be counted."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Store.open(Path(folder), memory=1 << 30) as store,
        running(Engine(store), ServerOptions(port=0, trust=True)) as port,
        psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True) as client,
    ):
        yield store, client


def load(client: psycopg.Connection, table: str, rows: int) -> list[uuid.UUID]:
    """Fill a table that has random UUIDs for keys, and give some of them."""
    client.execute(f"create table {table} (id uuid primary key, n bigint, note text)".encode())
    sample: list[uuid.UUID] = []
    with client.cursor().copy(f"copy {table} from stdin".encode()) as copy:
        for _ in range(rows // _COPY_ROWS):
            keys = random.randbytes(16 * _COPY_ROWS).hex(" ", 16).split()
            copy.write("".join(f"{key}\t0\tloaded\n" for key in keys))
            sample.extend(map(uuid.UUID, keys[:100]))
    return sample


def by_table_size(rows: int) -> None:
    statements: Mapping[str, tuple[str, Callable[[list[uuid.UUID]], uuid.UUID]]] = {
        "lookup": ("select * from {} where id = %s", random.choice),
        "insert": ("insert into {} values (%s, 0, 'new')", lambda _: uuid.uuid4()),
        "update": ("update {} set n = n + 1 where id = %s", random.choice),
    }
    with served() as (_, client):
        samples: dict[str, list[uuid.UUID]] = {}
        loads: list[float] = []
        for table, count in (("small", rows // 10), ("large", rows)):
            start = time.process_time()
            samples[table] = load(client, table, count)
            loads.append((time.process_time() - start) * 1e6 / count)

        def run(name: str, table: str) -> None:
            sql, pick = statements[name]
            cursor = client.execute(sql.format(table).encode(), [pick(samples[table])])
            assert cursor.rowcount == 1

        print(f"{'ms, by a random UUID':22}{rows // 10:12,}{rows:12,}{'ratio':>8}")
        report("CPU for 1,000 loaded", *loads)
        for name in statements:
            report(name, *median_milliseconds([partial(run, name, it) for it in samples], _RUNS))


def report(name: str, small: float, large: float) -> None:
    print(f"{name:22}{small:12.2f}{large:12.2f}{large / small:8.2f}", flush=True)


def after_many(writes: int) -> None:
    with served() as (store, client):
        client.execute("create table grown (id bigint primary key, n bigint, note text)")
        for id in range(writes // 2):
            client.execute("insert into grown values (%s::bigint, 0, %s)", [id, f"row {id}"])
            update = "update grown set n = n + 1 where id = %s::bigint"
            client.execute(update, [random.randint(0, id)])
        files = len(list(store.folder.place.path.iterdir()))
        client.execute("create table loaded as select * from grown")
        queries = (f"select sum(n), max(note) from {it}".encode() for it in ("grown", "loaded"))
        grown, loaded = median_milliseconds([partial(client.execute, it) for it in queries], _RUNS)
    print(
        f"after {writes:,} one-row inserts and updates: {files} files, and a scan takes "
        f"{grown:.1f} ms, {grown / loaded:.2f} times that of the same rows loaded at once"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.writes", description=__doc__)
    parser.add_argument("--only", choices=["sizes", "many"], help="run one of the two parts")
    parser.add_argument("--writes", type=int, default=100_000)
    parser.add_argument("--rows", type=int, default=50_000_000, help="of the larger table")
    options = parser.parse_args()
    if options.only != "many":
        by_table_size(options.rows)
    if options.only != "sizes":
        after_many(options.writes)


if __name__ == "__main__":
    main()
