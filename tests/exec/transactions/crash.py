"""Kill a busy server again and again, and check after each restart that nothing is lost or torn.

    python -m tests.exec.transactions.crash --kills 500 --seed 1

Four writers move money, load batches, swap a table by DDL and compact. Two readers add it all up.
"""

import argparse
import itertools
import multiprocessing
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.server import ServerOptions, serve
from howdah.storage.check import check

ACCOUNTS, OPENING = 20, 1000
SCHEMA = f"""
    create table accounts (id int primary key, balance bigint not null);
    insert into accounts select n, {OPENING} from generate_series(1, {ACCOUNTS}) n;
    create table transfers (id bigint primary key, serial serial unique,
        source int references accounts, target int references accounts, amount int);
    create table loads (batch bigint, size int, n int, primary key (batch, n));
    create table report as select 0::bigint as edition from generate_series(1, 10);
"""
TOTAL = "select sum(balance) from accounts"
UNEXPLAINED_BALANCES = f"""
    select count(*) from accounts a where balance <> {OPENING}
        + coalesce((select sum(amount) from transfers where target = a.id), 0)
        - coalesce((select sum(amount) from transfers where source = a.id), 0)
"""
TORN_BATCHES = "select batch from loads group by batch, size having count(*) <> size"


@dataclass
class Acknowledged:
    """What the server has said is committed, and what has been rolled back."""

    transfers: set = field(default_factory=set)
    undone: set = field(default_factory=set)
    batches: set = field(default_factory=set)
    deleted_batches: set = field(default_factory=set)
    edition: int = 0
    reads: int = 0
    numbers: itertools.count = field(default_factory=lambda: itertools.count(1))


def transfer(connection, chance, known):
    number, amount = next(known.numbers), chance.randrange(1, 50)
    source, target = chance.sample(range(1, ACCOUNTS + 1), 2)
    move = "update accounts set balance = balance + %s where id = %s"
    record = "insert into transfers (id, source, target, amount) values (%s, %s, %s, %s)"
    commits = chance.random() < 0.9
    connection.execute("begin")
    try:
        connection.execute(move, [-amount, source])
        connection.execute(record, [number, source, target, amount])
        connection.execute(move, [amount, target])
    except psycopg.errors.DeadlockDetected:
        commits = False
    connection.execute("commit" if commits else "rollback")
    (known.transfers if commits else known.undone).add(number)


def load(connection, chance, known):
    number, size = next(known.numbers), chance.choice([1, 300, 9000])
    with connection.cursor().copy("copy loads from stdin") as copy:
        copy.write("".join(f"{number}\t{size}\t{n}\n" for n in range(size)))
    known.batches.add(number)
    if len(known.batches) > 12:
        known.batches.remove(doomed := chance.choice(sorted(known.batches)))
        connection.execute("delete from loads where batch = %s", [doomed])
        known.deleted_batches.add(doomed)


def reorganize(connection, chance, known):
    number, size = next(known.numbers), chance.choice([10, 5000])
    connection.execute(f"vacuum {chance.choice(['accounts', 'transfers', 'loads'])}")
    connection.execute(f"""
        create temp table scratch as select from generate_series(1, {size});
        create table next as select {number}::bigint as edition from scratch;
        drop table report, scratch;
        alter table next rename to report
    """)
    known.edition = number


def audit(connection, chance, known):
    assert connection.execute(TOTAL).fetchone() == (ACCOUNTS * OPENING,)
    if chance.random() < 0.2:
        assert connection.execute(TORN_BATCHES).fetchall() == []
        assert connection.execute(UNEXPLAINED_BALANCES).fetchone() == (0,)
    known.reads += 1


def verify(connection, known):
    def column(sql):
        return [value for (value,) in connection.execute(sql)]

    assert column(TOTAL) == [ACCOUNTS * OPENING]
    assert column(UNEXPLAINED_BALANCES) == [0]
    transfers = set(column("select id from transfers"))
    assert known.transfers <= transfers and not known.undone & transfers
    assert column(TORN_BATCHES) == []
    batches = set(column("select distinct batch from loads"))
    assert known.batches <= batches and not known.deleted_batches & batches
    for table in ("transfers", "loads"):  # The key files that the kill left must miss no row.
        assert not connection.execute(
            f"insert into {table} table {table} on conflict do nothing"
        ).rowcount
    (edition,) = column("select distinct edition from report")
    assert edition >= known.edition
    assert column("select relname from pg_class where relname in ('next', 'scratch')") == []
    # A commit that was made but not acknowledged has now been seen, and so must stay as well.
    known.transfers, known.batches, known.edition = transfers, batches, edition


def _serve(path, pipe):
    serve(Engine(Store.open(path)), ServerOptions(port=0, trust=True), pipe.send)


@contextmanager
def served(path):
    """A server in a process of its own. It is forked with its modules loaded, to start at once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in sys.modules if name.startswith("howdah.")])
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(path, theirs))
    process.start()
    theirs.close()
    try:
        yield process, f"postgresql://postgres@127.0.0.1:{ours.recv()}/postgres"
    finally:
        process.kill()
        process.join()


def work_until_killed(process, dsn, chance, known, longest):
    is_killed = threading.Event()

    def repeat(job, chance):
        try:
            with psycopg.connect(dsn, autocommit=True) as connection:
                while True:
                    job(connection, chance, known)
        except psycopg.OperationalError as error:
            if error.sqlstate or not is_killed.is_set():
                raise

    jobs = [transfer, transfer, load, reorganize, audit, audit]
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job, random.Random(chance.random())) for job in jobs]
        time.sleep(chance.uniform(0.1, 1) * longest)
        is_killed.set()
        process.kill()
        process.join()
    for each in running:
        each.result()


def run(path, kills, seed, longest=1.0):
    """`longest` is the most seconds that the server works before a kill."""
    chance, known = random.Random(seed), Acknowledged()
    for round in range(kills + 1):
        with served(path) as (process, dsn):
            with psycopg.connect(dsn, autocommit=True) as connection:
                if not round:
                    connection.execute(SCHEMA)
                    # However slow the machine, the first kill has some commits to lose.
                    for job in (transfer, load, reorganize):
                        job(connection, chance, known)
                verify(connection, known)
            if round < kills:
                work_until_killed(process, dsn, chance, known, longest)
        assert check(path) == []
        if round and round % 25 == 0:
            print(f"{round} kills so far", flush=True)
    return known


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        known = run(Path(folder), options.kills, options.seed)
    loads = len(known.batches) + len(known.deleted_batches)
    print(
        f"{options.kills} kills: {len(known.transfers)} transfers and {loads} loads are whole, "
        f"and {known.reads} totals were right"
    )


if __name__ == "__main__":
    main()
