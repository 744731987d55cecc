"""Random views under random writes, and random queries with the rule on and off.

python -m tests.exec.commands.views.generated [--seeds N] [--queries N] [--kills N]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from howdah.exec.commands.views import running
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.planner.optimizer import rule_summaries
from howdah.values.errors import SqlError

SCHEMA = """
create table a (id int primary key, k int, s text, n numeric, p numeric(6,2), f float8,
    at timestamptz, j jsonb);
create table b (id int primary key, k int, s text, n numeric)
"""
PARTITIONED = f"""
{SCHEMA.replace("jsonb)", "jsonb) partition by range (id)")};
create table a1 partition of a for values from (0) to (12); create table a2 partition of a default
"""
VALUES = {
    "k": ["null", "0", "1", "2", "3", "4"],
    "s": ["null", "'x'", "'y'", "'z'", "''"],
    "n": ["null", "1.5", "-2", "0.125", "7.00", "3", "4", "'NaN'", "'Infinity'"],
    "p": ["null", "1.25", "2", "-3.5", "10"],
    "f": ["null", "0.5", "2", "-8", "1024"],
    "at": [f"'2024-{m}-{d} {h}:30+00'" for m in (3, 11) for d in (1, 3, 10) for h in (0, 4, 23)],
    "j": ["null", "'{\"v\": 1}'", "'[1.0]'", "'[1.00]'"],
}
COLUMNS = {"a": ["k", "s", "n", "p", "f", "at", "j"], "b": ["k", "s", "n"]}
SOURCES = [
    "a",
    "a join b on a.k = b.k",
    "a join b on a.k = b.id and a.s <> b.s",
    "a left join b on a.k = b.k and b.s = 'x'",
    "b right join a on a.s = b.s",
    "a full join b on a.k = b.id",
    "a join a c on c.id = a.k",
    "a, lateral (select b.s from b where b.k = a.k order by b.id limit 1) l",
    "a, generate_series(1, a.k) g",
    "a join (select k, count(*) c from b group by k) t on t.c = a.k",
]
FILTERS = [
    "true",
    "true",
    "a.p > 0",
    "exists (select from b where b.k = a.k)",
    "not exists (select from b where b.s = a.s and b.id > a.id)",
    "a.k in (select k from b where s = 'x')",
    "a.k not in (select k from b where s = 'y')",
    "a.k < (select count(*) from b where b.s = a.s)",
    "a.k <= (select min(k) from b)",
    "10 / (a.id - 7) <> 0",
]
KEYS = ["a.k", "a.s", "a.p", "a.n", "date_trunc('day', a.at)", "a.j ->> 'v'", "a.k % 2"]
EXACT = [
    "count(*)",
    "count(a.n)",
    "sum(a.k)",
    "sum(a.n)",
    "avg(a.n)",
    "sum(a.p)",
    "avg(a.p)",
    "avg(a.k)",
    "min(a.s)",
    "max(a.p)",
    "max(a.f)",
    "bool_or(a.k > 2)",
    "sum(a.n) filter (where a.s = 'x')",
]
OTHERS = ["count(distinct a.s)", "sum(a.f)", "string_agg(a.s, ',' order by a.s)"]
SHAPES = [
    "select a.k, a.s, a.n, a.j from {rows}",
    "select a.n, a.j::json from {rows}",
    "select distinct {keys} from {rows}",
    "select {calls} from {rows}",
    "select {keys}, {calls} from {rows} group by {keys}",
    "select {keys}, {calls} from {rows} group by {keys}",
    "select {keys}, {calls} from {rows} group by {keys} having count(*) > 1",
    "select {keys}, {calls}, {other} from {rows} group by {keys}",
    "select {keys}, {calls} from {rows} group by rollup ({keys})",
    "select a.s, a.k, {calls} from {rows} group by a.s, cube (a.k)",
    "select a.id, rank() over (partition by a.s order by a.k), sum(a.n) over () from {rows}",
    "select distinct on (a.s) a.s, a.id from {rows} order by a.s, a.id desc",
    "select a.k, a.s from {rows} union select k, s from b",
    "select a.k, a.n from {rows} union all select k, n from b",
    "select a.k from {rows} except all select k from b",
    "select a.id from {rows} order by a.id limit 3",
    "with w as (select a.k, count(*) c from {rows} group by 1) select w.k from w, w x (c, k)",
]


def random_view(rng):
    return rng.choice(SHAPES).format(
        rows=f"{rng.choice(SOURCES)} where {rng.choice(FILTERS)}",
        keys=", ".join(rng.sample(KEYS, rng.randint(1, 2))),
        calls=", ".join(rng.sample(EXACT, 3)),
        other=rng.choice(OTHERS),
    )


def random_insert(rng, table, ids):
    rows = (", ".join([str(id), *(rng.choice(VALUES[it]) for it in COLUMNS[table])]) for id in ids)
    return f"insert into {table} values ({'), ('.join(rows)}) on conflict do nothing"


def random_write(rng, ids):
    """It touches only the rows with these ids."""
    table = rng.choice("aab")
    some = rng.sample(ids, rng.randint(1, len(ids) // 3))
    where = f"where id in ({', '.join(map(str, some))})"
    column = rng.choice(COLUMNS[table])
    update = f"update {table} set {column} = {rng.choice(VALUES[column])} {where}"
    insert = random_insert(rng, table, some)
    return rng.choice([insert, insert, update, f"delete from {table} {where}"])


def outcome(session, query):
    try:
        return Counter(session.query(query))
    except SqlError as error:
        if not error.state.startswith("22"):
            raise
        return error.state


def without_rule(session, query):
    session.sql("set howdah.disabled_rules = answer_from_views")
    try:
        return outcome(session, query)
    finally:
        session.sql("reset howdah.disabled_rules")


def create_view(session, name, query):
    width = len(session.sql(f"select * from ({query}) q limit 0")[0].columns)
    names = ", ".join(f"c{at}" for at in range(width))
    session.sql(f"create incremental materialized view {name} ({names}) as {query}")


def check_views(connect, seed, view_count=3, steps=8):
    """Two transactions write at once. Each view equals its query for them and for a reader."""
    rng = random.Random(seed)
    reader, *writers = (connect() for _ in range(3))
    reader.sql(PARTITIONED if seed % 3 == 2 else SCHEMA)
    for table in "ab":
        reader.sql(random_insert(rng, table, range(8, 20)))
    views = {f"v{at}": random_view(rng) for at in range(view_count)}
    views["above"] = "select count(*), count(c0) from v0"
    for name, query in views.items():
        create_view(reader, name, query)

    def compare(session):
        for name, query in views.items():
            session.sql("savepoint s")
            found = outcome(session, f"select * from {name}")
            session.sql("rollback to s; set local howdah.disabled_rules = answer_from_views")
            expected = outcome(session, query)
            session.sql("rollback to s")
            # Whether a failing condition is met at all depends on the order of the joins.
            may_differ = "10 /" in query and isinstance(found, str) != isinstance(expected, str)
            assert found == expected or may_differ, (seed, query, found, expected)

    for _ in range(steps):
        for at, writer in enumerate(writers):
            writer.sql(f"begin isolation level {rng.choice(['read committed', 'repeatable read'])}")
            for _ in range(rng.randint(1, 3)):
                writer.sql(random_write(rng, range(at, 24, 2)))
        first, second = rng.sample(writers, 2)
        first.sql("commit")
        compare(second)
        second.sql(rng.choice(["commit", "commit", "rollback"]))
        reader.sql("begin")
        compare(reader)
        reader.sql("commit")
    reader.sql("drop table a, b cascade")
    for each in (reader, *writers):
        each.close()


def write_forever(data, seed):
    rng = random.Random(seed)
    session = Engine(Store.open(data)).connect()
    while True:
        session.sql(f"{random_write(rng, range(24))}; {random_write(rng, range(24))}")
        print(flush=True)


def check_kills(data, count):
    """The views equal their queries after a writer is killed, wherever it was."""
    rng = random.Random(count)
    views = {f"v{at}": random_view(rng).replace(FILTERS[-1], "true") for at in range(6)}
    with Store.open(data) as store, Engine(store).connect() as session:
        session.sql(SCHEMA)
        for name, query in views.items():
            create_view(session, name, query)
    for seed in range(count):
        command = [sys.executable, "-m", __spec__.name, "--write", data, "--seeds", str(seed)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            assert all(writer.stdout.readline() for _ in range(5))
            time.sleep(rng.random() / 5)
            writer.kill()
        with Store.open(data) as store, Engine(store).connect() as session:
            for name, query in views.items():
                assert outcome(session, f"table {name}") == without_rule(session, query), query


ANSWERING = [
    f"select a.k, a.s, date_trunc('day', a.at), {', '.join(EXACT)} from a group by 1, 2, 3",
    "select a.k, a.n, count(distinct a.s), sum(a.f) from a where a.p > 0 group by 1, 2",
    f"select b.s, a.p, {', '.join(EXACT[:6])} from a join b on a.k = b.id group by 1, 2",
    "select count(*), sum(a.p) from a where a.k > 100",
    f"select a.k, a.p, b.s, {', '.join(EXACT[:6])} from {SOURCES[3]} group by 1, 2, 3",
]
ASKED_SOURCES = [
    *["a", "a", "a", "a join b on b.id = a.k", "b join a on a.s = b.s", SOURCES[3]],
    *["b right join a on b.s = 'x' and b.k = a.k", "a left join b on a.k = b.k"],
    *[f"{SOURCES[3]} left join b c on c.s = b.s", f"{SOURCES[3]} join b c on c.s = b.s"],
]
ASKED_FILTERS = [
    *["true", "a.p > 0", "0 < a.p", "a.k > 100", "a.k in (1, 2)", "a.s <> 'x'", "a.s is null"],
    *["a.at >= '2024-03-10'", "a.at < '2024-11-03'", "a.at <= '2024-11-03'", "a.n = 7"],
    "a.at >= '2024-03-03 04:00'",
]
ASKED_KEYS = [
    *["a.k", "a.s", "a.k", "a.s", "a.n", "a.p", "a.k % 2", "upper(a.s)", "a.n::text", "a.at::date"],
    *(f"date_trunc('{it}', a.at)" for it in ("hour", "day", "week", "month", "year")),
    "extract(dow from a.at)",
]
ASKED_CALLS = [
    *EXACT,
    *OTHERS,
    *["count(a.s)", "sum(1)", "sum(a.k * 0.5)", "count(*) filter (where a.k = 1)", "max(a.k)"],
    *["sum(case when a.s = 'x' then a.p end)", "sum(distinct a.k)", "avg(distinct a.k)"],
]


def random_query(rng):
    keys = rng.sample(ASKED_KEYS, rng.randint(0, 2))
    grouping = rng.choice(["{}", "{}", "rollup ({})"]).format(", ".join(keys)) if keys else "()"
    columns = ", ".join([*keys, *rng.sample(ASKED_CALLS, rng.randint(1, 2))])
    where = " and ".join(rng.sample(ASKED_FILTERS, rng.randint(1, 2)))
    return f"select {columns} from {rng.choice(ASKED_SOURCES)} where {where} group by {grouping}"


def times_answered():
    return next(each.fired for each in rule_summaries() if each.name == "answer_from_views")


def check_answers(session, seed, count):
    """Returns how many of the queries a view answered."""
    rng = random.Random(seed)
    session.sql(f"set timezone = 'America/New_York'; {PARTITIONED if seed % 2 else SCHEMA}")
    for at, query in enumerate(ANSWERING):
        create_view(session, f"v{at}", query)
    session.sql(random_insert(rng, "a", range(150)))
    session.sql(random_insert(rng, "b", range(6)))
    before = times_answered()
    for at in range(count):
        if at % 50 == 49:
            session.sql(random_write(rng, range(0, 150, 10)))
            session.sql(f"set timezone = '{rng.choice(['America/New_York'] * 4 + ['UTC'])}'")
        query = random_query(rng)
        assert outcome(session, query) == without_rule(session, query), (seed, query)
    session.sql("drop table a, b cascade")
    return times_answered() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--queries", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_forever(options.write, options.seeds)
    with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder) / "data") as store:
        check_kills(Path(folder) / "killed", options.kills)
        print(f"views equal their queries after {options.kills} kills")
        engine = Engine(store)
        for seed in range(options.seeds):
            if seed == options.seeds // 2:  # From here on, even small tables are looked up.
                running.LOOKUP_FROM_ROWS, running.LOOKUP_SHARE = 0, 1
            check_views(engine.connect, seed)
        print(f"{4 * options.seeds} views equal their queries")
        used = sum(check_answers(engine.connect(), it, options.queries // 2) for it in (0, 1))
        print(f"{options.queries} queries answer the same, {used} of them from a view")


if __name__ == "__main__":
    main()
