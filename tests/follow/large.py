"""Follows transactions that are larger than the server's memory, under an incremental view.

python -m tests.follow.large SOURCE_DSN --megabytes 1024 --memory 512MB
"""

import argparse
import secrets
import sys
import time

import psycopg
from psycopg.conninfo import make_conninfo

from tests.server.process import served, usage

ROW_BYTES = 1024
TOTALS = "select id % 3 part, count(*), sum(length(pad)) length, max(pad) from big group by 1"


def follow(dsn, slot, megabytes, memory):
    """Gives the peak of the server's memory in MB."""
    rows = (megabytes << 20) // ROW_BYTES
    changes = [
        f"insert into big select i, repeat(md5(i::text), 32) from generate_series(1, {rows}) i",
        "update big set pad = pad || '!' where id % 4 > 0; delete from big where id % 4 = 0",
    ]
    with (
        served("--memory", memory) as (own, pid),
        psycopg.connect(own, autocommit=True) as copy,
        psycopg.connect(dsn, autocommit=True) as source,
    ):
        source.execute("create table big (id int primary key, pad text)")
        source.execute("create publication p for all tables")
        copy.execute(f"create subscription {slot} connection '{dsn}' publication p")
        try:
            copy.execute(f"alter subscription {slot} verify")
            copy.execute(f"create incremental materialized view totals as {TOTALS}")
            for change in changes:
                before = sorted(copy.execute("table totals"))
                source.execute(change)
                while (found := sorted(copy.execute("table totals"))) == before:
                    [(error,)] = copy.execute("select error from howdah_subscriptions")
                    assert error is None, error
                    time.sleep(0.5)
                assert found == sorted(source.execute(TOTALS)), "it showed a part of a transaction"
            return usage(pid)["peak MB"]
        finally:
            copy.execute(f"drop subscription {slot}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a superuser's DSN of a PostgreSQL with wal_level=logical")
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of a transaction")
    parser.add_argument("--memory", default="512MB")
    parser.add_argument("--most", type=int, default=900, help="the peak allowed, in MB")
    given, name = parser.parse_args(), f"large_{secrets.token_hex(4)}"
    with psycopg.connect(given.source, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        try:
            dsn = make_conninfo(given.source, dbname=name)
            peak = follow(dsn, name, given.megabytes, given.memory)
        finally:
            admin.execute(f"drop database {name} with (force)")
    print(f"transactions of {given.megabytes} MB were followed with a peak of {peak} MB")
    return int(peak >= given.most)


if __name__ == "__main__":
    sys.exit(main())
