"""Records in pages, by partition: what every operator that holds rows keeps them in.

Each thread has a `Writer`. In a page, records grow from the start and their texts from the end, so
a partition's data lies together, and spilled data is read a partition at a time. A stretch of
records is a run: two words, its start and its end.
"""

from __future__ import annotations

import weakref
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .code import Code
from .memory import PADDING, Lease, Pinned
from .registers import Int
from .routines import routine
from .stages import Stages
from .tasks import Task

_SLAB_TOP, _SLAB_END, _LOGGED, _MASK, _LOG, _PAGES = range(0, 48, 8)
_START, _CURSOR, _LIMIT, _TAKEN = range(0, 32, 8)
_PAGE_STATE = 32
_LOG_ENTRIES = 512
_SMALLEST_PAGE, _LARGEST_PAGE = 1 << 9, 1 << 16
_SMALLEST_SLAB, _LARGEST_SLAB = 1 << 16, 1 << 22
_RUN_WORK = 32
"""However short a run is, to read it may bring in a page of a spill file."""

Table = NDArray[np.int64]


class Writer:
    def __init__(self, lease: Lease, partitions: int) -> None:
        self._lease = lease
        log = _PAGES + partitions * _PAGE_STATE
        slab = log + 24 * _LOG_ENTRIES
        block = lease.allocate(_SMALLEST_SLAB - PADDING)
        self.address = block.address
        self._words = block.array()
        self._words[: log // 8] = 0
        self._words[_MASK // 8], self._words[_LOG // 8] = partitions - 1, self.address + log
        self._words[:2] = self.address + slab, block.end
        self._pages = self._words[_PAGES // 8 : log // 8].reshape(-1, 4)
        self._log = self._words[log // 8 : slab // 8].reshape(-1, 3)
        self._runs: list[Table] = []
        self._slab = _SMALLEST_SLAB
        _writers[self.address] = self

    def take_runs(self) -> list[Table]:
        """Those written since the last time, in order, each as its partition, start and end."""
        self._empty_log()
        pages, (runs, self._runs) = self._pages, (self._runs, [])
        if len(pages) == 1:
            start, cursor = pages[0, :2].tolist()
            runs += [np.array([[0, start, cursor]])] if start != cursor else []
        elif len(open := (pages[:, 0] != pages[:, 1]).nonzero()[0]):
            runs.append(np.column_stack((open, pages[open, :2])))
        pages[:, 0] = pages[:, 1]
        return runs

    def _empty_log(self) -> None:
        if count := self._words[_LOGGED // 8]:
            self._runs.append(self._log[:count].copy())
            self._words[_LOGGED // 8] = 0

    def refill(self, size: int) -> None:
        self._empty_log()
        if self._words[_SLAB_END // 8] - self._words[_SLAB_TOP // 8] < size:
            slab = self._lease.allocate(max(size, self._slab - PADDING))
            self._words[:2] = slab.address, slab.end
            most = min(_LARGEST_SLAB, self._lease.account.limits.statement // 32)
            self._slab = max(min(2 * self._slab, most), _SMALLEST_SLAB)


_writers: weakref.WeakValueDictionary[int, Writer] = weakref.WeakValueDictionary()


def partition_of(writer: Int, hash: Int) -> Int:
    """By the hash's highest bits. There are at most 256 partitions."""
    return hash.unsigned_shift(56) * ((writer + _MASK).load() + 1) >> 8


def append(writer: Int, partition: Int, size: int, text_size: Int) -> tuple[Int, Int]:
    """The addresses of a new record, and of room for its texts."""
    page = writer + _PAGES + partition * _PAGE_STATE
    cursor, limit = page + _CURSOR, page + _LIMIT
    with writer.code.when(cursor.load() + text_size + size > limit.load(), rarely=True):
        _turn_page(writer, partition, text_size + size)
    record = cursor.load()
    cursor.store(record + size)
    (record + 256).prefetch()
    if text_size.known == 0:
        return record, record
    texts = limit.load() - text_size
    limit.store(texts)
    return record, texts


@routine
def _turn_page(code: Code, writer: Int, partition: Int, needed: Int) -> None:
    page, logged = writer + _PAGES + partition * _PAGE_STATE, writer + _LOGGED
    size = (page + _TAKEN).load().min(_LARGEST_PAGE).max(_SMALLEST_PAGE).max(needed + 7 & -8)
    room = (writer + _SLAB_END).load() - (writer + _SLAB_TOP).load()
    with code.when((room < size) | (logged.load() == _LOG_ENTRIES)):
        code.request(_refill, writer, size)
    with code.when((page + _START).load() != (page + _CURSOR).load()):
        entry = (writer + _LOG).load() + logged.load() * 24
        entry.store(partition)
        (entry + 8).store((page + _START).load(16), 16)
        logged.store(logged.load() + 1)
    start = (writer + _SLAB_TOP).load()
    (writer + _SLAB_TOP).store(start + size)
    for field, value in ((_START, start), (_CURSOR, start), (_LIMIT, start + size)):
        (page + field).store(value)
    (page + _TAKEN).store((page + _TAKEN).load() + size)
    code.poll(size >> 6)


def _refill(task: Task, writer: int, size: int) -> None:
    task.pause()
    _writers[writer].refill(size)


@dataclass(frozen=True, slots=True)
class Share:
    """Some runs, for one thread to work on."""

    address: int
    run_count: int
    record_count: int


class Runs:
    """All that some writers wrote, by partition, and within each in the given order."""

    def __init__(self, parts: Sequence[Table], record_size: int) -> None:
        runs = np.concatenate(parts) if parts else np.zeros((0, 3), np.int64)
        if len(runs) > 1 and runs[:, 0].any():
            runs = runs[np.argsort(runs[:, 0].astype(np.uint8), kind="stable")]
        self.record_size = record_size
        self._partitions = runs[:, 0]
        self._bounds = np.ascontiguousarray(runs[:, 1:])
        self._pinned = Pinned(self._bounds.reshape(-1))
        self._totals = np.zeros(len(runs) + 1, np.int64)
        ((runs[:, 2] - runs[:, 1]) // record_size).cumsum(out=self._totals[1:])
        self.count = int(self._totals[-1])

    @property
    def whole(self) -> Share:
        return Share(self._pinned.address, len(self._bounds), self.count)

    def shares(self, records: int, *, by_partition: bool = False) -> list[Share]:
        """Of about so many records each."""
        if self.count <= records:
            return [self.whole] if self.count else []
        starts: Any = np.arange(len(self._bounds))
        if by_partition:
            starts = np.flatnonzero(np.diff(self._partitions, prepend=-1))
        starts = starts[np.flatnonzero(np.diff(self._totals[starts] // records, prepend=-1))]
        cuts: list[int] = [*starts.tolist(), len(self._bounds)]
        totals: list[int] = self._totals[cuts].tolist()
        return [
            Share(
                self._pinned.address + 16 * cuts[at],
                cuts[at + 1] - cuts[at],
                totals[at + 1] - totals[at],
            )
            for at in range(len(starts))
        ]

    def sample(self, count: int) -> Runs:
        """At most so many of the records, taken evenly."""
        places = np.linspace(0, self.count - 1, min(count, self.count)).astype(np.int64)
        runs = np.searchsorted(self._totals, places, "right") - 1
        starts = self._bounds[runs, 0] + (places - self._totals[runs]) * self.record_size
        table = np.column_stack((np.zeros_like(starts), starts, starts + self.record_size))
        return Runs([table], self.record_size)


@contextmanager
def each_record(stages: Stages, runs: Int, run_count: Int, size: Int | int) -> Generator[Int]:
    code = stages.code
    with stages.rows(runs, runs + run_count * 16, 16) as run:
        start, stop = run.load(), (run + 8).load()
        code.poll(((stop - start) >> 6) + _RUN_WORK)
        with stages.rows(start, stop, size) as record:
            yield record
