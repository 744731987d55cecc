"""The server's counters in Prometheus's text format, over as much HTTP as a scraper needs."""

import asyncio
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from ..exec.session import Engine
from ..system.monitoring.monitor import DURATION_BOUNDS

REQUEST_BYTES = 2**13
_REQUEST_SECONDS = 5
_CONCURRENT_SCRAPES = 16
_STATES = ("active", "idle", "idle in transaction", "idle in transaction (aborted)")


class MetricsEndpoint:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._scrapers: set[asyncio.StreamWriter] = set()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            if len(self._scrapers) >= _CONCURRENT_SCRAPES:
                return
            self._scrapers.add(writer)
            try:
                async with asyncio.timeout(_REQUEST_SECONDS):
                    writer.write(self._response(await reader.readuntil(b"\r\n\r\n")))
            finally:
                self._scrapers.discard(writer)

    async def close(self) -> None:
        while self._scrapers:
            for each in self._scrapers:
                each.close()
            await asyncio.sleep(0.01)

    def _response(self, request: bytes) -> bytes:
        found = request.startswith((b"GET /metrics ", b"GET /metrics?"))
        body = "".join(f"{line}\n" for line in _lines(self._engine)) if found else "See /metrics\n"
        return (
            f"HTTP/1.1 {'200 OK' if found else '404 Not Found'}\r\n"
            "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}"
        ).encode()


def _lines(engine: Engine) -> Iterator[str]:
    """No label holds a name or a statement, as whoever reaches the port can read them."""
    totals, states = engine.monitor.totals(), Counter(each.status for each in engine.states())
    waiting = sum(not each.granted for each in engine.store.locks.held())
    by_state = {f'{{state="{each}"}}': states[each] for each in _STATES}
    by_error = {f'{{sqlstate="{state}"}}': count for state, count in sorted(totals.errors.items())}
    counts = zip((*DURATION_BOUNDS, "+Inf"), itertools.accumulate(totals.statements), strict=True)
    durations = {
        **{f'_bucket{{le="{bound}"}}': count for bound, count in counts},
        "_sum": totals.seconds,
        "_count": sum(totals.statements),
    }
    yield from _family("howdah_sessions", "gauge", "Open sessions.", by_state)
    yield from _single("howdah_max_connections", "The most sessions at one time.", engine.capacity)
    yield from _single("howdah_sessions_total", "Sessions that were opened.", totals.sessions)
    yield from _single("howdah_lock_waits", "Requests that wait for a lock.", waiting)
    yield from _family(
        "howdah_statement_duration_seconds", "histogram", "Statements that succeeded.", durations
    )
    yield from _single("howdah_rows_total", "Rows returned, copied or changed.", totals.rows)
    yield from _family("howdah_errors_total", "counter", "Errors, with failed logins.", by_error)
    yield from _process()


def _process() -> Iterator[str]:
    yield from _single("process_cpu_seconds_total", "User and system time.", sum(os.times()[:2]))
    with suppress(OSError):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident = pages * os.sysconf("SC_PAGE_SIZE")
        yield from _single("process_resident_memory_bytes", "Memory in use.", resident)
        yield from _single("process_open_fds", "Open files.", len(os.listdir("/proc/self/fd")))
        yield from _single("process_threads", "Threads.", len(os.listdir("/proc/self/task")))


def _single(name: str, about: str, value: float) -> Iterator[str]:
    return _family(name, "counter" if name.endswith("_total") else "gauge", about, {"": value})


def _family(name: str, kind: str, about: str, samples: Mapping[str, float]) -> Iterator[str]:
    yield f"# HELP {name} {about}"
    yield f"# TYPE {name} {kind}"
    yield from (f"{name}{suffix} {value}" for suffix, value in samples.items())
