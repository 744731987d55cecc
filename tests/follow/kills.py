"""Kills a server again and again while it follows, keeps views, fires triggers and compacts.

    python -m tests.follow.kills SOURCE_DSN --kills 2000 --seed 1

The source takes random writes and DDL. Each of its transactions keeps the sum of two tables at zero
and adds one row to a keyless log, so a reader that sees half of one, or a lost or doubled one,
notices. The local writers are those of `tests.exec.transactions.crash`, with triggers on their
tables. Incremental views lie over both kinds of table. Every few kills all is verified.
"""

import argparse
import logging
import multiprocessing
import random
import secrets
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
from psycopg import errors
from psycopg.conninfo import make_conninfo

import howdah.follow.follower  # noqa: F401  Each server is forked with it loaded.
from howdah.exec.session import Engine
from howdah.exec.transactions import Store
from howdah.follow.subscribing import subscribe
from howdah.server import ServerOptions, serve
from howdah.server.following import following
from howdah.storage.check import check
from tests.exec.transactions import crash

VERIFIED_EVERY = 10
LONGEST_LIFE = 15
SCHEMA = """
create type mood as enum ('l0');
create table account (id int primary key, balance int, note text, mood mood);
alter table account alter note set storage external;
insert into account select i, 0, repeat(md5(i::text), 100), 'l0' from generate_series(1, 50) i;
create table entry (id int primary key, amount int) partition by hash (id);
create table entry0 partition of entry for values with (modulus 2, remainder 0);
create table entry1 partition of entry for values with (modulus 2, remainder 1);
create table log (kind int); alter table log replica identity full;
create table counter (id int primary key, logged int); insert into counter values (1, 0);
create table loose (id int primary key, n int);
create function note() returns trigger language plpgsql as $$ begin
    insert into log values (new.amount % 3); update counter set logged = logged + 1; return null;
end $$;
create trigger note after insert on entry for each row execute function note();
alter table entry enable always trigger note;
"""
INVARIANT = """
select (select sum(balance) from account) + (select coalesce(sum(amount), 0) from entry),
       (select count(*) from log) - (select logged from counter),
       (select logged from counter)
"""
TRIGGERS = """
create table journal (transfer bigint, amount int);
create function journalize() returns trigger language plpgsql as $$ begin
    insert into journal values (new.id, new.amount); return null;
end $$;
create trigger journalize after insert on transfers for each row execute function journalize();
create table stock (n bigint); insert into stock values (0);
create function take_stock() returns trigger language plpgsql as $$ begin
    update stock set n = n + (select count(*) from moved) * tg_argv[0]::int; return null;
end $$;
create trigger added after insert on loads referencing new table as moved
    execute function take_stock(1);
create trigger removed after delete on loads referencing old table as moved
    execute function take_stock('-1');
"""
TRIGGERED = """
select (select (count(*), sum(id * amount)) from transfers)
       is not distinct from (select (count(*), sum(transfer * amount)) from journal),
       (select count(*) from loads) = (select n from stock)
"""
VIEWS = {
    "by_mood": "select mood, count(*), sum(balance), min(balance) from account group by 1",
    "by_amount": "select amount % 5 a, count(*), max(id) from entry group by 1",
    "by_batch": "select batch, count(*), sum(n) from loads group by 1",
    "journalized": "select amount % 3 a, count(*), avg(amount) from journal group by 1",
    "both_sides": "select a.id, a.balance, c.logged from accounts a left join counter c using (id)",
}


@dataclass
class Known(crash.Acknowledged):
    logged: int = 0
    """The most transactions of the source that a reader has seen."""
    done: Counter = field(default_factory=Counter)


def write(random, serial):
    amount, some = (
        random.randint(1, 99),
        f"(select min(id) from account where id >= {random.randint(1, 50)})",
    )
    more = random.choice(
        [
            f"update account set id = id + 100 where id = {some}",
            f"update account set note = repeat(md5('{serial}'), 100) where id = {some}",
            "update account set mood = enum_last(mood) where id = (select max(id) from account)",
            f"update entry set id = -id where id = {serial - random.randint(0, 9)}",
            "update log set kind = kind + 1 where ctid = (select max(ctid) from log)",
            f"insert into loose select {serial} * 100 + i, i from generate_series(1, 50) i",
            f"delete from loose where id % 7 = {serial % 7}",
            "savepoint s; delete from account; rollback to s",
        ]
    )
    return f"""begin; update account set balance = balance - {amount} where id = {some};
        insert into entry (id, amount) values ({serial}, {amount}); {more}; commit"""


