"""LISTEN and NOTIFY, which take effect when their transaction commits."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...values.errors import SqlError, SqlState

_CHANNEL_LIMIT = 63
_PAYLOAD_LIMIT = 7999


@dataclass(frozen=True, slots=True)
class Notification:
    pid: int
    channel: str
    payload: str


@dataclass(frozen=True, slots=True)
class ListenRequest:
    channel: str | None
    """None for every channel."""
    listens: bool


class Mailbox:
    """One session's channels, what its transaction will send, and what has come for it."""

    def __init__(
        self,
        pid: int,
        broadcast: Callable[[Sequence[Notification]], None],
        wake: Callable[[], None],
    ) -> None:
        self.channels: tuple[str, ...] = ()
        self.received: deque[Notification] = deque()
        self._pid = pid
        self._broadcast = broadcast
        self._wake = wake
        self._pending: list[Notification | ListenRequest] = []

    def listen(self, channel: str) -> None:
        self._pending.append(ListenRequest(channel, listens=True))

    def unlisten(self, channel: str | None) -> None:
        self._pending.append(ListenRequest(channel, listens=False))

    def notify(self, channel: str, payload: str) -> None:
        if not channel:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "channel name cannot be empty")
        if len(channel.encode()) > _CHANNEL_LIMIT:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "channel name too long")
        if len(payload.encode()) > _PAYLOAD_LIMIT:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "payload string too long")
        self._pending.append(Notification(self._pid, channel, payload))

    def mark(self) -> int:
        return len(self._pending)

    def rollback_to(self, mark: int) -> None:
        del self._pending[mark:]

    def commit(self) -> None:
        if not self._pending:
            return
        pending, self._pending = self._pending, []
        for each in pending:
            if isinstance(each, ListenRequest):
                self._subscribe(each)
        distinct = dict.fromkeys(each for each in pending if isinstance(each, Notification))
        self._broadcast(list(distinct))

    def deliver(self, notifications: Sequence[Notification]) -> None:
        """Called on the sender's thread."""
        if wanted := [each for each in notifications if each.channel in self.channels]:
            self.received.extend(wanted)
            self._wake()

    def _subscribe(self, change: ListenRequest) -> None:
        if change.channel is None:
            self.channels = ()
        elif not change.listens:
            self.channels = tuple(each for each in self.channels if each != change.channel)
        elif change.channel not in self.channels:
            self.channels += (change.channel,)
