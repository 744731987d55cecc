"""The `howdah` command, as a user runs it."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from importlib.metadata import version

import psycopg
import pytest

from howdah.cli.main import main
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store

HOWDAH = [sys.executable, "-m", "howdah.cli"]


@pytest.fixture(autouse=True)
def no_password_at_hand(monkeypatch):
    for name in ("HOWDAH_PASSWORD", "PGPASSWORD"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def own_signal_handlers():
    saved = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGINT)}
    yield
    for number, handler in saved.items():
        signal.signal(number, handler)


@contextmanager
def serving(data, *options, stop=signal.SIGTERM, log=None):
    """Start a server, give the address on its psql line, and see that it stops cleanly."""
    command = [*HOWDAH, "serve", "--data", data, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as it:
        try:
            line = next((each for each in it.stdout if "psql" in each), None)
            assert line, it.stderr.read()
            yield shlex.split(line)[1]
        finally:
            it.send_signal(stop)
            _, errors = it.communicate(timeout=60)
    assert it.returncode == 0
    assert "Traceback" not in errors
    if log is not None:
        log += errors.splitlines()


def ask(url, sql, **options):
    with psycopg.connect(url, **options) as connection:
        return connection.execute(sql).fetchone()


def complaint(capsys, *arguments):
    """The one line that a failing command prints."""
    try:
        status = main(list(map(str, arguments)))
    except SystemExit as exit:
        status = exit.code
    output, errors = capsys.readouterr()
    assert status and not output
    assert re.fullmatch("howdah: .+\n", errors)
    return errors


def test_the_printed_line_reaches_the_sample_on_every_start(tmp_path):
    data, total = tmp_path / "my data", "select count(*), sum(revenue) from monthly_revenue"
    with serving(data, "--sample") as url:
        first = ask(url, total)
        assert ask(url, "select count(*) from orders") == (20_000,)
        ask(url, "insert into products values (0, 'Mine', 'other', 1) returning id")
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            ask(url, "select 1", password="a guess")
    assert (data / "pgpass").stat().st_mode & 0o777 == 0o600
    with serving(data, "--sample", stop=signal.SIGINT) as url:
        assert ask(url, total) == first
        assert ask(url, "select name from products where id = 0") == ("Mine",)


def test_a_chosen_password_is_never_written_down(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOWDAH_PASSWORD", "correct horse")
    data, copy = tmp_path / "data", tmp_path / "copy"
    with serving(data) as url:
        assert ask(url, "select current_user", password="correct horse") == ("postgres",)
        assert "in use by another server" in complaint(capsys, "serve", "--data", data)
        assert main(["backup", "--data", str(data), str(copy)]) == 0
    assert "horse" not in url
    assert not any(b"horse" in each.read_bytes() for each in data.iterdir() if each.is_file())
    assert main(["check", "--data", str(copy)]) == 0


def test_help_and_version_do_not_load_the_engine():
    for option, expected in (("--help", "serve"), ("--version", f"howdah {version('howdah')}")):
        command = [sys.executable, "-X", "importtime", *HOWDAH[1:], option]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert expected in done.stdout
        assert not re.search("pyarrow|llvmlite|sqlglot|numpy", done.stderr)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--port", "http"], "not a port"),
        (["--port", "65536"], "not a port"),
        (["--memory", "lots"], "not a size"),
        (["--memory", "512"], "less than 1MB"),
        (["--host", "0.0.0.0"], "needs TLS"),
        (["--tls-cert", "a.pem"], "both"),
        (["--set", "colour=red"], "unrecognized configuration parameter"),
        (["--fast"], "unrecognized arguments"),
        (["--trust", "--host", "0.0.0.0"], "loopback only"),
        (["--trust", "--host", ""], "loopback only"),
    ],
)
def test_a_bad_option_touches_nothing(tmp_path, capsys, options, cause):
    assert cause in complaint(capsys, "serve", "--data", tmp_path / "data", *options)
    assert not list(tmp_path.iterdir())


def test_a_busy_port(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert "port is in use" in complaint(capsys, "serve", "--data", tmp_path, "--port", port)
    Store.open(tmp_path).close()


def test_a_directory_that_cannot_be_made(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert "Not a directory" in complaint(capsys, "serve", "--data", tmp_path / "file" / "data")


def test_an_unwritable_directory(tmp_path):
    # Root may write anywhere, unless it gives that up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere, and setpriv is not on PATH")
    tmp_path.chmod(0o500)
    command = [*unprivileged, *HOWDAH, "serve", "--data", tmp_path, "--port", "0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "Permission denied" in line


def test_check_names_a_damaged_file(tmp_path, capsys):
    with Store.open(tmp_path) as store, closing(Engine(store).connect()) as session:
        session.sql("create table t as select generate_series(1, 1000) as n")
        session.sql("vacuum t")
    (segment,) = tmp_path.rglob("*.parquet")
    segment.write_bytes(segment.read_bytes()[::-1])
    assert main(["check", "--data", str(tmp_path)]) == 1
    assert segment.name in capsys.readouterr().out


def test_a_path_that_the_system_refuses(tmp_path, capsys):
    assert "too long" in complaint(capsys, "check", "--data", tmp_path / ("x" * 300))


def test_check_and_backup_want_a_data_directory(tmp_path, capsys):
    assert "not a Howdah data directory" in complaint(capsys, "check", "--data", tmp_path)
    assert "not a Howdah" in complaint(capsys, "backup", "--data", tmp_path, tmp_path / "copy")


def test_passwd_resets_a_lost_password(tmp_path, monkeypatch, capsys):
    with serving(tmp_path) as url:
        monkeypatch.setenv("HOWDAH_PASSWORD", "new one")
        assert "stop it first" in complaint(capsys, "passwd", "--data", tmp_path)
    assert "does not exist" in complaint(capsys, "passwd", "--data", tmp_path, "nobody")
    assert main(["passwd", "--data", str(tmp_path)]) == 0
    with serving(tmp_path) as url:
        assert ask(url, "select 1", password="new one") == (1,)


def test_options_from_a_file_and_the_environment_and_a_json_log(tmp_path, monkeypatch):
    (file := tmp_path / "howdah.toml").write_text(
        'trust = true\nmax_connections = 7\nlog-format = "json"\nset = ["log_statement=all"]\n'
    )
    monkeypatch.setenv("HOWDAH_MAX_CONNECTIONS", "9")
    with serving(tmp_path / "data", "--config", file, log=(log := [])) as url:
        assert ask(url, "show max_connections") == ("9",)
    entries = [json.loads(each) for each in log]
    assert ("postgres", "show max_connections") in [(it["user"], it["statement"]) for it in entries]