def change_schema(random, serial):
    table, column = random.choice(["account", "loose", "entry"]), f"c{random.randint(0, 2)}"
    return random.choice(
        [
            f"alter table {table} add {column} int default {serial}",
            f"alter table {table} add {column} float8 default random()",
            f"alter table {table} drop {column}",
            f"alter table {table} rename {column} to c{random.randint(0, 2)}",
            f"alter table {table} alter {column} type numeric using {column} + 1",
            f"alter type mood add value 'l{serial}'",
            f"alter table loose replica identity {random.choice(['full', 'default'])}",
            f"create index on {table} ({column})",
            "truncate loose",
            "vacuum full account",
            f"create table x{column} (id int primary key); insert into x{column} values (1)",
            f"alter table x{column} rename to xc{random.randint(0, 2)}",
            f"drop table x{column}",
            f"create or replace view v{column} as select id, {serial} n from {table}",
            f"grant select on {table} to public",
            f"create policy {column} on {table} using (id > 0)",
            f"drop policy {column} on {table}",
            """alter table entry detach partition entry1;
                alter table entry attach partition entry1
                    for values with (modulus 2, remainder 1)""",
        ]
    )


def keep_writing(dsn, random, stopping, done):
    with psycopg.connect(dsn, autocommit=True) as source:
        serial = 0
        while not stopping.wait(0.03):
            serial += 1
            if random.random() < 0.015:
                with suppress(psycopg.ProgrammingError):
                    source.execute(change_schema(random, serial))
                    done["schema changes"] += 1
            else:
                source.execute(write(random, serial))
                done["transactions"] += 1


def _serve(folder, source, pipe):
    logging.basicConfig(filename=folder / "log", level="WARNING")
    engine = Engine(Store.open(folder / "data"))
    with following(engine):
        if not engine.connect().query("select from pg_subscription"):
            subscribe(engine, source, (), lambda _: None)
        serve(engine, ServerOptions(port=0, trust=True), pipe.send)


@contextmanager
def served(folder, source):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in sys.modules if name.startswith("howdah.")])
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(folder, source, theirs))
    process.start()
    theirs.close()
    try:
        yield process, f"postgresql://postgres@127.0.0.1:{ours.recv()}/postgres"
    finally:
        process.kill()
        process.join()


def watch(copy, chance, known):
    with suppress(errors.UndefinedTable, errors.ObjectNotInPrerequisiteState):
        *differences, logged = copy.execute(INVARIANT).fetchone()
        assert differences == [0, 0], f"a state that the source never had: {differences}"
        assert logged >= known.logged, "a state that was seen has been lost"
        known.logged = logged
        known.done["reads"] += 1
    time.sleep(0.05)


def compare_view(copy, name):
    copy.execute("set howdah.disabled_rules = answer_from_views")
    with copy.transaction():
        copy.execute("set transaction isolation level repeatable read")
        kept, due = (Counter(copy.execute(each)) for each in (f"table {name}", VIEWS[name]))
    assert kept == due, (name, kept - due, due - kept)


def audit_views(copy, chance, known):
    compare_view(copy, chance.choice(list(VIEWS)))
    known.done["views compared"] += 1
    time.sleep(0.1)


def compact(copy, chance, known):
    copy.execute(f"vacuum {chance.choice(['account', 'entry0', 'log', 'journal', *VIEWS])}")
    crash.reorganize(copy, chance, known)
    known.done["compactions"] += 2
    time.sleep(0.2)


def load(copy, chance, known):
    crash.load(copy, chance, known)
    time.sleep(0.1)


def verify(copy, known):
    crash.verify(copy, known)
    assert copy.execute(TRIGGERED).fetchone() == (True, True)
    for name in VIEWS:
        compare_view(copy, name)
    copy.execute("alter subscription follow verify")
    known.done["verifications"] += 1


