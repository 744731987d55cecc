"""Starts and stops a server."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ..exec.session import Engine, shutdown_error
from ..exec.transactions.store import Store
from .connection import Connection
from .conversation import Conversation

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

_RECURSION_LIMIT = 20_000
_STACK_BYTES = 128 * 2**20
_SWITCH_SECONDS = 0.0005
_SPARE_WORKERS = 16


@dataclass(frozen=True, slots=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int = 5432
    """0 takes any free port."""
    trust: bool = False
    """Let clients in without a password."""


def serve(store: Store, options: ServerOptions, on_ready: Callable[[int], None]) -> None:
    """Serve until SIGTERM or SIGINT. `on_ready` gets the port; `OSError` means none was bound."""
    listener = _Listener(store, options)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: listener.stop())
    listener.run(on_ready)


@contextmanager
def running(store: Store, options: ServerOptions) -> Generator[int, None, None]:
    """Serve from a background thread for the length of the block, which gets the port."""
    listener = _Listener(store, options)
    port: Future[int] = Future()

    def run() -> None:
        try:
            listener.run(port.set_result)
        except OSError as error:
            port.set_exception(error)

    thread = threading.Thread(target=run, name="howdah-listener")
    thread.start()
    try:
        yield port.result()
    finally:
        listener.stop()
        thread.join()


class _Listener:
    def __init__(self, store: Store, options: ServerOptions) -> None:
        _tune_interpreter()
        self._options = options
        self._engine = Engine(store)
        # Only a session can keep a worker waiting, so there is always one for a newcomer.
        self._workers = ThreadPoolExecutor(self._engine.capacity + _SPARE_WORKERS, "howdah-session")
        self._connections: set[Connection] = set()
        self._loop: asyncio.AbstractEventLoop = new_event_loop()
        self._stopping = asyncio.Event()

    def run(self, on_ready: Callable[[int], None]) -> None:
        try:
            self._loop.run_until_complete(self._listen(on_ready))
        finally:
            self._workers.shutdown()
            self._loop.close()

    def stop(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stopping.set)

    async def _listen(self, on_ready: Callable[[int], None]) -> None:
        host, port = self._options.host, self._options.port
        server = await asyncio.get_running_loop().create_server(
            self._accept, host, port, backlog=1024
        )
        try:
            on_ready(server.sockets[0].getsockname()[1])
            await self._stopping.wait()
        finally:
            server.close()
            await self._end_connections()

    def _accept(self) -> Connection:
        converse = partial(Conversation, self._engine, trust=self._options.trust)
        connection = Connection(converse, self._workers)
        self._connections.add(connection)
        connection.finished.add_done_callback(lambda _: self._connections.discard(connection))
        return connection

    async def _end_connections(self) -> None:
        if not (connections := list(self._connections)):
            return
        for each in connections:
            each.end(shutdown_error())
        await asyncio.wait([each.finished for each in connections])
        # What a client has not read by now, it never will.
        for each in connections:
            each.abort()


def _tune_interpreter() -> None:
    # Plans are trees that we recurse over, in Python and in DataFusion.
    threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    # A statement that computes in Python hands the event loop its turn sooner.
    sys.setswitchinterval(_SWITCH_SECONDS)
