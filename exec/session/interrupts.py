"""What stops a statement from outside: a cancel, a timeout, or the end of its session."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...values.errors import SqlError, SqlState

_POLL_SECONDS = 0.01
_REQUESTED = SqlError(SqlState.QUERY_CANCELED, "canceling statement due to user request")


@dataclass(frozen=True, slots=True)
class Deadline:
    time: float
    """By `time.monotonic`."""
    error: SqlError


def shutdown_error() -> SqlError:
    return SqlError(SqlState.ADMIN_SHUTDOWN, "terminating connection due to administrator command")


class Interrupts:
    """Any thread may raise an interrupt, or check for one."""

    def __init__(self) -> None:
        self.transaction_deadline: Deadline | None = None
        self._statement_deadline: float | None = None
        self._termination: SqlError | None = None
        self._cancellation = _REQUESTED
        self._raised = threading.Event()

    @property
    def terminated(self) -> bool:
        return self._termination is not None

    def cancel(self, reason: SqlError = _REQUESTED) -> None:
        self._cancellation = reason
        self._raised.set()

    def terminate(self, reason: SqlError) -> None:
        self._termination = self._termination or reason
        self._raised.set()

    def forget_cancel(self) -> None:
        if self._raised.is_set():
            self._raised.clear()

    def start_timer(self, milliseconds: int) -> None:
        """Limit what runs from now on, unless `milliseconds` is 0."""
        self._statement_deadline = time.monotonic() + milliseconds / 1000 if milliseconds else None

    def check_terminated(self) -> None:
        deadline = self.transaction_deadline
        if deadline and time.monotonic() >= deadline.time:
            self.terminate(deadline.error)
        if self._termination:
            raise replace(self._termination)

    def check(self) -> None:
        self.check_terminated()
        if self._raised.is_set():
            raise replace(self._cancellation)
        if self._statement_deadline and time.monotonic() >= self._statement_deadline:
            raise SqlError(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout")

    def sleep(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not until():
            self.check()
            self._raised.wait(min(left, _POLL_SECONDS))