def cut_connections(source, known):
    known.done["cut connections"] += source.execute(
        "select pg_terminate_backend(pid) from pg_stat_activity"
        " where datname = current_database() and application_name = 'howdah'"
    ).rowcount


@contextmanager
def working(process, dsn, jobs, chance, known):
    """It ends with the kill."""
    is_killed = threading.Event()

    def repeat(job, chance):
        try:
            with psycopg.connect(dsn, autocommit=True) as connection:
                while True:
                    job(connection, chance, known)
        except psycopg.OperationalError as error:
            if error.sqlstate or not is_killed.is_set():
                raise

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job, random.Random(chance.random())) for job in jobs]
        try:
            yield
        finally:
            is_killed.set()
            process.kill()
            process.join()
    for each in running:
        each.result()
    known.done["kills"] += 1


def live(source, chance, known):
    """A life is measured in work, so that a slow machine has as much to lose as a fast one."""
    transfers = len(known.transfers) + chance.randrange(12)
    # Some last until the follower has committed, which may take a whole schema change.
    logged = known.logged + chance.choice([0, 0, 1])
    deadline = time.monotonic() + LONGEST_LIFE
    while time.monotonic() < deadline and (
        len(known.transfers) < transfers or known.logged < logged
    ):
        time.sleep(0.01)
    if chance.random() < 0.2:
        cut_connections(source, known)
    time.sleep(chance.uniform(0, 0.4))


def kill_all_along(dsn, source, folder, kills, chance, known):
    early = min(2, kills)
    for _ in range(early):  # These meet the first copy.
        with served(folder, dsn) as server, working(*server, [watch], chance, known):
            time.sleep(chance.random())
    with served(folder, dsn) as (_, own), psycopg.connect(own, autocommit=True) as copy:
        copy.execute("alter subscription follow verify")
        copy.execute(crash.SCHEMA + TRIGGERS)
        for name, query in VIEWS.items():
            copy.execute(f"create incremental materialized view {name} as {query}")
    jobs = [crash.transfer, crash.transfer, load, compact, watch, audit_views]
    for kill in range(early + 1, kills + 1):
        with served(folder, dsn) as server, working(*server, jobs, chance, known):
            live(source, chance, known)
        if kill % VERIFIED_EVERY == 0 or kill == kills:
            assert check(folder / "data") == []
            with served(folder, dsn) as (_, own), psycopg.connect(own, autocommit=True) as copy:
                verify(copy, known)
            log = (folder / "log").read_text()
            assert "Traceback" not in log
            # Of two dropped columns, the stream does not say which went first.
            assert log.count("copied again") == log.count("cannot be told"), "the stream fell short"
        if kill % 100 == 0:
            print(f"{kill} kills so far", flush=True)


def play(dsn, folder, kills, seed):
    stopping, known = threading.Event(), Known()
    with psycopg.connect(dsn, autocommit=True) as source, ThreadPoolExecutor(1) as pool:
        source.execute(SCHEMA)
        writer = pool.submit(keep_writing, dsn, random.Random(seed), stopping, known.done)
        try:
            kill_all_along(dsn, source, folder, kills, random.Random(seed), known)
        finally:
            stopping.set()
        writer.result()
    known.done.update(
        {"transfers": len(known.transfers), "loads": len(known.batches | known.deleted_batches)}
    )
    print(", ".join(f"{count} {what}" for what, count in sorted(known.done.items())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a superuser's DSN of a PostgreSQL with wal_level=logical")
    parser.add_argument("--kills", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options, name = parser.parse_args(), f"kills_{secrets.token_hex(4)}"
    with (
        psycopg.connect(options.source, autocommit=True) as admin,
        tempfile.TemporaryDirectory() as folder,
    ):
        admin.execute(f"create database {name}")
        try:
            play(
                make_conninfo(options.source, dbname=name),
                Path(folder),
                options.kills,
                options.seed,
            )
        except BaseException:
            print(Path(folder, "log").read_text()[-4000:], file=sys.stderr)
            raise
        finally:
            time.sleep(1)  # A database cannot be dropped until its slot is idle.
            admin.execute(f"drop database {name} with (force)")


if __name__ == "__main__":
    main()
