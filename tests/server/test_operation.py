"""What an operator sees of a server, and the limits that keep it answering."""

import logging
import os
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from psycopg import errors

from howdah.exec.session import Engine, dispatch
from howdah.exec.transactions.store import Store
from howdah.server import ServerOptions, listener, running
from howdah.storage.journal import Journal
from tests.server.client import message, query, split, startup, summary
from tests.server.test_listener import eventually, others, raw, value

RUNAWAYS = {
    "join": "select max(a.n * b.n + c.n) from t a join t b using (k) join t c using (k)",
    "loop": "select count(*) from t a, t b, t c where a.n + b.n <> c.n",
    "no pair": "select count(*) from t a, (table t union all table t) b where a.n + b.n = 0",
    "recursion": "with recursive r (n) as (select 1::int8 union all select n + 1 from r) "
    "select max(n) from r",
    "pattern": r"select repeat('a', 3001) ~ '^(a*)(a*)(a*)\1\2\3$'",
    "like": "select repeat('a', 3000000) like '%' || repeat('a_', 20000) || 'b%'",
    "series": "select sum(g::numeric) from generate_series(1, 1e15) g",
}


def connected(port):
    return psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True)


def replies(link):
    data = b"".join(iter(lambda: link.recv(65536), b""))
    return [summary(*each) for each in split(data)]


@pytest.mark.parametrize("sql", RUNAWAYS.values(), ids=RUNAWAYS)
def test_a_runaway_query_is_stopped(dsn, sql):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute(
            "create table t as select n::int8, n % 2 k from generate_series(1, 200000) n"
        )
        connection.execute("set statement_timeout = 200")
        with pytest.raises(errors.QueryCanceled):
            connection.execute(sql)


def test_statements_are_counted_by_shape(dsn):
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("create extension if not exists pg_stat_statements")
        for sql in (
            "select g from generate_series(1, 3) g",
            "SELECT g FROM generate_series(5,6) g",
        ):
            connection.execute(sql)
        counted = """
            select query, calls, rows, total_exec_time > 0 from pg_stat_statements s, pg_database d
            where dbid = d.oid and datname = current_database() and query like 'select g%'
        """
        shape = "select g from generate_series($1, $2) g"
        assert connection.execute(counted).fetchall() == [(shape, 2, 5, True)]
        connection.execute("select pg_stat_statements_reset()")
        assert connection.execute(counted).fetchall() == []


def test_waits_and_copies_show(dsn):
    with psycopg.connect(dsn, autocommit=True) as watcher:
        watcher.execute("create table t (n int)")
        with raw(dsn, query("copy t from stdin"), message(b"d", b"1\n2\n")):
            progress = (
                "select bytes_processed from pg_stat_progress_copy where relid = %s::regclass"
            )
            eventually(lambda: watcher.execute(progress, ["t"]).fetchall() == [(4,)])
            with raw(dsn, query("truncate t")):
                waiting = """
                    select query, wait_event_type, host(client_addr) from pg_stat_activity
                    join pg_locks using (pid) where not granted and datname = current_database()
                """
                expected = [("truncate t", "Lock", "127.0.0.1")]
                eventually(lambda: watcher.execute(waiting).fetchall() == expected)


def test_a_session_knows_both_ends_of_its_connection(dsn):
    with (
        psycopg.connect(dsn) as connection,
        socket.socket(fileno=os.dup(connection.fileno())) as link,
    ):
        found = connection.execute("select host(inet_client_addr()), inet_client_port()")
        assert found.fetchone() == link.getsockname()
        found = connection.execute("select host(inet_server_addr()), inet_server_port()")
        assert found.fetchone() == link.getpeername()


def test_only_slow_statements_are_logged(dsn, caplog):
    caplog.set_level(logging.INFO, "howdah")
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("set log_min_duration_statement = '1h'; select 1")
        connection.execute("set log_min_duration_statement = 10; select pg_sleep(0.02)")
    slow = {it.fields["statement"] for it in caplog.records if "duration_ms" in it.fields}
    assert "select pg_sleep(0.02)" in slow and "select 1" not in slow


def test_a_fault_ends_one_statement_and_goes_to_the_log(dsn, caplog, monkeypatch):
    with psycopg.connect(dsn, autocommit=True) as connection:
        with monkeypatch.context() as patch, pytest.raises(errors.InternalError_) as raised:
            patch.setattr(dispatch, "finish_statement", lambda _: {}["private"])
            connection.execute("select 1")
        assert value(connection, "select 2") == 2
    assert "private" not in str(raised.value)
    assert "Traceback" in caplog.text and "private" in caplog.text


