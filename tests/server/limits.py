"""Goes past each stated limit, and then grows inputs tenfold within them, under a cap on memory.

A refusal must have its SQLSTATE, take little of the server's time, and leave the server answering.
Ten times the input may take about ten times as long.
"""

import argparse
import os
import resource
import socket
import struct
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tests.server.client import fields, split, startup
from tests.server.process import served, usage

SESSIONS, MEMORY_MB, ALLOWANCE_MB = 10, 1024, 300
MOST_MAPPED = 8 << 30
QUICK_SECONDS, MOST_GROWTH, NOISE_SECONDS = 3, 20, 0.05
SET_UP = """
    create table t as select g as n, 'k' || g as s from generate_series(1, 1000) g;
    create function endless(n int) returns int language plpgsql
        as 'begin perform 1; return endless(n + 1); end'
"""


def listed(item, count, gap=", "):
    return gap.join(item.format(each) for each in range(count))


def statement(sql):
    def send(dsn):
        with psycopg.connect(dsn, autocommit=True) as connection:
            try:
                connection.execute(sql() if callable(sql) else sql)
            except psycopg.Error as error:
                return error.sqlstate
        return "no error"

    return send


@contextmanager
def raw_connection(dsn):
    place = conninfo_to_dict(dsn)
    with socket.create_connection((place["host"], place["port"]), timeout=30) as link:
        yield link


def sent(data):
    def send(dsn):
        with raw_connection(dsn) as link:
            link.sendall(data)
            replies = split(link.makefile("rb").read())
            return next((fields(body)["C"] for kind, body in replies if kind == "E"), "no error")

    return send


def one_session_too_many(dsn):
    with ExitStack() as stack:
        for _ in range(SESSIONS):
            stack.enter_context(psycopg.connect(dsn))
        return sent(LOGIN)(dsn)


LOGIN = startup(user="postgres")
REFUSALS = {
    "sessions": ("53300", one_session_too_many),
    "time to log in": ("57014", sent(b"")),
    "bytes before the login": ("08P01", sent(struct.pack("!i", 10_005))),
    "a message": ("08P01", sent(LOGIN + b"Q" + struct.pack("!i", 2**30 + 5))),
    "a statement": ("54000", statement(lambda: "select 1" + " " * 2**25)),
    "nested expressions": ("54001", statement("select " + "(" * 100_000 + "1" + ")" * 100_000)),
    "nested queries": ("54001", statement("select * from (" * 10_000 + "table t" + ") x" * 10_000)),
    "nested JSON": ("54001", statement("select (repeat('[', 99999) || repeat(']', 99999))::jsonb")),
    "calls of functions": ("54001", statement("select endless(1)")),
    "columns": ("54011", statement(f"create table wide ({listed('c{} int', 1601)})")),
    "a select list": ("54011", statement(f"select {listed('{}', 1665)}")),
    "arguments": ("54023", statement(f"select concat({listed('{}', 101)})")),
    "a CUBE": ("54011", statement(f"select 1 from t group by cube ({listed('n + {}', 13)})")),
    "a regular expression": ("2201B", statement("select 'a' ~ repeat('a', 100001)")),
    "a value": ("54000", statement("select repeat(s, 1000000000) from t")),
    "memory": ("53200", statement("select string_agg(repeat(s, 200000), '') from t")),
}

