"""Carries bytes between a socket on the event loop and a conversation on a worker thread."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import cast

from ..exec.session import Deadline
from ..values.errors import SqlError, SqlState
from .conversation import Conversation
from .link import Link

_INPUT_LIMIT = 4 * 2**20
_OUTPUT_LIMIT = 2**20

_log = logging.getLogger("howdah")


class Connection(asyncio.Protocol):
    """Takes a worker only while there is something to answer, so an idle client costs no thread.

    Whatever a client sends in one go is answered in one turn: one hop there, and one back.
    """

    def __init__(self, converse: Callable[[Link], Conversation], workers: Executor) -> None:
        self._loop = asyncio.get_running_loop()
        self._workers = workers
        self._conversation = converse(self)
        self._transport: asyncio.Transport
        self._timer: asyncio.TimerHandle | None = None
        self.finished = self._loop.create_future()
        """Done once the session is closed."""

        # Both threads use the rest, under this lock.
        self._changed = threading.Condition(threading.Lock())
        self._input = bytearray()
        self._woken = False
        self._working = False
        self._socket_full = False
        self._bytes_in_transit = 0

    # On the event loop.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._set_timer(self._conversation.deadline())

    def data_received(self, data: bytes) -> None:
        if self._timer:
            self._set_timer(None)
        with self._changed:
            self._input += data
            if len(self._input) >= _INPUT_LIMIT:
                self._transport.pause_reading()
            self._rouse()

    def connection_lost(self, exc: Exception | None) -> None:
        self._set_timer(None)
        self.end(SqlError(SqlState.CONNECTION_FAILURE, "connection to client lost"))

    def pause_writing(self) -> None:
        with self._changed:
            self._socket_full = True

    def resume_writing(self) -> None:
        with self._changed:
            self._socket_full = False
            self._changed.notify()

    def end(self, reason: SqlError) -> None:
        self._conversation.end(reason)

    def abort(self) -> None:
        self._transport.abort()

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
        with self._changed:
            self._bytes_in_transit -= len(data)
            self._changed.notify()

    def _resume_reading(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def _set_timer(self, deadline: Deadline | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        # If a worker has started again, the deadline is for a silence that is over.
        if deadline and not self._working:
            delay = deadline.time - time.monotonic()
            self._timer = self._loop.call_later(delay, self.end, deadline.error)

    def _finish(self) -> None:
        self._transport.close()
        self.finished.set_result(None)

    # On any thread.

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._rouse()

    def _rouse(self) -> None:
        if self._working:
            self._changed.notify()
        else:
            self._working = True
            self._workers.submit(self._work)

    # On the worker.

    def send(self, data: bytes) -> None:
        with self._changed:
            # A client that has stopped reading must not keep a doomed session, and its locks.
            while self._client_is_behind() and not self._conversation.ending:
                self._changed.wait()
            self._bytes_in_transit += len(data)
        self._loop.call_soon_threadsafe(self._write, data)

    def receive(self) -> bytes:
        with self._changed:
            while not (self._input or self._woken):
                self._changed.wait()
            return self._take_input()

    def _client_is_behind(self) -> bool:
        return self._socket_full or self._bytes_in_transit > _OUTPUT_LIMIT

    def _take_input(self) -> bytes:
        data = bytes(self._input)
        self._input.clear()
        self._woken = False
        if len(data) >= _INPUT_LIMIT:
            self._loop.call_soon_threadsafe(self._resume_reading)
        return data

    def _work(self) -> None:
        try:
            while not self._conversation.finished:
                if (data := self._next_turn()) is None:
                    return
                self._conversation.resume(data)
        except BaseException:
            _log.exception("a connection failed")
        self._loop.call_soon_threadsafe(self._finish)

    def _next_turn(self) -> bytes | None:
        """What there is to answer; or None, and the worker is given up."""
        with self._changed:
            if self._input or self._woken:
                return self._take_input()
            self._working = False
            if deadline := self._conversation.deadline():
                self._loop.call_soon_threadsafe(self._set_timer, deadline)
        return None
