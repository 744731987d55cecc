"""A server process: open the directory, see to the password, listen, and say how to connect."""

import errno
import os
import resource
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from ..exec.operators.warmup import warming_up
from ..exec.session import Engine
from ..exec.session.login import server_settings
from ..exec.session.provided import drop_unprovided
from ..exec.transactions.store import Store
from ..server import ServerOptions, serve
from ..server.following import following
from ..server.tls import Certificate
from .credentials import Login, prepare_login
from .failure import CommandError, printable, tell
from .logs import start_logging
from .sample import SAMPLE_DATABASE, load_sample
from .serve_options import ServeOptions

if TYPE_CHECKING:
    from ..exec.cluster.link import Cluster

_OWN_OPTIONS = {"max_connections": "--max-connections", "ssl": "--tls-cert and --tls-key"}
_LOOPBACK_FOR_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def serve_until_stopped(
    options: ServeOptions,
    format: str | None,
    file_options: Sequence[tuple[str, str]],
    subscribe: Callable[[Engine], None] | None = None,
) -> None:
    listening = _listening(options)
    listening.check()
    for folder in options.allow_files:
        if "://" not in folder and not os.path.isdir(folder):
            raise CommandError(f'--allow-files: "{folder}" is not a folder')
    start_logging(options.log_format)
    # Until the listener takes the signals over, one must close the store and the other do no harm.
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    _allow_many_files()
    for name, _ in options.set:
        if option := _OWN_OPTIONS.get(name.lower()):
            raise CommandError(f"--set cannot change {name}; use {option}")
    settings = {
        **dict(options.set),
        "max_connections": str(options.max_connections),
        "ssl": "on" if listening.certificate else "off",
    }
    server_settings(settings)  # A mistake in them must leave the directory as it is.
    with (
        _joined(options.ray) as cluster,
        Store.open(options.data, memory=options.memory, storage=options.storage) as store,
    ):
        engine = Engine(store, settings, allow_files=options.allow_files, cluster=cluster)
        login = prepare_login(store, os.environ.get("HOWDAH_PASSWORD") or None, trust=options.trust)
        if options.sample:
            load_sample(store)
        if options.files:
            from ..server.embedded.files import provide_files

            names = provide_files(engine, options.files, format, file_options, tell)
            print(f"Tables from files: {printable(', '.join(names))}.")
        drop_unprovided(engine)

        def ready(port: int) -> None:
            # Only now, so that a server that cannot listen leaves no slot on the source.
            if subscribe:
                # It waits for the source's open transactions, and Ctrl-C must end that.
                stop = signal.signal(signal.SIGINT, signal.default_int_handler)
                subscribe(engine)
                signal.signal(signal.SIGINT, stop)
            _announce(options, login, port)

        try:
            show = _show_copy if subscribe else None
            with engine.watching_memory(), warming_up(), following(engine, show):
                serve(engine, listening, ready)
        except OSError as error:
            raise _cannot_listen(options, error) from None


def _show_copy(table: str, estimate: int | None) -> AbstractContextManager[Callable[[int], None]]:
    from .progress import progress

    return progress(printable(table), estimate, " rows")


@contextmanager
def _joined(address: str | None) -> Generator["Cluster | None"]:
    if address is None:
        yield None
        return
    from ..exec.cluster.link import Cluster
    from ..exec.session.distribution import reaching
    from .progress import counted

    with closing(Cluster(address)) as cluster:
        with reaching(cluster):
            _, workers = cluster.connect()
        print(f"The Ray cluster has {counted(workers, 'worker')}.")
        yield cluster


def _listening(options: ServeOptions) -> ServerOptions:
    if bool(options.tls_cert) != bool(options.tls_key):
        raise CommandError("give both --tls-cert and --tls-key, or neither")
    return ServerOptions(
        options.host,
        options.port,
        options.trust,
        certificate=options.tls_cert
        and options.tls_key
        and Certificate(options.tls_cert, options.tls_key),
        allow_plaintext=options.allow_plaintext,
        authentication_timeout=options.authentication_timeout,
        metrics_host=options.metrics_host,
        metrics_port=options.metrics_port,
    )


def _allow_many_files() -> None:
    """Each connection takes one, and a service often starts with room for only 1024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _cannot_listen(options: ServeOptions, error: OSError) -> CommandError:
    if error.errno == errno.EADDRINUSE:
        reason = "the port is in use; choose another with --port"
    else:
        reason = os.strerror(error.errno) if error.errno else str(error)
    return CommandError(f"cannot listen on {_address(options.host, options.port)}: {reason}")


def _announce(options: ServeOptions, login: Login, port: int) -> None:
    host = options.host
    reachable = _address(_LOOPBACK_FOR_WILDCARD.get(host, host), port)
    database = SAMPLE_DATABASE if options.sample else "postgres"
    print(f'Howdah is serving "{options.data}" on {_address(host, port)}. Connect with:\n')
    print(f"    {login.psql_line(reachable, database)}\n")
    print(f"{login.advice} Ctrl-C stops the server.", flush=True)


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
