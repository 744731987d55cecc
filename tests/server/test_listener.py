"""A real server and real sockets. The order of events is asserted, never their speed."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.server import ServerOptions, replies, running
from tests.server.client import message, query, split, startup, summary

SLEEP = "select pg_sleep(600)"
COMPUTE = """
    select count(*) from generate_series(1, 300000) a, generate_series(1, 300000) b
    where (a + b) % 7 = 3
"""


@pytest.fixture
def connect(dsn):
    connections = []

    def connect(**options):
        connections.append(psycopg.connect(dsn, autocommit=True, **options))
        return connections[-1]

    yield connect
    for each in connections:
        each.close()


@pytest.fixture
def background():
    with ThreadPoolExecutor(40) as pool:
        yield pool.submit


def value(connection, sql, *parameters):
    return connection.execute(sql, parameters or None).fetchone()[0]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def others(connection, state="%"):
    sql = """
        select count(*) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid() and state like %s
    """
    return value(connection, sql, state)


def raw(dsn, *messages):
    target = conninfo_to_dict(dsn)
    link = socket.create_connection((target["host"], target["port"]))
    link.sendall(startup(user="postgres", database=target["dbname"]) + b"".join(messages))
    return link


@pytest.mark.parametrize("sql", [SLEEP, COMPUTE], ids=["waiting", "computing"])
def test_a_long_query_delays_nobody_and_can_be_cancelled(connect, background, sql):
    busy, other = connect(), connect()
    long = background(busy.execute, sql)
    eventually(lambda: others(other, "active"))
    assert value(connect(), "select 1") == 1
    assert not long.done()
    busy.cancel_safe()
    assert isinstance(long.exception(), errors.QueryCanceled)
    assert value(busy, "select 2") == 2


def test_waiting_sessions_do_not_use_up_the_workers(connect, background):
    sleepers = [background(connect().execute, SLEEP) for _ in range(35)]
    other = connect()
    eventually(lambda: others(other, "active") == 35)
    other.execute("""
        select pg_cancel_backend(pid) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid()
    """)
    assert all(isinstance(each.exception(), errors.QueryCanceled) for each in sleepers)


def test_a_cancel_needs_the_secret(dsn, connect, background):
    busy, other = connect(), connect()
    pid = busy.info.backend_pid
    long = background(busy.execute, SLEEP)
    eventually(lambda: others(other, "active"))
    with socket.create_connection((other.info.host, other.info.port)) as link:
        link.sendall(message(b"", (80877102).to_bytes(4) + pid.to_bytes(4) + b"nope"))
        assert link.recv(1) == b""
    assert value(other, "select pg_terminate_backend(%s, 30000)", pid)
    assert isinstance(long.exception(), errors.AdminShutdown)


def test_a_cancel_of_nothing_spares_the_next_statement(connect):
    connection = connect()
    connection.cancel_safe()
    assert value(connection, "select count(*) from generate_series(1, 100)") == 100


def test_a_dropped_connection_stops_its_work(dsn, connect):
    other = connect()
    with raw(dsn, query(SLEEP)):
        eventually(lambda: others(other, "active"))
    eventually(lambda: not others(other))


def test_a_client_that_vanishes_in_mid_copy_leaves_nothing(dsn, connect):
    other = connect()
    other.execute("create table t (n int primary key); insert into t values (0)")
    data = "".join(f"{n}\n" for n in range(1, 100_000)).encode()
    with raw(dsn, query("copy t from stdin"), message(b"d", data)):
        eventually(lambda: others(other, "active"))
    eventually(lambda: not others(other))
    other.execute("insert into t values (1)")
    assert value(other, "select count(*) from t") == 2


def test_a_slow_reader_holds_back_the_server(dsn, monkeypatch):
    """However far the client has read, the server has pulled only a little more."""
    pulled, encode = 0, replies.data_rows

    def counting(batch, formats):
        nonlocal pulled
        pulled += batch.num_rows
        return encode(batch, formats)

    monkeypatch.setattr(replies, "data_rows", counting)
    total, row_size, received, tail = 10_000_000, 19, 0, b""
    sql = f"select n from generate_series({total + 1}, {2 * total}) n"
    with raw(dsn, query(sql)) as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**18)
        eventually(lambda: pulled)
        time.sleep(0.5)
        while b"SELECT 10000000\0" not in tail:
            assert pulled - received // row_size < total // 10
            data = link.recv(2**18)
            assert data
            received, tail = received + len(data), tail[-32:] + data[-32:]
    assert received // row_size >= total


def test_a_client_that_does_not_read_can_be_thrown_out(dsn, connect):
    other = connect()
    with raw(dsn, query("select repeat('x', 1000) from generate_series(1, 1000000)")):
        eventually(lambda: others(other, "active"))
        time.sleep(0.3)
        sql = """
            select pg_terminate_backend(pid, 30000) from pg_stat_activity
            where datname = current_database() and pid <> pg_backend_pid()
        """
        assert value(other, sql)


def test_timeouts(connect):
    connection = connect(options="-c statement_timeout=20")
    with pytest.raises(errors.QueryCanceled, match="statement timeout"):
        connection.execute(SLEEP)
    other = connect()
    connection.execute("set idle_in_transaction_session_timeout = 10; begin")
    eventually(lambda: not others(other))
    with pytest.raises((errors.IdleInTransactionSessionTimeout, psycopg.OperationalError)):
        connection.execute("select 1")


def test_a_notification_reaches_an_idle_listener(connect):
    listener, sender = connect(), connect()
    listener.execute("listen news")
    sender.execute("begin; notify news, 'undone'; rollback; notify other; notify news, 'hello'")
    [heard] = listener.notifies(timeout=30, stop_after=1)
    assert (heard.channel, heard.payload, heard.pid) == ("news", "hello", sender.info.backend_pid)


def test_passwords_and_shutdown(tmp_path, background):
    store = Store.open(tmp_path / "data")
    with Engine(store).connect() as session:
        session.sql("alter role postgres password 'sécret'")
    with running(Engine(store), ServerOptions(port=0)) as port:
        dsn = f"host=127.0.0.1 port={port} user=postgres"
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(dsn, password="wrong")
        busy, other = (psycopg.connect(dsn, password="sécret", autocommit=True) for _ in range(2))
        long = background(busy.execute, SLEEP)
        eventually(lambda: others(other, "active"))
        with (
            pytest.raises(OSError, match="in use"),
            running(Engine(store), ServerOptions(port=port)),
        ):
            pass
    assert isinstance(long.exception(), errors.AdminShutdown)
    busy.close()
    other.close()
    store.close()


def test_libpq_logs_in_with_any_password(tmp_path):
    passwords = ["🐘 é", "a\tb", "\ufb01\xa0\xad", "\xad", "a\u200bb", "e\u0340", "\u05d0a\xaa"]
    with (
        Store.open(tmp_path) as store,
        (engine := Engine(store)).connect() as admin,
        running(engine, ServerOptions(port=0)) as port,
    ):
        for each in passwords:
            admin.sql(f"alter role postgres password '{each}'")
            with psycopg.connect(host="127.0.0.1", port=port, user="postgres", password=each) as it:
                assert value(it, "select 1") == 1


@pytest.mark.parametrize("seconds", [0, 1.2])
def test_a_client_that_half_closes_gets_its_answers(dsn, connect, seconds):
    other = connect()
    other.execute("create table t (n int)")
    insert = query(f"insert into t select 1 from pg_sleep({seconds})")
    with raw(dsn, insert, query("insert into t values (2)")) as link:
        link.shutdown(socket.SHUT_WR)
        heard = [summary(*it) for it in split(b"".join(iter(lambda: link.recv(65536), b"")))]
    assert [it for it in heard if it[0] in "CE"] == ["C INSERT 0 1"] * 2
    assert value(other, "select sum(n) from t") == 3


def test_a_statement_can_be_set_to_outlast_its_client(dsn, connect):
    other = connect()
    other.execute("create table t (n int)")
    insert = query("insert into t select 1 from pg_sleep(1.2)")
    sleepers = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
    with raw(dsn, query("set client_connection_check_interval = 0"), insert):
        eventually(lambda: value(other, sleepers))
    eventually(lambda: not others(other))
    assert value(other, "select count(*) from t") == 1


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="the system has no such option")
def test_keepalive_settings_reach_the_socket(connect, monkeypatch):
    seen, real = [], socket.socket.setsockopt
    monkeypatch.setattr(socket.socket, "setsockopt", lambda *it: seen.append(it[2:]) or real(*it))
    connect().execute("set tcp_keepalives_idle = '2min'")
    eventually(lambda: (socket.TCP_KEEPIDLE, 120) in seen)