GROWTH = {
    "an IN list": (1000, lambda n: f"select count(*) from t where n in ({listed('{}', n)})"),
    "ORs": (100, lambda n: f"select count(*) from t where {listed('n * 2 = {}', n, ' or ')}"),
    "pairs in an IN list": (
        50,
        lambda n: f"select count(*) from t where (n, s) in ({listed('({0}, {0}::text)', n)})",
    ),
    "CASE arms": (100, lambda n: f"select case n {listed('when {0} then {0}', n, ' ')} end from t"),
    "a select list": (150, lambda n: f"select {listed('n + {}', n)} from t"),
    "aggregates": (50, lambda n: f"select {listed('sum(n) filter (where n > {})', n)} from t"),
    "windows": (10, lambda n: f"select {listed('lag(n, {}) over (order by n)', n)} from t"),
    "subqueries": (10, lambda n: f"select {listed('(select max(s) from t where n > {})', n)}"),
    "UNION branches": (30, lambda n: listed("select n + {} from t", n, " union all ")),
    "CTEs": (
        20,
        lambda n: (
            "with c0 as (table t)"
            + "".join(f", c{at + 1} as (table c{at} union all select 0, '')" for at in range(n))
            + f" select count(*) from c{n}"
        ),
    ),
    "joins": (
        6,
        lambda n: "select count(*) from t " + listed("left join t t{0} on t{0}.n = t.n", n, " "),
    ),
    "VALUES rows": (1000, lambda n: f"select count(*) from (values {listed('({})', n)}) v"),
    "statements": (100, lambda n: listed("select {}", n, "; ")),
    "a literal": (10**6, lambda n: f"select length('{'x' * n}')"),
    "a JSON document": (10**4, lambda n: f"select jsonb_array_length('[{listed('{}', n)}]')"),
    "levels of JSON": (
        500,
        lambda n: (
            "select length(json_strip_nulls(j)::text), to_tsvector(j)"
            f" from json(repeat('[', {n}) || '[null, \"a\"]' || repeat(']', {n})) j"
        ),
    ),
    "a set from one document": (
        5000,
        lambda n: (
            "select count(e) from (select json_each(j) as e from"
            f" (select json_object_agg(g, g) as j from generate_series(1, {n}) g) d) x"
        ),
    ),
    "a regular expression": (1000, lambda n: f"select repeat('a', {n}) ~ repeat('a', {n})"),
    "a PL/pgSQL block": (
        100,
        lambda n: f"do 'declare x int := 0; begin {listed('x := x + {};', n, ' ')} end'",
    ),
    "savepoints": (100, lambda n: f"begin; {listed('savepoint s{}', n, '; ')}; commit"),
    "tables": (50, lambda n: f"begin; {listed('create table u{} (n int)', n, '; ')}; rollback"),
    "writes in a transaction": (
        200,
        lambda n: f"begin; {listed('insert into t values ({})', n, '; ')}; rollback",
    ),
}
"""The usual size of each kind of input, and the SQL for a size."""


def seconds_used(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def faults(dsn, pid, kinds):
    def measured(send):
        before = seconds_used(pid)
        return send(dsn), seconds_used(pid) - before

    for name, (expected, send) in REFUSALS.items():
        state, seconds = measured(send)
        print(f"{name}: {state} after {seconds:.2f} s", flush=True)
        if state != expected or seconds > QUICK_SECONDS:
            yield f"{name} is not quickly refused with {expected}"
    for name in kinds:
        usual, sql = GROWTH[name]
        sizes = usual // 2, usual, 10 * usual  # The first only warms the server up.
        states, (_, small, large) = zip(*(measured(statement(sql(n))) for n in sizes), strict=True)
        print(f"{name}: {small:.2f} s for {usual}, {large:.2f} s for {10 * usual}", flush=True)
        if set(states) != {"no error"} or large > MOST_GROWTH * max(small, NOISE_SECONDS):
            yield f"{name} grows faster than the input, or fails: {', '.join(states)}"
    if (peak := usage(pid)["peak MB"]) > MEMORY_MB + ALLOWANCE_MB:
        yield f"the server has taken {peak} MB"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MAPPED, MOST_MAPPED))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.server.limits", description=__doc__)
    add = parser.add_argument
    add("--grow", nargs="*", choices=GROWTH, default=GROWTH, help="only these; all by default")
    options = ["--memory", f"{MEMORY_MB}MB", "--max-connections", SESSIONS]
    options += ["--authentication-timeout", "2s", "--set", "log_min_messages=panic"]
    kinds = parser.parse_args().grow
    with served(*options, preexec_fn=cap_memory) as (dsn, pid):
        assert statement(SET_UP)(dsn) == "no error"
        found = list(faults(dsn, pid, kinds))
    print(*found, f"limits: {len(found)} faults", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
