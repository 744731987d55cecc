"""Holds many connections that read, write, cancel and vanish, and checks every answer.

Money moves between accounts, so their sum never changes. Each client also keeps a count of its own
rows, asks queries of ever new shapes, and reads some results slowly. Memory, threads and open
files of the server must level off.
"""

import argparse
import os
import random
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psycopg
from psycopg import errors

from tests.server.process import served, usage

ACCOUNTS, OPENING, FACTS = 1000, 100, 500_000
SET_UP = f"""
    create table accounts (id int primary key, balance int not null);
    insert into accounts select g, {OPENING} from generate_series(1, {ACCOUNTS}) g;
    create table notes (client int, number int, primary key (client, number));
    create table facts as select g as id, g % {ACCOUNTS} + 1 as account, 'k' || g % 10 as kind
        from generate_series(1, {FACTS}) g
"""
ENDLESS = [
    "select pg_sleep(600)",
    "select count(*) from facts a, facts b where a.id + b.id = 1",
    "with recursive r (n) as (select 1 union all select 1 from r) select count(*) from r",
]
GROWTH = {"resident MB": (1.05, 20), "threads": (1.1, 40), "open files": (1.1, 40)}
"""By what factor and what amount the last third's peak may pass that of the middle third."""


OPERATIONS = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} # {})": np.bitwise_xor,
    "least({}, {})": np.minimum,
    "greatest({}, {})": np.maximum,
    "(case when {0} < {1} then 1 else {1} end)": lambda a, b: np.where(a < b, 1, b),
}


def formula(draw, columns, depth):
    """Its SQL, and its value in each row."""
    if not depth:
        return draw.choice([*columns.items()])
    spelling, compute = draw.choice([*OPERATIONS.items()])
    (a, left), (b, right) = (formula(draw, columns, draw.randrange(depth)) for _ in range(2))
    return spelling.format(a, b), compute(left, right)


class Client:
    def __init__(self, dsn, number, pause):
        self.dsn, self.number, self.pause, self.draw = dsn, number, pause, random.Random(number)
        self.connection = psycopg.connect(dsn, autocommit=True)
        self.notes = 0

    def expect(self, expected, sql, *parameters):
        rows = self.connection.execute(sql, parameters or None).fetchall()
        assert rows == expected, f"{sql}: {rows} instead of {expected}"

    def total(self):
        self.expect([(ACCOUNTS * OPENING, ACCOUNTS)], "select sum(balance), count(*) from accounts")

    def report(self):
        sql = """select sum(balance) from (select distinct account, balance from facts f
                 join accounts a on a.id = f.account where f.id > %s) x"""
        self.expect([(ACCOUNTS * OPENING,)], sql, self.draw.randrange(FACTS // 2))

    def improvise(self):
        """A query that has not been planned or compiled before."""
        ids = np.arange(1, self.draw.randrange(300, 5000))
        columns = {"id": ids, "account": ids % ACCOUNTS + 1}
        (key, keys), (term, terms) = (formula(self.draw, columns, 5) for _ in range(2))
        sql = f"""select count(*), sum(total)::bigint from (select sum({term}) as total from facts
                  where id <= {ids[-1]} group by {key}) x"""
        self.expect([(len(np.unique(keys)), terms.sum())], sql)

    def dawdle(self):
        """Reads more than the socket's buffers hold, with pauses."""
        sql, count = "select id, repeat(kind, 100) from facts where id <= 50000 order by -id", 0
        for count, row in enumerate(self.connection.cursor().stream(sql, size=1000), 1):
            assert row[0] == 50_001 - count, f"{sql}: row {count} is {row}"
            if count % 5000 == 1:
                time.sleep(self.pause / 10)
        assert count == 50_000, f"{sql}: {count} rows"

    def transfer(self):
        with self.connection.transaction():
            pair = sorted(self.draw.sample(range(1, ACCOUNTS + 1), 2))
            for account, amount in zip(pair, (7, -7), strict=True):
                sql = "update accounts set balance = balance + %s where id = %s"
                self.connection.execute(sql, [amount, account])

    def note(self):
        self.connection.execute("insert into notes values (%s, %s)", [self.number, self.notes])
        self.notes += 1
        self.expect([(self.notes,)], "select count(*) from notes where client = %s", self.number)

    def cancel(self):
        done = threading.Event()

        def keep_cancelling():
            while not done.wait(0.05):
                self.connection.cancel_safe()

        (canceller := threading.Thread(target=keep_cancelling)).start()
        try:
            with suppress(errors.QueryCanceled):
                self.connection.execute(self.draw.choice(ENDLESS))
                raise AssertionError("an endless query has ended")
        finally:
            done.set()
            canceller.join()

    def vanish(self):
        """In the middle of a transaction that would break the sum and the count."""
        self.connection.execute(f"begin; insert into notes values ({self.number}, -1)")
        self.connection.execute(f"insert into accounts values ({-self.number - 1}, 5)")
        self.connection.pgconn.send_query(self.draw.choice([*ENDLESS, "table facts"]).encode())
        with socket.socket(fileno=os.dup(self.connection.fileno())) as link:
            link.shutdown(socket.SHUT_RDWR)
        self.connection.close()
        self.connection = psycopg.connect(self.dsn, autocommit=True)

    def run(self, until):
        actions = {self.total: 30, self.transfer: 30, self.note: 25, self.report: 7}
        actions |= {self.improvise: 20, self.dawdle: 1, self.cancel: 4, self.vanish: 4}
        done = Counter()
        while time.monotonic() < until:
            time.sleep(self.draw.uniform(0, 2 * self.pause))
            [action] = self.draw.choices([*actions], [*actions.values()])
            action()
            done[action.__name__] += 1
        self.total()
        self.connection.close()
        return done


def soak(connections, seconds, pause):
    """What the clients did, and the server's usage in each second."""
    options = ["--max-connections", connections + 50, "--set", "log_min_error_statement=panic"]
    with served(*options) as (dsn, pid):
        with psycopg.connect(dsn) as connection:
            connection.execute(SET_UP)
        clients, usages = [Client(dsn, each, pause) for each in range(connections)], []
        until = time.monotonic() + seconds
        with ThreadPoolExecutor(connections) as pool:
            running = [pool.submit(each.run, until) for each in clients]
            while time.monotonic() < until:
                usages.append(usage(pid))
                time.sleep(1)
        return sum((each.result() for each in running), Counter()), usages


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.server.soak", description=__doc__)
    parser.add_argument("--connections", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument(
        "--pause", type=float, default=5, help="a client's mean time between actions"
    )
    given = parser.parse_args()
    done, usages = soak(given.connections, given.seconds, given.pause)
    print(", ".join(f"{name}: {count}" for name, count in done.most_common()))
    third, is_level = len(usages) // 3, True
    for name, (factor, amount) in GROWTH.items():
        peaks = [max(it[name] for it in usages[at * third : (at + 1) * third]) for at in range(3)]
        print(f"{name}, the peak of each third: {peaks}")
        is_level &= peaks[2] <= peaks[1] * factor + amount
    return int(not is_level)


if __name__ == "__main__":
    sys.exit(main())
