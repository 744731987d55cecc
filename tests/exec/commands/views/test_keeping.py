"""An incremental view equals its query, whatever happens to its tables."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from howdah.exec.commands.views import running
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.values.errors import SqlError
from tests.exec.commands.views import generated

CREATE = "create incremental materialized view"
SUMS = f"""
create table t (id int primary key, k text, x int);
insert into t values (1, 'a', 1), (2, 'a', 2), (3, 'b', 5);
{CREATE} v as select k, sum(10 / x) total from t group by k
"""


@pytest.fixture
def engine(tmp_path):
    with Store.open(tmp_path / "data") as store:
        yield Engine(store)


def failure(session, sql):
    with pytest.raises(SqlError) as raised:
        session.sql(sql)
    return raised.value


def rows(session, view="v"):
    return sorted(session.query(f"select * from {view}"))


def test_random_views_equal_their_queries(engine):
    generated.check_views(engine.connect, seed=0, steps=3)


def test_random_views_equal_their_queries_when_rows_are_looked_up(engine, monkeypatch):
    monkeypatch.setattr(running, "LOOKUP_FROM_ROWS", 0)
    monkeypatch.setattr(running, "LOOKUP_SHARE", 1)
    generated.check_views(engine.connect, seed=2, steps=3)


def test_a_restart_keeps_the_view_and_its_error(tmp_path):
    steps = [SUMS, "insert into t values (4, 'b', 0)", "update t set x = 1 where id = 4"]
    seen = []
    for sql in [*steps, "delete from t where id = 1"]:
        with Store.open(tmp_path / "data") as store, Engine(store).connect() as session:
            if sql is not SUMS:
                seen.append(generated.outcome(session, "select total from v where k = 'b'"))
            session.sql(sql)
    assert seen == [{("2",): 1}, "22012", {("12",): 1}]


def test_a_failing_row_stops_only_the_readers_of_the_view(session):
    session.sql(f"{SUMS}; {CREATE} w as select count(*) from v")
    counts = "select k, count(*) from t group by k order by k"
    assert session.query(counts) == [("a", "2"), ("b", "1")]
    session.sql("insert into t values (4, 'c', 0)")
    assert failure(session, "select * from v").state == "22012"
    assert failure(session, "select * from w").state == "22012"
    assert session.query(counts) == [("a", "2"), ("b", "1"), ("c", "1")]
    session.sql("analyze")
    session.sql("update t set x = 10 where id = 4")
    assert rows(session) == [("a", "15"), ("b", "2"), ("c", "1")]
    assert rows(session, "w") == [("3",)]


def test_commits_from_many_threads_lose_nothing(engine):
    session = engine.connect()
    session.sql(SUMS)

    def write(first):
        with engine.connect() as own:
            for id in range(first, first + 15):
                own.sql(f"insert into t values ({id}, 'a', 10)")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [100, 200, 300]))
    assert rows(session) == [("a", "60"), ("b", "2")]


def test_an_old_snapshot_sees_the_view_as_it_was(engine):
    reader, writer = engine.connect(), engine.connect()
    writer.sql(SUMS)
    reader.sql("begin isolation level repeatable read; select from t")
    writer.sql("delete from t where id = 1")
    assert rows(reader) == [("a", "15"), ("b", "2")]
    reader.sql("insert into t values (4, 'a', 10)")
    assert rows(reader) == [("a", "16"), ("b", "2")]
    reader.sql("commit")
    assert rows(reader) == [("a", "6"), ("b", "2")]


def test_settings_are_those_of_its_creation(session):
    session.sql(f"""set timezone = 'Asia/Tokyo'; create table t (at timestamptz);
        {CREATE} v as select at::date, at::text written from t""")
    session.sql("set timezone = 'UTC'; insert into t values ('2024-01-01 20:00')")
    assert rows(session) == [("2024-01-02", "2024-01-02 05:00:00+09")]


def test_a_row_that_reads_the_clock_is_an_error(session):
    session.sql(f"create table t (s text); {CREATE} v as select s::date from t")
    session.sql("insert into t values ('today')")
    assert "current time" in failure(session, "select * from v").message


def test_a_key_is_shown_in_a_form_that_a_row_still_has(session):
    session.sql(f"create table t (id int, n numeric); {CREATE} v as select distinct n from t")
    session.sql("insert into t values (1, 1.5)")
    session.sql("insert into t values (2, 1.50)")
    session.sql("delete from t where id = 1")
    assert rows(session) == [("1.50",)]


def test_it_follows_an_enum(session):
    session.sql(f"""create type mood as enum ('ok', 'sad'); create table t (m mood);
        insert into t values ('ok'), ('sad'), ('sad');
        {CREATE} v as select m, m::text word, count(*) from t where m <> 'ok' group by m""")
    session.sql("alter type mood rename value 'sad' to 'blue'")
    assert rows(session) == [("blue", "blue", "2")]
    session.sql("alter type mood add value 'glad'")
    session.sql("insert into t values ('glad')")
    assert rows(session) == [("blue", "blue", "2"), ("glad", "glad", "1")]
    session.sql("drop type mood cascade")
    assert failure(session, "select * from v").state == "42P01"


def test_it_follows_plain_and_ordinary_materialized_views(session):
    session.sql(f"""{SUMS}; create view p as select k, x from t;
        create materialized view m as select k from t;
        {CREATE} w as select sum(x) from p join m using (k)""")
    session.sql("insert into t values (4, 'b', 100)")
    assert rows(session, "w") == [("111",)]
    session.sql("refresh materialized view m; refresh materialized view v")
    assert rows(session, "w") == [("216",)]
    session.sql("create or replace view p as select k, max(id) x from t group by k")
    session.sql("insert into t values (5, 'a', 1)")
    assert rows(session, "w") == [("18",)]
    session.sql(f"{CREATE} later as select k, x from t")
    assert failure(session, "create or replace view p as table later").state == "2BP01"


def test_it_follows_partitions_and_children_that_come_and_go(session):
    session.sql(f"""create table t (k int) partition by list (k); create table log (k int);
        {CREATE} v as select sum(k) from (table t union all table log) u""")
    for sql, total in [
        ("create table t1 partition of t for values in (1); insert into t values (1)", "1"),
        ("create table t2 as select 2 k; alter table t attach partition t2 default", "3"),
        ("insert into t2 values (4)", "7"),
        ("update t set k = 1 where k = 2", "6"),
        ("create table child () inherits (log); insert into child values (10)", "16"),
        ("alter table t detach partition t2", "12"),
        ("drop table t1", "10"),
        ("truncate child", None),
    ]:
        session.sql(sql)
        assert rows(session) == [(total,)], sql


def test_its_definition_in_a_dump_makes_it_again_with_its_settings(session):
    session.sql(f"""set timezone = 'Asia/Tokyo'; create table t (at timestamptz);
        {CREATE} v as select at::date from t; reset timezone""")
    [(query,)] = session.query("select rtrim(pg_get_viewdef('v'), ';')")
    session.sql(f"create materialized view w as {query} with no data; refresh materialized view w")
    session.sql("insert into t values ('2024-01-01 20:00+00')")
    assert rows(session, "w") == [("2024-01-02",)]
    damaged = query.replace("Tokyo", "Nowhere")
    assert failure(session, f"create materialized view x as {damaged}").state == "22023"


def test_what_is_kept_for_it_is_hidden_and_goes_with_it(engine):
    session = engine.connect()
    session.sql(SUMS)
    own = "select relname from pg_class where oid >= 16384 and relkind in ('r', 'm') order by 1"
    assert session.query(own) == [("t",), ("v",)]
    session.sql("begin; insert into t values (4, 'a', 1); drop materialized view v; commit")
    assert len(engine.store.state.tables) == 1


@pytest.mark.parametrize(
    ("sql", "state", "cause"),
    [
        (f"{CREATE} w as select now() from t", "0A000", "now()"),
        (f"{CREATE} w as select k from t where k = current_user", "0A000", "current_user"),
        (f"{CREATE} w as select current_setting('timezone')", "0A000", "current_setting"),
        (f"{CREATE} w as select random() from t", "0A000", "random"),
        (f"{CREATE} w as select relname from pg_class", "0A000", "pg_class"),
        (f"{CREATE} w as select x::regclass from t", "0A000", "names of objects"),
        (f"{CREATE} w as select k from t with no data", "0A000", "NO DATA"),
        ("create unique index on v (k)", "0A000", "unique index"),
        ("insert into v values ('c', 1)", "42809", "materialized view"),
        ("truncate v", "42809", "not a table"),
    ],
)
def test_refusals(session, sql, state, cause):
    session.sql(SUMS)
    error = failure(session, sql)
    assert error.state == state
    assert cause in error.message


def test_its_owner_must_see_all_rows(engine):
    admin = engine.connect()
    admin.sql(f"""{SUMS}; create role ann login; grant create on schema public to ann;
        grant select on t to ann""")
    ann = engine.connect(user="ann")
    ann.sql(f"{CREATE} mine as select count(*) from t")
    admin.sql("alter table t enable row level security; create policy p on t using (k = 'b')")
    assert failure(ann, "select * from mine").state == "42501"
    assert failure(ann, f"{CREATE} more as select k from t").state == "42501"
    assert ann.query("select k, count(*) from t group by k") == [("b", "1")]
    admin.sql("revoke select on t from ann")
    assert failure(ann, "select k, count(*) from t group by k").state == "42501"
