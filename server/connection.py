"""Carries bytes between a socket and a conversation."""

import asyncio
import logging
import select
import socket
import struct
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import suppress

from ..exec.session import Deadline
from ..values.errors import SqlError, SqlState
from ..values.settings import Settings
from .conversation import Conversation
from .wire import ClientSocket

_READ_BYTES = 2**18
_PATIENCE = struct.pack("ll", 0, 10_000)
"""How long a worker waits for its socket at a time: a `timeval` of 10 ms."""
_STOPPED_SENDING = getattr(select, "POLLRDHUP", select.POLLHUP)
_RESET = select.POLLHUP | select.POLLERR
_TCP_OPTIONS: Mapping[str, int] = {
    setting: getattr(socket, option)
    for setting, option in (
        ("tcp_keepalives_count", "TCP_KEEPCNT"),
        ("tcp_keepalives_idle", "TCP_KEEPIDLE"),
        ("tcp_keepalives_interval", "TCP_KEEPINTVL"),
        ("tcp_user_timeout", "TCP_USER_TIMEOUT"),
    )
    if hasattr(socket, option)
}

_log = logging.getLogger("howdah")


class Connection:
    """The event loop watches it while it rests, so an idle client costs no thread.

    Once the client speaks, a worker takes the socket, and keeps it while the client goes on. Waking
    another thread for each message would take longer than a small statement does.
    """

    def __init__(
        self,
        link: socket.socket,
        converse: Callable[[ClientSocket], Conversation],
        workers: Executor,
    ) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _PATIENCE)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _PATIENCE)
        self._socket = link
        self._loop = asyncio.get_running_loop()
        self._workers = workers
        self._timer: asyncio.TimerHandle | None = None
        self._resting = self._woken = False
        self._stopped_sending: float | None = None
        """When the end of the client's bytes was first seen."""
        self._applied: Settings | None = None
        self._tcp_defaults = {
            name: link.getsockopt(socket.IPPROTO_TCP, it) for name, it in _TCP_OPTIONS.items()
        }
        self.finished = self._loop.create_future()
        """Done once the session and the socket are closed."""
        self.conversation = converse(self)
        self._rest(self.conversation.deadline())

    # On the event loop.

    def check_client(self) -> None:
        """A worker that is computing does not notice that its client has gone.

        A client that has only stopped sending looks the same, and still waits for its answers.
        So it is sent a message, to which a closed socket answers with a reset.
        """
        if (settings := self.conversation.settings) is None or self.conversation.ending:
            return
        self._apply(settings)
        interval = settings.milliseconds("client_connection_check_interval") / 1000
        if self._resting or not interval:
            return
        poll = select.poll()
        poll.register(self._socket, _STOPPED_SENDING | select.POLLOUT)
        events = sum(each for _, each in poll.poll(0))
        if events & (_STOPPED_SENDING | _RESET):
            now = time.monotonic()
            self._stopped_sending = self._stopped_sending or now
            if now < self._stopped_sending + interval:
                return
            if events & _RESET:
                self._lose()
            elif events & select.POLLOUT:
                self.conversation.probe()

    def _apply(self, settings: Settings) -> None:
        if settings is self._applied:
            return
        self._applied = settings
        for name, option in _TCP_OPTIONS.items():
            value = int(settings.in_base_unit(name)) or self._tcp_defaults[name]
            # The system refuses what is beyond its range, and then PostgreSQL goes on too.
            with suppress(OSError):
                self._socket.setsockopt(socket.IPPROTO_TCP, option, value)

    def _rest(self, deadline: Deadline | None) -> None:
        self._resting = True
        self._loop.add_reader(self._socket.fileno(), self._rouse)
        if deadline:
            delay = deadline.time - time.monotonic()
            self._timer = self._loop.call_later(delay, self.conversation.end, deadline.error)
        if self._woken:
            self._rouse()

    def _rouse(self) -> None:
        if self._resting:
            self._resting = False
            self._loop.remove_reader(self._socket.fileno())
            if self._timer:
                self._timer.cancel()
            self._workers.submit(self._work)

    def _finish(self) -> None:
        # To close with input unread resets the connection, and the client may lose our last words.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.recv(_READ_BYTES, socket.MSG_DONTWAIT)
        self._socket.close()
        self.finished.set_result(None)

    # On any thread.

    def wake(self) -> None:
        self._woken = True
        self._loop.call_soon_threadsafe(self._rouse)

    def _lose(self) -> None:
        self.conversation.end(SqlError(SqlState.CONNECTION_FAILURE, "connection to client lost"))

    # On the worker.

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                # A client that has stopped reading must not keep a doomed session, and its locks.
                if self.conversation.ending:
                    return
            except OSError:
                self._lose()
                return

    def receive(self) -> bytes:
        return self._read() or b""

    def _read(self) -> bytes | None:
        """None if the client is silent, and nothing has woken the conversation either."""
        if self._woken:
            self._woken = False
            return b""
        with suppress(ConnectionError, TimeoutError):
            try:
                if data := self._socket.recv(_READ_BYTES):
                    return data
            except BlockingIOError:
                return None
        self._lose()
        return b""

    def _work(self) -> None:
        try:
            self._socket.setblocking(True)
            while not self.conversation.finished:
                if (data := self._read()) is None:
                    self._loop.call_soon_threadsafe(self._rest, self.conversation.deadline())
                    return
                self.conversation.resume(data)
        except BaseException:
            _log.exception("a connection failed")
            self.conversation.close()
        self._loop.call_soon_threadsafe(self._finish)
