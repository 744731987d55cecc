"""Privileges over time and between sessions, and what must not show in errors, views or logs."""

import logging

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.system.monitoring.redaction import redacted
from howdah.values.errors import SqlError


def failure(session, sql):
    with pytest.raises(SqlError) as raised:
        session.sql(sql)
    return raised.value


@pytest.mark.parametrize("begin", ["select", "begin isolation level repeatable read"])
@pytest.mark.parametrize(
    "revoke",
    ["revoke select on pay from bob", "revoke bob from ann", "alter table pay owner to bob; "
     "revoke all on pay from bob"],
)  # fmt: skip
def test_a_revoke_reaches_a_prepared_plan_at_once(admin, ann, begin, revoke):
    admin.sql("grant select on pay to bob; grant bob to ann")
    ann.sql(f"{begin}; prepare p as select count(*) from pay")
    assert ann.query("execute p") == [("2",)]
    admin.sql(revoke)
    assert failure(ann, "execute p").state == "42501"


def test_a_plan_of_one_role_does_not_open_a_schema_to_another(admin, ann):
    admin.sql("create schema shut; create table shut.t (); grant select on shut.t to ann")
    admin.sql("select from shut.t")
    assert failure(ann, "select from shut.t").message == "permission denied for schema shut"


def test_an_unused_common_table_does_not_excuse_one_that_is_used(ann):
    sql = "with recursive a as (table b), b as (table pay) table b"
    assert failure(ann, sql).state == "42501"


@pytest.mark.parametrize(
    ("sql", "detail"),
    [
        ("update pay set n = 0 where id = 1", "Failing row contains (id) = (1)."),
        ("update pay set secret = 'hush' where id = 2", None),
        ("update pay set id = 1 where id = 2", "Key (id)=(1) already exists."),
    ],
)
def test_a_violation_shows_only_what_can_be_read(admin, ann, sql, detail):
    admin.sql("grant select (id), update on pay to ann")
    assert failure(ann, sql).detail == detail


def test_statistics_show_only_what_can_be_read(admin, ann):
    admin.sql("grant select (n) on pay to ann; create sequence s; select nextval('s')")
    assert ann.query("select attname from pg_stats") == [("n",)]
    sql = "select last_value, pg_sequence_last_value('s') from pg_sequences"
    assert ann.query(sql) == [(None, None)]


def test_a_barrier_keeps_hidden_rows_from_the_readers_conditions(admin, ann):
    admin.sql("""
        insert into pay select g, 'x' || g, 1 from generate_series(3, 5000) g;
        create view mine with (security_barrier) as
            select * from pay where id in (select 2 union select 0);
        grant select, update on mine to ann
    """)
    assert ann.query("select id from mine where secret::int = 7") == [("2",)]
    assert ann.sql("update mine set n = 2 where secret::int = 7")[0].tag == "UPDATE 1"


def test_a_password_is_in_no_view_and_no_log(engine, admin, ann, caplog):
    caplog.set_level(logging.INFO, "howdah")
    admin.sql("set log_statement = 'all'; set log_min_duration_statement = 0")
    with engine.connect() as other:
        other.sql("alter role bob password 'swordfish'")
        error = failure(admin, "alter role bob with password swordfish")
        admin._state.tracker.failed(error)
        admin.sql("create role cy password 'swordfish' login")
        views = ("pg_stat_activity", "pg_stat_statements", "pg_roles", "pg_authid", "pg_user")
        shown = [admin.query(f"select * from {each}") for each in views]
    assert "********" in str(shown[:2])
    assert "swordfish" not in str([shown, caplog.messages, [it.fields for it in caplog.records]])
    assert failure(ann, "table pg_shadow").state == "42501"


