"""Starts the servers that the benchmarks compare, each on a port and a directory of its own."""

import multiprocessing
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import duckdb
import psycopg

from .measure import Failure
from .nodes import free_port

_MEMORY_MB = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20
_START_SECONDS = 120
_PASSWORD = secrets.token_hex(8)
"""One for the run, since a data directory keeps that of its first server."""

# The usual advice for a warehouse on flash. Commits stay as durable as they are by default.
_TUNING = {
    "shared_buffers": f"{_MEMORY_MB // 4}MB",
    "effective_cache_size": f"{_MEMORY_MB * 3 // 4}MB",
    "work_mem": "256MB",
    "maintenance_work_mem": "1GB",
    "max_parallel_workers_per_gather": os.cpu_count(),
    "random_page_cost": 1.1,
    "jit": "off",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "max_wal_size": "16GB",
    # The benchmark vacuums after each load, and nothing should run behind another peer's turn.
    "autovacuum": "off",
}


class Howdah:
    """`howdah serve`, with default options but for those given."""

    def __init__(self, data: Path, options: Sequence[str] = (), threads: int | None = None) -> None:
        port, password = free_port(), _PASSWORD
        program = Path(sys.executable).with_name("howdah")
        self.dsn = f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
        self._data = data
        self._command = [program, "serve", "--data", data, "--port", str(port), *options]
        self._environment = os.environ | {"HOWDAH_PASSWORD": password}
        if threads:
            self._environment["HOWDAH_THREADS"] = str(threads)
        self._process: subprocess.Popen[bytes]

    def start(self) -> None:
        self._process = subprocess.Popen(
            self._command, env=self._environment, stdout=subprocess.DEVNULL
        )
        _await_login(self.dsn, self._process)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def disk_bytes(self) -> int:
        return sum(each.stat().st_size for each in self._data.rglob("*") if each.is_file())

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024


@contextmanager
def howdah(*options: str, threads: int | None = None) -> Iterator[Howdah]:
    with tempfile.TemporaryDirectory() as folder:
        server = Howdah(Path(folder) / "data", options, threads)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def postgresql(programs: Path | None, more: Mapping[str, str] | None = None) -> Iterator[str]:
    """The DSN of a tuned server. Its `programs` are looked for on PATH if not given."""
    initdb, postgres = (_program(name, programs) for name in ("initdb", "postgres"))
    version = subprocess.check_output([postgres, "--version"], text=True).strip()
    if not re.search(r"\) 18\b", version):
        raise Failure(f"{postgres} is {version}: name the folder of version 18 with --postgresql")
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        port, password = free_port(), secrets.token_hex(8)
        Path(folder, "password").write_text(password)
        login = ["--username=postgres", "--auth=scram-sha-256", "--pwfile=password"]
        locale = ["--encoding=UTF8", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        quietly = {"cwd": folder, "user": user, "stdout": subprocess.DEVNULL}
        subprocess.run([initdb, "--pgdata=data", *login, *locale], check=True, **quietly)
        settings = _TUNING | {"port": port, "listen_addresses": "127.0.0.1"}
        settings |= {"unix_socket_directories": "", "log_min_messages": "panic", **(more or {})}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with subprocess.Popen([postgres, "-D", "data", *options], **quietly) as process:
            try:
                dsn = f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
                _await_login(dsn, process)
                yield dsn
            finally:
                # An immediate shutdown: nobody will read the directory again.
                process.send_signal(signal.SIGQUIT)


@contextmanager
def buenavista() -> Iterator[str]:
    """The DSN of DuckDB in memory, behind buenavista's rendering of the protocol."""
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(target=_serve_buenavista, args=(theirs,))
    process.start()
    theirs.close()
    try:
        yield f"postgresql://127.0.0.1:{ours.recv()}"
    finally:
        process.terminate()
        process.join()


class _OlderDuckDB:
    """DuckDB 2 under the method names of version 1, which buenavista calls."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.fetch_record_batch = connection.to_arrow_reader

    def cursor(self) -> "_OlderDuckDB":
        return _OlderDuckDB(self._connection.cursor())

    def __getattr__(self, name: str) -> object:
        return getattr(self._connection, name)


def _serve_buenavista(parent: Connection) -> None:
    from buenavista.backends.duckdb import DuckDBConnection
    from buenavista.postgres import BuenaVistaServer

    warnings.simplefilter("ignore")  # DuckDB would rather that buenavista fetched otherwise.
    server = BuenaVistaServer(("127.0.0.1", 0), DuckDBConnection(_OlderDuckDB(duckdb.connect())))
    parent.send(server.server_address[1])
    server.serve_forever()


def _program(name: str, folder: Path | None) -> Path:
    if (found := shutil.which(name, path=folder)) is None:
        where = folder or "PATH"
        raise Failure(f"{name} is not in {where}: name PostgreSQL 18's folder with --postgresql")
    return Path(found).resolve()


def _await_login(dsn: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None:
        try:
            return psycopg.connect(dsn).close()
        except psycopg.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    raise Failure(f"the server ended as it started: {server.args}")
