"""Stops a statement when the process outgrows its memory, for whatever cannot spill."""

import ctypes
import gc
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from ...native.memory import POOL
from ...values.errors import SqlError, SqlState
from ..cache import Cache

_STATISTICS = Path("/proc/self/statm")
_PAUSE_SECONDS = 0.02
_SETTLING_SECONDS = 0.5
_IDLE_SECONDS = 10
"""After so long without work, memory that is kept for reuse goes back to the system."""


class Suspect(Protocol):
    """A session with a statement running."""

    @property
    def pid(self) -> int: ...

    @property
    def is_computing(self) -> bool: ...

    @property
    def query_start(self) -> int: ...

    def abort(self, reason: SqlError) -> None: ...


class Watch:
    """Nothing says whose memory is whose. So each statement is charged with all growth while it
    computes, and the one that has seen the most is stopped. It needs Linux's /proc."""

    def __init__(self, limit: int, cache: Cache, suspects: Callable[[], Iterable[Suspect]]) -> None:
        self._limit = limit
        self._cache = cache
        self._suspects = suspects
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="howdah-memory", daemon=True)

    def __enter__(self) -> None:
        if _STATISTICS.exists():
            self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()

    def _run(self) -> None:
        charges: dict[tuple[int, int], int] = {}
        last, trim_at = resident_bytes(), math.inf
        while not self._stopping.wait(_PAUSE_SECONDS):
            now = resident_bytes()
            running = {(it.pid, it.query_start): it for it in self._suspects() if it.is_computing}
            charges = {key: charges.get(key, 0) + max(now - last, 0) for key in running}
            if now > self._limit and charges and (now := self._relieved()) > self._limit:
                running[max(charges, key=charges.__getitem__)].abort(_out_of_memory())
                time.sleep(_SETTLING_SECONDS)
            if running or now > last:
                trim_at = time.monotonic() + _IDLE_SECONDS
            elif time.monotonic() > trim_at:
                _trim()
                trim_at = math.inf
            last = now

    def _relieved(self) -> int:
        """Give back what is only kept for later, the cheapest to get again first."""
        for release in (_trim, self._cache.clear, gc.collect):
            release()
            _trim()
            if (now := resident_bytes()) <= self._limit:
                return now
        return resident_bytes()


def resident_bytes() -> int:
    return int(_STATISTICS.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _trim() -> None:
    POOL.trim()
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def _out_of_memory() -> SqlError:
    return SqlError(
        SqlState.OUT_OF_MEMORY,
        "out of memory",
        detail="The statement needs more than the server's --memory, for work that cannot spill.",
    )
