"""Holds rows as records in partitions, and reads them again."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...native import pages
from ...native.registers import Int
from ...native.strings import Text, mix
from ...planner.plan.expressions import Column
from ...planner.plan.operators import Plan
from ...values.compiled.decimals import Varying
from ...values.compiled.forms import Value
from ...values.compiled.keys import Digest
from ...values.compiled.layouts import Layout
from ...values.types import INT8
from .execution import PlanExecution
from .pipeline import Columns, Emitter, Link, Pipeline, Run, Source, Step, Worker

RECORD = Column.new("record", INT8)
"""The address of the record that a row was last read from."""

_NO_RUNS = pages.Runs([], 8)
_PARTITIONED_FROM = 1 << 15
_FINELY_PARTITIONED_FROM = 1 << 21


@dataclass(frozen=True, slots=True)
class RecordShape:
    """A record's layout, and the place in it of each column."""

    layout: Layout
    positions: Mapping[Column, int] = field(hash=False)

    @staticmethod
    def of(
        row: Columns, columns: Iterable[Column], start: int = 0
    ) -> tuple[RecordShape, list[Value]]:
        """With the values to store. Columns that are one and the same share a place."""
        places: dict[Callable[[], Value], int] = {}
        positions = {each: places.setdefault(row[each], len(places)) for each in columns}
        values = [load() for load in places]
        return RecordShape(Layout.keeping([each.form for each in values], start), positions), values

    def values(self, row: Columns) -> list[Value]:
        columns = {at: column for column, at in self.positions.items()}
        return [row[columns[at]]() for at in range(len(columns))]

    def load(self, record: Int, column: Column) -> Value:
        return self.layout.load(record, self.positions[column])

    def columns(self, record: Int) -> Columns:
        loaders = [partial(self.layout.load, record, at) for at in range(len(self.layout.forms))]
        columns = {column: loaders[at] for column, at in self.positions.items()}
        return {**columns, RECORD: lambda: Value.of(INT8, record)}

    def append(self, writer: Int, partition: Int, values: Sequence[Value]) -> Int:
        """Write a record, and return its address."""
        texts = [each.outside for each in values]
        size = sum((each.length for each in texts if each), writer.code.int(0))
        record, room = pages.append(writer, partition, self.layout.size, size)
        for position, (value, text) in enumerate(zip(values, texts, strict=True)):
            if text:
                text.copy_to(room)
                value, room = value.moved(Text(room, text.length)), room + text.length
            self.layout.store(record, position, value)
        return record


class Records(Link):
    """It ends one or more pipelines. Within a partition, records are in the order of the input."""

    def __init__(self, step: Step, execution: PlanExecution, partitions: int = 1) -> None:
        super().__init__(step)
        self.lease = execution.lease()
        self.partitions = partitions
        self.shape: RecordShape
        self.runs = _NO_RUNS
        self._execution = execution
        self._writers: dict[int, pages.Writer] = {}
        self._written: dict[tuple[int, int], list[pages.Table]] = {}
        self._pipelines = 0
        self._referents: list[object] = []

    def begin(self, published: Any, run: Run) -> None:
        if not self._pipelines:
            self.shape = published
        self._pipelines += 1
        if any(each.kind in (Text, Varying) for each in self.shape.layout.forms):
            self.refer_to(run)

    def refer_to(self, run: Run) -> None:
        """Keep what the run's lasting texts may lie in."""
        self._referents += (
            run.heap,
            run.constants,
            run.written,
            *run.links[: run.links.index(self)],
        )

    def writer(self, worker: Worker) -> int:
        if worker.slot not in self._writers:
            self._writers[worker.slot] = pages.Writer(self.lease, self.partitions)
        return self._writers[worker.slot].address

    def end_morsel(self, worker: Worker, number: int) -> None:
        if writer := self._writers.get(worker.slot):
            self._written[self._pipelines, number] = writer.take_runs()

    def fill(self, pipelines: Iterable[Pipeline]) -> None:
        for each in pipelines:
            Run(each.then(self), self._execution).to_end()
        self.seal()

    def seal(self) -> None:
        if self._pipelines:
            parts = [part for key in sorted(self._written) for part in self._written[key]]
            parts += (part for each in self._writers.values() for part in each.take_runs())
            self.runs = pages.Runs(parts, self.shape.layout.size)

    def report(self, node: Plan) -> None:
        if profile := self._execution.profile:
            profile.holds(node, self.lease.nbytes, self.lease.spilled)


def partitions_for(rows: float) -> int:
    """Enough that threads can share them, and that each is likely to fit the processor's cache."""
    return 1 if rows < _PARTITIONED_FROM else 64 if rows < _FINELY_PARTITIONED_FROM else 256


@dataclass(frozen=True, slots=True)
class Collect(Step):
    columns: tuple[Column, ...]
    by: tuple[Column, ...] = ()
    """Rows that are equal in these keys go to one partition."""

    def partition(self, p: Emitter, row: Columns, writer: Int) -> Int:
        if not self.by:
            return p.code.int(0)
        return pages.partition_of(writer, mix(Digest.of([row[each]() for each in self.by]).word))

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        writer = p.argument(Records.writer)
        partition = self.partition(p, row, writer)
        shape, values = RecordShape.of(row, self.columns)
        shape.append(writer, partition, values)
        p.publish(shape)
        yield row


@dataclass(frozen=True, slots=True)
class _ReadStep(Step):
    shape: RecordShape
    copies: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        shape = self.shape
        if self.copies:
            forms = (
                replace(it, detail=False) if it.kind is Text else it for it in shape.layout.forms
            )
            shape = replace(shape, layout=replace(shape.layout, forms=tuple(forms)))
        runs, count = p.morsel_word(0), p.morsel_word(1)
        with pages.each_record(p.stages, runs, count, shape.layout.size) as record:
            yield shape.columns(record)


class RecordScan(Source):
    def __init__(
        self, records: Records, runs: pages.Runs | None = None, *, copies: bool = False
    ) -> None:
        """If it `copies`, whatever holds its rows next keeps their texts beside them."""
        super().__init__(_ReadStep(records.shape, copies))
        self._records = records
        self._runs = runs or records.runs
        self.count = self._runs.count

    def morsels(self, rows: int) -> Sequence[pages.Share]:
        return self._runs.shares(rows)

    def words(self, morsel: pages.Share, worker: Worker) -> Sequence[int]:
        return morsel.address, morsel.run_count
