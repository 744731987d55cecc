import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from howdah.exec.session import Engine, planning
from howdah.exec.session.execution import Execution
from howdah.exec.transactions.locks import LockManager
from howdah.values.errors import SqlError


@pytest.fixture
def pair(session, shared_store):
    engine, [(database,)] = Engine(shared_store), session.query("select current_database()")
    with engine.connect(database) as first, engine.connect(database) as second:
        yield first, second


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


def state_of(session, sql):
    with pytest.raises(SqlError) as raised:
        session.sql(sql)
    return raised.value.state


def heard(session):
    return [each.payload for each in iter(session.next_notification, None)]


def test_sessions_share_a_plan_but_not_its_data(pair, monkeypatch):
    first, second = pair
    first.sql("create table t (n int)")
    assert first.query("select count(*) from t") == [("0",)]
    first.sql("insert into t values (1)")
    validations = counted(monkeypatch, planning, "validate")
    assert second.query("select count(*) from t") == [("1",)]
    assert not validations


def test_a_plan_is_not_shared_where_its_names_mean_something_else(pair):
    first, second = pair
    first.sql("create table t as select 'public' v; create schema s")
    first.sql("create table s.t as select 's' v")
    for change, expected in [
        ("set search_path = s", "s"),
        ("create temp table t as select 'temp' v", "temp"),
        ("begin; drop table t, s.t; create table s.t as select 'uncommitted' v", "uncommitted"),
        ("rollback", "temp"),
    ]:
        first.sql(change)
        assert first.query("table t") == [(expected,)]
        assert second.query("table t") == [("public",)]


def test_a_plan_does_not_keep_the_moment(session):
    for sql in ("select now()", "select 'now'::timestamptz"):
        assert session.query(sql) != session.query(sql)


def test_joins_are_ordered_again_when_a_table_has_grown(session, monkeypatch):
    session.sql("create table a (n int); create table b (n int)")
    sql = "select count(*) from a join b using (n)"
    session.sql(sql)
    session.sql("insert into a select generate_series(1, 1000)")
    optimizations = counted(monkeypatch, Execution, "optimize")
    session.sql(f"{sql}; {sql}")
    assert len(optimizations) == 1


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_a_second_writer_waits_and_then_starts_again_or_fails(pair, isolation, monkeypatch):
    first, second = pair
    first.sql("create table t as select 1 n")
    first.sql("begin; update t set n = n + 1")
    second.sql(f"set default_transaction_isolation = '{isolation}'")
    waits = counted(monkeypatch, LockManager, "wait_for")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(second.query, "update t set n = n * 10 returning n")
        while not waiting.done() and not waits:
            time.sleep(0.005)
        first.sql("commit")
    if isolation == "read committed":
        assert waiting.result() == [("20",)]
    else:
        assert waiting.exception().state == "40001"


def test_a_failed_transaction_holds_no_locks(pair):
    first, second = pair
    first.sql("create table t as select 1 n")
    first.sql("begin; delete from t")
    second.sql("set lock_timeout = 10")
    assert state_of(second, "delete from t") == "55P03"
    assert state_of(first, "select nope") == "42703"
    assert second.sql("delete from t")[0].tag == "DELETE 1"


def test_an_exported_snapshot_lasts_as_long_as_its_transaction(pair):
    first, second = pair
    first.sql("create table t as select 1 n")
    [(name,)] = first.query("begin; select pg_export_snapshot()")
    second.sql("insert into t values (2)")
    importing = f"begin isolation level repeatable read; set transaction snapshot '{name}'"
    second.sql(importing)
    first.sql("commit")
    assert second.query("table t") == [("1",)]
    assert state_of(second, f"commit; {importing}") == "42704"


def test_notifications_follow_their_transaction(pair):
    listener, sender = pair
    listener.sql("listen c")
    listener.sql("begin")
    sender.sql("begin; notify c, 'a'; savepoint s; notify c, 'undone'; rollback to s")
    sender.sql("notify c, 'b'; select pg_notify('c', 'a'); commit")
    assert heard(listener) == []
    listener.sql("commit")
    assert heard(listener) == ["a", "b"]


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("set standard_conforming_strings = off", "0A000"),
        ("set transform_null_equals = on", "0A000"),
        ("set lc_numeric = 'de_DE'", "0A000"),
        ("set client_encoding = sjis", "0A000"),
        ("set howdah.disabled_rules = merge_windows, no_such_rule", "22023"),
        ("set howdah.disabled_rule = 'all'", "42704"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(session, sql, state):
    assert state_of(session, sql) == state


def test_reset_returns_to_the_startup_value(shared_store):
    with Engine(shared_store).connect(settings={"DateStyle": "sql"}) as session:
        session.sql("set datestyle = iso; reset all")
        assert session.query("show datestyle") == [("SQL, MDY",)]


def test_copy_without_a_socket(session):
    answers = session.sql(
        "create table t (n int); copy t from stdin; copy t to stdout", [b"1", b"2"]
    )
    assert [(each.tag, each.copied) for each in answers[1:]] == [
        ("COPY 1", b""),
        ("COPY 1", b"12\n"),
    ]


def test_log_statement(session, caplog):
    caplog.set_level(logging.INFO, "howdah")
    session.sql("set log_statement = mod; create table t (n int); table t; delete from t")
    logged = [each.fields["statement"] for each in caplog.records]
    assert logged == ["create table t (n int)", "delete from t"]
