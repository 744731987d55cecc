"""Sorts, joins and groups ten times the server's memory, and checks each answer."""

import argparse
import sys
import time

import psycopg

from tests.server.process import served, usage

ROW_BYTES, PRIME = 512, 1_000_003


def pad(k):
    return f"{k:016}" * 31


def checks(count):
    """`k` is `id` shuffled, and `pad` spells `k`, so each answer can be worked out."""
    inverse = pow(PRIME, -1, count)
    last = [(k * inverse % count, pad(k)) for k in range(count - 3, count)]
    total = count * (count - 1) // 2
    return {
        "sort": (f"select id, pad from big order by pad offset {count - 3}", last),
        "join": (
            "select count(*), sum(a.id), max(b.id - a.id) from big a join big b using (pad)",
            [(count, total, 0)],
        ),
        "aggregate": (
            """select count(*), max(n), sum(total)
               from (select count(*) as n, sum(id) as total from big group by pad) x""",
            [(count, 1, total)],
        ),
    }


def spill(megabytes, memory, data=None):
    """Each step's name, its seconds, and the peak of the server's memory so far in MB."""
    count = (megabytes << 20) // ROW_BYTES
    load = f"""create table if not exists big as
               select id, k, repeat(lpad(k::text, 16, '0'), 31) as pad
               from (select id, id * {PRIME} % {count} as k
                     from generate_series(0::bigint, {count - 1}) id) x"""
    with served("--memory", memory, data=data) as (dsn, pid), psycopg.connect(dsn) as connection:
        connection.autocommit = True
        for name, (sql, expected) in {"load": (load, None), **checks(count)}.items():
            start = time.monotonic()
            cursor = connection.execute(sql)
            assert (cursor.fetchall() if expected else None) == expected, name
            yield name, time.monotonic() - start, usage(pid)["peak MB"]


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.storage.memory.spill", description=__doc__
    )
    parser.add_argument("--megabytes", type=int, default=5120, help="the size of the table")
    parser.add_argument("--memory", default="512MB")
    parser.add_argument("--most", type=int, default=812, help="the peak allowed, in MB")
    parser.add_argument("--data", help="a data directory, which keeps the table for the next run")
    given, peak = parser.parse_args(), 0
    for name, seconds, peak in spill(given.megabytes, given.memory, given.data):
        print(f"{name}: {seconds:.0f} s, peak so far {peak} MB", flush=True)
    return int(peak >= given.most)


if __name__ == "__main__":
    sys.exit(main())
