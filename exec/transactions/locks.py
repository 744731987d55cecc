"""Named locks in PostgreSQL's eight modes, waiting for other transactions, and deadlocks."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from ...catalog.state import FullName
from ...values.errors import SqlError, SqlState

_POLL_SECONDS = 0.05
"""How soon a waiter notices that it was cancelled."""


class LockMode(StrEnum):
    ACCESS_SHARE = "ACCESS SHARE"
    ROW_SHARE = "ROW SHARE"
    ROW_EXCLUSIVE = "ROW EXCLUSIVE"
    SHARE_UPDATE_EXCLUSIVE = "SHARE UPDATE EXCLUSIVE"
    SHARE = "SHARE"
    SHARE_ROW_EXCLUSIVE = "SHARE ROW EXCLUSIVE"
    EXCLUSIVE = "EXCLUSIVE"
    ACCESS_EXCLUSIVE = "ACCESS EXCLUSIVE"


_CONFLICT_MATRIX = (
    ".......X",
    "......XX",
    "....XXXX",
    "...XXXXX",
    "..XX.XXX",
    "..XXXXXX",
    ".XXXXXXX",
    "XXXXXXXX",
)
_CONFLICTS: Mapping[LockMode, frozenset[LockMode]] = {
    mode: frozenset(other for other, mark in zip(LockMode, row, strict=True) if mark == "X")
    for mode, row in zip(LockMode, _CONFLICT_MATRIX, strict=True)
}


class AdvisoryKey(NamedTuple):
    database_oid: int
    numbers: tuple[int, ...]
    """One bigint, or two integers."""


Target: TypeAlias = int | FullName | AdvisoryKey
"""An object's OID, a name that is being taken, or a key that clients agree on."""


@dataclass(slots=True, eq=False)
class Owner:
    """A session, as the holder of locks. Its own locks never block it."""

    process_id: int
    epoch: int = 0
    """Grows whenever it lets go of rows or keys, or stops waiting for rows."""
    wait: _Wait | None = None


@dataclass(frozen=True, slots=True)
class WaitPolicy:
    check_cancelled: Callable[[], None]
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class HeldLock:
    """A row of `pg_locks`."""

    target: Target
    mode: LockMode
    process_id: int
    granted: bool


@dataclass(frozen=True, slots=True)
class _Wait:
    holders: Callable[[], list[Owner]]
    """Those who must let go first."""
    ahead: Callable[[], list[Owner]] = list
    """Those who asked earlier. They are passed if waiting for them would be a deadlock."""
    is_for_object: bool = False
    """Whether it waits for a named lock, and not for a row."""


@dataclass(slots=True)
class _Lock:
    granted: Counter[tuple[Owner, LockMode]] = field(
        default_factory=Counter[tuple[Owner, LockMode]]
    )
    queue: list[tuple[Owner, LockMode]] = field(default_factory=list[tuple[Owner, LockMode]])

    def holders(self, owner: Owner, mode: LockMode) -> list[Owner]:
        return _conflicting(self.granted, owner, mode)

    def ahead(self, owner: Owner, mode: LockMode) -> list[Owner]:
        """A request goes before the first one that waits for its owner anyway."""

        def is_earlier(request: tuple[Owner, LockMode]) -> bool:
            return owner is not request[0] and owner not in self.holders(*request)

        return _conflicting(takewhile(is_earlier, self.queue), owner, mode)


