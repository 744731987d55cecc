"""Kills `howdah follow` again and again, while its source takes random writes and DDL.

    python -m tests.follow.kills SOURCE_DSN --kills 300

Every transaction keeps the sum of two tables at zero and adds one row to a keyless log, so a reader
that sees half of one, or a lost or doubled one, notices. Every few kills all tables are verified.
"""

import argparse
import random
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from psycopg import errors
from psycopg.conninfo import make_conninfo

HOWDAH = str(Path(sys.executable).with_name("howdah"))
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
"""
INVARIANT = """
select (select sum(balance) from account) + (select coalesce(sum(amount), 0) from entry),
       (select count(*) from log) - (select logged from counter)
"""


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
        insert into entry (id, amount) values ({serial}, {amount}); {more};
        insert into log values ({amount % 3}); update counter set logged = logged + 1; commit"""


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
        ]
    )


def keep_writing(dsn, random, stopping, done):
    with psycopg.connect(dsn, autocommit=True) as source:
        serial = 0
        while not stopping.wait(0.02):
            serial += 1
            if random.random() < 0.02:
                with suppress(psycopg.ProgrammingError):
                    source.execute(change_schema(random, serial))
                    done["schema changes"] += 1
            else:
                source.execute(write(random, serial))
                done["transactions"] += 1


@contextmanager
def following(dsn, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [HOWDAH, "follow", dsn, "--data", f"{folder}/data", "--port", str(port), "--trust"]
    with open(f"{folder}/log", "a") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        while True:
            assert server.poll() is None, "the server has ended"
            with suppress(psycopg.OperationalError):
                copy = psycopg.connect(
                    host="127.0.0.1", port=port, user="postgres", autocommit=True
                )
                break
            time.sleep(0.05)
        with copy:
            yield copy
    finally:
        server.send_signal(signal.SIGKILL)
        server.wait()


def watch(copy, seconds, done):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(errors.UndefinedTable, errors.ObjectNotInPrerequisiteState):
            found = copy.execute(INVARIANT).fetchone()
            assert found == (0, 0), f"a state that the source never had: {found}"
            done["reads"] += 1
        time.sleep(0.03)


def play(dsn, folder, kills, seed):
    chance, stopping, done = random.Random(seed), threading.Event(), Counter()
    arguments = dsn, random.Random(seed), stopping, done
    writer = threading.Thread(target=keep_writing, args=arguments, daemon=True)
    with psycopg.connect(dsn, autocommit=True) as source:
        source.execute(SCHEMA)
        writer.start()
        for kill in range(1, kills + 1):
            with following(dsn, folder) as copy:
                watch(copy, chance.uniform(0, 1.5), done)
                if kill % 5 == 0 or kill == kills:
                    copy.execute("alter subscription follow verify")
                    done["verifications"] += 1
                if chance.random() < 0.2:
                    done["cut connections"] += source.execute(
                        "select pg_terminate_backend(pid) from pg_stat_activity"
                        " where datname = current_database() and application_name = 'howdah'"
                    ).rowcount
                    watch(copy, chance.uniform(0, 1), done)
            done["kills"] += 1
            assert writer.is_alive()
        stopping.set()
        writer.join()
    log = Path(folder, "log").read_text()
    assert "copied again" not in log and "Traceback" not in log, "the stream alone was not enough"
    print(", ".join(f"{count} {what}" for what, count in sorted(done.items())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a superuser's DSN of a PostgreSQL with wal_level=logical")
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options, name = parser.parse_args(), f"kills_{secrets.token_hex(4)}"
    with (
        psycopg.connect(options.source, autocommit=True) as admin,
        tempfile.TemporaryDirectory() as folder,
    ):
        admin.execute(f"create database {name}")
        try:
            play(make_conninfo(options.source, dbname=name), folder, options.kills, options.seed)
        except BaseException:
            print(Path(folder, "log").read_text()[-4000:], file=sys.stderr)
            raise
        finally:
            time.sleep(1)  # A database cannot be dropped until its slot is idle.
            admin.execute(f"drop database {name} with (force)")


if __name__ == "__main__":
    main()
