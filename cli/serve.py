"""`howdah serve`: open the directory, see to the password, listen, and say how to connect."""

import argparse
import errno
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

from ..exec.transactions.store import Store
from ..server import ServerOptions, serve
from .credentials import Login, prepare_login
from .failure import CommandError
from .options import declare_options, read_options
from .sample import SAMPLE_DATABASE, load_sample
from .serve_options import ServeOptions

_CACHE_SHARE = 4
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_LOOPBACK_FOR_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def declare(parser: argparse.ArgumentParser) -> None:
    declare_options(parser, ServeOptions)
    parser.epilog = (
        "An option such as --port is also read from HOWDAH_PORT, and then from port in the file "
        "of --config. On the first start, the password of the user postgres is taken from "
        "HOWDAH_PASSWORD. Without that, one is generated and kept in the file pgpass in the data "
        "directory."
    )


def run(arguments: argparse.Namespace) -> int:
    options = read_options(ServeOptions, arguments)
    _check_host(options)
    logging.basicConfig(format="%(asctime)s %(levelname)s: %(message)s")
    logging.getLogger("howdah").setLevel(logging.INFO)
    # Until the listener takes the signal over, it must still close the store.
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
    # What was imported is never garbage, and walking it would lengthen each full collection.
    gc.freeze()
    cache_bytes = options.memory or _available_memory() // _CACHE_SHARE
    with Store.open(options.data, cache_bytes=cache_bytes) as store:
        login = prepare_login(store, os.environ.get("HOWDAH_PASSWORD") or None, trust=options.trust)
        if options.sample:
            load_sample(store)
        listening = ServerOptions(options.host, options.port, options.trust)
        try:
            serve(store, listening, partial(_announce, options, login))
        except OSError as error:
            raise _cannot_listen(options, error) from None
    return 0


def _check_host(options: ServeOptions) -> None:
    host = options.host
    try:
        found = socket.getaddrinfo(host or None, options.port, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError):
        raise CommandError(f'cannot listen on "{host}": no such host') from None
    addresses = (ipaddress.ip_address(address[0]) for *_, address in found)
    if options.trust and not all(each.is_loopback for each in addresses):
        raise CommandError(f'--trust is for loopback only, and "{host}" is not')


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


def _available_memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(physical, int(_CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):
        return physical
