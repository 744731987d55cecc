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
        create function f() returns float8 return area(box '(0,0),(1,1)');
        create view needs_f as select f()
    """)
    status, said = howdah("import", url)
    assert (status, said.startswith("Not imported:")) == (3, True)
    assert all(each in said for each in ('table "Shop".t', "view public.a", "--unknown-as-text"))
    assert "does not exist" in howdah("sql", 'table "Shop".t')[1]
    assert {*left_out(howdah, url, "--unknown-as-text")} == {
        "function public.f()",
        "view public.needs_f",
    }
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


def rows(howdah, query):
    status, printed = howdah("sql", query, "--csv")
    assert status == 0, printed
    return printed.splitlines()[1:]


def left_out(howdah, *arguments):
    status, said = howdah("import", *arguments)
    assert status == (3 if "Not imported:" in said else 0), said
    lines = said.partition("Not imported:")[2].partition("\n\n")[0].strip().splitlines()
    return dict(each.strip().split(": ", 1) for each in lines)


def test_the_database_keeps_its_time_zone_and_search_path(howdah, source):
    connection, url = source
    name = connection.info.dbname
    connection.execute(f"""
        create schema "My shop";
        create table "My shop".orders as select timestamptz '2024-01-31 23:30-05' at;
        alter database {name} set timezone = 'America/New_York';
        alter database {name} set search_path = "My shop", public;
        alter database {name} set app.region = 'east'
    """)
    left_out(howdah, url)
    query = "select extract(month from at), current_setting('app.region') from orders"
    assert rows(howdah, query) == ["1,east"]
    Path("q.sql").write_text(query)
    assert verdicts(howdah, url, "q.sql") == (0, {"q.sql": "same"})

    howdah("sql", "alter database postgres set timezone = 'UTC'")
    status, said = howdah("compare", url, "q.sql")
    assert (status, "1 different" in said) == (1, True)
    assert "TimeZone is America/New_York on PostgreSQL, and UTC on Howdah" in said
    status, said = howdah("import", url, "--schema", "public")
    assert (status, "first run: ALTER DATABASE" in said) == (1, True)


def test_aggregates_of_no_argument_and_of_many_come_along(howdah, source):
    connection, url = source
    connection.execute("""
        create function more(n int) returns int return n + 1;
        create aggregate tally(*) (sfunc = more, stype = int, initcond = 0);
        create function add(n int, variadic a int[]) returns int return n + cardinality(a);
        create aggregate cells(variadic int[]) (sfunc = add, stype = int, initcond = 0)
    """)
    assert howdah("import", url)[0] == 0
    assert rows(howdah, "select tally(*), cells(g, g) from generate_series(1, 3) g") == ["3,6"]


def test_stored_values_are_copied_and_not_computed_again(howdah, source):
    connection, url = source
    connection.execute("""
        create function shout(text) returns text immutable return upper($1);
        create table t (v int, s text collate pg_unicode_fast,
                        twice int generated always as (v * 2),
                        loud text generated always as (shout(s)) stored);
        insert into t values (100, 'straße');
        create function f() returns int return area(box '(0,0),(1,1)');
        create materialized view total as select sum(v) from t;
        create unique index on total (sum);
        create materialized view called as select f();
        create materialized view later as select 1 one with no data;
        create view above as table called;
        update t set v = 5;
        create or replace function shout(text) returns text immutable return $1 || '!'
    """)
    left = left_out(howdah, url)
    assert "the query of materialized view public.called, which becomes a table" in left
    assert rows(howdah, "select loud, twice, sum, f from t, total, above") == ["STRAßE,10,100,1"]
    howdah("sql", "update t set v = 6; refresh materialized view concurrently total")
    assert rows(howdah, "select twice, sum from t, total") == ["12,6"]
    assert "not been populated" in howdah("sql", "table later")[1]


def test_sequences_go_on_where_they_were(howdah, source):
    connection, url = source
    reader = f"{connection.info.dbname}_reader"
    connection.execute(f"""
        create sequence a; select setval('a', 9000, false);
        create sequence b; alter sequence b restart with 7000;
        create table t (id int generated always as identity); alter table t alter id restart 50;
        create role {reader} login; grant select on t to {reader}
    """)
    try:
        status, said = howdah("import", url.replace("postgres@", f"{reader}@"))
    finally:
        connection.execute(f"drop owned by {reader}; drop role {reader}")
    assert (status, "cannot read the position of sequence public.a" in said) == (1, True)
    assert left_out(howdah, url) == {}
    howdah("sql", "insert into t default values")
    assert rows(howdah, "select nextval('a'), nextval('b'), id from t") == ["9000,7000,50"]


def test_columns_keep_the_default_and_constraints_of_their_domain(howdah, source):
    connection, url = source
    connection.execute("""
        create domain code as text not null check (value <> 'VALUE');
        create domain currency as code default 'EUR' check (length(value) = 3 or value = 'VALUE');
        create table t (id int, paid currency, due currency default 'USD')
    """)
    left_out(howdah, url)
    assert rows(howdah, "insert into t values (1) returning *")[0] == "1,EUR,USD"
    for value, cause in (
        ("null", "not allow null"),
        ("'EURO'", "violates"),
        ("'VALUE'", "violates"),
    ):
        status, said = howdah("sql", f"insert into t values (2, {value})")
        assert (status, cause in said) == (1, True)
    howdah("sql", "alter domain currency set default 'CHF'")
    assert rows(howdah, "insert into t values (3) returning *")[0] == "3,CHF,USD"


def test_an_array_keeps_the_domain_of_its_elements(howdah, source):
    connection, url = source
    connection.execute("""
        create domain positive int check (value > 0); create table t (n positive[]);
        insert into t values ('{1,NULL}')
    """)
    assert howdah("import", url)[0] == 0
    assert rows(howdah, "select pg_typeof(n), n[1] from t") == ["positive[],1"]
    status, said = howdah("sql", "insert into t values ('{0}')")
    assert (status, "violates" in said) == (1, True)


def test_a_view_keeps_its_defaults(howdah, source):
    connection, url = source
    connection.execute("""
        create table t (id int, n int default 1); create view v as table t;
        alter view v alter n set default 2
    """)
    left_out(howdah, url)
    assert rows(howdah, "insert into v values (1) returning *")[0] == "1,2"


def test_a_view_that_would_answer_otherwise_is_left_out(howdah, source):
    connection, url = source
    connection.execute("""
        create table t (id int, ip pg_lsn, name text collate "en-x-icu",
                        plain text, c text collate "C");
        insert into t values (1, '0/9', 'apple', 'a', 'é'),
                             (2, '0/10', 'Banana', 'B', 'z');
        create table log (v int); create table log_2024 () inherits (log);
        insert into log values (1); insert into log_2024 values (2)
    """)
    different = [
        "select max(ip) from t",
        "select to_json(t) from t",
    ]
    same = [
        "select name from t order by name",
        "select id from t order by (select name)",
        "select id from t where name between 'a' and 'c'",
        "select id from t where (id, name) > (1, 'B')",
        "select max(name), 1 one from t",
        "select least(name, 'B') from t",
        "select string_agg(plain, ',' order by name) from t",
        "select array_agg(distinct name) from t",
        "select rank() over (order by name || 'x') from t",
        "select upper(name) from t",
        "select name, count(*) from t where name <> 'x' and name like '%a%' group by name",
        "select a.name, upper(b.plain) from t a join t b using (id) order by b.plain, a.c",
        'select name from t order by name collate "C"',
        "select upper(c) from t",
        "table log_2024",
        "select sum(v) from log",
    ]
    for kind, queries in (("different", different), ("same", same)):
        for number, query in enumerate(queries):
            connection.execute(f"create view {kind}_{number} as {query}")
    left = left_out(howdah, url, "--unknown-as-text")
    views = {what for what in left if what.startswith("view")}
    assert views == {f"view public.different_{number}" for number in range(len(different))}
    Path("q.sql").write_text(";".join(f"table same_{number}" for number in range(len(same))))
    assert {*verdicts(howdah, url, "q.sql")[1].values()} == {"same"}


def test_a_parent_of_which_children_may_be_missing_loses_its_name(howdah, source):
    connection, url = source
    connection.execute("""
        create table log (v int); create schema old; create table old.log () inherits (log);
        insert into log values (1); insert into old.log values (2)
    """)
    left_out(howdah, url, "--schema", "public")
    assert "does not exist" in howdah("sql", "table log")[1]
    assert rows(howdah, "table only_log") == ["1"]


def test_types_partitions_functions_and_policies_come_whole(howdah, source):
    connection, url = source
    connection.execute("""
        create extension citext; create domain positive int check (value > 0);
        create type pair as (a int, b text);
        create table t (id positive primary key, who citext, p pair) partition by range (id);
        create table low partition of t for values from (1) to (10);
        create table high partition of t default;
        insert into t values (1, 'Ann', (1, 'x')), (20, 'ann', null), (30, 'Bob', null);
        create table notes (id int references t); insert into notes values (20);
        create function me() returns citext language sql as $$ select 'ANN'::public.citext $$;
        alter table t enable row level security; create policy own on t using (who = me());
        grant select on t to pg_monitor
    """)
    assert left_out(howdah, url) == {}
    howdah("sql", "create view mine as select id from t")
    assert left_out(howdah, url) == {}
    assert rows(howdah, "select id from high order by id") == ["20", "30"]
    assert "violates" in howdah("sql", "insert into high values (-1)")[1]
    said = howdah("sql", "set role pg_monitor; select sum(id) from t", "--csv")[1]
    assert said.split()[-1] == "21"


def test_permissive_policies_do_not_come_without_a_restrictive_one(howdah, source):
    connection, url = source
    connection.execute("""
        create table t as select 1 n; grant select on t to public;
        alter table t enable row level security; create policy everything on t using (true);
        create policy small on t as restrictive using (n > area(box '(0,0),(2,2)'))
    """)
    assert {*left_out(howdah, url)} == {
        f"policy {it} on public.t" for it in ("everything", "small")
    }
    assert (
        howdah("sql", "set role pg_monitor; select count(*) from t", "--csv")[1].split()[-1] == "0"
    )


def test_one_schema_comes_with_its_partitions_and_enums(howdah, source):
    connection, url = source
    connection.execute("""
        create schema shop;
        create type mood as enum ('low', 'high');
        create table t (id int primary key, mood mood, moods mood[]) partition by range (id);
        create table shop.part partition of t default;
        insert into t values (1, 'low'), (2, 'high');
        create view shop.best as select max(mood) from shop.part;
        select lo_create(0)
    """)
    assert "large objects (1)" in left_out(howdah, url, "--schema", "shop")
    assert rows(howdah, "table shop.best") == ["high"]
    assert "duplicate key" in howdah("sql", "insert into shop.part values (1)")[1]


def test_compare_follows_set_and_names_types(howdah, source):
    connection, url = source
    connection.execute("""
        create schema shop; create table shop.t as select point '(1,1)' ip, 1 n;
        create sequence s; create view bump as select nextval('s')
    """)
    howdah("import", url, "--unknown-as-text")
    Path("q").mkdir()
    Path("q/a.sql").write_text("""
        set search_path = shop; select n from t;
        begin; set local search_path = public; select n from t; commit;
        select n from t;
        set transaction_read_only = off; table public.bump
    """)
    Path("q/b.sql").write_text("select n from t; select ip from shop.t")
    found = verdicts(howdah, url, "q")[1]
    named = ("a.sql#2", "a.sql#5", "a.sql#7", "a.sql#9", "b.sql#1")
    assert [found[each] for each in named] == ["same", "skipped", "same", "skipped", "skipped"]
    assert connection.execute("select is_called from s").fetchall() == [(False,)]
    assert "the columns are (ip point) and (ip text)" in howdah("compare", url, "q/b.sql")[1]

    entries = [(7, "set search_path = shop"), (8, "select n from t"), (7, "select n from t")]
    Path("log").write_text("".join(f"[{pid}] LOG:  statement: {sql}\n" for pid, sql in entries))
    assert [*verdicts(howdah, url, "log")[1].values()] == ["skipped", "same"]


def test_tables_can_be_left_out_with_what_would_lack_their_rows(howdah, source):
    connection, url = source
    connection.execute("""
        create table users (id int primary key); create table audit_log (id serial primary key);
        create table notes (entry int references audit_log); create view recent as table audit_log;
        create table events (n int) partition by list (n);
        create table audit_events partition of events for values in (1);
        create table other_events partition of events default; insert into events values (1), (2)
    """)
    assert {*left_out(howdah, url, "--exclude", "audit_*")} == {
        "table public.events",
        "view public.recent",
        "constraint notes_entry_fkey on public.notes",
    }
    tables = "select relname from pg_class where relnamespace = 2200 and relkind <> 'i' order by 1"
    assert rows(howdah, tables) == ["notes", "other_events", "users"]
    assert 'no table to import matches "x"' in howdah("import", url, "--exclude", "x")[1]


def test_a_second_import_refreshes_the_copy_and_keeps_what_was_built_on_it(howdah, source):
    connection, url = source
    connection.execute("""
        create type mood as enum ('low'); create domain code text check (value <> '');
        create table t (id serial primary key, mood mood, code code, old int not null);
        create table free (n int references t); create table gone ();
        create view v as select id from t;
        create materialized view total as select sum(id) from t;
        insert into t values (default, 'low', 'a', 0); insert into free values (1)
    """)
    assert left_out(howdah, url) == {}
    built = howdah(
        "sql",
        """
        create view mine as select id, code from t join v using (id) group by t.id;
        create incremental materialized view counted as select count(*) from t;
        create view summed as table total; create index own on t (code);
        create table notes (id int references t, mood mood); insert into notes values (1, 'low');
        grant select on free to pg_monitor
    """,
    )
    assert built[0] == 0, built
    connection.execute("alter type mood add value 'high'")
    connection.execute("""
        alter table t drop old, add new int default 7; insert into t (mood) values ('high');
        drop table gone; alter table free alter n type int8; refresh materialized view total
    """)
    answers = """select (select count(*) from mine), count, sum, max(mood), max(new),
        to_regclass('gone'), to_regclass('own'), has_table_privilege('pg_monitor', 'free', 'select')
        from t, counted, summed group by count, sum"""
    for _ in range(2):
        assert left_out(howdah, url) == {}
        assert rows(howdah, answers) == ["2,2,3,high,7,,own,t"]
    assert "violates foreign key" in howdah("sql", "insert into notes values (9)")[1]

    howdah("sql", "drop table free; create table free as select 'mine' n")
    assert 'relation "free" already exists' in howdah("import", url)[1]
    howdah("sql", "drop table free")

    connection.execute("delete from free; delete from t")
    status, said = howdah("import", url)
    assert (status, "no longer fits" in said) == (1, True)
    assert rows(howdah, "select count(*), nextval('t_id_seq') from t") == ["2,3"]


def test_an_empty_target_takes_the_sources_locale(howdah, source):
    connection, url = source
    name = f"{connection.info.dbname}_icu"
    connection.execute(
        f"create database {name} template template0 locale_provider icu icu_locale 'sv'"
    )
    url = url.replace(connection.info.dbname, name)
    try:
        with psycopg.connect(url, autocommit=True) as swedish:
            swedish.execute("""
                create collation ci (provider = icu, locale = 'und-u-ks-level2',
                                     deterministic = off);
                create table t (s text, n text collate ci unique);
                insert into t values ('ä', 'A'), ('Z', 'b'), ('a', 'c');
                create view v as select string_agg(s, '' order by s) from t where n <> 'C'
            """)
        Path("seed.csv").write_text("a\n1\n")
        howdah("import", "seed.csv")
        howdah("sql", "create database fresh")
        status, said = howdah("import", url)
        assert (status, "not empty" in said, "--collation sv-x-icu" in said) == (1, True, True)
        assert left_out(howdah, url, "--collation", "default") == {}
        assert left_out(howdah, url, "--database", "fresh") == {}
    finally:
        connection.execute(f"drop database {name} (force)")
    assert howdah("sql", "table v", "--csv", "--database", "fresh") == (0, "string_agg\nZä\n")


def test_not_null_constraints_and_comments_come_as_they_are(howdah, source):
    connection, url = source
    connection.execute("""
        create table t (id int constraint has_id not null, n int);
        insert into t values (1, null);
        alter table t add constraint has_n not null n not valid;
        create policy p on t using (true);
        comment on policy p on t is 'open'
    """)
    for _ in ("first", "refresh"):
        assert left_out(howdah, url) == {}
        query = "select conname, convalidated from pg_constraint where conrelid = 't'::regclass"
        assert sorted(rows(howdah, query)) == ["has_id,t", "has_n,f"]
        assert rows(howdah, "table t") == ["1,"]
        assert rows(howdah, "select obj_description(oid, 'pg_policy') from pg_policy") == ["open"]


def test_operators_casts_and_text_search_configurations_are_listed(howdah, source):
    connection, url = source
    connection.execute("""
        create extension citext;
        create type span as range (subtype = int);
        create type mood as enum ('low');
        create cast (text as mood) with inout as implicit;
        create operator === (function = int4eq, leftarg = int, rightarg = int);
        create text search configuration mine (copy = english)
    """)
    assert {*left_out(howdah, url)} == {
        "cast from text to public.mood",
        "operator public.===(integer,integer)",
        "text search configuration public.mine",
    }