def test_others_sessions_are_hidden_and_cannot_be_stopped(engine, admin, ann):
    with engine.connect(user="bob") as bob:
        bob.sql("select 'private'")
        sql = f"select usename, state, query from pg_stat_activity where pid = {bob.pid}"
        assert ann.query(sql) == [("bob", None, "<insufficient privilege>")]
        assert failure(ann, f"select pg_cancel_backend({bob.pid})").state == "42501"
        admin.sql("grant pg_monitor, pg_signal_backend to ann")
        assert ann.query(sql) == [("bob", "idle", "select 'private'")]
        assert ann.query(f"select pg_cancel_backend({bob.pid})") == [("t",)]
        assert failure(ann, f"select pg_terminate_backend({admin.pid})").state == "42501"


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("alter role ann nologin", "28000"),
        ("alter role ann connection limit 0", "53300"),
        ("alter database postgres connection limit 1", "53300"),
        ("revoke connect on database postgres from public", "42501"),
    ],
)
def test_a_login_can_be_refused(engine, admin, sql, state):
    admin.sql(sql)
    with pytest.raises(SqlError) as raised:
        engine.connect(user="ann")
    assert raised.value.state == state


def test_roles_defaults_and_presets_survive_a_restart(tmp_path):
    with Store.open(tmp_path) as store, Engine(store).connect() as admin:
        admin.sql("""
            create role readers; create user ann in role readers, pg_monitor;
            alter role ann set statement_timeout = '9s';
            alter default privileges in schema public grant select on tables to readers
        """)
    with Store.open(tmp_path) as store, (engine := Engine(store)).connect() as admin:
        admin.sql("create table later as select 1")
        with engine.connect(user="ann") as ann:
            sql = "select *, current_setting('statement_timeout') from later"
            assert ann.query(sql) == [("1", "9s")]


@pytest.mark.parametrize(
    "sql",
    [
        "create user u pasword 'swordfish'",
        "create user u with login psw swordfish createdb",
        "alter user u with 'swordfish'",
        "create role u in role bob pasword swordfish",
        "create user u password 'it''s' 'swordfish'",
        "crate user u password 'swordfish'",
        "crate user u pasword = 'swordfish'",
        "create subscription s connection 'host=h password=swordfish' publication p",
        "select dblink('host=h password = ''a swordfish''', 'select 1')",
        "select 'postgresql://me:swordfish@h/db'::int",
        "select * from read_csv('/no/https://me:a@swordfish@h/f.csv')",
        "select ('Server=h;Pwd=swordfish;' || '')::int",
        """select '{"password": "swordfish"}'::json, 1 / 0""",
        "select set_config('app.db_password', 'swordfish', false), 1 / 0",
        "create secret (type s3, secret 'swordfish')",
        "do $$ begin create user u password 'swordfish'; end $$ language c",
        "postgresql://me:swordfish@h/db",
        "select 1 / 0 -- host=h password=swordfish",
    ],
)
def test_a_failing_statement_leaves_no_password_in_the_log(admin, caplog, sql):
    caplog.set_level(logging.INFO, "howdah")
    admin.sql("set log_statement = 'all'")
    admin._state.tracker.failed(failure(admin, sql))
    assert "********" in caplog.records[-1].fields["statement"]
    assert "swordfish" not in str([caplog.messages, [it.fields for it in caplog.records]])


@pytest.mark.parametrize(
    "sql",
    [
        "create role u login valid until '2030-01-01' connection limit -1 in role a, b",
        "alter role u set search_path = 'a', b",
        "alter user u password null",
        "select password, n from t where url = 'https://h:80/a@b' and kind = 'x'",
    ],
)
def test_a_statement_without_a_password_is_logged_whole(sql):
    assert redacted(sql) == sql


def test_functions_tell_nothing_of_an_object_without_a_privilege_on_it(admin, ann):
    admin.sql("create sequence s; select nextval('s'); grant usage on sequence s to ann")
    admin.sql("create database shut")
    admin.sql("revoke connect on database shut from public")
    assert ann.query("select * from pg_get_sequence_data('s')") == [(None, None)]
    assert failure(ann, "select pg_database_size('shut')").state == "42501"
    admin.sql("grant select on s to ann; grant pg_read_all_stats to ann")
    sql = "select *, pg_database_size('shut') from pg_get_sequence_data('s')"
    assert ann.query(sql) == [("1", "t", "0")]


def test_an_md5_hash_is_not_taken_for_a_password(admin):
    assert failure(admin, f"create user u password 'md5{'0a' * 16}'").state == "0A000"
