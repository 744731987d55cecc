"""Counts and times an operator's rows, for EXPLAIN ANALYZE."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row
from ...planner.plan.operators import Plan
from .execution import Rows, Stream
from .pipeline import Columns, Emitter, Link, Run, Step, Worker
from .profile import Profile
from .scan import ScanSource


@dataclass(frozen=True, slots=True)
class _CountStep(Step):
    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        offset = p.zeroed(8)
        (p.code.task + offset).store((p.code.task + offset).load() + 1)
        p.publish(offset // 8)
        yield row


class _Loop:
    """One run of an operator."""

    def __init__(self, node: Plan, profile: Profile) -> None:
        self.actual = profile.of(node)
        self.actual.loops += 1
        self._lock = profile.lock
        self._last = time.perf_counter()
        self._has_started = False

    def count(self, rows: int) -> None:
        with self._lock:
            now = time.perf_counter()
            self.actual.rows += rows
            self.actual.milliseconds += (now - self._last) * 1000
            if not self._has_started:
                self.actual.startup_milliseconds += (now - self._last) * 1000
            self._last, self._has_started = now, True

    def counted(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.count(1)
            yield row


class Counting(Link):
    def __init__(self, loop: _Loop) -> None:
        super().__init__(_CountStep())
        self.count = loop.count
        self._word = 0

    def begin(self, published: int, run: Run) -> None:
        self._word = published

    def pause(self, worker: Worker) -> None:
        self.count(worker.task.words[self._word])
        worker.task.words[self._word] = 0


class _CountingScanned(Counting):
    """A scan counts the rows that it has itself dropped too."""

    def pause(self, worker: Worker) -> None:
        pass

    def end_morsel(self, worker: Worker, number: int) -> None:
        self.count(cast(ScanSource, worker.run.source).rows_in(worker.run.morsels[number]))


def measured(node: Plan, profile: Profile, open: Callable[[], Stream]) -> Stream:
    loop = _Loop(node, profile)
    for part in open():
        if isinstance(part, Rows):
            yield Rows(loop.counted(part.rows), part.most)
        else:
            is_scan = isinstance(node, plans.Scan | plans.PathScan)
            yield part.then((_CountingScanned if is_scan else Counting)(loop))
    loop.count(0)
