"""`howdah import postgresql://` and `howdah compare`."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.shared import SHARED, needs_shared


@pytest.fixture
def source(oracle):
    """A connection to PostgreSQL, and its URL."""
    url = "postgresql://{user}@{host}:{port}/{dbname}".format(**conninfo_to_dict(oracle))
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection, url


def verdicts(howdah, url, queries):
    status, printed = howdah("compare", url, queries, "--json")
    return status, {it["name"]: it["verdict"] for it in map(json.loads, printed.splitlines())}


@needs_shared
def test_chinook_imports_whole_and_a_planted_difference_is_found(howdah, source):
    connection, url = source
    with gzip.open(SHARED / "yardstick/cases/samples/chinook.jsonl.gz") as lines:
        steps = [*map(json.loads, lines)]
    for step in steps:
        if step.get("setup"):
            connection.execute(step["sql"])
    tables = connection.execute("select tablename from pg_tables where schemaname = 'public'")
    queries = [f"table {name}" for (name,) in tables]
    queries.append(
        "select conname, pg_get_constraintdef(oid) from pg_constraint"
        " where connamespace = 'public'::regnamespace"
    )
    queries += [it["sql"] for it in steps if it["sql"].lower().startswith(("select", "with"))]
    Path("queries").mkdir()
    for number, query in enumerate(queries):
        Path(f"queries/{number}.sql").write_text(query)
    Path("queries/total.sql").write_text("select sum(total) from invoice")

    status, said = howdah("import", url)
    assert (status, "Not imported" in said) == (0, False)
    assert "Imported 11 tables with 15,607 rows" in said
    status, found = verdicts(howdah, url, "queries")
    assert (status, set(found.values())) == (0, {"same"})

    howdah("sql", "update invoice set total = total + 0.01 where invoice_id = 7")
    status, found = verdicts(howdah, url, "queries")
    assert (status, found["total.sql"]) == (1, "different")


def test_what_cannot_be_brought_is_listed(howdah, source):
    connection, url = source
    connection.execute("""
        create schema "Shop";
        create type mood as enum ('low', 'high');
        create table "Shop".t (
            id int generated always as identity primary key, mood mood default 'high', place point,
            twice int generated always as (id * 2) stored, check (id > 0));
        insert into "Shop".t (place) values ('(1,2)');
        comment on table "Shop".t is 'kept';
        create view z as select id from "Shop".t;
        create view a as table z;
        create function f() returns int return 1;
        create view needs_f as select f()
    """)
    status, said = howdah("import", url)
    left = said.partition("Not imported:")[2]
    assert status == 0
    assert all(each in left for each in ("function public.f()", "needs_f", "the type point"))
    howdah("sql", 'insert into "Shop".t default values')
    assert howdah("sql", 'select * from "Shop".t join a using (id) order by id', "--csv") == (
        0,
        'id,mood,place,twice\n1,high,"(1,2)",2\n2,high,,4\n',
    )


def test_compare_reads_a_log_and_never_writes(howdah, source):
    connection, url = source
    connection.execute("create table t as select 1 n; create sequence s")
    howdah("import", url)
    prefix = "2024-01-01 00:00:00.000 UTC [7] "
    entries = [
        "LOG:  statement: select n\n\tfrom t",
        "LOG:  execute <unnamed>: select n + $1 from t",
        "DETAIL:  Parameters: $1 = '2'",
        "LOG:  statement: delete from t",
        "LOG:  statement: with d as (delete from t returning n) table d",
        "LOG:  statement: select nextval('s')",
        "LOG:  statement: select area(box '(0,0),(1,1)')",
    ]
    Path("log").write_text("".join(f"{prefix}{each}\n" for each in entries))
    status, found = verdicts(howdah, url, "log")
    assert (status, [*found.values()]) == (1, ["same"] * 2 + ["skipped"] * 3 + ["refused"])
    assert connection.execute("select n, is_called from t, s").fetchall() == [(1, False)]