class LockManager:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._locks: dict[Target, _Lock] = {}

    def acquire(
        self, owner: Owner, target: Target, mode: LockMode, wait_policy: WaitPolicy
    ) -> bool:
        """Take the lock, and tell whether that needed a wait. Each taking needs a `release`."""
        if self.try_acquire(owner, target, mode):
            return False
        with self._changed:
            lock = self._locks.setdefault(target, _Lock())
            lock.queue.append((owner, mode))
            try:
                holders, ahead = (partial(it, owner, mode) for it in (lock.holders, lock.ahead))
                self._wait(owner, _Wait(holders, ahead, is_for_object=True), wait_policy)
                lock.granted[owner, mode] += 1
            finally:
                lock.queue.remove((owner, mode))
                self._tidy(target)
        return True

    def try_acquire(self, owner: Owner, target: Target, mode: LockMode) -> bool:
        with self._changed:
            lock = self._locks.get(target)
            if lock is None:
                lock = self._locks[target] = _Lock()
            elif (owner, mode) not in lock.granted and (
                lock.holders(owner, mode) or lock.ahead(owner, mode)
            ):
                return False
            lock.granted[owner, mode] += 1
            return True

    def release(self, owner: Owner, locks: Iterable[tuple[Target, LockMode]]) -> None:
        """Let go of `locks`, and wake those who wait for the owner's rows to look again."""
        with self._changed:
            owner.epoch += 1
            for target, mode in locks:
                granted = self._locks[target].granted
                granted[owner, mode] -= 1
                if not granted[owner, mode]:
                    del granted[owner, mode]
                self._tidy(target)
            self._changed.notify_all()

    def wait_for(self, owner: Owner, other: Owner, epoch: int, wait_policy: WaitPolicy) -> None:
        """Wait until `other` lets go of something that it held at `epoch`."""
        with self._changed:
            self._wait(owner, _Wait(partial(_still_at, other, epoch)), wait_policy)

    def wait_behind(self, owner: Owner, other: Owner, epoch: int, wait_policy: WaitPolicy) -> bool:
        """Wait until `other` stops waiting for rows. False if that would be a deadlock."""
        with self._changed:
            self._wait(owner, _Wait(list, partial(_still_at, other, epoch)), wait_policy)
            return other.epoch != epoch

    def held(self) -> list[HeldLock]:
        with self._changed:
            return [
                HeldLock(target, mode, owner.process_id, requests is lock.granted)
                for target, lock in self._locks.items()
                for requests in (lock.granted, lock.queue)
                for owner, mode in requests
            ]

    def blockers(self, owner: Owner) -> list[Owner]:
        with self._changed:
            return _all_blockers(owner)

    def _wait(self, owner: Owner, wait: _Wait, wait_policy: WaitPolicy) -> None:
        started = time.monotonic()
        owner.wait = wait
        try:
            while wait.holders() or (wait.ahead() and not _cycle(owner, _all_blockers)):
                if cycle := _cycle(owner, _holders):
                    raise _deadlock(cycle)
                if wait_policy.timeout and time.monotonic() - started >= wait_policy.timeout:
                    message = "canceling statement due to lock timeout"
                    raise SqlError(SqlState.LOCK_NOT_AVAILABLE, message)
                wait_policy.check_cancelled()
                self._changed.wait(_POLL_SECONDS)
        finally:
            owner.wait = None

    def _tidy(self, target: Target) -> None:
        if not self._locks[target].granted and not self._locks[target].queue:
            del self._locks[target]


def _conflicting(
    requests: Iterable[tuple[Owner, LockMode]], owner: Owner, mode: LockMode
) -> list[Owner]:
    return [other for other, held in requests if other is not owner and held in _CONFLICTS[mode]]


def _still_at(owner: Owner, epoch: int) -> list[Owner]:
    return [owner] if owner.epoch == epoch else []


def _holders(owner: Owner) -> list[Owner]:
    return owner.wait.holders() if owner.wait else []


def _all_blockers(owner: Owner) -> list[Owner]:
    return owner.wait.holders() + owner.wait.ahead() if owner.wait else []


def _cycle(start: Owner, blockers: Callable[[Owner], list[Owner]]) -> list[Owner]:
    """A chain of owners from `start` in which each waits for the next, and the last for it."""
    seen = {start}
    chains = [[start]]
    while chains:
        chain = chains.pop()
        for other in blockers(chain[-1]):
            if other is start:
                return chain
            if other not in seen:
                seen.add(other)
                chains.append([*chain, other])
    return []


def _deadlock(cycle: list[Owner]) -> SqlError:
    pairs = zip(cycle, cycle[1:] + cycle[:1], strict=True)
    lines = (f"Process {a.process_id} is blocked by process {b.process_id}." for a, b in pairs)
    return SqlError(SqlState.DEADLOCK_DETECTED, "deadlock detected", detail="\n".join(lines))
