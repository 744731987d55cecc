"""Starts and stops a server."""

import asyncio
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from functools import partial

from uvloop import new_event_loop

from ..exec.session import Engine, shutdown_error
from ..system.monitoring import Peer
from ..values.errors import SqlError, SqlState
from .address import advertised
from .connection import Connection
from .conversation import Conversation
from .options import ServerOptions

_RECURSION_LIMIT = 20_000
_STACK_BYTES = 128 * 2**20
_SWITCH_SECONDS = 0.0005
_SPARE_WORKERS = 64
_SPARE_LOGINS = 256
_CHECK_SECONDS = 0.2

_log = logging.getLogger("howdah")


def serve(engine: Engine, options: ServerOptions, on_ready: Callable[[int], None]) -> None:
    """Serve until SIGTERM or SIGINT. `on_ready` gets the port; `OSError` means none was bound."""
    listener = _Listener(engine, options)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda _number, _frame: listener.stop())
    signal.signal(signal.SIGHUP, lambda _number, _frame: _reload_certificate(options))
    listener.run(on_ready)


@contextmanager
def running(engine: Engine, options: ServerOptions) -> Generator[int, None, None]:
    """Serve from a background thread for the length of the block, which gets the port."""
    listener = _Listener(engine, options)
    port: Future[int] = Future()

    def run() -> None:
        try:
            listener.run(port.set_result)
        except OSError as error:
            port.set_exception(error)

    thread = threading.Thread(target=run, name="howdah-listener", daemon=True)
    thread.start()
    try:
        yield port.result()
    finally:
        listener.stop()
        thread.join()


class _Listener:
    def __init__(self, engine: Engine, options: ServerOptions) -> None:
        options.check()
        tune_interpreter()
        self._options = options
        self._engine = engine
        # Only a session can keep a worker waiting, so there is always one for a newcomer.
        self._workers = ThreadPoolExecutor(engine.capacity + _SPARE_WORKERS, "howdah-session")
        self._connections: dict[Connection, None] = {}
        """The oldest first."""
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
        options, port = self._options, self._options.port
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._end_connections)
            for family, host in options.addresses():
                link = socket.create_server((host, port), family=family, backlog=1024)
                stack.enter_context(link).setblocking(False)
                port = link.getsockname()[1]
                self._loop.add_reader(link.fileno(), self._accept, link)
                stack.callback(self._loop.remove_reader, link.fileno())
            if options.metrics_port is not None:
                self._serve_metrics(stack, options.metrics_port)
            if not options.is_private:
                path = self._engine.store.path
                stack.enter_context(advertised(path, options.host, port, options.password))
            stack.callback(asyncio.create_task(self._check_clients()).cancel)
            on_ready(port)
            await self._stopping.wait()

    def _serve_metrics(self, stack: AsyncExitStack, port: int) -> None:
        from .metrics import serving_metrics  # Only a server that needs it waits for the import.

        host = self._options.metrics_host
        port = stack.enter_context(serving_metrics(self._engine, host, port))
        _log.info("metrics are at http://%s:%d/metrics", host, port)

    def _accept(self, listening: socket.socket) -> None:
        try:
            link, (host, port, *_) = listening.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError as error:
            _log.warning("could not accept a connection: %s", error.strerror)
            self._pause(listening)
            return
        self._make_room()
        peer = Peer(host, port, reached=Peer(*link.getsockname()[:2]))
        converse = partial(Conversation, self._engine, self._options, peer)
        connection = Connection(link, converse, self._workers)
        self._connections[connection] = None
        connection.finished.add_done_callback(lambda _: self._connections.pop(connection))

    def _pause(self, listening: socket.socket) -> None:
        """Out of files, the listener would be ready to accept again and again."""

        def resume() -> None:
            if not self._stopping.is_set():
                self._loop.add_reader(listening.fileno(), self._accept, listening)

        self._loop.remove_reader(listening.fileno())
        self._loop.call_later(_CHECK_SECONDS, resume)

    def _make_room(self) -> None:
        """Drops the slowest client that has not logged in, so that such clients shut nobody out."""
        if len(self._connections) >= self._engine.capacity + _SPARE_LOGINS:
            waiting = (it.conversation for it in self._connections if it.conversation.is_stranger)
            if slowest := next(waiting, None):
                slowest.end(
                    SqlError(SqlState.TOO_MANY_CONNECTIONS, "sorry, too many clients already")
                )

    async def _check_clients(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            for each in self._connections:
                if not each.finished.done():
                    each.check_client()

    async def _end_connections(self) -> None:
        """A commit that has begun runs to its end, and its client is told of it."""
        if connections := list(self._connections):
            for each in connections:
                each.conversation.end(shutdown_error())
            await asyncio.wait([each.finished for each in connections])


def _reload_certificate(options: ServerOptions) -> None:
    try:
        if options.certificate:
            options.certificate.reload()
    except SqlError as error:
        _log.warning("%s", error)


def tune_interpreter() -> None:
    # Plans are trees that we recurse over.
    threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    # A statement that computes in Python hands the others their turn sooner.
    sys.setswitchinterval(_SWITCH_SECONDS)