def test_metrics(shared_store, caplog):
    caplog.set_level(logging.INFO, "howdah")
    options = ServerOptions(port=0, trust=True, metrics_port=0)
    with running(Engine(shared_store), options) as port, connected(port) as connection:
        with pytest.raises(errors.DivisionByZero):
            connection.execute("select generate_series(1, 3); select 1 / 0")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.addheaders = [("Accept", "application/openmetrics-text; version=1.0.0")]
        with direct.open(caplog.messages[0].split()[-1]) as response:
            assert response.headers.get_content_type() == "text/plain"
            lines = response.read().decode().splitlines()
    expected = {
        'howdah_errors_total{sqlstate="22012"} 1.0',
        "howdah_rows_total 3.0",
        "howdah_sessions_total 1.0",
    }
    assert expected | {'howdah_sessions{state="idle"} 1.0'} <= set(lines)


def test_limits_on_those_who_have_not_logged_in(shared_store, monkeypatch):
    monkeypatch.setattr(listener, "_SPARE_LOGINS", 2)
    engine = Engine(shared_store, {"max_connections": "1"})
    options = ServerOptions(port=0, trust=True, authentication_timeout=1)
    with running(engine, options) as port, ExitStack() as stack:
        first, second, third = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(3)
        )
        with connected(port):
            assert replies(first) == ["E 53300"]
            third.sendall(startup(user="postgres"))
            assert replies(third) == ["R", "E 53300"]
        assert replies(second) == ["E 57014"]


@pytest.mark.parametrize(
    ("sql", "state"),
    [
        ("select " + "(" * 50_000 + "1" + ")" * 50_000, "54001"),
        ("select " + "1 + " * 50_000 + "1", "54001"),
        ("select " + "not " * 50_000 + "true", "54001"),
        ("select 1" + " " * 2**26, "54000"),
        ("select '" + "[" * 100_000 + "]" * 100_000 + "'::jsonb", "54001"),
    ],
    ids=["parentheses", "sum", "negation", "length", "json"],
)
def test_what_is_too_large_is_refused(dsn, sql, state):
    with psycopg.connect(dsn, autocommit=True) as connection:
        with pytest.raises(psycopg.Error) as raised:
            connection.execute(sql)
        assert raised.value.sqlstate == state
        assert value(connection, "select 1") == 1


def test_a_stop_finishes_a_commit_in_flight(tmp_path, monkeypatch):
    committing, commit = threading.Event(), Journal.commit

    def slowly(journal, edits):
        committing.set()
        eventually(lambda: all(each.interrupts.terminated for each in engine.states()))
        commit(journal, edits)

    with Store.open(tmp_path) as store, ThreadPoolExecutor(1) as pool:
        with running(engine := Engine(store), ServerOptions(port=0, trust=True)) as port:
            connection = connected(port)
            assert not others(connection)
            monkeypatch.setattr(Journal, "commit", slowly)
            done = pool.submit(connection.execute, "create table t as select 1")
            committing.wait()
        assert done.result().statusmessage == "SELECT 1"
        connection.close()
    with Store.open(tmp_path) as store, Engine(store).connect() as session:
        assert session.query("table t") == [("1",)]
    assert not [each for each in tmp_path.rglob("*") if each.stat().st_mode & 0o077]


def test_a_database_counts_its_transactions_and_rows(dsn):
    sql = """select xact_commit, xact_rollback, tup_inserted, tup_updated, tup_deleted
        from pg_stat_database where datname = current_database()"""
    with psycopg.connect(dsn, autocommit=True) as connection:
        before = connection.execute(sql).fetchone()
        connection.execute("create table t (n int); insert into t values (1), (2), (3)")
        connection.execute("begin; update t set n = 0 where n > 1; delete from t; rollback")
        after = connection.execute(sql).fetchone()
    assert [new - old for old, new in zip(before, after, strict=True)] == [2, 1, 3, 2, 3]


def test_the_log_follows_its_settings(dsn, caplog):
    caplog.set_level(logging.INFO, "howdah")
    with psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute("set log_duration = on")
        connection.execute("set log_min_messages = fatal")
        with pytest.raises(errors.DivisionByZero):
            connection.execute("select 1 / 0")
    assert [each.split(":")[0] for each in caplog.messages] == ["duration"]


def test_a_transaction_timeout_starts_when_it_is_set(dsn):
    with psycopg.connect(dsn) as connection, pytest.raises(psycopg.Error, match="transaction time"):
        connection.execute("set local transaction_timeout = 10; select pg_sleep(30)")
