"""A server and real Ray nodes on this machine."""

import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import psycopg
import pytest

from bench.nodes import free_port, kill, ray_cluster
from tests.s3 import new_bucket, s3_environment  # noqa: F401
from tests.server.process import needs_proc, served

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="install the extra cluster")

ROWS = 600_000
FILL = f"create table t as select n, n % 1000 as key from generate_series(1, {ROWS}) n"
ENDLESS = "select count(*) from t a join t b on a.n + b.n = 0"
SLOW = """
    select count(*), sum(n), count(distinct n) from t
    where (select sum(g) from generate_series(key, key + 150) g) > 0 and md5(n::text) <> ''
"""


def processes(group):
    """The name, the command line and the CPU ticks of each."""
    for each in Path("/proc").glob("[0-9]*"):
        try:
            fields = (each / "stat").read_text().rpartition(")")[2].split()
            if int(fields[3]) == group:
                yield int(each.name), (each / "cmdline").read_text(), int(fields[11])
        except OSError:
            continue


def workers(node):
    return {pid: ticks for pid, command, ticks in processes(node.pid) if "ray::Actor" in command}


def is_busy(node):
    before = sum(workers(node).values())
    time.sleep(0.3)
    return sum(workers(node).values()) - before > 3


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline


def while_busy(node, action):
    thread = threading.Thread(target=lambda: (until(lambda: is_busy(node)), action()))
    thread.start()
    return thread


@needs_ray
@needs_proc
def test_the_life_of_a_cluster(s3_environment, monkeypatch):  # noqa: F811
    """One test, because starting the nodes takes longer than all that it does with them."""
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("RAY_health_check_period_ms", "500")
    with (
        ray_cluster(3) as (address, nodes),
        served("--ray", address, "--storage", new_bucket(s3_environment)) as (dsn, _),
        psycopg.connect(dsn, autocommit=True) as connection,
    ):
        assert not any("dashboard.py" in it for _, it, _ in processes(nodes[0].pid))
        connection.execute(f"{FILL}; set howdah.distribute = always")
        plan = connection.execute("explain (analyze, format json) select key from t group by 1")
        assert "'Nodes': 3" in str(plan.fetchall())

        connection.execute("create table wide as select n, repeat(n::text, 100) as pad from t")
        assert connection.execute("select count(distinct pad) from wide").fetchall() == [(ROWS,)]

        canceller = while_busy(nodes[1], connection.cancel)
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute(ENDLESS)
        canceller.join()
        until(lambda: not any(map(is_busy, nodes)))

        killer = while_busy(nodes[2], lambda: kill(nodes[2]))
        assert connection.execute(SLOW).fetchall() == [(ROWS, ROWS * (ROWS + 1) // 2, ROWS)]
        assert nodes[2].poll() is not None
        killer.join()

        kill(nodes[0])
        with pytest.raises(psycopg.errors.SystemError, match="no Ray cluster is reachable"):
            until(lambda: connection.execute("select count(*) from t").fetchall() != [(ROWS,)])
        connection.execute("set howdah.distribute = never")
        assert connection.execute("select count(*) from t").fetchall() == [(ROWS,)]


@needs_ray
def test_local_starts_a_cluster():
    with served("--ray", "local") as (dsn, _), psycopg.connect(dsn) as connection:
        connection.execute("create table t as select 1 n; set howdah.distribute = always")
        assert "Workers Launched" in str(
            connection.execute("explain analyze select sum(n) from t").fetchall()
        )


@needs_ray
def test_an_address_with_no_cluster_gets_one_plain_line(tmp_path):
    command = [sys.executable, "-m", "howdah.cli", "serve", "--ray", f"127.0.0.1:{free_port()}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "no Ray cluster is reachable" in done.stderr


@needs_proc
def test_without_the_option_ray_is_not_loaded():
    with served() as (dsn, pid), psycopg.connect(dsn, autocommit=True) as connection:
        connection.execute(f"{FILL}; select key, count(*) from t group by key")
        assert "_raylet" not in Path(f"/proc/{pid}/maps").read_text()
        connection.execute("set howdah.distribute = always")
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="no Ray cluster"):
            connection.execute("select count(*) from t")
