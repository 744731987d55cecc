"""The queue of heavy queries, and the watch over what cannot spill."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psycopg
import pytest

from howdah.exec.session import running
from howdah.storage.memory import Admission, Budget, admission
from howdah.values.errors import SqlError
from tests.exec.operators import modes
from tests.server.process import needs_proc, served, usage


def test_a_heavy_query_waits_for_its_turn_and_a_light_one_does_not(session, monkeypatch):
    session.sql(
        "create table small as select 1 n; create table big as select generate_series(1, 9) n"
    )
    queue = Admission(places=1)
    monkeypatch.setattr(session._state.engine, "admission", queue)
    monkeypatch.setattr(admission, "LONGEST_TURN", 3600)
    monkeypatch.setattr(running, "HEAVY_ROWS", 5)
    with queue.turn(lambda: None, nullcontext()):
        assert session.query("select sum(n) from small") == [("1",)]
        session.sql("set statement_timeout = 200")
        with pytest.raises(SqlError, match="statement timeout"):
            session.sql("select sum(n) from big")
    assert session.query("reset statement_timeout; select sum(n) from big") == [("45",)]


def test_turns_come_in_the_order_of_arrival():
    queue, order = Admission(places=1), []

    def take(number, is_waiting):
        def check():
            is_waiting.set()

        with queue.turn(check, nullcontext()):
            order.append(number)

    with ThreadPoolExecutor(5) as pool, queue.turn(lambda: None, nullcontext()):
        for number in range(5):
            pool.submit(take, number, is_waiting := threading.Event())
            is_waiting.wait()
    assert order == [0, 1, 2, 3, 4]


@needs_proc
def test_what_cannot_spill_fails_alone():
    greedy = (
        "select length(string_agg(repeat(n::text, 100), '')) from generate_series(1, 30000000) n"
    )
    with served("--memory", "128MB") as (dsn, pid), psycopg.connect(dsn, autocommit=True) as it:
        with pytest.raises(psycopg.errors.OutOfMemory):
            it.execute(greedy)
        for size, error in ((50_000, "ProgramLimitExceeded"), (1_000, "OutOfMemory")):
            with pytest.raises(getattr(psycopg.errors, error)):
                it.execute(f"select length(replace(repeat('x', 100000), 'x', repeat('y', {size})))")
        assert it.execute("select 1").fetchall() == [(1,)]
        assert usage(pid)["peak MB"] < 1024


@pytest.mark.parametrize(
    "endless",
    [
        "select count(*) from t a, t b, t c where a.n + b.n + c.n < 0",
        "select count(*) from generate_series(1, 9000000000000) g where g % 7 = 9",
        "select count(*) from t, generate_series(1, 9000000000000 + n) g where g < 0",
        "select max(length(s)) from (select string_agg(n::text, '') over (order by n) s from t) x",
    ],
)
def test_compiled_code_stops_at_a_timeout(session, endless):
    session.sql("create table t as select generate_series(1, 300000) n")
    session.sql("set statement_timeout = 300")
    with pytest.raises(SqlError, match="statement timeout"):
        session.sql(endless)


def test_temporary_files_keep_to_their_limit(session, monkeypatch):
    monkeypatch.setattr(Budget, "statement", 1 << 20)
    query = "select count(*) from (select from generate_series(1, 500000) g order by -g offset 1) s"
    assert session.query(query) == [("499999",)]
    session.sql("set temp_file_limit = '1MB'")
    with pytest.raises(SqlError, match="temp_file_limit") as caught:
        session.sql(query)
    assert caught.value.state == "53400"


@pytest.mark.parametrize("key", ["n", "s"])
def test_a_sort_of_a_few_long_texts_spills_only_a_few_times_their_size(session, monkeypatch, key):
    modes.enter(modes.COMPILED, monkeypatch)
    monkeypatch.setattr(Budget, "statement", 1 << 20)
    session.sql("set temp_file_limit = '40MB'")
    texts = "select n, repeat(chr(n), 200000) s from generate_series(120, 81, -1) n"
    query = f"select ascii(s) from (select * from ({texts}) a order by {key} offset 1) b"
    assert session.query(query) == [(str(n),) for n in range(82, 121)]
