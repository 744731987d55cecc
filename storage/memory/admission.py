"""Lets a few heavy queries compute at a time, in the order that they came."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager

from ...native.threads import CORES

LONGEST_TURN = 10
"""Seconds. Then a query runs on beside the next, so that endless ones cannot stop all others."""
_POLL_SECONDS = 0.05


class Admission:
    def __init__(self, places: int = min(max(CORES, 2), 4)) -> None:
        self._places = places
        self._changed = threading.Condition()
        self._waiting = deque[object]()
        self._running: dict[object, float] = {}

    @contextmanager
    def turn(
        self, check: Callable[[], None], waiting: AbstractContextManager[None]
    ) -> Generator[None]:
        """`check` raises to leave the queue. `waiting` is entered for as long as that lasts."""
        ticket = object()
        with waiting, self._changed:
            self._waiting.append(ticket)
            try:
                while self._waiting[0] is not ticket or self._is_full():
                    check()
                    self._changed.wait(_POLL_SECONDS)
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
            self._running[ticket] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                del self._running[ticket]
                self._changed.notify_all()

    def _is_full(self) -> bool:
        recent = time.monotonic() - LONGEST_TURN
        return sum(start > recent for start in self._running.values()) >= self._places
