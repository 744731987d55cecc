"""`howdah serve`: open the directory, see to the password, listen, and say how to connect."""

import errno
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..exec.transactions.store import Store
from ..server import ServerOptions, serve
from .credentials import Login, prepare_login
from .failure import CommandError
from .sample import SAMPLE_DATABASE, load_sample

_CACHE_SHARE = 4
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_LOOPBACK_FOR_WILDCARD = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True, slots=True, kw_only=True)
class ServeCommand:
    data: Path
    host: str
    port: int
    memory: int | None
    trust: bool
    sample: bool
    password: str | None

    def run(self) -> int:
        self._check_host()
        logging.basicConfig(format="%(asctime)s %(levelname)s: %(message)s")
        logging.getLogger("howdah").setLevel(logging.INFO)
        # Until the listener takes the signal over, it must still close the store.
        signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit(0))
        # What was imported is never garbage, and walking it would lengthen each full collection.
        gc.freeze()
        cache_bytes = self.memory or _available_memory() // _CACHE_SHARE
        with Store.open(self.data, cache_bytes=cache_bytes) as store:
            login = prepare_login(store, self.password, trust=self.trust)
            if self.sample:
                load_sample(store)
            options = ServerOptions(self.host, self.port, self.trust)
            try:
                serve(store, options, partial(self._announce, login))
            except OSError as error:
                raise self._cannot_listen(error) from None
        return 0

    def _check_host(self) -> None:
        try:
            found = socket.getaddrinfo(self.host or None, self.port, flags=socket.AI_PASSIVE)
        except (OSError, UnicodeError):
            raise CommandError(f'cannot listen on "{self.host}": no such host') from None
        addresses = (ipaddress.ip_address(address[0]) for *_, address in found)
        if self.trust and not all(each.is_loopback for each in addresses):
            raise CommandError(f'--trust is for loopback only, and "{self.host}" is not')

    def _cannot_listen(self, error: OSError) -> CommandError:
        if error.errno == errno.EADDRINUSE:
            reason = "the port is in use; choose another with --port"
        else:
            reason = os.strerror(error.errno) if error.errno else str(error)
        return CommandError(f"cannot listen on {_address(self.host, self.port)}: {reason}")

    def _announce(self, login: Login, port: int) -> None:
        reachable = _address(_LOOPBACK_FOR_WILDCARD.get(self.host, self.host), port)
        database = SAMPLE_DATABASE if self.sample else "postgres"
        print(f'Howdah is serving "{self.data}" on {_address(self.host, port)}. Connect with:\n')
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
