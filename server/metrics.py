"""The server's counters, served to Prometheus."""

import itertools
import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector, start_http_server
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from ..exec.session import Engine
from ..system.monitoring.monitor import DURATION_BOUNDS
from ..values.environment import clock

_STATES = ("active", "idle", "idle in transaction", "idle in transaction (aborted)")


@contextmanager
def serving_metrics(engine: Engine, host: str, port: int) -> Generator[int]:
    """Gives the port that it listens on."""
    registry = CollectorRegistry()
    registry.register(_EngineCollector(engine))
    ProcessCollector(registry=registry)
    server, _ = start_http_server(port, host, registry)
    server.RequestHandlerClass = _Handler.factory(registry)
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()


class _Handler(MetricsHandler):
    timeout = 5
    """In seconds. Without it, a client that sends nothing would keep its thread for ever."""

    def do_GET(self) -> None:
        # OpenMetrics does not allow both `howdah_sessions` and `howdah_sessions_total`.
        del self.headers["Accept"]
        super().do_GET()


class _EngineCollector:
    """No label holds a name or a statement, as whoever reaches the port can read them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def collect(self) -> Iterator[Metric]:
        engine = self._engine
        totals, states = engine.monitor.totals(), Counter(each.status for each in engine.states())
        sessions = GaugeMetricFamily("howdah_sessions", "Open sessions.", labels=["state"])
        for state in _STATES:
            sessions.add_metric([state], states[state])
        yield sessions
        yield GaugeMetricFamily(
            "howdah_max_connections", "The most sessions at one time.", engine.capacity
        )
        yield CounterMetricFamily("howdah_sessions", "Sessions that were opened.", totals.sessions)
        waiting = sum(not each.granted for each in engine.store.locks.held())
        yield GaugeMetricFamily("howdah_lock_waits", "Requests that wait for a lock.", waiting)
        bounds = (*map(str, DURATION_BOUNDS), "+Inf")
        buckets = list(zip(bounds, itertools.accumulate(totals.statements), strict=True))
        yield HistogramMetricFamily(
            "howdah_statement_duration_seconds",
            "Statements that succeeded.",
            buckets,
            totals.seconds,
        )
        yield CounterMetricFamily("howdah_rows", "Rows returned, copied or changed.", totals.rows)
        errors = CounterMetricFamily(
            "howdah_errors", "Errors, with failed logins.", labels=["sqlstate"]
        )
        for state, count in sorted(totals.errors.items()):
            errors.add_metric([state.value], count)
        yield errors
        yield from self._followers()
        with suppress(FileNotFoundError):
            threads = len(os.listdir("/proc/self/task"))
            yield GaugeMetricFamily("process_threads", "Threads.", threads)

    def _followers(self) -> Iterator[Metric]:
        label = ["subid"]
        lag = GaugeMetricFamily("howdah_follow_lag_seconds", "The copy's age.", labels=label)
        retained = GaugeMetricFamily(
            "howdah_follow_retained_wal_bytes", "The WAL that the slot holds back.", labels=label
        )
        errors = CounterMetricFamily("howdah_follow_errors", "Failed attempts.", labels=label)
        for oid, status in tuple(self._engine.monitor.followers.items()):
            if (seconds := status.lag_seconds(clock())) is not None:
                lag.add_metric([str(oid)], seconds)
            if status.retained_bytes is not None:
                retained.add_metric([str(oid)], status.retained_bytes)
            errors.add_metric([str(oid)], status.apply_errors + status.copy_errors)
        yield from (each for each in (lag, retained, errors) if each.samples)
