"""What incremental views add to a change of 1,000 rows as the tables grow, and to a load."""

import argparse
import itertools
import time
from collections.abc import Callable

import psycopg

from .measure import median_milliseconds
from .writes import served

_TABLES = """
create schema {name}; set search_path = {name};
create table account (id uuid primary key, country text, plan text);
create table event (id bigint primary key, name text, at timestamptz, ms float8, properties jsonb);
create table invoice (id bigint primary key, account uuid, at timestamptz, amount numeric);
insert into account select md5(i::text)::uuid, 'c' || i % 10, 'p' || i % 4
from generate_series(0, {accounts}) i
"""
_VIEWS = """
create incremental materialized view daily as
select date_trunc('day', at), name, properties ->> 'browser' browser, count(*), max(ms)
from event group by 1, 2, 3;
create incremental materialized view billing as
select date_trunc('month', at), country, plan, count(*), sum(amount)
from invoice join account on account.id = account group by 1, 2, 3
"""
_MOMENT = "timestamptz '2024-01-01' + i * interval '10 s'"
_ROWS = {
    "event": f"i, 'n' || i % 8, {_MOMENT}, i * 7919 % 5003, json_object('browser': i % 3)::jsonb",
    "invoice": f"i, md5((i % {{accounts}})::text)::uuid, {_MOMENT}, i % 5000 * 0.01",
}
_CHANGE = """
set search_path = {name};
update event set ms = ms / 2 where id between {first} and {first} + 499;
update invoice set amount = amount + 1 where id between {first} and {first} + 499
"""


def load(client: psycopg.Connection, name: str, rows: int, *, with_views: bool) -> float:
    """Returns the seconds that COPY takes."""
    client.execute(_TABLES.format(name=name, accounts=rows // 20).encode())
    if with_views:
        client.execute(_VIEWS)
    seconds = 0.0
    for table, columns in _ROWS.items():
        query = (
            f"select {columns.format(accounts=rows // 20)} from generate_series(1::int8, {rows}) i"
        )
        with client.cursor().copy(f"copy ({query}) to stdout (format csv)".encode()) as out:
            text = b"".join(out)
        start = time.perf_counter()
        with client.cursor().copy(f"copy {table} from stdin (format csv)".encode()) as copy:
            copy.write(text)
        seconds += time.perf_counter() - start
    return seconds


def changing(client: psycopg.Connection, name: str) -> Callable[[], object]:
    firsts = itertools.count(1, 1000)
    return lambda: client.execute(_CHANGE.format(name=name, first=next(firsts)).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of each of two tables")
    rows = parser.parse_args().rows
    with served() as (_, client):
        load(client, "small", rows // 10, with_views=True)
        plain = load(client, "plain", rows, with_views=False)
        kept = load(client, "large", rows, with_views=True)
        print(f"a load: {plain:.1f} s, and {kept / plain:.2f} times that under the views")
        changes = [changing(client, name) for name in ("small", "large", "plain")]
        small, large, bare = median_milliseconds(changes, 30)
        print(f"a change: {small:.0f} ms, and {large / small:.2f} times that on ten times the rows")
        print(f"the latter without views: {bare:.0f} ms")


if __name__ == "__main__":
    main()
