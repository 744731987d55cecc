"""How each subscription is doing. Its follower writes this, and views and metrics read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class ObjectState(NamedTuple):
    name: str
    state: str
    detail: str | None = None


@dataclass(slots=True)
class FollowerStatus:
    """Positions are those of the source's WAL, and times are timestamptz."""

    state: str = "starting"
    pid: int | None = None
    received: int | None = None
    applied: int | None = None
    sent_time: int | None = None
    receipt_time: int | None = None
    current_time: int | None = None
    """When the source last had the state that readers see."""
    retained_bytes: int | None = None
    """The WAL that the slot holds back."""
    apply_errors: int = 0
    copy_errors: int = 0
    error: str | None = None
    """What keeps it from going on now."""
    objects: Sequence[ObjectState] = ()
    copying: tuple[str, int] | None = None
    """A table, and how many of its rows have come."""

    def lag_seconds(self, now: int) -> float | None:
        return None if self.current_time is None else max(0.0, (now - self.current_time) / 1e6)
